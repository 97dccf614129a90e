"""The whole GRM analysis of one scale."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from samescale.analysis import Criteria
from samescale.arrays import Array, exists
from samescale.data.description import Description
from samescale.data.survey import Survey
from samescale.estimation.bias import bias_in_points
from samescale.estimation.departures import departures
from samescale.estimation.hypotheses import ChiSquare
from samescale.estimation.linking import differences
from samescale.estimation.records import Departure, ItemBias, TotalBias
from samescale.estimation.standings import standings
from samescale.messages import InputError, quoted
from samescale.methods.evidence import Misfit, Suitability, flagged_items
from samescale.methods.irt import estimates, person_fit
from samescale.methods.irt.board import board
from samescale.methods.irt.calibration import Calibration, GradedFit
from samescale.methods.irt.deviations import deviations
from samescale.methods.irt.groundwork import Groundwork
from samescale.methods.irt.item_fit import item_fit, local_dependence
from samescale.methods.irt.item_tests import ASPECTS, AnchorSearch, item_tests, score_tests
from samescale.methods.irt.odd_groups import odd_groups
from samescale.methods.irt.records import Dependence, GradedModel, ItemTest, Scale, ScoreTest, TestScheme
from samescale.model.identification import identify, scale_setters
from samescale.model.parameters import Kind
from samescale.model.table import FreedBy, Release
from samescale.progress import checkpoint


@dataclass(frozen=True, kw_only=True)
class Request:
    """Everything but the answers that decides one scale's results."""

    name: str
    items: tuple[str, ...]
    groups: tuple[str, ...]
    releases: tuple[tuple[Release, FreedBy], ...]  # those that the options state
    searching: bool
    schemes: tuple[TestScheme, ...]
    fixed_sds: tuple[float | None, ...]
    criteria: Criteria
    share: float  # this scale's, of the search's error rate
    is_simple: bool  # no item has a cross-loading or a residual covariance


def run_scale(
    request: Request,
    groundwork: Groundwork,
    *,
    rows: Sequence[Array],
    description: Description,
    survey: Survey | None,
) -> Scale:
    names, groups = request.items, request.groups
    calibration, categories, correlations = (
        groundwork.calibration(),
        groundwork.categories,
        groundwork.correlations,
    )
    calibration.check_nodes(calibration.invariant)
    criteria, sds = request.criteria, description.item_sds
    search = AnchorSearch(
        calibration=calibration,
        curves=estimates.item_curves(calibration.items, categories),
        aspects=ASPECTS,
        alpha=criteria.alpha * request.share,
        alpha_of_a_cell=criteria.alpha,
        smallest_gaps=criteria.smallest_bias * sds,
    )
    path = search.run(_as_requested(calibration, request), freeing=request.searching)
    partial, item_curves = path.final, search.curves
    calibration.check_nodes(partial)
    tests: list[ItemTest] = []
    for scheme in request.schemes:
        is_anchored = scheme is TestScheme.ANCHORED
        tests += item_tests(calibration, partial, scheme, names) if is_anchored else groundwork.tests(scheme)
    cells: tuple[Departure, ...] = ()
    bias: tuple[ItemBias, ...] = ()
    total_bias: tuple[TotalBias, ...] = ()
    if partial.converged:
        cells = departures(
            partial,
            item_curves,
            unresolved=path.unresolved,
            criteria=criteria,
            sds=sds,
            items=names,
            groups=groups,
        )
        sums = {request.name: tuple(range(len(names)))}
        bias, total_bias = bias_in_points(
            partial, item_curves, description=description, items=names, groups=groups, sums=sums, one_trait=True
        )

    checkpoint(f"IRT: fit and scores of {request.name}")
    fits = {"baseline": calibration.baseline, "invariant": calibration.invariant, "partial": partial}
    summaries = {name: groundwork.summary(fit) for name, fit in fits.items()}
    models = tuple(replace(summary.model, name=name) for name, summary in summaries.items())
    baseline, invariant, final = models
    unadjusted = invariant.latent if invariant.admissible else ()
    by_score = {fit: score_tests(fit) for fit in {calibration.invariant, partial}}
    board_tests = {names[item]: test for item, test in by_score[partial].items()}
    for test in tests:
        if test.scheme is TestScheme.ANCHORED:
            board_tests[test.item] = ChiSquare(chi2=test.g2, df=test.df, p=test.p)
    is_testable = partial.converged and not survey
    dependence = tuple(local_dependence(partial, names)) if is_testable else ()
    n = int(calibration.likelihood.n.sum())
    return Scale(
        name=request.name,
        items=names,
        n=n,
        n_nodes=len(calibration.likelihood.z),
        searched=request.searching,
        anchors=tuple(names[item] for item in partial.anchors),
        flagged=flagged_items(cells),
        models=models,
        search=tuple(
            move.record(items=names, groups=groups, factor=request.name, sds=sds) for move in path.moves
        ),
        tests=tuple(tests),
        score_tests=tuple(
            ScoreTest(model=model, item=names[item], score=test.chi2, df=test.df, p=test.p)
            for model in ("invariant", "partial")
            for item, test in by_score[fits[model]].items()
            if test.df
        ),
        board=tuple(
            board(
                calibration,
                partial,
                items=names,
                groups=groups,
                tests=board_tests,
                departures=cells,
                alpha=criteria.alpha,
            )
        ),
        departures=cells,
        differences=tuple(
            differences(
                partial,
                calibration.invariant,
                latent=final.latent,
                unadjusted=unadjusted,
                departures=cells,
                factors=[request.name],
                items=names,
                groups=groups,
            )
            if final.latent
            else ()
        ),
        suitability=Suitability.MADE_FOR_IT if request.is_simple else Suitability.A_CHECK,
        misfit=_misfit(baseline if exists(baseline.srmsr) else final, dependence),
        bias=bias,
        total_bias=total_bias,
        item_fit=tuple(item_fit(partial, names)) if is_testable else (),
        dependence=dependence,
        deviations=tuple(deviations(calibration.invariant, names=names, groups=groups)),
        standings=standings(
            partial, calibration.invariant, departures=cells, factors=[request.name], items=names, groups=groups
        ),
        odd_groups=tuple(
            odd_groups(partial=partial, baseline=calibration.baseline, items=names, groups=groups)
        ),
        persons=person_fit.persons(summaries["partial"].scores if partial.inverse else [], rows, survey),
        curves=estimates.scale_curves(partial, categories),
        table=identify(partial.hypothesis),
        answers=categories.codes,
        correlations=correlations,
        survey=survey,
        unused=categories.unused(names, groups),
        eigenvalues=tuple(np.linalg.eigvalsh(correlations)[:-3:-1].tolist()),
    )


def _as_requested(calibration: Calibration, request: Request) -> GradedFit:
    """The invariant model, but for what the analyst freed."""
    hypothesis = calibration.all_tied.freeing_each(request.releases)
    setters = scale_setters(hypothesis, Kind.MEAN)[:, 0]
    if request.releases and setters.any():
        unlinked = [group for group, setter in zip(request.groups, setters) if setter]
        raise InputError(
            f"{quoted(unlinked)} and the reference group share no answered anchor. Add one.",
            "irt.anchors or irt.free",
        )
    return calibration.fit(hypothesis, calibration.invariant)


def _misfit(model: GradedModel, dependence: Sequence[Dependence]) -> Misfit | None:
    if not model.indices.is_poor:
        return None
    advice = "Check whether the items measure more than one thing."
    if pair := next((pair for pair in dependence if pair.flagged), None):
        advice = (
            f"{pair.item} and {pair.other} go together more than the trait explains: check whether the items "
            "measure more than one thing."
        )
    return Misfit(model=f"{model.name} IRT model", indices=model.indices, advice=advice)
