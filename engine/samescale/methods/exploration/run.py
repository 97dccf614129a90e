"""The exploration from start to end: correlations, the number of factors, the solutions, and their agreement.

The pooled correlations give one solution in simple structure. Each group is then factored on its own, and
rotated as close to that one as it will go.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from samescale.analysis import Criteria, Exploration, Names
from samescale.arrays import Array
from samescale.data.description import Description
from samescale.data.design import Design
from samescale.data.sample import Sample
from samescale.editing import factor_count_remedy
from samescale.estimation.hypotheses import ChiSquare, holm
from samescale.estimation.indices import rmsea
from samescale.estimation.reference import Reference, t_test
from samescale.messages import InputError, UnsuitableData, counted
from samescale.methods.exploration.agreement import Gaps, congruence, loading_gaps, of_the_others
from samescale.methods.exploration.correlations import Correlations
from samescale.methods.exploration.extraction import Extraction, degrees_of_freedom, extract, most_factors
from samescale.methods.exploration.linearisation import Linearisation
from samescale.methods.exploration.notices import notices_of
from samescale.methods.exploration.parallel import Parallel, parallel_analyses
from samescale.methods.exploration.preparation import Group, Prepared, prepare
from samescale.methods.exploration.proposal import arranged, factors_of
from samescale.methods.exploration.records import (
    SMALLEST_DIFFERENCE,
    ExplorationResults,
    GroupSolution,
    ItemLoadings,
    LoadingDifference,
    Solution,
)
from samescale.methods.exploration.rotation import CRITERIA, Rotated, rotate, rotate_to
from samescale.methods.memory import Memory
from samescale.progress import checkpoint


def run_exploration(
    sample: Sample, _: Description, options: Exploration, criteria: Criteria, memory: Memory
) -> ExplorationResults:
    explored, model = sample.explored or sample, sample.design
    labels = explored.design, explored.groups, explored.numbered_by, explored.n_occasions
    key = options, criteria.alpha, labels, model.items, model.factors, model.members
    found = memory.recall(key, explored.arrays, lambda: _explore(explored, model, options, criteria.alpha))
    return replace(found, sample=explored)


def _explore(sample: Sample, model: Design, options: Exploration, alpha: float) -> ExplorationResults:
    prepared = prepare(sample, options)
    groups, items, sampling = prepared.groups, prepared.items, prepared.sampling
    checkpoint("Parallel analysis")
    effects = np.array([own.correlations.design_effect(sampling, own.block) for own in groups])
    sizes = np.array([own.correlations.n for own in groups]) / effects
    pooled = Correlations.pooled([own.correlations for own in groups])
    blocks = np.array([own.block for own in groups])
    # The same people at another occasion are no new people.
    pooled_size = sum(sizes[blocks == block].max() for block in np.unique(blocks))
    matrices = [(own.correlations, effect) for own, effect in zip(groups, effects)]
    if len(groups) > 1:
        matrices.append((pooled, pooled.n / pooled_size))
    analyses = parallel_analyses(matrices)
    parallels, overall = analyses[: len(groups)], analyses[-1]
    n_factors = _number_of_factors(options, overall, parallels, len(items))

    checkpoint("Exploring the factors")
    common = _extracted(pooled, n_factors)
    target = arranged(rotate(common.loadings, CRITERIA[options.rotation]))
    fits, rotated = [common], [target]
    if len(groups) > 1:
        fits = [_extracted(own.correlations, n_factors, [common.uniquenesses]) for own in groups]
        rotated = [rotate_to(fit.loadings, target) for fit in fits]
    factors = factors_of(target, items, model)

    def linearised(g: int) -> Linearisation:
        return Linearisation(fits[g], groups[g].correlations, sampling, groups[g].block)

    congruences, differences, untested = np.zeros((1, 0)), list[LoadingDifference](), list[str]()
    if len(groups) > 1:
        checkpoint("Comparing the loadings")
        patterns = np.array([own.loadings for own in rotated])
        congruences = congruence(patterns, of_the_others(patterns, sizes[:, None]))
        unrotated, each = np.array([fit.loadings for fit in fits]), map(linearised, range(len(groups)))
        gaps = loading_gaps(unrotated, patterns, sizes, each, smallest=SMALLEST_DIFFERENCE)
        differences = _differences(gaps, prepared, [factor.name for factor in factors], alpha)
        untested = [items[j] for j in np.flatnonzero(np.isnan(gaps.differences).any(axis=(0, 2)))]

    is_scaled = bool(prepared.ordinal.any() or prepared.has_gaps or sample.survey)
    solutions = tuple(
        GroupSolution(
            name=group.name,
            design_effect=float(effects[g]),
            congruence=tuple(congruences[g].tolist()),
            **_solution(group.correlations, parallels[g], fits[g], rotated[g], items),
            **_fit(group, fits[g], linearised(g) if is_scaled else None, sampling.reference),
        )
        for g, group in enumerate(groups)
    )
    found = ExplorationResults(
        correlations=_kind_of_correlations(prepared.ordinal),
        missing=options.missing,
        has_gaps=prepared.has_gaps,
        rotation=options.rotation,
        n_optima=target.n_optima,
        factors_given=options.factors is not None,
        is_scaled=is_scaled,
        factors=factors,
        pooled=Solution(**_solution(pooled, overall, common, target, items)),
        groups=solutions,
        differences=tuple(differences),
        untested=tuple(untested),
        sample=sample,
        notices=prepared.notices,
    )
    return replace(found, notices=(*found.notices, *notices_of(found)))


def _kind_of_correlations(ordinal: Array) -> str:
    if ordinal.all():
        return "polychoric"
    return "mixed" if ordinal.any() else "pearson"


def _number_of_factors(
    options: Exploration, overall: Parallel, groups: Sequence[Parallel], n_items: int
) -> int:
    """The pooled correlations decide, within the range of what the groups suggest: pooling groups of unlike
    structure would make factors that none of them has."""
    most = most_factors(n_items)
    if options.factors is None:
        suggested = [own.suggested for own in groups]
        return int(np.clip(np.clip(overall.suggested, min(suggested), max(suggested)), 1, most))
    if options.factors > most:
        raise InputError(
            f"{n_items} items can carry at most {counted(most, 'factor')}, not {options.factors}.",
            "exploration.factors",
            factor_count_remedy(None),
        )
    return options.factors


def _extracted(correlations: Correlations, n_factors: int, starts: Sequence[Array] = ()) -> Extraction:
    fit = extract(correlations.definite(), n_factors, starts)
    if fit.has_empty_factor:
        raise UnsuitableData(
            f"The correlations hold fewer than {counted(n_factors, 'factor')}.",
            "exploration.factors",
            *([factor_count_remedy(n_factors - 1)] if n_factors > 1 else []),
        )
    return fit


def _solution(
    correlations: Correlations, parallel: Parallel, fit: Extraction, rotated: Rotated, items: Names
) -> dict[str, Any]:
    """The fields of a `Solution`."""
    return {
        "n": correlations.n,
        "parallel": parallel,
        "items": tuple(
            ItemLoadings(item=item, communality=1 - uniqueness, loadings=tuple(loadings))
            for item, uniqueness, loadings in zip(items, fit.uniquenesses.tolist(), rotated.loadings.tolist())
        ),
        "factor_correlations": rotated.correlations,
        "smoothed": not correlations.is_definite,
        "heywood": tuple(item for item, is_case in zip(items, fit.heywood) if is_case),
        "converged": fit.converged and rotated.converged,
        "matrix": correlations.definite(),
    }


def _fit(group: Group, fit: Extraction, linear: Linearisation | None, reference: Reference) -> dict[str, Any]:
    """A `GroupSolution`'s figures of fit. Given `linear`, the test is scaled to have the mean of its df.

    Polychoric matrices are often nearly singular, which inflates the discrepancy but not its quadratic form.
    """
    n, df = group.correlations.n, degrees_of_freedom(*fit.loadings.shape)
    chi2, scaling = n * fit.discrepancy, 1.0
    if not group.correlations.is_definite:
        test = ChiSquare.unavailable(df, "the correlations had to be smoothed")
    else:
        scaling = n * linear.expected_discrepancy() / df if linear and df else 1.0
        is_polychoric = (group.correlations.precision < 1).any()
        statistic = n * fit.reweighted_squares(group.correlations.matrix) if is_polychoric else chi2
        test = reference.scaled(ChiSquare.of(statistic / scaling, df))
    return {
        "chi2": chi2,
        "df": df,
        "chi2_scaled": test.chi2 if linear else math.nan,
        "p": test.p,
        "reason": test.reason,
        "rmsea": rmsea(test.chi2 * scaling, df * scaling, n, 1).estimate,
        "srmr": float(np.sqrt(np.mean(fit.residuals(group.correlations.matrix) ** 2))),
    }


def _differences(
    gaps: Gaps, prepared: Prepared, factors: Sequence[str], alpha: float
) -> list[LoadingDifference]:
    """With two groups, the second is set against the first."""
    groups, reference = prepared.groups, prepared.sampling.reference
    cells = [cell for cell in np.ndindex(gaps.differences.shape) if len(groups) > 2 or cell[0] == 1]
    dfs = [reference.between(group.block) for group in groups]
    adjusted = holm(
        [t_test(gaps.differences.item(g, j, k), gaps.errors.item(g, j, k), dfs[g]) for g, j, k in cells]
    )
    return [
        LoadingDifference(
            item=prepared.items[item],
            group=groups[g].name,
            factor=factors[k],
            loading=float(gaps.loadings[g, item, k]),
            elsewhere=float(gaps.elsewhere[g, item, k]),
            difference=float(gaps.differences[g, item, k]),
            se=float(gaps.errors[g, item, k]),
            p=p,
        )
        for (g, item, k), p in zip(cells, adjusted)
        if p < alpha and abs(gaps.differences[g, item, k]) >= SMALLEST_DIFFERENCE
    ]
