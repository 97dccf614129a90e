"""One block's statistics for WLSMV, and each person's influence on them, for ordinal and continuous items
(Olsson, Drasgow & Dorans, 1982; Muthén, 1984).

In order, they are the thresholds; the continuous items' negated means; their variances; and the pairs i < j. A
pair has a polychoric correlation, a polyserial one times the continuous item's SD, or a covariance. Each
correlation is estimated given the margins, from the people who answered both items.

With s a person's score for a correlation and m their scores for the margins, their influence on it is
(s - A21 x their influence on the margins) / A22, where A22 = sum(w s^2) and A21 = sum(w s m).
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr
lazy from scipy.optimize import brentq  # slow to import, and only mixed items need it

from samescale.arrays import Array, chunks
from samescale.estimation.polychoric import FAR, FEWEST_CASES, LIMIT, ROUNDED_AWAY, density, polychorics
from samescale.estimation.sandwich import Scores
from samescale.progress import checkpoint

# Coarse answers tell no more about a correlation than normal scores would. An estimated standard error below
# this share of theirs is an artefact, as when the one person in a category is average on the other item.
LEAST_RELATIVE_ERROR = 0.1


class Answers(NamedTuple):
    codes: Array  # (people, items) ranks from 0; -1 for a missing answer, and for a continuous item
    scores: Array  # (people, continuous items); NaN for a missing answer


@dataclass(frozen=True, eq=False, kw_only=True)
class Statistics:
    values: Array
    observed: Array  # whether each could be estimated
    least_errors: Array  # a standard error must exceed this to give a weight
    of_people: Callable[[slice], Array]  # their influence (people, statistics)
    n_people: int

    def influence(self) -> Scores:
        size = len(self.values)
        return (
            (part, self.of_people(part)) for part in chunks(self.n_people, size, max(1_000_000, 100 * size))
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class _Continuous:
    z: Array  # (people) standardised; NaN for a missing answer
    mean: float
    variance: float
    influence: Array  # (people, 2) on the mean and the variance

    @classmethod
    def of(cls, scores: Array, weights: Array) -> _Continuous:
        """The margins' information is their scores' cross-product, as for the correlations."""
        weights = weights * ~np.isnan(scores)
        if not weights.any():
            return cls(z=scores, mean=0.0, variance=1.0, influence=np.zeros((len(scores), 2)))
        mean = np.nansum(weights * scores) / weights.sum()
        variance = np.nansum(weights * (scores - mean) ** 2) / weights.sum()
        z = (scores - mean) / np.sqrt(variance)
        own = np.nan_to_num(np.column_stack([z / np.sqrt(variance), (z**2 - 1) / (2 * variance)]))
        influence = own @ np.linalg.pinv((own.T * weights) @ own)
        return cls(z=z, mean=float(mean), variance=float(variance), influence=influence)

    def margin_scores(self, by_z: Array, rows: Array) -> Array:
        """(rows, 2) by the mean and the variance, from a log-density's derivative by z."""
        return np.column_stack(
            [-by_z / np.sqrt(self.variance), -(by_z * self.z[rows] + 1) / (2 * self.variance)]
        )


class _Pair(NamedTuple):
    value: float
    observed: bool
    influence: Array  # (people)
    least_error: float = 0.0


def _least_error[T: (float, Array)](rho: T, n: int) -> T:
    """The correlation of n pairs of normal scores has a standard error of (1 - rho^2) / sqrt(n)."""
    return LEAST_RELATIVE_ERROR * (1 - rho**2) / n**0.5


def statistics(answers: Answers, n_thresholds: Array, weights: Array | None) -> Statistics:
    """`n_thresholds` (items) is 0 for a continuous item."""
    ordinal, n = np.flatnonzero(n_thresholds), len(answers.codes)
    rated = polychorics(answers.codes[:, ordinal], n_thresholds[ordinal] + 1, weights)
    ends, n_cuts = np.cumsum(n_thresholds), int(n_thresholds.sum())
    least_errors = np.concatenate([np.zeros(n_cuts), _least_error(rated.statistics[n_cuts:], n)])
    if n_thresholds.all():
        return Statistics(
            values=rated.statistics,
            observed=rated.observed,
            least_errors=least_errors,
            of_people=rated.influence,
            n_people=n,
        )
    weights = np.ones(n) if weights is None else weights
    margins = {
        int(j): _Continuous.of(own, weights)
        for j, own in zip(np.flatnonzero(n_thresholds == 0), answers.scores.T)
    }
    on_thresholds = np.vstack([rated.influence(part)[:, :n_cuts] for part in chunks(n, len(rated.statistics))])

    def pair(i: int, j: int) -> _Pair:
        checkpoint()
        if i in margins and j in margins:
            return _covariance(margins[i], margins[j], weights)
        continuous, item = (i, j) if i in margins else (j, i)
        own = slice(ends[item] - n_thresholds[item], ends[item])
        placed = rated.observed[own]
        # A category that nobody chose has no threshold of its own.
        codes = np.append(np.concatenate([[0], np.cumsum(placed)]), -1)[answers.codes[:, item]]
        cuts, on_cuts = rated.statistics[own][placed], on_thresholds[:, own][:, placed]
        return _polyserial(margins[continuous], codes, cuts, on_cuts, weights)

    all_pairs = list(combinations(range(len(n_thresholds)), 2))
    is_mixed = np.array([i in margins or j in margins for i, j in all_pairs])
    mixed = [pair(i, j) for (i, j), wanted in zip(all_pairs, is_mixed) if wanted]
    has_answers = [own.influence.any() for own in margins.values()]
    extra = np.column_stack(
        [
            *(-own.influence[:, 0] for own in margins.values()),
            *(own.influence[:, 1] for own in margins.values()),
            *(own.influence for own in mixed),
        ]
    )
    is_extra = np.concatenate([np.zeros(n_cuts, dtype=bool), np.ones(2 * len(margins), dtype=bool), is_mixed])

    def merged(of_ratings: Array, of_others: Array) -> Array:
        whole = np.empty((*of_ratings.shape[:-1], len(is_extra)), dtype=of_ratings.dtype)
        whole[..., ~is_extra], whole[..., is_extra] = of_ratings, of_others
        return whole

    values = [
        *(-own.mean for own in margins.values()),
        *(own.variance for own in margins.values()),
        *(own.value for own in mixed),
    ]
    return Statistics(
        values=merged(rated.statistics, np.array(values)),
        observed=merged(
            rated.observed, np.array([*has_answers, *has_answers, *(own.observed for own in mixed)])
        ),
        least_errors=merged(
            least_errors, np.array([0.0] * 2 * len(margins) + [own.least_error for own in mixed])
        ),
        of_people=lambda part: merged(rated.influence(part), extra[part]),
        n_people=n,
    )


def _root(score: Callable[[float], Array], weights: Array) -> float | None:
    """The correlation at which the weighted scores sum to 0, if there is one."""
    if len(weights) < FEWEST_CASES:
        return None
    for limit in 0.95, LIMIT:
        if weights @ score(-limit) > 0 > weights @ score(limit):
            return float(brentq(lambda rho: weights @ score(rho), -limit, limit, xtol=1e-10))
    return None


def _influence(scores: Array, by_margins: Array, on_margins: Array, rows: Array, weights: Array) -> Array:
    """(people) on a correlation. `scores` and `by_margins` are those of the `rows` that answered both items."""
    influence = -on_margins @ ((weights[rows] * scores) @ by_margins)
    influence[rows] += scores
    return influence / (weights[rows] @ scores**2)


def _covariance(first: _Continuous, second: _Continuous, weights: Array) -> _Pair:
    rows = np.flatnonzero(~np.isnan(first.z + second.z))
    x, y = first.z[rows], second.z[rows]

    def score(rho: float) -> Array:
        return (rho + (x - rho * y) * (y - rho * x) / (1 - rho**2)) / (1 - rho**2)

    if (rho := _root(score, weights[rows])) is None:
        return _Pair(0.0, False, np.zeros(len(weights)))
    by_margins = np.hstack(
        [
            own.margin_scores((rho * other - z) / (1 - rho**2), rows)
            for own, z, other in ((first, x, y), (second, y, x))
        ]
    )
    on_rho = _influence(score(rho), by_margins, np.hstack([first.influence, second.influence]), rows, weights)
    sds = np.sqrt(first.variance * second.variance)
    on_log_sds = sum(own.influence[:, 1] / (2 * own.variance) for own in (first, second))
    return _Pair(rho * sds, True, sds * (on_rho + rho * on_log_sds))


def _polyserial(margin: _Continuous, codes: Array, cuts: Array, on_cuts: Array, weights: Array) -> _Pair:
    """Given z, an answer has probability Phi(high) - Phi(low), with edges (threshold - rho z) / sqrt(1 -
    rho^2)."""
    rows = np.flatnonzero((codes >= 0) & ~np.isnan(margin.z))
    z, codes, edges = margin.z[rows], codes[rows], np.concatenate([[-FAR * 10], cuts, [FAR * 10]])
    taus = np.array([edges[codes], edges[codes + 1]])

    def by_edges(rho: float) -> Array:
        """(2, rows) the log-probability's derivatives by the lower and the upper threshold."""
        low, high = np.clip((taus - rho * z) / np.sqrt(1 - rho**2), [[-35], [-30]], [[30], [35]])
        side = np.where(low > 0, -1, 1)  # take the difference in the nearer tail
        probability = np.maximum(side * (ndtr(side * high) - ndtr(side * low)), ROUNDED_AWAY**20)
        return np.array([-density(low), density(high)]) / probability / np.sqrt(1 - rho**2)

    def score(rho: float) -> Array:
        return (by_edges(rho) * (rho * taus - z)).sum(axis=0) / (1 - rho**2)

    if not len(cuts) or (rho := _root(score, weights[rows])) is None:
        return _Pair(0.0, False, np.zeros(len(weights)))
    by_low, by_high = by_edges(rho)
    ranks = np.arange(len(cuts))
    by_cuts = by_low[:, None] * (codes[:, None] == ranks + 1) + by_high[:, None] * (codes[:, None] == ranks)
    by_margins = np.hstack([by_cuts, margin.margin_scores(-z - rho * (by_low + by_high), rows)])
    on_rho = _influence(score(rho), by_margins, np.hstack([on_cuts, margin.influence]), rows, weights)
    sd = np.sqrt(margin.variance)
    influence = sd * on_rho + rho * margin.influence[:, 1] / (2 * sd)
    return _Pair(rho * sd, True, influence, least_error=sd * _least_error(rho, len(weights)))
