"""A fit's parameters in the items' own units, under the identification scheme that the user chose.

All schemes are one model with differently stretched factors, so every model is fitted once, on the
reference group's scale, and only re-expressed here. That is why fit never depends on the scheme.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from samescale.arrays import Array, diagonal, outer
from samescale.data.design import Design
from samescale.estimation import sandwich
from samescale.estimation.arrow import try_inverse
from samescale.methods.cfa.records import Parameter, Status
from samescale.methods.cfa.solution import CfaFit
from samescale.model.identification import Scheme, identify, scale_setters
from samescale.model.parameters import Kind, Place
from samescale.model.table import OWN, ParameterTable

WEAK_MARKER = 0.25  # of its factor's largest loading


@dataclass(frozen=True, eq=False, kw_only=True)
class Estimates:
    """The arrays are (units, parameters of one unit)."""

    table: ParameterTable
    values: Array
    errors: Array
    multipliers: Array  # from the fitted scale to the reported one


def _stretch(fit: CfaFit, table: ParameterTable) -> Array:
    """(units, factors) what turns the fitted factors into those that the markers of `table` define."""
    unit = fit.layout.unit
    stretch = np.ones((table.n_units, unit.n_factors))
    newly_fixed: Array = np.any(fit.table.estimated & ~table.estimated, axis=0)
    newly_tied = (fit.table.labels != table.labels).any(axis=0)
    is_loading, is_lower = unit.of_kind(Kind.LOADING), np.isin(unit.columns, unit.lower)
    for marker in np.flatnonzero(is_loading & ~is_lower & (newly_fixed | newly_tied)):
        loading = fit.values[:, marker] * fit.estimator.scales[unit.rows[marker]]
        stretch[:, unit.columns[marker]] = loading if newly_fixed[marker] else loading / loading[0]
    setters = scale_setters(table, Kind.VARIANCE) if len(unit.lower) else np.zeros(0)
    for g, marker in np.argwhere(is_loading & is_lower & (table.fixed == 1)):
        factor = unit.columns[marker]
        stretch[setters[:, factor] == g, factor] = (
            fit.values[g, marker] * fit.estimator.scales[unit.rows[marker]]
        )
    return stretch


def _marker_merit(fit: CfaFit) -> Array:
    """(P) A factor under a second-order one is reported with its first item as the marker. One that loads
    against the others, or hardly at all, is passed over: it would turn the factor round, or blow it up."""
    unit, span = fit.unit, fit.unit.span[Kind.LOADING]
    merit = -np.arange(unit.size)
    if len(unit.lower):
        loadings = np.where(fit.table.observed[:, span], fit.values[:, span], np.inf).min(axis=0)
        for factor in unit.lower:
            own = unit.columns[span] == factor
            merit[span] -= unit.size * (own & (loadings < WEAK_MARKER * loadings[own].max()))
    return merit


def estimates(fit: CfaFit, scheme: Scheme) -> Estimates:
    layout, estimator = fit.layout, fit.estimator
    hypothesis = replace(fit.hypothesis, marker_merit=_marker_merit(fit))
    table = identify(hypothesis, scheme, may_mark=np.abs(fit.values).min(axis=0) > 1e-6)
    stretch = _stretch(fit, table)
    multipliers = layout.rescaling(estimator.scales, stretch)
    if fit.inverse is None or table.key == fit.table.key:
        errors = fit.errors
    else:
        # Stretching is linear, so the information need only be divided by the multipliers.
        units, meat = 1 / layout.rescaling(np.ones(1), stretch), fit.curvature.meat
        inverse = try_inverse(fit.curvature.for_errors * outer(units), layout.ties(table))
        errors = np.full(fit.slots.shape, np.nan)
        if inverse:
            errors = layout.by_unit(
                np.sqrt(sandwich.variance(inverse, meat and meat.rescaled(units)).diagonal())
            )
    errors = errors * layout.by_unit(layout.rescaling(estimator.scales, np.ones_like(stretch)))
    values = layout.by_unit(fit.point.values * multipliers)
    values[:, layout.unit.span[Kind.INTERCEPT]] += estimator.centres
    return Estimates(
        table=table,
        values=values,
        errors=np.where(table.estimated, errors, np.nan),
        multipliers=layout.by_unit(multipliers),
    )


def _standardised(fit: CfaFit, reported: Estimates) -> Array:
    """With each unit's own item and factor variances at 1; residual covariances as correlations."""
    unit, span = fit.layout.unit, fit.layout.unit.span
    model = unit.matrices(reported.values)
    items, factors = np.sqrt(diagonal(model.covariances)), np.sqrt(diagonal(model.factor_covariances))
    residuals = np.sqrt(diagonal(model.residuals))
    values = reported.values.copy()
    values[:, unit.item_of >= 0] /= items[:, unit.item_of[unit.item_of >= 0]]
    values[:, span[Kind.LOADING]] *= factors[:, unit.columns[span[Kind.LOADING]]]
    lower, higher = unit.cells(span[Kind.HIGHER_LOADING])
    values[:, span[Kind.HIGHER_LOADING]] *= factors[:, higher] / factors[:, lower]
    values[:, span[Kind.RESIDUAL]] /= items
    values[:, span[Kind.MEAN]] /= factors
    for part, sds in (span[Kind.RESIDUAL_COVARIANCE], residuals), (unit.factor_span, factors):
        values[:, part] /= sds[:, unit.rows[part]] * sds[:, unit.columns[part]]
    return values


def _names(
    place: Place, design: Design, boundaries: Sequence[Sequence[str]]
) -> tuple[str | None, str | None, str | None]:
    """The parameter's item, its factor, and what else names it."""
    match place.kind:
        case Kind.LOADING:
            return design.items[place.row], design.factors[place.column], None
        case Kind.THRESHOLD:
            return design.items[place.row], None, boundaries[place.row][place.column]
        case Kind.RESIDUAL_COVARIANCE:
            return design.items[place.row], None, design.items[place.column]
        case Kind.COVARIANCE:
            return None, design.latents[place.row], design.latents[place.column]
        case Kind.HIGHER_LOADING:
            return design.factors[place.row], design.latents[place.column], None
        case Kind.MEAN | Kind.VARIANCE:
            return None, design.latents[place.row], None
        case _:
            return design.items[place.row], None, None


def parameters(
    fit: CfaFit,
    reported: Estimates,
    *,
    groups: Sequence[str],
    boundaries: Sequence[Sequence[str]],
    has_means: bool,
) -> tuple[Parameter, ...]:
    unit, table = fit.layout.unit, reported.table
    kinds = [place.kind for place in unit.places]
    for kind in Kind.FACTOR_INTERCEPT, Kind.DISTURBANCE:
        for position in np.flatnonzero(unit.of_kind(kind)):
            kinds[position] = kind
    names = [(kind, *_names(place, fit.layout.design, boundaries)) for kind, place in zip(kinds, unit.places)]
    shown = table.observed | (table.estimated & (table.labels != OWN))
    if not has_means:
        shown &= ~unit.of_kind(Kind.INTERCEPT, Kind.MEAN)
    statuses = Status.FIXED, Status.FREE, Status.TIED
    status = table.estimated * (1 + (table.labels != OWN))
    columns = reported.values, reported.errors, _standardised(fit, reported), status, shown
    return tuple(
        Parameter(
            kind=kind,
            item=item,
            factor=factor,
            other=other,
            group=group,
            estimate=estimate,
            se=se,
            standardised=standardised,
            status=statuses[code],
        )
        for group, *rows in zip(groups, *(column.tolist() for column in columns))
        for (kind, item, factor, other), estimate, se, standardised, code, is_shown in zip(names, *rows)
        if is_shown
    )
