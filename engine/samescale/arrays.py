"""The array type of the engine. Docstrings give the shapes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]


def exists(figure: object) -> bool:
    """False for None, and for NaN, which marks a figure that does not exist."""
    return figure is not None and figure == figure


def chunks(n_rows: int, width: int, cells: int = 250_000) -> Iterator[slice]:
    """Row slices of about `cells` cells each, so that temporary arrays stay small."""
    size = max(cells // max(width, 1), 1)
    return (slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size))


def count_codes(codes: Array, size: int) -> Array:
    """(size) how often each code from 0 occurs; -1, which stands for none, is not counted."""
    return np.bincount(codes + 1, minlength=size + 1)[1:]


def diagonal(matrices: Array) -> Array:
    """(..., k, k) -> (..., k)."""
    return np.diagonal(matrices, axis1=-2, axis2=-1)


def outer(vectors: Array) -> Array:
    """(..., k) -> (..., k, k)."""
    return vectors[..., :, None] * vectors[..., None, :]


def to_correlations(covariances: Array) -> Array:
    return covariances / outer(np.sqrt(diagonal(covariances)))


def distinct_rows(rows: Array) -> tuple[Array, Array, Array]:
    """The distinct rows of a byte matrix in sorted order, each row's position among them, and their counts."""
    keys = np.ascontiguousarray(rows).view(np.dtype((np.void, rows.shape[1]))).ravel()
    _, first, inverse, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    return rows[first], inverse, counts
