"""One row of the sequence table: fit, change, admissibility, estimates and score tests."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from samescale.arrays import Array, diagonal, outer, to_correlations
from samescale.estimation import indices
from samescale.estimation.hypotheses import ChiSquare
from samescale.estimation.indices import FitChange, FitIndices
from samescale.estimation.threads import side_by_side
from samescale.messages import listing
from samescale.methods.cfa.estimates import estimates, parameters
from samescale.methods.cfa.records import CfaModel, Constraint, Deviation, GroupFit, Parameter, Series
from samescale.methods.cfa.sequence import Row
from samescale.methods.cfa.solution import CfaFit
from samescale.model.identification import Scheme
from samescale.model.parameters import AS_ITEM, ITEM_KINDS, Kind
from samescale.model.table import FreedBy


def summarise(
    row: Row,
    before: CfaModel | None,
    *,
    groups: Sequence[str],
    scheme: Scheme,
    boundaries: Sequence[Sequence[str]],
    has_means: bool,
) -> CfaModel:
    fit, estimator, null = row.fit, row.fit.estimator, row.fit.estimator.null
    chi2, df, n, n_blocks = fit.chi2, fit.df, int(estimator.n.sum()), fit.layout.n_blocks
    srmr_by_block = _srmr(fit) if fit.converged else np.full(n_blocks, np.nan)
    srmr = float(np.average(srmr_by_block, weights=estimator.n))
    details = partial(_details, fit, scheme, groups=groups, boundaries=boundaries, has_means=has_means)
    (chi2_scaled, change), (of_parameters, of_constraints) = _at_once(
        fit,
        tests=lambda: (fit.chi2_scaled, fit.against(row.previous.fit) if row.previous else None),
        details=partial(fit.once, (scheme, fit.table.tied_kinds), details),
    )
    scaling = chi2 / chi2_scaled if chi2_scaled > 0 and not estimator.shifts else 1.0
    n_counted = estimator.weights.sum()
    plain = FitIndices.of(chi2, df, null=null.test, n=n_counted, n_groups=n_blocks, srmr=srmr)
    scaled = FitIndices.of(
        chi2_scaled, df, null=null.scaled, n=n_counted, n_groups=n_blocks, srmr=srmr, scaling=scaling
    )
    if has_design := bool(estimator.sampling.survey):
        if scaled.test.valid:
            effective_df = estimator.effective_df(fit.layout.block, fit)
            scaled = scaled.with_test(fit.reference.scaled(scaled.test, effective_df))
        # The unscaled statistic has no meaning of its own.
        plain = FitIndices(test=ChiSquare.unavailable(df, "it ignores the survey design"))
    cfi_robust = rmsea_robust = np.nan
    if chi2_scaled > 0 and estimator.complete and not estimator.shifts:
        # Brosseau-Liard and Savalei (2014): the noncentrality is chi-square minus df times the scaling factor.
        null_scaling = null.test.chi2 / null.scaled.chi2
        cfi_robust = indices.cfi(chi2, scaling * df, null.test.chi2, null_scaling * null.test.df)
        rmsea_robust = indices.rmsea(chi2_scaled, df, n, n_blocks).estimate * scaling**0.5
    loglik = estimator.loglik(fit.point) if fit.converged else np.nan
    comparable_loglik = np.nan if has_design else loglik  # AIC and BIC count on independent people
    n_parameters = fit.ties.n_free + estimator.n_implicit - (0 if has_means else int(fit.layout.received.sum()))
    by_group = [
        GroupFit(group=group, n=int(size), chi2=float(part), srmr=float(own_srmr))
        for group, size, part, own_srmr in zip(
            groups, estimator.n, estimator.chi_squares(fit.point), srmr_by_block
        )
    ]
    shown = scaled if estimator.robust else plain
    fit_change = None
    if change and before:
        difference_scaling = (
            (chi2 - before.chi2) / change.chi2 if change.chi2 > 0 and not estimator.shifts else 1.0
        )
        fit_change = FitChange.of(
            shown, before.indices, change, n=n_counted, n_groups=n_blocks, scaling=difference_scaling
        )
    freed = fit.hypothesis.freed_by != FreedBy.NOBODY
    n_freed = int((freed & fit.layout.unit.of_kind(*_kinds_tied(row)))[int(len(groups) == 2) :].sum())
    return CfaModel(
        name=row.name,
        kind=row.step.kind if row.step else None,
        step=row.step.name if row.step else row.name,
        series=row.series,
        reason=_reason(row),
        searched=row.series is Series.PARTIAL,
        n_freed=n_freed,
        converged=fit.converged,
        admissible=not fit.flaws,
        problems=tuple(flaw.in_words(fit.layout.design, groups) for flaw in fit.flaws),
        n_parameters=n_parameters,
        df=df,
        chi2=chi2,
        p=plain.test.p,
        cfi=plain.cfi,
        tli=plain.tli,
        rmsea=plain.rmsea.estimate,
        rmsea_low=plain.rmsea.low,
        rmsea_high=plain.rmsea.high,
        chi2_scaled=chi2_scaled,
        p_scaled=scaled.test.p,
        cfi_scaled=scaled.cfi,
        tli_scaled=scaled.tli,
        rmsea_scaled=scaled.rmsea.estimate,
        rmsea_scaled_low=scaled.rmsea.low,
        rmsea_scaled_high=scaled.rmsea.high,
        cfi_robust=cfi_robust,
        rmsea_robust=rmsea_robust,
        cfi_invariant_null=np.nan
        if has_design
        else indices.cfi(chi2, df, null.invariant.chi2, null.invariant.df),
        srmr=srmr,
        indices=shown,
        loglik=loglik,
        aic=indices.aic(comparable_loglik, n_parameters),
        bic=indices.bic(comparable_loglik, n_parameters, n),
        compared_with=row.previous.name if row.previous else None,
        change=change,
        fit_change=fit_change,
        groups=tuple(by_group) if fit.converged and n_blocks > 1 else (),
        parameters=of_parameters,
        constraints=of_constraints,
    )


def _at_once[Tests, Details](
    fit: CfaFit, *, tests: Callable[[], Tests], details: Callable[[], Details]
) -> tuple[Tests, Details]:
    """Under WLSMV the two take about equally long, and share only the inverse, which comes first."""
    layout = fit.layout
    if not (fit.estimator.shifts and layout.is_large and not layout.is_very_large and fit.inverse):
        return tests(), details()
    works: list[Callable[[], Any]] = [tests, details]
    with side_by_side(works, cells=layout.n_cells) as (of_tests, of_details):
        return of_tests(), of_details()


def _details(
    fit: CfaFit, scheme: Scheme, *, groups: Sequence[str], boundaries: Sequence[Sequence[str]], has_means: bool
) -> tuple[tuple[Parameter, ...], tuple[Constraint, ...]]:
    reported = estimates(fit, scheme)
    # A marker's units say little, so a factor under a second-order one changes in the reference's SDs.
    units = fit.multipliers if len(fit.unit.lower) else reported.multipliers
    constraints = _constraints(fit, {kind: kind for kind in ITEM_KINDS}, units, groups)
    if len(fit.unit.lower):
        constraints += _constraints(fit.upper, AS_ITEM, units, groups)
    return parameters(fit, reported, groups=groups, boundaries=boundaries, has_means=has_means), constraints


def _kinds_tied(row: Row) -> list[Kind]:
    return [*_kinds_tied(row.previous), row.step.kind] if row.previous and row.step else []


def _reason(row: Row) -> str:
    if row.step is None or row.previous is None:
        return "The same factors, nothing equal"
    kind = row.step.kind
    fit, as_item = row.fit.level_of(kind)
    if row.fit.df == row.previous.fit.df:
        return f"Equal {kind.plural} cannot be tested at this step"
    if freed := [fit.items[item] for item in fit.hypothesis.freed_items((as_item,))]:
        return f"Equal {kind.plural}, but for {listing(freed, 4)}"
    return f"Equal {kind.plural}"


def _srmr(fit: CfaFit) -> Array:
    """(blocks) the root mean square of the covariance and mean residuals, in observed SDs."""
    estimator = fit.estimator
    sds = np.sqrt(diagonal(estimator.covariances))
    counted = np.triu(estimator.covered)
    residuals = (estimator.covariances - estimator.implied_covariances(fit.point)) / outer(sds)
    squares, count = (residuals**2 * counted).sum(axis=(1, 2)), counted.sum(axis=(1, 2))
    if (means := estimator.implied_means(fit.point)) is not None:
        squares += (((estimator.means - means) / sds) ** 2 * diagonal(counted)).sum(axis=1)
        count += diagonal(counted).sum(axis=1)
    return np.sqrt(squares / count)


def residual_correlations(fit: CfaFit) -> Array:
    """(units, items, items) observed minus implied correlations."""
    estimator = fit.estimator
    residuals = to_correlations(estimator.covariances) - to_correlations(
        estimator.implied_covariances(fit.point)
    )
    return fit.layout.within_units(np.where(estimator.covered, residuals, np.nan))


def _constraints(
    fit: CfaFit, kinds: Mapping[Kind, Kind], units: Array, groups: Sequence[str]
) -> tuple[Constraint, ...]:
    """`kinds` says what the kinds of the whole model are in this level of it. `units` multiply the whole
    model's parameters into those of the expected changes."""
    in_whole = {as_item: kind for kind, as_item in kinds.items() if as_item in fit.table.tied_kinds}
    tied = {release: fit.tied_slots(release) for release in fit.table.releases(*in_whole)}
    tied = {release: slots for release, slots in tied.items() if slots}
    if not (tied and fit.score_tests):
        return ()
    layout = fit.layout
    multipliers = layout.replaced(np.ones(layout.exists.shape), units).ravel()
    jointly = [np.concatenate([*slots.values()][1:]) for slots in tied.values()]
    singly = [slots if len(groups) > 2 else {} for slots in tied.values()]
    single_scores = iter(fit.reported_scores([own for slots in singly for own in slots.values()]))

    def largest(change: Array, slots: Array) -> float:
        position = np.abs(change).argmax()
        return change.item(position) * multipliers.item(slots[position])

    constraints = []
    for release, all_slots, by_unit, joint in zip(tied, jointly, singly, fit.reported_scores(jointly)):
        deviations = tuple(
            Deviation(
                group=groups[unit],
                score=score.test.chi2,
                df=score.test.df,
                p=score.test.p,
                expected_change=largest(score.change, slots),
            )
            for (unit, slots), score in zip(by_unit.items(), single_scores)
        )
        constraints.append(
            Constraint(
                kind=in_whole[Kind(str(release.kind))],
                item=fit.items[release.item],
                factor=None if release.factor is None else fit.factors[release.factor],
                score=joint.test.chi2,
                df=joint.test.df,
                p=joint.test.p,
                expected_change=largest(joint.change, all_slots),
                groups=deviations,
            )
        )
    return tuple(constraints)
