"""From a sample to what fits tables to it: the layout, the configural table, the estimator and a start."""

from dataclasses import replace

import numpy as np

from samescale.data.categories import Categories, categorise
from samescale.data.sample import Sample
from samescale.estimation.sandwich import Sampling
from samescale.estimation.statistics import Answers
from samescale.methods.cfa.estimator import Estimator
from samescale.methods.cfa.fitting import Fitter
from samescale.methods.cfa.identified import check_answered_together, check_identified
from samescale.methods.cfa.layout import Layout
from samescale.methods.cfa.least_squares import LeastSquares
from samescale.methods.cfa.options import Settings
from samescale.methods.cfa.starts import starting_values
from samescale.model.empty_categories import placed_thresholds
from samescale.model.parameters import Kind
from samescale.model.table import ParameterTable
lazy from samescale.methods.cfa.lagged import OverTime
lazy from samescale.methods.cfa.normal_theory import NormalTheory


def prepare(sample: Sample, settings: Settings) -> tuple[Fitter, Categories | None]:
    """`sample` holds only the rows to use."""
    design = sample.design
    categories = categorise(sample.responses, settings.ordinal_items) if settings.ordinal else None
    n_thresholds = tuple((categories.counts - 1).tolist()) if categories else (0,) * len(design.items)
    layout = Layout(design, received=sample.received, n_occasions=sample.n_occasions, n_thresholds=n_thresholds)
    table = _configural_table(sample, layout, categories)
    check_identified(layout, table)
    estimator: Estimator
    if categories:
        estimator = ordinal = _least_squares(sample, layout, categories)
        start = starting_values(layout, ordinal, ordinal.thresholds)
    else:
        estimator = (OverTime if sample.n_occasions > 1 else NormalTheory)(sample, layout, settings)
        start = starting_values(layout, estimator, np.zeros(0))
    check_answered_together(layout, table, estimator.covered, sample)
    table = replace(table, marker_merit=np.where(table.observed, layout.by_unit(start), -1).mean(axis=0))
    used = categories.used if categories else np.ones((layout.n_units, 0), dtype=bool)
    return Fitter(layout=layout, estimator=estimator, configural=table, used=used, start=start), categories


def _least_squares(sample: Sample, layout: Layout, categories: Categories) -> LeastSquares:
    continuous = np.array(layout.n_thresholds) == 0
    centres, scales = np.zeros(len(continuous)), np.ones(len(continuous))
    pooled = np.vstack([group[:, continuous] for group in sample.responses])
    centres[continuous], scales[continuous] = np.nanmean(pooled, axis=0), np.nanstd(pooled, axis=0)
    scores = [(group[:, continuous] - centres[continuous]) / scales[continuous] for group in sample.responses]
    answers = list(map(Answers, sample.in_blocks(categories.codes), sample.in_blocks(scores)))
    return LeastSquares(answers, layout, Sampling(sample.survey), (centres, scales))


def _configural_table(sample: Sample, layout: Layout, categories: Categories | None) -> ParameterTable:
    unit, design = layout.unit, sample.design
    observed, absent = np.ones(layout.slots.shape, dtype=bool), np.zeros(layout.slots.shape, dtype=bool)
    if categories:
        observed[:, unit.span[Kind.THRESHOLD]], _ = placed_thresholds(categories.used, categories.counts)
    for pair, groups in design.pair_groups:
        column = unit.span[Kind.RESIDUAL_COVARIANCE].start + design.pairs.index(pair)
        absent[:, column] = True
        absent[sample.named(groups, "model.group_covariances"), column] = False
    return ParameterTable.configural(unit, layout.received, observed).fixing(absent, 0.0)
