"""Delta, the derivative of each block's S statistics by its P parameters, as a product of two sparse matrices.

Under WLSMV, all parameters act through fewer *effective* ones: the F standardised thresholds, which are
statistics themselves, and the Q0 loadings and covariances behind the correlations. With Q = F + Q0,

    Delta (S, P) = diag(I, E) J,

where E (S - F, Q0) is the other statistics' derivative by those Q0, and J (Q, P) is the chain rule. Whatever
is summed over people or statistics then involves Q0 columns and not P, and its thresholds' part is the same in
every model.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from samescale.arrays import Array, chunks
from samescale.estimation.threads import each
from samescale.methods.cfa.structure import Matrices, Structure
from samescale.model.parameters import Kind


@dataclass(frozen=True, eq=False, kw_only=True)
class Jacobian:
    effective: Sequence[sparse.csr_array | Array]  # each block's E'
    chains: Sequence[sparse.csr_array]  # and its J'

    @classmethod
    def plain(cls, deltas: Sequence[Array]) -> Self:
        """From each block's Delta, with every parameter an effective one."""
        identity = sparse.eye_array(deltas[0].shape[1], format="csr")
        return cls(effective=[delta.T for delta in deltas], chains=[identity] * len(deltas))

    def chained(self, columns: Iterable[Array]) -> Array:
        """(blocks, P, k) J'X, from each block's X (Q, k)."""
        return np.array([chain @ own for chain, own in zip(self.chains, columns)])

    def around(self, middle: Callable[[int], Array]) -> Array:
        """(blocks, P, P) J'MJ, given each block's symmetric M (Q, Q)."""
        return self._times(lambda b: (self.chains[b] @ middle(b)).T)

    def products(self, other: Jacobian) -> Array:
        """(blocks, P, P) Delta' times the other's Delta."""

        def right(b: int) -> Array:
            product: Any = self.effective[b] @ other.effective[b].T
            chain, last = other.chains[b].toarray(order="F").T, slice(-product.shape[0], None)
            chain[last] = (product.toarray() if sparse.issparse(product) else product) @ chain[last]
            return chain

        return self._times(right)

    def _times(self, right: Callable[[int], Array]) -> Array:
        """(blocks, P, P) J'X, given each block's X (Q, P). A block at a time stays in the processor's cache."""
        size, n_effective = self.chains[0].shape
        products = np.empty((len(self.chains), size, size))

        def fill(b: int) -> None:
            products[b] = self.chains[b] @ right(b)

        each(fill, range(len(products)), len(products) * n_effective**2)
        return products


class Pattern:
    """The entries of E and J that are not 0 at every point.

    With u, v and d (structure.py) divided by the SDs, e = u v is the relative change of an ordinal item's SD. A
    threshold moves by -d_i - threshold x e_i, and a correlation by u_i v_j + v_i u_j - r_ij (e_i + e_j). The
    first two of those terms are E. The last is what shrinking the items' loadings and residual covariances by e
    would do, so it belongs to J.
    """

    def __init__(
        self, structure: Structure, items: Array, pairs: tuple[Array, Array], is_ordinal: Array
    ) -> None:
        """`items` (F) and `pairs` (S - F each) say whose each statistic is."""
        self._structure, self._items, self._pairs, self._is_ordinal = structure, items, pairs, is_ordinal
        generic = structure.matrices(np.ones((1, structure.size)))
        u, v, d = (part[0] != 0 for part in structure.derivatives(generic))
        e = u & v & is_ordinal[:, None]
        only_scales = structure.of_kind(Kind.RESIDUAL) & is_ordinal[structure.item_of]
        self._effective = effective = np.flatnonzero(u.any(axis=0) & ~only_scales)

        found, u, v = [], u.T[effective], v.T[effective]
        for part in chunks(len(effective), len(pairs[0]), 2_000_000):
            moved = (u[part][:, pairs[0]] & v[part][:, pairs[1]]) | (
                v[part][:, pairs[0]] & u[part][:, pairs[1]]
            )
            found.append(np.flatnonzero(moved) + part.start * len(pairs[0]))
        rows, self._pair = np.divmod(np.concatenate(found), len(pairs[0]))
        self._starts = np.searchsorted(rows, np.arange(len(effective) + 1))
        self._cells = [side[self._pair] * structure.size + effective[rows] for side in pairs]  # in u and v

        # Each effective parameter is divided by the SDs of two items; -1 stands for none.
        is_loading, is_pair = (
            structure.of_kind(kind)[effective] for kind in (Kind.LOADING, Kind.RESIDUAL_COVARIANCE)
        )
        first = np.concatenate([items, np.where(is_loading | is_pair, structure.rows[effective], -1)])
        second = np.concatenate([np.full(len(items), -1), np.where(is_pair, structure.columns[effective], -1)])
        is_itself, span = np.zeros((len(first), structure.size), dtype=bool), structure.span[Kind.THRESHOLD]
        is_itself[np.arange(span.stop - span.start), np.arange(span.start, span.stop)] = True
        is_itself[len(items) + np.arange(len(effective)), effective] = True
        moved = is_itself | (e[first] & (first >= 0)[:, None]) | (e[second] & (second >= 0)[:, None])
        moved[: len(items)] |= d[items]
        self._a, self._q = np.nonzero(moved.T)  # the columns and rows of J
        self._is_itself, self._divisors = is_itself[self._q, self._a], (first[self._q], second[self._q])

    def at(self, model: Matrices, values: Array, *, sds: Array, thresholds: Array, weights: Array) -> Jacobian:
        """`sds` (blocks, items) and the standardised `thresholds` (blocks, F) are the model's. `weights`
        (blocks, S) multiply the rows."""
        derivatives, n_first = self._structure.derivatives(model), len(self._items)
        return Jacobian(
            effective=self._of_pairs(derivatives, sds, weights[:, n_first:]),
            chains=self._chains(
                derivatives, sds, np.hstack([thresholds, values[:, self._effective]]), weights[:, :n_first]
            ),
        )

    def _of_pairs(self, derivatives: Sequence[Array], sds: Array, weights: Array) -> list[sparse.csr_array]:
        u, v = (part.reshape(len(sds), -1) for part in derivatives[:2])
        (i, j), (first, second) = self._cells, self._pairs
        entries = u.take(i, axis=1) * v.take(j, axis=1) + v.take(i, axis=1) * u.take(j, axis=1)
        entries *= (weights / (sds[:, first] * sds[:, second])).take(self._pair, axis=1)
        shape = len(self._effective), len(first)
        return [sparse.csr_array((own, self._pair, self._starts), shape) for own in entries]

    def _chains(
        self, derivatives: Sequence[Array], sds: Array, effective: Array, weights: Array
    ) -> list[sparse.csr_array]:
        """`effective` (blocks, Q) are those parameters' values."""
        (u, v, d), a, q = derivatives, self._a, self._q
        of_threshold, item = q < len(self._items), self._divisors[0]
        entries = (self._is_itself - d[:, item, a] * of_threshold) / np.where(of_threshold, sds[:, item], 1)
        for item in self._divisors:
            e = u[:, item, a] * v[:, item, a] / sds[:, item] ** 2 * (self._is_ordinal[item] & (item >= 0))
            entries -= effective[:, q] * e
        entries[:, of_threshold] *= weights[:, q[of_threshold]]
        size = self._structure.size
        starts = np.searchsorted(a, np.arange(size + 1))
        return [sparse.csr_array((own, q, starts), (size, effective.shape[1])) for own in entries]
