"""Figures for many groups: the league table, its pairs, and a figure for each item in each group."""

from typing import TYPE_CHECKING

import numpy as np
lazy from matplotlib.ticker import MaxNLocator

from samescale.findings.league import League
from samescale.methods.irt.records import Scale
from samescale.report.document import Figure
from samescale.report.figures.curves import GREY, WIDTH
from samescale.report.figures.sizes import MAX_HEIGHT, legend, name_rows
from samescale.report.names import Names

if TYPE_CHECKING:
    import matplotlib.figure


def league_figure(league: League, names: Names) -> Figure:
    places = league.places
    rows = np.arange(len(places))
    height = min(1.0 + len(places) * (0.2 if len(places) <= 12 else 0.135), MAX_HEIGHT)
    size = 4.5 if len(places) <= 30 else 3.4

    def draw(canvas: matplotlib.figure.Figure) -> None:
        means, ranks = canvas.subplots(1, 2, sharey=True)
        for axes in means, ranks:
            for row in rows[::2]:
                axes.axhspan(row - 0.5, row + 0.5, color=GREY, alpha=0.1, linewidth=0)
            axes.tick_params(labeltop=len(places) > 30)  # a screen does not show both ends
        means.axvline(0, color=GREY, linewidth=0.8)
        means.hlines(rows, [p.low for p in places], [p.high for p in places], color="C0", linewidth=1.2)
        means.plot([p.mean for p in places], rows, "o", color="C0", markersize=size)
        means.set_xlabel("Mean against the average (SDs)")
        best, worst = [p.best_rank - 0.4 for p in places], [p.worst_rank + 0.4 for p in places]
        ranks.hlines(rows, best, worst, color="C0", alpha=0.3, linewidth=size, label="Plausible ranks")
        ranks.plot(rows + 1, rows, "o", color="C0", markersize=size, label=f"By {league.method}")
        for label, marker, colour, own in (
            ("By sum score", "s", "C1", [p.rank_by_sum for p in places]),
            ("By alignment", "x", "C2", [p.rank_by_alignment for p in places]),
        ):
            if any(own):
                values = np.array(own, dtype=float)
                ranks.plot(values, rows, marker, color=colour, mfc="none", mew=0.8, ms=size, label=label)
        steps = MaxNLocator(8, integer=True, steps=[1, 2, 5, 10]).tick_values(1, len(places))
        ranks.set_xticks([1, *(step for step in steps if 1 < step <= len(places))])
        ranks.set(xlabel="Rank", xlim=(0.3, len(places) + 0.7))
        ranks.tick_params(axis="y", length=0)
        name_rows(means, [names.groups[p.group] for p in places], height - 0.8)
        legend(canvas)

    note = "Left: 95% confidence intervals, with the linking error. Right: rank 1 is the highest mean."
    return Figure(f"Means and plausible ranks on {league.factor}", (WIDTH, height), draw, note)


def pair_figure(league: League, names: Names) -> Figure:
    position = {place.group: index for index, place in enumerate(league.places)}
    labels, n_groups = [names.groups[group] for group in position], len(position)
    grid = np.full((n_groups, n_groups), np.nan)
    for pair in league.pairs:
        higher, lower = position[pair.higher], position[pair.lower]
        grid[higher, lower], grid[lower, higher] = pair.differs, -pair.differs
    side = min(1.4 + 0.15 * max(n_groups, 12), WIDTH)
    cell = (side - 0.9) / n_groups * 72  # in points

    def draw(canvas: matplotlib.figure.Figure) -> None:
        axes = canvas.add_subplot()
        for value, marker, colour, size, label in (
            (1, "^", "C0", 0.6, "Higher"),
            (-1, "v", "C1", 0.6, "Lower"),
            (0, "o", GREY, 0.15, "No clear difference"),
        ):
            rows, columns = np.nonzero(grid == value)
            axes.plot(columns, rows, marker, color=colour, ms=min(cell, 11) * size, mew=0, label=label)
        for edge in np.arange(5, n_groups, 5) - 0.5:
            axes.axhline(edge, color=GREY, linewidth=0.3)
            axes.axvline(edge, color=GREY, linewidth=0.3)
        font = min(8, cell * 0.95)
        axes.set_yticks(range(n_groups), labels, fontsize=font)
        axes.set_xticks(range(n_groups), labels, fontsize=font, rotation=90)
        axes.set(xlim=(-0.5, n_groups - 0.5), ylim=(n_groups - 0.5, -0.5))
        axes.tick_params(length=0)
        legend(canvas)

    note = (
        "Read along a row: is that group higher or lower than the column's? The tests include the linking "
        f"error, with Holm's adjustment for {len(league.pairs):,} comparisons."
    )
    return Figure(f"Which groups differ on {league.factor}", (side, side + 0.3), draw, note)


def deviation_figure(scale: Scale, names: Names) -> Figure:
    groups = names.results.sample.in_order
    rmsd, md = np.full((2, len(groups), len(scale.items)), np.nan)
    for row in scale.deviations:
        cell = groups.index(row.group), scale.items.index(row.item)
        rmsd[cell], md[cell] = row.rmsd, row.md
    height = min(1.7 + 0.135 * len(groups), MAX_HEIGHT)

    def draw(canvas: matplotlib.figure.Figure) -> None:
        left, right = canvas.subplots(1, 2, sharey=True)
        edges = np.arange(len(scale.items) + 1) - 0.5, np.arange(len(groups) + 1) - 0.5
        limit = max(float(np.nanmax(np.abs(md))), 0.12)
        meshes = (
            left.pcolormesh(*edges, rmsd, cmap="Purples", vmin=0, vmax=max(float(np.nanmax(rmsd)), 0.12)),
            right.pcolormesh(*edges, md, cmap="PuOr_r", vmin=-limit, vmax=limit),
        )
        for axes, mesh, title in zip((left, right), meshes, ("RMSD", "MD")):
            items = [names.items[item] for item in scale.items]
            axes.set_xticks(range(len(items)), items, rotation=90, fontsize=min(8, 130 / len(items)))
            axes.tick_params(axis="y", length=0)
            axes.set_title(title)
            canvas.colorbar(mesh, aspect=40)
        name_rows(left, [names.groups[group] for group in groups], height - 0.9)

    note = "Darker cells lie further from the curves that all groups share. A positive MD: higher answers."
    return Figure(f"RMSD and MD of the items of {scale.name}", (WIDTH, height), draw, note)
