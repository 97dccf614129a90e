"""Which scales the graded response model calibrates, and with what."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from samescale.analysis import Criteria, Irt
from samescale.arrays import Array
from samescale.data.description import Description
from samescale.data.design import Design
from samescale.data.sample import MAX_CATEGORIES, Sample
from samescale.data.survey import Survey
from samescale.messages import InputError, UnsuitableData, quoted
from samescale.methods.evidence import not_run_notice
from samescale.methods.irt.groundwork import Groundwork, Names
from samescale.methods.irt.nodes import MAX_NODES, TooFewNodes
from samescale.methods.irt.notices import notices
from samescale.methods.irt.records import IrtResults, Scale, TestScheme
from samescale.methods.irt.scale import Request, run_scale
from samescale.methods.memory import Memory
from samescale.model.table import FreedBy, Release
from samescale.progress import checkpoint

MAX_ITEMS = 200
BYTES_PER_ANSWER = 200  # that a calibration needs, at a generous guess


def run_irt(
    sample: Sample,
    description: Description,
    options: Irt,
    criteria: Criteria,
    memory: Memory,
    *,
    apart: bool = False,
) -> IrtResults:
    """Each factor alone. If the method is optional, a factor that does not suit it is left out. `apart`
    fits them in the second process."""
    scales, faults, design = [], [], sample.design
    if design.higher or any(map(design.overlaps, range(len(design.factors)))):
        structure = "second-order factors" if design.higher else "general or wording factors"
        raise UnsuitableData(
            f"The graded response model takes one factor at a time, so it has no place for {structure}.",
            "remove [irt]",
        )
    if not description.n_categories.any() and sample.responses and sample.n_occasions == 1:
        raise UnsuitableData(
            f"The graded response model needs ratings in 2 to {MAX_CATEGORIES} whole-number categories, unlike "
            f"{quoted(sample.design.items, 4)}.",
            "remove [irt]",
        )
    for members, request in zip(sample.design.members, _requests(sample, options, criteria)):
        try:
            _check_suitable(sample, description, request.name, members)
        except UnsuitableData as fault:
            if not options.optional:
                raise
            faults.append(fault)
            continue
        scales.append(_scale(request, sample, description, members, memory, apart=apart))
    if not scales:
        raise faults[0]
    left_out = (not_run_notice(Irt, fault, "info") for fault in faults)
    return IrtResults(
        scales=tuple(scales),
        standings={name: own for scale in scales for name, own in scale.standings.items()},
        odd_groups=tuple(own for scale in scales for own in scale.odd_groups),
        notices=(*notices(scales, sample.design), *left_out),
    )


def _scale(
    request: Request,
    sample: Sample,
    description: Description,
    members: tuple[int, ...],
    memory: Memory,
    *,
    apart: bool,
) -> Scale:
    answered = [np.any(~np.isnan(group[:, members]), axis=1) for group in sample.responses]
    checkpoint()
    responses = [group[:, members][own] for group, own in zip(sample.responses, answered)]
    rows = [group[own] for group, own in zip(sample.rows, answered)]
    survey, description = sample.survey and sample.survey.take(answered), description.of(members)
    arrays = [*responses, *rows, *(survey.arrays if survey else ())]
    calibrate = partial(
        _calibrate,
        request,
        arrays=arrays,
        responses=responses,
        rows=rows,
        description=description,
        survey=survey,
    )
    return memory.recall(request, arrays, partial(memory.given_to, calibrate, apart=apart))


def _calibrate(
    request: Request,
    memory: Memory,
    *,
    arrays: Sequence[Array],
    responses: Sequence[Array],
    rows: Sequence[Array],
    description: Description,
    survey: Survey | None,
) -> Scale:
    names = Names(scale=request.name, items=request.items, groups=request.groups)
    lay = partial(
        Groundwork,
        names,
        responses=responses,
        description=description,
        fixed_sds=request.fixed_sds,
        survey=survey,
    )
    kept = memory.groundwork(BYTES_PER_ANSWER * sum(own.size for own in responses))

    def with_nodes(fewest: int) -> Scale:
        groundwork = kept.recall((names, request.fixed_sds, fewest), arrays, partial(lay, fewest_nodes=fewest))
        return run_scale(request, groundwork, rows=rows, description=description, survey=survey)

    try:
        return with_nodes(0)
    except TooFewNodes:
        return with_nodes(MAX_NODES)


def _is_simple(design: Design, members: tuple[int, ...]) -> bool:
    """Nothing ties its items to other factors, or to each other, that the GRM would have to ignore."""
    paired = {item for pair in design.pairs for item in pair}
    return all(len(design.factors_of(item)) == 1 and item not in paired for item in members)


def suits_every_factor(sample: Sample) -> bool:
    return all(_is_simple(sample.design, members) for members in sample.design.members)


def _check_suitable(sample: Sample, description: Description, name: str, members: tuple[int, ...]) -> None:
    if sample.n_occasions > 1:
        raise UnsuitableData(
            "The graded response model is not offered across occasions: its calibration needs independent "
            "rows, and these are the same people each time.",
            "remove [irt]",
        )
    if sample.summaries:
        raise UnsuitableData(
            "The graded response model needs each person's answers, not summary statistics.", "remove [irt]"
        )
    if not description.n_categories[[*members]].all():
        unsuited = [sample.design.items[item] for item in members if not description.n_categories[item]]
        raise UnsuitableData(
            f"The graded response model needs ratings in 2 to {MAX_CATEGORIES} whole-number categories, unlike "
            f'{quoted(unsuited, 4)} of "{name}".',
            "remove [irt]",
        )
    if not 3 <= len(members) <= MAX_ITEMS:
        raise UnsuitableData(
            f'The graded response model needs 3 to {MAX_ITEMS} items, and "{name}" has {len(members)}.',
            "model.factors",
        )


def _fixed_sds(sample: Sample, options: Irt) -> tuple[float | None, ...]:
    fixed: list[float | None] = [None] * len(sample.groups)
    for group, sd in options.fixed_sd.items():
        (position,) = sample.named((group,), "irt.fixed_sd")
        if position == 0 or not 0.05 <= sd <= 20:
            raise InputError(
                "A fixed SD must lie from 0.05 to 20; the reference group's is always 1.", "irt.fixed_sd"
            )
        fixed[position] = sd
    return tuple(fixed)


def _requests(sample: Sample, options: Irt, criteria: Criteria) -> Iterator[Request]:
    """One per factor. A scale with none of the given anchors searches for its own."""
    design, fixed_sds = sample.design, _fixed_sds(sample, options)
    if options.anchors == ():
        raise InputError("At least one anchor item must link the groups.", "irt.anchors")
    anchors = {design.index(item, "irt.anchors") for item in options.given_anchors}
    cells = [
        (design.index(free.item, "irt.free"), unit, FreedBy.SEARCH if free.by_search else FreedBy.ANALYST)
        for free in options.free
        for unit in sample.named(free.groups, "irt.free")
    ]
    for name, members in zip(design.factors, design.members):
        searching = anchors.isdisjoint(members)
        releases = [
            (Release(members.index(item), unit=unit), by) for item, unit, by in cells if item in members
        ]
        schemes = [TestScheme.ALL_OTHERS, TestScheme.ANCHORED]
        if not searching:
            releases += [
                (Release(position), FreedBy.ANALYST)
                for position, item in enumerate(members)
                if item not in anchors
            ]
            schemes.append(TestScheme.ONE_AT_A_TIME)
        if isinstance(options.tests, tuple):
            schemes = [*map(TestScheme, options.tests), TestScheme.ANCHORED]  # which decides what is flagged
        yield Request(
            name=name,
            items=tuple(design.items[item] for item in members),
            groups=sample.groups,
            releases=tuple(releases),
            searching=searching,
            schemes=tuple(dict.fromkeys(schemes)),
            fixed_sds=fixed_sds,
            criteria=criteria,
            share=len(members) / sum(map(len, design.members)),
            is_simple=_is_simple(design, members),
        )
