"""The alignment of each factor, from a configural model that another method fitted."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from samescale.analysis import Alignment
from samescale.data.sample import Sample
from samescale.estimation.reference import t_quantile, t_test
from samescale.messages import Notice, UnsuitableData, listing
from samescale.methods.alignment.invariance import invariant_set
from samescale.methods.alignment.records import (
    AlignedFactor,
    AlignedLatent,
    AlignedParameter,
    AlignedValue,
    AlignmentResults,
    Rival,
)
from samescale.methods.alignment.solution import Solution, oriented
from samescale.methods.configural import ConfiguralEstimates
from samescale.methods.memory import Memory
from samescale.model.parameters import Kind
from samescale.progress import checkpoint

NOTABLE_MOVE = 0.1  # of a mean between two minima, in SDs


def is_wanted(options: Alignment | None, sample: Sample, *, has_cfa: bool) -> bool:
    if options:
        return options.run
    return has_cfa and sample.n_occasions == 1 and len(sample.groups) >= Alignment.by_default_from


def run_alignment(
    sample: Sample, estimates: ConfiguralEstimates | None, memory: Memory, *, apart: bool = False
) -> AlignmentResults:
    """`apart` aligns in the second process."""
    _check_suitable(sample)
    if estimates is None or len(estimates.groups) < Alignment.offered_from:
        raise UnsuitableData("It starts from the configural CFA, which was not run or has no solution.")
    key = Alignment.key, sample.design, estimates.groups, tuple(estimates.unsolved.items()), estimates.improper
    key_of_labels = tuple(factor.boundaries for factor in estimates.factors)
    compute = partial(memory.given_to, partial(_align_afresh, estimates), apart=apart)
    return memory.recall((key, key_of_labels), estimates.arrays, compute)


def _align_afresh(estimates: ConfiguralEstimates, _: Memory) -> AlignmentResults:
    return align(estimates)


def _check_suitable(sample: Sample) -> None:
    if sample.n_occasions > 1:
        raise UnsuitableData("It needs independent groups, and these are the same people on each occasion.")
    if len(sample.groups) < Alignment.offered_from:
        raise UnsuitableData("It needs three or more groups.")
    if not sample.design.is_simple:
        raise UnsuitableData(
            "It needs a model in which each item measures one factor and no more, with no second-order factor."
        )
    if not sample.has_means:
        raise UnsuitableData("It needs the items' means.")


def align(estimates: ConfiguralEstimates) -> AlignmentResults:
    """The first group is the reference."""
    groups, sizes = estimates.groups, estimates.sizes
    largest = min(range(len(groups)), key=lambda g: (-sizes[g], groups[g]))
    latent, factors, unsettled = list[AlignedLatent](), list[AlignedFactor](), list[str]()
    estimates = replace(estimates, factors=tuple(map(oriented, estimates.factors)))
    for factor in estimates.factors:
        checkpoint(f"Alignment: {factor.name}")
        try:
            solution = Solution(factor, sizes, origin=0)
            for_ranking = Solution(factor, sizes, largest, solution.of_sds) if largest else solution
            if solution.converged:
                factors.append(_summarise(solution, for_ranking, estimates))
                latent += _latent(solution, estimates)
                continue
        except np.linalg.LinAlgError:  # a group's loadings are all 0, or it shares no item
            pass
        unsettled.append(factor.name)
    if not factors:
        raise UnsuitableData("Its loss has no clear minimum in these data.")
    return AlignmentResults(
        reference=groups[0],
        largest=groups[largest],
        left_out=tuple(estimates.unsolved),
        latent=tuple(latent),
        factors=tuple(factors),
        estimates=estimates,
        notices=tuple(_notices(estimates, unsettled)),
    )


def _latent(solution: Solution, estimates: ConfiguralEstimates) -> Iterator[AlignedLatent]:
    means, mean_errors, variances, variance_errors = (part.tolist() for part in solution.latent(reference=0))
    for g, group in enumerate(estimates.groups[1:], 1):
        df = float(estimates.design_df[g, 0])
        margin = t_quantile(df) * mean_errors[g]
        yield AlignedLatent(
            factor=solution.factor.name,
            group=group,
            mean=means[g],
            mean_se=mean_errors[g],
            mean_low=means[g] - margin,
            mean_high=means[g] + margin,
            mean_p=t_test(means[g], mean_errors[g], df),
            variance=variances[g],
            variance_se=variance_errors[g],
        )


def _summarise(solution: Solution, for_ranking: Solution, estimates: ConfiguralEstimates) -> AlignedFactor:
    n_items, (configural, predicted) = len(solution.factor.items), solution.predicted()
    parameters = list(_parameters(solution, estimates))
    residuals = configural - predicted

    def r_squared(columns: slice) -> float:
        """Of the estimates about 0, not about each parameter's average."""
        return float(1 - np.nansum(residuals[:, columns] ** 2) / np.nansum(configural[:, columns] ** 2))

    def share(*kinds: Kind) -> float:
        values = [value for own in parameters if own.kind in kinds for value in own.groups]
        return sum(not value.invariant for value in values) / max(len(values), 1)

    n_agreeing, n_starts = solution.starts_agreeing(NOTABLE_MOVE)
    moves = solution.rival_moves()
    return AlignedFactor(
        name=solution.factor.name,
        loss=solution.loss,
        r_squared_loadings=r_squared(slice(0, n_items)),
        r_squared_intercepts=r_squared(slice(n_items, None)),
        share_of_loadings=share(Kind.LOADING),
        share_of_intercepts=share(Kind.INTERCEPT, Kind.THRESHOLD),
        share=share(Kind.LOADING, Kind.INTERCEPT, Kind.THRESHOLD),
        n_starts=n_starts,
        n_starts_agreeing=n_agreeing,
        rivals=tuple(
            Rival(group=estimates.groups[g], move=float(moves[g] / solution.sds[0]))
            for g in np.argsort(-moves).tolist()
            if moves[g] >= NOTABLE_MOVE
        ),
        parameters=tuple(parameters),
        means_for_ranking=dict(zip(estimates.groups, for_ranking.means.tolist())),
    )


def _parameters(solution: Solution, estimates: ConfiguralEstimates) -> Iterator[AlignedParameter]:
    factor, (configural, predicted) = solution.factor, solution.predicted()
    n_items, aligned = len(factor.items), np.hstack([solution.loadings, solution.locations])
    for column, item in enumerate([*range(n_items), *factor.item_of.tolist()]):
        checkpoint()
        if len(present := np.flatnonzero(~np.isnan(aligned[:, column]))) < 2:
            continue
        among = np.ix_(present, present)
        found = invariant_set(
            aligned[present, column],
            solution.parameter_covariance(column)[among],
            sizes=estimates.sizes[present],
            design_df=estimates.design_df[among],
        )
        boundary = factor.boundaries[column - n_items] if column >= n_items else ""
        if column < n_items:
            kind, offset, unit = Kind.LOADING, 0.0, factor.scales[item] * solution.sds[0]
        elif boundary:
            kind, offset, unit = Kind.THRESHOLD, 0.0, -1.0
        else:
            kind, offset, unit = Kind.INTERCEPT, factor.centres[item], factor.scales[item]
        own = configural[present, column]
        variation, unexplained = float(np.var(own)), float(np.var(own - predicted[present, column]))
        yield AlignedParameter(
            kind=kind,
            item=factor.items[item],
            boundary=boundary or None,
            average=float(offset + unit * found.average),
            r_squared=max(1 - unexplained / variation, 0.0) if variation else np.nan,
            groups=tuple(
                AlignedValue(group=estimates.groups[g], estimate=estimate, p=p, invariant=is_member)
                for g, estimate, p, is_member in zip(
                    present.tolist(),
                    (offset + unit * aligned[present, column]).tolist(),
                    found.p.tolist(),
                    found.members.tolist(),
                )
            ),
        )


def _notices(estimates: ConfiguralEstimates, unsettled: list[str]) -> Iterator[Notice]:
    if estimates.unsolved:
        each = listing((f"{group} ({reason})" for group, reason in estimates.unsolved.items()), 4)
        text = f"The alignment leaves out {each}. The other groups are aligned as usual."
        yield Notice("alignment-groups-left-out", "warning", text)
    if estimates.improper:
        text = (
            f"The configural solution is improper in {listing(estimates.improper)}, so the aligned mean there "
            "deserves less trust than the others."
        )
        yield Notice("alignment-improper", "info", text)
    if unsettled:
        text = f"The alignment leaves out {listing(unsettled)}: its loss has no clear minimum in these data."
        yield Notice("alignment-unsettled", "warning", text)
