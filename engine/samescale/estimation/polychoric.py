"""Thresholds, polychoric correlations, and each person's influence on them (Olsson, 1979; Muthén, 1984).

An item's threshold k is ndtri(the share of answers up to category k). Given the thresholds h and k of two
items, their correlation maximises the sum of n_ab log p_ab over the cells of their table, where p_ab is the
bivariate normal probability of the cell's rectangle.

All pairs are estimated at once, on tables padded to the largest number K of categories. The pairs come
last, so that numpy's loops are long: tables are (K, K, pairs), and h (K - 1, 1, pairs) and k (1, K - 1, pairs)
hold the thresholds between their cells.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from samescale.arrays import Array, chunks, count_codes
from samescale.model.empty_categories import placed_thresholds
from samescale.progress import checkpoint

FAR = 9.0  # stands in for an infinite threshold
LIMIT = 0.999
FEWEST_CASES = 5
ROUNDED_AWAY = 1e-14  # a cell's probability is a difference, and lost below this
# Gauss-Legendre rules. The short one is exact to rounding for correlations below MODERATE (Genz, 2004).
_SHORT_RULE, _LONG_RULE = map(np.polynomial.legendre.leggauss, (12, 24))
MODERATE = 0.75


@dataclass(frozen=True, eq=False, kw_only=True)
class Polychorics:
    """The statistics are the thresholds, item by item, then the correlations of the pairs i < j."""

    statistics: Array
    influence: Callable[[slice], Array]  # some people's (people, statistics), before their weights
    observed: Array  # whether each could be estimated


def density(x: Array) -> Array:
    return np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi)


def bivariate_cdf(h: Array, k: Array, rho: Array) -> Array:
    """P(X < h, Y < k)."""
    return ndtr(h) * ndtr(k) + _beyond_independence(h, k, rho)


def _beyond_independence(h: Array, k: Array, rho: Array) -> Array:
    """P(X < h, Y < k) - Phi(h) Phi(k): the integral of the density over the correlation, with r = sin(t)."""
    nodes, weights = _SHORT_RULE if (np.abs(rho) < MODERATE).all() else _LONG_RULE
    half, products, squares = np.arcsin(rho) / 2, h * k, (h**2 + k**2) / 2
    sine = np.sin(half * np.expand_dims(1 + nodes, tuple(range(1, products.ndim + 1))))
    exponent = products * sine
    exponent -= squares
    exponent /= 1 - sine**2
    integrand = np.exp(np.maximum(exponent, -200, out=exponent), out=exponent)
    return np.tensordot(weights, integrand, 1) * half / (2 * np.pi)


def _between(values: Array, axis: int, last: float = 0.0) -> Array:
    """From the K - 1 thresholds along `axis` to the K categories between them: the differences of a function
    that runs from 0 to `last`."""
    values = values.swapaxes(0, axis)
    differences = np.empty((len(values) + 1, *values.shape[1:]))
    differences[:-1], differences[-1] = values, last
    differences[1:] -= values
    return differences.swapaxes(0, axis)


def _probabilities(h: Array, k: Array, rho: Array) -> tuple[Array, Array, Array]:
    """(K, K, pairs) cell probabilities, and their first and second derivatives by the correlation: the double
    differences, over the cells' corners, of the distribution function, the density and its derivative."""
    variance = 1 - rho**2
    joint = density(h) * density((k - rho * h) / np.sqrt(variance)) / np.sqrt(variance)
    slope = joint * (rho + (h - rho * k) * (k - rho * h) / variance) / variance
    beyond, first, second = (
        _between(_between(corners, 0), 1) for corners in (_beyond_independence(h, k, rho), joint, slope)
    )
    independent = _between(ndtr(h), 0, last=1) * _between(ndtr(k), 1, last=1)
    return np.maximum(independent + beyond, ROUNDED_AWAY), first, second


def _correlations(tables: Array, h: Array, k: Array, rho: Array) -> Array:
    """(pairs) by Newton's method from the start `rho`.

    Near 1, one person in a far corner of a table makes the steps tiny. So a step bisects the bracket around the
    root whenever Newton's would be longer than that, or than half of the last.
    """
    low, high, last_step = np.full_like(rho, -LIMIT), np.full_like(rho, LIMIT), np.full_like(rho, np.inf)
    active = np.flatnonzero(tables.sum(axis=(0, 1)) > 0)
    while len(active):
        checkpoint()
        now, counts = rho[active], tables.take(active, axis=2)
        probabilities, first, second = _probabilities(h.take(active, axis=2), k.take(active, axis=2), now)
        # A far corner's probability falls exponentially, so its p' / p is close to p'' / p'.
        far = (probabilities <= ROUNDED_AWAY) & (first != 0)
        scores = np.divide(second, first, out=first / probabilities, where=far)
        score = (counts * scores).sum(axis=(0, 1))
        information = (counts * np.where(far, 0, scores**2 - second / probabilities)).sum(axis=(0, 1))
        low[active] = np.where(score > 0, now, low[active])
        high[active] = np.where(score > 0, high[active], now)
        step = np.divide(score, information, out=np.full_like(now, np.inf), where=information > 0)
        longest = np.minimum(last_step[active], high[active] - low[active]) / 2
        trusted = np.abs(step) <= longest
        rho[active] = np.where(trusted, now + step, (low[active] + high[active]) / 2)
        last_step[active] = np.abs(rho[active] - now)
        active = active[last_step[active] > np.where(trusted, 1e-6, 1e-9)]  # Newton's next would be its square
    return rho


def polychorics(codes: Array, n_categories: Array, weights: Array | None = None) -> Polychorics:
    """From (people, items) ranks, -1 for a missing answer. Each pair uses the people who answered both.

    A category that nobody here chose takes one threshold with it, which is then not observed.
    """
    used = [count_codes(column, count) > 0 for column, count in zip(codes.T, n_categories)]
    used = [own if own.any() else ~own for own in used]  # an item without answers keeps its place
    if all(own.all() for own in used):
        return _polychorics(codes, n_categories, weights)
    ranks = [np.append(np.cumsum(own) - 1, -1)[column] for own, column in zip(used, codes.T)]
    found = _polychorics(np.column_stack(ranks), np.array([own.sum() for own in used]), weights)
    placed, _ = placed_thresholds(np.concatenate(used), n_categories)
    kept = np.concatenate([placed, np.ones(len(used) * (len(used) - 1) // 2, dtype=bool)])

    def spread(values: Array) -> Array:
        full = np.zeros((*values.shape[:-1], len(kept)), dtype=values.dtype)
        full[..., kept] = values
        return full

    return Polychorics(
        statistics=spread(found.statistics),
        influence=lambda people: spread(found.influence(people)),
        observed=spread(found.observed),
    )


def _polychorics(codes: Array, n_categories: Array, weights: Array | None) -> Polychorics:
    n, n_items = codes.shape
    size = int(n_categories.max())
    first, second = np.triu_indices(n_items, 1)
    joint = np.zeros((n_items * size, n_items * size))
    for part in chunks(n, n_items * size):
        chosen = (codes[part, :, None] == np.arange(size)).reshape(-1, n_items * size).astype(np.float32)
        joint += chosen.T @ (chosen if weights is None else chosen * weights[part, None])
    margins = np.diag(joint).reshape(n_items, size)
    tables = joint.reshape(n_items, size, n_items, size)[first, :, second, :].transpose(1, 2, 0).copy()
    answered = margins.sum(axis=1, keepdims=True)
    below = np.cumsum(margins, axis=1)[:, :-1] / np.maximum(answered, 1e-12)
    real = np.arange(size - 1) < n_categories[:, None] - 1
    thresholds = np.where(real, np.where(answered > 0, ndtri(below), 0), FAR)
    h, k = thresholds.T.take(first, axis=1)[:, None], thresholds.T.take(second, axis=1)[None]

    # An empty cell in a 2 x 2 table would put the correlation at 1: move half a case there, keeping
    # the margins.
    adjusted = tables.copy()
    empty = (tables[:2, :2] == 0) & (n_categories[first] == 2) & (n_categories[second] == 2)
    pattern = np.array([[0.5, -0.5], [-0.5, 0.5]])[:, :, None]
    direction = np.sign((empty * pattern).sum(axis=(0, 1))) * (empty.sum(axis=(0, 1)) == 1)
    adjusted[:2, :2] = np.maximum(adjusted[:2, :2] + direction * pattern, 0)

    # Start from the correlation of each category's mean normal score, which is a little attenuated.
    scores = -_between(density(thresholds), 1) / np.maximum(_between(ndtr(thresholds), 1, last=1), 1e-12)
    start = np.einsum("pa,abp,pb->p", scores[first], tables, scores[second])
    rho = _correlations(
        adjusted, h, k, np.clip(1.15 * start / np.maximum(tables.sum(axis=(0, 1)), 1), -0.9, 0.9)
    )

    # A person's influence on a threshold is (1[y <= k] - P) / (density x n); the last row is for a gap.
    is_below = np.arange(size)[:, None] <= np.arange(size - 1)
    weight = real * (answered > 0) / (density(thresholds) * np.maximum(answered, 1e-12))
    on_thresholds = np.pad((is_below - below[:, None, :]) * weight[:, None, :], ((0, 0), (0, 1), (0, 0)))
    on_correlations = _correlation_influence(tables, h, k, rho, on_thresholds[first], on_thresholds[second])
    by_pair, offsets = on_correlations.transpose(2, 0, 1).ravel(), np.arange(len(rho)) * (size + 1) ** 2

    def influence(part: slice) -> Array:
        checkpoint()
        given = np.where(codes[part] < 0, size, codes[part]).T.astype(np.int16, order="C")
        cells = offsets[:, None] + ((given * (size + 1))[first] + given[second])
        of_items = np.take_along_axis(on_thresholds.mT, given[:, None], axis=2)
        return np.vstack([of_items[real], by_pair.take(cells)]).T

    statistics = np.concatenate([thresholds[real], rho])
    # At the limit, or from a handful of cases, a correlation has no standard error to weight it by.
    given = (codes >= 0).astype(np.float32)
    usable = ((given.T @ given)[first, second] >= FEWEST_CASES) & (np.abs(rho) < LIMIT - 1e-6)
    observed = np.concatenate([(real & (answered > 0))[real], usable])
    return Polychorics(statistics=statistics, influence=influence, observed=observed)


def _correlation_influence(
    tables: Array, h: Array, k: Array, rho: Array, on_first: Array, on_second: Array
) -> Array:
    """(K + 1, K + 1, pairs) a person's influence on the correlation, by their two answers; the last row and
    column are for a missing one.

    It is (s - A21 x their influence on the thresholds) / A22, with s = d log p / d rho, A22 = sum(n s^2) and
    A21 = sum(n s d log p / d threshold) (Muthén, 1984). `on_first` and `on_second` are (pairs, K + 1, K - 1).
    """
    probabilities, derivatives, _ = _probabilities(h, k, rho)
    scores = np.where(tables > 0, derivatives / probabilities, 0)
    influence = np.pad(scores, ((0, 1), (0, 1), (0, 0)))
    weighted = tables * scores / probabilities
    for own, other, cells, on_own, axis in (
        (h, k, weighted, on_first, 1),
        (k.swapaxes(0, 1), h.swapaxes(0, 1), weighted.swapaxes(0, 1), on_second, 0),
    ):
        # Raising a threshold moves this much probability from the cell above it to the cell below.
        moved = density(own) * _between(ndtr((other - rho * own) / np.sqrt(1 - rho**2)), 1, last=1)
        cross = (moved * (cells[:-1] - cells[1:])).sum(axis=1)
        influence -= np.expand_dims(np.einsum("pat,tp->ap", on_own, cross), axis)
    return influence / np.maximum((tables * scores**2).sum(axis=(0, 1)), 1e-12)
