"""The whole CFA of one sample."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from samescale.analysis import Cfa, Criteria
from samescale.data.categories import Categories
from samescale.data.description import Description, describe
from samescale.data.sample import Sample
from samescale.estimation.bias import bias_in_points
from samescale.estimation.fit import difference_from_holding
from samescale.estimation.records import ItemBias, TotalBias
from samescale.estimation.standings import standings
from samescale.messages import InputError
from samescale.methods.cfa import notices
from samescale.methods.cfa.bias import ItemScores, converted
from samescale.methods.cfa.board import board
from samescale.methods.cfa.comparison import compare, splits
from samescale.methods.cfa.estimates import estimates
from samescale.methods.cfa.fit_measures import residual_correlations, summarise
from samescale.methods.cfa.fitting import Fitter
from samescale.methods.cfa.handover import configural_estimates, odd_groups
from samescale.methods.cfa.misfit import misfits
from samescale.methods.cfa.modifications import REPORTED, modifications
from samescale.methods.cfa.options import Settings, complete_rows, resolve, with_stated_releases
from samescale.methods.cfa.preparation import prepare
from samescale.methods.cfa.records import CfaModel, CfaResults, FittedTable, LatentTest, Series, StepTest
from samescale.methods.cfa.reliability import reliability
from samescale.methods.cfa.scores import person_scores
from samescale.methods.cfa.sequence import Row, fit_series, run_sequence
from samescale.methods.cfa.size import bytes_needed
from samescale.methods.cfa.solution import CfaFit
from samescale.methods.cfa.stability import stabilities
from samescale.methods.configural import ConfiguralEstimates
from samescale.methods.evidence import flagged_items
from samescale.methods.memory import Memory
from samescale.model.identification import Scheme
from samescale.model.parameters import Kind
from samescale.model.steps import Step, invariance_steps
from samescale.progress import checkpoint

type HandOver = Callable[[ConfiguralEstimates | None], object]


def run_cfa(
    sample: Sample,
    description: Description,
    options: Cfa,
    criteria: Criteria,
    memory: Memory,
    *,
    hand_over: HandOver = lambda estimates: None,
) -> CfaResults:
    """`hand_over` gets the configural estimates as soon as they are fitted."""
    return memory.recall(
        (options, criteria.smallest_bias, criteria.alpha, sample.design, sample.groups, sample.n_occasions),
        sample.arrays,
        partial(_run, sample, description, options, criteria, memory, hand_over),
    )


def _groundwork(sample: Sample, settings: Settings) -> tuple[Fitter, Categories | None, Sequence[Step]]:
    """With the full sequence fitted, which every choice of free parameters shares."""
    fitter, categories = prepare(sample, settings)
    if fitter.fit(fitter.configural).df < 0:
        raise InputError(
            "The model is not identified: too few pairs of items were answered together.", "model.factors"
        )
    steps = invariance_steps(
        fitter.configural.parameters, residuals_first=settings.residuals_first, has_means=sample.has_means
    )
    fit_series(fitter, fitter.configural, steps, Series.FULL, like=[])
    return fitter, categories, steps


def _summaries(
    fitter: Fitter,
    rows: Sequence[Row],
    summary: Callable[[Row, CfaModel | None], CfaModel],
    *,
    known: Mapping[Row, CfaModel],
    kept: CfaFit,
) -> dict[Row, CfaModel]:
    """With those `known` already. Of a large model, only the matrices that are needed again stay in memory."""
    models, layout = dict(known), fitter.layout
    also_kept = [] if layout.is_very_large else [kept]
    for row in (row for row in rows if row not in known):
        checkpoint(f"CFA: the {row.name} model")
        if layout.is_large:
            fitter.forget(but=[row.fit, (row.previous or row).fit, *also_kept])
        models[row] = summary(row, models[row.previous] if row.previous else None)
        if layout.is_large and row.fit not in also_kept:
            row.fit.forget_tests()
    if layout.is_large:
        fitter.forget(but=[kept])
    return models


def _run(
    whole: Sample,
    description: Description,
    options: Cfa,
    criteria: Criteria,
    memory: Memory,
    hand_over: HandOver,
) -> CfaResults:
    checkpoint("CFA: preparing")
    settings = resolve(options, whole, description)
    sample, dropped = complete_rows(whole) if settings.listwise else (whole, [])
    if dropped:
        description = describe(sample)
    design, groups, scheme = sample.design, sample.groups, Scheme(options.identification)
    fitter, categories, steps = memory.groundwork(
        bytes_needed(sample, description, ordinal=settings.ordinal)
    ).recall(
        (replace(settings, notices=()), design, groups, sample.n_occasions),
        sample.arrays,
        partial(_groundwork, sample, settings),
    )
    fitter = fitter.branch()  # so that no result depends on what was fitted earlier
    start = with_stated_releases(fitter.configural, options, sample)
    stated, sds = fit_series(fitter, start, steps, Series.STATED, like=[]), description.item_sds
    additions = stated[0].fit.once("additions", partial(modifications, stated[0].fit, groups))
    # While the configural model's matrices are at hand.
    for_alignment = configural_estimates(fitter, categories, sample, description)
    hand_over(for_alignment)
    summary = partial(
        summarise,
        groups=groups,
        scheme=scheme,
        boundaries=categories.boundaries if categories else (),
        has_means=sample.has_means,
    )
    # The search starts from one of these rows, whose tests are then at hand.
    models = _summaries(fitter, stated, summary, known={}, kept=stated[-1 if categories else 1].fit)
    sequence = run_sequence(
        fitter,
        categories,
        stated=stated,
        steps=steps,
        searching=options.search,
        alpha=criteria.alpha,
        smallest_bias=criteria.smallest_bias,
        item_sds=sds,
    )
    models = _summaries(fitter, sequence.rows, summary, known=models, kept=sequence.final.fit)
    final, judged = sequence.final.fit, sequence.items.fit
    scores = ItemScores(judged, categories)
    first = compare(sequence.items, scores, sample, criteria=criteria, sds=sds)
    second = None
    if upper := sequence.upper:
        second = compare(
            upper, ItemScores(upper.fit, None), sample, criteria=criteria, sds=np.ones(len(design.lower))
        )
    item_bias: tuple[ItemBias, ...] = ()
    total_bias: tuple[TotalBias, ...] = ()
    if comparable := sample.has_means and not np.isnan([row.mean for row in first.latent]).all():
        item_bias, total_bias = bias_in_points(
            judged,
            scores.compared,
            description=description,
            sums=dict(zip(design.factors, design.members)),
            one_trait=False,
            items=design.items,
            groups=groups,
        )
    flagged = flagged_items(first.departures)
    freest = next((row for row in sequence.full if row.fit.converged), sequence.full[0])
    reported = estimates(final, scheme)
    return CfaResults(
        n=int(fitter.estimator.n.sum()),
        merged=categories.unused(design.items, groups) if categories else "",
        n_incomplete=sum(map(len, whole.block_rows)) - sum(map(len, sample.block_rows)),
        design=design,
        estimator=settings.estimator,
        robust=fitter.estimator.robust,
        missing=settings.missing,
        identification=scheme,
        order=options.order,
        likelihood=options.likelihood,
        searched=options.search,
        has_means=sample.has_means,
        models=tuple(models.values()),
        full=tuple(models[row] for row in sequence.full),
        partial=tuple(models[row] for row in sequence.partial),
        ratings_as_continuous=settings.ratings_as_continuous,
        misfits=misfits(
            models[freest],
            residual_correlations(freest.fit),
            additions.by_strength,
            design=design,
            sizes=sample.sizes,
        ),
        final=sequence.final.name,
        flagged=flagged,
        search=first.search,
        steps=tuple(
            StepTest(kind=model.kind, model=model.name, compared_with=model.compared_with, change=model.change)
            for model in (models[row] for row in sequence.partial[: sequence.n_judged + 1])
            if model.kind and model.compared_with and model.change
        ),
        board=tuple(board(sequence, models, groups)),
        departures=first.departures,
        differences=first.differences,
        latent=first.latent,
        latent_unadjusted=first.latent_unadjusted,
        changes=first.changes,
        stabilities=tuple(stabilities(final, sample)),
        second_order=second,
        splits=tuple(splits(upper.fit, first.latent, groups)) if upper and sample.has_means else (),
        item_problems=tuple(flaw.in_words(design, groups) for flaw in judged.flaws),
        standings=standings(
            judged,
            sequence.items.ignoring_bias,
            departures=first.departures,
            factors=design.factors,
            items=design.items,
            groups=groups,
        ),
        odd_groups=tuple(odd_groups(final=final, configural=sequence.full[0].fit, sample=sample)),
        configural_estimates=for_alignment,
        latent_tests=tuple(_latent_tests(fitter, final)),
        bias=item_bias,
        total_bias=total_bias,
        modifications=additions.by_strength[:REPORTED],
        group_modifications=additions.in_one_group,
        reliability=tuple(reliability(final, categories, description, groups)),
        converted=() if judged.flaws else tuple(converted(judged, groups)),
        residual_correlations=residual_correlations(final),
        curves=first.curves,
        scores=person_scores(final, sample, [*map(design.items.index, flagged)], item_bias)
        if comparable
        else None,
        fitted=FittedTable(
            table=reported.table,
            values=reported.values,
            lagged=tuple(final.layout.lagged_covariances()),
            n_occasions=sample.n_occasions,
            sample=replace(sample, codebook=None),
            settings=settings,
            hypotheses={row.name: row.fit.hypothesis for row in (sequence.stated[0], sequence.final)},
            answers=sample.in_blocks(categories.ranks(sample.responses) if categories else sample.responses),
            summaries=sample.summaries,
        ),
        notices=(
            *settings.notices,
            *dropped,
            *(notices.design_notices([*models.values()], final.reference.df) if sample.survey else ()),
            *notices.data_notices(fitter, categories, groups),
            *(notices.unscaled_notices([*models.values()]) if fitter.estimator.robust else ()),
            *notices.model_notices([*models.values()], has_thresholds=categories is not None),
        ),
    )


def _latent_tests(fitter: Fitter, final: CfaFit) -> Iterator[LatentTest]:
    """Each factor's mean, and its variance, tied across groups and tested against the final model."""
    if final.inverse is None:
        return
    for kind in Kind.MEAN, Kind.VARIANCE:
        all_linked = final.table.estimated[1:, final.unit.span[kind]].all(axis=0)
        for factor in np.setdiff1d(np.flatnonzero(all_linked), final.unit.lower).tolist():
            checkpoint("CFA: comparing the factors")
            tied = fitter.fit_equal_factor(final, kind, factor)
            rise = max(tied.chi2 - 2 * tied.optimum.remaining - final.chi2, 0.0)
            slots = final.slots[1:, final.unit.span[kind].start + factor]
            test = difference_from_holding(rise, final, slots, shifted=final.estimator.shifts)
            yield LatentTest(
                kind=kind, factor=final.layout.design.latents[factor], chi2=test.chi2, df=test.df, p=test.p
            )
