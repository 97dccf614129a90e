"""What the user should know about the CFA's data and solutions."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from samescale import editing
from samescale.analysis import Cfa
from samescale.arrays import outer
from samescale.data.categories import Categories
from samescale.messages import Notice, listing
from samescale.methods.cfa.fitting import Fitter
from samescale.methods.cfa.records import CfaModel, Modification
from samescale.methods.evidence import inadmissible_notices
from samescale.model.parameters import Kind
from samescale.remedies import Change


def data_notices(fitter: Fitter, categories: Categories | None, groups: Sequence[str]) -> Iterator[Notice]:
    layout, items = fitter.layout, fitter.layout.design.items
    if categories and (unused := categories.unused(items, groups)):
        text = (
            f"Some answers were never given ({unused}). The CFA joins each such category to a neighbour in "
            "that group alone; the others keep all their categories."
        )
        yield Notice("categories-merged", "info", text)
    lacking = np.triu(~layout.within_units(fitter.estimator.covered) & outer(layout.received))
    if pairs := [f"{items[i]} with {items[j]} in {groups[g]}" for g, i, j in np.argwhere(lacking)]:
        text = (
            "The CFA leaves out correlations that cannot be estimated, because too few people answered both "
            f"items, chose one of the answers, or gave answers that conflict: {listing(pairs, 5)}."
        )
        yield Notice("correlations-left-out", "warning", text)


def model_notices(models: Sequence[CfaModel], has_thresholds: bool) -> Iterator[Notice]:
    for model in models:
        if model.change is None or not model.admissible:
            continue
        if model.change.chi2 < 0:
            text = (
                f"The difference test of the {model.name} model is negative, so it is no evidence for that "
                "model."
            )
            yield Notice("negative-difference", "warning", text)
        elif model.kind and has_thresholds and not (model.change.df or model.searched):
            text = (
                f"With so few answer categories, equal {model.kind.plural} cannot be tested in a step of "
                "their own."
            )
            yield Notice("step-untestable", "info", text)
    yield from inadmissible_notices(Cfa, models)


def unscaled_notices(models: Sequence[CfaModel]) -> Iterator[Notice]:
    """For a robust estimator. Yuan and Bentler's factor is a difference of two traces, which can be
    negative."""
    if names := [model.name for model in models if model.admissible and np.isnan(model.chi2_scaled)]:
        text = (
            f"The scaled chi-square and the fit indices that rest on it cannot be given for the "
            f"{listing(names, 12)} CFA {'model' if len(names) == 1 else 'models'}, because the scaling factor "
            "is not positive. That happens where a group is too small for the model."
        )
        yield Notice("no-scaled-statistic", "warning", text)


def design_notices(models: Sequence[CfaModel], design_df: float) -> Iterator[Notice]:
    text = "The CFA leaves out AIC, BIC and the unscaled fit indices, which assume a simple sample."
    if any(model.df > design_df for model in models):
        text += (
            f" It gives no p value and no RMSEA interval for a test with more than the design's "
            f"{design_df:.0f} degrees of freedom; the fit indices still describe the fit. A test of an "
            "item that needs more than its groups' clusters give is not made."
        )
    yield Notice("cfa-design", "info", text)


def addition(modification: Modification, label: str) -> Change:
    """The click that adds it to the model. A cross-loading is always added in all groups."""
    if modification.kind is Kind.LOADING:
        return Change(label, partial(editing.cross_load, item=modification.item, factor=modification.other))
    items = modification.item, modification.other
    return Change(label, partial(editing.covary, items=items, group=modification.group))
