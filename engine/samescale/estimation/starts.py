"""Starting values from the data, so that neither item order nor keying decides a solution."""

import numpy as np

from samescale.arrays import Array


def principal_loadings(correlations: Array) -> Array:
    """(k, k) -> (k): standardised one-factor loadings by a few principal-axis passes, mostly positive."""
    reduced = np.nan_to_num(correlations)
    np.fill_diagonal(reduced, 0)
    loadings = np.sqrt(np.abs(reduced).max(axis=0))
    for _ in range(3):
        eigenvalues, vectors = np.linalg.eigh(reduced + np.diag(loadings**2))
        loadings = np.clip(vectors[:, -1] * np.sqrt(max(eigenvalues[-1], 1e-3)), -0.93, 0.93)
    loadings = np.where(np.abs(loadings) < 0.05, 0.05, loadings)
    return loadings * orientation(loadings)


def orientation(loadings: Array) -> Array:
    """(..., k) -> (...): the sign that makes most loadings positive, or in a draw their sum."""
    votes = np.sign(loadings).sum(axis=-1)
    return np.where(np.where(votes != 0, votes, loadings.sum(axis=-1)) < 0, -1.0, 1.0)
