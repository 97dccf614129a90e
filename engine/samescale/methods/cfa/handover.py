"""What the CFA tells the pipeline about many groups: its configural estimates, and which groups break it."""

from collections.abc import Iterator, Sequence

import numpy as np

from samescale.arrays import Array
from samescale.data.categories import Categories
from samescale.data.description import Description
from samescale.data.sample import Sample
from samescale.estimation.arrow import undetermined_blocks
from samescale.messages import OddGroup
from samescale.methods.cfa.fitting import Fitter
from samescale.methods.cfa.flaws import Problem
from samescale.methods.cfa.solution import CfaFit
from samescale.methods.configural import ConfiguralEstimates, ConfiguralFactor
from samescale.model.parameters import Kind

UNDETERMINED = "its data do not determine all parameters"
_REASONS = {
    Problem.DIVERGED: "the estimates of {item} do not settle",
    Problem.RESIDUAL: "the residual variance of {item} is negative",
    Problem.VARIANCE: "the variance of {factor} is negative",
    Problem.DISTURBANCE: "the disturbance variance of {factor} is negative",
    Problem.FACTORS: "the factors' correlations are impossible",
    Problem.RESIDUALS: "the residual correlations of {item} are impossible",
}


def _flawed_units(fit: CfaFit) -> dict[int, str]:
    design, reasons = fit.layout.design, dict[int, str]()
    for flaw in fit.flaws:
        if flaw.unit is not None and flaw.problem in _REASONS:
            names = {"item": design.items[flaw.item], "factor": design.latents[flaw.factor]}
            reasons.setdefault(flaw.unit, _REASONS[flaw.problem].format(**names))
    return _unsolved_units(fit) | reasons if fit.converged else reasons


def _unsolved_units(fit: CfaFit) -> dict[int, str]:
    """Those without estimates that have standard errors."""
    if not fit.converged:
        return _flawed_units(fit)
    if fit.is_determined:
        return {}
    return dict.fromkeys(undetermined_blocks(fit.curvature.for_errors, fit.ties), UNDETERMINED)


def odd_groups(*, final: CfaFit, configural: CfaFit, sample: Sample) -> Iterator[OddGroup]:
    for fit, model in (
        ((final, "the CFA"), (configural, "the configural CFA")) if sample.n_occasions == 1 else ()
    ):
        for unit, reason in _flawed_units(fit).items():
            yield OddGroup(sample.groups[unit], f"in {model}, {reason}", is_fatal=fit is final)


def configural_estimates(
    fitter: Fitter, categories: Categories | None, sample: Sample, description: Description
) -> ConfiguralEstimates | None:
    """None unless there are three or more independent groups with means, and each item has one factor.

    The groups share no parameter here. So a group without a solution is held at its starting values, which
    lets the others reach theirs.
    """
    design, layout = sample.design, fitter.layout
    if len(sample.groups) < 3 or sample.n_occasions > 1 or not sample.has_means or not design.is_simple:
        return None
    fit, unsolved = fitter.fit(fitter.configural), dict[int, str]()
    while fit.covariance is None:
        found = _unsolved_units(fit)
        if set(found) <= set(unsolved) or 2 * len(found | unsolved) >= len(sample.groups):
            return None
        unsolved |= found
        held = np.isin(np.arange(layout.n_units), list(unsolved))[:, None] & fitter.configural.estimated
        fit = fitter.fit(fitter.configural.fixing(held, layout.by_unit(fitter.start)))
    units = [unit for unit in range(layout.n_units) if unit not in unsolved]
    return ConfiguralEstimates(
        groups=tuple(sample.groups[unit] for unit in units),
        sizes=fitter.estimator.n[units],
        design_df=fit.design_dfs()[np.ix_(units, units)],
        factors=tuple(
            _factor(fit, k, units, categories=categories, description=description)
            for k in range(len(design.factors))
        ),
        unsolved={sample.groups[unit]: reason for unit, reason in unsolved.items()},
        improper=tuple(sample.groups[unit] for unit in _flawed_units(fit)),
    )


def _overall_sds(description: Description) -> Array:
    """(items) over all groups' rows."""
    n, means = description.n, description.means
    deviations = means - np.nansum(n * means, axis=0) / n.sum(axis=0)
    return np.sqrt(np.nansum((n - 1) * description.sds**2 + n * deviations**2, axis=0) / (n.sum(axis=0) - 1))


def _factor(
    fit: CfaFit, factor: int, units: Sequence[int], *, categories: Categories | None, description: Description
) -> ConfiguralFactor:
    assert fit.covariance
    parameters, design, estimator = fit.layout.unit, fit.layout.design, fit.estimator
    members, is_ordinal = list(design.members[factor]), np.array(fit.layout.n_thresholds) > 0

    def columns_of(kind: Kind, item: int) -> list[int]:
        return np.flatnonzero(parameters.of_kind(kind) & (parameters.item_of == item)).tolist()

    columns = [columns_of(Kind.LOADING, item)[0] for item in members]
    item_of, boundaries = list[int](), list[str]()
    for position, item in enumerate(members):
        own = columns_of(Kind.THRESHOLD if is_ordinal[item] else Kind.INTERCEPT, item)
        columns += own
        item_of += [position] * len(own)
        boundaries += categories.boundaries[item] if categories and is_ordinal[item] else [""]
    scales = np.where(is_ordinal, 1.0, _overall_sds(description))
    multipliers = np.where(is_ordinal, 1.0, estimator.scales / scales)[parameters.item_of[columns]]
    multipliers *= np.where(parameters.of_kind(Kind.THRESHOLD)[columns], -1, 1)
    rows = np.ix_(units, columns)
    values = np.where((fit.table.estimated & fit.table.observed)[rows], fit.values[rows] * multipliers, np.nan)
    return ConfiguralFactor(
        name=design.factors[factor],
        items=tuple(design.items[item] for item in members),
        item_of=np.array(item_of),
        boundaries=tuple(boundaries),
        loadings=values[:, : len(members)],
        locations=values[:, len(members) :],
        covariance=fit.covariance.part(units, columns).rescaled(np.tile(multipliers, (len(units), 1))),
        centres=np.where(is_ordinal, 0.0, estimator.centres)[members],
        scales=scales[members],
    )
