"""Linear algebra on block-arrow information, at a cost that grows linearly with the number of groups.

The blocks are taken a few at a time, so that what is made of them on the way stays in the processor's cache.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from samescale.arrays import Array, chunks, diagonal, outer
from samescale.estimation.covariance import Covariance
from samescale.estimation.low_rank import BlockLowRank, Mirrored
from samescale.estimation.stepwise import product
from samescale.estimation.threads import each
from samescale.estimation.ties import Ties
from samescale.progress import checkpoint

# A squared Cholesky pivot of the unit-diagonal information below this means "not identified".
SINGULAR = 1e-10
# The rows from which a matrix is worth a call of its own: to invert its triangle, and to factorise it too.
TINY, LARGE = 16, 40
AT_ONCE = 150_000  # cells of the blocks that are taken together


class Traces(NamedTuple):
    """Of a matrix, and of its square."""

    plain: float
    of_square: float


class _Reduced(NamedTuple):
    """Some blocks of a symmetric block-diagonal B, between the parameters of two models 1 and 2 (see
    `Inverse`)."""

    own: Array  # (blocks, own of 1, own of 2)
    first_own: Array  # (blocks, own of 1, shared of 2) those rows of B G2
    second_own: Array  # (blocks, own of 2, shared of 1) those rows of B G1
    absorbed: Array  # what the own parameters take from the sum of G1' B G2


def _summed_product(left: Array, right: Array) -> Array:
    """The sum over the blocks of left' right."""
    checkpoint()
    n_rows = left.shape[0] * left.shape[1]
    return left.reshape(n_rows, left.shape[2]).T @ right.reshape(n_rows, right.shape[2])


def _among(matrices: Array, columns: Array, out: Array) -> Array:
    """Those rows and columns of (blocks, P, P)."""
    checkpoint()
    return matrices.take(columns, axis=1).take(columns, axis=2, out=out, mode="clip")


class Inverse:
    """C, the inverse of the free parameters' information H, over all slots. Raises LinAlgError if singular.

    With o a block's own parameters, K = inv(H_oo) eliminates the block. G (P, shared parameters) says how its
    slots follow the shared parameters: by 1 where they are tied, and by -K H_ot where they are its own. The
    shared parameters are left with the information A = the sum of G'HG, and C = K + G inv(A) G'. A column can
    be one block's own and tied in the others, so masks say which it is in each.
    """

    def __init__(self, information: Array, ties: Ties, ridge: float = 0.0) -> None:
        self.information, self.ties = information, ties
        own, n_blocks = ties.own, len(information)
        self._own_inverse = np.empty((n_blocks, len(own), len(own)))
        self._regression = np.empty((n_blocks, len(own), ties.n_shared))

        def eliminate(part: slice) -> Array:
            blocks, others = np.nonzero(~ties.is_own[part, own])  # where such a column is not the block's own
            own_rows = information[part].take(own, axis=1)
            own_block = own_rows.take(own, axis=2, out=self._own_inverse[part], mode="clip")
            own_block[blocks, others] = own_block[blocks, :, others] = 0
            own_block[blocks, others, others] = 1
            _invert(own_block, diagonal(own_block), ridge)
            own_block[blocks, others, others] = 0
            with_shared = ties.gather_columns(own_rows, part)
            self._regression[part] = product(own_block, with_shared)
            return _summed_product(self._regression[part], with_shared)

        self._shared_inverse = ties.total(information, ties) - sum(self._in_parts(eliminate))
        _invert(self._shared_inverse, ties.gather(diagonal(information)[:, :, None]).sum(axis=0)[:, 0], ridge)

    def _in_parts[Value](self, work: Callable[[slice], Value]) -> list[Value]:
        n_blocks, size, _ = self.information.shape
        cells = 2 * self.information.size  # the information, and a meat or the like
        return each(work, list(chunks(n_blocks, size**2, AT_ONCE)), cells)

    def _onto_shared(self, columns: Array) -> Array:
        """The sum of G'X over the blocks, for (blocks, P, k) X."""
        of_own = columns.take(self.ties.own, axis=1)
        return self.ties.gather(columns).sum(axis=0) - _summed_product(self._regression, of_own)

    def _rows(self, shared: Array, own: Array | None = None) -> Array:
        """GX, plus `own` (blocks, own, k) in the blocks' own rows, as `Ties.rows` numbers them."""
        checkpoint()
        n_shared, (n_blocks, n_own, _) = len(shared), self._regression.shape
        rows = np.empty((n_shared + n_blocks * n_own + 1, shared.shape[1]))
        rows[:n_shared], rows[-1] = shared, 0
        np.matmul(self._regression.reshape(n_blocks * n_own, n_shared), -shared, out=rows[n_shared:-1])
        if own is not None:
            rows[n_shared:-1] += own.reshape(n_blocks * n_own, shared.shape[1])
        return rows

    def _following(self) -> Array:
        """G itself, in those rows."""
        n_blocks, n_own, n_shared = self._regression.shape
        return np.vstack(
            [np.eye(n_shared), -self._regression.reshape(n_blocks * n_own, n_shared), np.zeros(n_shared)]
        )

    def _rows_of_product(self, columns: Array) -> Array:
        own = self._own_inverse @ columns.take(self.ties.own, axis=1)
        return self._rows(self._shared_inverse @ self._onto_shared(columns), own)

    def _reduced(self, blocks: Array, other: Inverse, part: slice) -> _Reduced:
        first, second = self._regression[part], other._regression[part]
        rows = blocks[part].take(self.ties.own, axis=1)
        own, tied = rows.take(other.ties.own, axis=2), other.ties.gather_columns(rows, part)
        first_own = second_own = tied - own @ second
        if other is not self:
            tied = self.ties.gather_columns(blocks[part].take(other.ties.own, axis=1), part)
            second_own = tied - own.mT @ first
        absorbed = _summed_product(first, first_own) + _summed_product(tied, second)
        return _Reduced(own, first_own, second_own, absorbed)

    def times(self, columns: Array) -> Array:
        """CX for (blocks, P, k) X."""
        return self._rows_of_product(columns).take(self.ties.rows, axis=0)

    def __call__(self, gradient: Array) -> Array:
        """The step (blocks, P) for a gradient (blocks, P)."""
        return self.times(gradient[:, :, None])[:, :, 0]

    def columns(self, slots: Array) -> Array:
        """(blocks, P, slots) of C."""
        return self.times(self.ties.units(slots))

    @cached_property
    def covariance(self) -> Covariance:
        first, second = self._rows(self._shared_inverse / 2), self._following()
        return Covariance(ties=self.ties, within=self._own_inverse, first=first, second=second)

    def sandwich(self, meat: BlockLowRank) -> Covariance:
        """CBC = KBK + FG' + GF', with F = KBG inv(A) + G inv(A) G'BG inv(A) / 2."""
        inverse = self._shared_inverse
        within, across = np.empty_like(self._own_inverse), np.empty_like(self._regression)

        def of_own(part: slice) -> Array:
            reduced, own_inverse = self._reduced(meat.blocks, self, part), self._own_inverse[part]
            within[part] = product(product(own_inverse, reduced.own), own_inverse)
            across[part] = own_inverse @ reduced.first_own @ inverse
            return reduced.absorbed

        shared = self.ties.total(meat.blocks, self.ties) - sum(self._in_parts(of_own))
        first, second = self._rows(inverse @ shared @ inverse / 2, across), self._following()
        if meat.left.size:
            first = np.hstack([first, self._rows_of_product(meat.left) / 2])
            second = np.hstack([second, self._rows_of_product(meat.right)])
        return Covariance(ties=self.ties, within=within, first=first, second=second)

    def trace_with(self, meat: BlockLowRank) -> float:
        """tr(CB) for a symmetric B."""

        def of_own(part: slice) -> tuple[float, Array]:
            reduced = self._reduced(meat.blocks, self, part)
            return np.vdot(self._own_inverse[part], reduced.own), reduced.absorbed

        trace, absorbed = map(sum, zip(*self._in_parts(of_own)))
        return self._whole_trace(meat, trace, self.ties.total(meat.blocks, self.ties) - absorbed)

    def traces(self, meat: BlockLowRank) -> Traces:
        """Of CB."""
        of_own, shared, of_square = self._trace_of_product(meat, self)
        return Traces(self._whole_trace(meat, of_own, shared), of_square)

    def mixed_trace(self, meat: BlockLowRank, other: Inverse) -> float:
        """tr(C B C2 B), with C2 the other inverse."""
        return self._trace_of_product(meat, other)[2]

    def _whole_trace(self, meat: BlockLowRank, of_own: float, shared: Array) -> float:
        """tr(CB) from tr(KB) and G'BG, both for the blocks of B."""
        own, shared_inverse = self.ties.own, self._shared_inverse
        trace = of_own + np.vdot(shared_inverse, shared)
        if meat.left.size:
            trace += np.vdot(self._own_inverse @ meat.left[:, own], meat.right[:, own])
            trace += np.vdot(shared_inverse @ self._onto_shared(meat.left), self._onto_shared(meat.right))
        return float(trace)

    def _trace_of_product(self, meat: BlockLowRank, other: Inverse) -> tuple[float, Array, float]:
        """tr(C B C2 B), after tr(KB) and G'B G2, which are found on the way.

        Each of C and C2 is K + G inv(A) G', which gives four terms for the blocks of B. With its part L R' of
        low rank come 2 tr(R'C B C2 L), for those blocks, and tr(R'C L R'C2 L)."""

        def of_own(part: slice) -> tuple[float, Array, float]:
            own, first_own, second_own, absorbed = self._reduced(meat.blocks, other, part)
            first, second = self._own_inverse[part], other._own_inverse[part]
            weighted = product(first, own)
            trace = np.einsum("bij,bji->", weighted, weighted if other is self else second @ own.mT)
            across = np.vdot(_summed_product(first @ first_own, first_own), other._shared_inverse)
            trace += across
            if other is not self:
                across = np.vdot(_summed_product(second @ second_own, second_own), self._shared_inverse)
            return diagonal(weighted).sum(), absorbed, trace + across

        plain, absorbed, trace = map(sum, zip(*self._in_parts(of_own)))
        shared = self.ties.total(meat.blocks, other.ties) - absorbed
        trace += np.vdot(self._shared_inverse @ shared, shared @ other._shared_inverse)
        if meat.left.size:
            first, second = self.times(meat.right), other.times(meat.left)
            trace += 2 * np.vdot(first, meat.blocks @ second)
            trace += np.vdot(_summed_product(first, meat.left), _summed_product(second, meat.right))
        return plain, shared, float(trace)

    def holding(self, slots: Array, values: Array, target: float) -> tuple[Callable[[Array], Array], Array]:
        """For a model that also fixes `slots` at `target`: its step function, and its predicted solution."""
        columns, (block, column) = self.columns(slots), np.divmod(slots, values.shape[1])
        regression = columns @ np.linalg.inv(columns[block, column])

        def moved(start: Array, to: float) -> Array:
            end = start - regression @ (start[block, column] - to)
            end[block, column] = to
            return end

        return lambda gradient: moved(self(gradient), 0), moved(values, target)

    def left_over(self, meat: BlockLowRank | None, columns: Array) -> tuple[BlockLowRank, Mirrored | None]:
        """Q'HQ and Q'BQ, with Q = I - CH: Q'g is the part of a gradient that the free parameters cannot absorb.
        They have only these `columns` of each block, which must include the tied ones.

        E = I - KH takes out each block's own parameters. With W = E'HG inv(A), Q = E - GW'.
        """
        ties, own, rank = self.ties.among(columns), self.ties.own, meat.left.shape[2] if meat else 0
        shape = len(self.information), len(columns)
        information, within = np.empty((*shape, len(columns))), np.empty((*shape, len(columns) if meat else 0))
        with_shared, (left, right) = np.empty((*shape, ties.n_shared)), np.empty((2, *shape, rank))

        def without_own(part: slice) -> None:
            own_rows = self.information[part].take(own, axis=1).take(columns, axis=2)
            absorbed = product(self._own_inverse[part], own_rows)
            _among(self.information[part], columns, out=information[part])
            information[part] -= product(own_rows.mT, absorbed)
            with_shared[part] = ties.gather_columns(information[part], part)
            if meat is None:
                return
            own_rows = meat.blocks[part].take(own, axis=1)
            half = product(
                absorbed.mT, own_rows.take(columns, axis=2) - product(own_rows.take(own, axis=2) / 2, absorbed)
            )
            _among(meat.blocks[part], columns, out=within[part])
            within[part] -= half
            within[part] -= half.mT
            for side, rest in (meat.left[part], left), (meat.right[part], right):
                rest[part] = side[:, columns] - absorbed.mT @ side[:, own]

        self._in_parts(without_own)
        minus_w = with_shared @ -self._shared_inverse
        residual = BlockLowRank(information, minus_w, with_shared)
        if meat is None:
            return residual, None
        checkpoint()
        first, second = minus_w, minus_w @ (ties.total(within, ties) / 2)

        def add_own(part: slice) -> None:
            second[part] += ties.gather_columns(within[part], part)

        self._in_parts(add_own)
        if rank:
            left += minus_w @ self._onto_shared(meat.left)
            right += minus_w @ self._onto_shared(meat.right)
            first, second = np.concatenate([first, left / 2], axis=2), np.concatenate([second, right], axis=2)
        return residual, Mirrored(BlockLowRank(within, first, second))


def try_inverse(information: Array, ties: Ties) -> Inverse | None:
    try:
        return Inverse(information, ties)
    except np.linalg.LinAlgError:
        return None


def undetermined_blocks(information: Array, ties: Ties) -> list[int]:
    """Those whose own parameters the information does not determine."""
    return [
        block
        for block in range(len(information))
        if try_inverse(information[[block]], Ties(ties.is_own[[block]], ties.labels[[block]])) is None
    ]


def ridged_inverse(information: Array, ties: Ties) -> Inverse:
    """An inverse that is good enough to steer by, even where the information is singular."""
    for ridge in (1e-8, 1e-3):
        try:
            return Inverse(information, ties, ridge)
        except np.linalg.LinAlgError:
            continue
    return Inverse((np.abs(diagonal(information)) + 1e-6)[:, :, None] * np.eye(information.shape[1]), ties)


def _invert(matrices: Array, scale: Array, ridge: float) -> None:
    """In place, on the `scale` of their diagonals."""
    if not matrices.shape[-1]:
        return
    if not (scale > 0).all():
        raise np.linalg.LinAlgError
    units, size = outer(scale**-0.5), matrices.shape[-1]
    matrices *= units
    matrices[..., np.arange(size), np.arange(size)] += ridge
    if size < LARGE:
        whitening = inverse_cholesky(matrices)
        pivots = 1 / diagonal(whitening)
        np.matmul(whitening.mT, whitening, out=matrices)
    else:
        pivots = np.array([_invert_in_place(own) for own in matrices.reshape(-1, size, size)])
    if not (pivots**2 > SINGULAR).all():
        raise np.linalg.LinAlgError
    matrices *= units


def inverse_cholesky(matrices: Array) -> Array:
    """inv(L) of each (..., k, k) LL'. Raises LinAlgError unless all are positive definite."""
    roots = np.linalg.cholesky(matrices)
    if roots.shape[-1] < TINY:
        return np.linalg.inv(roots)
    inverses = [lapack.dtrtri(root.T, overwrite_c=True)[0].T for root in roots.reshape(-1, *roots.shape[-2:])]
    return np.reshape(inverses, roots.shape)


def _invert_in_place(matrix: Array) -> Array:
    """From its Cholesky factor, in a third of the work of a general inverse. Returns the pivots."""
    checkpoint()
    factor, failed = lapack.dpotrf(matrix.T, overwrite_a=True)
    pivots = np.diag(factor).copy()
    if failed:
        raise np.linalg.LinAlgError
    checkpoint()
    upper, _ = lapack.dpotri(factor, overwrite_c=True)
    np.fill_diagonal(upper, np.diag(upper) / 2)
    for part in chunks(len(matrix), 1, 128):  # in strips, which a transposition can keep in the cache
        upper[part, part] += upper[part, part].T
        upper[part.stop :, part] = upper[part, part.stop :].T
    if not np.may_share_memory(matrix, upper):
        matrix[:] = upper
    return pivots
