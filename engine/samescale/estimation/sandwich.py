"""Casewise scores in, variance out (White, 1982; Binder, 1983).

With s_i a person's score, the gradient's variance is the *meat* B = sum of s_i s_i'. With C the inverse
information, the estimates' variance is C where the model is trusted, and the sandwich C B C where it is not.

Under a survey design, t_k is the sum of weight x score in cluster k, over all groups, and T_h the sum of those
in stratum h, which has K_h clusters. With c_h = K_h / (K_h - 1),

    B = sum over clusters of c_h t_k t_k'  -  sum over strata of (c_h / K_h) T_h T_h'.

A stratum with one cluster has c_h = 1 and no second term, and so have weights alone. A cluster or stratum whose
people are all in one block adds to that block of B; the *shared* ones make its part of low rank.

That B gives the standard errors. Under clusters, tests take two small-sample corrections, whose lack shows
where a group has a small share of the clusters. Each block's scores are first centred on their weighted mean,
since a block that breaks a tie would otherwise add the very misfit that is tested to its variance. And they are
multiplied by the block's `inflation`, which makes up for what centring takes from their expected squares.

Every estimator hands its scores over a chunk of one block's people at a time, so that all of them never lie in
memory at once.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from samescale.arrays import Array
from samescale.data.survey import Survey
from samescale.estimation.arrow import Inverse
from samescale.estimation.covariance import Covariance
from samescale.estimation.low_rank import BlockLowRank
from samescale.estimation.reference import Reference
from samescale.progress import checkpoint

# Which of the block's people (or patterns of answers), and their unweighted scores (people, P).
Scores = Iterable[tuple[slice | Array, Array]]


@dataclass(frozen=True, eq=False, kw_only=True)
class Curvature:
    for_errors: Array  # (blocks, P, P) the information behind standard errors
    for_tests: Array  # the one behind score tests
    meat: BlockLowRank | None = None  # None where the model is trusted
    corrected_meat: BlockLowRank | None = None  # where there are clusters
    # Where parameters were profiled out: the meat that goes with `for_tests`, and the item whose covariances
    # over time the data do not determine, if there is one.
    meat_for_scores: BlockLowRank | None = None
    undetermined_item: int | None = None

    @property
    def meat_for_tests(self) -> BlockLowRank | None:
        return self.corrected_meat or self.meat


@dataclass(frozen=True, eq=False, kw_only=True)
class Totals:
    """One block's terms of B. Each row is a total, times the root of its factor."""

    own: Array  # the block's own clusters, as the caller reduced them
    centres: Array  # (its own strata, P)
    shared: Array  # (shared clusters and strata, P)
    corrected: Totals | None = None  # the same for tests, if that was asked for and there are clusters

    def through(self, chain: Array) -> Totals:
        """For the scores times `chain` (P, Q), from totals that were reduced by `cross_product`."""
        return Totals(
            own=chain.T @ self.own @ chain,
            centres=self.centres @ chain,
            shared=self.shared @ chain,
            corrected=self.corrected and self.corrected.through(chain),
        )


def cross_product(rows: Iterable[Array]) -> Array:
    """(P, P) R'R, from chunks of R."""
    chunks = iter(rows)
    first = next(chunks)
    total = first.T @ first
    for chunk in chunks:
        checkpoint()
        total += chunk.T @ chunk
    return total


def condensed(rows: Iterable[Array]) -> Array:
    """At most P rows with the same cross-product. They stand for all in every linear function of the scores."""
    chunks, first = iter(rows), []
    for chunk in chunks:
        first.append(chunk)
        if sum(map(len, first)) > chunk.shape[1]:
            upper, pivots, rank, _ = lapack.dpstrf(cross_product(chain(first, chunks)), overwrite_a=True)
            return np.triu(upper[:rank])[:, np.argsort(pivots)]  # a pivoted Cholesky factor
    return first[0] if len(first) == 1 else np.vstack(first)


def sum_of_squares(rows: Iterable[Array]) -> Array:
    """(P) the diagonal of R'R."""
    return np.sum([np.einsum("np,np->p", chunk, chunk) for chunk in rows], axis=0)


def variance(inverse: Inverse, meat: BlockLowRank | None) -> Covariance:
    return inverse.covariance if meat is None else inverse.sandwich(meat)


class Sampling:
    """How the people were drawn: by a `survey` design, or simply.

    If people with equal answers share one score, `patterns` gives each block's people their row of the scores.
    """

    def __init__(self, survey: Survey | None, patterns: Sequence[Array] | None = None) -> None:
        self.survey, self._patterns = survey, patterns
        self.reference = Reference(survey)
        self._sums: dict[int, _Sums] = {}

    def weights(self, block: int) -> Array | None:
        """(people); None if they are equal."""
        return self.survey.weights[block] if self.survey and self.survey.has_weights else None

    def totals(
        self, block: int, scores: Scores, reduce: Callable[[Iterable[Array]], Array], *, for_tests: bool = False
    ) -> Totals:
        if block not in self._sums:
            self._sums[block] = _Sums(
                self._terms, block, None if self._patterns is None else self._patterns[block]
            )
        return self._sums[block].of(scores, reduce, self.inflation(block) if for_tests else None)

    def inflation(self, block: int) -> float:
        """1 / sqrt(E), with E the share of B that is left in expectation once the block's scores are centred.

        Let h be the clusters' shares of the block's weights, v those of its squared weights, and Q the matrix
        that makes B = t'Qt of the totals t. For independent people, E = 1 - 2 v'Qh + h'Qh. With K equal
        clusters among many, that is (K - 1) / K. Without clusters it is taken as 1.
        """
        if not (self.survey and self.survey.is_clustered):
            return 1.0
        strata, weights = self.survey.strata, self.survey.weights[block]
        h, v = (
            np.bincount(self.survey.clusters[block], w / w.sum(), len(strata)) for w in (weights, weights**2)
        )
        q_h = self._terms.centred(h) * self._terms.roots[: len(strata)] ** 2
        return float(max(1 - 2 * v @ q_h + h @ q_h, 1e-6) ** -0.5)

    def corrected_meat(self, totals: Sequence[Totals]) -> BlockLowRank | None:
        """From totals that were made `for_tests`."""
        corrected = [own.corrected for own in totals if own.corrected]
        return self.meat(corrected) if corrected else None

    def meat(self, totals: Sequence[Totals]) -> BlockLowRank:
        """From each block's totals, reduced by `cross_product`."""
        blocks = np.array(
            [own.own - own.centres.T @ own.centres if len(own.centres) else own.own for own in totals]
        )
        right = np.array([own.shared.T for own in totals])
        left = right * self.signs
        if right.shape[2] > (size := right.shape[0] * right.shape[1]):
            left = (left.reshape(size, -1) @ right.reshape(size, -1).T).reshape(len(totals), -1, size)
            right = np.eye(size).reshape(left.shape)
        return BlockLowRank(blocks, left, right)

    def within(self, block: int, scores: Scores) -> Array:
        """(P, P) one block of B."""
        totals = self.totals(block, scores, cross_product)
        if len(totals.centres) or len(totals.shared):
            return (
                totals.own - totals.centres.T @ totals.centres + (totals.shared.T * self.signs) @ totals.shared
            )
        return totals.own

    def variances(self, block: int, scores: Scores) -> Array:
        """(P) that block's diagonal."""
        totals = self.totals(block, scores, sum_of_squares)
        return totals.own - (totals.centres**2).sum(axis=0) + self.signs @ totals.shared**2

    def random_signs(self, block: int, n: int, rng: np.random.Generator) -> Array:
        """(n people) multipliers with which the sum of their weighted scores has that block of B as its
        variance: one sign for each cluster, centred in its stratum."""
        if not (self.survey and self.survey.is_complex):
            return rng.choice([-1.0, 1.0], n)
        signs = self._terms.centred(rng.choice([-1.0, 1.0], len(self.survey.strata)))
        return (signs * self._terms.roots[: len(signs)])[self.survey.clusters[block]]

    @property
    def signs(self) -> Array:
        """(shared) +1 for a cluster, -1 for a stratum."""
        return self._terms.signs

    @cached_property
    def _terms(self) -> _Terms:
        return _Terms(self.survey)


class _Terms:
    """Numbers B's terms: first the clusters, then the strata."""

    def __init__(self, survey: Survey | None) -> None:
        self.survey, self.signs = survey, np.zeros(0)
        self.is_centred = bool(survey and survey.is_complex)
        if not (survey and self.is_centred):
            return
        sizes, self.n_clusters = np.bincount(survey.strata), len(survey.strata)
        factors = np.where(sizes > 1, sizes / np.maximum(sizes - 1, 1), 1.0)
        self.roots = np.sqrt(np.concatenate([factors[survey.strata], (sizes > 1) * factors / sizes]))
        present = [np.unique(np.concatenate(self.of_people(block))) for block in range(len(survey.clusters))]
        self.shared = np.flatnonzero(np.bincount(np.concatenate(present)) > 1)
        self.signs = np.where(self.shared < self.n_clusters, 1.0, -1.0)

    def centred(self, values: Array) -> Array:
        """(clusters) less their stratum's mean, unless they are alone in it."""
        assert self.survey
        strata, sizes = self.survey.strata, np.bincount(self.survey.strata)
        return values - (np.bincount(strata, values) / sizes * (sizes > 1))[strata]

    def of_people(self, block: int) -> tuple[Array, Array]:
        assert self.survey
        clusters = self.survey.clusters[block]
        return clusters, self.n_clusters + self.survey.strata[clusters]


class _Sums:
    """One block's matrix (terms, rows of scores) of weights. People who are clusters themselves need no row in
    it: their scores are only multiplied by `_factors`."""

    def __init__(self, terms: _Terms, block: int, patterns: Array | None) -> None:
        survey = terms.survey
        self._factors: Array | None = None
        self._matrix: sparse.csc_array | None = None
        self._n_own = self._n_centres = 0
        self._is_clustered = bool(survey and survey.is_clustered)
        if survey is None:
            self._factors = None if patterns is None else np.sqrt(np.bincount(patterns))
            return
        weights = survey.weights[block]
        rows = np.arange(len(weights)) if patterns is None else patterns
        if not terms.is_centred:
            self._factors = np.sqrt(np.bincount(rows, weights**2))
            return
        clusters, strata = terms.of_people(block)
        self._shares = np.bincount(rows, weights) / weights.sum()  # of each row of the scores
        if survey.is_clustered:
            summed, rows, weights = np.concatenate([clusters, strata]), np.tile(rows, 2), np.tile(weights, 2)
        else:
            summed, self._factors = strata, np.sqrt(np.bincount(rows, (terms.roots[clusters] * weights) ** 2))
        own = np.setdiff1d(summed, terms.shared)
        self._n_own, self._n_centres = int((own < terms.n_clusters).sum()), int((own >= terms.n_clusters).sum())
        position = np.zeros(len(terms.roots), dtype=int)
        position[np.concatenate([own, terms.shared])] = np.arange(len(own) + len(terms.shared))
        self._matrix = sparse.csc_array(
            (terms.roots[summed] * weights, (position[summed], rows)),
            (len(own) + len(terms.shared), rows.max() + 1),
        )

    def of(self, scores: Scores, reduce: Callable[[Iterable[Array]], Array], inflation: float | None) -> Totals:
        """Given an `inflation`, clusters get their corrected totals too."""
        sums, mean = np.zeros(0), np.zeros(1)

        def rows() -> Iterator[Array]:
            nonlocal sums, mean
            for which, chunk in scores:
                checkpoint()
                if sums.ndim == 1:
                    sums = np.zeros((0 if self._matrix is None else self._matrix.shape[0], chunk.shape[1]))
                if self._matrix is not None:
                    sums += self._matrix[:, which] @ chunk
                if self._is_clustered:
                    mean = mean + self._shares[which] @ chunk
                else:
                    yield chunk if self._factors is None else chunk * self._factors[which, None]
            if self._is_clustered:
                yield sums[: self._n_own]

        own = reduce(rows())
        _, centres, shared = np.split(sums, [self._n_own, self._n_own + self._n_centres])
        corrected = None
        if inflation and self._is_clustered and self._matrix is not None:
            centred = inflation * (sums - np.outer(self._matrix.sum(axis=1), mean))
            parts = np.split(centred, [self._n_own, self._n_own + self._n_centres])
            corrected = Totals(own=reduce(parts[:1]), centres=parts[1], shared=parts[2])
        return Totals(own=own, centres=centres, shared=shared, corrected=corrected)
