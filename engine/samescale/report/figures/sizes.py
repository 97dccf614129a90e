"""Figures of how large things are: bias, effect sizes and distributions."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
lazy from matplotlib.patches import Rectangle

from samescale.arrays import Array
from samescale.findings.words import signed
from samescale.methods.evidence import Evidence
from samescale.methods.irt.records import Scale
from samescale.report.document import Figure
from samescale.report.figures.curves import DASHES, GREY, MARKERS, WIDTH
from samescale.report.names import Names, clipped

if TYPE_CHECKING:
    import matplotlib.axes
    import matplotlib.figure

MAX_HEIGHT = 8.0


def name_rows(axes: matplotlib.axes.Axes, names: Sequence[str], height: float) -> None:
    axes.set_yticks(range(len(names)), names, fontsize=min(8, 60 * height / len(names)))
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)


def legend(canvas: matplotlib.figure.Figure) -> None:
    entries = {
        label: handle for axes in canvas.axes for handle, label in zip(*axes.get_legend_handles_labels())
    }
    canvas.legend(
        entries.values(),
        entries.keys(),
        loc="outside upper center",
        ncols=min(len(entries), 4),
        columnspacing=1.2,
    )


def departure_figure(evidence: Sequence[Evidence], names: Names) -> Figure:
    """One method's departures as a heat map of items by groups, with the biased cells framed."""
    cells = {(row.item, row.group): row for found in evidence for row in found.departures}
    items, groups = list(dict.fromkeys(item for item, _ in cells)), names.results.sample.in_order
    grid = np.array(
        [[cells[item, group].sds if (item, group) in cells else np.nan for item in items] for group in groups]
    )
    of = f" of {evidence[0].factor}" if len(evidence) == 1 else ""
    height = min(1.6 + 0.145 * len(groups), MAX_HEIGHT)

    def draw(canvas: matplotlib.figure.Figure) -> None:
        axes = canvas.add_subplot()
        limit = max(float(np.abs(np.nan_to_num(grid)).max()), 0.3)
        edges = np.arange(len(items) + 1) - 0.5, np.arange(len(groups) + 1) - 0.5
        mesh = axes.pcolormesh(*edges, grid, cmap="PuOr_r", vmin=-limit, vmax=limit)
        for (item, group), row in cells.items():
            x, y = items.index(item), groups.index(group)
            if row.biased:
                axes.add_artist(
                    Rectangle((x - 0.47, y - 0.44), 0.94, 0.88, fill=False, color="black", linewidth=0.7)
                )
            if grid.size <= 400:
                text = signed(row.sds) if len(items) <= 12 else "+" if row.sds > 0 else "−"
                colour = "white" if abs(row.sds) > 0.6 * limit else "black"
                axes.text(x, y, text, ha="center", va="center_baseline", fontsize=6, color=colour)
        name_rows(axes, [names.groups[group] for group in groups], height - 1.2)
        axes.set_xticks(
            range(len(items)),
            [names.of(item) for item in items],
            rotation=35,
            ha="right",
            fontsize=min(8, 250 / len(items)),
        )
        canvas.colorbar(mesh, label="Departure (item SDs)", aspect=30)

    note = (
        f"Positive: higher than the other {names.results.sample.terms.plural} at the same trait level. Framed "
        "cells are biased."
    )
    title = f"How the items{of} depart, by {evidence[0].method.name}"
    return Figure(title, (min(2.8 + 0.55 * len(items), WIDTH), height), draw, note)


def dot_figure(
    title: str, items: Sequence[str], series: dict[str, Array], x_label: str, note: str, detail: bool = False
) -> Figure:
    height = min(0.9 + 0.19 * len(items), MAX_HEIGHT)

    def draw(canvas: matplotlib.figure.Figure) -> None:
        axes = canvas.add_subplot()
        axes.axvline(0, color=GREY, linewidth=0.8)
        first, second = [*series.values(), np.zeros(len(items))][:2]
        axes.hlines(range(len(items)), first, second, color=GREY, linewidth=0.8)
        for m, (label, values) in enumerate(series.items()):
            axes.plot(values, range(len(items)), MARKERS[m], label=label, markerfacecolor="none" if m else None)
        name_rows(axes, items, height - 0.8)
        axes.set_xlabel(x_label)
        legend(canvas)

    return Figure(title, (WIDTH, height), draw, note, detail)


def distribution_figure(names: Names, items: Sequence[int], title: str) -> Figure:
    results = names.results
    groups = list(names.groups.values())
    n_columns = min(len(items), 5 if len(items) % 5 == 0 else 4)
    n_rows = -(-len(items) // n_columns)

    def draw(canvas: matplotlib.figure.Figure) -> None:
        for index, item in enumerate(items):
            axes = canvas.add_subplot(n_rows, n_columns, index + 1)
            values, shares = results.description.distributions[item]
            for g, group in enumerate(groups):
                style: dict[str, Any] = {
                    "marker": MARKERS[g % 6],
                    "markersize": 3,
                    "linestyle": DASHES[g % 6],
                    "label": group,
                }
                if len(groups) > len(DASHES) and g:
                    style = {"color": GREY, "linewidth": 0.5, "label": "Other groups", "zorder": 1}
                axes.plot(values, 100 * shares[g], **style)
            axes.set(
                title=clipped(names.items[results.sample.design.items[item]], 16),
                xticks=values[:: 1 + len(values) // 8],
                ylim=(0, None),
            )
            axes.locator_params(axis="y", nbins=4)
            axes.set_ylabel("" if index % n_columns else "% of answers")
        if len(groups) > 1:
            legend(canvas)

    return Figure(
        title, (WIDTH, 0.5 + 1.3 * n_rows), draw, detail=len(names.items) > 12 or len(groups) > len(DASHES)
    )


def person_fit_figure(scale: Scale, title: str, cutoff: float, names: Names) -> Figure:
    groups = list(names.groups.values())

    def draw(canvas: matplotlib.figure.Figure) -> None:
        axes, edges = canvas.add_subplot(), np.linspace(-5, 3, 33)
        members = (
            [scale.persons.group == g for g in range(len(groups))]
            if len(groups) <= len(DASHES)
            else [slice(None)]
        )
        for g, chosen in enumerate(members):
            values, weights = scale.persons.zl_corrected[chosen], scale.persons.weight[chosen]
            known = np.isfinite(values)
            counts = np.histogram(np.clip(values[known], -5, 3), edges, weights=weights[known])[0]
            label = groups[g] if len(members) > 1 else "All groups"
            axes.stairs(
                4 * counts / max(counts.sum(), 1),
                edges,
                linestyle=DASHES[g],
                color=f"C{g}",
                linewidth=1.3,
                label=label,
            )
        z = np.linspace(-5, 3, 161)
        axes.plot(
            z, np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi), color=GREY, linewidth=0.9, label="Standard normal"
        )
        axes.axvline(cutoff, color=GREY, linewidth=0.8, linestyle=":")
        axes.set(xlabel="Corrected Zl", ylabel="Density")
        legend(canvas)

    return Figure(
        title,
        (WIDTH, 2.3),
        draw,
        "People left of the dotted line are flagged. Values below −5 are drawn at −5.",
    )
