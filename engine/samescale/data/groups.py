"""The groups, or the occasions in rows: renamed, merged, and chosen."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from samescale.analysis import Data
from samescale.arrays import Array, count_codes
from samescale.data.files import cells
from samescale.data.files.table import Column, Table
from samescale.data.group_names import group_key, natural_order, number_order
from samescale.data.levels import MIN_CASES, MOST_UNBANDED, band_remedies, levels
from samescale.editing import regroup
from samescale.messages import InputError, Notice, Quote, counted, listing, quoted, quoting, suggestion
from samescale.proposals import timing
from samescale.remedies import MANAGE_GROUPS, Change, Remedy

MAX_OCCASIONS = 30
MAX_GROUPS = 200


@dataclass(frozen=True, eq=False)
class Grouping:
    names: tuple[str, ...]
    of_row: Array  # (rows) position in `names`, or -1
    notices: tuple[Notice, ...] = ()
    questions: tuple[InputError, ...] = ()
    if_too_small: tuple[Remedy, ...] = (MANAGE_GROUPS,)
    order: tuple[str, ...] = ()  # all names as a reader expects them, wherever the reference is put
    is_ordered: bool = False  # that order means something, as that of ages does

    @property
    def sizes(self) -> list[int]:
        return count_codes(self.of_row, len(self.names)).tolist()

    def position(self, name: str, key: str) -> int:
        keys = [group_key(known) for known in self.names]
        if group_key(name) not in keys:
            raise InputError(f'There is no group "{name}". {suggestion(name, self.names)}', key, MANAGE_GROUPS)
        return keys.index(group_key(name))

    def only(self, positions: list[int], *notices: Notice) -> Grouping:
        mapping = np.full(len(self.names) + 1, -1)
        mapping[positions] = range(len(positions))
        return Grouping(
            names=tuple(self.names[p] for p in positions),
            of_row=mapping[self.of_row],
            notices=(*self.notices, *notices),
            order=self.order,
            is_ordered=self.is_ordered,
        )


def named_groups(names: Iterable[str], compared: Sequence[str], key: str) -> tuple[int, ...]:
    """The positions, among the groups that are compared, of those that a setting names."""
    keys, positions = [group_key(name) for name in compared], set()
    for name in names:
        if group_key(name) not in keys:
            drop = partial(regroup, new_name=lambda other: other if group_key(other) in keys else None)
            raise InputError(
                f'A setting names "{name}", which is not among those compared. {suggestion(name, compared)}',
                key,
                Change("Drop that setting", drop),
            )
        positions.add(keys.index(group_key(name)))
    return tuple(sorted(positions))


def group_columns(table: Table, options: Data) -> list[Column]:
    if options.occasion and not options.has_groups:
        return [table.column(options.occasion, "data.occasion")]
    if options.sheets and options.group in (None, table.columns[0].name):
        return [table.columns[0]]
    if options.sheets:
        raise InputError("Groups come from a column or from sheets, not both.", "data.group or data.sheets")
    if not options.group:
        raise InputError(
            "Choose the column that holds the groups.", "data.group, data.sheets or model.occasions"
        )
    return [table.column(name, "data.group") for name in options.group_columns]


def numbered_by(names: Sequence[str], options: Data) -> str:
    """The column's name, if the groups have nothing but its numbers for names."""
    column = options.group if options.has_groups else options.occasion
    return column if isinstance(column, str) and all(map(cells.is_number, names)) else ""


def find_groups(table: Table, options: Data, passes: Array | None = None) -> Grouping:
    """Every group in the data, after renaming and merging. `passes` (rows) are those that the filters keep."""
    passes = np.ones(table.n_rows, dtype=bool) if passes is None else passes
    columns = group_columns(table, options)
    found = levels(columns, passes, options)
    counts = count_codes(found.of_row, len(found.names))
    renamed = {group_key(old): cells.tidy(new) for old, new in options.group_names.items()}
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    keys = []
    for level, count in zip(found.names, counts.tolist()):
        name = renamed.get(group_key(level), level)
        keys.append(group_key(name) if count and name else "")
        if keys[-1]:
            spellings[keys[-1]][name] += count
    typed = {
        group_key(n): cells.tidy(n)
        for n in (*renamed.values(), *(options.groups or ()), options.reference or "")
    }
    names = {
        key: typed[key] if typed.get(key) in tally else min(tally, key=lambda name: (-tally[name], name))
        for key, tally in spellings.items()
    }
    given = [group_key(name) for name in columns[0].order] if len(columns) == 1 else []
    is_given = set(names) <= set(given)
    in_order = list(names) if found.is_ordered else sorted(names, key=lambda key: natural_order(names[key]))
    are_numbered = all(any(map(str.isdigit, name)) for name in names.values())
    by_number = sorted(names, key=lambda key: number_order(names[key])) if are_numbered else in_order
    shown = in_order if found.is_ordered else sorted(names, key=given.index) if is_given else by_number
    order = {key: index for index, key in enumerate(in_order)}
    joined = [
        Quote(f'"{level}" as "{names[key]}" ({counted(count, "row")})', count)
        for level, key, count in zip(found.names, keys, counts.tolist())
        if key and level != names[key]
    ]
    notices = list(found.notices)
    if joined:
        text = (
            f"Some {'occasion' if options.has_occasions_alone else 'group'} names were joined or changed: "
            f"{quoting(joined)}."
        )
        notices.append(Notice("groups-joined", "info", text, (MANAGE_GROUPS,), tuple(joined)))
    may_cut = len(order) > MOST_UNBANDED and len(columns) == 1 and not options.bands
    return Grouping(
        names=tuple(names[key] for key in order),
        of_row=np.array([*(order.get(key, -1) for key in keys), -1])[found.of_row],
        notices=tuple(notices),
        questions=found.questions,
        if_too_small=tuple(band_remedies(columns[0], passes)) if may_cut else (MANAGE_GROUPS,),
        order=tuple(names[key] for key in shown),
        is_ordered=found.is_ordered or is_given or are_numbered,
    )


def groups_in_the_file(table: Table, options: Data, passes: Array | None = None) -> Grouping:
    """Before renaming and merging. A value that was given a name is a group, whatever it looks like."""
    return find_groups(
        table,
        options.changed(group_names={}, valid_values=[*options.valid_values, *options.group_names]),
        passes,
    )


def choose_occasions(grouping: Grouping, options: Data) -> Grouping:
    """The occasions to compare, in the order of `groups` or else of their names. The first is the reference,
    unless another is named."""
    chosen = choose_groups(grouping, options)
    if len(chosen.names) > MAX_OCCASIONS:
        raise InputError(
            f"There are {len(chosen.names)} occasions; the limit is {MAX_OCCASIONS}.",
            "data.groups",
            MANAGE_GROUPS,
        )
    names = options.groups or sorted((name for name in grouping.names if name in chosen.names), key=timing)
    order = list(dict.fromkeys(chosen.position(name, "data.groups") for name in names))
    chosen = replace(chosen, order=tuple(chosen.names[t] for t in order), is_ordered=True)
    order = sorted(order, key=lambda position: position != 0) if options.reference else order
    text = f"The occasions were taken in this order: {listing(chosen.order, MAX_OCCASIONS)}."
    return chosen.only(order, Notice("occasions-ordered", "info", text, (MANAGE_GROUPS,)))


def choose_groups(grouping: Grouping, options: Data) -> Grouping:
    """The groups to compare, the reference first. `grouping` holds only rows with an answer."""
    sizes, names = grouping.sizes, grouping.names
    if options.groups is None:
        chosen = [position for position, size in enumerate(sizes) if size >= MIN_CASES or options.summary]
    else:
        chosen = sorted({grouping.position(name, "data.groups") for name in options.groups})
    counts = [f"{name} ({size:,})" for name, size in zip(names, sizes)]
    if len(chosen) < 2:
        raise InputError(
            f"A comparison needs at least two groups of {MIN_CASES} or more cases, but only "
            f"{'one group is' if chosen else 'smaller groups are'} available. Found: "
            f"{listing(counts) or 'none'}.",
            "data.group or data.groups",
            *grouping.if_too_small,
        )
    if len(chosen) > MAX_GROUPS:
        raise InputError(
            f"There are {len(chosen)} groups; the limit is {MAX_GROUPS}.", "data.groups", MANAGE_GROUPS
        )
    if empty := [names[position] for position in chosen if not sizes[position]]:
        raise InputError(
            f"Nobody in {quoted(empty)} answered an item. Leave that group out.", "data.groups", MANAGE_GROUPS
        )
    reference = max(chosen, key=sizes.__getitem__)
    if options.reference is not None:
        reference = grouping.position(options.reference, "data.reference")
        if reference not in chosen:
            raise InputError(
                f"The reference group, {counts[reference]}, is left out or has too few cases. Choose another.",
                "data.reference",
                MANAGE_GROUPS,
            )
    notices = []
    if left_out := [Quote(counts[p], size) for p, size in enumerate(sizes) if size and p not in chosen]:
        why = f"with fewer than {MIN_CASES} cases" if options.groups is None else "not chosen"
        n_rows = sum(quote.people for quote in left_out)
        what = "Occasions" if options.has_occasions_alone else "Groups"
        text = f"{what} {why} were left out, with {counted(n_rows, 'row')} in all: {quoting(left_out)}."
        notices.append(Notice("groups-left-out", "info", text, grouping.if_too_small, tuple(left_out), n_rows))
    return grouping.only([reference, *(position for position in chosen if position != reference)], *notices)
