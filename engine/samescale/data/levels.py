"""The levels of the group columns: their values or bands, crossed, without what means "no group"."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from samescale.analysis import Analysis, Data
from samescale.arrays import Array, count_codes
from samescale.data.coding.far_values import far_values, is_non_answer, looks_like_code
from samescale.data.files import cells
from samescale.data.files.table import Column
from samescale.data.group_names import group_key
from samescale.editing import exclude_values, group_as_covariate, treat_as_valid
from samescale.messages import InputError, Notice, Quote, counted, listing, quoting
from samescale.remedies import MANAGE_GROUPS, Change, Remedy

MIN_CASES = 20
MOST_UNBANDED = 10  # distinct numbers that a crossed column may have and not be the one to cut


@dataclass(frozen=True, eq=False, kw_only=True)
class Levels:
    names: tuple[str, ...]
    of_row: Array  # (rows) position in `names`, or -1
    is_ordered: bool = False
    notices: tuple[Notice, ...] = ()
    questions: tuple[InputError, ...] = ()  # the rows that they are about have no level


def levels(columns: Sequence[Column], passes: Array, options: Data) -> Levels:
    """`passes` (rows) are those that the filters keep; no question is asked about the others."""
    banded = column_to_cut(columns) if options.bands else None
    parts = [
        _bands(column, passes, options) if column is banded else value_levels(column, passes, options)
        for column in columns
    ]
    if len(parts) == 1:
        return parts[0]
    complete = np.all([part.of_row >= 0 for part in parts], axis=0)
    shape = [max(len(part.names), 1) for part in parts]
    crossed, positions = np.unique(
        np.ravel_multi_index([part.of_row[complete] for part in parts], shape), return_inverse=True
    )
    of_row = np.full(len(passes), -1)
    of_row[complete] = positions

    def called(column: Column, name: str) -> str:
        return f"{column.name} {name}" if cells.is_number(name) else name

    return Levels(
        names=tuple(
            ", ".join(called(column, part.names[level]) for column, part, level in zip(columns, parts, cell))
            for cell in zip(*np.unravel_index(crossed, shape))
        ),
        of_row=of_row,
        is_ordered=banded is not None,
        notices=tuple(notice for part in parts for notice in part.notices),
        questions=tuple(question for part in parts for question in part.questions),
    )


def column_to_cut(columns: Sequence[Column]) -> Column:
    sizes = [len(np.unique(column.numbers[~np.isnan(column.numbers)])) for column in columns]
    if not any(sizes) or sum(size > MOST_UNBANDED for size in sizes) > 1:
        raise InputError(
            "Bands need exactly one group column of numbers, such as ages.", "data.bands", MANAGE_GROUPS
        )
    return columns[sizes.index(max(sizes))]


def _declared(options: Data) -> set[str]:
    return {group_key(cells.spell(code)) for code in options.missing_codes or ()}


def _confirmed(options: Data) -> set[str]:
    named = (*(options.groups or ()), *options.sheets, *options.group_names, *filter(None, [options.reference]))
    return {group_key(cells.spell(name)) for name in (*named, *options.valid_values)}


def _bands(column: Column, passes: Array, options: Data) -> Levels:
    cuts = sorted(set(options.bands))
    edges = [cells.spell(cut) for cut in cuts]
    names = (
        f"below {edges[0]}",
        *(f"{low} to below {high}" for low, high in pairwise(edges)),
        f"{edges[-1]} and over",
    )
    numbers, questions = screened_numbers(column, passes, options)
    of_row = np.where(np.isnan(numbers), -1, np.searchsorted(cuts, numbers, side="right"))
    return Levels(names=names, of_row=of_row, is_ordered=True, questions=tuple(questions))


def screened_numbers(
    column: Column, passes: Array, options: Data, *, covariate: bool = False
) -> tuple[Array, list[InputError]]:
    """(rows) the numbers, NaN for codes and for what is in doubt; and the questions about the latter.

    A far value that is no usual code does no harm in a band, but would tilt a covariate's line.
    """
    numbers = np.where(np.isin(column.numbers, column.declared_missing), np.nan, column.numbers)
    far = [value for value in far_values([numbers[passes]])[0] if covariate or looks_like_code(value)]
    ask = partial(_code_question, column, covariate=covariate)
    far += [
        code for code, label in column.value_labels.items() if is_non_answer(label) and code in numbers[passes]
    ]
    far = [code for code in dict.fromkeys(far) if cells.spell(code) not in _confirmed(options)]
    # Words such as "90+" could belong in a band.
    doubted = []
    for text, count in zip(column.texts, count_codes(column.codes[passes], len(column.texts))):
        label = column.text_labels.get(text) or text
        is_missing = any(cells.is_gap(name) or group_key(name) in _declared(options) for name in (text, label))
        if count and not is_missing:
            doubted.append(label)
    questions = [ask(doubted, "", may_be_real=False)] if doubted else []
    if undeclared := [code for code in far if cells.spell(code) not in _declared(options)]:
        shown = [column.value_labels.get(code) or cells.spell(code) for code in undeclared]
        questions.append(ask(shown, "", real=undeclared))
    declared = [code for code in map(cells.number, _declared(options) - _confirmed(options)) if code not in far]
    if also_real := sorted(code for code in declared if (numbers[passes] == code).any()):
        shown = [column.value_labels.get(code) or cells.spell(code) for code in also_real]
        questions.append(ask(shown, "is a missing code of the items, but ", real=also_real))
    return np.where(np.isin(numbers, far), np.nan, numbers), questions


def value_levels(column: Column, passes: Array, options: Data, *, covariate: bool = False) -> Levels:
    positions, names = column.levels
    counts = count_codes(positions[passes], len(names))
    if np.count_nonzero(counts) > max(10, counts.sum() / 3) and not (options.summary or covariate):
        raise _too_many(column, counts, passes)
    code_of = {label: code for code, label in column.value_labels.items()}
    codes = {name: code_of.get(name, cells.number(name)) for name, count in zip(names, counts) if count}
    apart, declared, confirmed = _apart(codes), _declared(options), _confirmed(options)
    no_group, removed, doubted, also_real = set(), [], [], []
    for name, count in zip(names, counts.tolist()):
        keys = {group_key(name), cells.spell(codes.get(name))}
        if not count or keys & confirmed:
            continue
        is_text = np.isnan(codes[name])
        if keys & declared and (name in apart or is_text or count < MIN_CASES):
            removed.append(Quote(f"{name} ({counted(count, 'row')})", count, answer=name))
        elif keys & declared:
            also_real.append(name)
        elif (
            name == "NA"
            and count >= MIN_CASES
            and all(re.fullmatch(r"[A-Z]{2,4}", text) for text in codes)
            and len(codes) > 1
        ):
            doubted.append(name)
        elif (
            (name in apart or is_non_answer(name))
            and codes[name] not in column.declared_missing
            and not cells.is_gap(name)
        ):
            if count < MIN_CASES or options.groups is not None or options.missing_codes == ():
                continue
            doubted.append(name)
        elif not (cells.is_gap(name) or codes[name] in column.declared_missing):
            continue
        no_group.add(name)
    questions = [_code_question(column, doubted, "", covariate=covariate)] if doubted else []
    if also_real:
        opening = "is a missing code of the items, but "
        questions.append(_code_question(column, also_real, opening, covariate=covariate))
    meaning, remedies = ("no value", ()) if covariate else ("no group", (MANAGE_GROUPS,))
    text = f'In "{column.name}", the missing code {quoting(removed)} was taken to mean {meaning}.'
    notices = (Notice("group-code-missing", "info", text, remedies, tuple(removed)),) if removed else ()
    kept = np.array([*(-1 if name in no_group else position for position, name in enumerate(names)), -1])
    return Levels(names=names, of_row=kept[positions], notices=notices, questions=tuple(questions))


def _apart(codes: dict[str, float]) -> set[str]:
    """The levels whose numbers are usual codes for a missing answer, and lie well away from the others."""
    usual = {
        name: code
        for name, code in codes.items()
        if code in (7, 8, 9) or (code == code and looks_like_code(code))
    }
    found = set()
    for name, code in usual.items():
        others = [
            own
            for other, own in codes.items()
            if own == own and not (other in usual and abs(own) > abs(code) / 3)
        ]
        if len(others) > 1 and (code > 3 * max(others) > 0 or (code < 0 and code + 1 < min(others))):
            found.add(name)
    return found


def _code_question(
    column: Column,
    names: Sequence[str],
    opening: str,
    *,
    real: Sequence[float] = (),
    may_be_real: bool = True,
    covariate: bool = False,
) -> InputError:
    shown = listing(names, 6)
    answers: list[Remedy] = [
        Change(f"Leave out {listing(names, 3)}", partial(exclude_values, column=column.name, values=names))
    ]
    if not may_be_real:
        use = "is a covariate of numbers" if covariate else "is cut into bands"
        cause = f'"{column.name}" {use}, but {shown} in it is no number. Correct it, or leave it out.'
        return InputError(cause, "data.edits, or data.filters with exclude", *answers)
    answers.append(
        Change(
            "It is real" if len(names) == 1 else "They are real", partial(treat_as_valid, values=real or names)
        )
    )
    if covariate:
        return InputError(
            f'In the covariate "{column.name}", {shown} {opening}could be a real value, or a slip or a code '
            "for a missing answer. Say which.",
            "data.filters with exclude if missing; data.valid_values if real",
            *answers,
        )
    return InputError(
        (
            f'In the group column "{column.name}", {shown} {opening}could be a group or a code for a missing '
            "answer. Say which."
        ),
        "data.filters with exclude if missing; data.groups or data.valid_values if real",
        *answers,
    )


def _too_many(column: Column, counts: Array, passes: Array) -> InputError:
    cause = f'"{column.name}" has {np.count_nonzero(counts):,} different values in {counts.sum():,} rows'
    if column.texts:
        return InputError(
            f"{cause}, so it looks like an ID. Choose a column that sorts people into a few groups.",
            "data.group",
        )
    return InputError(
        f"{cause}, so it looks like an ID or a score. Use it as a covariate, cut it into bands, or choose "
        "another column.",
        "moderation.by, data.bands or data.group",
        *band_remedies(column, passes),
    )


def three_bands(numbers: Array) -> list[float]:
    """The cuts that make them of like size; none if there are few distinct numbers."""
    numbers = numbers[~np.isnan(numbers)]
    if len(np.unique(numbers)) <= MOST_UNBANDED:
        return []
    cuts = np.quantile(numbers, [1 / 3, 2 / 3], method="higher").tolist()
    spread = (cuts[1] - cuts[0]) or np.ptp(numbers)
    decimals = 1 - int(np.floor(np.log10(spread)))  # so that rounding moves a cut by at most 5% of it
    return sorted({float(round(cut, decimals)) for cut in cuts})


def band_remedies(column: Column, passes: Array) -> Iterator[Remedy]:
    """For a column of many numbers: using it uncut, or cutting it into three bands of like size, or by hand."""
    if cuts := three_bands(column.numbers[passes]):
        yield Change(
            f"Cut at {listing(map(cells.spell, cuts))}",
            partial(Analysis.with_data, bands=cuts, groups=None, reference=None),
        )
        yield covariate_remedy(column)
    yield MANAGE_GROUPS


def covariate_remedy(column: Column) -> Remedy:
    return Change("Use it as a covariate", partial(group_as_covariate, column=column.name), "use a covariate")
