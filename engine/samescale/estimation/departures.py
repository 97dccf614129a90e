"""How far each cell departs from the rest in the final model, and whether that makes it biased."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from samescale.analysis import Criteria
from samescale.arrays import Array
from samescale.estimation.cells import Aspect, Cell, Gap, ItemDifference, Trial, cells_among, trials
from samescale.estimation.fit import Fit
from samescale.estimation.gaps import ItemCurves, ScoreGaps, mean_size, root_mean_square
from samescale.estimation.hypotheses import holm
from samescale.estimation.records import Departure, Size
from samescale.estimation.reference import t_quantile, t_test
from samescale.model.parameters import BIAS_KINDS, Kind
from samescale.model.table import FreedBy

SHIFT = Aspect(name=ItemDifference.SHIFT, freed=())
TILT = Aspect(name=Kind.LOADING, tested=(Kind.LOADING,), freed=())
ANY = Aspect(name=ItemDifference.ANY, tested=BIAS_KINDS, freed=())
# Curves count as crossing once this share of the unsigned gap has cancelled in the signed one.
CROSSING = 1 / 3


def departures(
    fit: Fit,
    item_curves: ItemCurves,
    *,
    unresolved: Collection[Trial],
    criteria: Criteria,
    sds: Array,
    items: Sequence[str],
    groups: Sequence[str],
) -> tuple[Departure, ...]:
    """`sds` (items) are pooled over the groups, and `unresolved` is what the search found but left tied.

    A free cell's gap is estimated. It is biased if its size reaches `smallest_bias` and its test is
    significant: after Holm's adjustment if the analyst freed it, since the search has made its own. A tied
    cell's gap is the one that freeing it would show.
    """

    quantiles = [t_quantile(fit.design_df(unit)) for unit in range(fit.table.n_units)]
    tilts = {trial.cell: trial for trial in trials(fit, item_curves, TILT) if trial.test.chi2 > 0}

    def record(cell: Cell, gap: Gap, p: float, *, free: bool, biased: bool) -> Departure:
        sd, tilt = float(sds[cell.item]), tilts.get(cell)
        return Departure(
            item=items[cell.item],
            group=groups[cell.unit],
            free=free,
            biased=biased,
            points=gap.mean,
            se=gap.se,
            low=gap.mean - quantiles[cell.unit] * gap.se,
            high=gap.mean + quantiles[cell.unit] * gap.se,
            sds=gap.mean / sd,
            sds_se=gap.se / sd,
            unsigned=gap.unsigned,
            unsigned_sds=gap.unsigned / sd,
            judged_sds=gap.size / sd,
            crosses=abs(gap.mean) < (1 - CROSSING) * gap.unsigned,
            dmacs=gap.root_mean_square / sd,
            size=Size.of(gap.root_mean_square / sd),
            p=p,
            df=fit.design_df(cell.unit),
            tilt_sds=tilt.gap.tilt / sd if tilt else np.nan,
            tilt_sds_se=tilt.gap.tilt / sd / tilt.test.chi2**0.5 if tilt else np.nan,
        )

    differing = {trial.cell: trial for trial in unresolved}
    tied = {trial.cell: trial for trial in trials(fit, item_curves, SHIFT)}
    for cell, trial in differing.items():
        if trial.aspect.name is ItemDifference.ANY and cell in tied:
            tied[cell] = replace(trial, gap=replace(trial.gap, se=tied[cell].gap.se))
    # Loadings were tested before the intercepts were tied, where the gap had no mean.
    elsewhere = [
        cell for cell, trial in differing.items() if trial.aspect.name is Kind.LOADING or cell not in tied
    ]
    for trial in trials(fit, item_curves, ANY, only=elsewhere):
        tied[trial.cell] = replace(differing[trial.cell], gap=trial.gap)
    found = {
        cell: record(cell, trial.gap, trial.test.p, free=False, biased=cell in differing)
        for cell, trial in tied.items()
    }
    free = list(free_cells(fit, item_curves))
    by_search = fit.table.freed_cells(by=FreedBy.SEARCH)
    adjusted = holm([np.nan if by_search[cell] else p for cell, _, p in free])
    for (cell, gap, p), p_adjusted in zip(free, adjusted):
        is_significant = (p if by_search[cell] else p_adjusted) < criteria.alpha
        is_large = gap.size >= criteria.smallest_bias * sds[cell.item]
        found[cell] = record(
            cell, gap, p, free=True, biased=bool(is_significant and is_large) or cell in differing
        )
    return tuple(found[cell] for cell in sorted(found, key=lambda cell: (cell.item, cell.unit)))


def free_cells(fit: Fit, item_curves: ItemCurves) -> Iterator[tuple[Cell, Gap, float]]:
    """Each with its gap from the rest, and the smaller p of two tests, doubled: of any difference in its
    parameters, and of the mean gap. Where only the second can be made, its p stands as it is."""
    table = fit.table
    freed = table.freed_cells()
    if table.n_units == 2:
        freed[1] = freed.any(axis=0) & table.received.all(axis=0)
    if not freed.any():
        return
    gaps = ScoreGaps.of(fit, item_curves, donors(fit, item_curves))
    unsigned, root_mean_squares = mean_size(gaps.curves), root_mean_square(gaps.curves)
    for cell in cells_among(freed):
        if cell.unit == (donor := int(gaps.donors[cell.item])):
            continue
        mean, se = float(gaps.points[cell]), float(np.sqrt(gaps.covariance(cell.unit, [cell.item])[0, 0]))
        columns = np.flatnonzero(
            table.parameters.of_kind(*BIAS_KINDS) & (table.parameters.item_of == cell.item)
        )
        p = t_test(mean, se, fit.design_df(cell.unit))
        if (test := fit.wald_test(columns, [donor, cell.unit])) and test.valid:
            p = test.p if test.df == 1 else min(2 * float(np.fmin(p, test.p)), 1.0)
        gap = Gap(
            mean=mean,
            se=se,
            unsigned=float(unsigned[cell]),
            root_mean_square=float(root_mean_squares[cell]),
            of_reference=float(gaps.of_reference[cell.item]),
        )
        yield cell, gap, p


def donors(fit: Fit, item_curves: ItemCurves) -> Array:
    """(items) the unit that stands for "the rest": with two units the first; with more, one in which nothing
    of the item is freed or, if there is none, the one whose gap from the first is the median."""
    received = fit.table.received
    first, unfreed = received.argmax(axis=0), received & ~fit.table.freed_cells()
    if fit.table.n_units == 2:
        return first
    chosen = unfreed.argmax(axis=0)
    if not unfreed.any(axis=0).all():
        ranked = np.argsort(np.where(received, ScoreGaps.of(fit, item_curves, first).points, np.inf), axis=0)
        medians = ranked[(received.sum(axis=0) - 1) // 2, np.arange(len(first))]
        chosen = np.where(unfreed.any(axis=0), chosen, medians)
    return chosen
