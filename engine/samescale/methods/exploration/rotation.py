"""Oblique rotation by gradient projection (Jennrich, 2002), from many starts at once.

With A the unrotated loadings and T a matrix whose columns have length 1, the pattern is L = A inv(T)' and the
factors' correlations are T'T. A criterion Q(L) has the gradient G = -(L' dQ/dL inv(T))' by T. Each step follows
the part of G that leaves the columns' lengths alone.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from samescale.arrays import Array
from samescale.progress import checkpoint

# From patterns (starts, items, factors): Q (starts), and dQ/dL.
Criterion = Callable[[Array], tuple[Array, Array]]
N_STARTS = 30
GEOMIN_EPSILON = 0.01
CONVERGED = 1e-9  # the squared length of the gradient
NEAR = 0.1  # of a target factor's squared loadings: a pattern that misses it by more gets further starts


@dataclass(frozen=True, eq=False, kw_only=True)
class Rotated:
    loadings: Array  # (items, factors) the pattern
    correlations: Array  # (factors, factors)
    converged: bool
    n_optima: int = 1  # that the starts reached

    def arranged(self, order: Array, signs: Array) -> Self:
        return type(self)(
            loadings=(self.loadings * signs)[:, order],
            correlations=(self.correlations * np.outer(signs, signs))[np.ix_(order, order)],
            converged=self.converged,
            n_optima=self.n_optima,
        )

    @property
    def explained(self) -> Array:
        """(factors) each one's share of the items' variance. They sum to the mean communality."""
        return np.diag(self.correlations @ self.loadings.T @ self.loadings) / len(self.loadings)


def _inner(first: Array, second: Array) -> Array:
    """(starts) the sums of their products."""
    return np.vecdot(first.reshape(len(first), -1), second.reshape(len(second), -1))


def oblimin(loadings: Array) -> tuple[Array, Array]:
    """With gamma 0, which is quartimin: Q = the sum over items and factors k != l of L_k^2 L_l^2 / 4."""
    squares = loadings**2
    others = squares @ (1 - np.eye(loadings.shape[2]))
    return _inner(squares, others) / 4, loadings * others


def geomin(loadings: Array) -> tuple[Array, Array]:
    """Q = the sum over items of the geometric mean of L^2 + epsilon."""
    squares = loadings**2 + GEOMIN_EPSILON
    means = np.exp(np.log(squares).mean(axis=2, keepdims=True))
    return means.sum(axis=(1, 2)), 2 / loadings.shape[2] * loadings / squares * means


CRITERIA = {"oblimin": oblimin, "geomin": geomin}


def rotate(unrotated: Array, criterion: Criterion) -> Rotated:
    """To simple structure."""
    n_factors = unrotated.shape[1]
    return _best(
        unrotated, criterion, np.concatenate([np.eye(n_factors)[None], _random(N_STARTS - 1, n_factors)])
    )


def rotate_to(unrotated: Array, target: Rotated) -> Rotated:
    """As close to the target's pattern as can be: Q = the sum of (L - target)^2 (Browne, 2001)."""

    def distance(loadings: Array) -> tuple[Array, Array]:
        gaps = loadings - target.loadings
        return (gaps**2).sum(axis=(1, 2)), 2 * gaps

    # The start gives the factors the target's correlations, and then turns them rigidly towards it.
    root = np.linalg.cholesky(target.correlations)
    left, _, right = np.linalg.svd(unrotated.T @ target.loadings @ root)
    start = left @ right @ root.T
    found = _best(unrotated, distance, np.array([start]))
    gaps = ((found.loadings - target.loadings) ** 2).sum(axis=0)
    if found.converged and (gaps < NEAR * (target.loadings**2).sum(axis=0)).all():
        return found
    return _best(unrotated, distance, np.concatenate([[start], _random(4, len(root))]))


def _random(count: int, size: int) -> Array:
    return np.linalg.qr(np.random.default_rng(0).standard_normal((count, size, size)))[0]


def _best(unrotated: Array, criterion: Criterion, turns: Array) -> Rotated:
    """`turns` (starts, factors, factors) are the starting T. Each has a step length of its own: Barzilai and
    Borwein's after a step that lowered Q, and else half of the last."""

    def evaluate(turns: Array) -> tuple[Array, Array]:
        inverses = np.linalg.inv(turns)
        loadings = unrotated @ inverses.mT
        values, by_loadings = criterion(loadings)
        gradients = -inverses.mT @ (by_loadings.mT @ loadings)
        return values, gradients - turns * np.vecdot(turns.mT, gradients.mT)[:, None]

    values, gradients = evaluate(turns)
    lengths = np.full(len(turns), 0.1)
    for _ in range(3000):
        checkpoint()
        slopes = _inner(gradients, gradients)
        enough = np.where(values > values.min(), CONVERGED / 2, 1e-12)  # only the best is polished
        if not len(active := np.flatnonzero(slopes > enough)):
            break
        before, uphill = turns[active], gradients[active]
        tried = before - lengths[active, None, None] * uphill
        tried /= np.sqrt(np.vecdot(tried.mT, tried.mT))[:, None]
        new_values, new_gradients = evaluate(tried)
        is_lower = new_values < values[active] - 1e-4 * lengths[active] * slopes[active] + 1e-13
        steps, changes = tried - before, new_gradients - uphill
        secant = np.abs(_inner(steps, changes)) / np.maximum(_inner(changes, changes), 1e-300)
        lengths[active] = np.where(is_lower, np.clip(secant, 1e-6, 100), lengths[active] / 2)
        moved = active[is_lower]
        turns[moved], values[moved] = tried[is_lower], new_values[is_lower]
        gradients[moved] = new_gradients[is_lower]
    converged, best = _inner(gradients, gradients) < CONVERGED, int(values.argmin())
    return Rotated(
        loadings=unrotated @ np.linalg.inv(turns[best]).T,
        correlations=turns[best].T @ turns[best],
        converged=bool(converged[best]),
        n_optima=1 + int((np.diff(np.sort(values[converged])) > 1e-6).sum()),
    )
