"""Bias in score points from two sets of expected scores, for either model family."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from samescale.arrays import Array
from samescale.data.description import Description
from samescale.estimation.arrow import BlockLowRank
from samescale.estimation.hypotheses import Z95
from samescale.estimation.records import ItemBias, TotalBias

# A standard normal trait, finely enough for the kink in an absolute gap.
Z = np.linspace(-6, 6, 241)
WEIGHTS = np.exp(-(Z**2) / 2) / np.exp(-(Z**2) / 2).sum()


@dataclass(frozen=True, eq=False)
class Expected:
    """Expected item scores for people with each group's trait distribution."""

    curves: Array  # (groups, items, Z)
    means: Array  # (groups, items)
    slopes: Array  # (groups, items, parameters) derivatives of the means


@dataclass(frozen=True, eq=False)
class Comparison:
    """`own` uses each group's item parameters; `fair` uses the reference group's in their place."""

    own: Expected
    fair: Expected
    of_item: Array  # (parameters) True for an item's, False for the trait's
    slots: Array  # (groups, parameters)
    covariance: BlockLowRank | None


def bias_in_points(
    comparison: Comparison,
    description: Description,
    items: Sequence[str],
    groups: Sequence[str],
    sums: Sequence[tuple[str | None, tuple[int, ...]]],
    same_trait: bool,
) -> tuple[list[ItemBias], list[TotalBias]]:
    """Intervals are by the delta method. Item gaps can be added before taking their size if `same_trait`."""
    own, fair, of_item = comparison.own, comparison.fair, comparison.of_item
    comparable = (description.n > 0) & (description.n[0] > 0)
    points = np.where(np.abs(own.means - fair.means) < 1e-12, 0, own.means - fair.means) * comparable
    gaps = (own.curves - fair.curves) * comparable[:, :, None]
    observed = np.where(comparable, description.means - description.means[0], 0)
    pooled = description.pooled_sds
    reference_sds = [description.total_sd(members)[0] for _, members in sums]
    by_item, totals = [], []
    for g, group in enumerate(groups[1:], 1):
        slopes = (
            np.hstack([own.slopes[g] - fair.slopes[g] * ~of_item, -fair.slopes[g] * of_item])
            * comparable[g, :, None]
        )
        covariance = np.full((len(items), len(items)), np.nan)
        if comparison.covariance:
            covariance = slopes @ comparison.covariance.take(comparison.slots[[g, 0]].ravel()) @ slopes.T
        margin = Z95 * np.sqrt(np.maximum(np.diag(covariance), 0)) * (points[g] != 0)
        sizes = np.abs(gaps[g]) @ WEIGHTS, points[g] / pooled[g], np.sqrt(gaps[g] ** 2 @ WEIGHTS) / pooled[g]
        columns = (
            points[g],
            points[g] - margin,
            points[g] + margin,
            *sizes,
            observed[g],
            fair.means[g] - fair.means[0],
        )
        by_item += [
            ItemBias(item, group, *row)
            for item, row in zip(items, np.where(comparable[g], columns, np.nan).T.tolist())
        ]
        for (factor, members), sd in zip(sums, reference_sds):
            total = float(points[g, members].sum())
            half = float(Z95 * np.sqrt(np.maximum(covariance[np.ix_(members, members)].sum(), 0))) * (
                total != 0
            )
            unsigned = float(np.abs(gaps[g, members].sum(axis=0)) @ WEIGHTS) if same_trait else np.nan
            difference = float(observed[g, members].sum())
            totals.append(
                TotalBias(
                    factor, group, total, total - half, total + half, unsigned, float(total / sd), difference
                )
            )
    return by_item, totals
