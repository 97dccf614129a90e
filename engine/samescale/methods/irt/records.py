"""The results of the GRM. NaN marks a figure that does not exist."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Self

from samescale.analysis import Irt
from samescale.arrays import Array
from samescale.data.survey import Survey
from samescale.estimation.board import BoardCell
from samescale.estimation.hypotheses import ChiSquare
from samescale.estimation.indices import FitIndices
from samescale.estimation.records import (
    NOT_IN_JSON,
    Departure,
    Difference,
    FittedModel,
    ItemBias,
    Latent,
    SearchStep,
    TotalBias,
)
from samescale.estimation.standings import Standings
from samescale.messages import OddGroup
from samescale.methods.evidence import (
    Evidence,
    MethodResults,
    Misfit,
    PersonColumn,
    Suitability,
    totals_in_units,
)
from samescale.model.table import ParameterTable


class TestScheme(StrEnum):
    ALL_OTHERS = "all-others"  # the item freed from the invariant model
    ANCHORED = "anchored"  # the item tied in the partial model
    ONE_AT_A_TIME = "one-at-a-time"  # the item as the only anchor, against the baseline


class Differs(StrEnum):
    SLOPE = "slope"
    THRESHOLDS = "thresholds"
    BOTH = "both"


@dataclass(frozen=True, kw_only=True)
class ItemParameters:
    item: str
    group: str
    a: float
    a_se: float
    b: tuple[float, ...]
    b_se: tuple[float, ...]
    boundaries: tuple[str, ...]  # each threshold by its original categories
    tied: bool


@dataclass(frozen=True, kw_only=True)
class PersonFit:
    """The 1993 paper's summary of Zl in one group, and the share that the corrected statistic flags."""

    group: str
    n: int
    mean: float
    sd: float
    rejected: int
    percent: float
    flagged: int
    reliability: float


@dataclass(frozen=True, kw_only=True)
class GradedModel(FittedModel):
    """Its change is against the baseline."""

    c2: float
    c2_df: int | None
    c2_p: float
    c2_n: int
    rmsea: float
    rmsea_low: float
    rmsea_high: float
    cfi: float
    tli: float
    srmsr: float
    items: tuple[ItemParameters, ...]
    latent: tuple[Latent, ...]
    person_fit: tuple[PersonFit, ...]
    indices: FitIndices = field(metadata=NOT_IN_JSON)


@dataclass(frozen=True, kw_only=True)
class ItemTest:
    scheme: TestScheme
    item: str
    g2: float
    df: int
    p: float
    p_adjusted: float


@dataclass(frozen=True, kw_only=True)
class ScoreTest:
    model: str
    item: str
    score: float
    df: int
    p: float


@dataclass(frozen=True, kw_only=True)
class ItemCell(BoardCell):
    """For a flagged item, with its test split into the slope and, given an equal slope, the thresholds."""

    differs: Differs | None = None
    slope: ChiSquare | None = None
    thresholds: ChiSquare | None = None

    @property
    def what_differs(self) -> str:
        return "slope and thresholds" if self.differs is Differs.BOTH else self.differs or "parameters"


@dataclass(frozen=True, kw_only=True)
class ItemFit:
    item: str
    s_x2: float
    df: int
    p: float
    p_adjusted: float
    rmsea: float


@dataclass(frozen=True, kw_only=True)
class CurveDeviation:
    """Of a group's answers from the curves that all groups share in the invariant model."""

    item: str
    group: str
    rmsd: float
    md: float  # positive: higher answers than those curves expect


@dataclass(frozen=True, kw_only=True)
class Dependence:
    item: str
    other: str
    x2: float
    df: int
    p: float
    residual_correlation: float
    flagged: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class Persons:
    """Arrays of one value per person, in the order of the data."""

    row: Array  # the data row, from 1
    group: Array  # position among the groups
    weight: Array  # with mean 1 in each group
    theta: Array
    se: Array
    zl: Array
    zl_corrected: Array
    flagged: Array

    def to_json(self) -> list[dict[str, Any]]:
        columns = self.row, self.theta, self.se, self.zl, self.zl_corrected, self.flagged
        return [
            {"row": row, "theta": theta, "se": se, "zl": zl, "zl_corrected": corrected, "flagged": flagged}
            for row, theta, se, zl, corrected, flagged in zip(*(column.tolist() for column in columns))
        ]


@dataclass(frozen=True, eq=False, kw_only=True)
class ScaleCurves:
    """The partial model along TRAIT. Arrays are (groups, ..., points), NaN where an item was not received."""

    boundaries: tuple[Array, ...]  # per item
    categories: tuple[Array, ...]
    expected: Array  # (groups, items, points)
    information: Array
    densities: Array  # (groups, points) of the trait


@dataclass(frozen=True, eq=False, kw_only=True)
class Scale:
    name: str
    items: tuple[str, ...]
    n: int
    n_nodes: int
    searched: bool
    anchors: tuple[str, ...]
    flagged: tuple[str, ...]
    models: tuple[GradedModel, ...]
    search: tuple[SearchStep, ...]
    tests: tuple[ItemTest, ...]
    score_tests: tuple[ScoreTest, ...]
    board: tuple[ItemCell, ...]
    departures: tuple[Departure, ...]
    differences: tuple[Difference, ...]
    bias: tuple[ItemBias, ...]
    total_bias: tuple[TotalBias, ...]
    item_fit: tuple[ItemFit, ...]
    dependence: tuple[Dependence, ...]
    deviations: tuple[CurveDeviation, ...]
    persons: Persons
    standings: dict[str, Standings] = field(metadata=NOT_IN_JSON)
    odd_groups: tuple[OddGroup, ...] = field(metadata=NOT_IN_JSON)
    suitability: Suitability = field(metadata=NOT_IN_JSON)
    misfit: Misfit | None = field(metadata=NOT_IN_JSON)
    curves: ScaleCurves = field(metadata=NOT_IN_JSON)
    table: ParameterTable = field(metadata=NOT_IN_JSON)  # of the partial model
    answers: tuple[Array, ...] = field(metadata=NOT_IN_JSON)  # per group, ranks from 0, with -1 for none
    correlations: Array = field(metadata=NOT_IN_JSON)  # of the items, pooled over the groups
    survey: Survey | None = field(metadata=NOT_IN_JSON)
    unused: str = field(metadata=NOT_IN_JSON)  # the categories that some group never used, as a list
    eigenvalues: tuple[float, float] = field(
        metadata=NOT_IN_JSON
    )  # the two largest, of the pooled correlations

    def model(self, name: str) -> GradedModel:
        return next(model for model in self.models if model.name == name)

    @property
    def baseline(self) -> GradedModel:
        return self.model("baseline")

    @property
    def invariant(self) -> GradedModel:
        return self.model("invariant")

    @property
    def partial(self) -> GradedModel:
        return self.model("partial")

    def evidence(self) -> Evidence:
        partial = self.partial
        return Evidence(
            method=Irt,
            factor=self.name,
            items=self.items,
            suitability=self.suitability,
            problems=partial.problems,
            misfit=self.misfit,
            tie_tests=(partial.change,) if partial.change and self.baseline.admissible else (),
            searched=self.searched,
            search=self.search,
            departures=self.departures,
            differences=self.differences,
            what_differs={cell.item: cell.what_differs for cell in self.board if cell.state.was_freed},
            latent=partial.latent,
            unadjusted=self.invariant.latent if self.invariant.admissible else (),
            bias=self.bias,
            total_bias=self.total_bias,
            curves=self.curves.expected,
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class IrtResults(MethodResults):
    method = Irt

    scales: tuple[Scale, ...]

    def evidence(self) -> tuple[Evidence, ...]:
        return tuple(scale.evidence() for scale in self.scales)

    def in_units(self, unit_sd: float) -> Self:
        scales = (
            replace(scale, total_bias=totals_in_units(scale.total_bias, unit_sd)) for scale in self.scales
        )
        return replace(self, scales=tuple(scales))

    def person_columns(self) -> Iterator[PersonColumn]:
        for scale in self.scales:
            persons = scale.persons
            for what, values in {
                "theta (EAP)": persons.theta,
                "SE": persons.se,
                "Zl": persons.zl,
                "corrected Zl": persons.zl_corrected,
                "flagged": persons.flagged,
            }.items():
                yield PersonColumn(heading=f"{scale.name}: {what}", rows=persons.row - 1, values=values)
