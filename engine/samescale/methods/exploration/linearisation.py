"""How an ML solution moves with the correlations, which gives its standard errors and its scaled test.

With A the unrotated loadings, B = inv(Psi) A inv(A' inv(Psi) A) and Omega = inv(Psi) (I - A B'), a small change
dR moves the uniquenesses by

    dPsi = inv(Omega * Omega) diag(Omega dR Omega),

and the loadings by (dR - dPsi) B, apart from a rotation. It adds tr((Omega (dR - dPsi))^2) / 2 to the
discrepancy. Each person's influence on R is such a change, so the sandwich gives the variances.
"""

from typing import NamedTuple

import numpy as np

from samescale.arrays import Array, chunks, outer
from samescale.estimation.sandwich import Sampling, Scores
from samescale.methods.exploration.correlations import Correlations
from samescale.methods.exploration.extraction import Extraction


class _Changes(NamedTuple):
    """Each person's. The people come last, so that the pairs are placed by copying whole rows."""

    of_correlations: Array  # (items, items, people) dR
    times_b: Array  # (items, factors, people) dR B
    of_uniquenesses: Array  # (items, people) dPsi


class Linearisation:
    def __init__(self, fit: Extraction, correlations: Correlations, sampling: Sampling, block: int) -> None:
        self._correlations, self._sampling, self._block = correlations, sampling, block
        n_items, n_factors = fit.loadings.shape
        self._psi, sds = fit.uniquenesses[:, None], np.sqrt(fit.uniquenesses)[:, None]
        self._b, self._c = np.linalg.pinv(fit.loadings / sds).T / sds, fit.loadings / self._psi
        self._root = np.linalg.svd(fit.loadings / sds)[0][:, n_factors:] / sds  # of Omega
        moving = np.ix_(~fit.heywood, ~fit.heywood)  # a uniqueness on its bound stays there
        self._to_uniquenesses = np.zeros((n_items, n_items))
        self._to_uniquenesses[moving] = np.linalg.pinv((self._root @ self._root.T)[moving] ** 2, hermitian=True)
        first, second = np.triu_indices(n_items, 1)
        self._pair = np.zeros((n_items, n_items), dtype=int)
        self._pair[first, second] = self._pair[second, first] = np.arange(len(first))

    def _changes(self, on_pairs: Array) -> _Changes:
        """From (people, pairs i < j). With C = inv(Psi) A, Omega is inv(Psi) - C B', and dR has no diagonal. So

        diag(Omega dR Omega) = diag(C (B' dR B) C') - 2 inv(Psi) diag(dR B C').
        """
        n_items, n_people = len(self._pair), len(on_pairs)
        of_correlations = on_pairs.T.take(self._pair, axis=0)
        of_correlations[np.diag_indices(n_items)] = 0
        times_b = self._b.T @ of_correlations
        between_bs = (self._b.T @ times_b.reshape(n_items, -1)).reshape(-1, n_people)
        diagonal = outer(self._c).reshape(n_items, -1) @ between_bs
        diagonal -= 2 * np.vecmat(self._c, times_b) / self._psi
        return _Changes(of_correlations, times_b, of_uniquenesses=self._to_uniquenesses @ diagonal)

    def loading_variances(self, contrasts: Array, turn: Array) -> Array:
        """(items, factors) of `contrasts` A `turn`, where the contrasts' rows are orthogonal to A."""

        def scores() -> Scores:
            for people, on_pairs in self._influence():
                changes = self._changes(on_pairs)
                moved = turn.T @ (changes.times_b - self._b[:, :, None] * changes.of_uniquenesses[:, None])
                yield people, (contrasts @ moved.reshape(len(moved), -1)).reshape(-1, len(on_pairs)).T

        return self._variances(scores()).reshape(len(contrasts), -1)

    def expected_discrepancy(self) -> float:
        """If the model holds. Over df / n it is Satorra and Bentler's scaling factor."""

        def scores() -> Scores:
            for people, on_pairs in self._influence():
                reduced, _, of_uniquenesses = self._changes(on_pairs)
                reduced[np.diag_indices(len(reduced))] = -of_uniquenesses
                on_the_left = np.tensordot(self._root.T, reduced, axes=1)
                yield people, (self._root.T @ on_the_left).reshape(-1, len(on_pairs)).T

        return float(self._variances(scores()).sum() / 2)

    def _influence(self) -> Scores:
        return self._correlations.influence() if self._correlations.influence else self._under_normality()

    def _variances(self, scores: Scores) -> Array:
        return self._sampling.variances(self._block, scores)

    def _under_normality(self) -> Scores:
        """Without raw data: changes that have the covariances of normal-theory correlations. With R = C C', the
        covariance matrix moves by (c_a c_b' + c_b c_a') / sqrt(n) for a < b, and by sqrt(2 / n) c_a c_a'."""
        matrix = self._correlations.matrix
        columns, (a, b) = np.linalg.cholesky(matrix).T, np.triu_indices(len(matrix))
        first, second = np.triu_indices(len(matrix), 1)
        for part in chunks(len(a), matrix.size):
            x, y = columns[a[part]], columns[b[part]]
            on_pairs = x[:, first] * y[:, second] + y[:, first] * x[:, second]
            on_pairs -= matrix[first, second] * ((x * y)[:, first] + (x * y)[:, second])
            yield part, on_pairs / np.sqrt(self._correlations.n * (1 + (a == b)[part]))[:, None]
