"""Matrices over all slots that are block-diagonal but for a part of low rank."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from samescale.arrays import Array, diagonal, outer
from samescale.progress import checkpoint


@dataclass(frozen=True, eq=False)
class BlockLowRank:
    """A matrix over all slots whose block (b, c) is `blocks[b]` if b = c, plus `left[b] @ right[c].T`."""

    blocks: Array  # (blocks, P, P)
    left: Array  # (blocks, P, rank)
    right: Array

    def diagonal(self) -> Array:
        return diagonal(self.blocks) + np.einsum("bpk,bpk->bp", self.left, self.right)

    def take(self, slots: Array) -> Array:
        """(..., k) slots -> (..., k, k)."""
        within, across = self.parts(slots)
        return within + across

    def parts(self, slots: Array) -> tuple[Array, Array]:
        """The same in two terms: from the blocks, and from the part of low rank."""
        checkpoint()
        block, column = np.divmod(slots, self.blocks.shape[1])
        within = self.blocks[block[..., :, None], column[..., :, None], column[..., None, :]]
        within *= block[..., :, None] == block[..., None, :]
        return within, self.left[block, column] @ self.right[block, column].mT

    def transposed_times(self, columns: Array) -> Array:
        """X'V for (blocks, P, k) columns V."""
        return self.blocks.mT @ columns + self.right @ (self.left.mT @ columns).sum(axis=0)

    def rescaled(self, factors: Array) -> Self:
        """With each row and column multiplied by its slot's factor (blocks, P)."""
        return type(self)(
            self.blocks * outer(factors), self.left * factors[..., None], self.right * factors[..., None]
        )

    def along(self, directions: Array) -> Self:
        """D'XD, for the same (P, m) directions D in every block."""
        used = np.flatnonzero(directions.any(axis=1))
        blocks, left, right = (
            directions[used].T @ own[:, used] for own in (self.blocks, self.left, self.right)
        )
        return type(self)(blocks[:, :, used] @ directions[used], left, right)


@dataclass(frozen=True, eq=False)
class Mirrored:
    """The `half`, with the transpose of its part of low rank added too."""

    half: BlockLowRank

    def take(self, slots: Array) -> Array:
        within, across = self.half.parts(slots)
        return within + across + across.mT

    def along(self, directions: Array) -> Self:
        return type(self)(self.half.along(directions))
