"""Resolving the CFA's options against the data, once, so that every choice can be reported."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial

import numpy as np

from samescale.analysis import Cfa, Free
from samescale.data import dropout
from samescale.data.description import Description
from samescale.data.sample import MAX_CATEGORIES, Sample, check_variation
from samescale.editing import search_remedy, set_options
from samescale.messages import InputError, Notice, counted, listing, quoted
from samescale.methods.cfa.size import MOST_BYTES, bytes_needed, check_size
from samescale.model.parameters import Kind
from samescale.model.table import FreedBy, ParameterTable, Release
from samescale.remedies import Change

FEW_CATEGORIES = 5
PILED_UP = 0.4  # of an item's answers in its lowest or its highest category


class Estimation(StrEnum):
    AUTO = "auto"
    ML = "ML"
    MLR = "MLR"
    WLSMV = "WLSMV"


class Missing(StrEnum):
    AUTO = "auto"
    LISTWISE = "listwise"
    FIML = "fiml"
    PAIRWISE = "pairwise"


@dataclass(frozen=True, kw_only=True)
class Settings:
    estimator: Estimation
    missing: Missing
    wishart: bool = False
    residuals_first: bool = False
    ordinal_items: tuple[int, ...] = ()
    ratings_as_continuous: tuple[str, ...] = ()  # that the default would rather have treated as ordinal
    notices: tuple[Notice, ...] = ()

    @property
    def ordinal(self) -> bool:
        return self.estimator is Estimation.WLSMV

    @property
    def listwise(self) -> bool:
        return self.missing is Missing.LISTWISE


def resolve(options: Cfa, sample: Sample, description: Description) -> Settings:
    """With every AUTO decided."""
    settings = Settings(
        estimator=Estimation(options.estimator),
        missing=Missing(options.missing),
        wishart=options.likelihood == "wishart",
        residuals_first=options.order == "residuals-first",
    )
    if settings.estimator is Estimation.AUTO:
        settings = _with_estimator(settings, sample, description)
    has_gaps = any(np.isnan(group).any() for group in sample.responses)
    if sample.summaries or (settings.missing in (Missing.AUTO, Missing.PAIRWISE) and not has_gaps):
        settings = replace(settings, missing=Missing.LISTWISE)
    elif settings.missing is Missing.AUTO and settings.ordinal:
        settings = replace(settings, missing=Missing.PAIRWISE)
    elif settings.missing is Missing.AUTO:
        settings = replace(settings, missing=Missing.LISTWISE if settings.wishart else Missing.FIML)
    if settings.ordinal:
        settings = replace(settings, ordinal_items=tuple(np.flatnonzero(description.n_categories).tolist()))
    _refuse_conflicts(settings, sample)
    check_size(sample, description, ordinal=settings.ordinal)
    if settings.missing is not Missing.FIML and dropout.is_selective(sample):
        text = (
            "The people who missed an occasion differ from those who stayed. Only FIML allows for that, so the "
            "change may be wrong here."
        )
        use_fiml = partial(
            set_options,
            kind=Cfa,
            estimator=Estimation.MLR.value,
            missing=Missing.FIML.value,
            likelihood="normal",
        )
        notice = Notice("selective-dropout", "warning", text, (Change("Use MLR with FIML", use_fiml),))
        settings = replace(settings, notices=(*settings.notices, notice))
    return settings


def _with_estimator(settings: Settings, sample: Sample, description: Description) -> Settings:
    """A linear model invents bias in ratings that have few categories, or that pile up at one end."""
    if sample.summaries or settings.wishart:
        return replace(settings, estimator=Estimation.ML)
    n_categories = description.n_categories
    few = (n_categories > 0) & (n_categories < FEW_CATEGORIES)
    piled = np.zeros_like(few)
    for item, (_, shares) in enumerate(description.distributions):
        pooled = np.nansum(shares * description.n[:, item, None], axis=0) / description.n[:, item].sum()
        piled[item] = len(pooled) and max(pooled[0], pooled[-1]) >= PILED_UP
    if settings.missing is Missing.PAIRWISE and n_categories.any():
        return replace(settings, estimator=Estimation.WLSMV)
    if not (few | piled).any():
        return replace(settings, estimator=Estimation.MLR)
    if settings.missing is Missing.FIML or settings.residuals_first:
        why = "your other options need it"
    elif settings.missing is Missing.AUTO and dropout.is_selective(sample):
        why = "the people who missed an occasion differ from those who stayed, which only FIML allows for"
    elif bytes_needed(sample, description, ordinal=True) > MOST_BYTES:
        why = "WLSMV would need too much memory for a model of this size"
    else:
        return replace(settings, estimator=Estimation.WLSMV)
    ratings = tuple(item for item, is_coarse in zip(sample.design.items, few | piled) if is_coarse)
    text = (
        f"The CFA treats {listing(ratings)} as continuous, by MLR, because "
        f"{why}. With few categories, or answers that pile up at one end, it can then find bias where there "
        "is none."
    )
    notice = Notice("ordinal-as-continuous", "warning", text)
    return replace(settings, estimator=Estimation.MLR, ratings_as_continuous=ratings, notices=(notice,))


def _refuse_conflicts(settings: Settings, sample: Sample) -> None:
    estimator, missing = settings.estimator, settings.missing
    if sample.summaries and estimator is not Estimation.ML:
        raise InputError(f"{estimator} needs raw data; summary statistics allow only ML.", "cfa.estimator")
    if sample.survey and estimator is Estimation.ML:
        raise InputError(
            (
                "Plain ML cannot allow for a survey design. MLR has the same estimates, with errors and tests "
                "that do."
            ),
            "cfa.estimator or cfa.likelihood",
            Change(
                "Use MLR", partial(set_options, kind=Cfa, estimator=Estimation.MLR.value, likelihood="normal")
            ),
        )
    if settings.ordinal and not settings.ordinal_items:
        raise InputError(
            f"WLSMV needs some ratings in 2 to {MAX_CATEGORIES} whole-number categories, unlike "
            f"{quoted(sample.design.items, 4)}. Choose MLR.",
            "cfa.estimator",
        )
    if missing is (Missing.FIML if settings.ordinal else Missing.PAIRWISE):
        raise InputError(
            f"FIML goes with ML and MLR, and pairwise with WLSMV; {estimator} cannot use {missing}.",
            "cfa.missing",
        )
    if settings.wishart and not (estimator is Estimation.ML and settings.listwise):
        raise InputError("The Wishart likelihood goes only with ML on complete rows.", "cfa.likelihood")
    if settings.residuals_first and settings.ordinal:
        raise InputError("Under WLSMV, residual variances can be tied only after the intercepts.", "cfa.order")


def complete_rows(sample: Sample) -> tuple[Sample, list[Notice]]:
    """Listwise deletion. An item that a whole group never received does not count as missing."""
    complete = [
        np.all(~gaps | gaps.all(axis=0), axis=1)
        for gaps in sample.in_blocks([*map(np.isnan, sample.responses)])
    ]
    lost = sum(int((~rows).sum()) for rows in complete)
    if not lost:
        return sample, []
    sizes = np.repeat([rows.sum() for rows in complete], sample.n_occasions)
    if short := [group for group, size in zip(sample.groups, sizes) if size <= len(sample.design.items)]:
        raise InputError(
            f"Too few rows of {quoted(short)} are complete for listwise deletion. Use all rows.", "cfa.missing"
        ).owing_to(short, "too few of its rows are complete")
    sample = sample.take(complete)
    check_variation(sample.responses, sample.design.items, sample.groups)
    notice = Notice(
        "rows-incomplete",
        "info",
        f"The CFA leaves out {counted(lost, 'row')} with a missing answer (listwise).",
        (Change("Use all rows", partial(set_options, kind=Cfa, missing=Missing.AUTO.value)),),
    )
    return sample, [notice]


def with_stated_releases(table: ParameterTable, options: Cfa, sample: Sample) -> ParameterTable:
    """A factor under a second-order one is named as an item of it."""
    design = sample.design
    lower = [design.factors[factor] for factor in design.lower]
    if of_factors := [free for free in options.free if free.item in lower]:
        upper = table.upper
        table = table.with_upper(_freeing(upper, of_factors, sample, items=lower, factors=design.higher))
    of_items = [free for free in options.free if free.item not in lower]
    for free in of_items:
        design.index(free.item, "cfa.free")
    return _freeing(table, of_items, sample, items=design.items, factors=design.factors)


def _freeing(
    table: ParameterTable,
    stated: Sequence[Free],
    sample: Sample,
    *,
    items: Sequence[str],
    factors: Sequence[str],
) -> ParameterTable:
    releases = []
    for free in stated:
        item, kind = items.index(free.item), Kind(free.kind)
        if not table.parameters.total_by_item(kind)[item]:
            raise InputError(
                f'The thresholds of "{free.item}" are free, but it is treated as continuous, with an intercept '
                "in their place.",
                "cfa.free or cfa.estimator",
                search_remedy(Cfa),
            )
        own = [
            k
            for k in np.flatnonzero(table.parameters.pattern[item]).tolist()
            if free.factor in (None, factors[k])
        ]
        if not own:
            raise InputError(f'"{free.item}" is not an item of a factor "{free.factor}".', "cfa.free")
        by = FreedBy.SEARCH if free.by_search else FreedBy.ANALYST
        releases += [
            (Release(item=item, kind=kind, factor=factor if kind is Kind.LOADING else None, unit=unit), by)
            for factor in own
            for unit in sample.named(free.groups, "cfa.free")
        ]
    return table.freeing_each(releases)
