"""Fitting a parameter table by one of the CFA's estimators."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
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

# Two peaks whose log-likelihoods are this close are about equally well supported.
TOO_CLOSE = 2.0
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
        if ties.key not in self._optima:
            is_neighbour = parent is not None and parent.hypothesis.tied_kinds == hypothesis.tied_kinds
            self._optima[ties.key] = self._solve(table, ties, parent, is_neighbour)
        return self._fitted(hypothesis, table, ties, self._optima[ties.key])

    def branch(self) -> "Fitter":
        """With the models fitted so far; those that it fits from now on stay its own."""
        return replace(self, _fits=dict(self._fits), _optima=dict(self._optima))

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

    def _solve(self, table: ParameterTable, ties: Ties, parent: CfaFit | None, is_neighbour: bool) -> Optimum:
        """From the parent's solution if there is one and, where that fails, afresh. A step of the sequence gets
        further starts too if it has no admissible solution by then, or if it may have a higher peak."""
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
        if not is_neighbour and self._is_doubtful(self._best(optima), ties, parent):
            for start in further_starts(self.layout, self.start, self._best(optima).point.values):
                optima += self._from(start, table, ties, max_iterations=80)
            if not ties.is_tied.any():  # each group has peaks of its own
                by_block = np.array([self._merit_by_block(optimum) for optimum in optima]).argmax(axis=0)
                mixed = np.array([optima[best].point.values[b] for b, best in enumerate(by_block)])
                optima += self._from(mixed, table, ties) if len(set(by_block)) > 1 else []
        best = self._best(optima)
        return replace(best, point=self._oriented(best.point, table))

    def _is_doubtful(self, optimum: Optimum, ties: Ties, parent: CfaFit | None) -> bool:
        """Where factors overlap, weak loadings can trade places, and so can the factors' means in a step that
        misfits. No peak of a step is higher than its parent's, so one that loses little has little to gain."""
        layout = self.layout
        if flaws_in_values(layout, self.estimator, optimum):
            return True
        if not any(map(layout.design.overlaps, range(len(layout.design.factors)))):
            return False
        if parent:
            loss = 2 * (parent.point.value - optimum.point.value)
            if not (parent.is_sound and ChiSquare.of(loss, parent.ties.n_free - ties.n_free).p > ALPHA):
                return True
        inverse = try_inverse(self.estimator.information(layout.block, optimum.point), ties)
        if inverse is None:
            return True
        loadings = ties.free & layout.block.of_kind(Kind.LOADING)
        return bool((optimum.point.values**2 < FIRM**2 * inverse.covariance.diagonal())[loadings].any())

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
        if len(optima) == 1:
            return optima[0]
        return max(
            optima,
            key=lambda optimum: (
                optimum.point.value
                + 1e-6 * optimum.converged
                + TOO_CLOSE * (not flaws_in_values(self.layout, self.estimator, optimum))
            ),
        )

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
