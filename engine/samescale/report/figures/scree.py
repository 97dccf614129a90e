"""The scree plot of a parallel analysis."""

from typing import TYPE_CHECKING

from samescale.methods.exploration.records import ExplorationResults, Solution
from samescale.report.document import Figure
from samescale.report.figures.curves import WIDTH
from samescale.report.figures.sizes import legend
from samescale.report.names import Names

if TYPE_CHECKING:
    import matplotlib.figure

MOST_PANELS = 4  # for single groups


def scree_figure(found: ExplorationResults, names: Names) -> Figure:
    panels: dict[str, Solution] = {names.groups[own.name]: own for own in found.groups}
    faint = found.groups if len(found.groups) > MOST_PANELS else ()
    if faint or not found.compared:
        panels = {"": found.pooled}
    most = max(len(found.factors), *(own.parallel.suggested for own in found.groups))
    numbers = range(1, min(max(most + 4, 10), len(found.pooled.items)) + 1)

    def draw(canvas: matplotlib.figure.Figure) -> None:
        row = canvas.subplots(1, len(panels), sharey=True, squeeze=False)[0]
        for axes, (title, solution) in zip(row, panels.items()):
            for group in faint:
                label = f"Single {names.results.sample.terms.plural}"
                axes.plot(numbers, group.parallel.eigenvalues[: len(numbers)], "0.7", lw=0.5, label=label)
            own = solution.parallel
            axes.plot(
                numbers, own.eigenvalues[: len(numbers)], "o-C0", ms=4, label="Pooled" if faint else "Observed"
            )
            axes.plot(numbers, own.by_chance[: len(numbers)], "--C1", label="By chance")
            axes.set(title=title, xlabel="Component", xticks=numbers[:: 1 + len(numbers) * len(panels) // 30])
        row[0].set_ylabel("Eigenvalue")
        row[0].set_ylim(bottom=0)
        legend(canvas)

    note = "Parallel analysis suggests as many factors as there are points above the dashed line."
    return Figure("Eigenvalues against chance", (WIDTH, 2.4), draw, note)
