"""Parallel analysis: the eigenvalues of the correlations, against those of unrelated items (Horn, 1965).

The correlations of n people on unrelated normal items are those of a Wishart matrix, which Bartlett's
decomposition draws without drawing the people. A pair that fewer people answered varies more, by
sqrt(n / its n). So does a polychoric correlation, by 1 / (the two items' precisions): near 0 it is the Pearson
correlation of the categories' mean normal scores, divided by those.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from samescale.arrays import Array, chunks, outer
from samescale.estimation.threads import each
from samescale.methods.exploration.correlations import Correlations
from samescale.progress import checkpoint

N_DRAWS = 200
PERCENTILE = 95  # Glorfeld (1995)


@dataclass(frozen=True, eq=False, kw_only=True)
class Parallel:
    eigenvalues: Array  # the largest first
    by_chance: Array
    suggested: int


def parallel_analyses(matrices: Sequence[tuple[Correlations, float]]) -> list[Parallel]:
    """Of each matrix with its design effect."""
    cells = N_DRAWS * sum(correlations.matrix.size for correlations, _ in matrices)
    return each(lambda own: parallel_analysis(*own), matrices, cells)


def parallel_analysis(correlations: Correlations, design_effect: float = 1.0) -> Parallel:
    eigenvalues = np.linalg.eigvalsh(correlations.matrix)[::-1]
    n_items = len(eigenvalues)
    df = max(round(correlations.n / design_effect) - 1, 2)
    spread = np.sqrt(correlations.n / correlations.pairs) / outer(correlations.precision)
    np.fill_diagonal(spread, 1)
    rng, drawn = np.random.default_rng(0), []
    for part in chunks(N_DRAWS, n_items**2):
        checkpoint()
        drawn.append(np.linalg.eigvalsh(spread * _unrelated(rng, part.stop - part.start, n_items, df)))
    by_chance = np.percentile(np.vstack(drawn), PERCENTILE, axis=0)[::-1]
    suggested = int(np.cumprod(eigenvalues > by_chance).sum())
    return Parallel(eigenvalues=eigenvalues, by_chance=by_chance, suggested=suggested)


def _unrelated(rng: np.random.Generator, count: int, n_items: int, df: int) -> Array:
    """(count, items, items) correlation matrices. The Wishart matrix is C C', where the triangle C has normal
    deviates below the diagonal and the roots of chi-square(df - i) on it."""
    rank = min(df, n_items)
    triangles, (rows, columns) = np.zeros((count, n_items, rank)), np.tril_indices(n_items, -1, rank)
    triangles[:, rows, columns] = rng.standard_normal((count, len(rows)))
    triangles[:, range(rank), range(rank)] = np.sqrt(rng.chisquare(df - np.arange(rank), (count, rank)))
    triangles /= np.sqrt(np.vecdot(triangles, triangles))[:, :, None]
    return triangles @ triangles.mT
