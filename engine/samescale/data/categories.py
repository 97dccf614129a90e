"""Rating items as ordered categories that every group has used, for the GRM and WLSMV."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from samescale.arrays import Array
from samescale.data.sample import MAX_CATEGORIES
from samescale.messages import InputError, Notice, Remedy, listing
from samescale.progress import checkpoint


@dataclass(frozen=True, eq=False)
class Categories:
    codes: tuple[Array, ...]  # per group (people, items) int8 from 0; -1 for gaps
    scores: tuple[Array, ...]  # per item, the score of each category
    boundaries: tuple[tuple[str, ...], ...]  # per item, each threshold by its original categories: "2|3"
    notices: tuple[Notice, ...]

    @property
    def counts(self) -> Array:
        return np.array([len(scores) for scores in self.scores])


def answers_given(responses: Sequence[Array], item: int) -> Array:
    """The item's distinct answers in any group, in order."""
    values = np.unique(np.concatenate([np.unique(group[:, item]) for group in responses]))
    return values[~np.isnan(values)]


def category_counts(responses: Sequence[Array]) -> Array:
    """(items) the number of categories; 0 for an item that is not a rating in whole numbers."""
    counts = []
    for item in range(responses[0].shape[1]):
        checkpoint()
        values = answers_given(responses, item)
        counts.append(len(values) if len(values) <= MAX_CATEGORIES and (values == values.round()).all() else 0)
    return np.array(counts)


def categorise(responses: Sequence[Array], items: Sequence[str]) -> Categories:
    """A category that some group never used joins its neighbour towards the middle, in every group."""
    codes = tuple(np.full(group.shape, -1, dtype=np.int8) for group in responses)
    scores, boundaries, merges = [], [], dict[str, list[str]]()
    for index, item in enumerate(items):
        checkpoint()
        columns = [np.ascontiguousarray(group[:, index]) for group in responses]
        seen = [np.unique(column[~np.isnan(column)]) for column in columns]
        values = np.unique(np.concatenate(seen))
        used = np.array([np.isin(values, group) for group in seen if len(group)])
        bins, kept = _merge(used)
        if len(bins) < 2:
            raise InputError(
                f'The groups share too few answer categories of "{item}" for it to be compared. Remove the '
                "item, "
                "or leave out or merge small groups.",
                "model.factors or data.groups",
                Remedy("remove-item", f"Remove {item}", (item,)),
            )
        lookup = np.append(np.repeat(np.arange(len(bins)), [len(members) for members in bins]), -1)
        for group, column in zip(codes, columns):
            group[:, index] = lookup[np.searchsorted(values, column)]  # NaN sorts last
        scores.append(values[kept])
        boundaries.append(tuple(f"{values[b[0] - 1]:g}|{values[b[0]]:g}" for b in bins[1:]))
        if joined := [" + ".join(f"{value:g}" for value in values[b]) for b in bins if len(b) > 1]:
            merges.setdefault(" and ".join(joined), []).append(item)
    joins = "; ".join(f"{joined} in {listing(names, 300)}" for joined, names in merges.items())
    text = f"Categories that some group never used were joined to a neighbour in every group: {joins}."
    return Categories(
        codes, tuple(scores), tuple(boundaries), (Notice("categories-merged", "info", text),) if merges else ()
    )


def _merge(used: Array) -> tuple[list[list[int]], list[int]]:
    """From (groups, categories) usage: the categories in each bin, and the one that gives the bin its score."""
    middle = (used.shape[1] - 1) / 2
    bins = [[category] for category in range(used.shape[1])]
    kept = list(range(used.shape[1]))
    while empty := [index for index, members in enumerate(bins) if not used[:, members].any(axis=1).all()]:
        index = max(empty, key=lambda index: (abs(kept[index] - middle), index))
        upwards = index == 0 or (kept[index] < middle and index < len(bins) - 1)
        neighbour = index + 1 if upwards else index - 1
        bins[neighbour] = sorted(bins[neighbour] + bins[index])
        del bins[index], kept[index]
    return bins, kept
