"""A fitted parameter table, and what follows from one fit under any method: errors and tests."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from samescale.arrays import Array
from samescale.estimation import sandwich
from samescale.estimation.arrow import Inverse, Traces, try_inverse
from samescale.estimation.covariance import Covariance
from samescale.estimation.hypotheses import ChiSquare, Score, ScoreTests, scaled_and_shifted, wald_equality
from samescale.estimation.optimiser import Optimum, Point
from samescale.estimation.reference import Reference
from samescale.estimation.sandwich import Curvature
from samescale.estimation.ties import Ties
from samescale.model.empty_categories import EmptyCategories
from samescale.model.parameters import Kind
from samescale.model.table import ParameterTable, Release

NOT_CONVERGED = "one of the two models did not converge"
NOT_IDENTIFIED = "one of the two models is not identified in these data"
UNDETERMINED = "these data do not determine all of its parameters"


class FactorMoments(NamedTuple):
    """(units, factors), with the reference group's mean at 0 and its variance at 1."""

    means: Array
    mean_errors: Array
    variances: Array
    variance_errors: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit(ABC):
    hypothesis: ParameterTable  # as steps and releases left it; further edits start from this one
    table: ParameterTable  # the same, identified
    slots: Array  # (units, P) where each row of the table lies among the fitted values
    ties: Ties
    empty: EmptyCategories
    optimum: Optimum
    reference: Reference

    @abstractmethod
    def _curvature(self) -> Curvature: ...

    @abstractmethod
    def against(self, free: Self) -> ChiSquare:
        """The test of this model against a freer one in which it is nested."""

    @property
    def point(self) -> Point:
        return self.optimum.point

    @property
    def converged(self) -> bool:
        return self.optimum.converged

    @cached_property
    def values(self) -> Array:
        """(units, P) the table's estimates."""
        return self.point.values.reshape(-1)[self.slots]

    @property
    def filled_values(self) -> Array:
        """The same with the thresholds beside empty categories filled in, for expected scores."""
        return self.values

    @cached_property
    def is_determined(self) -> bool:
        """It has an inverse. That is still known once the matrices are forgotten."""
        return self.inverse is not None

    @property
    def is_sound(self) -> bool:
        return self.is_determined

    @cached_property
    def curvature(self) -> Curvature:
        return self._curvature()

    @cached_property
    def inverse(self) -> Inverse | None:
        return try_inverse(self.curvature.for_errors, self.ties) if self.converged else None

    @cached_property
    def covariance(self) -> Covariance | None:
        return sandwich.variance(self.inverse, self.curvature.meat) if self.inverse else None

    @cached_property
    def traces(self) -> Traces:
        """Of CB, with the meat for tests, which there must be."""
        assert self.inverse and self.curvature.meat_for_tests
        return self.inverse.traces(self.curvature.meat_for_tests)

    @cached_property
    def source_slots(self) -> Array:
        """(units, P) the slots whose variance each row has. A threshold that coincides with another has its."""
        slots, coincides = self.slots.copy(), self.empty.sources >= 0
        units = self.empty.units[coincides]
        slots[units, self.empty.columns[coincides]] = self.slots[units, self.empty.sources[coincides]]
        return slots

    @cached_property
    def errors(self) -> Array:
        """(units, P) NaN for a fixed row."""
        if self.covariance is None:
            return np.full(self.slots.shape, np.nan)
        return np.where(
            self.table.estimated, np.sqrt(self.covariance.diagonal()).reshape(-1)[self.slots], np.nan
        )

    @cached_property
    def factor_sds(self) -> Array:
        """(factors) the reference group's, on the scale of the fit."""
        return np.ones(self.table.parameters.n_factors)

    def mean_contrast(self, factor: int, weights: dict[int, int]) -> tuple[float, float]:
        """A weighted sum of units' means in the reference group's SDs, and its error."""
        if self.covariance is None:
            return np.nan, np.nan
        units, column = list(weights), self.table.parameters.span[Kind.MEAN].start + factor
        contrast = np.array(list(weights.values())) / self.factor_sds[factor]
        variance = contrast @ self.covariance.take(self.slots[units, column]) @ contrast
        return float(contrast @ self.values[units, column]), float(np.sqrt(variance))

    def factor_moments(self) -> FactorMoments:
        span = self.table.parameters.span
        means, mean_errors = self.values[:, span[Kind.MEAN]], self.errors[:, span[Kind.MEAN]]
        if self.table.parameters.of_kind(Kind.SD).any():
            sds = self.values[:, span[Kind.SD]]
            variances, variance_errors = sds**2, 2 * sds * self.errors[:, span[Kind.SD]]
        else:
            variances, variance_errors = (
                self.values[:, span[Kind.VARIANCE]],
                self.errors[:, span[Kind.VARIANCE]],
            )
        return FactorMoments(*np.array([means, mean_errors, variances, variance_errors]))

    @cached_property
    def tested_columns(self) -> Array:
        """Of each block, for score tests: those that the table makes equal, and those that shift an item."""
        tested = self.slots[self.table.equal | self.table.parameters.locations]
        return np.union1d(tested % self.ties.free.shape[1], self.ties.tied)

    @cached_property
    def score_tests(self) -> ScoreTests | None:
        inverse = self.inverse
        if inverse and self.curvature.for_tests is not self.curvature.for_errors:
            inverse = try_inverse(self.curvature.for_tests, self.ties)
        if inverse is None:
            return None
        meat = self.curvature.meat_for_scores or self.curvature.meat_for_tests
        return ScoreTests.of(self.point.gradient, inverse, meat, self.reference, self.tested_columns)

    @cached_property
    def cell_tests(self) -> ScoreTests | None:
        return self.score_tests

    @cached_property
    def shift_slots(self) -> Array:
        """(units, items) each cell's slot among the `shift_tests`."""
        return np.arange(self.table.received.size).reshape(self.table.received.shape)

    @cached_property
    def shift_tests(self) -> ScoreTests | None:
        """The tests of moving one item along its trait in one unit."""
        if self.cell_tests is None:
            return None
        parameters, (n_blocks, size) = self.table.parameters, self.point.values.shape
        per_block, columns = self.table.n_units // n_blocks, np.flatnonzero(parameters.locations)
        directions = np.zeros((size, per_block * parameters.n_items))
        directions[
            self.slots[:per_block, columns], self.shift_slots[:per_block, parameters.item_of[columns]]
        ] = 1
        return self.cell_tests.along(directions)

    def forget(self) -> None:
        """Drop the large matrices; they are computed again if anything asks for them."""
        self.forget_tests()
        for name in "curvature", "inverse":
            vars(self).pop(name, None)

    def forget_tests(self) -> None:
        """The same, but for those that a comparison with another model needs."""
        for name in "covariance", "score_tests", "cell_tests", "shift_tests":
            vars(self).pop(name, None)

    def tied_slots(self, release: Release) -> dict[int, Array]:
        """For each unit in which the release's rows equal another unit's: their slots."""
        columns = self.table.columns(release)
        slots, equal = self.slots[:, columns], self.table.equal[:, columns]
        if equal.all():
            return dict(enumerate(slots))
        return {unit: slots[unit, equal[unit]] for unit in np.flatnonzero(equal.any(axis=1)).tolist()}

    def slots_to_free(self, release: Release) -> Array:
        """Empty if nothing is tied. To free all units, it is enough to free all but the first."""
        tied, nothing = self.tied_slots(release), np.zeros(0, dtype=int)
        if release.unit is not None:
            return tied.get(release.unit, nothing)
        return np.concatenate([nothing, *list(tied.values())[1:]])

    def scores(self, slots: Sequence[Array]) -> list[Score]:
        """The score test of freeing each array of slots."""
        if self.score_tests is None:
            return [Score.unavailable(len(own), "the model has no sound solution") for own in slots]
        return self.score_tests(slots)

    def cell_scores(self, slots: Sequence[Array]) -> list[Score]:
        """The same for the slots of single cells, which the search compares with each other."""
        return self.cell_tests(slots) if self.cell_tests else self.scores(slots)

    def wald_test(self, columns: Array, units: list[int]) -> ChiSquare | None:
        """The test that these columns of the table are equal in these units; None if no estimates can be
        compared."""
        columns = columns[self.table.observed[units][:, columns].all(axis=0)]
        if self.covariance is None or len(units) < 2 or not self.table.estimated[units][:, columns].any():
            return None
        slots = self.slots[units][:, columns]
        test = wald_equality(self.point.values, self.covariance, slots)
        # Few clusters lower the variance's rank, and with it the test's df, but not the number of differences.
        n_differences = sum(len(set(own)) - 1 for own in self.ties.rows.reshape(-1)[slots].T.tolist())
        design_df = self.reference.among({*map(self._block_of, units)}, n_differences)
        return self.reference.wald(
            replace(test, df=n_differences) if n_differences > design_df else test, design_df
        )

    def design_df(self, unit: int, other: int | None = None) -> float:
        """Of a difference between a unit and another, or the rest."""
        return self.reference.between(self._block_of(unit), None if other is None else self._block_of(other))

    def _block_of(self, unit: int) -> int:
        return unit // (self.table.n_units // len(self.point.values))

    def design_dfs(self) -> Array:
        """(units, units) the same for every pair; on the diagonal, against the rest."""
        units = range(self.table.n_units)
        return np.array([[self.design_df(g, None if g == h else h) for h in units] for g in units])


def satorra_difference(statistic: float, *, restricted: Fit, free: Fit, at: Fit, shifted: bool) -> ChiSquare:
    """Satorra's (2000) difference test, from the curvature of the one solution `at`.

    The statistic is a sum of chi-squares weighted by the eigenvalues of M = (C_free - C_restricted) B. It is
    divided by tr(M) / df or, if `shifted`, also given the variance of a chi-square by means of tr(M M).
    """
    df, curvature = free.ties.n_free - restricted.ties.n_free, at.curvature
    if (meat := curvature.meat_for_tests) is None or df <= 0 or not statistic > 0:
        return ChiSquare.of(statistic, df)
    large, small = (
        at.inverse if fit is at else try_inverse(curvature.for_errors, fit.ties) for fit in (free, restricted)
    )
    if large is None or small is None:
        return ChiSquare.unavailable(df, NOT_IDENTIFIED)
    if not shifted:
        trace = large.trace_with(meat) - small.trace_with(meat)
        return scaled_difference_test(statistic, df, trace, None, at.reference)
    of_large, of_small = (at.traces if own is at.inverse else own.traces(meat) for own in (large, small))
    of_square = of_large.of_square - 2 * large.mixed_trace(meat, small) + of_small.of_square
    return scaled_difference_test(statistic, df, of_large.plain - of_small.plain, of_square, at.reference)


def difference_from_holding(statistic: float, fit: Fit, slots: Array, *, shifted: bool) -> ChiSquare:
    """The same test at `fit`, of a model that also fixes these slots."""
    if not statistic > 0:
        return ChiSquare.of(statistic, len(slots))
    return difference_from_constraining(statistic, fit, fit.ties.units(slots), shifted=shifted)


def difference_from_constraining(statistic: float, fit: Fit, constraints: Array, *, shifted: bool) -> ChiSquare:
    """The same for the (blocks, P, df) `constraints` A. The weights are the eigenvalues of inv(A'CA) A'CBCA."""
    meat, df = fit.curvature.meat_for_tests, constraints.shape[2]
    if meat is None or fit.inverse is None:
        return ChiSquare.of(statistic, df)
    responses = fit.inverse.times(constraints)
    filled, responses = meat.transposed_times(responses).reshape(-1, df), responses.reshape(-1, df)
    weights = np.linalg.solve(constraints.reshape(-1, df).T @ responses, responses.T @ filled)
    of_square = float((weights * weights.T).sum()) if shifted else None
    return scaled_difference_test(statistic, df, float(np.trace(weights)), of_square, fit.reference)


def scaled_difference_test(
    statistic: float, df: int, trace: float, of_square: float | None, reference: Reference
) -> ChiSquare:
    """From the sum of the statistic's weights and, to shift it too, the sum of their squares."""
    if of_square is None:
        return reference.scaled(ChiSquare.of(statistic * df / trace, df))
    of_square = reference.trace_of_square(of_square, trace, df)
    return reference.scaled(ChiSquare.of(max(scaled_and_shifted(statistic, df, trace, of_square), 0), df))
