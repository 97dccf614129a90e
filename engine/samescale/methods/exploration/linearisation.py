"""How an ML solution moves with the correlations, which gives its standard errors and its scaled test.

With A the unrotated loadings, B = inv(Psi) A inv(A' inv(Psi) A) and Omega = inv(Psi) (I - A B'), a small change
dR moves the uniquenesses by

    dPsi = inv(Omega * Omega) diag(Omega dR Omega),

and the loadings by (dR - dPsi) B, apart from a rotation. It adds tr((Omega (dR - dPsi))^2) / 2 to the
discrepancy. Each person's influence on R is such a change, so the sandwich gives the variances.
"""

import numpy as np
from scipy import sparse

from samescale.arrays import Array, chunks
from samescale.estimation.sandwich import Sampling, Scores
from samescale.methods.exploration.correlations import Correlations
from samescale.methods.exploration.extraction import Extraction


class Linearisation:
    def __init__(self, fit: Extraction, correlations: Correlations, sampling: Sampling, block: int) -> None:
        self._correlations, self._sampling, self._block = correlations, sampling, block
        n_items, n_factors = fit.loadings.shape
        sds = np.sqrt(fit.uniquenesses)[:, None]
        self._b = np.linalg.pinv(fit.loadings / sds).T / sds
        self._root = np.linalg.svd(fit.loadings / sds)[0][:, n_factors:] / sds  # of Omega
        omega = self._root @ self._root.T
        first, second = np.triu_indices(n_items, 1)
        moving = np.flatnonzero(~fit.heywood)  # a uniqueness on its bound stays there
        self._to_uniquenesses = np.zeros((len(first), n_items))
        self._to_uniquenesses[:, moving] = (2 * omega[first] * omega[second])[:, moving] @ np.linalg.pinv(
            omega[np.ix_(moving, moving)] ** 2, hermitian=True
        )
        self._places = np.diag(len(first) + np.arange(n_items))
        self._places[first, second] = self._places[second, first] = np.arange(len(first))

    def reduced(self, changes: Array) -> Array:
        """dR - dPsi (changes, items, items), from changes of the pairs i < j."""
        return np.hstack([changes, -changes @ self._to_uniquenesses]).take(self._places, axis=1)

    def loading_variances(self, contrasts: Array, turn: Array) -> Array:
        """(items, factors) of `contrasts` A `turn`, where the contrasts' rows are orthogonal to A."""
        weights = self._b @ turn
        (n_items, n_factors), (first, second) = weights.shape, np.triu_indices(len(weights), 1)
        # A pair's change adds each item's weights to the other's row of dR B.
        rows = np.column_stack([first, second])[:, :, None] * n_factors + np.arange(n_factors)
        to_rows = sparse.csc_array(
            (
                np.hstack([weights[second], weights[first]]).ravel(),
                rows.ravel(),
                np.arange(0, rows.size + 1, 2 * n_factors),
            )
        ).tocsr()

        def scores() -> Scores:
            for people, changes in self._influence():
                moved = (to_rows @ changes.T).reshape(n_items, n_factors, -1)
                moved -= weights[:, :, None] * (changes @ self._to_uniquenesses).T[:, None, :]
                yield people, (contrasts @ moved.reshape(n_items, -1)).reshape(weights.size, -1).T

        return self._variances(scores()).reshape(weights.shape)

    def expected_discrepancy(self) -> float:
        """If the model holds. Over df / n it is Satorra and Bentler's scaling factor."""

        def scores() -> Scores:
            for people, changes in self._influence():
                yield people, (self._root.T @ self.reduced(changes) @ self._root).reshape(len(changes), -1)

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
