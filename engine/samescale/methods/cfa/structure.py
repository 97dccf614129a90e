"""One block's factor model: its parameter vector, the moments that it implies, and their derivatives.

Sigma = L Phi L' + Theta and mu = nu + L kappa. With the second-order loadings B and A = I + B, the factors
have Phi = A Psi A' and kappa = A alpha; without any, Psi and alpha are Phi and kappa themselves. Every
derivative of Sigma has the form u v' + v u'.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from samescale.arrays import Array
from samescale.model.parameters import Kind, Parameters


@dataclass(frozen=True, eq=False, kw_only=True)
class Matrices:
    """All have the block as their first axis."""

    loadings: Array  # (items, factors)
    intercepts: Array
    residuals: Array  # (items, items)
    factor_means: Array
    factor_covariances: Array
    paths: Array | None = None  # A (factors, factors), if there are second-order factors

    @cached_property
    def total_loadings(self) -> Array:
        """L A: the items' loadings on all factors, through any that lie between."""
        return self.loadings if self.paths is None else self.loadings @ self.paths

    @cached_property
    def item_factor_covariances(self) -> Array:
        return self.loadings @ self.factor_covariances

    @cached_property
    def covariances(self) -> Array:
        return self.item_factor_covariances @ self.loadings.mT + self.residuals

    @cached_property
    def means(self) -> Array:
        return self.intercepts + (self.loadings @ self.factor_means[:, :, None])[:, :, 0]


class Structure(Parameters):
    def __init__(
        self,
        *,
        members: Sequence[Sequence[int]],
        pairs: Sequence[tuple[int, int]],
        n_thresholds: Sequence[int],
        factor_pairs: Sequence[tuple[int, int]],
        higher_loadings: Sequence[tuple[int, int]] = (),
    ) -> None:
        """`members` lists each factor's items, of which a second-order one has none. `n_thresholds` is 0 for a
        continuous item."""
        items, factors = range(len(n_thresholds)), range(len(members))
        super().__init__(
            {
                Kind.LOADING: [(item, factor) for factor in factors for item in members[factor]],
                Kind.HIGHER_LOADING: higher_loadings,
                Kind.INTERCEPT: [(item, 0) for item in items],
                Kind.RESIDUAL: [(item, item) for item in items],
                Kind.RESIDUAL_COVARIANCE: pairs,
                Kind.MEAN: [(factor, 0) for factor in factors],
                Kind.VARIANCE: [(factor, factor) for factor in factors],
                Kind.COVARIANCE: factor_pairs,
                Kind.THRESHOLD: [(item, rank) for item in items for rank in range(n_thresholds[item])],
            }
        )
        self.residual_span = slice(self.span[Kind.RESIDUAL].start, self.span[Kind.RESIDUAL_COVARIANCE].stop)
        self.factor_span = slice(self.span[Kind.VARIANCE].start, self.span[Kind.COVARIANCE].stop)
        self._halves = np.where(
            self.of_kind(Kind.RESIDUAL, Kind.VARIANCE), 0.5, 1
        )  # u v' + v u' counts these twice

    def matrices(self, values: Array) -> Matrices:
        """From (blocks, P) values."""
        loadings = np.zeros((len(values), self.n_items, self.n_factors))
        loadings[:, *self.cells(self.span[Kind.LOADING])] = values[:, self.span[Kind.LOADING]]
        means = values[:, self.span[Kind.MEAN]]
        covariances, paths = self._symmetric(values, self.factor_span, self.n_factors), None
        if len(self.higher):
            span, paths = self.span[Kind.HIGHER_LOADING], np.tile(np.eye(self.n_factors), (len(values), 1, 1))
            paths[:, *self.cells(span)] = values[:, span]
            means, covariances = (paths @ means[:, :, None])[:, :, 0], paths @ covariances @ paths.mT
        return Matrices(
            loadings=loadings,
            intercepts=values[:, self.span[Kind.INTERCEPT]],
            residuals=self._symmetric(values, self.residual_span, self.n_items),
            factor_means=means,
            factor_covariances=covariances,
            paths=paths,
        )

    def _symmetric(self, values: Array, span: slice, size: int) -> Array:
        matrix = np.zeros((len(values), size, size))
        rows, columns = self.cells(span)
        matrix[:, rows, columns] = matrix[:, columns, rows] = values[:, span]
        return matrix

    def derivatives(self, model: Matrices) -> tuple[Array, Array, Array]:
        """U, V and D, each (blocks, items, P): parameter a moves Sigma by u v' + v u' and mu by d."""
        u, v, d = np.zeros((3, len(model.loadings), self.n_items, self.size))
        index = np.arange(self.size)
        span = self.span[Kind.LOADING]
        items, factors = self.cells(span)
        u[:, items, index[span]] = 1
        v[:, :, span] = model.item_factor_covariances[:, :, factors]
        d[:, items, index[span]] = model.factor_means[:, factors]
        span = self.span[Kind.HIGHER_LOADING]
        lower, higher = self.cells(span)
        u[:, :, span] = model.loadings[:, :, lower]
        v[:, :, span] = model.item_factor_covariances[:, :, higher]
        d[:, :, span] = model.loadings[:, :, lower] * model.factor_means[:, None, higher]
        d[:, :, self.span[Kind.INTERCEPT]] = np.eye(self.n_items)
        d[:, :, self.span[Kind.MEAN]] = model.total_loadings
        rows, columns = self.cells(self.residual_span)
        u[:, rows, index[self.residual_span]] = 1
        v[:, columns, index[self.residual_span]] = self._halves[self.residual_span]
        rows, columns = self.cells(self.factor_span)
        u[:, :, self.factor_span] = model.total_loadings[:, :, rows]
        v[:, :, self.factor_span] = model.total_loadings[:, :, columns] * self._halves[self.factor_span]
        return u, v, d

    def gradient(self, model: Matrices, by_covariance: Array, by_mean: Array) -> Array:
        """(blocks, P) u'Gv + d'g, for a function that changes by tr(G dSigma) / 2 + g'dmu.

        G is `by_covariance` (blocks, items, items), and g is `by_mean` (blocks, items).
        """
        gradient = np.zeros((len(by_covariance), self.size))
        by_loading, span = _by_loading(model, by_covariance, by_mean), self.span[Kind.HIGHER_LOADING]
        gradient[:, self.span[Kind.LOADING]] = by_loading[:, *self.cells(self.span[Kind.LOADING])]
        if len(self.higher):
            gradient[:, span] = (model.loadings.mT @ by_loading)[:, *self.cells(span)]
        gradient[:, self.span[Kind.INTERCEPT]] = by_mean
        gradient[:, self.span[Kind.MEAN]] = (by_mean[:, None, :] @ model.total_loadings)[:, 0]
        for span, matrix in (
            (self.residual_span, by_covariance),
            (self.factor_span, model.total_loadings.mT @ by_covariance @ model.total_loadings),
        ):
            gradient[:, span] = matrix[:, *self.cells(span)] * self._halves[span]
        return gradient

    def second_derivatives(self, model: Matrices, by_covariance: Array, by_mean: Array) -> Array:
        """(blocks, P, P) tr(G d2Sigma) / 2 + g'd2mu. It is 0 unless one of the two is a loading.

        A loading of either order moves L A by x y': x is its item's unit vector, or its first-order factor's
        loadings, and y is its factor's row of A.
        """
        first, second = self.span[Kind.LOADING], self.span[Kind.HIGHER_LOADING]
        span, n_blocks = slice(first.start, second.stop), len(by_covariance)
        items, factors = self.rows[first], self.columns[span]
        x = np.zeros((n_blocks, len(factors), self.n_items))
        x[:, np.arange(len(items)), items], x[:, second] = 1, model.loadings.mT[:, self.rows[second]]
        y = (np.eye(self.n_factors)[None] if model.paths is None else model.paths)[:, factors]
        weighted = x @ by_covariance
        upper = np.zeros((n_blocks, self.size, self.size))
        upper[:, span, span] = weighted @ x.mT * model.factor_covariances[:, factors[:, None], factors] / 2
        is_through = self.columns[first, None] == self.rows[second]
        by_loading = _by_loading(model, by_covariance, by_mean)
        upper[:, first, second] += by_loading[:, items[:, None], self.columns[second]] * is_through
        rows, columns = self.cells(self.factor_span)
        with_factors = weighted @ model.total_loadings
        mixed = with_factors[:, :, columns] * y[:, :, rows] + with_factors[:, :, rows] * y[:, :, columns]
        upper[:, span, self.factor_span] = mixed * self._halves[self.factor_span]
        upper[:, span, self.span[Kind.MEAN]] = x @ by_mean[:, :, None] * y
        rows = upper[:, span].copy()
        upper[:, :, span] += rows.mT
        return upper


def _by_loading(model: Matrices, by_covariance: Array, by_mean: Array) -> Array:
    """(blocks, items, factors) the gradient by every cell of L."""
    return by_covariance @ model.item_factor_covariances + by_mean[:, :, None] * model.factor_means[:, None, :]
