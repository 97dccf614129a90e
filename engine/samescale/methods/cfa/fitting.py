"""Fitting a parameter table by one of the CFA's estimators."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np

from samescale.arrays import Array
from samescale.estimation.arrow import try_inverse
from samescale.estimation.hypotheses import ALPHA, ChiSquare
from samescale.estimation.optimiser import Optimum, Point
from samescale.estimation.starts import orientation
from samescale.estimation.ties import Ties
from samescale.methods.cfa.estimator import Estimator
from samescale.methods.cfa.flaws import flaws_in_values
from samescale.methods.cfa.layout import Layout
from samescale.methods.cfa.solution import CfaFit
from samescale.methods.cfa.starts import further_starts
from samescale.model.empty_categories import EmptyCategories
from samescale.model.identification import identify, scale_setters
from samescale.model.parameters import Kind
from samescale.model.table import ParameterTable
from samescale.progress import checkpoint

# Two peaks whose log-likelihoods are this close are about equally well supported.
TOO_CLOSE = 2.0
SAME_PEAK = 1e-3
FIRM = 5.0  # standard errors by which a loading differs from 0


@dataclass(eq=False, kw_only=True)
class Fitter:
    """Fits tables to one sample, each only once."""

    layout: Layout
    estimator: Estimator
    configural: ParameterTable
    used: Array  # (units, categories of all ordinal items) who chose what
    start: Array
    _fits: dict[bytes, CfaFit] = field(default_factory=dict)
    _optima: dict[bytes, Optimum] = field(default_factory=dict)  # different tables can state one model
    _doubted: set[bytes] = field(default_factory=set)  # those that got further starts

    def fit(self, hypothesis: ParameterTable, parent: CfaFit | None = None) -> CfaFit:
        if hypothesis.key not in self._fits:
            self._fits[hypothesis.key] = self._new_fit(hypothesis, parent)
        return self._fits[hypothesis.key]

    def _new_fit(self, hypothesis: ParameterTable, parent: CfaFit | None) -> CfaFit:
        table = identify(hypothesis)
        for known in self._fits.values():
            if known.hypothesis.constraints_key == hypothesis.constraints_key:
                return known.restated(hypothesis, table)
        ties = self.layout.ties(table)
        if ties.key in self._optima:
            return self._fitted(hypothesis, table, ties, self._optima[ties.key])
        fit = self._solve(hypothesis, table, ties, parent)
        self._optima[ties.key] = fit.optimum
        return fit

    def fit_in_turn(self, tables: Mapping[str, ParameterTable]) -> None:
        """Each model, by name, from the one before it. Further starts can take it to a peak that the one before
        missed, and it has surely found one if it fits better. The one before then climbs again from there."""
        known, fit = set(self._doubted), None
        for name, table in tables.items():
            checkpoint(f"CFA: the {name} model")
            fit = self.fit(table, fit)
        for table, freer in pairwise(reversed([*tables.values()])):
            fit, before = self.fit(table), self.fit(freer)
            fits_better = fit.point.value > before.point.value + SAME_PEAK
            if fit.converged and (fits_better or fit.ties.key in self._doubted - known):
                again = self._from(fit.point.values, before.table, before.ties, like=fit.point)
                if again and self._merit(again[0]) > self._merit(before.optimum) + SAME_PEAK:
                    self._replace_optimum(before, again[0])

    def _replace_optimum(self, fit: CfaFit, optimum: Optimum) -> None:
        key = fit.ties.key
        self._optima[key] = replace(optimum, point=self._oriented(optimum.point, fit.table))
        self._fits = {name: own for name, own in self._fits.items() if own.ties.key != key}
        self._doubted.add(key)

    def branch(self) -> Fitter:
        """With the models fitted so far; those that it fits from now on stay its own."""
        return replace(self, _fits=dict(self._fits), _optima=dict(self._optima), _doubted=set(self._doubted))

    def forget(self, *, but: Collection[CfaFit] = ()) -> None:
        """The large matrices of all fits so far."""
        for fit in self._fits.values():
            if fit not in but:
                fit.forget()

    def fit_equal_factor(self, parent: CfaFit, kind: Kind, factor: int) -> CfaFit:
        """`parent` with one factor's mean or variance equal too, from its own solution and information. The
        last of the climb is left to the optimum's `remaining` gain."""
        layout, column = self.layout, self.layout.unit.span[kind].start + factor
        hypothesis = parent.hypothesis.fixing(np.arange(layout.unit.size) == column, kind.neutral_value)
        if parent.inverse:
            table = parent.table.fixing(~hypothesis.estimated, hypothesis.fixed)
            ties = layout.ties(table)
            solver, start = parent.inverse.holding(
                layout.slots[1:, column], parent.point.values, kind.neutral_value
            )
            if point := self.estimator.evaluate(layout.block, start, parent.point):
                optimum = self.estimator.climb(
                    layout.block, point, ties, solver=solver, tolerance=1e-3, far=0.4
                )
                if optimum.converged:
                    return self._fitted(hypothesis, table, ties, optimum)
        return self.fit(hypothesis, parent)

    def _fitted(
        self, hypothesis: ParameterTable, table: ParameterTable, ties: Ties, optimum: Optimum
    ) -> CfaFit:
        return CfaFit(
            hypothesis=hypothesis,
            table=table,
            slots=self.layout.slots,
            ties=ties,
            empty=EmptyCategories.of(table, self.used),
            optimum=optimum,
            reference=self.estimator.sampling.reference,
            layout=self.layout,
            estimator=self.estimator,
        )

    def _solve(
        self, hypothesis: ParameterTable, table: ParameterTable, ties: Ties, parent: CfaFit | None
    ) -> CfaFit:
        """From the parent's solution if there is one and, where that fails, afresh. A step of the sequence gets
        further starts too if it has no admissible solution by then, or if it may have a higher peak."""
        is_neighbour = parent is not None and parent.hypothesis.tied_kinds == hypothesis.tied_kinds
        is_broken = parent and (
            parent.flaws if is_neighbour else flaws_in_values(self.layout, self.estimator, parent.optimum)
        )
        settings, optima = dict[str, Any](), list[Optimum]()
        if parent and is_neighbour and not is_broken:
            settings = {"solver": try_inverse(parent.curvature.for_tests, ties), "far": 0.4}
        for like in [parent.point, None] if parent and parent.converged else [None]:
            optima += self._from(like.values if like else self.start, table, ties, like=like, **settings)
            settings = {}
            # From a broken parent the climb can end on a ridge or a lesser peak: try afresh as well.
            if optima and optima[-1].converged and not is_broken:
                break

        def best() -> CfaFit:
            optimum = self._best(optima)
            return self._fitted(
                hypothesis, table, ties, replace(optimum, point=self._oriented(optimum.point, table))
            )

        fit = best()
        if is_neighbour or not self._is_doubtful(fit, parent):
            return fit
        self._doubted.add(ties.key)
        for start in further_starts(self.layout, self.start, self._best(optima).point.values):
            optima += self._from(start, table, ties, max_iterations=80)
        if not ties.is_tied.any():  # each group has peaks of its own
            by_block = np.array([self._merit_by_block(optimum) for optimum in optima]).argmax(axis=0)
            mixed = np.array([optima[own].point.values[b] for b, own in enumerate(by_block)])
            optima += self._from(mixed, table, ties) if len(set(by_block)) > 1 else []
        return best()

    def _is_doubtful(self, fit: CfaFit, parent: CfaFit | None) -> bool:
        """Where factors overlap, weak loadings can trade places, and so can the factors' means in a step that
        misfits. No peak of a step is higher than its parent's, so one that loses little has little to gain,
        as long as there is no doubt about the parent."""
        layout = self.layout
        if flaws_in_values(layout, self.estimator, fit.optimum):
            return True
        if not any(map(layout.design.overlaps, range(len(layout.design.factors)))):
            return False
        if parent:
            step = ChiSquare.of(fit.chi2 - parent.chi2, fit.df - parent.df)
            if parent.ties.key in self._doubted or not step.p > ALPHA:
                return True
        loadings = fit.table.estimated & layout.unit.of_kind(Kind.LOADING)
        is_firm = (np.abs(fit.values) > FIRM * fit.errors)[loadings].all()
        if layout.is_large:
            fit.forget()
        return not is_firm

    def _from(
        self, start: Array, table: ParameterTable, ties: Ties, like: Point | None = None, **settings: Any
    ) -> list[Optimum]:
        """Empty if the start lies outside the parameter space."""
        layout = self.layout
        weights = self.estimator.n[:, None] * layout.replaced(np.ones(ties.free.shape), table.observed)
        start = layout.replaced(start, np.where(table.estimated, layout.by_unit(start), table.fixed))
        point = self.estimator.evaluate(layout.block, ties.equalise(start, weights), like)
        return [self.estimator.climb(layout.block, point, ties, **settings)] if point else []

    def _best(self, optima: Sequence[Optimum]) -> Optimum:
        """The highest peak, or an admissible one that the data support about as well."""
        return optima[0] if len(optima) == 1 else max(optima, key=self._merit)

    def _merit(self, optimum: Optimum) -> float:
        is_admissible = not flaws_in_values(self.layout, self.estimator, optimum)
        return optimum.point.value + 1e-6 * optimum.converged + TOO_CLOSE * is_admissible

    def _merit_by_block(self, optimum: Optimum) -> Array:
        values, block = optimum.point.values, self.layout.block
        is_proper = (values[:, block.of_kind(Kind.RESIDUAL, Kind.VARIANCE)] >= 0).all(axis=1)
        return TOO_CLOSE * is_proper - self.estimator.chi_squares(optimum.point) / 2

    def _oriented(self, point: Point, table: ParameterTable) -> Point:
        """A factor's sign is arbitrary: let most of its items load positively. Linked units turn together. A
        factor under a second-order one has the sign of its marker."""
        layout, unit = self.layout, self.layout.unit
        model = unit.matrices(layout.by_unit(point.values))
        signs, setters = orientation(model.loadings.mT), scale_setters(table, Kind.VARIANCE)
        if model.paths is not None:
            signs[:, unit.lower] = 1
            signs[:, unit.higher] = orientation(model.paths[:, unit.lower][:, :, unit.higher].mT)
            setters[:, unit.higher] = scale_setters(table.upper, Kind.VARIANCE)
        if (signs > 0).all():
            return point
        signs = np.take_along_axis(signs, setters, axis=0)
        turned = point.values * layout.rescaling(np.ones(1), signs)
        return self.estimator.evaluate(layout.block, turned, point) or point
