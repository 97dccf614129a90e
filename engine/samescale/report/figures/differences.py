"""The groups' latent differences, and how far they move under other defensible anchors."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from samescale.estimation.records import Difference
from samescale.findings.finding import Finding
from samescale.report.document import Figure
from samescale.report.figures.curves import DASHES, GREY, MARKERS, WIDTH
from samescale.report.figures.sizes import MAX_HEIGHT, legend, name_rows
from samescale.report.names import Names, clipped

if TYPE_CHECKING:
    import matplotlib.axes
    import matplotlib.figure

MOST_PANELS = 6
MOST_STACKED = 30  # groups; with more, one row of panels fills the page
BELOW = 0.34  # of a row: where the other anchors' results stand


class Row(NamedTuple):
    name: str
    finding: Finding
    difference: Difference | None  # None for the reference group

    @property
    def mean(self) -> float:
        return self.difference.mean if self.difference else 0.0


def _draw_rows(axes: matplotlib.axes.Axes, rows: Sequence[Row], size: float, sensitivity: bool) -> None:
    axes.axvline(0, color=GREY, linewidth=0.8)
    for position, (_, finding, row) in enumerate(rows):
        y = position - BELOW / 2 if sensitivity and row else position
        if row is None:
            axes.plot(0, y, "D", color=GREY, markersize=0.9 * size)
            continue
        axes.hlines(y, row.low, row.high, color="C0", linewidth=1.2)
        axes.plot(row.mean, y, "o", color="C0", markersize=size, label="Difference, with 95% CI")
        if sensitivity:
            _draw_alternatives(axes, finding, row, y + BELOW, size)


def _draw_alternatives(
    axes: matplotlib.axes.Axes, finding: Finding, row: Difference, y: float, size: float
) -> None:
    span = row.lowest_without_one, row.highest_without_one
    axes.hlines(y, *span, color="C4", linewidth=0.8 * size, label="Any one anchor freed", capstyle="projecting")
    if finding.lead.flagged and np.isfinite(row.ignoring_bias):
        axes.plot(
            row.ignoring_bias, y, "o", color="C1", markerfacecolor="none", markersize=size, label="Bias ignored"
        )
    for check in finding.checks:
        mean = next(other.mean for other in check.differences if other.group == row.group)
        axes.plot(mean, y, "x", color="C2", markersize=size, label=f"By {check.method.name}")


def _most_panels(names: Names) -> int:
    return MOST_PANELS if len(names.groups) <= MOST_STACKED else MOST_PANELS // 2


def _panels(findings: Sequence[Finding], names: Names) -> list[list[Row]]:
    """Two groups have a row for each factor. More have a panel for each, in which they are ranked unless they
    have an order of their own."""
    sample = names.results.sample
    if len(sample.groups) == 2:
        return [[Row(clipped(finding.factor), finding, finding.differences[0]) for finding in findings]]
    panels = []
    for finding in findings[: _most_panels(names)]:
        by_group = {row.group: row for row in finding.differences}
        rows = [Row(names.groups[group], finding, by_group.get(group)) for group in sample.in_order]
        panels.append(rows if sample.is_ordered else sorted(rows, key=lambda row: -row.mean))
    return panels


def _row_height(n_rows: int, sensitivity: bool) -> float:
    """In inches. The figure without the sensitivity marks is the summary's, which must fit on a screen."""
    if sensitivity:
        return 0.34 if n_rows <= 8 else 0.2
    return 0.17 if n_rows <= 8 else 0.105


def difference_figure(names: Names, *, sensitivity: bool = False) -> Figure | None:
    sample = names.results.sample
    if not (findings := [finding for finding in names.results.findings if finding.differences]):
        return None
    panels, (reference, other, *more) = _panels(findings, names), names.groups.values()
    n_columns = 2 if len(panels) == 4 else min(len(panels), 3)
    n_rows = -(-len(panels) // n_columns)
    margin = 0.85 if sensitivity else 0.5
    title_height = 0.3 if more else 0
    rows_height = max(len(panels[0]), 2) * _row_height(len(panels[0]) * n_rows, sensitivity)
    height = min(margin + n_rows * (title_height + rows_height), MAX_HEIGHT)

    def draw(canvas: matplotlib.figure.Figure) -> None:
        for index, rows in enumerate(panels):
            axes = canvas.add_subplot(n_rows, n_columns, index + 1)
            _draw_rows(axes, rows, 5 if len(rows) <= 8 else 3.2, sensitivity)
            name_rows(axes, [row.name for row in rows], (height - margin) / n_rows - title_height)
            if more:
                axes.set_title(clipped(findings[index].factor))
        versus = f"Difference from {reference}" if more else f"{other} minus {reference}"
        canvas.supxlabel(f"{versus} (SDs)", fontsize=8)
        if sensitivity:
            legend(canvas)

    note = "Lines are 95% confidence intervals, with the linking error."
    if more:
        note += f" The diamond is the reference, {reference}."
    if sensitivity:
        note += " The marks below each show where other defensible choices would put the difference."
    if more and len(findings) > len(panels):
        note += f" The first {len(panels)} factors are shown; the table gives all."
    return Figure(f"{sample.terms.differences}, under other choices", (WIDTH, height), draw, note)


def change_figure(names: Names) -> Figure | None:
    with_change = [finding for finding in names.results.findings if finding.differences]
    sample, n = names.results.sample, names.results.sample.n_occasions
    findings = with_change[: max(len(DASHES) // max(len(sample.arms), 1), 1)]
    lines = [(finding, clipped(finding.factor), sample.in_order) for finding in findings]
    if sample.arms:
        lines = [
            (
                finding,
                clipped(f"{finding.factor}: {arm}" if len(findings) > 1 else arm),
                sample.groups[g * n :][:n],
            )
            for finding in findings
            for g, arm in enumerate(sample.arms[: len(DASHES)])
        ]

    def draw(canvas: matplotlib.figure.Figure) -> None:
        axes = canvas.add_subplot()
        axes.axhline(0, color=GREY, linewidth=0.8)
        for k, (finding, label, units) in enumerate(lines):
            by_unit = {row.group: (row.mean, row.high - row.mean) for row in finding.differences}
            means, margins = zip(*(by_unit.get(unit, (0, 0)) for unit in units))
            x = np.arange(len(means)) + 0.04 * (k - (len(lines) - 1) / 2)
            style = {"marker": MARKERS[k], "linestyle": DASHES[k]}
            axes.errorbar(x, means, margins, capsize=2, label=label, **style)
        ticks = [clipped(name) for name in sample.occasions] or [names.groups[own] for own in sample.in_order]
        is_crowded = len(ticks) * max(map(len, ticks)) > 70
        axes.set_xticks(
            range(len(ticks)), ticks, rotation=35 * is_crowded, ha="right" if is_crowded else "center"
        )
        axes.set(xlim=(-0.4, len(ticks) - 0.6), ylabel="Latent mean (SDs)")
        if len(lines) > 1:
            legend(canvas)

    note = (
        f"The latent mean is 0 and its SD 1 {sample.where(sample.groups[0])}. Bars are 95% confidence "
        "intervals of the difference from that, with the linking error."
    )
    if len(lines) < len(with_change) * max(len(sample.arms), 1):
        note += " Not all lines are shown; the table gives all."
    return Figure("The latent means over the occasions", (5.2, 2.0), draw, note) if findings else None
