"""Each group's correlations, and each person's influence on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtri

from samescale.arrays import Array, chunks, outer, to_correlations
from samescale.data.description import moments
from samescale.data.sample import Summary
from samescale.estimation.polychoric import FAR, density
from samescale.estimation.sandwich import Sampling, Scores
from samescale.estimation.statistics import Answers, statistics

SINGULAR = 1e-6
SMOOTHED_TO = 0.01  # the least eigenvalue of a matrix that had to be mended


@dataclass(frozen=True, eq=False, kw_only=True)
class Correlations:
    matrix: Array  # (items, items) as estimated, and so perhaps not positive definite
    pairs: Array  # (items, items) the people who answered both
    n: int
    precision: Array  # (items) the correlation of the item's answers with what they stand for: 1 if continuous
    influence: Callable[[], Scores] | None = None  # on the pairs i < j; None without raw data

    @cached_property
    def is_definite(self) -> bool:
        return bool(np.linalg.eigvalsh(self.matrix)[0] > SINGULAR)

    def definite(self) -> Array:
        """The matrix or, if need be, the one that results from raising its lowest eigenvalues."""
        if self.is_definite:
            return self.matrix
        roots, vectors = np.linalg.eigh(self.matrix)
        return to_correlations((vectors * np.maximum(roots, SMOOTHED_TO)) @ vectors.T)

    def design_effect(self, sampling: Sampling, block: int) -> float:
        """The correlations' variance under the survey design, over that in a simple sample."""
        if not (sampling.survey and self.influence):
            return 1.0
        weights = sampling.survey.weights[block]
        simple = sum(float(weights[people] @ (own**2).sum(axis=1)) for people, own in self.influence())
        return float(sampling.variances(block, self.influence()).sum() / simple)

    @classmethod
    def of_summary(cls, summary: Summary) -> Self:
        matrix = to_correlations(summary.covariances)
        return cls(
            matrix=matrix, pairs=np.full(matrix.shape, summary.n), n=summary.n, precision=np.ones(len(matrix))
        )

    @classmethod
    def pooled(cls, groups: Sequence[Correlations]) -> Self:
        """Within the groups, so that differences between their means make no factor."""
        pairs, sizes = np.array([own.pairs for own in groups]), [own.n for own in groups]
        return cls(
            matrix=np.average([own.matrix for own in groups], axis=0, weights=pairs),
            pairs=pairs.sum(axis=0),
            n=sum(sizes),
            precision=np.average([own.precision for own in groups], axis=0, weights=sizes),
        )


def pair_counts(responses: Array) -> Array:
    answered = (~np.isnan(responses)).astype(float)
    return answered.T @ answered


def _people(responses: Array) -> int:
    return int((~np.isnan(responses)).any(axis=1).sum())


def pearson(responses: Array, weights: Array | None) -> Correlations:
    """From all pairs of answers. A person's influence on r is (z_i z_j - r (z_i^2 + z_j^2) / 2) / n."""
    _, means, sds, matrix = moments(responses, weights)
    first, second = np.triu_indices(len(matrix), 1)
    answered = ~np.isnan(responses)
    z = np.where(answered, (responses - means) / sds, 0)
    totals = (answered.T @ (answered * (1.0 if weights is None else weights[:, None])))[first, second]
    halves, has_gaps = matrix[first, second, None] / 2, not answered.all()

    def influence() -> Scores:
        for people in chunks(len(z), len(first), 60_000):
            own = np.ascontiguousarray(z[people].T)
            of_first, of_second = own.take(first, axis=0), own.take(second, axis=0)
            terms = of_first * of_second
            terms -= halves * (of_first**2 + of_second**2)
            if has_gaps:
                given = np.ascontiguousarray(answered[people].T)
                terms *= given.take(first, axis=0) & given.take(second, axis=0)
            terms *= 1 / totals[:, None]
            yield people, terms.T

    return Correlations(
        matrix=matrix,
        pairs=pair_counts(responses),
        n=_people(responses),
        precision=np.ones(len(matrix)),
        influence=influence,
    )


def polychoric(responses: Array, ordinal: Array, weights: Array | None) -> Correlations:
    """Polyserial where only one item of a pair is `ordinal`. The categories are those that this group used."""
    n_items = len(ordinal)
    codes, n_thresholds = np.full(responses.shape, -1, dtype=np.int8), np.zeros(n_items, dtype=int)
    precision = np.ones(n_items)
    for item in np.flatnonzero(ordinal):
        given = ~np.isnan(responses[:, item])
        codes[given, item] = ranks = np.unique(responses[given, item], return_inverse=True)[1]
        n_thresholds[item] = ranks.max()
        precision[item] = _precision(np.bincount(ranks, None if weights is None else weights[given]))
    found = statistics(Answers(codes, responses[:, ~ordinal]), n_thresholds, weights)
    first, second = np.triu_indices(n_items, 1)
    of_pairs = slice(len(found.values) - len(first), None)
    of_variances = slice(of_pairs.start - int((~ordinal).sum()), of_pairs.start)
    variances = np.ones(n_items)
    variances[~ordinal] = found.values[of_variances]
    sds = np.sqrt(outer(variances))[first, second]
    values, matrix = found.values[of_pairs] / sds, np.eye(n_items)
    matrix[first, second] = matrix[second, first] = values

    def influence() -> Scores:
        for people, own in found.influence():
            on_pairs = own[:, of_pairs] * (found.observed[of_pairs] / sds)
            if not ordinal.all():
                on_log_sds = np.zeros((len(own), n_items))
                on_log_sds[:, ~ordinal] = own[:, of_variances] / (2 * variances[~ordinal])
                on_pairs -= values * (on_log_sds[:, first] + on_log_sds[:, second])
            yield people, on_pairs

    return Correlations(
        matrix=matrix,
        pairs=pair_counts(responses),
        n=_people(responses),
        precision=precision,
        influence=influence,
    )


def _precision(counts: Array) -> float:
    """The SD of the categories' mean normal scores."""
    shares = counts / counts.sum()
    edges = np.concatenate([[-FAR], ndtri(np.cumsum(shares)[:-1]), [FAR]])
    return float(np.sqrt((np.diff(density(edges)) ** 2 / shares).sum()))
