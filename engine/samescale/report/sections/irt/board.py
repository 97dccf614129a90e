"""The IRT board as a table whose cells free an item, or make it an anchor, when clicked."""

from collections.abc import Callable
from functools import partial

from samescale import editing
from samescale.analysis import Analysis, FreeItem
from samescale.arrays import exists
from samescale.estimation.gaps import TRAIT
from samescale.methods.irt.records import ItemCell, Scale
from samescale.report.document import Column, Entry, Figure, Table
from samescale.report.figures.curves import Panel, curve_figure, departing
from samescale.report.glossary import statistics
from samescale.report.names import Names
from samescale.report.sections import boards
from samescale.report.sections.shared_tables import test_cells


def item_title(scale: Scale, index: int, names: Names) -> str:
    name = names.items[scale.items[index]]
    return f"{name} (free)" if scale.board[index].state.was_freed else name


def not_made_note(scale: Scale) -> str:
    """To end the note of a table with score tests."""
    withheld = (test for test in scale.score_tests if not exists(test.score))
    if scale.survey and scale.survey.is_clustered and any(scale.model(t.model).admissible for t in withheld):
        return " A score test with more degrees of freedom than the survey design allows is not made."
    return ""


def irt_board(scale: Scale, names: Names) -> Table:
    shown = tuple(FreeItem.model_validate(setting) for cell in scale.board for setting in boards.settings(cell))

    def freeing(cell: ItemCell, groups: tuple[str, ...] | None) -> Callable[[Analysis], Analysis]:
        return partial(editing.free_item, item=cell.item, groups=groups, scale=scale.items, shown=shown)

    columns = [
        Column("Item"),
        Column("Status", tip="Anchors have the same curves in all groups and link their scales."),
        *statistics("Departure"),
        Column("In"),
        Column("What differs"),
        *statistics("χ²", "df", "p"),
    ]
    rows, actions, marks = list[list[Entry]](), {}, {}
    for row, cell in enumerate(scale.board):
        differs = (
            cell.what_differs if cell.item in scale.flagged else "not biased" if cell.state.was_freed else ""
        )
        sizes: list[Entry] = [cell.size, cell.group or names.results.sample.groups[1], differs]
        rows.append(
            [names.items[cell.item], boards.state_text(cell, names, "Anchor"), *sizes, *test_cells(cell.test)]
        )
        if mark := boards.mark(cell):
            marks[row, 1] = mark
        actions[row, 1] = boards.click(cell, partial(freeing, cell), names)

    def curves(row: int) -> Figure:
        own = departing(scale.departures, scale.items[row], names)
        panels = [
            Panel("Expected score", scale.curves.expected[:, row], "Score", departing=own),
            Panel("Boundary curves", scale.curves.boundaries[row], "Probability", departing=own),
            Panel("Category curves", scale.curves.categories[row], "Probability", departing=own),
        ]
        return curve_figure(
            f"Curves of {item_title(scale, row, names)}", TRAIT, panels, list(names.groups.values())
        )

    note = (
        "A free item's test makes it equal again (likelihood ratio). An anchor's test frees it everywhere "
        "(score test), and its departure is the one that freeing it would show. The departure is the item's "
        f"largest, in points. p values are not adjusted.{not_made_note(scale)}"
    )
    title = f"Anchors and free items of {scale.name}"
    return Table(title, columns, rows, note, marks=marks, actions=actions, row_figure=curves)
