"""Which rows are people: filters, a closing row of sums, and IDs that repeat."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
lazy import pandas as pd

from samescale.analysis import Analysis, Data
from samescale.arrays import Array
from samescale.data.files import cells
from samescale.data.files.table import Column, Table
from samescale.data.group_names import group_key
from samescale.editing import with_edits, with_occasion_column
from samescale.messages import InputError, Notice, Quote, counted
from samescale.remedies import Ask, Change, Question, ShowCell

CLOSING_ROWS = 6
ID_NAMES = {
    "id",
    "participant",
    "participantid",
    "respondent",
    "respondentid",
    "responseid",
    "subject",
    "subjectid",
    "pid",
}


def filtered_rows(table: Table, options: Data) -> Array:
    """(rows) True for the cases that pass every filter. The empty text stands for an empty cell."""
    keep = np.ones(table.n_rows, dtype=bool)
    codes = [cells.number(cells.spell(code)) for code in options.missing_codes or ()]
    for rule in options.filters:
        column = table.column(rule.column, "data.filters")
        if rule.keep is not None:
            keep &= among(column, rule.keep)
        if rule.exclude:
            keep &= ~among(column, rule.exclude)
        if rule.minimum is not None or rule.maximum is not None:
            keep &= ~np.isin(column.numbers, [*codes, *column.declared_missing])
            keep &= column.numbers >= (-np.inf if rule.minimum is None else rule.minimum)
            keep &= column.numbers <= (np.inf if rule.maximum is None else rule.maximum)
    return keep


def among(column: Column, values: Sequence[str]) -> Array:
    """(rows) True where the cell is one of `values`, by its text, its label or its code."""
    positions, levels = column.levels
    wanted = set(map(group_key, values))
    wanted |= {group_key(label) for code, label in column.value_labels.items() if cells.spell(code) in wanted}
    return np.array([*(group_key(level) in wanted for level in levels), "" in wanted])[positions]


def summing_rows(table: Table, columns: Sequence[Column], rows: Array) -> dict[int, InputError]:
    """Those of `rows` that close the table with the sums or the means of the rows above them."""
    first = max(table.n_rows - CLOSING_ROWS, 0)
    closing = np.column_stack([column.numbers[first:] for column in columns])
    if not ((np.abs(closing) > 10) | (closing % 1 > 0)).any():
        return {}
    totals = np.array([np.nansum(column.numbers[:first]) for column in columns])
    counts = np.array([np.count_nonzero(~np.isnan(column.numbers[:first])) for column in columns])
    found = {}
    for row in range(first, table.n_rows) if first >= CLOSING_ROWS else ():
        own = closing[row - first]
        is_sum = (np.abs(own - totals) <= 1e-4 * np.abs(totals)) & (np.abs(totals) > 10)
        is_mean = (np.abs(own - totals / np.maximum(counts, 1)) <= 0.00501) & (own % 1 != 0)
        what = (
            "sums" if is_sum.mean() >= 0.75 else "means" if is_mean.mean() >= 0.75 and is_mean.sum() > 2 else ""
        )
        if not what:
            totals, counts = totals + np.nan_to_num(own), counts + ~np.isnan(own)
        elif row in rows[-CLOSING_ROWS:]:
            emptied = [(row + 1, column.name) for column in columns]
            found[row] = InputError(
                (
                    f"Row {table.file_rows[row]} of the file holds the {what} of the rows above it, not a "
                    "person's answers. Leave it out."
                ),
                "data.edits or data.filters",
                Change("Leave the row out", partial(with_edits, cells=emptied, value="")),
                ShowCell("Show the row", row=row, column=columns[0].name),
            )
    return found


def person_of_row(column: Column) -> Array:
    """(rows) a number for each distinct ID, or -1 where there is none."""
    return np.where(
        np.isin(column.codes, [code for code, text in enumerate(column.texts) if cells.is_gap(text)]),
        -1,
        column.levels[0],
    )


class Repeats:
    """The IDs that more than one of `rows` has. `unit` (rows) is each one's group or occasion."""

    def __init__(self, table: Table, column: Column, rows: Array, unit: Array) -> None:
        self._table, self._column = table, column
        person = person_of_row(column)[rows]
        self._frame = pd.DataFrame({"person": person, "unit": unit}, index=rows)[person >= 0]

    def surplus(self, keep: str) -> Array:
        """The rows to leave out so that each ID has just its first, or its last, in each unit."""
        return self._frame.index[self._frame.duplicated(keep="first" if keep == "first" else "last")].to_numpy()

    def questions(self, group_column: str | None, has_occasions: bool) -> Iterator[InputError]:
        return (question for question, _ in self._with_examples(group_column, has_occasions))

    def notices(self, group_column: str | None) -> Iterator[Notice]:
        for question, example in self._with_examples(group_column, has_occasions=False):
            yield Notice(
                "ids-repeat", "warning", question.cause, question.remedies, (Quote(example, people=1),)
            )

    def _with_examples(self, group_column: str | None, has_occasions: bool) -> Iterator[tuple[InputError, str]]:
        name, frame = self._column.name, self._frame
        different = Change("They are different people", self._setting("keep"))
        if (within := frame[frame.duplicated(keep=False)]).size:
            first, second = within.index[within.person == within.person.iloc[0]][:2]
            count = counted(len(within.drop_duplicates()), "ID")
            rows = self._table.file_rows
            example = f"{self._column.text(first)} (rows {rows[first]} and {rows[second]} of the file)"
            where = "row at one occasion" if has_occasions else "row"
            question = InputError(
                f'In "{name}", {count} can be found in more than one {where}, such as {example}. A person must '
                "count only once. Say which row to use.",
                'data.repeated_ids = "first" or "last"'
                if has_occasions
                else 'data.repeated_ids = "first", "last" or "keep"',
                Change("Use each one's first row", self._setting("first")),
                Change("Use the last", self._setting("last")),
                *([] if has_occasions else [different]),
                ShowCell("Show the row", row=int(second), column=name),
                *([] if has_occasions else [Ask("They are occasions…", Question.ROWS)]),
            )
            yield question, example
        elif group_column and (across := frame[frame.duplicated("person")]).size:
            example = f"the ID {self._column.text(across.index[0])}"
            question = InputError(
                f'In "{name}", {counted(across.person.nunique(), "ID")} can be found in more than one group, '
                f"such as {example}. If these are the same people at several occasions, the groups are "
                "not independent, and must be compared as occasions.",
                'data.occasion in place of data.group, or data.repeated_ids = "keep"',
                Change(
                    "Compare them as occasions",
                    partial(with_occasion_column, column=group_column, identifier=name),
                ),
                different,
            )
            yield question, example

    def _setting(self, choice: str) -> partial[Analysis]:
        return partial(Analysis.with_data, id=self._column.name, repeated_ids=choice)


def unnamed_id_notices(table: Table, rows: Array, unit: Array, group_column: str | None) -> Iterator[Notice]:
    """A column that is only called like an ID stops nothing."""
    for column in table.columns:
        if "".join(filter(str.isalnum, column.name.casefold())) in ID_NAMES:
            yield from Repeats(table, column, rows, unit).notices(group_column)
            return


def rows_by_occasion(identifier: Column, rows: Array, occasion: Array, n_occasions: int) -> Array:
    """(occasions, people) each person's position in `rows` at each occasion, or -1; people in the order of
    their first rows."""
    person, people = pd.factorize(person_of_row(identifier)[rows])
    positions = np.full((n_occasions, len(people)), -1)
    positions[occasion, person] = np.arange(len(rows))
    return positions
