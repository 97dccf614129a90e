"""The survey design: each person's weight, and the cluster and the stratum from which they were drawn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from samescale.analysis import Analysis, Data
from samescale.arrays import Array
from samescale.data.files import cells
from samescale.data.files.table import Column, Table
from samescale.data.rows import person_of_row
from samescale.editing import require_minimum
from samescale.messages import InputError, Notice, counted
from samescale.remedies import Change, ShowCell

FEW_CLUSTERS = 30  # degrees of freedom in a group, below which the user is cautioned
UNEQUAL_WEIGHTS = 5.0  # a group's weighting effect, from which the user is cautioned
FEWEST_EFFECTIVE = 20  # people that such weights must leave a group


@dataclass(frozen=True, eq=False, kw_only=True)
class Survey:
    """The tuples have one array for each block of people. Without a cluster column, each row of the file is a
    cluster. The design keeps its clusters that have nobody left, since they were drawn all the same."""

    weights: tuple[Array, ...]  # with mean 1
    clusters: tuple[Array, ...]  # positions in `strata`
    strata: Array  # (clusters of the whole file) each one's stratum
    is_clustered: bool  # some people share a cluster
    is_stratified: bool

    def take(self, kept: Sequence[Array]) -> Self:
        weights = (own[rows] for own, rows in zip(self.weights, kept))
        return replace(
            self,
            weights=tuple(own / own.mean() if len(own) else own for own in weights),
            clusters=tuple(own[rows] for own, rows in zip(self.clusters, kept)),
        )

    @property
    def arrays(self) -> list[Array]:
        """All that a result depends on."""
        return [*self.weights, *self.clusters, self.strata, np.array([self.is_clustered, self.is_stratified])]

    @cached_property
    def has_weights(self) -> bool:
        return any(np.ptp(own) > 1e-12 for own in self.weights)

    @property
    def is_complex(self) -> bool:
        """There is more to it than weights."""
        return self.is_clustered or self.is_stratified

    @property
    def n_single_cluster_strata(self) -> int:
        """Among those that have people in the analysis."""
        present = np.unique(self.strata[np.concatenate(self.clusters)])
        return int((np.bincount(self.strata)[present] == 1).sum())

    def weighting_effect(self, block: int) -> float:
        """Kish's: 1 + the weights' squared coefficient of variation."""
        return float(np.mean(self.weights[block] ** 2))

    def counts(self, blocks: Sequence[int]) -> tuple[int, int]:
        """The clusters and the strata in which these blocks have people."""
        clusters = np.unique(np.concatenate([self.clusters[block] for block in blocks]))
        return len(clusters), len(np.unique(self.strata[clusters]))

    def df(self, blocks: Sequence[int]) -> float:
        """Clusters minus strata. A stratum with a single cluster is not centred, and so costs none."""
        if not self.is_clustered:
            return np.inf
        clusters = np.unique(np.concatenate([self.clusters[block] for block in blocks]))
        return float(len(clusters) - (np.bincount(self.strata[clusters]) > 1).sum())


class DesignColumns:
    """The design as the whole table has it."""

    def __init__(self, table: Table, options: Data) -> None:
        self._table = table
        self._weight, self._cluster, self._stratum = (
            table.column(name, f"data.{key}") if (name := getattr(options, key)) else None
            for key in ("weight", "cluster", "stratum")
        )
        everybody = np.arange(table.n_rows)
        self._weights = _weights(self._weight) if self._weight else np.ones(table.n_rows)
        self._strata = _labels(self._stratum) if self._stratum else np.zeros(table.n_rows, dtype=int)
        if self._cluster:
            self._clusters = _labels(self._cluster)
        elif options.occasion and options.id:
            self._clusters = person_of_row(table.column(options.id, "data.id"))
        else:
            self._clusters = everybody
        if options.occasion and options.id:
            self._fill_from_other_rows(person_of_row(table.column(options.id, "data.id")))

    def _fill_from_other_rows(self, person: Array) -> None:
        """With occasions in rows, a person's design is often noted at one occasion only."""
        for values, is_given in (
            (self._weights, ~np.isnan(self._weights)),
            (self._clusters, self._clusters >= 0),
            (self._strata, self._strata >= 0),
        ):
            given = np.flatnonzero(is_given & (person >= 0))
            people, first = np.unique(person[given], return_index=True)
            gaps = np.flatnonzero(~is_given & np.isin(person, people))
            values[gaps] = values[given[first]][np.searchsorted(people, person[gaps])]

    def unusable(self, keep: Array) -> list[tuple[str, Array, str]]:
        """Among the rows to `keep`: those that must be left out, with the code of their notice and why."""
        if self._weight:
            self._refuse_wrong_weights(self._weight, keep)
        no_weight = keep & np.isnan(self._weights)
        zero = keep & (self._weights == 0)
        no_place = keep & ~no_weight & ~zero & ((self._clusters < 0) | (self._strata < 0))
        place = " or ".join(
            name for name, own in (("cluster", self._cluster), ("stratum", self._stratum)) if own
        )
        return [
            ("rows-without-weight", no_weight, "had no weight"),
            ("rows-of-zero-weight", zero, "had a weight of 0"),
            ("rows-without-cluster", no_place, f"had no {place}"),
        ]

    def _refuse_wrong_weights(self, column: Column, keep: Array) -> None:
        words = [
            code for code, text in enumerate(column.texts) if not (cells.is_gap(text) or cells.is_code(text))
        ]
        wrong = keep & (np.isin(column.codes, words) | (self._weights < 0))
        if wrong.any():
            row = int(wrong.argmax())
            raise InputError(
                f'A weight must be a number of 0 or more, unlike "{column.text(row)}" in '
                f"{self._table.place(column.name, row)} ({counted(int(wrong.sum()), 'row')} in all). Correct "
                "it or, if it means that there is no weight, leave such rows out.",
                "data.weight or data.filters",
                Change("Leave them out", partial(require_minimum, column=column.name, minimum=0)),
                ShowCell("Show the row", row=row, column=column.name),
            )

    def survey(self, block_rows: Sequence[Array]) -> Survey:
        """A cluster is counted within its stratum, so its number may start again in each."""
        placed = (self._clusters >= 0) & (self._strata >= 0)
        width = int(self._clusters.max()) + 1
        keys = self._strata.astype(np.int64) * width + self._clusters
        distinct = np.unique(keys[placed])
        clusters = tuple(np.searchsorted(distinct, keys[rows]) for rows in block_rows)
        return Survey(
            weights=tuple(self._weights[rows] / self._weights[rows].mean() for rows in block_rows),
            clusters=clusters,
            strata=np.unique(distinct // width, return_inverse=True)[1],
            is_clustered=bool(np.bincount(np.concatenate(clusters)).max() > 1),
            is_stratified=bool(distinct[0] // width != distinct[-1] // width),
        )

    def weight_notices(
        self, survey: Survey, block_rows: Sequence[Array], groups: Sequence[str]
    ) -> list[Notice]:
        """A few huge weights are more often a code for "unknown" than a design. Raises where they leave a group
        hardly anybody."""
        effects = [survey.weighting_effect(block) for block in range(len(groups))]
        unequal = [block for block, effect in enumerate(effects) if effect >= UNEQUAL_WEIGHTS]
        if not (self._weight and unequal):
            return []
        block = min(unequal, key=lambda block: len(block_rows[block]) / effects[block])
        rows, effective = block_rows[block], len(block_rows[block]) / effects[block]
        show = ShowCell(
            "Show the largest", row=int(rows[survey.weights[block].argmax()]), column=self._weight.name
        )
        text = (
            f"The weights are so unequal that the {len(rows):,} people in {groups[block]} count like "
            f"{effective:,.0f}. Check that the largest weights are no typing errors or codes for a missing "
            "value."
        )
        if effective < FEWEST_EFFECTIVE:
            without = Change("Analyse without weights", partial(Analysis.with_data, weight=None))
            raise InputError(text, "data.weight or data.filters", show, without)
        return [Notice("weights-unequal", "warning", text, (show,))]

    def varies_within(self, rows: Array, person: Array) -> bool:
        """Whether a person's rows differ in their weight, cluster or stratum."""
        first = rows[np.unique(person, return_index=True)[1]][np.unique(person, return_inverse=True)[1]]
        return any((own[rows] != own[first]).any() for own in (self._weights, self._clusters, self._strata))


def _weights(column: Column) -> Array:
    padded = np.array([*(float(text) if cells.is_code(text) else np.nan for text in column.texts), np.nan])
    weights = np.where(column.codes >= 0, padded[column.codes], column.numbers)
    return np.where(np.isin(weights, column.declared_missing), np.nan, weights)


def _labels(column: Column) -> Array:
    """(rows) a number for each label, whatever its case; -1 where there is none."""
    positions, levels = person_of_row(column), column.levels[1]
    first: dict[str, int] = {}
    same = np.array([*(first.setdefault(cells.fold(level), n) for n, level in enumerate(levels)), -1])
    return np.where(np.isin(column.numbers, column.declared_missing), -1, same[positions])


def survey_notices(survey: Survey, groups: Sequence[str]) -> list[Notice]:
    """`groups` names the blocks. Raises where a group's variance cannot be estimated at all."""
    notices = []
    if lonely := survey.n_single_cluster_strata:
        text = (
            f"{counted(lonely, 'stratum has', 'strata have')} a single cluster. Such a cluster is compared "
            "with the whole sample, which errs on the side of wider intervals."
        )
        notices.append(Notice("single-cluster-strata", "info", text))
    if not survey.is_clustered:
        return notices
    sizes = {group: survey.counts([block])[0] for block, group in enumerate(groups)}
    if alone := [group for group, size in sizes.items() if size < 2]:
        raise InputError(
            f'All people in "{alone[0]}" are in one cluster, so a difference between the groups cannot be told '
            "from one between clusters. Check the cluster column, or analyse without it.",
            "data.cluster",
            Change("Analyse without clusters", partial(Analysis.with_data, cluster=None)),
        )
    n_groups_in = np.bincount(np.concatenate([np.unique(own) for own in survey.clusters]))
    if n_across := int((n_groups_in > 1).sum()):
        text = (
            f"{counted(n_across, 'cluster holds', 'clusters hold')} people of more than one group, as a school "
            "holds girls and boys. If their numbers merely start again in each group, as they may in each "
            "country, make the group part of the stratum."
        )
        notices.append(Notice("clusters-across-groups", "info", text))
    df, group = min((survey.df([block]), group) for block, group in enumerate(groups))
    if df < FEW_CLUSTERS:
        text = (
            f"There are few clusters: {sizes[group]} in {group}, which leave "
            f"{counted(int(df), 'degree')} of freedom. Intervals and tests allow for that by t and F "
            "distributions, but are rough and have little power."
        )
        notices.append(Notice("few-clusters", "warning", text))
    return notices
