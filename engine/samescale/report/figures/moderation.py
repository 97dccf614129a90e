"""Figures of the moderated analysis: the trait along each covariate, and the biased items."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from samescale.estimation.gaps import TRAIT
from samescale.methods.moderation.records import Course, ItemCourse, Series
from samescale.report.document import Figure
from samescale.report.figures.curves import DASHES, GREY, WIDTH
from samescale.report.names import Names, clipped, short_names

if TYPE_CHECKING:
    import matplotlib.axes
    import matplotlib.figure

_BANDS = (
    "Dots are the data in bands of about equal size, with the other covariates allowed for; where they "
    "clearly leave the line, it has the wrong shape."
)


def _points(axes: matplotlib.axes.Axes, series: Series, **style: Any) -> None:
    margins = series.values - series.low, series.high - series.values
    axes.errorbar(series.at, series.values, np.nan_to_num(margins), linestyle="none", elinewidth=0.8, **style)


def _course(axes: matplotlib.axes.Axes, course: Course, label: str) -> None:
    fitted = course.fitted
    ignoring: dict[str, Any] = {"color": "C1", "label": "Ignoring the bias"}
    axes.axhline(0, color=GREY, linewidth=0.5)
    axes.set_xlabel(clipped(course.moderator, 34))
    axes.locator_params(axis="y", nbins=5, steps=[1, 2, 5, 10])
    if course.labels:
        at, is_crowded = np.arange(len(course.labels)), sum(map(len, course.labels)) > 28
        shown = Series(at=at, values=fitted.values, low=fitted.low, high=fitted.high)
        _points(axes, shown, color="C0", marker="s", markersize=4, label=label)
        if course.ignoring_bias is not None:
            axes.plot(at + 0.12, course.ignoring_bias, "x", **ignoring)
        ticks = list(short_names(course.labels, 22 if len(at) > 2 else 34).values())
        if is_crowded and len(at) > 1:
            axes.set_xticks(at, ticks, rotation=40 if len(at) < 10 else 90, ha="right", fontsize=6.5)
        else:
            axes.set_xticks(at, ticks)
        axes.set_xlim(-0.6, len(at) - 0.4)
        return
    axes.fill_between(fitted.at, fitted.low, fitted.high, color="C0", alpha=0.18, linewidth=0)
    axes.plot(fitted.at, fitted.values, color="C0", label=label)
    if course.ignoring_bias is not None:
        axes.plot(fitted.at, course.ignoring_bias, linestyle=DASHES[1], **ignoring)
    if course.banded and len(course.banded.at):
        _points(axes, course.banded, color=GREY, marker="o", markersize=3.5, label="The data, in bands")
    axes.locator_params(axis="x", nbins=5)


def trait_figure(title: str, panels: Sequence[tuple[str, Course]]) -> Figure:
    """`panels` are factors, each with one course."""
    n_moderators = len({course.moderator for _, course in panels})
    n_columns = min(len(panels), 2 if n_moderators in (2, 4) else 3)
    n_rows = -(-len(panels) // n_columns)
    allows_for_bias = any(course.ignoring_bias is not None for _, course in panels)

    def draw(canvas: matplotlib.figure.Figure) -> None:
        legend: dict[str, Any] = {}
        first_of: dict[str, Any] = {}
        for index, (factor, course) in enumerate(panels):
            axes = canvas.add_subplot(n_rows, n_columns, index + 1, sharey=first_of.get(factor))
            _course(axes, course, "Allowing for the bias" if allows_for_bias else "The model")
            if factor not in first_of or index % n_columns == 0:
                axes.set_ylabel(f"{clipped(factor, 20)} (SD)")
            first_of.setdefault(factor, axes)
            for handle, text in zip(*axes.get_legend_handles_labels()):
                legend.setdefault(text, handle)
        canvas.legend(legend.values(), legend, loc="outside upper center", ncols=3)

    note = "The trait's mean against that at the covariate's mean or reference level, with 95% intervals."
    if any(course.banded for _, course in panels):
        note += f" {_BANDS}"
    has_long_labels = any(sum(map(len, course.labels)) > 28 for _, course in panels)
    height = 0.4 + (2.2 if has_long_labels else 1.75) * n_rows
    return Figure(title, (WIDTH if n_columns > 1 else 4.8, height), draw, note)


def item_figure(title: str, courses: Sequence[ItemCourse], names: Names) -> Figure:
    """A linear model's lines end where they leave the item's range."""
    results = names.results

    def draw(canvas: matplotlib.figure.Figure) -> None:
        for row, course in enumerate(courses):
            left, right = (canvas.add_subplot(len(courses), 2, 2 * row + column) for column in (1, 2))
            low, high = results.description.ranges[results.sample.design.items.index(course.item)].tolist()
            lines = [
                left.plot(TRAIT, np.where((curve < low) | (curve > high), np.nan, curve), linestyle=dashes)[0]
                for curve, dashes in zip(course.curves.values(), DASHES)
            ]
            left.legend(lines, short_names(list(course.curves), 22).values(), fontsize=6.5, handlelength=2.2)
            left.set(
                title=f"{names.items[course.item]} by {clipped(course.bias.moderator, 24)}",
                xlabel="Trait (SD)",
                ylabel="Expected score",
                xlim=(TRAIT[0], TRAIT[-1]),
                ylim=(low, high),
                xticks=[-4, -2, 0, 2, 4],
            )
            left.locator_params(axis="y", nbins=5, steps=[1, 2, 5, 10])
            _course(right, course.bias, "")
            right.set_ylabel("Bias (points)")

    note = "Left: expected scores by the covariate's value. Right: the bias, with 95% intervals."
    if any(course.bias.banded for course in courses):
        note += (
            f" A number is shown at its mean and one SD to either side, and its bias against its mean. {_BANDS}"
        )
    return Figure(title, (WIDTH, 0.1 + 1.95 * len(courses)), draw, note)
