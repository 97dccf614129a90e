"""The gap between two sets of item parameters, in score points, under any method.

With E(t) an item's expected score at the trait level t, a group's gap is its own E(t) minus another group's.
Over the group's trait distribution, the gap's mean is the bias in points (Wicherts & Dolan, 2010), its mean
size is the unsigned bias, and its root mean square, in pooled SDs, is dMACS (Nye & Drasgow, 2011).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from samescale.arrays import Array
from samescale.estimation.fit import Fit
from samescale.estimation.quadrature import normal_nodes

# A standard normal trait, finely enough for the kink in an absolute gap.
Z, WEIGHTS = normal_nodes(121, share=0.5)
TRAIT = np.linspace(-4, 4, 81)  # where figures show curves, in reference-group SDs


@dataclass(frozen=True, eq=False, kw_only=True)
class ExpectedScores:
    """For people with each unit's trait distribution."""

    curves: Array  # (units, items, Z)
    means: Array  # (units, items)
    jacobian: Array  # (units, items, P) derivatives of the means


# A method's expected scores under two sets of (units, P) values, which differ only in the items' parameters.
ItemCurves = Callable[[Array, Array], tuple[ExpectedScores, ExpectedScores]]


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoreGaps:
    """Each unit's expected scores against those that it would have with a donor's parameters for each item."""

    fit: Fit
    item_curves: ItemCurves
    donors: Array  # (items) units
    own: ExpectedScores
    borrowed: ExpectedScores

    @classmethod
    def of(cls, fit: Fit, item_curves: ItemCurves, donors: Array) -> Self:
        values, item_of = fit.filled_values, fit.table.parameters.item_of
        borrowed_values = np.where(item_of >= 0, values[donors[item_of], np.arange(len(item_of))], values)
        own, borrowed = item_curves(values, borrowed_values)
        return cls(fit=fit, item_curves=item_curves, donors=donors, own=own, borrowed=borrowed)

    @cached_property
    def points(self) -> Array:
        """(units, items)."""
        points = self.own.means - self.borrowed.means
        return np.where(np.abs(points) < 1e-12, 0, points)

    @cached_property
    def curves(self) -> Array:
        return self.own.curves - self.borrowed.curves

    @cached_property
    def of_reference(self) -> Array:
        """(items) with two units, the unsigned gap over the first one's people; otherwise 0."""
        if self.fit.table.n_units != 2:
            return np.zeros(len(self.donors))
        return mean_size(self.of(self.fit, self.item_curves, 1 - self.donors).curves[0])

    def covariance(self, unit: int, items: Sequence[int]) -> Array:
        """Of one unit's points on items that have the same donor, by the delta method."""
        fit, of_item = self.fit, self.fit.table.parameters.item_of >= 0
        if fit.covariance is None:
            return np.full((len(items), len(items)), np.nan)
        own, borrowed = self.own.jacobian[unit, items], self.borrowed.jacobian[unit, items]
        jacobian = np.hstack([own - borrowed * ~of_item, -borrowed * of_item])
        moving = jacobian.any(axis=0)
        slots = fit.source_slots[[unit, self.donors[items[0]]]].ravel()[moving]
        return fit.covariance.of(jacobian[:, moving], slots)


def mean_size(curves: Array) -> Array:
    """(..., Z) -> (...)."""
    return np.abs(curves) @ WEIGHTS


def root_mean_square(curves: Array) -> Array:
    return np.sqrt(curves**2 @ WEIGHTS)
