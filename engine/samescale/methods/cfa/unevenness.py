"""The second-order correction of MLR's overall test under clusters (Rao & Scott, 1984).

The statistic is a sum of chi-squares weighted by the eigenvalues of U Gamma. Clusters make these uneven, so
that the mean-scaled statistic varies like a chi-square of only tr(U Gamma)^2 / tr((U Gamma)^2) df.

The moments are whitened by L, with L L' the inverse of the unrestricted covariances, which makes their
complete-data information the identity. A parameter then moves them by L'd, and by the upper triangle of
L'(u v' + v u')L with its diagonal over sqrt(2); those are the columns of Delta. Missing answers make the
eigenvalues look a little more uneven than they are, which errs on the side of a larger p.
"""

from collections.abc import Sequence

import numpy as np

from samescale.arrays import Array
from samescale.estimation.arrow import try_inverse
from samescale.estimation.sandwich import Sampling, condensed
from samescale.estimation.ties import Ties
from samescale.methods.cfa.fiml import MissingPatterns
from samescale.methods.cfa.gamma import Gamma
from samescale.methods.cfa.jacobian import Jacobian
from samescale.methods.cfa.saturated import whitened_scores


class Unevenness:
    def __init__(
        self, patterns: Sequence[MissingPatterns], means: Array, covariances: Array, sampling: Sampling
    ) -> None:
        """`means` and `covariances` are each block's unrestricted estimates."""
        self._reference, self._whitening = sampling.reference, np.linalg.cholesky(np.linalg.inv(covariances))
        self._root_n = np.sqrt([own.n for own in patterns])[:, None]
        totals = [
            sampling.totals(block, whitened_scores(*at), condensed)
            for block, at in enumerate(zip(patterns, means, covariances))
        ]
        self._gamma = Gamma(totals, np.ones(totals[0].own.shape[1]) / self._root_n, sampling)

    def effective_df(self, derivatives: Sequence[Array], ties: Ties, df: int) -> float:
        """From a model's U, V and D (blocks, items, P). It is at most the model's own `df`."""
        rows, columns = np.triu_indices(self._whitening.shape[1])
        divisors = np.sqrt(1 + (rows == columns))[:, None]
        deltas = [
            root_n * np.vstack([d, (u[rows] * v[columns] + v[rows] * u[columns]) / divisors])
            for root_n, u, v, d in zip(self._root_n, *(self._whitening.mT @ part for part in derivatives))
        ]
        jacobian = Jacobian.plain(deltas)
        inverse = try_inverse(jacobian.products(jacobian), ties)
        if inverse is None:
            return df
        projection = self._gamma.along(jacobian)
        traces = inverse.traces(self._gamma.between(projection))
        trace, of_square = self._gamma.residual_traces(inverse, traces, projection)
        return trace**2 / self._reference.trace_of_square(of_square, trace, df)
