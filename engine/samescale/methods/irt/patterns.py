"""One group's distinct response patterns, arranged so that their likelihood takes few operations.

Neighbouring items form *bundles*. Many patterns share a *combination* of answers to a bundle, so its
probability is multiplied out once for all of them. Patterns are kept in the order of their scores, in chunks.
Small groups share a chunk, since each operation costs the interpreter's time too.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from samescale.arrays import Array, chunks, distinct_rows
from samescale.methods.irt.graded import Items
from samescale.progress import checkpoint

CHUNK = 1000  # patterns
SHARED_CHUNK = 80_000  # patterns x nodes that fit in the processor's cache
MOST_COMBINATIONS = 256  # in a bundle, so that its table stays in the processor's cache
LEAST_PROBABILITY = 1e-50  # of a combination; six of these still multiply to more than 0


class Chunk(NamedTuple):
    part: slice
    combinations: Array  # (bundles, n) each pattern's combination
    incidence: sparse.csc_array  # (combinations, n) 0/1

    def totals(self, rows: Array, weights: Array) -> Array:
        """(n, nodes) -> (combinations, nodes) the sums of their patterns' rows, each times its weight."""
        weighted = copy(self.incidence)
        weighted.data = weights.repeat(len(self.combinations))
        return weighted @ rows


class Bundles:
    """Of the patterns of one group, or of several small ones in a single chunk."""

    def __init__(self, codes: Sequence[Array], counts: Sequence[Array], items: Items) -> None:
        self.counts, self._n_rows = np.concatenate(counts), len(items.rank) + 1
        self._categories, combinations = _bundled(codes, items)
        n_combinations, n_patterns = self._categories.shape[1], combinations.shape[1]
        self._n_first = int(combinations[0].max()) + 1
        self._incidence = _incidence(self._categories, len(codes) * self._n_rows)
        self.chunks = [
            Chunk(part, combinations[:, part], _incidence(combinations[:, part], n_combinations))
            for part in chunks(n_patterns, 1, CHUNK if len(codes) == 1 else n_patterns)
        ]

    def of_combinations(self, probabilities: Array, prior: Array) -> Array:
        """(groups, C + 1, nodes) -> (combinations, nodes). The first bundle's carry the `prior` (nodes) too."""
        padded = probabilities.reshape(-1, len(prior))
        table = padded.take(self._categories[0], axis=0)
        for own in self._categories[1:]:
            table *= padded.take(own, axis=0)
        table[: self._n_first] *= prior
        return np.maximum(table, LEAST_PROBABILITY, out=table)

    def by_category(self, counts: Array) -> Array:
        """(combinations, nodes) -> (groups, C, nodes)."""
        return (self._incidence @ counts).reshape(-1, self._n_rows, counts.shape[1])[:, :-1]


@dataclass(frozen=True, eq=False, kw_only=True)
class Patterns:
    codes: Array  # (patterns, J)
    chosen: Array  # (patterns, C) bool
    counts: Array  # (patterns) their people's weights
    of_person: Array  # (people)
    bundles: Bundles

    @classmethod
    def of(cls, codes: Array, items: Items, weights: Array | None, loadings: Array) -> Self:
        """`loadings` (J) need only be rough; they order the patterns."""
        checkpoint()
        distinct, inverse, _ = distinct_rows(codes)
        checkpoint()
        answered = distinct >= 0
        centres = (distinct * answered).sum(axis=0) / np.maximum(answered.sum(axis=0), 1)
        scores = ((distinct - centres) * answered) @ loadings / np.maximum(answered @ np.abs(loadings), 1e-9)
        order = np.argsort(scores, kind="stable")
        distinct, inverse = distinct[order], np.argsort(order)[inverse]
        checkpoint()
        counts = np.bincount(inverse, weights).astype(float)
        return cls(
            codes=distinct,
            chosen=items.one_hot(distinct),
            counts=counts,
            of_person=inverse,
            bundles=Bundles([distinct], [counts], items),
        )


def batches(groups: Sequence[Patterns], items: Items, n_nodes: int) -> list[tuple[slice, Bundles]]:
    """Runs of groups, each with its bundles."""
    found, start = [], 0
    while start < len(groups):
        cells = np.cumsum([len(own.codes) * n_nodes for own in groups[start:]])
        run = groups[start : start + max(int((cells <= SHARED_CHUNK).sum()), 1)]
        bundles = run[0].bundles
        if len(run) > 1:
            bundles = Bundles([own.codes for own in run], [own.counts for own in run], items)
        found.append((slice(start, start + len(run)), bundles))
        start += len(run)
    return found


def _bundled(of_groups: Sequence[Array], items: Items) -> tuple[Array, Array]:
    """Each combination's categories (items of a bundle, combinations), and each pattern's combinations
    (bundles, patterns). Each group has C + 1 categories, of which the last is no answer. Bundles are short
    enough for several patterns to share each combination."""
    codes, group = np.vstack(of_groups), np.repeat(np.arange(len(of_groups)), list(map(len, of_groups)))
    most, n_codes = min(len(codes) / len(of_groups) / 4, MOST_COMBINATIONS), int(items.n_categories.max())
    length = int(np.clip(np.log(max(most, 1)) / np.log(n_codes) + 1e-9, 1, items.n_items))
    padded = np.pad(codes, [(0, 0), (0, -items.n_items % length)], constant_values=-1)
    firsts, places = np.pad(items.first, (0, -items.n_items % length)), (n_codes + 1) ** np.arange(length)
    categories, combinations = list[Array](), list[Array]()
    for start in range(0, items.n_items, length):
        checkpoint()
        own = padded[:, start : start + length]
        keys = (own @ places) * len(of_groups) + group
        _, examples, which = np.unique(keys, return_index=True, return_inverse=True)
        combinations.append(which + sum(map(len, categories)))
        answers = own[examples]
        in_group = np.where(answers < 0, len(items.rank), answers + firsts[start : start + length])
        categories.append(in_group + group[examples, None] * (len(items.rank) + 1))
    return np.vstack(categories).T.copy(), np.array(combinations)


def _incidence(rows: Array, n_rows: int) -> sparse.csc_array:
    """(n_rows, columns) with a 1 in each of a column's (k, columns) `rows`."""
    starts = np.arange(0, rows.size + 1, len(rows), dtype=np.int32)
    return sparse.csc_array(
        (np.ones(rows.size), rows.T.ravel().astype(np.int32), starts), (n_rows, rows.shape[1])
    )
