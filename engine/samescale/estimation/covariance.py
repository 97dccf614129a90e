"""The covariance of a fit's estimates, in the parts in which a block-arrow inverse gives it (arrow.py)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from samescale.arrays import Array, diagonal, outer
from samescale.estimation.low_rank import BlockLowRank
from samescale.estimation.ties import Ties
from samescale.progress import checkpoint


@dataclass(frozen=True, eq=False, kw_only=True)
class Covariance:
    """K + FG' + GF' over all slots, where K has only the blocks' own parameters. Tied slots have equal rows in
    F and in G, so each is kept once, as `Ties.rows` numbers them."""

    ties: Ties
    within: Array  # (blocks, own, own) K
    first: Array  # (rows, rank) F
    second: Array  # (rows, rank) G

    def diagonal(self) -> Array:
        """(blocks, P)."""
        variances = 2 * np.einsum("rk,rk->r", self.first, self.second)[self.ties.rows]
        variances[:, self.ties.own] += diagonal(self.within)
        return variances

    def _factors(self, slots: Array) -> tuple[Array, Array]:
        """Their rows of F and G."""
        checkpoint()
        rows = self.ties.rows.reshape(-1)[slots]
        return self.first[rows], self.second[rows]

    def take(self, slots: Array) -> Array:
        """(..., k) slots -> (..., k, k)."""
        first, second = self._factors(slots)
        products = first @ second.mT
        return self._within(slots) + products + products.mT

    def of(self, jacobian: Array, slots: Array) -> Array:
        """(m, m) of the functions whose derivatives by these (k) slots are `jacobian` (m, k)."""
        (first, second), is_own = self._factors(slots), self.ties.is_own.reshape(-1)[slots]
        products, by_own = (jacobian @ first) @ (jacobian @ second).T, jacobian[:, is_own]
        return by_own @ self._within(slots[is_own]) @ by_own.T + products + products.T

    def part(self, blocks: Sequence[int], columns: Sequence[int]) -> BlockLowRank:
        slots = np.arange(self.ties.rows.size).reshape(self.ties.rows.shape)[np.ix_(blocks, columns)]
        first, second = self._factors(slots)
        return BlockLowRank(self._within(slots), np.dstack([first, second]), np.dstack([second, first]))

    def _within(self, slots: Array) -> Array:
        if not len(self.ties.own):
            return np.zeros((*slots.shape, slots.shape[-1]))
        block, column = np.divmod(slots, self.ties.rows.shape[1])
        is_own = self.ties.is_own[block, column]
        position = np.where(is_own, np.searchsorted(self.ties.own, column), 0)
        within = self.within[block[..., :, None], position[..., :, None], position[..., None, :]]
        is_together = (block[..., :, None] == block[..., None, :]) & outer(is_own)
        return within * is_together
