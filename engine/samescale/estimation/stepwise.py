"""Large matrix operations in steps, between which the work can be cancelled."""

import numpy as np
from scipy.linalg import blas, lapack

from samescale.arrays import Array, chunks
from samescale.estimation.threads import HEAVY, each
from samescale.progress import checkpoint

STEP = 2_000_000_000  # multiplications, which take about a tenth of a second
PANEL = 384  # columns


def product(left: Array, right: Array) -> Array:
    """(blocks, m, k) times (blocks, k, n). The steps share the processors."""
    (n_blocks, n_rows, depth), n_columns = left.shape, right.shape[2]
    if left.size * n_columns <= STEP:
        checkpoint()
        return left @ right
    whole = np.empty((n_blocks, n_rows, n_columns))
    steps = [(b, rows) for b in range(n_blocks) for rows in chunks(n_rows, depth * n_columns, STEP)]
    each(lambda step: np.matmul(left[step], right[step[0]], out=whole[step]), steps, HEAVY * len(steps))
    return whole


def factorise(matrix: Array) -> int | None:
    """Overwrites the lower triangle with its Cholesky factor, or returns the row at which that fails."""
    for part in chunks(len(matrix), 1, PANEL):
        checkpoint()
        done, width = part.start, part.stop - part.start
        panel = matrix[done:, part] - matrix[done:, :done] @ matrix[part, :done].T
        root, failed_at = lapack.dpotrf(panel[:width], lower=True)
        if failed_at:
            return done + int(failed_at) - 1
        matrix[part, part] = root
        if part.stop < len(matrix):
            matrix[part.stop :, part] = blas.dtrsm(1.0, root, panel[width:].T, lower=True).T
    return None


def whitened(root: Array, rows: Array) -> Array:
    """(k, n) `rows` times inv(R)', for the factor R in the lower triangle of `root`, in Fortran's order."""
    solved = np.empty(rows.shape)
    for part in chunks(len(rows), root.size, 2 * STEP):
        checkpoint()
        solved[part] = blas.dtrsm(1.0, root, rows[part].T, lower=True).T
    return solved
