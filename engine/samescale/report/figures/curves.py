"""Figures of curves along the trait, with the groups overlaid."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from samescale.arrays import Array
from samescale.estimation.gaps import TRAIT
from samescale.estimation.records import Departure
from samescale.findings.finding import of_items
from samescale.report.document import Figure
from samescale.report.names import Names

if TYPE_CHECKING:
    import matplotlib.figure

WIDTH = 6.5
DASHES: tuple[Any, ...] = (
    "-",
    (0, (4, 1.6)),
    (0, (1, 1.2)),
    (0, (5, 1.4, 1, 1.4)),
    (0, (8, 2)),
    (0, (3, 1, 1, 1, 1, 1)),
)
MARKERS = "osD^vP"
GREY = "#8d949d"
MOST_NAMED = 4  # groups in one panel


@dataclass(frozen=True, eq=False)
class Panel:
    title: str
    curves: Array  # (groups, points) or (groups, lines, points)
    y_label: str
    limits: tuple[float, float] | None = None  # of the scores that an item can have
    departing: tuple[int, ...] = ()  # the groups in which the item is biased or free


def departing(departures: Sequence[Departure], item: str, names: Names) -> tuple[int, ...]:
    """The largest first."""
    rows = [row for row in departures if row.item == item and (row.biased or row.free)]
    return tuple(
        names.results.sample.groups.index(row.group) for row in sorted(rows, key=lambda row: -row.unsigned)
    )


def score_panel(title: str, curves: Array, item: str, departures: Sequence[Departure], names: Names) -> Panel:
    """A linear model's lines end where they leave the item's range."""
    low, high = names.results.description.ranges[names.results.sample.design.items.index(item)].tolist()
    return Panel(
        title=title,
        curves=np.where((curves < low - 1e-9) | (curves > high + 1e-9), np.nan, curves),
        y_label="Expected score",
        limits=(low, high) if low < high else None,
        departing=departing(departures, item, names),
    )


def biased_item_figure(names: Names, most: int = 6) -> Figure | None:
    """By the method that leads."""
    cells = [
        (row, finding.lead)
        for finding in of_items(names.results.findings)
        for row in finding.biased
        if row.free
    ]
    leads = {row.item: lead for row, lead in sorted(cells, key=lambda cell: -cell[0].size_in_sds)}
    panels = [
        score_panel(names.of(item), lead.curves[:, lead.items.index(item)], item, lead.departures, names)
        for item, lead in list(leads.items())[:most]
    ]
    note = (
        "Curves that run apart in parallel show uniform bias; curves that cross or fan out, non-uniform bias."
    )
    if len(leads) > most:
        note += f" These are the {most} items with the largest bias."
    if any(len(panel.departing) > MOST_NAMED for panel in panels):
        note += f" Each panel names the {MOST_NAMED} {names.results.sample.terms.plural} that depart most."
    title = f"Expected scores on the biased item{'s' if len(panels) > 1 else ''}"
    return curve_figure(title, TRAIT, panels, list(names.groups.values()), note) if panels else None


def curve_figure(
    title: str,
    trait: Array,
    panels: Sequence[Panel],
    groups: Sequence[str],
    note: str = "",
    detail: bool = False,
) -> Figure:
    """Up to three groups each have a line. Of more, those that depart stand out, and are named in their
    panel."""
    n_columns = 2 if len(panels) == 4 else min(len(panels), 3)
    n_rows = -(-len(panels) // n_columns)
    by_panel = len(groups) > 3 and any(panel.departing for panel in panels)
    named = list(range(len(groups)))
    if len(groups) > len(DASHES):
        distance = sum(
            np.nansum(np.abs(p.curves - p.curves[0]).reshape(len(groups), -1), axis=1) for p in panels
        )
        named = [0, *(1 + np.argsort(-np.asarray(distance)[1:], kind="stable")[:2]).tolist()]
    # A group keeps its colour from panel to panel, as far as the colours last.
    ranks = (
        list(dict.fromkeys(g for panel in panels for g in panel.departing[:MOST_NAMED])) if by_panel else named
    )

    def draw(canvas: matplotlib.figure.Figure) -> None:
        handles = {}
        for index, panel in enumerate(panels):
            axes = canvas.add_subplot(n_rows, n_columns, index + 1)
            own = list(panel.departing[:MOST_NAMED]) if by_panel else named
            for g in sorted(range(len(groups)), key=lambda g: g in own):
                style: dict[str, Any] = {"color": GREY, "linewidth": 0.7}
                if g in own:
                    style = {"color": f"C{ranks.index(g)}", "linestyle": DASHES[own.index(g)]}
                handles[g if g in own else -1] = axes.plot(trait, panel.curves[g].T, **style)[0]
            if by_panel and own:
                axes.legend([handles[g] for g in own], [groups[g] for g in own], fontsize=6.5, handlelength=1.8)
            axes.set(
                title=textwrap.fill(panel.title, 78 // n_columns),
                xlim=(trait[0], trait[-1]),
                xticks=[-4, -2, 0, 2, 4],
            )
            if panel.limits:
                axes.set_ylim(panel.limits)
            axes.locator_params(axis="y", nbins=5, steps=[1, 2, 5, 10])
            if index % n_columns == 0 or panel.y_label != panels[index - 1].y_label:
                axes.set_ylabel(panel.y_label)
            if index + n_columns >= len(panels):
                axes.set_xlabel("Trait (SDs of the reference)")
        order = [*([] if by_panel else named), *([-1] if -1 in handles else [])]
        texts = [groups[g] if g >= 0 else "The others" for g in order]
        if order:
            lines = [handles[g] for g in order]
            canvas.legend(lines, texts, loc="outside upper center", ncols=min(len(order), 3))

    legend_height = 0.73 if len(groups) > 3 and not by_panel else 0.55
    size = (WIDTH if n_columns > 1 else 4.2, legend_height + 1.7 * n_rows)
    return Figure(title, size, draw, note, detail)


def notable_items(items: Sequence[str], flagged: Sequence[str], most: int = 6) -> list[int]:
    """The flagged items, filled up to a row of three with tied ones."""
    chosen = [index for index, item in enumerate(items) if item in flagged][:most]
    others = [index for index, item in enumerate(items) if item not in flagged]
    return [*chosen, *others[: -len(chosen) % 3 if chosen else 3]]
