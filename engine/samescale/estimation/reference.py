"""Reference distributions for a variance that was estimated from few clusters: t for z, and F for
chi-square."""

import math
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import fdtrc, stdtr, stdtrit

from samescale.arrays import Array
from samescale.data.survey import Survey

if TYPE_CHECKING:
    from samescale.estimation.hypotheses import ChiSquare


def t_quantile(df: float, level: float = 0.975) -> float:
    return float(stdtrit(df, level))


def t_test(estimate: float, se: float, df: float) -> float:
    """With infinite df, the z test."""
    return float(2 * stdtr(df, -abs(estimate / se))) if se > 0 else math.nan


def t_tests(estimates: Array, errors: Array, df: Array) -> Array:
    """The same for arrays."""
    return 2 * stdtr(df, -np.abs(estimates) / np.where(errors > 1e-12, errors, np.nan))


class Reference:
    """Without clusters every df is infinite, and no test changes."""

    def __init__(self, survey: Survey | None) -> None:
        self._survey = survey if survey and survey.is_clustered else None
        n_blocks = len(self._survey.clusters) if self._survey else 0
        self.df = self._survey.df(range(n_blocks)) if self._survey else math.inf
        self._of_block = np.array([self._survey.df([b]) for b in range(n_blocks)] if self._survey else [])

    @classmethod
    def with_df(cls, df: float) -> Reference:
        """For the Wald and score tests of one block, where the df are known."""
        reference = cls(None)
        reference.df = df
        return reference

    def between(self, block: int, other: int | None = None) -> float:
        """The df of a difference between a block and another, or the rest."""
        if other is None:
            return self.against_the_rest([block])
        return self.df if block == other else self.among([block, other])

    def among(self, blocks: Collection[int], test_df: int = 1) -> float:
        """For a test that these blocks equal each other."""
        if len(self._of_block) < 2 or len(blocks) < 2:
            return self.df
        return min(_hotelling_df(self._of_block[[*blocks]], test_df), self.df)

    def against_the_rest(self, blocks: Collection[int], test_df: int = 1) -> float:
        """For a test that each of these blocks equals all the others, taken together."""
        if len(blocks) >= len(self._of_block):
            return self.among(blocks, test_df)
        own = self._of_block[[*blocks]]
        return min(_hotelling_df(np.append(own, self._of_block.sum() - own.sum()), test_df), self.df)

    def wald(self, test: ChiSquare, df: float) -> ChiSquare:
        """For a statistic that inverts the estimated variance, X2 (df - k + 1) / (df k) is F(k, df - k + 1)
        (Korn & Graubard, 1990). With k above df that variance may have no inverse, and X2 any size."""
        if test.df > df:
            return replace(_not_made(test, df), chi2=math.nan)
        if math.isinf(df) or not test.valid:
            return test
        left = df - test.df + 1
        return replace(test, p=float(fdtrc(test.df, left, test.chi2 * left / (df * test.df))))

    def scaled(self, test: ChiSquare, effective_df: float | None = None) -> ChiSquare:
        """For one that is divided by a mean design effect, X2 / k is F(k, k df) (Thomas & Rao, 1987). Where
        the design effects are uneven and the statistic was not shifted for that, its `effective_df` stands for
        k in F."""
        if math.isinf(self.df) or not test.valid:
            return test
        if test.df > self.df:
            return _not_made(test, self.df)
        k = effective_df or test.df
        return replace(
            test, p=float(fdtrc(k, k * self._balanced(self._of_block, self.df), test.chi2 / test.df))
        )

    def trace_of_square(self, estimate: float, trace: float, df: int) -> float:
        """The square of a matrix that was estimated from m clusters has a trace that is too large by about
        trace^2 / m (Bai & Saranadasa, 1996). It cannot lie below that of equal eigenvalues."""
        if math.isinf(self.df) or df <= 0:
            return estimate
        m = self._effective_df
        return max((estimate - trace**2 / m) * m / (m + 1), trace**2 / df)

    @cached_property
    def _effective_df(self) -> float:
        """Less than `df` as far as the clusters differ in size."""
        assert self._survey
        clusters, weights = self._survey.clusters, self._survey.weights
        of_all = self.df * _evenness(np.concatenate(clusters), np.concatenate(weights))
        return self._balanced(self._of_block * [*map(_evenness, clusters, weights)], of_all)

    @staticmethod
    def _balanced(of_block: Array, of_all: float) -> float:
        """The df of a mean design effect, to which the blocks with the fewest clusters add the most."""
        return min(_satterthwaite_df(of_block), of_all) if len(of_block) > 1 else of_all


def _evenness(clusters: Array, weights: Array) -> float:
    """1 if all clusters weigh the same, and less as far as they differ."""
    sizes = np.bincount(clusters, weights**2)
    return float(sizes.sum() ** 2 / (sizes**2).sum() / np.count_nonzero(sizes))


def _satterthwaite_df(sides: Array) -> float:
    """Of the variance of the differences among sides with m_g df each. A side's variance is taken to fall with
    its clusters, so that its share is 1 - m_g / sum(m). With two sides this is Welch's formula."""
    shares = 1 - sides / sides.sum()
    return float(shares.sum() ** 2 / (shares**2 / sides).sum())


def _hotelling_df(sides: Array, test_df: int) -> float:
    """The df of the Wishart matrix that varies as much as the estimated variance of q differences among G
    sides, k = q / (G - 1) of them for each: Satterthwaite's, times (q + 1) / (q + G - 1)."""
    q = max(test_df, len(sides) - 1)
    return _satterthwaite_df(sides) * ((q + 1) / (q + len(sides) - 1))


def _not_made(test: ChiSquare, df: float) -> ChiSquare:
    reason = f"it has {test.df} degrees of freedom, and the survey design only {math.floor(df)}"
    return replace(test, p=math.nan, reason=reason)
