"""What the CFA needs from an estimator."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from samescale.arrays import Array
from samescale.estimation.arrow import ridged_inverse
from samescale.estimation.fit import Fit
from samescale.estimation.hypotheses import ChiSquare
from samescale.estimation.optimiser import Optimum, Point, maximise
from samescale.estimation.sandwich import Curvature, Sampling
from samescale.estimation.ties import Ties
from samescale.methods.cfa.structure import Structure

# On standardised items, a parameter beyond this is on its way to infinity.
RUNAWAY = 2000.0


def has_run_away(values: Array) -> bool:
    return bool(np.abs(values).max() > RUNAWAY)


@dataclass(frozen=True, kw_only=True)
class NullModel:
    """The independence model that CFI and TLI compare with."""

    test: ChiSquare
    scaled: ChiSquare
    invariant: ChiSquare  # with means and variances tied across groups too


class Estimator(ABC):
    """Works on standardised items: (score - `centres`) / `scales`, the same in all groups."""

    robust: bool  # its errors are sandwiches, and its statistics are scaled
    shifts: bool  # they are shifted as well
    complete: bool = True  # no likelihood over missing answers is involved
    reports_observed_tests: bool = False  # as is the custom under FIML
    sampling: Sampling
    n: Array  # (blocks) cases
    weights: Array  # (blocks) n or n - 1, as the fit function counts them
    centres: Array  # (items of one unit)
    scales: Array
    means: Array  # (blocks, items) unrestricted estimates
    covariances: Array  # (blocks, items, items)
    covered: Array  # (blocks, items, items) whether anybody answered both
    n_moments: int
    n_implicit: int = 0  # the residuals' covariances over time, which have no slots and are not in `n_moments`
    null: NullModel

    @abstractmethod
    def evaluate(self, structure: Structure, values: Array, like: Point | None = None) -> Point | None:
        """Minus half the deviance; None outside the parameter space. Implicit parameters that have to be
        estimated are as at `like`, or else 0."""

    def climb(self, structure: Structure, point: Point, ties: Ties, **settings: Any) -> Optimum:
        """To the nearest peak, with `settings` for `maximise`."""
        return maximise(
            lambda values: self.evaluate(structure, values),
            lambda at: ridged_inverse(self.information(structure, at), ties),
            point,
            runaway=has_run_away,
            **settings,
        )

    @abstractmethod
    def information(self, structure: Structure, point: Point) -> Array:
        """(blocks, P, P), positive semi-definite and cheap, for iterating."""

    @abstractmethod
    def curvature(self, structure: Structure, point: Point) -> Curvature:
        """The information and, from the casewise scores, the meat."""

    @abstractmethod
    def chi_squares(self, point: Point) -> Array:
        """(blocks) each block's part of the unscaled statistic."""

    @abstractmethod
    def implied_covariances(self, point: Point) -> Array:
        """The model's counterpart of `covariances`."""

    def residuals(self, point: Point) -> Array:
        """(blocks, items, items) Theta, with any implicit parameters."""
        return point.state.model.residuals

    @abstractmethod
    def implied_means(self, point: Point) -> Array | None:
        """The model's counterpart of `means`; None if they are not modelled."""

    @abstractmethod
    def loglik(self, point: Point) -> float:
        """In the items' own units; NaN where there is no likelihood."""

    @abstractmethod
    def scaled(self, fit: Fit) -> float:
        """The robust test statistic."""

    @abstractmethod
    def scaled_difference(self, structure: Structure, restricted: Fit, free: Fit) -> ChiSquare: ...

    @abstractmethod
    def factor_scores(self, structure: Structure, values: Array, like: Point) -> Callable[[], list[Array]]:
        """What gives them, per block (people, factors). It keeps none of the estimator's matrices alive."""

    def effective_df(self, structure: Structure, fit: Fit) -> float:
        """Of the chi-square that the robust statistic varies like."""
        return self.df(fit)

    def chi2(self, fit: Fit) -> float:
        return float(self.chi_squares(fit.point).sum())

    def df(self, fit: Fit) -> int:
        return self.n_moments - fit.ties.n_free
