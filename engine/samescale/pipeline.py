"""table -> sample -> each method's results -> findings."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from samescale.analysis import METHOD_OPTIONS, Alignment, Analysis, Cfa, Irt
from samescale.data.description import Description, describe
from samescale.data.edits import placed
from samescale.data.files.source import Source
from samescale.data.files.table import Table
from samescale.data.odd_groups import are_few, distinct, kept_notices, n_independent_groups, without_settings_of
from samescale.data.sample import Sample
from samescale.data.selection import select
from samescale.estimation.design_effects import DesignSummary, design_summary
from samescale.estimation.threads import numerics, side_by_side
from samescale.findings.agreement import compare
from samescale.findings.answers import answer
from samescale.findings.doubts import doubts
from samescale.findings.finding import findings
from samescale.findings.league import leagues
from samescale.findings.level import level
from samescale.messages import InputError, Notice, OddGroup, UnsuitableData
from samescale.methods.alignment.run import is_wanted, run_alignment
from samescale.methods.configural import ConfiguralEstimates
from samescale.methods.evidence import MethodResults, not_run_notice
from samescale.methods.long_runs import is_long
from samescale.methods.memory import Memory
from samescale.methods.registry import METHODS, Method
from samescale.progress import checkpoint
from samescale.results import Results


class Interim(NamedTuple):
    """The results of the methods that have ended, while others still run."""

    results: Callable[[], Results]
    running: tuple[str, ...]


def analyse(
    analysis: Analysis,
    table: Table,
    source: Source | None = None,
    memory: Memory | None = None,
    so_far: Callable[[Interim], object] | None = None,
) -> Results:
    """`table` is as read, without the analysis's edits. With `memory`, only what changed is refitted."""
    as_read, memory = table, memory or Memory(0)
    analysis, table = placed(analysis, table)
    table = table.edited(analysis.data.edits)
    apart = is_long(analysis, table)

    def attempt(set_aside: Sequence[OddGroup]) -> Results:
        own = without_settings_of(analysis, [odd.group for odd in set_aside]) if set_aside else analysis
        of_data = own.without_fitting_options()
        with numerics():
            key = as_read, of_data.to_toml(), tuple(set_aside)
            sample, description, survey = memory.sample.recall(
                key, (), partial(_described, table, of_data, set_aside)
            )
            conclude = partial(_conclude, analysis, table, source, sample, description, survey, set_aside)
            methods, not_run, faults = _run_methods(
                own, sample, description, memory, conclude, so_far, apart=apart
            )
        return conclude(methods, not_run, faults)

    return attempt(()) if analysis.data.keep_odd_groups else _sparing_the_others(attempt, table, analysis)


def _sparing_the_others(
    attempt: Callable[[Sequence[OddGroup]], Results], table: Table, analysis: Analysis
) -> Results:
    """If a few groups stop the analysis or leave a method without a result, it is made again without them. If
    that does not help, the first outcome with results stands, or else the first fault."""
    outcomes: list[Results | InputError] = []
    set_aside: list[OddGroup] = []
    while True:
        try:
            outcomes.append(attempt(set_aside))
        except InputError as fault:
            outcomes.append(fault)
        last = outcomes[-1]
        fatal = [own for own in last.odd_groups if own.is_fatal]
        if isinstance(last, Results) and not fatal and _has_gained(last, outcomes[0]):
            return last
        before, set_aside = set_aside, distinct([*set_aside, *fatal])
        if set_aside == before or not are_few(len(set_aside), n_independent_groups(table, analysis)):
            break
    for outcome in outcomes:
        if isinstance(outcome, Results):
            return outcome
    raise next(outcome for outcome in outcomes if isinstance(outcome, InputError))


def _has_gained(results: Results, first: Results | InputError) -> bool:
    def n_solved(own: Results) -> int:
        return sum(found.admissible for found in own.evidence)

    return isinstance(first, InputError) or n_solved(results) > n_solved(first)


def _described(
    table: Table, analysis: Analysis, set_aside: Sequence[OddGroup]
) -> tuple[Sample, Description, DesignSummary | None]:
    sample = select(table, analysis, set_aside)
    return sample, describe(sample), design_summary(sample)


def _run_methods(
    analysis: Analysis,
    sample: Sample,
    description: Description,
    memory: Memory,
    conclude: Callable[..., Results],
    so_far: Callable[[Interim], object] | None,
    *,
    apart: bool,
) -> tuple[dict[str, MethodResults], dict[str, Notice], list[UnsuitableData]]:
    """The results by key, and why any method has none. `apart` leaves IRT and alignment to the second
    process."""
    checkpoint()
    methods, not_run, faults = dict[str, MethodResults](), dict[str, Notice](), dict[str, UnsuitableData]()
    wanted = sorted(_wanted(analysis, sample), key=lambda method: not method.leads(sample))
    chosen = [analysis.methods()[method.options.key] for method in wanted]
    handed_over, extras = list[ConfiguralEstimates | None](), dict[str, dict[str, Any]]()
    if apart:
        extras = {Irt.key: {"apart": True}, Cfa.key: {"hand_over": handed_over.append}}
    runs = [
        partial(
            method.run, sample, description, options, analysis.criteria, memory, **extras.get(options.key, {})
        )
        for method, options in zip(wanted, chosen)
    ]
    aligned = None
    with side_by_side(runs, cells=sum(own.size for own in sample.responses)) as outcomes:
        for position, (method, options, outcome) in enumerate(zip(wanted, chosen, outcomes)):
            if options.key == Cfa.key and handed_over and is_wanted(analysis.alignment, sample, has_cfa=True):
                # The second process is idle until the CFA ends.
                aligned = _aligned(analysis, sample, handed_over[0], memory, apart=True)
            try:
                results = outcome()
            except UnsuitableData as fault:
                if not options.optional:
                    raise
                faults[options.key] = fault
                not_run[options.key] = not_run_notice(method.options, fault, method.if_unsuitable)
                continue
            methods[options.key] = results.in_units(analysis.report.unit_sd or math.nan)
            to_come = [method.options for method in wanted[position + 1 :]]
            if is_wanted(analysis.alignment, sample, has_cfa=Cfa.key in methods or Cfa in to_come):
                to_come.append(Alignment)
            running = tuple(kind.name for kind in to_come)
            if so_far and running and all(found.admissible for found in results.evidence()):
                so_far(Interim(partial(conclude, dict(methods), dict(not_run), ()), running))
    if is_wanted(analysis.alignment, sample, has_cfa=Cfa.key in methods):
        estimates = next(filter(None, (results.configural_estimates for results in methods.values())), None)
        if not (aligned and estimates):
            aligned = _aligned(analysis, sample, estimates, memory, apart=False)
        if isinstance(aligned, Notice):
            not_run[Alignment.key] = aligned
        else:
            methods[Alignment.key] = aligned
    if not methods:
        raise next(faults[kind.key] for kind in METHOD_OPTIONS if kind.key in faults)
    return methods, not_run, list(faults.values())


def _aligned(
    analysis: Analysis, sample: Sample, estimates: ConfiguralEstimates | None, memory: Memory, *, apart: bool
) -> MethodResults | Notice:
    try:
        return run_alignment(sample, estimates, memory, apart=apart)
    except UnsuitableData as fault:
        return not_run_notice(Alignment, fault, "warning" if analysis.alignment else "info")


def _wanted(analysis: Analysis, sample: Sample) -> Iterator[Method[Any]]:
    for method in METHODS:
        lacks_groups = method.compares and analysis.is_one_sample
        lacks_factors = method.needs_factors and not sample.design.factors
        if method.options.key in analysis.methods() and not (lacks_groups or lacks_factors):
            yield method


def _conclude(
    analysis: Analysis,
    table: Table,
    source: Source | None,
    sample: Sample,
    description: Description,
    survey: DesignSummary | None,
    set_aside: Sequence[OddGroup],
    methods: dict[str, MethodResults],
    not_run: dict[str, Notice],
    faults: Sequence[UnsuitableData],
) -> Results:
    methods = {kind.key: methods[kind.key] for kind in METHOD_OPTIONS if kind.key in methods}
    odd_groups = [own for results in methods.values() for own in results.odd_groups]
    odd_groups += [own for fault in faults for own in fault.odd_groups]
    evidence = tuple(own for results in methods.values() for own in results.evidence())
    found = findings(evidence, sample, analysis.criteria)
    sequence = next(filter(None, (results.sequence() for results in methods.values())), None)
    reached = level(sequence, analysis.criteria) if sequence else None
    notices = [
        *description.keying_notices(sample.design),
        *doubts(evidence, found, sample),
        *sample.notices,
        *(notice for results in methods.values() for notice in results.notices),
        *not_run.values(),
        *kept_notices(odd_groups, sample.groups),
    ]
    return Results(
        analysis=analysis,
        source_name=source.name if source else None,
        checksum=source.checksum if source else None,
        table=table,
        sample=sample,
        description=description,
        survey=survey,
        methods=methods,
        not_run=not_run,
        evidence=evidence,
        findings=found,
        leagues=tuple(leagues(found, methods, sample, description, analysis.criteria)),
        set_aside=tuple(set_aside),
        odd_groups=tuple(odd_groups),
        level=reached,
        comparison=compare(evidence, sample, analysis.criteria),
        summary=answer(found, reached, sample, analysis, list(methods.values()), set_aside),
        notices=tuple(sorted(dict.fromkeys(notices), key=lambda notice: not notice.is_warning)),
    )
