"""From a table and an analysis to the sample: cases, the codebook, the open questions, and reversed items."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from samescale.analysis import Analysis, Data, Names
from samescale.arrays import Array
from samescale.data.cases import Selected, item_columns, left_out, other_group_columns, select_cases
from samescale.data.coding.codebook import Codebook, Recoding
from samescale.data.coding.doubts import Doubts
from samescale.data.coding.entries import Reason
from samescale.data.coding.keying import SET_RANGE, reversed_ranges
from samescale.data.coding.unscored import unscored_questions
from samescale.data.design import Design
from samescale.data.design_offer import design_offer
from samescale.data.files import cells
from samescale.data.files.table import Column, Table
from samescale.data.group_names import group_key
from samescale.data.groups import (
    MAX_OCCASIONS,
    Grouping,
    choose_groups,
    find_groups,
    group_columns,
    groups_in_the_file,
    numbered_by,
)
from samescale.data.moderators import covariate_offer, read_moderators
from samescale.data.odd_groups import remaining
from samescale.data.over_time import crossed, spelled_out
from samescale.data.rows import rows_by_occasion, summing_rows
from samescale.data.sample import Sample, Summary, check_variation
from samescale.data.summaries import read_summaries
from samescale.data.survey import survey_notices
from samescale.messages import (
    InputError,
    Notice,
    OddGroup,
    OpenQuestions,
    Quote,
    counted,
    listing,
    quoted,
    quoting,
    suggestion,
)
from samescale.progress import checkpoint
from samescale.remedies import MANAGE_GROUPS, MANAGE_OCCASIONS, OPEN_CODEBOOK, Ask, Change, Question


def select(table: Table, analysis: Analysis, set_aside: Sequence[OddGroup] = ()) -> Sample:
    """`table` already carries the user's edits."""
    checkpoint("Checking the data")
    options = analysis.data
    _refuse_conflicts(analysis)
    if options.has_groups or not (analysis.model.occasions or analysis.is_one_sample):
        group_columns(table, options)
    explored = None
    if analysis.exploration:
        explored = Design.without_factors(analysis.explored_items, analysis.model.continuous)
    design = explored if explored and not analysis.model.items else Design.of(analysis.model)
    whole = replace(design, items=analysis.all_items)  # the model's come first, and so keep their positions
    if options.summary:
        sample = read_summaries(table, find_groups(table, options), whole, options)
        if set_aside:
            kept, notice = remaining(sample.groups, sample.sizes, set_aside)
            sample = replace(
                sample,
                groups=tuple(sample.groups[g] for g in kept),
                summaries=tuple(sample.summaries[g] for g in kept),
                notices=(*sample.notices, replace(notice, n_rows=0)),
            )
        return replace(
            _of_summaries(sample, design), explored=_of_summaries(sample, explored) if explored else None
        )
    columns = _checked_columns(table, analysis)
    selected = select_cases(table, analysis)
    _check_entries(selected, analysis)
    codebook = Codebook.of(selected.cases, analysis.model.factors, options)
    covariates = read_moderators(table, analysis, selected.cases.rows)
    selected = replace(selected, questions=(*selected.questions, *covariates.questions))
    _ask_all_at_once(selected, codebook, columns, analysis)

    checkpoint()
    answers = np.column_stack([codebook.codings[item].answers for item in whole.items])
    recodings = list(codebook.recodings())
    notices = [*selected.notices, *covariates.notices, *_recoding_notices(recodings)]
    notices += _reverse(answers, whole, analysis, recodings)

    def sample_of(own: Design) -> Sample:
        is_whole = own.items == whole.items
        its_answers = answers if is_whole else answers[:, list(map(whole.items.index, own.items))]
        checkpoint()
        sample = _sample(its_answers, own, selected, analysis, set_aside)
        return replace(
            sample,
            notices=(*notices, *sample.notices),
            recodings=tuple(recodings),
            codebook=codebook,
            moderators=covariates.moderators,
        )

    sample = sample_of(design)
    if not explored:
        return sample
    is_same = explored.items == design.items
    return replace(sample, explored=replace(sample, design=explored) if is_same else sample_of(explored))


def _of_summaries(sample: Sample, design: Design) -> Sample:
    """With only the items of `design`."""
    kept = list(map(sample.design.items.index, design.items))
    summaries = tuple(
        Summary(own.n, None if own.means is None else own.means[kept], own.covariances[np.ix_(kept, kept)])
        for own in sample.summaries
    )
    return replace(sample, design=design, summaries=summaries)


def _sample(
    answers: Array, design: Design, selected: Selected, analysis: Analysis, set_aside: Sequence[OddGroup]
) -> Sample:
    """From the (cases, items) scores of the items of `design`."""
    table, options = selected.cases.table, analysis.data
    arms, occasions = tuple[str, ...](), tuple[str, ...]()
    if analysis.has_groups_over_time:
        chosen, arms, occasions = _groups_over_time(selected, analysis)
        responses, rows, n_empty = _by_person(answers, selected, options)
    elif analysis.has_occasions:
        chosen = selected.compared or Grouping(
            selected.cases.units, selected.cases.unit, order=selected.cases.units, is_ordered=True
        )
        responses, rows, n_empty = _by_person(answers, selected, options)
    else:
        chosen, responses, rows, n_empty = _by_group(answers, selected, options)
    notices = left_out("rows-without-answers", n_empty, "had no answer to any item")
    if set_aside:
        kept, notice = remaining(chosen.names, [len(own) for own in rows], set_aside)
        chosen = chosen.only(kept, notice)
        responses, rows = tuple(responses[g] for g in kept), tuple(rows[g] for g in kept)
    present = check_variation(responses, design.items, chosen.names)
    notices += [*chosen.notices, *_absent_items(present, design, chosen.names)]
    n_occasions = len(occasions or chosen.names) if analysis.has_occasions else 1
    survey = None
    if selected.design:
        block_rows = rows[::n_occasions]
        blocks = arms or (chosen.names if len(chosen.names) > n_occasions else ["the sample"])
        survey = selected.design.survey(block_rows)
        notices += selected.design.weight_notices(survey, block_rows, blocks) + survey_notices(survey, blocks)
    notices += design_offer(table, analysis)
    notices += covariate_offer(table, analysis, chosen.names)
    numbering = numbered_by(chosen.names, options)
    if numbering:
        text = (
            f'"{numbering}" has numbers for values, so they are called {numbering} {chosen.names[0]} and so on.'
        )
        notices.append(Notice("groups-unnamed", "info", text, (Ask("Name them…", Question.GROUPS),)))
    return Sample(
        design=design,
        groups=chosen.names,
        grouped_by=options.group_columns,
        numbered_by=numbering,
        order=chosen.order,
        is_ordered=chosen.is_ordered,
        responses=responses,
        rows=rows,
        n_occasions=n_occasions,
        arms=arms,
        occasions=occasions,
        survey=survey,
        labels={item: label for item in design.items if (label := table.column(item, "").label)},
        notices=tuple(notices),
    )


def _refuse_conflicts(analysis: Analysis) -> None:
    options, in_columns = analysis.data, bool(analysis.model.occasions)
    if analysis.has_occasions and options.summary:
        raise InputError("Occasions need raw data, not summary statistics.", "model.occasions or data.occasion")
    if len(analysis.model.occasions) > MAX_OCCASIONS:
        raise InputError(
            f"There are {len(analysis.model.occasions)} occasions; the limit is {MAX_OCCASIONS}.",
            "model.occasions",
        )
    if options.summary and options.has_design:
        raise InputError(
            "A survey design needs raw data, not summary statistics.", "data.weight, data.cluster, data.stratum"
        )
    if options.summary and analysis.is_one_sample:
        raise InputError(
            "Summary statistics can only be compared between groups. Choose the column that holds them.",
            "data.group",
        )
    if in_columns and options.occasion:
        raise InputError("Occasions are in columns or in rows, not both.", "model.occasions or data.occasion")


def _checked_columns(table: Table, analysis: Analysis) -> list[Column]:
    """All columns of the model's items."""
    occasions = list(analysis.model.occasions.values())
    key = "model.occasions" if occasions else "model.factors"
    if occasions and (len(occasions) < 2 or len(set(map(len, occasions))) > 1):
        raise InputError("Name two or more occasions, each with the same number of items.", key)
    if occasions and (unmatched := [item for item in analysis.model.items if item not in occasions[0]]):
        raise InputError(f"The first occasion lacks {quoted(unmatched)}, which a factor names.", key)
    if occasions and (unmatched := [item for item in analysis.unsorted_items if item not in occasions[0]]):
        raise InputError(f"The first occasion lacks {quoted(unmatched)}, which is to be explored.", key)
    if not all(map(all, occasions)):
        raise InputError(
            "Match every item with its column at each occasion.",
            key,
            Ask("Match the occasions…", Question.OCCASIONS),
        )
    for item in () if occasions else analysis.unsorted_items:
        table.column(item, "exploration.items")
    columns = [table.column(name, key) for names in item_columns(analysis).values() for name in names]
    used = [*columns, *(group_columns(table, analysis.data) if analysis.data.has_groups else ())]
    used += [table.column(analysis.data.occasion, "data.occasion")] if analysis.data.occasion else []
    if len(set(used)) < len(used):
        raise InputError("A column is used twice: as two items, or as an item and the group.", key)
    data = analysis.data
    if {table.find(name or "") for name in (data.weight, data.cluster, data.stratum)} & set(columns):
        raise InputError(
            "An item cannot be the weight, the cluster or the stratum too.", f"{key}, or the design"
        )
    return columns


def _check_entries(selected: Selected, analysis: Analysis) -> None:
    """A misspelt name must not let an entry go unheeded."""
    cases, groups = selected.cases, selected.grouping.names if selected.grouping else ()
    options = analysis.data
    left_out = set(map(group_key, (*groups, *options.group_names)))
    if analysis.has_groups_over_time and any(entry.groups for entry in options.codebook):
        occasions = tuple(analysis.model.occasions)
        if options.occasion:
            occasions = groups_in_the_file(cases.table, options.of_occasions).names
        left_out.update(map(group_key, (*occasions, *crossed([*groups, *options.group_names], occasions))))
    columns = {", ".join(options.group_columns), *options.group_columns, options.occasion or "occasions"}
    columns.update(other_group_columns(cases.table, options))
    for entry in options.codebook:
        for item in entry.items or ():
            cases.table.column(item, "data.codebook")
        others = [
            other for other in options.codebook if (other.groups, other.column) != (entry.groups, entry.column)
        ]
        drop = Change("Drop those entries", partial(Analysis.with_data, codebook=others))
        if entry.groups and entry.column and entry.column not in columns:
            raise InputError(
                f'The codebook scores {quoted(entry.groups)} of "{entry.column}" in a way of its own, which '
                "it can do only while that makes the groups. Go back to it, or correct the file.",
                "data.codebook",
                drop,
            )
        for name in entry.groups or ():
            if not (cases.named([name]) or group_key(name) in left_out):
                raise InputError(
                    f'The codebook names "{name}", which is no group. {suggestion(name, cases.units)}',
                    "data.codebook",
                    drop,
                )


def _ask_all_at_once(
    selected: Selected, codebook: Codebook, columns: Sequence[Column], analysis: Analysis
) -> None:
    cases = selected.cases
    sums = summing_rows(cases.table, columns, cases.rows)
    ignored = np.resize(np.isin(cases.rows, list(sums)), len(cases.unit))
    doubts = Doubts(codebook, list(analysis.model.factors.values()), analysis.data, ignored)
    if questions := [*selected.questions, *sums.values(), *unscored_questions(codebook), *doubts.questions()]:
        raise OpenQuestions.of(questions)


def _by_group(
    answers: Array, selected: Selected, options: Data
) -> tuple[Grouping, tuple[Array, ...], tuple[Array, ...], int]:
    """From (cases, items): the groups, each one's answers and rows, and the number of empty rows."""
    cases, grouping = selected.cases, selected.grouping
    answered = np.count_nonzero(~np.isnan(answers), axis=1) > 0
    if grouping is None:
        one = Grouping(cases.units, cases.unit, order=cases.units, is_ordered=True)
        return one, (answers[answered],), (cases.rows[answered],), int((~answered).sum())
    of_row = grouping.of_row.copy()
    of_row[cases.rows[~answered]] = -1
    chosen = choose_groups(replace(grouping, of_row=of_row), options)
    members = [np.flatnonzero(chosen.of_row[cases.rows] == group) for group in range(len(chosen.names))]
    return (
        chosen,
        tuple(answers[own] for own in members),
        tuple(cases.rows[own] for own in members),
        int((~answered).sum()),
    )


def _groups_over_time(selected: Selected, analysis: Analysis) -> tuple[Grouping, Names, Names]:
    """All combinations, the groups, and the occasions."""
    groups, in_rows = selected.compared, selected.occasions
    assert groups
    in_file = in_rows.names if in_rows else tuple(analysis.model.occasions)
    arms, occasions = spelled_out(groups.names, in_file, analysis)
    in_order = [arms[groups.names.index(name)] for name in groups.order if name in groups.names]
    notices = (*groups.notices, *(in_rows.notices if in_rows else ()))
    units = Grouping(crossed(arms, occasions), selected.cases.unit, notices, order=crossed(in_order, occasions))
    return units, arms, occasions


def _by_person(
    answers: Array, selected: Selected, options: Data
) -> tuple[tuple[Array, ...], tuple[Array, ...], int]:
    """From (cases, items): the answers and rows at each occasion of each group, with the same people in the
    same order, and the number of empty rows."""
    cases, groups = selected.cases, selected.compared if options.has_groups else None
    in_rows = selected.occasions if options.has_groups else selected.compared
    answered = np.count_nonzero(~np.isnan(answers), axis=1) > 0
    responses, rows, n_empty = list[Array](), list[Array](), 0
    for g, group in enumerate(groups.names if groups else [""]):
        own = np.flatnonzero(groups.of_row[cases.rows] == g) if groups else np.arange(len(cases.rows))
        if in_rows:
            identifier, n_occasions = cases.table.column(str(options.id), "data.id"), len(in_rows.names)
            positions = rows_by_occasion(
                identifier, cases.rows[own], in_rows.of_row[cases.rows[own]], n_occasions
            )
            positions = np.where(positions < 0, -1, own[positions])
            first_rows = cases.rows[np.where(positions < 0, len(cases.rows), positions).min(axis=0)]
        else:
            positions, first_rows = (
                np.arange(len(answers)).reshape(-1, len(cases.rows))[:, own],
                cases.rows[own],
            )
        is_answered = answered[positions] & (positions >= 0)
        if groups and not is_answered.any(axis=1).all():
            raise InputError(
                f'Nobody in "{group}" answered at one of the occasions. Leave out that group or that occasion.',
                "data.groups, data.occasions or model.occasions",
                MANAGE_GROUPS,
                MANAGE_OCCASIONS,
            )
        is_there = is_answered.any(axis=0)
        responses += [np.where(at[:, None] < 0, np.nan, answers[at]) for at in positions[:, is_there]]
        rows += [first_rows[is_there]] * len(positions)
        n_empty += int((positions[:, ~is_there] >= 0).sum() if in_rows else (~is_there).sum())
    return tuple(responses), tuple(rows), n_empty


def _recoding_notices(recodings: Sequence[Recoding]) -> Iterator[Notice]:
    if gaps := [recoding for recoding in recodings if np.isnan(recoding.value)]:
        quotes = tuple(dict.fromkeys(Quote(f'"{gap.original}"', answer=gap.original) for gap in gaps))
        text = f"Treated as missing: {quoting(quotes)} ({counted(sum(gap.count for gap in gaps), 'cell')})."
        yield Notice("missing-recoded", "info", text, (OPEN_CODEBOOK,), quotes)
    for code, opening, reasons in (
        ("answers-ordered", "Worded answers were scored", (Reason.WORDED, Reason.ORDERED)),
        ("answers-numbered", "Answers that carry a number were read so", (Reason.CARRIED_NUMBER,)),
    ):
        scored = {(r.value, cells.fold(r.original)): r.original for r in recodings if r.reason in reasons}
        quotes = tuple(
            Quote(f"{text} = {cells.spell(score)}", answer=text) for (score, _), text in sorted(scored.items())
        )
        if quotes:
            yield Notice(code, "info", f"{opening}: {quoting(quotes)}.", (OPEN_CODEBOOK,), quotes)


def _reverse(answers: Array, design: Design, analysis: Analysis, recodings: list[Recoding]) -> list[Notice]:
    """Turns (cases, items) `answers` in place, and adds that to `recodings`."""
    item_of = {name: item for item, names in item_columns(analysis).items() for name in names}
    chosen = list(
        dict.fromkeys(design.index(item_of.get(name, name), "data.reverse") for name in analysis.data.reverse)
    )
    by_range: dict[str, list[str]] = {}
    for index, low, high in (
        reversed_ranges(answers, design.items, design.members, chosen, analysis.data) if chosen else ()
    ):
        answers[:, index], span = low + high - answers[:, index], f"{low:g} to {high:g}"
        by_range.setdefault(span, []).append(design.items[index])
        count = int(np.count_nonzero(~np.isnan(answers[:, index])))
        recodings.append(Recoding(design.items[index], span, high, count, Reason.REVERSED))
    return [
        Notice("items-reversed", "info", f"Reversed on the range {span}: {listing(items, 30)}.", (SET_RANGE,))
        for span, items in by_range.items()
    ]


def _absent_items(present: Array, design: Design, groups: Sequence[str]) -> list[Notice]:
    notices = []
    for factor, members in zip(design.factors, design.members):
        for group, received in zip(groups, present[:, members].sum(axis=1)):
            if received < min(3, len(members)):
                raise InputError(
                    f'"{group}" answered only {counted(received, "item")} of "{factor}", too few to '
                    "identify it.",
                    "model.factors or data.groups",
                    MANAGE_GROUPS,
                ).owing_to([group], f"it answered too few items of {factor}")
    for index in np.flatnonzero(~present.all(axis=0)):
        without = listing(group for group, received in zip(groups, present[:, index]) if not received)
        text = f"{design.items[index]} has no answers in {without}, so it is not tested there."
        notices.append(Notice("item-absent", "warning", text))
    return notices
