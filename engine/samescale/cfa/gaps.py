"""One block's rows under full-information ML: the E-step, casewise scores and the observed information.

With W the inverse of Sigma and m a row's missing items, the gaps have conditional covariance
C = inv(W_mm), so each pattern costs only the inverse of a matrix as small as its number of gaps.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from samescale.arrays import Array, chunks, distinct_rows, outer
from samescale.estimation.optimiser import Point, Solver, maximise
from samescale.progress import checkpoint

LOG_2PI = float(np.log(2 * np.pi))


@dataclass(frozen=True, eq=False)
class Batch:
    """Rows that have the same number of gaps, sorted by pattern."""

    rows: Array  # (n) positions in the block
    responses: Array  # (n, items), 0 at the gaps
    missing: Array  # (patterns, gaps) the missing items
    pattern: Array  # (n)
    counts: Array  # (patterns)

    def fill(self, means: Array, precision: Array) -> tuple[Array, Array]:
        """Deviations from `means` with each gap at its expectation (n, items), and C (patterns, gaps, gaps)."""
        deviations = self.responses - means
        conditional = np.linalg.inv(precision[self.missing[:, :, None], self.missing[:, None, :]])
        if self.missing.size:
            gaps = np.arange(len(deviations))[:, None], self.missing[self.pattern]
            deviations[gaps] = 0
            deviations[gaps] = -np.einsum(
                "nij,nj->ni", conditional[self.pattern], (deviations @ precision)[gaps]
            )
        return deviations, conditional


class Gaps:
    def __init__(self, responses: Array) -> None:
        self.n, self.size = responses.shape
        absent = np.isnan(responses)
        self.upper = np.triu_indices(self.size)
        answered = (~absent).astype(float)
        coverage = answered.T @ answered > 0
        self.covered = np.concatenate([np.diag(coverage), coverage[self.upper]])  # of the means and covariances
        _, pattern, _ = distinct_rows(np.packbits(absent, axis=1))
        n_gaps = absent.sum(axis=1)
        self.n_gaps = int(n_gaps.sum())
        order = np.lexsort((pattern, n_gaps))
        self.batches = []
        for rows in np.split(order, np.flatnonzero(np.diff(n_gaps[order])) + 1):
            for part in chunks(len(rows), self.size**2, 3_000_000):
                some = rows[part]
                _, first, local, counts = np.unique(
                    pattern[some], return_index=True, return_inverse=True, return_counts=True
                )
                missing = absent[some[first]].nonzero()[1].reshape(len(first), n_gaps[some[0]])
                self.batches.append(Batch(some, np.nan_to_num(responses[some]), missing, local, counts))

    def expect(self, means: Array, precision: Array) -> tuple[Array, Array, float]:
        """The expected mean deviation and mean cross-product about `means`, and what the observed-data
        deviance adds to the complete-data deviance at those moments."""
        total, products = np.zeros(self.size), np.zeros((self.size, self.size))
        extra = -self.n_gaps * (1 + LOG_2PI)
        for batch in self.batches:
            deviations, conditional = batch.fill(means, precision)
            total += deviations.sum(axis=0)
            products += deviations.T @ deviations
            cells = batch.missing[:, :, None] * self.size + batch.missing[:, None, :]
            weighted = conditional * batch.counts[:, None, None]
            products += np.bincount(cells.ravel(), weighted.ravel(), self.size**2).reshape(products.shape)
            extra -= batch.counts @ np.linalg.slogdet(conditional)[1]
        return total / self.n, products / self.n, float(extra)

    def weighted_deviations(self, means: Array, precision: Array) -> Array:
        """(n, items) inv(Sigma_oo) (y_o - mu_o) for each row, with zeros at its gaps."""
        weighted = np.empty((self.n, self.size))
        for batch in self.batches:
            weighted[batch.rows] = batch.fill(means, precision)[0] @ precision
        return weighted

    def _pieces(self, means: Array, precision: Array) -> Iterator[tuple[Batch, Array, Array]]:
        """Per batch a = W r (n, items), and each pattern's own precision W - WCW as (patterns, pairs)."""
        flat = self.upper[0] * self.size + self.upper[1]
        for batch in self.batches:
            checkpoint()
            deviations, conditional = batch.fill(means, precision)
            rows = precision[batch.missing]
            own = (precision - rows.mT @ conditional @ rows).reshape(len(rows), -1)
            yield batch, deviations @ precision, own.take(flat, axis=1)

    def curvature(self, means: Array, precision: Array, u: Array, v: Array, d: Array) -> tuple[Array, Array]:
        """The observed information without the structure's own bend, and the scores' outer product (P, P)."""
        rows, columns = self.upper
        moves = u[rows] * v[columns] + v[rows] * u[columns]
        information = _Information(self.size)
        meat = np.zeros((u.shape[1], u.shape[1]))
        for batch, weighted, own in self._pieces(means, precision):
            information.add(batch, weighted, own)
            expected = own @ (moves * np.where(rows == columns, 0.5, 1)[:, None])
            scores = (weighted @ u) * (weighted @ v) + weighted @ d - expected[batch.pattern]
            meat += scores.T @ scores
        jacobian = np.vstack([d, moves * np.where(rows == columns, 0.5, 1)[:, None]])
        return jacobian.T @ information.total() @ jacobian, meat

    def saturated_trace(self, means: Array, covariances: Array) -> float:
        """tr(inv(A) B) of the unrestricted model, for the Yuan-Bentler scaling factor."""
        information = _Information(self.size)
        meat = np.zeros((len(self.covered), len(self.covered)))
        for batch, weighted, own in self._pieces(means, np.linalg.inv(covariances)):
            scores = np.hstack([weighted, information.add(batch, weighted, own) - own[batch.pattern]])
            meat += scores.T @ scores
        covered = np.ix_(self.covered, self.covered)
        try:
            factor = cho_factor(information.total()[covered], overwrite_a=True)
        except np.linalg.LinAlgError:
            return np.nan
        return float(np.trace(cho_solve(factor, meat[covered], overwrite_b=True)))

    def saturate(self, means: Array, variances: Array) -> tuple[Array, Array, float] | None:
        """The unrestricted means, covariances and log-likelihood, by EM steps that BFGS accelerates."""

        def evaluate(values: Array) -> Point | None:
            try:
                log_determinant = 2 * np.log(np.diag(np.linalg.cholesky(values[1:]))).sum()
            except np.linalg.LinAlgError:
                return None
            precision = np.linalg.inv(values[1:])
            shift, products, extra = self.expect(values[0], precision)
            deviance = self.n * (log_determinant + np.vdot(precision, products) + self.size * LOG_2PI) + extra
            slope = precision @ products @ precision - precision
            return Point(values, -deviance / 2, self.n * np.vstack([precision @ shift, (slope + slope.T) / 4]))

        def em_step(point: Point) -> Solver:
            sigma = point.values[1:]

            def solve(gradient: Array) -> Array:
                step = sigma @ gradient[1:] @ sigma
                return np.vstack([sigma @ gradient[0], step + step.T]) / self.n

            return solve

        def collapsed(values: Array) -> bool:
            return bool(np.linalg.eigvalsh(values[1:] / outer(np.sqrt(np.diag(values[1:]))))[0] < 1e-7)

        start = evaluate(np.vstack([means, np.diag(variances)]))
        optimum = (
            maximise(evaluate, em_step, start, far=0.02, runaway=collapsed, max_iterations=600)
            if start
            else None
        )
        if optimum is None or not optimum.converged:
            return None
        return optimum.point.values[0], optimum.point.values[1:], optimum.point.value


class _Information:
    """The observed information on the means and the pairs (i <= j), where a pair moves Sigma by
    e_i e_j' + e_j e_i'. A row with precision W adds tr(dSigma W dSigma X) with X = a a' - W / 2."""

    def __init__(self, size: int) -> None:
        self.rows, self.columns = np.triu_indices(size)
        self.pair = np.zeros((size, size), dtype=np.int32)
        self.pair[self.rows, self.columns] = self.pair[self.columns, self.rows] = np.arange(len(self.rows))
        self.means = np.zeros(len(self.rows))
        self.cross = np.zeros((len(self.rows), size))
        self.products = np.zeros((len(self.rows), len(self.rows)))

    def add(self, batch: Batch, weighted: Array, own: Array) -> Array:
        """Returns each row's a a' as (n, pairs)."""
        squares = weighted.take(self.rows, axis=1) * weighted.take(self.columns, axis=1)
        starts = np.cumsum(batch.counts) - batch.counts
        self.means += batch.counts @ own
        self.cross += own.T @ np.add.reduceat(weighted, starts)
        self.products += own.T @ (np.add.reduceat(squares, starts) - own * batch.counts[:, None] / 2)
        return squares

    def total(self) -> Array:
        pair, rows, columns, size = self.pair, self.rows, self.columns, len(self.pair)
        products = self.products + self.products.T
        total = np.empty((size + len(rows), size + len(rows)))
        total[:size, :size] = self.means[pair]
        total[:size, size:] = self.cross[pair[:, rows], columns] + self.cross[pair[:, columns], rows]
        total[size:, :size] = total[:size, size:].T
        for part in chunks(len(rows), len(rows)):
            i, j = pair[rows[part]], pair[columns[part]]
            total[size:, size:][part] = (
                products[j[:, rows], i[:, columns]] + products[j[:, columns], i[:, rows]]
            )
        return total
