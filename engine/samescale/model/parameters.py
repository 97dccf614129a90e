"""The kinds of parameter, and the list of those that one group or occasion has."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from samescale.arrays import Array


class Kind(StrEnum):
    """Each with what its row and its column count."""

    LOADING = "loading"  # item, factor; the graded model's slope
    INTERCEPT = "intercept"  # item
    RESIDUAL = "residual"  # item, the same item
    RESIDUAL_COVARIANCE = "residual_covariance"  # item, item
    THRESHOLD = "threshold"  # item, rank
    MEAN = "mean"  # factor
    VARIANCE = "variance"  # factor, the same factor
    SD = "sd"  # factor; the graded model's form of the variance
    COVARIANCE = "covariance"  # factor, factor
    HIGHER_LOADING = "second_order_loading"  # factor, second-order factor
    # What the mean and the variance of a factor are called when it stands under a second-order one.
    FACTOR_INTERCEPT = "factor_intercept"
    DISTURBANCE = "disturbance"

    @property
    def belongs_to_item(self) -> bool:
        return self in ITEM_KINDS

    @property
    def neutral_value(self) -> float:
        """What the parameter is fixed at where it only sets a scale."""
        return 1.0 if self in (Kind.RESIDUAL, Kind.VARIANCE, Kind.SD) else 0.0

    @property
    def noun(self) -> str:
        """For one item's parameters of this kind."""
        return {
            Kind.RESIDUAL: "residual variance",
            Kind.THRESHOLD: "thresholds",
            Kind.HIGHER_LOADING: "second-order loading",
            Kind.FACTOR_INTERCEPT: "first-order factor intercept",
            Kind.DISTURBANCE: "disturbance variance",
        }.get(self, self.value.replace("_", " "))

    @property
    def plural(self) -> str:
        return self.noun.removesuffix("s") + "s"


ITEM_KINDS = (Kind.THRESHOLD, Kind.LOADING, Kind.INTERCEPT, Kind.RESIDUAL)
# A difference in these moves an item's expected score.
BIAS_KINDS = (Kind.THRESHOLD, Kind.LOADING, Kind.INTERCEPT)
# A first-order factor is an item of its second-order one. This is what its parameters are in that role.
AS_ITEM = {
    Kind.HIGHER_LOADING: Kind.LOADING,
    Kind.FACTOR_INTERCEPT: Kind.INTERCEPT,
    Kind.DISTURBANCE: Kind.RESIDUAL,
}
UPPER_KINDS = (*AS_ITEM.values(), Kind.MEAN, Kind.VARIANCE, Kind.COVARIANCE)


class Place(NamedTuple):
    kind: Kind
    row: int
    column: int = 0


class Parameters:
    """One unit's P parameters, kind by kind. An item is ordinal if it has thresholds."""

    def __init__(self, cells: Mapping[Kind, Sequence[tuple[int, int]]]) -> None:
        """`cells` gives the (row, column) of each kind's parameters, in the order of the vector."""
        self.places = [Place(kind, row, column) for kind, own in cells.items() for row, column in own]
        self.position = {place: index for index, place in enumerate(self.places)}
        self.size = len(self.places)
        self._of_item: dict[tuple[int, Kind | None, int | None], Array] = {}
        self.span = dict.fromkeys(Kind, slice(0, 0))
        start = 0
        for kind, own in cells.items():
            self.span[kind] = slice(start, start + len(own))
            start += len(own)
        self.rows = np.array([place.row for place in self.places])
        self.columns = np.array([place.column for place in self.places])
        self.item_of = np.where(self.of_kind(*ITEM_KINDS), self.rows, -1)  # -1: not an item's
        self.n_items, self.n_factors = int(self.item_of.max()) + 1, len(cells[Kind.MEAN])
        # The factors that stand under second-order ones, and those.
        self.lower, self.higher = map(np.unique, self.cells(self.span[Kind.HIGHER_LOADING]))

    def of_kind(self, *kinds: Kind) -> Array:
        """(P) bool."""
        mask = np.zeros(self.size, dtype=bool)
        for kind in kinds:
            if kind is Kind.FACTOR_INTERCEPT:
                mask[self.span[Kind.MEAN].start + self.lower] = True
            elif kind is Kind.DISTURBANCE:
                mask[self.span[Kind.VARIANCE].start + self.lower] = True
            else:
                mask[self.span[kind]] = True
        return mask

    @cached_property
    def upper(self) -> UpperLevel:
        """The second-order part as a model of its own, whose items are the `lower` factors."""
        item, factor = ({old: new for new, old in enumerate(own.tolist())} for own in (self.lower, self.higher))
        sources: dict[Kind, dict[tuple[int, int], int]] = {kind: {} for kind in UPPER_KINDS}
        for position, (kind, row, column) in enumerate(self.places):
            if kind is Kind.HIGHER_LOADING:
                sources[Kind.LOADING][item[row], factor[column]] = position
            elif kind is Kind.MEAN and row in item:
                sources[Kind.INTERCEPT][item[row], 0] = position
            elif kind is Kind.VARIANCE and row in item:
                sources[Kind.RESIDUAL][item[row], item[row]] = position
            elif kind is Kind.MEAN and row in factor:
                sources[kind][factor[row], 0] = position
            elif kind in (Kind.VARIANCE, Kind.COVARIANCE) and row in factor and column in factor:
                sources[kind][factor[row], factor[column]] = position
        return UpperLevel(
            parameters=Parameters({kind: list(cells) for kind, cells in sources.items()}),
            columns=np.array([position for cells in sources.values() for position in cells.values()]),
        )

    def of_item(self, item: int, kind: Kind | None, factor: int | None) -> Array:
        """The positions of its parameters, of one kind and on one factor if those are given."""
        if (key := (item, kind, factor)) not in self._of_item:
            chosen = self.item_of == item if kind is None else self.of_kind(kind) & (self.rows == item)
            self._of_item[key] = np.flatnonzero(chosen if factor is None else chosen & (self.columns == factor))
        return self._of_item[key]

    def cells(self, span: slice) -> tuple[Array, Array]:
        return self.rows[span], self.columns[span]

    def count_by_item(self, mask: Array, *kinds: Kind) -> Array:
        """(..., P) bool -> (..., items) how many of each item's parameters of these kinds are marked."""
        return (mask & self.of_kind(*kinds)) @ self._by_item

    @cached_property
    def _by_item(self) -> Array:
        return (self.item_of[:, None] == np.arange(self.n_items)).astype(float)

    def total_by_item(self, kind: Kind) -> Array:
        """(items) how many parameters of this kind each item has."""
        return np.bincount(self.rows[self.span[kind]], minlength=self.n_items)

    @cached_property
    def neutral_values(self) -> Array:
        values = np.zeros(self.size)
        for kind, span in self.span.items():
            values[span] = kind.neutral_value
        return values

    @cached_property
    def locations(self) -> Array:
        """(P) bool: what moves each item along its trait. That is its intercept or, without one, its
        thresholds."""
        has_intercept = self.total_by_item(Kind.INTERCEPT)[self.item_of] > 0
        return self.of_kind(Kind.INTERCEPT) | (self.of_kind(Kind.THRESHOLD) & ~has_intercept)

    @cached_property
    def pattern(self) -> Array:
        """(items, factors) bool: which items load on which factors."""
        pattern = np.zeros((self.n_items, self.n_factors), dtype=bool)
        pattern[self.cells(self.span[Kind.LOADING])] = True
        return pattern


class UpperLevel(NamedTuple):
    parameters: Parameters
    columns: Array  # where each lies among the parameters of the whole model
