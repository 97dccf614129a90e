"""The CFA's expected item scores, and its ordinal items in the graded model's metric."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from samescale.arrays import Array, diagonal
from samescale.data.categories import Categories
from samescale.estimation.gaps import TRAIT, ExpectedScores, Z
from samescale.estimation.polychoric import density
from samescale.methods.cfa.records import Converted
from samescale.methods.cfa.solution import CfaFit
from samescale.model.parameters import Kind
from samescale.progress import checkpoint

LOGISTIC = 1.702  # from the normal ogive to the logistic metric


@dataclass(frozen=True, eq=False)
class ItemScores:
    """Expected item scores in points. With y* = nu + Lambda eta + e, a continuous item's is y* itself. An
    ordinal item's is its lowest score plus, for each threshold, the points gained there times P(y* > tau)."""

    fit: CfaFit
    categories: Categories | None
    _own_scores: dict[bytes, ExpectedScores] = field(default_factory=dict)

    @cached_property
    def _is_ordinal(self) -> Array:
        return self.fit.unit.total_by_item(Kind.THRESHOLD) > 0

    @cached_property
    def _linear(self) -> tuple[Array, Array]:
        """(items) the constant and the multiple of y* in each score."""
        centres, scales = self.fit.item_scaling
        lowest = self.categories.lowest if self.categories else 0
        return np.where(self._is_ordinal, lowest, centres), np.where(self._is_ordinal, 0, scales)

    def average(self, values: Array) -> tuple[Array, Array]:
        """For (units, P): the mean scores (units, items), and their derivatives (units, items, P)."""
        unit, (centres, scales) = self.fit.unit, self._linear
        model = unit.matrices(values)
        u, v, d = unit.derivatives(model)
        means, jacobian = model.means * scales + centres, d * scales[:, None]
        if not self.categories:
            return means, jacobian
        span, gains = unit.span[Kind.THRESHOLD], self.categories.gains
        items, sds = unit.rows[span], np.sqrt(diagonal(model.covariances))
        z = (model.means[:, items] - values[:, span]) / sds[:, items]
        by_mean = density(z) / sds[:, items]  # of the chance to pass each threshold
        jacobian += (by_mean @ gains.T)[:, :, None] * d - ((by_mean * z) @ gains.T / sds)[:, :, None] * (u * v)
        jacobian[:, :, span] -= gains * by_mean[:, None, :]
        return means + ndtr(z) @ gains.T, jacobian

    def at(self, values: Array, common: Array) -> Array:
        """(units, items, points) scores where Lambda eta is `common` (units, items, points)."""
        unit, (centres, scales) = self.fit.unit, self._linear
        responses = common + values[:, unit.span[Kind.INTERCEPT], None]
        scores = responses * scales[:, None] + centres[:, None]
        if not self.categories:
            return scores
        span = unit.span[Kind.THRESHOLD]
        sds = np.sqrt(values[:, unit.span[Kind.RESIDUAL]])[:, unit.rows[span], None]
        z = responses.take(unit.rows[span], axis=1)
        z -= values[:, span, None]
        z /= sds
        return scores + self.categories.gains @ ndtr(z, out=z)

    def curves(self) -> Array:
        """(units, items, points) along TRAIT; a cross-loading item's factors move together, while a specific or
        a wording factor stays at 0."""
        fit, design = self.fit, self.fit.layout.design
        loadings = fit.model.loadings * fit.factor_sds
        if fit.unit is fit.layout.unit:
            for factor in filter(design.is_side_factor, range(len(design.factors))):
                loadings[:, :, factor] = 0
        curves = self.at(fit.filled_values, loadings.sum(axis=2)[:, :, None] * TRAIT)
        return np.where(fit.table.received[:, :, None], curves, np.nan)

    def compared(self, first: Array, second: Array) -> tuple[ExpectedScores, ExpectedScores]:
        """With several factors, curves run along one direction per item. A continuous item's gap depends only
        on the direction in which its two sets of loadings differ; for an ordinal item, that of its loadings is
        taken."""
        unit, model = self.fit.unit, self.fit.model
        first_loadings, second_loadings = unit.matrices(first).loadings, unit.matrices(second).loadings
        direction = np.where(self._is_ordinal[:, None], model.loadings, first_loadings - second_loadings)
        # (units, items, factors) the factors' regression on the standardised combination direction' eta
        regression = direction @ model.factor_covariances
        variances = (regression * direction).sum(axis=2, keepdims=True)
        regression /= np.sqrt(np.where(variances > 0, variances, np.inf))

        def expected(values: Array, loadings: Array) -> ExpectedScores:
            checkpoint()
            common = (
                loadings @ model.factor_means[:, :, None] + (loadings * regression).sum(axis=2)[:, :, None] * Z
            )
            means, jacobian = self.average(values)
            return ExpectedScores(curves=self.at(values, common), means=means, jacobian=jacobian)

        def recalled(values: Array, loadings: Array) -> ExpectedScores:
            """The fit's own curves are asked for again and again."""
            if values is not self.fit.filled_values:
                return expected(values, loadings)
            if (key := regression.tobytes()) not in self._own_scores:
                self._own_scores[key] = expected(values, loadings)
            return self._own_scores[key]

        return recalled(first, first_loadings), recalled(second, second_loadings)


def converted(fit: CfaFit, groups: Sequence[str]) -> Iterator[Converted]:
    """a = 1.702 x loading / residual SD and b = (threshold - intercept) / loading, for items of one factor."""
    layout, model = fit.layout, fit.model
    thresholds = np.where(fit.table.estimated, fit.values, np.nan)
    for item, name in enumerate(layout.design.items):
        if layout.n_thresholds[item] and len(layout.design.factors_of(item)) == 1:
            own = layout.unit.of_kind(Kind.THRESHOLD) & (layout.unit.item_of == item)
            loadings = model.loadings[:, item] @ fit.factor_sds
            a = LOGISTIC * loadings / np.sqrt(model.residuals[:, item, item])
            b = (thresholds[:, own] - model.intercepts[:, item, None]) / loadings[:, None]
            for g in np.flatnonzero(layout.received[:, item]).tolist():
                yield Converted(item=name, group=groups[g], a=float(a[g]), b=tuple(b[g].tolist()))
