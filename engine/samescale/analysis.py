"""The frozen description of an analysis, and its TOML form. docs/analysis-file.md explains each key."""

import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import tomli_w
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from samescale.files import read_bytes
from samescale.messages import InputError, suggestion

Scheme = Literal["all-others", "anchored", "one-at-a-time"]
SectionName = Literal[
    "summary",
    "method",
    "data",
    "appendix",
    "findings",
    "items",
    "cfa",
    "irt",
    "comparison",
    "people",
    "ranking",
    "alignment",
    "moderation",
    "exploration",
]
FileName = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, Path) else value)]


def _printable(text: str) -> str:
    """Word and Excel files cannot hold control characters. As in the data, those that are no spaces vanish."""
    return re.sub(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]", lambda found: " " * found[0].isspace(), text)


Text = Annotated[str, AfterValidator(_printable)]
Names = tuple[Text, ...]


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(f'the key "{key}" is unknown. {suggestion(str(key), cls.model_fields)}')
        return given

    def changed(self, **changes: Any) -> Self:
        return self.model_validate({**dict(self), **changes})


class Edit(Part):
    """A corrected cell. `row` counts data rows from 1; an empty `value` makes the cell missing.

    The other keys let it follow its person into another version of the file (data/edits.py).
    """

    row: PositiveInt | None = None
    column: Text
    value: str
    id: Text | None = None
    occasion: Text | None = None
    was: Text | None = None
    content: Annotated[str, Field(pattern=r"^[0-9a-f]{16} [1-9][0-9]*/[1-9][0-9]*$")] | None = None

    @model_validator(mode="after")
    def _needs_a_person(self) -> Self:
        if self.row is None and self.id is None:
            raise ValueError("an edit needs a row or an id.")
        return self


class Filter(Part):
    """Cases stay if their cell is one of `keep`, none of `exclude`, and within the limits."""

    column: Text
    keep: Names | None = None
    exclude: Names = ()
    minimum: float | None = None
    maximum: float | None = None


class CodebookEntry(Part):
    """None names all items, or all groups. `otherwise` scores every answer that the entry does not list."""

    items: Annotated[Names, Field(min_length=1)] | None = None
    groups: Annotated[Names, Field(min_length=1)] | None = None
    scores: dict[Text, float] = {}
    missing: tuple[float | Text, ...] = ()
    otherwise: float | None = None
    accept: Literal["range", "direction"] | None = None  # in these groups, though it is unlike the others'
    column: Text | None = None  # that `groups` are of, once the groups come from another


class Long(Part):
    """The columns of a file with one row per answer."""

    item: Text
    answer: Text


class Data(Part):
    file: FileName = ""
    sheet: Text | None = None
    sheets: Names = ()
    header_row: Annotated[int, Field(ge=0)] | None = None  # 0: the file has no header
    separator: Annotated[str, Field(min_length=1, max_length=1)] | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    summary: bool = False
    group: Text | Names | None = None
    bands: tuple[float, ...] = ()
    reference: Text | None = None
    groups: Names | None = None
    group_names: dict[Text, Text] = {}
    keep_odd_groups: bool = False  # even if one of them costs all the others their result
    id: Text | None = None
    repeated_ids: Literal["ask", "first", "last", "keep"] = "ask"
    occasion: Text | None = None
    # Beside groups, these two are for the occasions what `groups` and `group_names` are otherwise.
    occasions: Names | None = None
    occasion_names: dict[Text, Text] = {}
    long: Long | None = None
    weight: Text | None = None
    cluster: Text | None = None
    stratum: Text | None = None
    not_design: Names = ()  # columns that look like one of those three, but are not
    missing_codes: tuple[float | Text, ...] | None = None
    valid_values: tuple[float | Text, ...] = ()
    answer_order: Names = ()
    reverse: Names = ()
    scale_range: tuple[float, float] | None = None
    edits: tuple[Edit, ...] = ()
    edit_columns: Names = ()  # of which the edits' `content` is a digest
    filters: tuple[Filter, ...] = ()
    codebook: tuple[CodebookEntry, ...] = ()

    @property
    def design_columns(self) -> Names:
        return tuple(name for name in (self.weight, self.cluster, self.stratum) if name)

    @property
    def has_design(self) -> bool:
        return bool(self.weight or self.cluster or self.stratum)

    @property
    def has_groups(self) -> bool:
        return bool(self.group or self.sheets)

    @property
    def has_occasions_alone(self) -> bool:
        return bool(self.occasion) and not self.has_groups

    @property
    def of_occasions(self) -> Self:
        """The settings that would compare the occasions in rows alone."""
        if not self.has_groups:
            return self
        return self.changed(
            group=None,
            sheets=(),
            bands=(),
            reference=None,
            groups=self.occasions,
            group_names=self.occasion_names,
        )

    @property
    def group_columns(self) -> Names:
        return (self.group,) if isinstance(self.group, str) else self.group or ()


class GroupCovariance(Part):
    """A residual covariance in the named groups only."""

    items: tuple[Text, Text]
    groups: Annotated[Names, Field(min_length=1)]


class Model(Part):
    residual_covariances: tuple[tuple[Text, Text], ...] = ()
    group_covariances: tuple[GroupCovariance, ...] = ()
    uncorrelated: bool | Names = False  # all factors, or these, covary with no other
    continuous: Names = ()
    second_order: dict[Text, Names] = {}
    factors: dict[Text, Names] = {}
    occasions: dict[Text, Names] = {}
    from_exploration: bool = False  # the factors came from these same data, as the write-up then says

    @property
    def items(self) -> Names:
        return tuple(dict.fromkeys(item for items in self.factors.values() for item in items))

    @property
    def indicators(self) -> dict[str, Names]:
        """Each factor's items, and each second-order factor's first-order ones."""
        return self.factors | self.second_order

    @property
    def top_factors(self) -> Names:
        """Those that could covary: they have indicators, and stand under no other."""
        lower = {factor for members in self.second_order.values() for factor in members}
        return tuple(name for name, members in self.indicators.items() if members and name not in lower)

    def is_uncorrelated(self, factor: str) -> bool:
        return self.uncorrelated is True or factor in (self.uncorrelated or ())


class FreeItem(Part):
    """Each of `groups` gets values of its own, and the other groups share theirs. None names all groups."""

    item: Text
    groups: Annotated[Names, Field(min_length=1)] | None = None
    by: Literal["analyst", "search"] = "analyst"  # a click on the board keeps what the search had found

    @property
    def by_search(self) -> bool:
        return self.by == "search"


class Free(FreeItem):
    """The same for one kind of the item's parameters."""

    kind: Literal["loading", "intercept", "residual", "threshold"]
    factor: Text | None = None


Regrouping = Callable[[str], str | None]  # a group's old name -> its new one, or None if it is gone


def regrouped[Grouped: (Free, FreeItem, GroupCovariance, CodebookEntry)](
    settings: Iterable[Grouped], new_name: Regrouping
) -> list[Grouped]:
    """The settings with their groups renamed, but for those that are left with no group."""
    kept = []
    for setting in settings:
        if setting.groups is None:
            kept.append(setting)
        elif groups := list(dict.fromkeys(filter(None, map(new_name, setting.groups)))):
            kept.append(setting.changed(groups=groups))
    return kept


class MethodOptions(Part):
    """One method's table of the analysis file."""

    key: ClassVar[str]  # the table's name, and that of the method's results
    name: ClassVar[str]  # as tables and verdicts call the method
    title: ClassVar[str]  # as a sentence introduces it
    optional: bool = False

    def for_model(self, model: Model, renamed: Mapping[str, str]) -> Self:
        """Without what refers to items that `model` lacks. `renamed` gives the new names of factors."""
        return self

    def for_groups(self, new_name: Regrouping) -> Self:
        """After groups were renamed or left out."""
        return self

    def searching(self) -> Self:
        """With the choice of items left to the automatic search."""
        return self


class Cfa(MethodOptions):
    key = "cfa"
    name = "CFA"
    title = "confirmatory factor analysis (CFA)"

    estimator: Literal["auto", "ML", "MLR", "WLSMV"] = "auto"
    missing: Literal["auto", "listwise", "fiml", "pairwise"] = "auto"
    identification: Literal["reference-group", "marker", "unit-variance"] = "reference-group"
    order: Literal["intercepts-first", "residuals-first"] = "intercepts-first"
    likelihood: Literal["normal", "wishart"] = "normal"
    search: bool = True
    free: tuple[Free, ...] = ()

    def for_model(self, model: Model, renamed: Mapping[str, str]) -> Self:
        kept = []
        for free in self.free:
            factor = renamed.get(free.factor, free.factor) if free.factor else None
            item = free.item if free.item in model.items else renamed.get(free.item, free.item)
            if any(item in members for name, members in model.indicators.items() if factor in (None, name)):
                kept.append(free.changed(item=item, factor=factor))
        return self.changed(free=kept)

    def for_groups(self, new_name: Regrouping) -> Self:
        return self.changed(free=regrouped(self.free, new_name))

    def searching(self) -> Self:
        return self.changed(search=True, free=())


TESTS_OF_THE_SEARCH: tuple[Scheme, ...] = ("all-others", "anchored")  # those that "auto" runs without anchors


class Irt(MethodOptions):
    key = "irt"
    name = "IRT"
    title = "item response theory (IRT)"

    anchors: Literal["auto"] | Names = "auto"
    free: tuple[FreeItem, ...] = ()
    tests: Literal["auto"] | tuple[Scheme, ...] = "auto"
    fixed_sd: dict[Text, PositiveFloat] = {}

    @property
    def given_anchors(self) -> Names:
        return self.anchors if isinstance(self.anchors, tuple) else ()

    def for_model(self, model: Model, renamed: Mapping[str, str]) -> Self:
        return self.changed(
            anchors=[item for item in self.given_anchors if item in model.items] or "auto",
            free=[free for free in self.free if free.item in model.items],
        )

    def for_groups(self, new_name: Regrouping) -> Self:
        fixed_sd = {name: sd for group, sd in self.fixed_sd.items() if (name := new_name(group))}
        return self.changed(free=regrouped(self.free, new_name), fixed_sd=fixed_sd)

    def searching(self) -> Self:
        return self.changed(
            anchors="auto", free=(), tests="auto" if self.tests == TESTS_OF_THE_SEARCH else self.tests
        )


class Alignment(MethodOptions):
    key = "alignment"
    name = "Alignment"
    title = "alignment"
    offered_from: ClassVar[int] = 3  # groups
    by_default_from: ClassVar[int] = 5

    run: bool = True


class Moderation(MethodOptions):
    key = "moderation"
    name = "Moderation"
    title = "moderated nonlinear factor analysis"

    by: Names = ()
    categorical: Names = ()  # of those, the columns whose numbers only name categories
    squares: Names = ()
    interactions: tuple[tuple[Text, Text], ...] = ()
    model: Literal["auto", "linear", "graded"] = "auto"
    anchors: Literal["auto"] | Names = "auto"

    @property
    def given_anchors(self) -> Names:
        return self.anchors if isinstance(self.anchors, tuple) else ()

    def for_model(self, model: Model, renamed: Mapping[str, str]) -> Self:
        return self.changed(anchors=[item for item in self.given_anchors if item in model.items] or "auto")

    def searching(self) -> Self:
        return self.changed(anchors="auto")


class Exploration(MethodOptions):
    key = "exploration"
    name = "Exploration"
    title = "exploratory factor analysis"

    items: Names | None = None
    factors: PositiveInt | None = None
    missing: Literal["pairwise", "listwise"] = "pairwise"
    correlations: Literal["auto", "pearson", "polychoric"] = "auto"
    rotation: Literal["oblimin", "geomin"] = "oblimin"


# These compare groups or occasions, and run unless the analysis chooses among them.
MAIN_METHODS: tuple[type[MethodOptions], ...] = (Cfa, Irt)
METHOD_OPTIONS: tuple[type[MethodOptions], ...] = (*MAIN_METHODS, Alignment, Moderation, Exploration)


class Criteria(Part):
    smallest_bias: Annotated[float, Field(ge=0, le=2)] = 0.15  # in item SDs
    alpha: Annotated[float, Field(gt=0, le=0.5)] = 0.05
    fit_rule: Literal["chen", "cheung-rensvold", "rutkowski-svetina", "chi-square"] = "chen"


class Report(Part):
    title: Text = "Measurement invariance report"
    author: Text = ""
    paper: Literal["A4", "Letter"] = "A4"
    supplement: bool = False
    sections: tuple[SectionName, ...] | None = None
    details: bool = False
    persons: bool = False
    unit: Text = ""
    unit_sd: PositiveFloat | None = None


class Analysis(Part):
    """Build one with `Analysis.load(path)`, or with a dictionary for each table."""

    data: Data = Field(default_factory=Data)
    model: Model = Field(default_factory=Model)
    cfa: Cfa | None = None
    irt: Irt | None = None
    alignment: Alignment | None = None
    moderation: Moderation | None = None
    exploration: Exploration | None = None
    criteria: Criteria = Field(default_factory=Criteria)
    report: Report = Field(default_factory=Report)

    def __init__(self, /, **tables: Any) -> None:
        try:
            super().__init__(**tables)
        except ValidationError as fault:
            raise InputError(_explain(fault)) from None

    @classmethod
    def from_toml(cls, content: bytes) -> Self:
        try:
            return cls(**tomllib.loads(content.decode("utf-8-sig")))
        except UnicodeDecodeError:
            raise InputError("The analysis file is not UTF-8 text. Save it with that encoding.") from None
        except tomllib.TOMLDecodeError as fault:
            raise InputError(
                f"The analysis file is not valid TOML: {fault}. Text needs straight quotes, and a path needs "
                "forward slashes."
            ) from None

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read an analysis file. Its data file is looked for relative to it."""
        analysis = cls.from_toml(read_bytes(Path(path)))
        if not analysis.data.file:
            return analysis
        return analysis.with_data(file=Path(path).absolute().parent / analysis.data.file)

    def to_toml(self) -> str:
        text = tomli_w.dumps(self.model_dump(mode="json", exclude_defaults=True), indent=0)
        # One line for each list of plain values, as people write them.
        return re.sub(
            r"\[\n((?:[^\[\]{\n].*,\n)+)\]", lambda m: "[" + m[1].replace(",\n", ", ")[:-2] + "]", text
        )

    def with_data(self, **changes: Any) -> Self:
        return self.changed(data={**dict(self.data), **changes})

    def with_model(self, **changes: Any) -> Self:
        return self.changed(model={**dict(self.model), **changes})

    def without_fitting_options(self) -> Self:
        """All that decides the sample. A click on a board leaves this as it is."""
        return self.changed(cfa=None, irt=None, criteria={}, report={})

    def methods(self) -> dict[str, MethodOptions]:
        """The options of the methods to run, by key. With no table for a main method, all of those run
        where they suit."""
        given = {kind.key: getattr(self, kind.key) for kind in METHOD_OPTIONS if getattr(self, kind.key)}
        if any(kind.key in given for kind in MAIN_METHODS):
            return given
        return {kind.key: kind(optional=True) for kind in MAIN_METHODS} | given

    @property
    def compares(self) -> bool:
        """It names groups or occasions."""
        return self.data.has_groups or self.has_occasions

    @property
    def has_occasions(self) -> bool:
        return bool(self.data.occasion or self.model.occasions)

    @property
    def has_groups_over_time(self) -> bool:
        return self.data.has_groups and self.has_occasions

    @property
    def covariates(self) -> Names:
        return self.moderation.by if self.moderation else ()

    @property
    def is_one_sample(self) -> bool:
        """It has no groups, and a method that needs none."""
        return not self.compares and bool(self.moderation or self.exploration)

    @property
    def explored_items(self) -> Names:
        if not self.exploration:
            return ()
        usual = self.model.items or next(iter(self.model.occasions.values()), ())
        return tuple(dict.fromkeys(self.exploration.items or usual))

    @property
    def unsorted_items(self) -> Names:
        """Those that are explored, and in no factor."""
        in_model = set(self.model.items)
        return tuple(item for item in self.explored_items if item not in in_model)

    @property
    def all_items(self) -> Names:
        return (*self.model.items, *self.unsorted_items)

    def options[Options: MethodOptions](self, kind: type[Options]) -> Options:
        """One method's options or, if it is switched off, its defaults."""
        options = self.methods().get(kind.key)
        return options if isinstance(options, kind) else kind(optional=True)

    def with_options(self, options: MethodOptions) -> Self:
        """With this method switched on, and the others as they were."""
        return self.changed(**{**self.methods(), options.key: options})

    def with_each_method(self, change: Callable[[MethodOptions], MethodOptions]) -> Self:
        given = {key: options for key, options in self.methods().items() if getattr(self, key)}
        return self.changed(**{key: change(options) for key, options in given.items()})

    def named_columns(self) -> Names:
        later = [column for columns in self.model.occasions.values() for column in columns]
        occasion = [self.data.occasion] if self.data.occasion else []
        named = [*self.data.group_columns, *occasion, *self.all_items, *later, *self.covariates]
        return tuple(dict.fromkeys(named))

    def columns_in_the_file(self) -> Names:
        """Those that help to find the sheet and the header row."""
        return (self.data.long.item, self.data.long.answer) if self.data.long else self.named_columns()


def _explain(fault: ValidationError) -> str:
    error = max(fault.errors(), key=lambda error: len(error["loc"]))
    # Where a key takes several types, pydantic adds the type's name to the location.
    steps = [step for step in map(str, error["loc"]) if "[" not in step and not step.isdigit()]
    place = ".".join(step for step in steps if step not in ("float", "str"))
    problem = error["msg"].removeprefix("Value error, ").replace("a valid tuple", "a list in square brackets")
    if error["type"] == "missing":
        problem = "a value is missing."
    elif error["type"] != "value_error":
        problem = f"{problem.replace('Input', 'it', 1)}, not {error['input']!r:.60}."
    return f"The analysis has a fault{f' at {place}' if place else ''}: {problem}"
