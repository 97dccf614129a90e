"""What the window shows about a table before any model is fitted."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import reduce
from typing import Literal

import numpy as np
import pandas as pd

from samescale.analysis import Analysis, Data
from samescale.arrays import Array, count_codes
from samescale.data.cases import cases_of
from samescale.data.categories import category_counts
from samescale.data.coding.answer_scales import known_scale
from samescale.data.coding.codebook import Codebook
from samescale.data.coding.doubts import Doubts
from samescale.data.coding.entries import Reason, proposed, words
from samescale.data.coding.pages import Page, pages
from samescale.data.coding.values import Values
from samescale.data.files import cells
from samescale.data.files.table import Column, Table
from samescale.data.group_names import natural_order
from samescale.data.groups import Grouping, choose_groups, choose_occasions, find_groups
from samescale.data.levels import MIN_CASES, three_bands
from samescale.data.over_time import crossed, groups_of_people, spelled_out
from samescale.data.rows import filtered_rows, person_of_row
from samescale.messages import InputError, counted, listing
from samescale.proposals import propose_factors, timing

Kind = Literal["rating", "score", "text"]
SAMPLED = 3000
MOST_WORDS = 25  # a column with more different texts holds remarks, not answers


class Mark(IntEnum):
    NONE = 0
    RECODED = 1
    MISSING = 2
    DOUBTFUL = 3


@dataclass(frozen=True, eq=False)
class Inspection:
    """`marks` and `values` (rows) exist for the model's columns; `groups` are all, with their sizes."""

    marks: dict[str, Array]
    values: dict[str, Array]
    groups: dict[str, int]
    compared: dict[str, int]  # those that are chosen and large enough; none if no two are
    passes: Array  # (rows) through the filters
    pages: list[Page]  # of the codebook
    units: tuple[str, ...]  # the groups, the occasions or their combinations, as settings name them
    occasions: tuple[str, ...] = ()  # those that are compared
    is_rating: dict[str, bool] = field(default_factory=dict)  # for each item that has scores


def kinds(table: Table) -> dict[str, Kind]:
    """Each column's kind, judged from a sample of its rows."""
    rows = np.arange(0, table.n_rows, max(table.n_rows // SAMPLED, 1))
    options = Analysis().data
    found: dict[str, Kind] = {}
    for column in table.columns:
        part = column.take(rows)
        values = part.numbers
        if 0 < len(part.texts) < 40:
            distinct = Values.of([part])
            values = proposed(distinct, known_scale([words(distinct, options)]), options).scores[
                distinct.of_case
            ]
        is_text = np.count_nonzero(~np.isnan(values)) <= np.count_nonzero(np.isnan(values) & (part.codes >= 0))
        found[column.name] = (
            "text" if is_text else "rating" if category_counts([values[:, None]])[0] else "score"
        )
    return found


def may_hold_answers(table: Table) -> list[str]:
    return [column.name for column in table.columns if len(column.texts) <= MOST_WORDS]


def has_many_numbers(column: Column) -> bool:
    """So many that it could be cut into bands, judged from a sample of its rows."""
    return bool(three_bands(column.numbers[:: max(len(column.numbers) // SAMPLED, 1)]))


def likely_groups(table: Table) -> list[str]:
    """The columns, with those first that sort people into a few groups and are no items of a scale."""
    rows = np.arange(0, table.n_rows, max(table.n_rows // SAMPLED, 1))
    items = {name for members in propose_factors(table.names).values() for name in members}

    def unlikeliness(column: Column) -> tuple[int, int]:
        part = column.take(rows)
        sizes = np.array(list(level_counts(part).values()), dtype=int)
        large = sizes[sizes >= min(MIN_CASES, len(rows) / 10)]
        if column.name in items:
            return 2, 0
        if len(large) > 1 and large.sum() > 0.7 * sizes.sum():
            return 0, len(large) > 4
        return 1 if 1 < len(sizes) < 0.9 * len(rows) and not part.texts else 3, 0

    return [column.name for column in sorted(table.columns, key=unlikeliness)]


def inspect(table: Table, analysis: Analysis) -> Inspection:
    """`table` carries the edits. Faults are left for the analysis to report."""
    passes, grouping, options = np.ones(table.n_rows, dtype=bool), None, analysis.data
    with suppress(InputError):
        passes = filtered_rows(table, options)
    with suppress(InputError):
        grouping = find_groups(table, options, passes)
    in_rows, counts_as_person = None, passes
    if options.has_groups and options.occasion:
        with suppress(InputError):
            in_rows = find_groups(table, options.of_occasions, passes)
            in_time = sorted(in_rows.names, key=timing)
            in_rows = in_rows.only(list(map(in_rows.names.index, in_time)))
            identifier = table.column(options.id or "", "data.id")
            if grouping:
                grouping = groups_of_people(grouping, identifier, in_rows.of_row, passes)
                rows = pd.DataFrame(
                    {"id": person_of_row(identifier), "group": grouping.of_row, "passes": passes}
                )
                counts_as_person = passes & ~rows.duplicated().to_numpy() & (rows.id.to_numpy() >= 0)
    sizes = count_codes(grouping.of_row[counts_as_person], len(grouping.names)).tolist() if grouping else []
    groups = {name: size for name, size in zip(grouping.names, sizes) if size} if grouping else {}
    if options.summary:
        compared = _compared(grouping, passes, options)
        return Inspection({}, {}, groups, compared, passes, [], units=tuple(compared))
    cases = cases_of(table, np.flatnonzero(passes), grouping, analysis, in_rows)
    codebook, marks, values = Codebook.of(cases, analysis.model.factors, options), {}, {}
    with np.errstate(all="ignore"):
        doubts = Doubts(
            codebook, list(analysis.model.factors.values()), options, np.zeros(len(cases.unit), dtype=bool)
        )
    for item, coding in codebook.codings.items():
        conditions = [
            coding.cases_having(Reason.UNSCORED) | coding.cases_to_ask_about(doubts.values(coding)),
            np.isnan(coding.answers),
            coding.cases_having(*Reason),
        ]
        by_case = np.select(conditions, [Mark.DOUBTFUL, Mark.MISSING, Mark.RECODED], Mark.NONE)
        names = [table.column(name, "").name for name in cases.columns[item]]
        for name, own, answers in zip(
            names, np.split(by_case, len(names)), np.split(coding.answers, len(names))
        ):
            marks[name] = np.zeros(table.n_rows, dtype=np.int8)
            marks[name][passes] = own
            if (own == Mark.RECODED).any():
                values[name] = np.full(table.n_rows, np.nan)
                values[name][passes] = answers
    counts = passes.copy()  # as in the analysis, a row without any answer adds nothing to its group
    if codebook.codings and not analysis.has_occasions:
        counts[passes] = reduce(np.logical_or, (~np.isnan(each.answers) for each in codebook.codings.values()))
    compared, occasions = _compared(grouping, counts, options), tuple(analysis.model.occasions)
    if in_rows and grouping:
        compared = {name: groups.get(name, 0) for name in compared}
        chosen = [position for position, name in enumerate(grouping.names) if name in compared or not compared]
        occasions = tuple(_compared(in_rows, counts & np.isin(grouping.of_row, chosen), options.of_occasions))
    elif options.occasion and not options.has_groups:
        occasions = tuple(compared)
    units = occasions or tuple(compared)
    if analysis.has_groups_over_time:
        units = crossed(*spelled_out(list(compared), occasions, analysis))
    scored = {item: each.answers for item, each in codebook.codings.items() if not np.isnan(each.answers).all()}
    return Inspection(
        marks,
        values,
        groups,
        compared,
        passes,
        pages(codebook, {coding: doubts.values(coding) for coding in codebook.codings.values()}),
        units=units,
        occasions=occasions,
        is_rating={item: bool(category_counts([answers[:, None]])[0]) for item, answers in scored.items()},
    )


def _compared(grouping: Grouping | None, counts: Array, options: Data) -> dict[str, int]:
    """Groups in the order of the data, occasions in that of time. `counts` (rows) marks the rows that count.

    The reference plays no part, so that one which is left out can be replaced by any of these.
    """
    if grouping is None:
        return {}
    choose = choose_groups if options.has_groups else choose_occasions
    try:
        chosen = choose(
            replace(grouping, of_row=np.where(counts, grouping.of_row, -1)), options.changed(reference=None)
        )
    except InputError:
        return {}
    sizes = dict(zip(chosen.names, chosen.sizes))
    return sizes if not options.has_groups else {name: sizes[name] for name in grouping.names if name in sizes}


def level_counts(column: Column) -> dict[str, int]:
    positions, levels = column.levels
    counts = count_codes(positions, len(levels)).tolist()
    return {level: count for level, count in zip(levels, counts) if count}


def column_summary(column: Column) -> str:
    numbers = column.numbers[~np.isnan(column.numbers)]
    parts = [f"{counted(int(column.filled.sum()), 'cell')} filled, {int((~column.filled).sum()):,} empty"]
    if len(numbers) > 1:
        spread = f"from {cells.spell(float(numbers.min()))} to {cells.spell(float(numbers.max()))}"
        parts.append(f"numbers {spread}, mean {numbers.mean():.4g}, SD {numbers.std(ddof=1):.4g}")
    if column.texts:
        counts = count_codes(column.codes, len(column.texts))
        commonest = [
            f"{column.texts[code]:.30} ({counts[code]:,})" for code in np.argsort(-counts)[:5] if counts[code]
        ]
        parts += [f"text such as {listing(commonest)}"] if commonest else []
    name = f"{column.name} ({column.label})" if column.label else column.name
    return f"{name}: {'; '.join(parts)}."


def sort_order(column: Column, descending: bool) -> Array:
    """Numbers, then text; empty cells always come last."""
    ranks = np.argsort(sorted(range(len(column.texts)), key=lambda code: natural_order(column.texts[code])))
    keys = np.where(column.codes >= 0, np.append(ranks, 0)[column.codes], column.numbers)
    return np.lexsort((-keys if descending else keys, (column.codes >= 0) + 2 * ~column.filled))
