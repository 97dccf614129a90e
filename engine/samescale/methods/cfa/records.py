"""The results of the CFA. NaN marks a figure that does not exist."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields, replace
from enum import StrEnum
from functools import cached_property
from typing import Self

from samescale.analysis import Cfa
from samescale.arrays import Array
from samescale.data.design import Design
from samescale.data.sample import Sample, Summary
from samescale.estimation.board import BoardCell
from samescale.estimation.hypotheses import ChiSquare
from samescale.estimation.indices import FitChange, FitIndices
from samescale.estimation.records import (
    NOT_IN_JSON,
    Departure,
    Difference,
    FittedModel,
    GroupChange,
    ItemBias,
    Latent,
    Reliability,
    SearchStep,
    Split,
    TotalBias,
)
from samescale.estimation.threads import numerics
from samescale.messages import listing
from samescale.methods.cfa.layout import LaggedCovariance
from samescale.methods.cfa.options import Estimation, Missing, Settings
from samescale.methods.evidence import (
    Evidence,
    MethodResults,
    Misfit,
    PersonColumn,
    SequenceEvidence,
    StepEvidence,
    Suitability,
    totals_in_units,
)
from samescale.model.identification import Scheme
from samescale.model.parameters import AS_ITEM, BIAS_KINDS, Kind
from samescale.model.table import ParameterTable


class Series(StrEnum):
    STATED = "stated"  # with what the options free
    FULL = "full"  # with nothing freed
    PARTIAL = "partial"  # with what the search freed as well


class Status(StrEnum):
    FIXED = "fixed"
    FREE = "free"
    TIED = "tied"


@dataclass(slots=True, kw_only=True)  # not frozen, which would treble the cost of making thousands
class Parameter:
    kind: Kind
    item: str | None
    factor: str | None
    other: str | None  # a covariance's second item or factor; a threshold's two categories
    group: str
    estimate: float
    se: float
    standardised: float
    status: Status


@dataclass(slots=True, kw_only=True)
class Deviation:
    """The test of freeing a parameter in this group alone, and how far it would move from the rest."""

    group: str
    score: float
    df: int
    p: float
    expected_change: float


@dataclass(frozen=True, kw_only=True)
class Constraint:
    kind: Kind
    item: str
    factor: str | None
    score: float
    df: int
    p: float
    expected_change: float  # the largest expected difference from the reference group
    groups: tuple[Deviation, ...]


@dataclass(frozen=True, kw_only=True)
class GroupFit:
    group: str
    n: int
    chi2: float
    srmr: float


@dataclass(frozen=True, kw_only=True)
class CfaModel(FittedModel):
    kind: Kind | None  # of the parameters that this step ties
    step: str
    series: Series
    reason: str
    searched: bool  # the search led to it
    n_freed: int  # parameters that the steps so far would otherwise tie
    df: int
    chi2: float
    p: float
    cfi: float
    tli: float
    rmsea: float
    rmsea_low: float
    rmsea_high: float
    chi2_scaled: float
    p_scaled: float
    cfi_scaled: float
    tli_scaled: float
    rmsea_scaled: float
    rmsea_scaled_low: float
    rmsea_scaled_high: float
    cfi_robust: float
    rmsea_robust: float
    cfi_invariant_null: float
    srmr: float
    compared_with: str | None
    fit_change: FitChange | None
    groups: tuple[GroupFit, ...]
    parameters: tuple[Parameter, ...]
    constraints: tuple[Constraint, ...]
    indices: FitIndices = field(metadata=NOT_IN_JSON)  # those that are reported: scaled, where the estimator is


@dataclass(frozen=True, kw_only=True)
class StepTest:
    """The test of what one step still ties once the search has freed its items."""

    kind: Kind
    model: str
    compared_with: str
    change: ChiSquare


@dataclass(frozen=True, kw_only=True)
class LatentTest:
    kind: Kind
    factor: str
    chi2: float
    df: int
    p: float


@dataclass(frozen=True, kw_only=True)
class Modification:
    """The score test of adding a cross-loading or a residual covariance."""

    kind: Kind
    item: str
    other: str
    group: str | None  # None: in all groups
    score: float
    df: int
    p: float
    expected_change: float  # standardised, averaged over the groups


@dataclass(frozen=True, kw_only=True)
class Stability:
    """A factor's correlation with itself on the next occasion."""

    factor: str
    earlier: str
    later: str
    r: float


@dataclass(frozen=True, kw_only=True)
class Converted:
    """An ordinal item's loading and thresholds in the GRM's logistic metric."""

    item: str
    group: str
    a: float
    b: tuple[float, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class Comparison:
    """Of the groups on the factors of one order, and on those factors' items."""

    search: tuple[SearchStep, ...]
    departures: tuple[Departure, ...]
    differences: tuple[Difference, ...]
    latent: tuple[Latent, ...]
    latent_unadjusted: tuple[Latent, ...]
    changes: tuple[GroupChange, ...]
    curves: Array = field(metadata=NOT_IN_JSON)  # (groups, items, points) expected scores along TRAIT


@dataclass(frozen=True, eq=False, kw_only=True)
class Scores:
    rows: Array  # (people) rows of the table, from 0
    headings: tuple[str, ...]
    compute: Callable[[], Array]

    @cached_property
    def values(self) -> Array:
        """(people, headings). Only an export needs them."""
        with numerics():
            return self.compute()


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedTable:
    """The final model and its data, as another program would need them."""

    table: ParameterTable  # under the reported identification
    values: Array  # (units, P) in the items' own units
    lagged: tuple[LaggedCovariance, ...]
    n_occasions: int
    answers: tuple[Array, ...]  # per block; an ordinal item's are ranks from 0, with -1 for none
    summaries: tuple[Summary, ...]
    sample: Sample  # the rows that were used
    settings: Settings
    hypotheses: dict[str, ParameterTable]  # of the configural and the final model, by name


@dataclass(frozen=True, eq=False, kw_only=True)
class CfaResults(MethodResults):
    method = Cfa

    n: int
    estimator: Estimation
    missing: Missing
    identification: Scheme
    order: str
    likelihood: str
    searched: bool
    has_means: bool
    models: tuple[CfaModel, ...]
    final: str
    flagged: tuple[str, ...]
    search: tuple[SearchStep, ...]
    steps: tuple[StepTest, ...]
    board: tuple[BoardCell, ...]
    departures: tuple[Departure, ...]
    differences: tuple[Difference, ...]
    latent: tuple[Latent, ...]
    latent_unadjusted: tuple[Latent, ...]
    changes: tuple[GroupChange, ...]  # of groups over time
    stabilities: tuple[Stability, ...]  # in the final model
    second_order: Comparison | None  # its items are the first-order factors, in the reference group's SDs
    splits: tuple[Split, ...]
    latent_tests: tuple[LatentTest, ...]
    bias: tuple[ItemBias, ...]
    total_bias: tuple[TotalBias, ...]
    modifications: tuple[Modification, ...]
    group_modifications: tuple[Modification, ...]
    reliability: tuple[Reliability, ...]
    converted: tuple[Converted, ...]
    residual_correlations: Array  # (groups, items, items) of the final model
    full: tuple[CfaModel, ...] = field(metadata=NOT_IN_JSON)  # from the configural model on
    partial: tuple[CfaModel, ...] = field(metadata=NOT_IN_JSON)
    ratings_as_continuous: tuple[str, ...] = field(metadata=NOT_IN_JSON)
    misfits: dict[str, Misfit] = field(metadata=NOT_IN_JSON)  # by factor
    design: Design = field(metadata=NOT_IN_JSON)
    item_problems: tuple[str, ...] = field(metadata=NOT_IN_JSON)  # of the model in which the items were judged
    robust: bool = field(metadata=NOT_IN_JSON)
    merged: str = field(metadata=NOT_IN_JSON)  # the categories that some group never used, as a list
    n_incomplete: int = field(metadata=NOT_IN_JSON)  # rows that listwise deletion left out
    curves: Array = field(metadata=NOT_IN_JSON)  # (groups, items, points) expected scores along TRAIT
    scores: Scores | None = field(metadata=NOT_IN_JSON)
    fitted: FittedTable = field(metadata=NOT_IN_JSON)

    @property
    def configural(self) -> CfaModel:
        return self.models[0]

    @property
    def final_model(self) -> CfaModel:
        return self.model(self.final)

    @property
    def has_thresholds(self) -> bool:
        return bool(self.fitted.table.parameters.of_kind(Kind.THRESHOLD).any())

    def model(self, name: str) -> CfaModel:
        return next(model for model in self.models if model.name == name)

    def in_units(self, unit_sd: float) -> Self:
        return replace(self, total_bias=totals_in_units(self.total_bias, unit_sd))

    def person_columns(self) -> Iterator[PersonColumn]:
        if self.scores:
            for heading, values in zip(self.scores.headings, self.scores.values.T):
                yield PersonColumn(heading=heading, rows=self.scores.rows, values=values)

    def sequence(self) -> SequenceEvidence:
        def steps(models: tuple[CfaModel, ...]) -> tuple[StepEvidence, ...]:
            return tuple(step for model in models if (step := self.step_evidence(model)))

        return SequenceEvidence(
            n=self.n,
            has_binary_items=bool((self.fitted.table.parameters.total_by_item(Kind.THRESHOLD) == 1).any()),
            configural_holds=self.configural.admissible and not self.configural.indices.is_poor,
            full=steps(self.full),
            partial=steps(self.partial),
        )

    def step_evidence(self, model: CfaModel) -> StepEvidence | None:
        """None for the configural model."""
        if not (model.kind and model.change and model.fit_change and model.compared_with):
            return None
        admissible = model.admissible and self.model(model.compared_with).admissible
        return StepEvidence(
            name=model.step, kind=model.kind, test=model.change, change=model.fit_change, admissible=admissible
        )

    def evidence(self) -> tuple[Evidence, ...]:
        design, second = self.design, self.second_order
        first = Comparison(**{part.name: getattr(self, part.name) for part in fields(Comparison)})
        found = [
            self._evidence(factor, first, {design.items[item]: item for item in members})
            for factor, members in zip(design.factors, design.members)
        ]
        for factor, members in zip(design.higher, design.higher_members):
            assert second
            items = {design.factors[member]: design.lower.index(member) for member in members}
            found.append(self._evidence(factor, second, items))
        return tuple(found)

    def _evidence(self, factor: str, comparison: Comparison, items: dict[str, int]) -> Evidence:
        """`items` gives each one's position among the comparison's."""
        is_higher = comparison is self.second_order
        compared = [name for step in self.steps for name in (step.model, step.compared_with)]
        kinds = (Kind.HIGHER_LOADING, Kind.FACTOR_INTERCEPT) if is_higher else BIAS_KINDS
        is_sound = all(self.model(name).admissible for name in compared)
        return Evidence(
            method=Cfa,
            factor=factor,
            items=tuple(items),
            is_second_order=is_higher,
            has_own_sum=not (is_higher or self.design.overlaps(self.design.factors.index(factor))),
            suitability=Suitability.GENERAL,
            problems=self.final_model.problems if is_higher else self.item_problems,
            has_means=self.has_means,
            misfit=self.misfits.get(factor),
            tie_tests=tuple(step.change for step in self.steps if step.kind in kinds and is_sound),
            searched=self.searched,
            search=tuple(step for step in comparison.search if step.item in items),
            departures=tuple(row for row in comparison.departures if row.item in items),
            differences=tuple(row for row in comparison.differences if row.factor == factor),
            what_differs={item: differs for item in items if (differs := self._what_differs(item))},
            ratings_as_continuous=tuple(item for item in items if item in self.ratings_as_continuous),
            latent=tuple(row for row in comparison.latent if row.factor == factor),
            unadjusted=tuple(row for row in comparison.latent_unadjusted if row.factor == factor),
            changes=tuple(row for row in comparison.changes if row.factor == factor),
            splits=tuple(row for row in self.splits if row.factor in items),
            bias=tuple(row for row in self.bias if row.item in items),
            total_bias=tuple(row for row in self.total_bias if row.factor == factor),
            curves=comparison.curves[:, list(items.values())],
            reliability=tuple(row for row in self.reliability if row.factor == factor),
        )

    def _what_differs(self, item: str) -> str:
        freed = [cell.kind for cell in self.board if cell.item == item and cell.state.was_freed and cell.kind]
        return listing(kind.noun for kind in BIAS_KINDS if kind in (AS_ITEM.get(own, own) for own in freed))
