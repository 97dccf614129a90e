"""Which parameters are fixed, which are a group's own, and which are tied.

Every block (a group; or, over time, the one sample) has a full vector of P parameters, so values and
gradients are (blocks, P) and information is (blocks, P, P). A *slot* is a position in the flattened values.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from samescale.arrays import Array


@dataclass(frozen=True, eq=False)
class Ties:
    """The free slots of all columns that share a label of 0 or more are one parameter."""

    free: Array  # (blocks, P) bool
    labels: Array  # (P) -1 for a column that is each block's own

    @cached_property
    def own(self) -> Array:
        return np.flatnonzero((self.labels < 0) & self.free.any(axis=0))

    @cached_property
    def tied(self) -> Array:
        return np.flatnonzero((self.labels >= 0) & self.free.any(axis=0))

    @cached_property
    def sharing(self) -> Array:
        """(tied columns, shared parameters) 0/1."""
        distinct, positions = np.unique(self.labels[self.tied], return_inverse=True)
        return np.eye(len(distinct))[positions]

    @property
    def n_free(self) -> int:
        return int(self.free[:, self.own].sum()) + int(self.sharing.shape[1])

    @property
    def key(self) -> bytes:
        return self.free.tobytes() + self.labels.tobytes()

    def equalise(self, values: Array, weights: Array) -> Array:
        """`values` with the tied slots set to their mean, weighted by block."""
        values = values.copy()
        weights = self.free[:, self.tied] * weights[:, None]
        means = ((values[:, self.tied] * weights).sum(axis=0) @ self.sharing) / (
            weights.sum(axis=0) @ self.sharing
        )
        values[:, self.tied] = np.where(weights > 0, self.sharing @ means, values[:, self.tied])
        return values
