"""An identified parameter table as the optimiser sees it.

Every block (a group; or, over time, the one sample) has a full vector of P parameters, so values and
gradients are (blocks, P) and information is (blocks, P, P). A *slot* is a position in the flattened values.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from samescale.arrays import Array
from samescale.model.table import OWN, ParameterTable


@dataclass(frozen=True, eq=False)
class Ties:
    """Free slots with equal labels are one parameter. A column holds at most one label besides OWN."""

    free: Array  # (blocks, P) bool
    labels: Array  # (blocks, P)

    @classmethod
    def of(cls, table: ParameterTable, slots: Array, exists: Array) -> Self:
        """`slots` (units, parameters of a unit) places the table's rows. A slot outside the table is its
        block's own parameter where `exists` (blocks, P) says so."""
        free, labels = exists.copy(), np.full(exists.shape, OWN)
        free.reshape(-1)[slots] = table.estimated
        labels.reshape(-1)[slots] = np.where(table.estimated, table.labels, OWN)
        return cls(free=free, labels=labels)

    @cached_property
    def is_own(self) -> Array:
        return self.free & (self.labels == OWN)

    @cached_property
    def is_tied(self) -> Array:
        return self.free & (self.labels != OWN)

    @cached_property
    def own(self) -> Array:
        """The columns that are some block's own."""
        return np.flatnonzero(self.is_own.any(axis=0))

    @cached_property
    def tied(self) -> Array:
        """The columns that some blocks share."""
        return np.flatnonzero(self.is_tied.any(axis=0))

    @cached_property
    def shared_of(self) -> Array:
        """(tied columns) the shared parameter that each stands for."""
        return np.unique(self.labels.max(axis=0)[self.tied], return_inverse=True)[1]

    @cached_property
    def n_shared(self) -> int:
        return int(self.shared_of.max(initial=-1)) + 1

    @cached_property
    def n_free(self) -> int:
        return int(self.is_own.sum()) + self.n_shared

    @cached_property
    def rows(self) -> Array:
        """(blocks, P) each slot's row in a table of the shared parameters, then each block's `own` columns, and
        then one row for all fixed slots."""
        shared, own = np.zeros((2, *self.free.shape), dtype=int)
        shared[:, self.tied] = self.shared_of
        own[:, self.own] = np.arange(len(own) * len(self.own)).reshape(len(own), -1)
        fixed = self.n_shared + len(own) * len(self.own)
        return np.where(self.is_tied, shared, np.where(self.is_own, self.n_shared + own, fixed))

    @cached_property
    def _by_shared(self) -> tuple[Array, Array]:
        """The tied columns in the order of their shared parameters, and where each of those starts."""
        order = np.argsort(self.shared_of, kind="stable")
        return self.tied[order], np.searchsorted(self.shared_of[order], np.arange(self.n_shared))

    @cached_property
    def _is_untied(self) -> Array:
        """(blocks, those columns)."""
        return ~self.is_tied[:, self._by_shared[0]]

    @cached_property
    def _tied_everywhere(self) -> Array:
        """(blocks) whether every tied column is tied there."""
        return self.is_tied.sum(axis=1) == len(self.tied)

    def _summed(self, tied: Array, axis: int) -> Array:
        """From the tied columns, in the order of `_by_shared`, to the shared parameters."""
        columns, starts = self._by_shared
        return tied if len(starts) == len(columns) else np.add.reduceat(tied, starts, axis=axis)

    def gather(self, rows: Array) -> Array:
        """(blocks, P, k) -> (blocks, shared parameters, k): the sums of the rows that each stands for."""
        columns, _ = self._by_shared
        taken = rows.take(columns, axis=1)
        taken[self._is_untied] = 0
        return self._summed(taken, axis=1)

    def gather_columns(self, matrices: Array, blocks: slice = slice(None)) -> Array:
        """(blocks, k, P) -> (blocks, k, shared parameters), likewise."""
        columns, _ = self._by_shared
        taken = matrices.take(columns, axis=2)
        taken.mT[self._is_untied[blocks]] = 0
        return self._summed(taken, axis=2)

    def total(self, matrices: Array, other: Ties) -> Array:
        """(blocks, P, P) -> (shared parameters, the other's), summed over the blocks."""
        total, is_whole = np.zeros(matrices.shape[1:]), self._tied_everywhere & other._tied_everywhere
        for matrix, whole, rows, columns in zip(matrices, is_whole, self.is_tied, other.is_tied):
            total += matrix if whole else matrix * rows[:, None] * columns
        rows = self._summed(total.take(self._by_shared[0], axis=0), axis=0)
        return other._summed(rows.take(other._by_shared[0], axis=1), axis=1)

    def among(self, columns: Array) -> Ties:
        return Ties(self.free[:, columns], self.labels[:, columns])

    def units(self, slots: Array) -> Array:
        """(blocks, P, slots) the unit vector of each."""
        units = np.zeros((self.free.size, len(slots)))
        units[slots, np.arange(len(slots))] = 1
        return units.reshape(*self.free.shape, len(slots))

    @property
    def key(self) -> bytes:
        return self.free.tobytes() + self.labels.tobytes()

    def equalise(self, values: Array, weights: Array) -> Array:
        """`values` with the tied slots set to their mean. `weights` broadcast to (blocks, P)."""
        values, tied = values.copy(), self.is_tied[:, self.tied]
        weights = (self.is_tied * weights)[:, self.tied]
        totals = np.bincount(self.shared_of, (values[:, self.tied] * weights).sum(axis=0))
        means = totals / np.bincount(self.shared_of, weights.sum(axis=0))
        values[:, self.tied] = np.where(tied, means[self.shared_of], values[:, self.tied])
        return values
