"""The parameter table: one row per parameter and *unit*, that is, group or occasion.

A row has a place, and either a fixed value or an estimate. Rows with equal labels are one parameter. The
table's columns are kept as (units, P) arrays, with the places in `Parameters`. A step of the sequence, a
click on the board and a move of the search each return an edited table.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from samescale.arrays import Array
from samescale.model.parameters import AS_ITEM, BIAS_KINDS, ITEM_KINDS, Kind, Parameters

OWN = -1  # the label of a row that is its unit's own


class FreedBy(IntEnum):
    NOBODY = 0
    SEARCH = 1
    ANALYST = 2


class Release(NamedTuple):
    """Some of an item's rows. None stands for all: every kind, every factor or every unit."""

    item: int
    kind: Kind | None = None
    factor: int | None = None  # only a loading has one
    unit: int | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class ParameterTable:
    parameters: Parameters
    received: Array  # (units, items) whether anybody in the unit answered the item
    observed: Array  # whether the unit's own data bear on the row
    labels: Array  # OWN, or the position of the place whose rows share the label
    fixed: Array  # the fixed value; NaN where the row is estimated
    freed_by: Array  # FreedBy. No step ties a row that somebody has freed
    # (P) of the loadings: a factor under a second-order one takes its unit from its best marker
    marker_merit: Array | None = None

    @classmethod
    def configural(cls, parameters: Parameters, received: Array, observed: Array | None = None) -> Self:
        """Nothing tied. `observed` marks rows that lack data for another reason than an absent item."""
        of_item, pairs = parameters.item_of, parameters.span[Kind.RESIDUAL_COVARIANCE]
        has_data = received[:, of_item] | (of_item < 0)
        has_data[:, pairs] = received[:, parameters.rows[pairs]] & received[:, parameters.columns[pairs]]
        return cls(
            parameters=parameters,
            received=received,
            observed=has_data if observed is None else has_data & observed,
            labels=np.full(has_data.shape, OWN),
            fixed=np.full(has_data.shape, np.nan),
            freed_by=np.zeros(has_data.shape, dtype=np.int8),
        )

    def tying(self, *kinds: Kind) -> Self:
        """With the rows of these kinds equal across units, but for those that were freed."""
        return self._labelled(self.parameters.of_kind(*kinds) & (self.freed_by == FreedBy.NOBODY))

    def freeing(self, releases: Iterable[Release], by: FreedBy) -> Self:
        rows = self.rows(*releases)
        freed_by = np.maximum(self.freed_by, np.where(rows, np.int8(by), np.int8(0)))
        return replace(self, labels=np.where(rows, OWN, self.labels), freed_by=freed_by)

    def freeing_each(self, releases: Sequence[tuple[Release, FreedBy]]) -> Self:
        table = self
        for by in FreedBy.SEARCH, FreedBy.ANALYST:
            table = table.freeing([release for release, who in releases if who is by], by)
        return table

    def tying_again(self, *releases: Release) -> Self:
        rows = self.rows(*releases)
        return replace(self._labelled(rows), freed_by=np.where(rows, np.int8(0), self.freed_by))

    def fixing(self, rows: Array, values: Array | float) -> Self:
        return replace(self, fixed=np.where(rows, values, self.fixed))

    @property
    def upper(self) -> ParameterTable:
        """The second-order part, in which first-order factors are the items."""
        parameters, columns = self.parameters.upper
        return ParameterTable(
            parameters=parameters,
            received=self.received @ self.parameters.pattern[:, self.parameters.lower],
            observed=self.observed[:, columns],
            labels=np.where(self.labels[:, columns] == OWN, OWN, np.arange(parameters.size)),
            fixed=self.fixed[:, columns],
            freed_by=self.freed_by[:, columns],
        )

    def with_upper(self, upper: ParameterTable) -> Self:
        labels, fixed, freed_by = self.labels.copy(), self.fixed.copy(), self.freed_by.copy()
        columns = self.parameters.upper.columns
        labels[:, columns] = np.where(upper.labels == OWN, OWN, columns)
        fixed[:, columns], freed_by[:, columns] = upper.fixed, upper.freed_by
        return replace(self, labels=labels, fixed=fixed, freed_by=freed_by)

    def _labelled(self, rows: Array) -> Self:
        return replace(self, labels=np.where(rows, np.arange(self.parameters.size), self.labels))

    def columns(self, release: Release) -> Array:
        """The positions among a unit's P parameters."""
        return self.parameters.of_item(release.item, release.kind, release.factor)

    def rows(self, *releases: Release) -> Array:
        """(units, P) bool."""
        rows = np.zeros(self.labels.shape, dtype=bool)
        for release in releases:
            rows[slice(None) if release.unit is None else release.unit, self.columns(release)] = True
        return rows

    def releases(self, *kinds: Kind) -> list[Release]:
        """Everything of these kinds that a step can tie, in the order of the parameters."""
        found = (
            Release(
                item=place.row, kind=place.kind, factor=place.column if place.kind is Kind.LOADING else None
            )
            for place in self.parameters.places
            if place.kind in kinds
        )
        return list(dict.fromkeys(found))

    @property
    def n_units(self) -> int:
        return len(self.labels)

    @cached_property
    def key(self) -> bytes:
        return self.constraints_key + self.freed_by.tobytes()

    @cached_property
    def constraints_key(self) -> bytes:
        return self.labels.tobytes() + self.fixed.tobytes()

    @cached_property
    def estimated(self) -> Array:
        return np.isnan(self.fixed)

    @cached_property
    def equal(self) -> Array:
        """The rows whose equality constrains the data: two or more observed ones share their label."""
        labelled = (self.labels != OWN) & self.observed
        return labelled & (labelled.sum(axis=0) > 1)

    @cached_property
    def equal_locations(self) -> Array:
        """(units, items) bool: the cells that link their unit's factor mean to another's."""
        return self.parameters.count_by_item(self.equal & self.parameters.locations, *BIAS_KINDS) > 0

    @cached_property
    def testable_locations(self) -> Array:
        """The same, but for a cell that is its factor's only link: that one fits whatever its bias."""
        pattern = self.parameters.pattern.astype(int)
        return self.equal_locations & ((self.equal_locations @ pattern > 1) @ pattern.T > 0)

    @property
    def tied_kinds(self) -> tuple[Kind, ...]:
        is_tied = (self.labels != OWN).any(axis=0)
        return tuple(kind for kind in (*ITEM_KINDS, *AS_ITEM) if is_tied[self.parameters.of_kind(kind)].any())

    def freed_cells(self, kinds: tuple[Kind, ...] = BIAS_KINDS, by: FreedBy | None = None) -> Array:
        """(units, items) bool: where a parameter of these kinds was freed, by anybody unless `by` says who."""
        freed = self.freed_by != FreedBy.NOBODY if by is None else self.freed_by == by
        return (self.parameters.count_by_item(freed, *kinds) > 0) & self.received

    def freed_items(self, kinds: tuple[Kind, ...] = BIAS_KINDS) -> list[int]:
        """Those with a freed cell in any unit."""
        return np.flatnonzero(self.freed_cells(kinds).any(axis=0)).tolist()

    def keeps_majority(self, releases: Sequence[Release]) -> bool:
        """Whether, in each unit and factor that these releases of one item affect, most of the items that the
        unit shares with others stay equal to theirs."""
        kinds = (Kind.RESIDUAL,) if releases[0].kind is Kind.RESIDUAL else BIAS_KINDS
        shared = self.received & (self.received.sum(axis=0) > 1)

        def staying(table: ParameterTable) -> Array:
            unfreed = shared & ~table.freed_cells(kinds)
            return unfreed & (unfreed.sum(axis=0) > 1)

        before, after = staying(self), staying(self.freeing(releases, FreedBy.SEARCH))
        members = self.parameters.pattern[:, self.parameters.pattern[releases[0].item]].astype(int)
        return bool((2 * after @ members > shared @ members)[(before != after).any(axis=1)].all())
