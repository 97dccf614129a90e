"""WLSMV: diagonally weighted least squares on thresholds and polychoric correlations (Muthén, 1984).

A block has S statistics s, with covariance Gamma, and P parameters. The model implies sigma: thresholds
(tau - mu) / SD and the correlations of the latent responses. A continuous item keeps its own scale, with -mu
for a threshold and its variance among the correlations. With W = (n - 1) / n / diag(Gamma),

    chi2 = (s - sigma)' W (s - sigma).

Every statistic is divided by its standard error, so that the Jacobian Delta = W^(1/2) dsigma/dtheta (S, P)
carries the weights. It is sparse. The information is Delta' Delta. A person's score is their influence on the
statistics times Delta, so that the meat is Delta' Gamma Delta.

Over time, the covariance of an item's residuals on two occasions moves one statistic alone, and fits it
exactly. Both are left out, which changes no other estimate, error or test, and saves most of the parameters.

Clusters and strata enter Gamma but not W, which would be unsteady if it came from few of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag

from samescale.arrays import Array, chunks, diagonal, outer
from samescale.estimation.fit import Fit, satorra_difference, scaled_difference_test
from samescale.estimation.hypotheses import ChiSquare, scaled_and_shifted
from samescale.estimation.optimiser import Point
from samescale.estimation.sandwich import Curvature, Sampling, Totals
from samescale.estimation.statistics import Answers, statistics
from samescale.estimation.threads import each
from samescale.estimation.ties import Ties
from samescale.methods.cfa.estimator import Estimator, NullModel
from samescale.methods.cfa.gamma import Gamma, Jacobians, block_influence
from samescale.methods.cfa.layout import Layout
from samescale.methods.cfa.modes import posterior_modes
from samescale.methods.cfa.structure import Matrices, Structure
from samescale.model.parameters import Kind
from samescale.progress import checkpoint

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
    deltas: Jacobians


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
        self._entries: dict[tuple[object, ...], tuple[Array, Array]] = {}

        def measure(b: int) -> tuple[Array, Array, Array, Totals]:
            found = statistics(answers[b], n_thresholds, sampling.weights(b))
            influence, errors = block_influence(found, sampling, b)
            return found.values, found.observed & (errors > 0), errors, influence

        values, observed, errors, influence = map(list, zip(*each(measure, range(len(answers)), self._cells)))
        self._statistics, is_observed = np.array(values), np.array(observed)
        inverse_errors = np.where(is_observed, 1 / np.array(errors), 0)
        self._root_weights = inverse_errors * np.sqrt(self.weights / self.n)[:, None]
        self._gamma = Gamma(influence, inverse_errors, sampling)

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

    def _nonzero(self, structure: Structure) -> tuple[Array, Array]:
        """The rows and columns of Delta that are not 0 at every point, row by row."""
        key = tuple(structure.places)
        if key not in self._entries:
            generic = structure.matrices(np.ones((1, structure.size)))
            u, v, d = (part[0] != 0 for part in structure.derivatives(generic))
            e = u & v & self._is_ordinal[:, None]
            of_thresholds = (d | e)[self._items]
            span = structure.span[Kind.THRESHOLD]
            of_thresholds[np.arange(self._n_thresholds), np.arange(span.start, span.stop)] = True
            found = [np.flatnonzero(of_thresholds)]
            for part in chunks(len(self._pairs[0]), structure.size, 2_000_000):
                i, j = (side[part] for side in self._pairs)
                moved = (u[i] & v[j]) | (v[i] & u[j]) | e[i] | e[j]
                found.append(np.flatnonzero(moved) + (len(self._items) + part.start) * structure.size)
            self._entries[key] = np.divmod(np.concatenate(found), structure.size)
        return self._entries[key]

    def _jacobians(
        self, structure: Structure, point: Point, *, weighted: bool = True
    ) -> list[sparse.csr_array]:
        """Each block's Delta (S, P).

        With u, v and d divided by the SDs, and e = u v the relative change of an SD, a threshold moves by
        -d_i - threshold x e_i, and a correlation by u_i v_j + v_i u_j - r_ij (e_i + e_j).
        """
        state, (rows, columns), n_statistics = point.state, self._nonzero(structure), self._statistics.shape[1]
        u, v, d = (part / state.sds[:, :, None] for part in structure.derivatives(state.model))
        e = u * v * self._is_ordinal[:, None]
        split = np.searchsorted(rows, len(self._items))
        i, a = self._items[rows[:split]], columns[:split]
        is_tau = structure.of_kind(Kind.THRESHOLD)[a]
        of_thresholds = is_tau / state.sds[:, i] - d[:, i, a] - state.implied[:, rows[:split]] * e[:, i, a]
        i, j = (
            side[rows[split:] - len(self._items)] * structure.size + columns[split:] for side in self._pairs
        )
        u, v, e = (part.reshape(len(part), -1) for part in (u, v, e))
        of_pairs = u[:, i] * v[:, j] + v[:, i] * u[:, j] - state.implied[:, rows[split:]] * (e[:, i] + e[:, j])
        entries = np.hstack([of_thresholds, of_pairs])
        entries *= self._root_weights[:, rows] if weighted else self._root_weights[:, rows] > 0
        starts = np.searchsorted(rows, np.arange(n_statistics + 1))
        return [sparse.csr_array((own, columns, starts), (n_statistics, structure.size)) for own in entries]

    def information(self, structure: Structure, point: Point) -> Array:
        return _products(*[self._jacobians(structure, point)] * 2)

    def curvature(self, structure: Structure, point: Point) -> Curvature:
        deltas = self._jacobians(structure, point)
        information, meat = _products(deltas, deltas), self._gamma.between(deltas)
        return _Curvature(
            for_errors=information,
            for_tests=information,
            meat=self._gamma.for_errors(meat),
            corrected_meat=meat,
            deltas=deltas,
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
        assert isinstance(curvature, _Curvature) and curvature.meat_for_tests
        if fit.inverse is None:
            return np.nan
        trace, of_square = self._gamma.residual_traces(fit.inverse, curvature.meat_for_tests, curvature.deltas)
        of_square = self.sampling.reference.trace_of_square(of_square, trace, df)
        return scaled_and_shifted(self.chi2(fit), df, trace, of_square)

    def scaled_difference(self, structure: Structure, restricted: Fit, free: Fit) -> ChiSquare:
        """Satorra (2000), at the freer model's solution.

        The restricted model's directions are carried there by regressing its Jacobian on that of the freer
        model (Asparouhov & Muthén, 2006). With A (free parameters, df) their orthogonal complement, the
        statistic's weights are the eigenvalues of inv(A' C A) A' C B C A.
        """
        statistic, df = self.chi2(restricted) - self.chi2(free), self.df(restricted) - self.df(free)
        ties, meat = free.ties, free.curvature.meat_for_tests
        if max(ties.n_free, 2 * structure.size) > MAX_DENSE or meat is None:
            return satorra_difference(statistic, restricted=restricted, free=free, at=restricted, shifted=True)
        if statistic < -1e-3:
            return ChiSquare.of(statistic, df)
        large, small = (self._jacobians(structure, fit.point, weighted=False) for fit in (free, restricted))
        carried = np.linalg.solve(
            _dense(_products(large, large), ties, ties), _dense(_products(large, small), ties, restricted.ties)
        )
        constraints = np.linalg.qr(carried, mode="complete")[0][:, -df:]
        responses = np.linalg.solve(_dense(free.curvature.for_tests, ties, ties), constraints)  # C A
        whole_meat = (
            _dense(meat.blocks, ties, ties) + _gathered(meat.left, ties) @ _gathered(meat.right, ties).T
        )
        weights = np.linalg.solve(constraints.T @ responses, responses.T @ whole_meat @ responses)
        of_square = float((weights * weights.T).sum())
        return scaled_difference_test(statistic, df, np.trace(weights), of_square, self.sampling.reference)

    def factor_scores(self, structure: Structure, values: Array, like: Point) -> list[Array]:
        return each(
            lambda b: posterior_modes(structure, values[b], self._answers[b]), range(len(self.n)), self._cells
        )


def _products(left: Sequence[sparse.csr_array], right: Sequence[sparse.csr_array]) -> Array:
    """(blocks, P, P) each block's left' right."""
    products = np.zeros((len(left), left[0].shape[1], right[0].shape[1]))
    for first, second, product in zip(left, right, products):
        checkpoint()
        (first.T.tocsr() @ second).toarray(out=product)
    return products


def _gathered(columns: Array, ties: Ties) -> Array:
    """(blocks, P, k) over slots, summed into the free parameters: the shared ones, then each block's own."""
    return np.vstack([ties.gather(columns).sum(axis=0), columns[ties.is_own]])


def _dense(blocks: Array, left: Ties, right: Ties) -> Array:
    """A block-diagonal matrix over slots (blocks, P, P), summed into the free parameters of two sets of
    ties."""
    shared_rows, shared_columns = left.gather(blocks), right.gather(blocks.mT).mT
    top = [rows[:, is_own] for rows, is_own in zip(shared_rows, right.is_own)]
    own = [block[rows][:, columns] for block, rows, columns in zip(blocks, left.is_own, right.is_own)]
    corner = left.gather(shared_columns).sum(axis=0)
    return np.block([[corner, np.hstack(top)], [shared_columns[left.is_own], block_diag(*own)]])
