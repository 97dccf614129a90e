"""Modification indices for cross-loadings and residual covariances, from the configural model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from samescale.arrays import Array, diagonal, outer
from samescale.estimation.optimiser import Optimum
from samescale.methods.cfa.layout import Layout
from samescale.methods.cfa.records import Modification
from samescale.methods.cfa.solution import CfaFit
from samescale.model.parameters import Kind, Place
from samescale.model.table import ParameterTable

SCREENED = 36  # candidates of each kind that get the exact test
REPORTED = 10
PER_GROUP = 3


@dataclass(frozen=True, kw_only=True)
class Modifications:
    by_strength: tuple[Modification, ...] = ()  # all that were tested, in all groups at once
    in_one_group: tuple[Modification, ...] = ()  # each group's largest


@dataclass(frozen=True, eq=False, kw_only=True)
class _Widened(CfaFit):
    candidates: Array  # (units, places) their slots

    @cached_property
    def tested_columns(self) -> Array:
        return np.unique(self.candidates % self.ties.free.shape[1])


def _promise(fit: CfaFit) -> dict[Kind, Array]:
    """Per kind (units, rows, columns): the squared ML gradient over its variance, with all else held fixed.

    With W = inv(Sigma) and G = W (S - Sigma) W, that is G_ij^2 / (W_ii W_jj) for a residual covariance, and
    (G c)_i^2 / (W_ii c'Wc) for a loading on a factor whose covariances with the items are c.
    """
    layout, estimator = fit.layout, fit.estimator
    implied = layout.within_units(estimator.implied_covariances(fit.point))
    observed = np.where(
        layout.within_units(estimator.covered), layout.within_units(estimator.covariances), implied
    )
    precision = np.linalg.pinv(implied, hermitian=True)
    gradient = precision @ (observed - implied) @ precision
    rescaled = np.sqrt(diagonal(implied) / diagonal(fit.model.covariances))  # WLSMV models correlations
    with_factors = fit.model.item_factor_covariances * rescaled[:, :, None]
    variances = (
        diagonal(precision)[:, :, None] * diagonal(with_factors.mT @ precision @ with_factors)[:, None, :]
    )
    promise = {
        Kind.RESIDUAL_COVARIANCE: np.nan_to_num(np.triu(gradient**2 / outer(diagonal(precision)), 1)),
        Kind.LOADING: np.nan_to_num((gradient @ with_factors) ** 2 / variances),
    }
    promise[Kind.LOADING][:, :, layout.unit.higher] = 0
    for kind, sizes in promise.items():
        span = layout.unit.span[kind]
        sizes[:, *layout.unit.cells(span)] *= ~fit.table.estimated[:, span]
    return promise


def _screen(fit: CfaFit) -> list[Place]:
    """The most promising candidates over all groups, and each group's own."""
    places = []
    for kind, sizes in _promise(fit).items():
        flat = sizes.reshape(len(sizes), -1)
        best = [*np.argsort(-flat.sum(axis=0))[:SCREENED], *flat.argmax(axis=1)]
        cells = [divmod(int(cell), sizes.shape[2]) for cell in dict.fromkeys(best) if flat[:, cell].any()]
        places += [Place(kind=kind, row=row, column=column) for row, column in cells]
    return places


def _widened(fit: CfaFit, places: Sequence[Place]) -> _Widened | None:
    """The same solution in a model that has these parameters too, fixed at 0."""
    layout, design = fit.layout, fit.layout.design
    new = [place for place in places if place not in layout.unit.position]
    members = tuple(
        (*items, *(place.row for place in new if place.kind is Kind.LOADING and place.column == factor))
        for factor, items in enumerate(design.members)
    )
    pairs = (*design.pairs, *((place.row, place.column) for place in new if place.kind is not Kind.LOADING))
    wider = Layout(
        replace(design, members=members, pairs=pairs),
        received=layout.received,
        n_occasions=layout.n_occasions,
        n_thresholds=layout.n_thresholds,
    )
    values, fixed = np.zeros(wider.exists.shape), np.zeros(wider.slots.shape)
    values[:, [wider.block.position[place] for place in layout.block.places]] = fit.point.values
    fixed[:, [wider.unit.position[place] for place in layout.unit.places]] = fit.table.fixed
    table = replace(ParameterTable.configural(wider.unit, layout.received), fixed=fixed)
    point = fit.estimator.evaluate(wider.block, values, fit.point)
    if point is None:
        return None
    return _Widened(
        hypothesis=table,
        table=table,
        slots=wider.slots,
        ties=wider.ties(table),
        empty=fit.empty,
        optimum=Optimum(point=point, converged=True),
        reference=fit.reference,
        layout=wider,
        estimator=fit.estimator,
        candidates=wider.slots[:, [wider.unit.position[place] for place in places]],
    )


def modifications(fit: CfaFit, groups: Sequence[str]) -> Modifications:
    if not fit.converged or fit.df <= 0:
        return Modifications()
    places, design = _screen(fit), fit.layout.design
    wider = _widened(fit, places) if places else None
    if wider is None:
        return Modifications()
    item_sds, residual_sds = np.sqrt(diagonal(fit.model.covariances)), np.sqrt(diagonal(fit.model.residuals))
    columns = [wider.layout.unit.position[place] for place in places]
    addable = (wider.table.observed & ~wider.table.estimated)[:, columns]

    def strongest(units: Array, group: str | None, most: int) -> list[Modification]:
        may_add, slots = addable[units].T, wider.candidates[units].T
        indices = np.flatnonzero(may_add.any(axis=1)).tolist()
        scores = wider.reported_scores([slots[index][may_add[index]] for index in indices])
        tested = [(index, score) for index, score in zip(indices, scores) if score.test.valid]
        found = []
        for index, score in sorted(tested, key=lambda pair: -pair[1].test.chi2)[:most]:
            (kind, row, column), own = places[index], units[may_add[index]]
            if kind is Kind.LOADING:
                other, scale = design.factors[column], item_sds[own, row]
            else:
                other, scale = design.items[column], residual_sds[own, row] * residual_sds[own, column]
            found.append(
                Modification(
                    kind=kind,
                    item=design.items[row],
                    other=other,
                    group=group,
                    score=score.test.chi2,
                    df=score.test.df,
                    p=score.test.p,
                    expected_change=float(score.change @ (1 / scale)) / len(own),
                )
            )
        return found

    by_group = (strongest(np.array([unit]), group, PER_GROUP) for unit, group in enumerate(groups))
    return Modifications(
        by_strength=tuple(strongest(np.arange(len(groups)), None, len(places))),
        in_one_group=tuple(modification for own in by_group for modification in own),
    )
