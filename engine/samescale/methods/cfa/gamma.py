"""Gamma, the covariance of the sample statistics over all blocks. It is never formed.

With R the people's influence on the statistics, totalled as the survey design asks (sandwich.py), and D the
signs of its rows, Gamma = R' D R. Its traces are those of the smaller D R R'. Each block has rows of its own,
and all have a part Z of the shared ones.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from samescale.arrays import Array
from samescale.estimation.arrow import Inverse, Traces
from samescale.estimation.low_rank import BlockLowRank
from samescale.estimation.sandwich import Sampling, Scores, Totals, condensed, sum_of_squares
from samescale.estimation.statistics import Statistics
from samescale.estimation.threads import each
from samescale.methods.cfa.jacobian import Jacobian


class Projection(NamedTuple):
    """The rows' scores by the effective parameters of one Jacobian (jacobian.py)."""

    jacobian: Jacobian
    own: list[Array]  # each block's (Q0, its own rows); those by the thresholds are the rows themselves
    shared: Array  # (blocks, P, shared rows), by the parameters


def block_influence(found: Statistics, sampling: Sampling, block: int) -> tuple[Totals, Array]:
    """One block's rows, and (S) the standard errors that its statistics would have with weights alone."""
    squares, weights = np.zeros(len(found.values)), sampling.weights(block)

    def influence() -> Scores:
        for people, chunk in found.influence():
            squares[:] += sum_of_squares([chunk if weights is None else chunk * weights[people, None]])
            yield people, chunk

    return sampling.totals(block, influence(), condensed), np.sqrt(squares)


def _condensed_together(shared: list[Array], signs: Array) -> tuple[list[Array], Array]:
    """Households or couples can be many more than the statistics, and Z Z' would grow with their square."""
    if len(signs) <= sum(rows.shape[1] for rows in shared):
        return shared, signs
    joined = np.hstack(shared)
    added, taken = condensed([joined[signs > 0]]), condensed([joined[signs < 0]])
    return np.hsplit(np.vstack([added, taken]), len(shared)), np.repeat([1.0, -1.0], [len(added), len(taken)])


class Gamma:
    def __init__(self, totals: list[Totals], scales: Array, sampling: Sampling, n_first: int = 0) -> None:
        """Each block's statistics are multiplied by its row of `scales` (blocks, S). Rows are kept as columns,
        (S, rows), which suits the product with a sparse matrix. `totals` is emptied, so that only one block's
        rows are ever held twice. The `n_first` statistics are effective parameters themselves."""
        self._n_first = n_first
        self._inflations = np.array([[sampling.inflation(block)] for block in range(len(totals))])
        self._own, self._signs, scales = [], [], scales * self._inflations
        shared = [own.shared for own in totals]
        for scale in scales:
            own = totals.pop(0)
            rows = np.vstack([own.own, own.centres]) if len(own.centres) else own.own
            self._own.append(np.multiply(rows.T, scale[:, None], order="C"))
            self._signs.append(np.repeat([1.0, -1.0], [len(own.own), len(own.centres)]))
        shared, self._shared_signs = _condensed_together(shared, sampling.signs)
        self._shared = [np.multiply(rows.T, scale[:, None], order="C") for rows, scale in zip(shared, scales)]
        self._cells = sum(own.size for own in (*self._own, *self._shared))
        self._duals = each(lambda rows: rows.T @ rows, self._own, self._cells), *self._with_shared(slice(None))
        self.trace, self.trace_of_square = self._traces(*self._duals)

    def _traces(self, own: Iterable[Array], crossed: Sequence[Array], shared: Array) -> Traces:
        """From R R' of each block's own rows, R Z' for each block, and Z Z'."""
        z = self._shared_signs
        trace, of_square = z @ np.diag(shared), z @ shared**2 @ z
        for signs, dual, cross in zip(self._signs, own, crossed):
            trace += signs @ np.diag(dual)
            of_square += np.vdot(dual, dual) if (signs > 0).all() else signs @ dual**2 @ signs
            of_square += 2 * signs @ cross**2 @ z
        return Traces(float(trace), float(of_square))

    def traces_without(self, n_first: int) -> Traces:
        """Of Gamma, without each block's first statistics."""
        return self._traces(*self._duals_without(slice(n_first)))

    def leave_out(self, statistics: Array) -> None:
        """Before any projection. A Jacobian must have zeros in their rows."""
        if len(statistics):
            own, crossed, shared = self._duals_without(statistics)
            self._duals = list(own), crossed, shared
            self.trace, self.trace_of_square = self._traces(*self._duals)

    def _with_shared(self, statistics: slice | Array) -> tuple[list[Array], Array]:
        """R Z' for each block, and Z Z'."""
        shared = [rows[statistics] for rows in self._shared]
        crossed = [rows[statistics].T @ others for rows, others in zip(self._own, shared)]
        return crossed, np.sum([rows.T @ rows for rows in shared], axis=0)

    def _duals_without(self, statistics: slice | Array) -> tuple[Iterator[Array], list[Array], Array]:
        (own, crossed, shared), parts = self._duals, (rows[statistics] for rows in self._own)
        of_crossed, of_shared = self._with_shared(statistics)
        return (
            (whole - part.T @ part for whole, part in zip(own, parts)),
            [whole - part for whole, part in zip(crossed, of_crossed)],
            shared - of_shared,
        )

    def residual_traces(self, inverse: Inverse, traces: Traces, projection: Projection) -> Traces:
        """With C the `inverse` information, B the meat and U = I - Delta C Delta', which is never formed:

        tr(U Gamma)     = tr(Gamma) - tr(C B)
        tr((U Gamma)^2) = tr(Gamma^2) - 2 tr(C Delta' Gamma^2 Delta) + tr(C B C B)

        `traces` are those of CB.
        """
        mixed = inverse.trace_with(self.square_between(projection))
        return Traces(self.trace - traces.plain, self.trace_of_square - 2 * mixed + traces.of_square)

    def for_errors(self, meat: BlockLowRank) -> BlockLowRank:
        """Gamma has the tests' correction for clusters, and this takes it out of a meat again."""
        if (self._inflations == 1).all():
            return meat
        return meat.rescaled(np.ones(meat.blocks.shape[:2]) / self._inflations)

    def along(self, jacobian: Jacobian) -> Projection:
        first = self._n_first
        own = each(lambda b: jacobian.effective[b] @ self._own[b][first:], range(len(self._own)), self._cells)
        shared = np.zeros((len(own), jacobian.chains[0].shape[0], 0))
        if len(self._shared_signs):
            shared = jacobian.chained(
                np.vstack([rows[:first], e @ rows[first:]]) for e, rows in zip(jacobian.effective, self._shared)
            )
        return Projection(jacobian, own, shared)

    def between(self, projection: Projection) -> BlockLowRank:
        """Delta' Gamma Delta."""
        blocks = self._chained(projection, self._among_first[0], lambda b, scores: scores * self._signs[b])
        return BlockLowRank(blocks, projection.shared * self._shared_signs, projection.shared)

    def square_between(self, projection: Projection) -> BlockLowRank:
        """Delta' Gamma^2 Delta."""
        (_, crossed, of_shared), first = self._duals, self._n_first
        blocks = self._chained(projection, self._among_first[1], self._through_dual)
        signed = projection.shared * self._shared_signs
        if not signed.size:
            return BlockLowRank(blocks, signed, signed)
        through_own = projection.jacobian.chained(
            np.vstack([rows[:first], scores]) * signs @ cross
            for rows, scores, signs, cross in zip(self._own, projection.own, self._signs, crossed)
        )
        return BlockLowRank(
            blocks,
            np.concatenate([through_own + signed @ of_shared, signed], axis=2),
            np.concatenate([signed, through_own], axis=2),
        )

    def _through_dual(self, block: int, scores: Array) -> Array:
        """(k, own rows) times D R R' D."""
        return (scores * self._signs[block]) @ self._duals[0][block] * self._signs[block]

    @cached_property
    def _among_first(self) -> Array:
        """(2, blocks, F, F) the own rows' part of Gamma, and of its square, among the first statistics."""

        def of_block(b: int) -> list[Array]:
            first = self._own[b][: self._n_first]
            return [first * self._signs[b] @ first.T, self._through_dual(b, first) @ first.T]

        return np.stack(each(of_block, range(len(self._own)), self._cells), axis=1)

    def _chained(
        self, projection: Projection, among_first: Array, weigh: Callable[[int, Array], Array]
    ) -> Array:
        """(blocks, P, P) S M S', for the own rows' scores S. `weigh` takes a block's times its symmetric M."""

        def middle(b: int) -> Array:
            first, scores = self._n_first, projection.own[b]
            weighted, whole = weigh(b, scores), np.empty((first + len(scores), first + len(scores)))
            whole[:first, :first], whole[first:, first:] = among_first[b], weighted @ scores.T
            whole[first:, :first] = weighted @ self._own[b][:first].T
            whole[:first, first:] = whole[first:, :first].T
            return whole

        return projection.jacobian.around(middle)
