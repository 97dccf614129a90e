"""Chi-square tests: score, Wald and scaled difference tests, and Holm's adjustment."""

import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import chdtrc

from samescale.arrays import Array, diagonal, outer
from samescale.estimation.arrow import Inverse, inverse_cholesky
from samescale.estimation.covariance import Covariance
from samescale.estimation.low_rank import BlockLowRank, Mirrored
from samescale.estimation.reference import Reference

ALPHA = 0.05  # of the checks on a model; the findings use that of the criteria
CELLS = 300_000  # of the arrays for one batch of score tests, so that they stay in the processor's cache
SPANNED = 1e-8  # below this share of its information, a direction is one that the model has already


@dataclass(frozen=True, slots=True)
class ChiSquare:
    """A test with its df. Where it cannot be made, `p` is NaN and `reason` says why."""

    chi2: float
    df: int
    p: float
    reason: str | None = None

    @classmethod
    def of(cls, chi2: float, df: int) -> Self:
        if df <= 0:
            return cls(0.0, df, math.nan, "there are no degrees of freedom to test")
        if not chi2 > -1e-3:
            return cls(
                float(chi2), df, math.nan, "the difference is negative" if chi2 < 0 else "it cannot be computed"
            )
        return cls(max(float(chi2), 0.0), df, float(chdtrc(df, max(chi2, 0.0))))

    @classmethod
    def of_each(cls, statistics: Array, degrees: Array) -> list[Self]:
        rows = zip(statistics.tolist(), degrees.tolist(), chdtrc(degrees, statistics).tolist())
        return [cls(chi2, df, p) if df > 0 and chi2 > 0 else cls.of(chi2, df) for chi2, df, p in rows]

    @classmethod
    def unavailable(cls, df: int, reason: str) -> Self:
        return cls(math.nan, df, math.nan, reason)

    @property
    def valid(self) -> bool:
        return not math.isnan(self.p)

    @property
    def lacks_clusters(self) -> bool:
        """The statistic stands, but the survey design has too few degrees of freedom to give it a p."""
        return self.df > 0 and self.chi2 >= 0 and not self.valid

    @property
    def strength(self) -> tuple[float, float]:
        """Orders tests by their evidence, even where p underflows (Wilson and Hilferty's z)."""
        spread = 2 / (9 * self.df)
        return -self.p, ((self.chi2 / self.df) ** (1 / 3) - 1 + spread) / math.sqrt(spread)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm-adjusted p values; NaN stays NaN and does not count."""
    adjusted, running = [math.nan] * len(p_values), 0.0
    order = sorted((index for index, p in enumerate(p_values) if not math.isnan(p)), key=p_values.__getitem__)
    for rank, index in enumerate(order):
        adjusted[index] = running = min(max(running, (len(order) - rank) * p_values[index]), 1.0)
    return adjusted


def scaled_and_shifted(statistic: float, df: int, trace: float, trace_of_square: float) -> float:
    """A weighted sum of chi-squares, given the mean and variance of chi-square(df) (Asparouhov &
    Muthén, 2010)."""
    if df <= 0:
        return 0.0
    scale = math.sqrt(df / trace_of_square) if trace_of_square > 0 else math.nan
    return scale * statistic + df - scale * trace


@dataclass(eq=False, kw_only=True, slots=True)  # not frozen, which would treble the cost of making thousands
class Score:
    test: ChiSquare
    change: Array  # (k) the expected change of each freed slot
    variance: Array  # (k, k) of that change

    @classmethod
    def unavailable(cls, n_slots: int, reason: str) -> Self:
        nothing = np.full((n_slots, n_slots), np.nan)
        return cls(test=ChiSquare.unavailable(n_slots, reason), change=np.diag(nothing), variance=nothing)


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoreTests:
    """Tests of freeing slots, from one fit: s' inv(V) s, with s the untied gradient. The expected change is
    inv(R) s.

    With H the information and C its inverse over the free parameters, R = H - HCH is the information that is
    left once those are estimated. V is R in a correct model. Given the meat B, it is Q'BQ with Q = I - CH
    (Boos, 1992).
    """

    gradient: Array  # (slots) s
    scale: Array  # (slots) the diagonal of H
    inverse: Inverse
    residual: BlockLowRank  # R
    robust: Mirrored | None  # Q'BQ
    places: Array  # (slots) of each in those two; beyond their end if it cannot be tested
    reference: Reference
    directions: Array | None = None  # (P, m) where the slots stand for these directions of each block

    @classmethod
    def of(
        cls,
        gradient: Array,
        inverse: Inverse,
        meat: BlockLowRank | None,
        reference: Reference,
        columns: Array | None = None,
    ) -> Self:
        """`columns` are those of each block that can be tested, the tied ones among them; by default all."""
        (n_blocks, size), information = gradient.shape, inverse.information
        columns = np.arange(size) if columns is None else columns
        places = np.full(gradient.shape, gradient.size)
        places[:, columns] = np.arange(n_blocks * len(columns)).reshape(n_blocks, -1)
        residual, robust = inverse.left_over(meat, columns)
        return cls(
            gradient=(gradient - (information @ inverse(gradient)[:, :, None])[:, :, 0]).ravel(),
            scale=np.abs(diagonal(information)).ravel() + 1e-300,
            inverse=inverse,
            residual=residual,
            robust=robust,
            places=places.ravel(),
            reference=reference,
        )

    def along(self, directions: Array) -> Self:
        """The tests of moving each block along the columns of (P, m) `directions`, which become its slots."""
        n_blocks, is_tested = len(self.residual.blocks), self.places[: len(directions)] < len(self.places)
        return replace(
            self,
            gradient=(self.gradient.reshape(-1, len(directions)) @ directions).ravel(),
            scale=(self.scale.reshape(-1, len(directions)) @ directions**2).ravel() + 1e-300,
            residual=self.residual.along(directions[is_tested]),
            robust=self.robust and self.robust.along(directions[is_tested]),
            places=np.arange(n_blocks * directions.shape[1]),
            directions=directions,
        )

    def __call__(self, releases: Sequence[Array]) -> list[Score]:
        """One test per array of slots. Directions that the model already spans take no df."""
        by_size = defaultdict(list)
        for index, slots in enumerate(releases):
            by_size[len(slots)].append(index)
        scores: dict[int, Score] = {}
        for size, indices in by_size.items():
            count = max(CELLS // (size * (size + 4 * self.residual.left.shape[2]) + 1), 1)
            for start in range(0, len(indices), count):
                batch = indices[start : start + count]
                scores.update(zip(batch, self._test(np.array([releases[index] for index in batch], dtype=int))))
        return [scores[index] for index in range(len(releases))]

    def _in_eigenbasis(self, slots: Array) -> tuple[Array, Array, Array, Array]:
        """For (n, k) slots: R's eigenvalues, 0 where the model spans the direction; the (n, k, k) basis, scaled
        so that it takes the gradient into those directions; the gradient there; and its variance."""
        units, places = self.scale[slots] ** -0.5, self.places[slots]
        eigenvalues, vectors = _diagonalised(self.residual.take(places) * outer(units))
        tested = np.abs(eigenvalues) > SPANNED
        eigenvalues, basis = eigenvalues * tested, vectors * tested[:, None, :] * units[:, :, None]
        identity = np.eye(slots.shape[1])
        if self.robust is None:
            variance = identity * eigenvalues[:, None, :]
        else:
            variance = basis.mT @ self.robust.take(places) @ basis + 1e-14 * identity
        score = (self.gradient[slots][:, None, :] @ basis)[:, 0]
        return eigenvalues, basis, score, variance + identity * ~tested[:, None, :]

    def _test(self, slots: Array) -> list[Score]:
        eigenvalues, basis, score, variance = self._in_eigenbasis(slots)
        if self.robust is None:
            statistics = np.where(
                (eigenvalues < 0).any(axis=1), np.nan, (score**2 / diagonal(variance)).sum(axis=1)
            )
        else:
            statistics = (score * np.linalg.solve(variance, score[:, :, None])[:, :, 0]).sum(axis=1)
        solver = basis / np.where(eigenvalues == 0, 1, eigenvalues)[:, None, :]
        changes, variances = (solver @ score[:, :, None])[:, :, 0], solver @ variance @ solver.mT
        tests = ChiSquare.of_each(statistics, np.count_nonzero(eigenvalues, axis=1))
        if self.reference.df < math.inf:
            tests = [
                self.reference.wald(test, self._design_df(own, test.df)) for test, own in zip(tests, slots)
            ]
        return [
            Score(test=test, change=change, variance=own)
            for test, change, own in zip(tests, changes, variances)
        ]

    def _design_df(self, slots: Array, df: int) -> float:
        blocks = self.places[slots] // self.residual.blocks.shape[1]
        return self.reference.against_the_rest(set(blocks.tolist()), df)

    def spread(self, slots: Array, sizes: Array) -> tuple[float, int]:
        """tau^2 and its df, if each slot is truly off by its size times a draw with variance tau^2.

        The score statistic then has the mean df + tau^2 tr(S R inv(V) R S), with the sizes on the diagonal of
        S. One slot is left out of the test, since the model takes up whatever the draws have in common.
        """
        if len(slots) < 2:
            return 0.0, 0
        tested = np.arange(len(slots)) != np.abs(sizes).argmax()
        eigenvalues, basis, score, variance = (part[0] for part in self._in_eigenbasis(slots[None, tested]))
        if not (df := int(np.count_nonzero(eigenvalues))) or (eigenvalues < 0).any():
            return 0.0, df
        drift = basis.T @ self.residual.take(self.places[slots])[tested] * sizes
        design_df = self._design_df(slots, df)
        if df > design_df / 2:  # too few clusters to invert V: R times the mean design effect stands for it
            kept = eigenvalues > 0
            variance = np.diag(
                np.where(kept, eigenvalues * np.mean(np.diag(variance)[kept] / eigenvalues[kept]), 1)
            )
        elif design_df < math.inf:  # the inverse of an estimated variance is too large on average
            variance = variance * design_df / max(design_df - df - 1, 1)
        statistic = score @ np.linalg.solve(variance, score)
        return max(float((statistic - df) / np.trace(drift.T @ np.linalg.solve(variance, drift))), 0.0), df

    def responses(self, estimates: Array) -> Array:
        """(estimates, slots) CH: how far the estimates in some of the fit's own slots follow if the truth in
        each slot moves."""
        responses = self.inverse.columns(estimates).mT @ self._information_by_slot
        return responses.swapaxes(0, 1).reshape(len(estimates), -1)

    @cached_property
    def _information_by_slot(self) -> Array:
        information = self.inverse.information
        return information if self.directions is None else information @ self.directions


def _diagonalised(matrices: Array) -> tuple[Array, Array]:
    """The diagonal of V'MV, and V. Where no eigenvalue is near 0, the inverse of the Cholesky factor serves as
    well as the eigenvectors, at a third of the cost."""
    with suppress(np.linalg.LinAlgError):
        vectors = inverse_cholesky(matrices).mT
        if ((vectors**2).sum(axis=(1, 2)) < 1 / SPANNED).all():
            return np.ones(matrices.shape[:2]), vectors
    return np.linalg.eigh(matrices)


def wald_equality(values: Array, covariance: Covariance, slots: Array) -> ChiSquare:
    """d' inv(var(d)) d, for the differences d of each row of (units, k) slots from the first row."""
    contrasts = np.kron(np.eye(len(slots))[1:] - np.eye(len(slots))[0], np.eye(slots.shape[1]))
    variance = contrasts @ covariance.take(slots.ravel()) @ contrasts.T
    eigenvalues, vectors = np.linalg.eigh(variance)
    tested = eigenvalues > 1e-10 * eigenvalues[-1]
    differences = (contrasts @ values.ravel()[slots.ravel()]) @ vectors[:, tested]
    return ChiSquare.of((differences**2 / eigenvalues[tested]).sum(), int(tested.sum()))
