"""Trait scores on the common scale, and person fit: Zl (Drasgow, Levine & Williams, 1985) and its
correction for an estimated trait (Snijders, 2001; Sinharay, 2016)."""

from collections.abc import Sequence

import numpy as np

from samescale.arrays import Array
from samescale.data.survey import Survey
from samescale.estimation.threads import each
from samescale.methods.irt.calibration import GradedFit
from samescale.methods.irt.graded import MEAN, SD, Items
from samescale.methods.irt.records import PersonFit, Persons

CUTOFF = -1.6448536269514722  # 5%, one-tailed, as in the 1993 paper


def fit_statistics(items: Items, values: Array, chosen: Array, z: Array) -> tuple[Array, Array]:
    """Zl and the corrected statistic for (people, C) one-hot answers, at (people) standardised traits.

    Zl standardises the sum of w = log P over the answers given. The correction first takes out of w its
    regression on r = d log P / d theta, which is the part that estimating theta has already used up.
    """
    curves, given = items.curves(values, z), chosen.T
    w, r = np.log(curves.probabilities), curves.trait_scores * values[items.of_category, None]
    by_item = (np.arange(items.n_items)[:, None] == items.of_category).astype(float)
    weights = curves.probabilities * (by_item @ given)[items.of_category]
    w = w - (by_item @ (weights * w))[items.of_category]

    def total(left: Array, right: Array) -> Array:
        return np.einsum("cn,cn->n", left, right)

    weighted = weights * w
    variance, covariance, information = total(weighted, w), total(weighted, r), total(weights * r, r)
    slope, observed = covariance / information, total(given, w)
    left = variance - slope * covariance
    return observed / np.sqrt(variance), np.where(
        left > 1e-8, (observed - slope * total(given, r)) / np.sqrt(left), np.nan
    )


def score_people(fit: GradedFit) -> list[Array]:
    """Per group (people, 4): the EAP score, its standard error, Zl and the corrected statistic."""
    likelihood, values = fit.likelihood, fit.point.values

    def score(g: int) -> Array:
        parts = []
        for part, window, posterior in likelihood.posteriors(g, fit.point.state.curves):
            z = posterior @ likelihood.z[window]
            se = np.sqrt(np.maximum(posterior @ likelihood.z[window] ** 2 - z**2, 0)) * values[g, SD]
            statistics = fit_statistics(likelihood.items, values[g], likelihood.groups[g].chosen[part], z)
            parts.append(np.column_stack([values[g, MEAN] + values[g, SD] * z, se, *statistics]))
        return np.vstack(parts)[likelihood.groups[g].of_person]

    return each(score, range(len(values)), 5 * likelihood.cells)


def summarise(fit: GradedFit, scores: Sequence[Array], groups: Sequence[str]) -> list[PersonFit]:
    """Marginal reliability is 1 minus the mean error variance over the group's trait variance."""
    rows = []
    for g, (_, se, zl, corrected) in enumerate(map(np.transpose, scores)):
        weights = fit.sampling.weights(g)
        weights, known = np.ones(len(se)) if weights is None else weights, np.isfinite(zl)
        mean = variance = np.nan
        if (count := int(known.sum())) > 1:
            mean = np.average(zl[known], weights=weights[known])
            variance = np.average((zl[known] - mean) ** 2, weights=weights[known]) * count / (count - 1)
        rejected = known & (zl < CUTOFF)
        rows.append(
            PersonFit(
                group=groups[g],
                n=len(se),
                mean=float(mean),
                sd=float(np.sqrt(variance)),
                rejected=int(rejected.sum()),
                percent=float(100 * np.mean(weights * rejected)),
                flagged=int((corrected < CUTOFF).sum()),
                reliability=float(1 - np.mean(weights * se**2) / fit.point.values[g, SD] ** 2),
            )
        )
    return rows


def persons(scores: Sequence[Array], rows: Sequence[Array], survey: Survey | None) -> Persons:
    """Nobody, if there are no scores."""
    row = np.concatenate(rows) if scores else np.zeros(0, dtype=int)
    order = np.argsort(row)
    theta, se, zl, corrected = np.vstack([np.zeros((0, 4)), *scores])[order].T
    return Persons(
        row=row[order] + 1,
        group=np.repeat(np.arange(len(scores)), [len(own) for own in scores])[order],
        weight=np.concatenate(survey.weights)[order] if survey else np.ones(len(row)),
        theta=theta,
        se=se,
        zl=np.where(np.isfinite(zl), zl, np.nan),
        zl_corrected=corrected,
        flagged=corrected < CUTOFF,
    )
