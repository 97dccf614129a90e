"""Rating items as ordered categories, for the GRM and WLSMV."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from samescale.arrays import Array, count_codes
from samescale.data.sample import MAX_CATEGORIES
from samescale.messages import listing
from samescale.progress import checkpoint


@dataclass(frozen=True, eq=False, kw_only=True)
class Categories:
    codes: tuple[Array, ...]  # per group (people, items) int8 from 0; -1 for gaps
    scores: tuple[Array, ...]  # per item, the score of each category
    used: Array  # (groups, categories of all items) whether anybody in the group chose it

    @property
    def counts(self) -> Array:
        return np.array([len(scores) for scores in self.scores])

    @cached_property
    def boundaries(self) -> tuple[tuple[str, ...], ...]:
        """Per item, each threshold by the categories that it divides: "2|3"."""
        return tuple(tuple(f"{low:g}|{high:g}" for low, high in pairwise(scores)) for scores in self.scores)

    @cached_property
    def gains(self) -> Array:
        """(items, thresholds of all items) the points that an item gains by passing each of its thresholds."""
        of_threshold = np.repeat(np.arange(len(self.scores)), self.counts - 1)
        steps = np.concatenate([np.diff(scores) for scores in self.scores])
        return (of_threshold == np.arange(len(self.scores))[:, None]) * steps

    @property
    def lowest(self) -> Array:
        """(items) the score of the lowest category."""
        return np.array([scores[0] for scores in self.scores])

    def ranks(self, responses: Sequence[Array]) -> tuple[Array, ...]:
        """Per group: the codes, with any continuous item's own scores in place of its."""
        if (self.counts > 1).all():
            return self.codes
        return tuple(np.where(self.counts > 1, codes, group) for codes, group in zip(self.codes, responses))

    def unused(self, items: Sequence[str], groups: Sequence[str]) -> str:
        """A list such as "in south, 5 on q1"; empty if every group used every category."""
        by_group = []
        for group, used in zip(groups, self.used):
            own = [
                f"{listing(f'{score:g}' for score in scores[~chosen])} on {item}"
                for item, scores, chosen in zip(items, self.scores, np.split(used, np.cumsum(self.counts)[:-1]))
                if chosen.any() and not chosen.all()
            ]
            if own:
                by_group.append(f"in {group}, {listing(own, 6)}")
        if len(by_group) > 4:
            by_group[3:] = [f"and some in {len(by_group) - 3} more groups"]
        return "; ".join(by_group)


def answers_given(responses: Sequence[Array], item: int) -> Array:
    """The item's distinct answers in any group, in order."""
    values = np.unique(np.concatenate([group[:, item] for group in responses]))
    return values[~np.isnan(values)]


def category_counts(responses: Sequence[Array]) -> Array:
    """(items) the number of categories; 0 for an item that is not a rating in whole numbers."""
    counts = []
    for item in range(responses[0].shape[1]):
        checkpoint()
        if (responses[0][:100, item] % 1 > 0).any():  # spares sorting continuous scores
            counts.append(0)
            continue
        values = answers_given(responses, item)
        counts.append(len(values) if len(values) <= MAX_CATEGORIES and (values == values.round()).all() else 0)
    return np.array(counts)


def categorise(responses: Sequence[Array], ordinal: Collection[int] | None = None) -> Categories:
    """Every answer that anybody gave is a category. An item that is not among the `ordinal` ones has a single
    category, and no codes."""
    codes = tuple(np.full(group.shape, -1, dtype=np.int8) for group in responses)
    scores, used = [], []
    for item in range(responses[0].shape[1]):
        checkpoint()
        if ordinal is not None and item not in ordinal:
            scores.append(np.zeros(1))
            used.append([np.ones(1, dtype=bool)] * len(codes))
            continue
        values = answers_given(responses, item)
        lookup = np.append(np.arange(len(values)), -1)
        for own, group in zip(codes, responses):
            own[:, item] = lookup[np.searchsorted(values, group[:, item])]  # NaN sorts last
        scores.append(values)
        used.append([count_codes(own[:, item], len(values)) > 0 for own in codes])
    return Categories(codes=codes, scores=tuple(scores), used=np.hstack(used))
