"""WLSMV: diagonally weighted least squares on thresholds and polychoric correlations (Muthén, 1984).

A block has S statistics s, with covariance Gamma, and P parameters. The model implies sigma: thresholds
(tau - mu) / SD and the correlations of the latent responses. A continuous item keeps its own scale, with -mu
for a threshold and its variance among the correlations. With W = (n - 1) / n / diag(Gamma),

    chi2 = (s - sigma)' W (s - sigma).

Every statistic is divided by its standard error, so that the Jacobian Delta = W^(1/2) dsigma/dtheta (S, P)
carries the weights (jacobian.py). The information is Delta' Delta. A person's score is their influence on the
statistics times Delta, so that the meat is Delta' Gamma Delta.

Over time, the covariance of an item's residuals on two occasions moves one statistic alone, and fits it
exactly. Both are left out, which changes no other estimate, error or test, and saves most of the parameters.

Clusters and strata enter Gamma but not W, which would be unsteady if it came from few of them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import block_diag, lu, solve_triangular

from samescale.arrays import Array, diagonal, outer
from samescale.estimation.fit import Fit, difference_from_constraining, satorra_difference
from samescale.estimation.hypotheses import ChiSquare, scaled_and_shifted
from samescale.estimation.optimiser import Point
from samescale.estimation.sandwich import Curvature, Sampling, Totals
from samescale.estimation.statistics import Answers, statistics
from samescale.estimation.threads import each
from samescale.estimation.ties import Ties
from samescale.methods.cfa.estimator import Estimator, NullModel
from samescale.methods.cfa.gamma import Gamma, Projection, block_influence
from samescale.methods.cfa.jacobian import Jacobian, Pattern
from samescale.methods.cfa.layout import Layout
from samescale.methods.cfa.modes import posterior_modes
from samescale.methods.cfa.structure import Matrices, Structure
from samescale.model.parameters import Kind, Place

# Beyond this many free parameters a difference test is scaled at one solution, which needs no dense matrix.
MAX_DENSE = 1500


@dataclass(frozen=True, eq=False, kw_only=True)
class _State:
    model: Matrices
    sds: Array  # (blocks, items) of the latent responses; 1 for a continuous item
    correlations: Array  # (blocks, items, items)
    implied: Array  # (blocks, S) sigma
    chi_squares: Array  # (blocks)


@dataclass(frozen=True, eq=False, kw_only=True)
class _Curvature(Curvature):
    projection: Projection


class LeastSquares(Estimator):
    robust = shifts = True

    def __init__(
        self, answers: Sequence[Answers], layout: Layout, sampling: Sampling, scaling: tuple[Array, Array]
    ) -> None:
        """`scaling` holds the centres and scales by which the continuous items were standardised."""
        self._answers, self.sampling, (self.centres, self.scales) = answers, sampling, scaling
        n_thresholds = np.tile(layout.n_thresholds, layout.n_occasions)
        self._is_ordinal, size = n_thresholds > 0, len(n_thresholds)
        self.n = np.array([len(own.codes) for own in answers])
        self.weights, self._cells = self.n - 1, int(self.n.sum()) * size**2

        # The statistics: the thresholds, the continuous items' means and variances, and the pairs.
        continuous, (first, second) = np.flatnonzero(n_thresholds == 0), np.triu_indices(size, 1)
        self._n_thresholds = int(n_thresholds.sum())
        self._items = np.concatenate([np.repeat(np.arange(size), n_thresholds), continuous])
        self._pairs = np.concatenate([continuous, first]), np.concatenate([continuous, second])
        self._patterns: dict[tuple[Place, ...], Pattern] = {}

        def measure(b: int) -> tuple[Array, Array, Array, Totals]:
            found = statistics(answers[b], n_thresholds, sampling.weights(b))
            influence, errors = block_influence(found, sampling, b)
            return found.values, found.observed & (errors > found.least_errors), errors, influence

        values, observed, errors, influence = map(list, zip(*each(measure, range(len(answers)), self._cells)))
        self._statistics, is_observed = np.array(values), np.array(observed)
        inverse_errors = np.where(is_observed, 1 / np.array(errors), 0)
        self._root_weights = inverse_errors * np.sqrt(self.weights / self.n)[:, None]
        self._gamma = Gamma(influence, inverse_errors, sampling, n_first=len(self._items))

        split = len(self._items)
        self.n_moments = int(is_observed.sum())
        self.thresholds = self._statistics[:, : self._n_thresholds]
        self.means = np.zeros((len(answers), size))
        self.means[:, continuous] = -self._statistics[:, self._n_thresholds : split]
        self.covariances = self._symmetric(self._statistics[:, split:]) + np.diag(self._is_ordinal)
        self.covered = self._symmetric(is_observed[:, split:]) > 0
        self.covered[:, np.arange(size), np.arange(size)] = layout.received.reshape(len(answers), -1)
        self.null = self._independence(is_observed, slice(split + len(continuous), None))

        item = np.arange(size) % len(layout.n_thresholds)
        self._is_lagged = (item[:, None] == item) & ~np.eye(size, dtype=bool) & self.covered
        lagged = split + np.flatnonzero(self._is_lagged.any(axis=0)[self._pairs])
        self.n_implicit = int(is_observed[:, lagged].sum())
        self.n_moments -= self.n_implicit
        self._root_weights[:, lagged] = 0
        self._gamma.leave_out(lagged)

    def _independence(self, observed: Array, pairs: slice) -> NullModel:
        """It has no correlations, so that its misfit is the weighted correlations themselves."""
        chi2 = float(((self._statistics * self._root_weights)[:, pairs] ** 2).sum())
        df, (trace, of_square) = int(observed[:, pairs].sum()), self._gamma.traces_without(pairs.start)
        of_square = self.sampling.reference.trace_of_square(of_square, trace, df)
        return NullModel(
            test=ChiSquare.of(chi2, df),
            scaled=ChiSquare.of(scaled_and_shifted(chi2, df, trace, of_square), df),
            invariant=ChiSquare.unavailable(0, "means and variances are not modelled"),
        )

    def _symmetric(self, pairs: Array) -> Array:
        """(blocks, items, items) from (blocks, pairs)."""
        matrices = np.zeros((len(pairs), len(self._is_ordinal), len(self._is_ordinal)))
        matrices[:, *self._pairs] = matrices[:, *self._pairs[::-1]] = pairs
        return matrices

    def evaluate(self, structure: Structure, values: Array, like: Point | None = None) -> Point | None:
        """-chi2 / 2, whose gradient by sigma is W (s - sigma). The chain rule takes that back through the
        standardisation, to Sigma and mu."""
        model, items, identity = structure.matrices(values), self._items, np.eye(structure.n_items)
        if not (diagonal(model.covariances) > 0).all():
            return None
        sds = np.where(self._is_ordinal, np.sqrt(diagonal(model.covariances)), 1.0)
        correlations = model.covariances / outer(sds)
        span, taus = structure.span[Kind.THRESHOLD], np.zeros((len(values), len(items)))
        taus[:, : self._n_thresholds] = values[:, span]
        thresholds = (taus - model.means[:, items]) / sds[:, items]
        implied = np.hstack([thresholds, correlations[:, *self._pairs]])
        residuals = (self._statistics - implied) * self._root_weights

        by_threshold, by_pair = np.hsplit(residuals * self._root_weights, [len(items)])
        by_correlation = self._symmetric(by_pair) * (1 + identity)
        by_log_sd = -(by_correlation * correlations).sum(axis=2) - (by_threshold * thresholds) @ identity[items]
        by_covariance = (by_correlation + identity * (by_log_sd * self._is_ordinal)[:, None, :]) / outer(sds)
        gradient = structure.gradient(model, by_covariance, by_mean=-(by_threshold @ identity[items]) / sds)
        gradient[:, span] = (by_threshold / sds[:, items])[:, : self._n_thresholds]
        chi_squares = (residuals**2).sum(axis=1)
        if not np.isfinite(chi_squares.sum()):
            return None
        state = _State(
            model=model, sds=sds, correlations=correlations, implied=implied, chi_squares=chi_squares
        )
        return Point(values=values, value=-chi_squares.sum() / 2, gradient=gradient, state=state)

    def _jacobian(self, structure: Structure, point: Point, *, weighted: bool = True) -> Jacobian:
        if (key := tuple(structure.places)) not in self._patterns:
            self._patterns[key] = Pattern(structure, self._items, self._pairs, self._is_ordinal)
        return self._patterns[key].at(
            point.state.model,
            point.values,
            sds=point.state.sds,
            thresholds=point.state.implied[:, : len(self._items)],
            weights=self._root_weights if weighted else self._root_weights > 0,
        )

    def information(self, structure: Structure, point: Point) -> Array:
        jacobian = self._jacobian(structure, point)
        return jacobian.products(jacobian)

    def curvature(self, structure: Structure, point: Point) -> Curvature:
        jacobian = self._jacobian(structure, point)
        information, projection = jacobian.products(jacobian), self._gamma.along(jacobian)
        meat = self._gamma.between(projection)
        return _Curvature(
            for_errors=information,
            for_tests=information,
            meat=self._gamma.for_errors(meat),
            corrected_meat=meat,
            projection=projection,
        )

    def chi_squares(self, point: Point) -> Array:
        return point.state.chi_squares

    def implied_covariances(self, point: Point) -> Array:
        return np.where(self._is_lagged, self.covariances, point.state.correlations)

    def residuals(self, point: Point) -> Array:
        model = point.state.model
        lagged = self.covariances * outer(point.state.sds) - model.covariances
        return np.where(self._is_lagged, lagged, model.residuals)

    def implied_means(self, point: Point) -> None:
        return None

    def loglik(self, point: Point) -> float:
        return np.nan

    def scaled(self, fit: Fit) -> float:
        """Asparouhov and Muthén (2010)."""
        curvature, df = fit.curvature, self.df(fit)
        assert isinstance(curvature, _Curvature)
        if fit.inverse is None:
            return np.nan
        trace, of_square = self._gamma.residual_traces(fit.inverse, fit.traces, curvature.projection)
        of_square = self.sampling.reference.trace_of_square(of_square, trace, df)
        return scaled_and_shifted(self.chi2(fit), df, trace, of_square)

    def scaled_difference(self, structure: Structure, restricted: Fit, free: Fit) -> ChiSquare:
        """Satorra (2000), at the freer model's solution.

        The restricted model's directions are carried there by regressing its Jacobian R on that of the freer
        model, F (Asparouhov & Muthén, 2006). The constraints are their orthogonal complement, which is F'F N
        for a basis N of the null space of R'F.
        """
        statistic, df = self.chi2(restricted) - self.chi2(free), self.df(restricted) - self.df(free)
        if max(free.ties.n_free, 2 * structure.size) > MAX_DENSE:
            return satorra_difference(statistic, restricted=restricted, free=free, at=restricted, shifted=True)
        if statistic < -1e-3:
            return ChiSquare.of(statistic, df)
        large, small = (self._jacobian(structure, fit.point, weighted=False) for fit in (free, restricted))
        basis = _left_null_space(_dense(large.products(small), free.ties, restricted.ties))
        directions = np.zeros((*free.ties.free.shape, basis.shape[1]))
        directions[free.ties.is_tied] = basis[free.ties.rows[free.ties.is_tied]]
        directions[free.ties.is_own] = basis[free.ties.n_shared :]
        return difference_from_constraining(statistic, free, large.products(large) @ directions, shifted=True)

    def factor_scores(self, structure: Structure, values: Array, like: Point) -> Callable[[], list[Array]]:
        return partial(_modes_of_blocks, structure, values, self._answers)


def _modes_of_blocks(structure: Structure, values: Array, answers: Sequence[Answers]) -> list[Array]:
    cells = sum(own.codes.size for own in answers) * structure.n_items
    return each(lambda b: posterior_modes(structure, values[b], answers[b]), range(len(answers)), cells)


def _left_null_space(matrix: Array) -> Array:
    """(n, n - m) columns N with N'X = 0, for (n, m) X of full rank. With its rows permuted, X = [L1; L2] U."""
    order, lower, _ = lu(matrix, p_indices=True, overwrite_a=True, check_finite=False)
    square, rest = np.split(lower, [matrix.shape[1]])
    solved = solve_triangular(square, rest.T, trans="T", lower=True, unit_diagonal=True, check_finite=False)
    return np.vstack([-solved, np.eye(len(rest))])[order]


def _dense(blocks: Array, left: Ties, right: Ties) -> Array:
    """A block-diagonal matrix over slots (blocks, P, P), summed into the free parameters of two sets of
    ties: the shared ones, then each block's own."""
    shared_rows, shared_columns = left.gather(blocks), right.gather_columns(blocks)
    top = [rows[:, is_own] for rows, is_own in zip(shared_rows, right.is_own)]
    own = [block[rows][:, columns] for block, rows, columns in zip(blocks, left.is_own, right.is_own)]
    corner = left.gather(shared_columns).sum(axis=0)
    return np.block([[corner, np.hstack(top)], [shared_columns[left.is_own], block_diag(*own)]])
