"""A configural model's estimates, in the form in which one method hands them to another."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from samescale.arrays import Array
from samescale.estimation.low_rank import BlockLowRank


@dataclass(frozen=True, eq=False, kw_only=True)
class ConfiguralFactor:
    """One factor with J items and K locations, which has mean 0 and variance 1 in every group.

    A *location* is a continuous item's intercept, or minus one threshold of an ordinal item. Continuous items
    are standardised over all groups' rows, and an ordinal item's residual variance is 1.
    """

    name: str
    items: tuple[str, ...]
    item_of: Array  # (K) each location's item
    boundaries: tuple[str, ...]  # (K) a threshold's two categories; empty for an intercept
    loadings: Array  # (groups, J) NaN where the group has no estimate
    locations: Array  # (groups, K)
    covariance: BlockLowRank  # of the J + K estimates of each group; it allows for a survey design
    centres: Array  # (J) with `scales`, back to the items' own units
    scales: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class ConfiguralEstimates:
    groups: tuple[str, ...]  # those in which the model has a solution, in the sample's order
    sizes: Array
    design_df: Array  # (groups, groups) of a difference between two; on the diagonal, between one and the rest
    factors: tuple[ConfiguralFactor, ...]
    unsolved: Mapping[str, str]  # the other groups, each with the reason
    improper: tuple[str, ...]  # groups whose solution has a negative variance, or the like

    @property
    def arrays(self) -> list[Array]:
        """All the numbers, for a cache."""
        arrays = [self.sizes, self.design_df]
        for factor in self.factors:
            arrays += [factor.loadings, factor.locations, factor.covariance.diagonal()]
            arrays.append(np.stack([factor.centres, factor.scales]))
        return arrays
