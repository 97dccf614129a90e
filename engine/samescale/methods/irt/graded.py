"""The graded response model (Samejima, 1969): P(answer above threshold t) = F_t = logistic(a theta + d_t).

A group's parameters are [a per item, d per threshold, trait mean, trait SD], and b = -d / a. With
theta = mean + SD x z, its likelihood depends only on the *effective* a SD and d + a mean.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from samescale.arrays import Array
from samescale.model.parameters import Kind, Parameters

MEAN, SD = -2, -1
LONGEST_ODDS = 1e65


def _finite_exp(exponents: Array) -> Array:
    """Two of these multiply without overflow."""
    return np.exp(exponents.clip(-350, 350))


class Items:
    """Index arrays for J items with T thresholds and C = T + J categories in all."""

    def __init__(self, n_categories: Array) -> None:
        self.n_categories = n_categories
        self.n_items = len(n_categories)
        self.of_threshold = np.repeat(np.arange(self.n_items), n_categories - 1)
        self.of_category = np.repeat(np.arange(self.n_items), n_categories)
        self.n_thresholds = len(self.of_threshold)
        self.first = np.cumsum(n_categories) - n_categories  # each item's lowest category
        self.rank = np.arange(len(self.of_category)) - self.first[self.of_category]
        self.above = np.flatnonzero(self.rank > 0)  # per threshold, the category just above it
        self.below = self.above - 1
        self.inner = np.flatnonzero(np.diff(self.of_threshold) == 0)  # thresholds with a next one
        self.membership = (self.of_threshold[:, None] == np.arange(self.n_items)).astype(float)  # (T, J)
        self.parameters = Parameters(
            {
                Kind.LOADING: [(item, 0) for item in range(self.n_items)],
                Kind.THRESHOLD: list(zip(self.of_threshold.tolist(), self.rank[self.below].tolist())),
                Kind.MEAN: [(0, 0)],
                Kind.SD: [(0, 0)],
            }
        )
        self.size = self.parameters.size
        self.slopes, self.intercepts = slice(0, self.n_items), slice(self.n_items, MEAN)

    def one_hot(self, codes: Array) -> Array:
        """(people, J) codes, -1 for gaps -> (people, C) bool."""
        return codes[:, self.of_category] == self.rank.astype(np.int8)

    def is_valid(self, values: Array) -> bool:
        intercepts = values[:, self.intercepts]
        return bool(
            (intercepts[:, self.inner] > intercepts[:, self.inner + 1]).all() and (values[:, SD] > 0).all()
        )

    def curves(self, values: Array, z: Array) -> Curves:
        """For (..., P) values, at (nodes) points of each group's own standardised trait.

        The odds against passing a threshold are exp(-A z) exp(-D), for the effective slope A and intercept D,
        so all of an item's thresholds share their exponentials."""
        slopes = values[..., self.slopes]
        intercepts = values[..., self.intercepts] + slopes[..., self.of_threshold] * values[..., MEAN, None]
        by_item = _finite_exp(-(slopes * values[..., SD, None])[..., None] * z)
        odds = by_item.take(self.of_threshold, axis=-2)
        odds *= _finite_exp(-intercepts)[..., None]
        return Curves(
            items=self,
            odds_against=odds.clip(1 / LONGEST_ODDS, LONGEST_ODDS, out=odds),
            widths=intercepts[..., self.inner] - intercepts[..., self.inner + 1],
        )

    def chain(self, values: Array) -> Array:
        """(groups, J + T, P) derivatives of the effective parameters."""
        chain = np.zeros((len(values), self.size - 2, self.size))
        items, thresholds = np.arange(self.n_items), self.n_items + np.arange(self.n_thresholds)
        chain[:, items, items] = values[:, SD, None]
        chain[:, items, SD] = values[:, self.slopes]
        chain[:, thresholds, thresholds] = 1
        chain[:, thresholds, self.of_threshold] = values[:, MEAN, None]
        chain[:, thresholds, MEAN] = values[:, self.of_threshold]
        return chain

    def chained(self, values: Array, by_slope: Array, by_intercept: Array) -> Array:
        """A gradient by the effective parameters, (groups, J) and (groups, T), as one by the parameters."""
        slopes, per_item = values[:, self.slopes], by_intercept @ self.membership
        by_trait = np.stack([(per_item * slopes).sum(axis=1), (by_slope * slopes).sum(axis=1)], axis=1)
        return np.hstack(
            [by_slope * values[:, SD, None] + per_item * values[:, MEAN, None], by_intercept, by_trait]
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Curves:
    """Response curves. Arrays are (..., thresholds or categories, nodes)."""

    items: Items
    odds_against: Array  # (1 - F_t) / F_t
    widths: Array  # (..., inner) d_t - d_t+1

    @cached_property
    def boundaries(self) -> Array:
        return 1 / (1 + self.odds_against)

    @cached_property
    def densities(self) -> Array:
        return self.boundaries * (1 - self.boundaries)

    @cached_property
    def probabilities(self) -> Array:
        return self.with_gap[..., :-1, :]

    @cached_property
    def with_gap(self) -> Array:
        """The categories' probabilities, and a last row of 1 for no answer.

        F_t - F_t+1 = F_t (1 - F_t+1) (1 - exp(-width)), which loses no precision in the tails."""
        items, odds = self.items, self.odds_against
        table = np.ones((*odds.shape[:-2], len(items.rank) + 1, odds.shape[-1]))
        table[..., items.above, :] = self.boundaries
        table[..., items.below, :] *= odds * self.boundaries
        table[..., items.above[items.inner], :] *= -np.expm1(-self.widths)[..., None]
        return table

    @cached_property
    def trait_scores(self) -> Array:
        """The derivative of each log-probability by the trait, divided by the item's slope."""
        table = np.zeros_like(self.probabilities)
        table[..., self.items.above, :] = 1 - self.boundaries
        table[..., self.items.below, :] -= self.boundaries
        return table

    def per_item(self, table: Array) -> Array:
        """Sums over each item's categories."""
        return np.add.reduceat(table, self.items.first, axis=-2)

    def information(self, slopes: Array) -> Array:
        """(..., J, nodes) for (..., J) slopes."""
        return self.per_item(self.probabilities * self.trait_scores**2) * slopes[..., None] ** 2
