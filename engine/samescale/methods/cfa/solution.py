"""A parameter table as one of the CFA's estimators fitted it, and its second-order part."""

from collections.abc import Callable, Hashable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from samescale.arrays import Array, diagonal
from samescale.estimation.arrow import Inverse, ridged_inverse
from samescale.estimation.covariance import Covariance
from samescale.estimation.fit import NOT_CONVERGED, NOT_IDENTIFIED, FactorMoments, Fit
from samescale.estimation.hypotheses import ALPHA, ChiSquare, Score, ScoreTests
from samescale.estimation.sandwich import Curvature
from samescale.methods.cfa.estimator import Estimator
from samescale.methods.cfa.flaws import Flaw, Problem, flaws_in_values
from samescale.methods.cfa.layout import Layout
from samescale.methods.cfa.structure import Matrices, Structure
from samescale.model.empty_categories import EmptyCategories
from samescale.model.parameters import AS_ITEM, Kind
from samescale.model.table import ParameterTable


@dataclass(frozen=True, eq=False, kw_only=True)
class CfaFit(Fit):
    """`values` are on standardised items."""

    layout: Layout
    estimator: Estimator
    first_order_only: bool = False  # nothing is read off its second-order part

    def _curvature(self) -> Curvature:
        return self.estimator.curvature(self.layout.block, self.point)

    @cached_property
    def chi2(self) -> float:
        return self.estimator.chi2(self) if self.converged else np.nan

    @cached_property
    def chi2_scaled(self) -> float:
        return float(self.estimator.scaled(self)) if self.estimator.robust and self.converged else np.nan

    @property
    def df(self) -> int:
        return self.estimator.df(self)

    @cached_property
    def filled_values(self) -> Array:
        return self.empty.filled(self.values)

    @cached_property
    def model(self) -> Matrices:
        return self.unit.matrices(self.values)

    @property
    def unit(self) -> Structure:
        return self.layout.unit

    @property
    def items(self) -> tuple[str, ...]:
        return self.layout.design.items

    @property
    def factors(self) -> tuple[str, ...]:
        return self.layout.design.factors

    @property
    def item_scaling(self) -> tuple[Array, Array]:
        """The centres and scales that put the items back in their own units."""
        return self.estimator.centres, self.estimator.scales

    @cached_property
    def multipliers(self) -> Array:
        """(units, P) to the items' own units, and to factors in the reference group's SDs."""
        stretch = np.broadcast_to(1 / self.factor_sds, (self.layout.n_units, self.unit.n_factors))
        return self.layout.by_unit(self.layout.rescaling(self.estimator.scales, stretch))

    @cached_property
    def factor_sds(self) -> Array:
        sds, lower = np.ones(self.unit.n_factors), self.unit.lower
        sds[lower] = np.sqrt(diagonal(self.model.factor_covariances)[0, lower])
        return sds

    def factor_moments(self) -> FactorMoments:
        moments = super().factor_moments()
        if len(self.unit.lower):
            for all_factors, lower in zip(moments, self.upper.item_moments()):
                all_factors[:, self.unit.lower] = lower
        return moments

    def mean_contrast(self, factor: int, weights: dict[int, int]) -> tuple[float, float]:
        """A factor under a second-order one has an estimated SD, whose error counts too."""
        contrast, se = super().mean_contrast(factor, weights)
        if factor not in self.unit.lower or self.covariance is None:
            return contrast, se
        upper, sd = self.upper, self.factor_sds[factor]
        u, v, _ = upper.unit.derivatives(upper.model)
        by_log_sd = (u * v)[0, self.unit.lower.tolist().index(factor)] / sd**2
        jacobian = np.append(np.array(list(weights.values())) / sd, -contrast * by_log_sd)
        slots = np.append(self.slots[list(weights), self.unit.span[Kind.MEAN].start + factor], upper.slots[0])
        return contrast, float(np.sqrt(jacobian @ self.covariance.take(slots) @ jacobian))

    @cached_property
    def upper(self) -> UpperFit:
        table = self.table.upper
        return UpperFit(
            hypothesis=self.hypothesis.upper,
            table=table,
            slots=self.slots[:, self.unit.upper.columns],
            ties=self.ties,
            empty=EmptyCategories.of(table, np.ones((table.n_units, 0), dtype=bool)),
            optimum=self.optimum,
            reference=self.reference,
            layout=self.layout,
            estimator=self.estimator,
            whole=self,
        )

    def forget_tests(self) -> None:
        super().forget_tests()
        for name in "_observed_tests", "upper":
            vars(self).pop(name, None)

    def level_of(self, kind: Kind) -> tuple[CfaFit, Kind]:
        """The fit in which parameters of this kind belong to items, and their kind there."""
        return (self.upper, AS_ITEM[kind]) if kind in AS_ITEM else (self, kind)

    @cached_property
    def flaws(self) -> tuple[Flaw, ...]:
        flaws = flaws_in_values(
            self.layout, self.estimator, self.optimum, first_order_only=self.first_order_only
        )
        if not flaws and not self.is_determined:
            flaws = [Flaw(problem=Problem.SINGULAR, item=self._least_determined_item())]
        return tuple(flaws)

    def _least_determined_item(self) -> int:
        """The one whose parameters move most along the flattest direction of the information."""
        if self.curvature.undetermined_item is not None:
            return self.curvature.undetermined_item
        inverse = ridged_inverse(self.curvature.for_errors, self.ties)
        inflation = self.layout.by_unit(inverse.covariance.diagonal() * diagonal(inverse.information)).max(
            axis=0
        )
        item_of = self.layout.unit.item_of
        return int(item_of[np.nan_to_num(inflation * (item_of >= 0)).argmax()])

    @property
    def is_sound(self) -> bool:
        return not self.flaws

    @cached_property
    def _observed_tests(self) -> ScoreTests | None:
        if self.inverse is None or not self.estimator.reports_observed_tests:
            return None
        meat = self.curvature.meat_for_tests
        return ScoreTests.of(self.point.gradient, self.inverse, meat, self.reference, self.tested_columns)

    def reported_scores(self, slots: Sequence[Array]) -> list[Score]:
        """Under FIML, on the observed information. Misfit can bring that to 0 or below, and the expected change
        to any size; so where it more than doubles a change that matters, the expected information stands."""
        scores = self.scores(slots)
        for index, observed in enumerate(self._observed_tests(slots) if self._observed_tests else ()):
            is_inflated = np.abs(observed.change).max() > 2 * np.abs(scores[index].change).max()
            is_opposed = observed.change @ scores[index].change < 0
            is_comparable = observed.test.valid and observed.test.df == scores[index].test.df
            if is_comparable and not (is_opposed or (is_inflated and observed.test.p < ALPHA)):
                scores[index] = observed
        return scores

    def against(self, free: Self) -> ChiSquare:
        df = self.df - free.df
        if not (self.converged and free.converged):
            return ChiSquare.unavailable(df, NOT_CONVERGED)
        if df <= 0 or not self.estimator.robust:
            return ChiSquare.of(self.chi2 - free.chi2, df)
        if not (self.is_determined and free.is_determined):
            return ChiSquare.unavailable(df, NOT_IDENTIFIED)
        return self.once(free.ties.key, lambda: self.estimator.scaled_difference(self.layout.block, self, free))

    def once[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """What follows from the model alone, whoever freed its parameters."""
        if key not in self._known:
            self._known[key] = compute()
        return self._known[key]

    @cached_property
    def _known(self) -> dict[Hashable, Any]:
        return {}

    def restated(self, hypothesis: ParameterTable, table: ParameterTable) -> Self:
        """The same model, with all that is known of it, under other marks of what was freed."""
        twin = copy(self)
        vars(twin).update(hypothesis=hypothesis, table=table, _known=self._known)
        vars(twin).pop("upper", None)
        return twin


@dataclass(frozen=True, eq=False, kw_only=True)
class UpperFit(CfaFit):
    """The same solution, seen as a factor model whose items are the first-order factors. These are scored in
    the reference group's SDs. Whatever finds and sizes the bias in items then does so in them."""

    whole: CfaFit

    @property
    def unit(self) -> Structure:
        return self.layout.upper

    @property
    def items(self) -> tuple[str, ...]:
        return tuple(self.whole.factors[factor] for factor in self.whole.unit.lower)

    @property
    def factors(self) -> tuple[str, ...]:
        return self.layout.design.higher

    @property
    def item_scaling(self) -> tuple[Array, Array]:
        return np.zeros(len(self.items)), 1 / self.whole.factor_sds[self.whole.unit.lower]

    @cached_property
    def multipliers(self) -> Array:
        return self.whole.multipliers[:, self.whole.unit.upper.columns]

    @cached_property
    def flaws(self) -> tuple[Flaw, ...]:
        return self.whole.flaws

    def _curvature(self) -> Curvature:
        return self.whole.curvature

    @cached_property
    def inverse(self) -> Inverse | None:
        return self.whole.inverse

    @cached_property
    def covariance(self) -> Covariance | None:
        return self.whole.covariance

    @cached_property
    def score_tests(self) -> ScoreTests | None:
        return self.whole.score_tests

    def forget(self) -> None:
        super().forget()
        self.whole.forget()

    def item_moments(self) -> FactorMoments:
        """Of the first-order factors: m_g / sqrt(v_0) and v_g / v_0, with errors by the delta method."""
        u, v, by_mean = self.unit.derivatives(self.model)
        by_variance, means, variances = 2 * u * v, self.model.means, diagonal(self.model.covariances)
        means, variances = means / np.sqrt(variances[0]), variances / variances[0]
        scale = self.item_scaling[1][:, None]
        errors = np.full((2, *means.shape), np.nan)
        for g in range(1, len(means)) if self.covariance else ():
            assert self.covariance
            covariance = self.covariance.take(self.slots[[g, 0]].ravel())
            of_reference = by_variance[0] * scale**2
            for own, jacobian in zip(
                errors,
                (
                    np.hstack([by_mean[g] * scale, -means[g, :, None] / 2 * of_reference]),
                    np.hstack([by_variance[g] * scale**2, -variances[g, :, None] * of_reference]),
                ),
            ):
                own[g] = np.sqrt((jacobian @ covariance * jacobian).sum(axis=1))
        return FactorMoments(means, errors[0], variances, errors[1])
