"""The invariance sequence, and the search for the cells that break it.

The sequence is fitted as the analyst stated it, under the steps' own names. If the analyst freed anything it is
also fitted in full, and if the search frees anything, once more with those releases.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from samescale.arrays import Array
from samescale.data.categories import Categories
from samescale.estimation.cells import Aspect, ItemDifference, Trial
from samescale.estimation.gaps import ItemCurves
from samescale.estimation.search import Move, Path, Search
from samescale.methods.cfa.bias import ItemScores
from samescale.methods.cfa.fitting import Fitter
from samescale.methods.cfa.records import Series
from samescale.methods.cfa.solution import CfaFit, UpperFit
from samescale.model.parameters import AS_ITEM, BIAS_KINDS, Kind
from samescale.model.steps import CONFIGURAL, Step
from samescale.model.table import ParameterTable
from samescale.progress import checkpoint

# Continuous items are searched step by step. Where two lines differ in slope, where they cross is arbitrary,
# so a loading frees its intercept too.
CONTINUOUS_ASPECTS = {
    Kind.LOADING: Aspect(name=Kind.LOADING, tested=(Kind.LOADING,), freed=(Kind.LOADING, Kind.INTERCEPT)),
    Kind.INTERCEPT: Aspect(name=Kind.INTERCEPT, freed=(Kind.INTERCEPT,)),
    Kind.RESIDUAL: Aspect(name=Kind.RESIDUAL, tested=(Kind.RESIDUAL,), freed=(Kind.RESIDUAL,)),
}
# Ordinal items are searched in the strict model. With its residual variance free, a skewed or binary item's
# shift would hide in its scale.
ANY_DIFFERENCE = Aspect(
    name=ItemDifference.ANY, tested=(Kind.THRESHOLD, Kind.LOADING), freed=(Kind.THRESHOLD, Kind.LOADING)
)
ONLY_BETWEEN_FACTORS = (Kind.FACTOR_INTERCEPT, Kind.DISTURBANCE)


class Stage(NamedTuple):
    """One search: for these aspects, in the model that ties these kinds."""

    tied: tuple[Kind, ...]
    aspects: tuple[Aspect, ...]
    upper: bool  # among the first-order factors, as items of the second-order ones

    @property
    def finds_bias(self) -> bool:
        return self.aspects[0].freed[0] in BIAS_KINDS


@dataclass(frozen=True, eq=False, kw_only=True)
class Judged:
    """The fit in which items are judged, what the search found among them, and the same with nothing freed."""

    fit: CfaFit
    ignoring_bias: CfaFit  # an inadmissible one counts as not converged
    moves: list[Move]
    unresolved: list[Trial]


@dataclass(frozen=True, eq=False, kw_only=True)
class Row:
    """A line of the sequence table: `step` applied to `previous`."""

    fit: CfaFit
    series: Series = Series.STATED
    step: Step | None = None
    previous: Row | None = None

    @property
    def name(self) -> str:
        if self.step is None:
            return CONFIGURAL
        return self.step.name if self.series is Series.STATED else f"{self.series} {self.step.name}"


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelSequence:
    """Each series starts with the configural model, and shares the rows in which it equals the stated one."""

    stated: list[Row]
    full: list[Row]
    partial: list[Row]
    n_judged: int  # the steps up to the final model
    # The final model; in a second-order one, with the first-order factors' means and disturbances free.
    items: Judged
    upper: Judged | None  # the final model's second-order part

    @property
    def rows(self) -> list[Row]:
        return list(dict.fromkeys([*self.stated, *self.partial, *self.full]))

    @property
    def final(self) -> Row:
        return self.partial[self.n_judged]


@dataclass(eq=False, kw_only=True)
class CfaSearch(Search[CfaFit]):
    stage = "CFA: searching for biased items"

    fitter: Fitter
    categories: Categories | None

    def refit(self, hypothesis: ParameterTable, parent: CfaFit) -> CfaFit:
        if isinstance(parent, UpperFit):
            return self.fitter.fit(parent.whole.hypothesis.with_upper(hypothesis), parent.whole).upper
        return self.fitter.fit(hypothesis, parent)

    def item_curves(self, fit: CfaFit) -> ItemCurves:
        return ItemScores(fit, self.categories).compared


def run_sequence(
    fitter: Fitter,
    categories: Categories | None,
    *,
    stated: list[Row],
    steps: Sequence[Step],
    searching: bool,
    alpha: float,
    smallest_bias: float,
    item_sds: Array,
) -> ModelSequence:
    """`stated` is the series with the analyst's releases. The final model is the strict one for ordinal items,
    and otherwise the first that ties the intercepts of both orders."""
    start = stated[0].fit.hypothesis
    kinds = tuple(step.kind for step in steps)
    if categories:
        n_judged, stages = len(steps), _ordinal_stages(kinds, fitter.layout.n_thresholds)
    else:
        n_judged = max(n for n, kind in enumerate(kinds, 1) if AS_ITEM.get(kind, kind) in BIAS_KINDS)
        stages = [
            Stage(kinds[:n], (CONTINUOUS_ASPECTS[AS_ITEM.get(kind, kind)],), upper=kind in AS_ITEM)
            for n, kind in enumerate(kinds[:n_judged], 1)
            if stated[n].fit.df > stated[n - 1].fit.df
        ]
    freed, paths = start, dict[Stage, Path[CfaFit]]()
    for stage in stages:
        fit = fitter.fit(freed.tying(*stage.tied), stated[kinds.index(stage.tied[-1]) + 1].fit)
        search = CfaSearch(
            fitter=fitter,
            categories=None if stage.upper else categories,
            aspects=stage.aspects,
            alpha=alpha / max(sum(own.finds_bias for own in stages), 1),
            alpha_of_a_cell=alpha,
            smallest_gaps=smallest_bias * (np.ones(len(fit.unit.lower)) if stage.upper else item_sds),
        )
        paths[stage] = search.run(fit.upper if stage.upper else fit, freeing=searching)
        found = paths[stage].final
        freed = replace(
            start, freed_by=(found.whole if isinstance(found, UpperFit) else found).hypothesis.freed_by
        )
    full = fit_series(fitter, fitter.configural, steps, Series.FULL, like=stated)
    partial = fit_series(fitter, freed, steps, Series.PARTIAL, like=stated)

    def judged(*, upper: bool) -> Judged:
        tied = [kind for kind in kinds[:n_judged] if upper or kind not in ONLY_BETWEEN_FACTORS]
        fit = fitter.fit(freed.tying(*tied), partial[n_judged].fit)
        # The first-order factors' bias is ignored beside the items' bias allowed for.
        unfreed = freed.with_upper(fitter.configural.upper) if upper else fitter.configural
        ignoring = fitter.fit(unfreed.tying(*tied), fit)
        if Kind.HIGHER_LOADING in kinds and not upper:
            fit, ignoring = (replace(own, first_order_only=True) for own in (fit, ignoring))
        if ignoring.flaws:
            ignoring = replace(ignoring, optimum=replace(ignoring.optimum, converged=False))
        own = [path for stage, path in paths.items() if stage.upper == upper]
        return Judged(
            fit=fit.upper if upper else fit,
            ignoring_bias=ignoring.upper if upper else ignoring,
            moves=[move for path in own for move in path.moves],
            unresolved=[
                trial for path in own for trial in path.unresolved if trial.aspect.freed[0] in BIAS_KINDS
            ],
        )

    return ModelSequence(
        stated=stated,
        full=full,
        partial=partial,
        n_judged=n_judged,
        items=judged(upper=False),
        upper=judged(upper=True) if Kind.HIGHER_LOADING in kinds else None,
    )


def _ordinal_stages(kinds: Sequence[Kind], n_thresholds: Sequence[int]) -> list[Stage]:
    """A continuous item, or a first-order factor, is searched for all three of its aspects at once: the strict
    model ties its residual variance too, and a difference there would pass for one in its loading."""
    continuous = frozenset(item for item, count in enumerate(n_thresholds) if not count)
    aspects = [ANY_DIFFERENCE, CONTINUOUS_ASPECTS[Kind.INTERCEPT]]
    if continuous:
        aspects[0] = replace(ANY_DIFFERENCE, items=frozenset(range(len(n_thresholds))) - continuous)
        aspects += [
            replace(CONTINUOUS_ASPECTS[kind], items=continuous) for kind in (Kind.LOADING, Kind.RESIDUAL)
        ]
    stages = [Stage(tuple(kind for kind in kinds if kind not in AS_ITEM), tuple(aspects), upper=False)]
    if Kind.HIGHER_LOADING in kinds:
        stages.append(Stage(tuple(kinds), tuple(CONTINUOUS_ASPECTS.values()), upper=True))
    return stages


def fit_series(
    fitter: Fitter, start: ParameterTable, steps: Sequence[Step], series: Series, like: Sequence[Row]
) -> list[Row]:
    """Each model starts from its counterpart in `like` if there is one, and else from the model before it."""
    tables = list(accumulate((step.kind for step in steps), ParameterTable.tying, initial=start))
    if not like:
        fitter.fit_in_turn(dict(zip([CONFIGURAL, *(step.name for step in steps)], tables)))
    rows = [like[0] if like else Row(fit=fitter.fit(start))]
    for n, (step, table) in enumerate(zip(steps, tables[1:]), 1):
        checkpoint(f"CFA: the {step.name} model")
        if like and rows[-1] is like[n - 1] and (table.labels == like[n].fit.hypothesis.labels).all():
            rows.append(like[n])
        else:
            fit = fitter.fit(table, like[n].fit if like else rows[-1].fit)
            rows.append(Row(fit=fit, series=series, step=step, previous=rows[-1]))
    return rows
