"""C2 (Cai & Monroe, 2014) over all groups, with the practical fit indices that follow from it.

Its statistics are each item's cumulative shares and each pair's mean product of scores. Rows with gaps
are left out of it; the parameters still come from all rows.
"""

from dataclasses import dataclass

import numpy as np

from samescale.arrays import Array, chunks, to_correlations
from samescale.estimation.arrow import try_inverse
from samescale.estimation.hypotheses import ChiSquare
from samescale.estimation.indices import FitIndices
from samescale.estimation.stepwise import factorise, whitened
from samescale.estimation.threads import each
from samescale.methods.irt.calibration import Calibration, GradedFit
from samescale.methods.irt.graded import Curves, Items
from samescale.methods.irt.patterns import Patterns
from samescale.progress import checkpoint

MIN_COMPLETE = 20
UNAVAILABLE = FitIndices(test=ChiSquare.unavailable(0, "C2 cannot be computed"))
MOST_ITEMS = 120  # the covariance of the statistics grows with the fourth power of the items


@dataclass(frozen=True, eq=False, kw_only=True)
class Margins:
    """One group's complete rows. Scores are category ranks about their mean, `centres`."""

    n: int
    used: Array  # which statistics the group has
    statistics: Array
    centres: Array
    correlations: Array  # of the pairs i < j


def complete_patterns(patterns: Patterns, received: Array) -> Array:
    return patterns.codes[:, received].min(axis=1) >= 0


def margins(calibration: Calibration) -> list[Margins]:
    """Empty if some group has too few complete rows, or the scale is too long."""
    items, found = calibration.items, []
    if items.n_items > MOST_ITEMS:
        return []
    first, second = np.triu_indices(items.n_items, 1)
    for patterns, present in zip(calibration.likelihood.groups, calibration.received):
        complete = complete_patterns(patterns, present)
        codes, counts = patterns.codes[complete], patterns.counts[complete]
        if (n := int(complete[patterns.of_person].sum())) < MIN_COMPLETE:
            return []
        counts = counts * n / counts.sum()
        centres = counts @ codes / n
        products = (codes - centres).T @ ((codes - centres) * counts[:, None]) / n
        shares = counts @ (codes[:, items.of_threshold] >= items.rank[items.above]) / n
        used = np.concatenate([present[items.of_threshold], present[first] & present[second]])
        statistics = np.concatenate([shares, products[first, second]])
        found.append(
            Margins(
                n=n,
                used=used,
                statistics=statistics,
                centres=centres,
                correlations=to_correlations(products)[first, second],
            )
        )
    return found


def implied_correlations(items: Items, boundaries: Array, weights: Array) -> Array:
    """(J, J) of the item scores, from (T, nodes) boundary curves."""
    means = items.membership.T @ boundaries
    covariances = (means * weights) @ means.T
    np.fill_diagonal(
        covariances, ((2 * items.rank[items.above] - 1) * (boundaries @ weights)) @ items.membership
    )
    return to_correlations(covariances - np.outer(means @ weights, means @ weights))


def _moments(
    items: Items, curves: Curves, z: Array, weights: Array, centres: Array
) -> tuple[Array, Array, Array]:
    """For each of some groups: the statistics' means, their covariance matrix, and their derivatives by the
    effective parameters."""
    boundaries, size, count = curves.boundaries, items.n_thresholds, items.n_items
    first, second = np.triu_indices(count, 1)
    pair = np.zeros((count, count), dtype=int)
    pair[first, second] = pair[second, first] = size + np.arange(len(first))
    scores = items.membership.T @ boundaries - centres[:, :, None]
    given_trait = np.hstack([boundaries, scores[:, first] * scores[:, second]])
    means = given_trait @ weights
    spread = (given_trait - means[:, :, None]) * np.sqrt(weights)
    covariance = spread @ spread.mT

    # Given the trait, two statistics covary only through an item that they share.
    jacobian = np.zeros((*means.shape, count + size))
    variances = np.empty_like(scores)
    for item in range(count):
        checkpoint()
        own, others = np.flatnonzero(items.of_threshold == item), np.arange(count) != item
        pairs, partners = pair[item, others], scores[:, others] * weights
        within = boundaries[:, np.maximum.outer(own, own)] - boundaries[:, own, None] * boundaries[:, None, own]
        variances[:, item] = within.sum(axis=(1, 2))
        mixed = within.sum(axis=2) @ partners.mT
        of_pairs = (partners * variances[:, None, item]) @ scores[:, others].mT
        rows = np.concatenate([own, pairs])
        covariance[:, rows[:, None], rows] += np.block([[within @ weights, mixed], [mixed.mT, of_pairs]])
        densities = curves.densities[:, own]
        jacobian[:, own, count + own], jacobian[:, own, item] = densities @ weights, densities @ (weights * z)
        jacobian[:, pairs[:, None], count + own] = partners @ densities.mT
        jacobian[:, pairs, item] = np.matvec(partners, densities.sum(axis=1) * z)
    covariance[:, pair[first, second], pair[first, second]] += (
        variances[:, first] * variances[:, second]
    ) @ weights
    return means, covariance, jacobian


def _srmsr(fit: GradedFit, observed: list[Margins]) -> float:
    likelihood, items, by_group = fit.likelihood, fit.likelihood.items, []
    for group, boundaries in zip(observed, items.curves(fit.point.values, likelihood.z).boundaries):
        implied = implied_correlations(items, boundaries, likelihood.weights)[np.triu_indices(items.n_items, 1)]
        by_group.append(np.sqrt(np.nanmean((group.correlations - implied) ** 2)))
    return float(np.average(by_group, weights=[group.n for group in observed]))


def overall_fit(fit: GradedFit, observed: list[Margins]) -> FitIndices:
    """C2 = sum of n e' inv(Xi) e, less the part that the free parameters could still absorb. A group's e are
    its statistics minus their means, and Xi is their covariance in one person."""
    if not (observed and fit.converged):
        return UNAVAILABLE
    likelihood, items = fit.likelihood, fit.likelihood.items
    sizes, srmr = [group.n for group in observed], _srmsr(fit, observed)
    if fit.sampling.survey:
        return FitIndices(test=ChiSquare.unavailable(0, "C2 has no form for a survey design"), srmr=srmr)
    chain, pairs = fit.empty.folded(items.chain(fit.values)), np.triu_indices(items.n_items, 1)
    used = np.array([group.used for group in observed])
    used[:, : items.n_thresholds] &= fit.table.observed[
        :, items.intercepts
    ]  # an empty category's share is fixed

    def weighed(g: int, means: Array, covariance: Array, jacobian: Array) -> Array:
        checkpoint()
        if not used[g].all():
            covariance = covariance[np.ix_(used[g], used[g])]
        if factorise(covariance.T) is not None:
            raise np.linalg.LinAlgError
        columns = np.column_stack([jacobian @ chain[g], observed[g].statistics - means])[used[g]]
        rows = whitened(covariance.T, columns.T)
        return observed[g].n * (rows @ rows.T)

    def of_groups(part: slice) -> list[Array]:
        curves = items.curves(fit.point.values[part], likelihood.z)
        centres = np.array([group.centres for group in observed[part]])
        moments = _moments(items, curves, likelihood.z, likelihood.weights, centres)
        return list(map(weighed, range(part.start, part.stop), *moments))

    try:
        parts = list(chunks(len(observed), used.shape[1] ** 2, 100_000))
        products = np.concatenate(each(of_groups, parts, len(observed) * len(pairs[0]) ** 2 * 4))
    except np.linalg.LinAlgError:
        return UNAVAILABLE
    inverse, gradient = try_inverse(products[:, :-1, :-1], fit.ties), products[:, :-1, -1]
    df = int(used.sum()) - fit.ties.n_free
    if inverse is None or df < 0:
        return UNAVAILABLE
    test = ChiSquare.of(products[:, -1, -1].sum() - np.vdot(gradient, inverse(gradient)), df)
    # Under independence, C2 is n times the sum of the squared correlations.
    null = float(sum(group.n * np.nansum(group.correlations**2) for group in observed))
    null_df = sum(int(group.used[items.n_thresholds :].sum()) for group in observed)
    return FitIndices.of(
        test.chi2, df, null=ChiSquare.of(null, null_df), n=sum(sizes), n_groups=len(sizes), srmr=srmr
    )
