"""Descriptive statistics of the items, by group."""

from dataclasses import dataclass

import numpy as np

from samescale.arrays import Array, diagonal, outer, to_correlations
from samescale.data.categories import answers_given, category_counts
from samescale.data.coding.keying import keying_notice, running_backwards
from samescale.data.design import Design
from samescale.data.sample import Sample
from samescale.messages import Notice
from samescale.progress import checkpoint


@dataclass(frozen=True, eq=False, kw_only=True)
class Description:
    """Arrays are (groups, items) unless noted. SDs use n - 1; correlations use all pairs of answers.
    All but n are weighted."""

    n: Array
    means: Array
    sds: Array
    correlations: Array  # (groups, items, items)
    n_categories: Array  # (items) 0 where the item is not a rating
    ranges: Array  # (items, 2) the lowest and the highest answer; NaN without raw data
    distributions: tuple[tuple[Array, Array], ...] = ()  # per item: its values, and (groups, values) shares

    def of(self, items: tuple[int, ...]) -> Description:
        pairs = self.correlations[np.ix_(range(len(self.n)), items, items)]
        return Description(
            n=self.n[:, items],
            means=self.means[:, items],
            sds=self.sds[:, items],
            correlations=pairs,
            n_categories=self.n_categories[[*items]],
            ranges=self.ranges[[*items]],
        )

    def covariances(self, items: tuple[int, ...]) -> Array:
        """(groups, k, k) for the given items."""
        return (self.correlations * outer(self.sds))[np.ix_(range(len(self.n)), items, items)]

    def total_sd(self, items: tuple[int, ...]) -> Array:
        """(groups) the SD of the sum of those of these items that the group received."""
        return np.sqrt(np.nansum(self.covariances(items), axis=(1, 2)))

    def alpha(self, items: tuple[int, ...]) -> Array:
        """(groups) Cronbach's alpha."""
        k = (self.n[:, items] > 0).sum(axis=1)
        return (
            k / (k - 1) * (1 - np.nansum(diagonal(self.covariances(items)), axis=1) / self.total_sd(items) ** 2)
        )

    def keying_notices(self, design: Design) -> list[Notice]:
        """One for all reverse-keyed items. An item of two factors must run backwards in both."""
        pooled = self.pooled_correlations
        n, found = int(np.median(self.n.sum(axis=0))), list[int]()
        for members in design.members:
            found += [members[j] for j in running_backwards(pooled[np.ix_(members, members)], n)]
        backwards = [
            item for j, item in enumerate(design.items) if 0 < found.count(j) == len(design.factors_of(j))
        ]
        return [keying_notice(backwards)] if backwards else []

    @property
    def pooled_correlations(self) -> Array:
        """(items, items) over the groups that have each; 0 where none has."""
        weights = np.isfinite(self.correlations) * self.n.max(axis=1)[:, None, None]
        return (np.nan_to_num(self.correlations) * weights).sum(axis=0) / np.maximum(weights.sum(axis=0), 1)

    @property
    def pooled_sds(self) -> Array:
        """(groups, items) each group's SD pooled with the reference group's. Nye and Drasgow (2011) pool the
        SDs, not the variances."""
        weighted = (self.n - 1) * self.sds
        return (weighted + weighted[0]) / (self.n + self.n[0] - 2)

    @property
    def item_sds(self) -> Array:
        """(items) the same over all groups."""
        return np.nansum((self.n - 1) * self.sds, axis=0) / np.maximum(self.n - 1, 0).sum(axis=0)


def describe(sample: Sample) -> Description:
    size = len(sample.design.items)
    if sample.summaries:
        covariances = np.array([summary.covariances for summary in sample.summaries])
        means = np.array([np.full(size, np.nan) if s.means is None else s.means for s in sample.summaries])
        n = np.repeat(np.array(sample.sizes)[:, None], size, axis=1)
        return Description(
            n=n,
            means=means,
            sds=np.sqrt(diagonal(covariances)),
            correlations=to_correlations(covariances),
            n_categories=np.zeros(size, int),
            ranges=np.full((size, 2), np.nan),
        )
    weights = [sample.weights(g) for g in range(len(sample.groups))]
    n, means, sds, correlations = map(np.array, zip(*map(moments, sample.responses, weights)))
    n_categories = category_counts(sample.responses)
    n_categories[[*sample.design.continuous]] = 0
    distributions = []
    for item in range(size) if n_categories.any() else ():
        checkpoint()
        if not n_categories[item]:
            distributions.append((np.zeros(0), np.zeros((len(n), 0))))
            continue
        values = answers_given(sample.responses, item)
        counts = np.array(
            [
                np.bincount(np.searchsorted(values, group[:, item]), own, len(values) + 1)[:-1]
                for group, own in zip(sample.responses, weights)
            ]
        )
        distributions.append((values, counts / counts.sum(axis=1, keepdims=True)))
    return Description(
        n=n,
        means=means,
        sds=sds,
        correlations=correlations,
        n_categories=n_categories,
        ranges=np.column_stack(
            [
                end.reduce([end.reduce(group, axis=0) for group in sample.responses])
                for end in (np.fmin, np.fmax)
            ]
        ),
        distributions=tuple(distributions),
    )


def moments(responses: Array, weights: Array | None) -> tuple[Array, Array, Array, Array]:
    """The items' n, means, SDs and correlations, from (people, items)."""
    checkpoint()
    answered = ~np.isnan(responses)
    n, counted = answered.sum(axis=0), answered * (1.0 if weights is None else weights[:, None])
    means = np.einsum("nj,nj->j", np.where(answered, responses, 0.0), counted) / counted.sum(axis=0)
    centred = np.where(answered, responses - means, 0.0)
    pairs, sums, squares = answered.T @ counted, centred.T @ counted, (centred**2).T @ counted
    spread = squares - sums**2 / pairs
    products = centred.T @ (centred if weights is None else centred * counted)
    correlations = (products - sums * sums.T / pairs) / np.sqrt(spread * spread.T)
    return n, means, np.sqrt(np.diag(spread) / np.diag(pairs) * n / (n - 1)), correlations
