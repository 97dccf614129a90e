"""A calibration's parameters, curves and expected scores, on the reference group's scale."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from samescale.arrays import Array
from samescale.data.categories import Categories
from samescale.estimation.gaps import TRAIT, WEIGHTS, ExpectedScores, ItemCurves, Z
from samescale.methods.irt.calibration import GradedFit
from samescale.methods.irt.graded import MEAN, SD, Items
from samescale.methods.irt.records import ItemParameters, ScaleCurves
from samescale.model.empty_categories import INFINITY
from samescale.model.table import OWN


def item_parameters(
    fit: GradedFit, *, names: Sequence[str], groups: Sequence[str], categories: Categories
) -> Iterator[ItemParameters]:
    """b = -d / a, with var(b) = (b^2 var(a) + 2 b cov(a, d) + var(d)) / a^2. An infinite b is NaN."""
    items, values, slots = fit.likelihood.items, fit.values, fit.source_slots
    slopes, intercepts = values[:, items.of_threshold], values[:, items.intercepts]
    b = np.where(np.abs(intercepts) < INFINITY / 2, -intercepts / slopes, np.nan)
    pairs = np.stack([slots[:, items.of_threshold], slots[:, items.intercepts]], axis=2)
    covariance = fit.covariance.take(pairs) if fit.covariance else np.full((*pairs.shape, 2), np.nan)
    b_se = np.sqrt(
        b**2 * covariance[..., 0, 0] + 2 * b * covariance[..., 0, 1] + covariance[..., 1, 1]
    ) / np.abs(slopes)
    for g, item in np.argwhere(fit.table.received).tolist():
        own = items.of_threshold == item
        yield ItemParameters(
            item=names[item],
            group=groups[g],
            a=float(values[g, item]),
            a_se=float(fit.errors[g, item]),
            b=tuple(b[g, own].tolist()),
            b_se=tuple(b_se[g, own].tolist()),
            boundaries=categories.boundaries[item],
            tied=bool(fit.table.labels[g, item] != OWN),
        )


def expected_scores(items: Items, categories: Categories, values: Array) -> ExpectedScores:
    """The lowest score plus, for each threshold, the points gained there times F_t."""
    curves, gains = items.curves(values, Z), categories.gains
    scores = categories.lowest[:, None] + gains @ curves.boundaries
    by_slope = ((curves.densities @ (WEIGHTS * Z)) @ gains.T)[:, :, None] * np.eye(items.n_items)
    by_intercept = gains * (curves.densities @ WEIGHTS)[:, None, :]
    jacobian = np.concatenate([by_slope, by_intercept], axis=2) @ items.chain(values)
    return ExpectedScores(curves=scores, means=scores @ WEIGHTS, jacobian=jacobian)


def item_curves(items: Items, categories: Categories) -> ItemCurves:
    """A fit's own curves are asked for again and again, so the latest are kept."""

    @lru_cache(4)
    def recalled(values: bytes) -> ExpectedScores:
        return expected_scores(items, categories, np.frombuffer(values).reshape(-1, items.size))

    return lambda first, second: (recalled(first.tobytes()), recalled(second.tobytes()))


def scale_curves(fit: GradedFit, categories: Categories) -> ScaleCurves:
    items, values = fit.likelihood.items, fit.values.copy()
    means, sds = fit.values[:, MEAN, None], fit.values[:, SD, None]
    values[:, MEAN], values[:, SD] = 0, 1
    along = items.curves(values, TRAIT)
    shown = np.where(fit.table.received, 1, np.nan)[:, :, None]
    each_item = range(items.n_items)
    return ScaleCurves(
        boundaries=tuple(
            along.boundaries[:, items.of_threshold == item] * shown[:, [item]] for item in each_item
        ),
        categories=tuple(
            along.probabilities[:, items.of_category == item] * shown[:, [item]] for item in each_item
        ),
        expected=(categories.lowest[:, None] + categories.gains @ along.boundaries) * shown,
        information=along.information(values[:, items.slopes]) * shown,
        densities=np.exp(-(((TRAIT - means) / sds) ** 2) / 2) / (sds * np.sqrt(2 * np.pi)),
    )
