"""Concurrent calibration: all groups in one likelihood, linked by the items that they share.

The estimates maximise the marginal log-likelihood (Bock & Aitkin, 1981; Reise et al., 1993),

    sum over groups g and people i of log [sum over nodes q of w_q prod over items j of P_gj(y_ij | theta_gq)],

with theta_gq = mean_g + SD_g z_q and normal weights w_q (nodes.py). The parameter table says which
groups share each item's slope and thresholds. Values are (groups, P): J slopes, T intercepts, mean and SD.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import logit

from samescale.arrays import Array
from samescale.data.categories import Categories
from samescale.data.survey import Survey
from samescale.estimation.arrow import ridged_inverse, try_inverse
from samescale.estimation.fit import NOT_CONVERGED, NOT_IDENTIFIED, Fit, satorra_difference
from samescale.estimation.hypotheses import ChiSquare, Score, ScoreTests
from samescale.estimation.optimiser import Optimum, Point, Solver, maximise
from samescale.estimation.sandwich import Curvature, Sampling
from samescale.estimation.starts import principal_loadings
from samescale.estimation.ties import Ties
from samescale.methods.irt.graded import MEAN, SD, Items
from samescale.methods.irt.likelihood import Likelihood
from samescale.methods.irt.nodes import LEEWAY, MAX_NODES, SPARE_NODES, TooFewNodes, nodes_needed
from samescale.methods.irt.patterns import Patterns
from samescale.model.empty_categories import INFINITY, EmptyCategories
from samescale.model.identification import identify
from samescale.model.parameters import Kind
from samescale.model.table import ParameterTable
from samescale.progress import checkpoint

RUNAWAY_SLOPE = 25.0
EXACT = 1e-7
ENOUGH_FOR_A_TEST = 3e-4  # for each group's part of the statistic; the remaining gain is predicted and added
FALLING = -1.0  # an item's intercepts fall as its thresholds rise


@dataclass(frozen=True, eq=False, kw_only=True)
class GradedFit(Fit):
    likelihood: Likelihood
    sampling: Sampling
    parent: GradedFit | None = None  # of a fit that has dropped its state, and so has no curvature
    n_parameters: int  # those beside empty categories too: they are estimated, at the edge of their range

    @property
    def loglik(self) -> float:
        return self.point.value + self.optimum.remaining

    @property
    def anchors(self) -> list[int]:
        """The items that two or more groups share."""
        return np.flatnonzero(self.table.equal[:, self.likelihood.items.slopes].any(axis=0)).tolist()

    @cached_property
    def effective_information(self) -> Array:
        return self.likelihood.observed(self.point)

    @cached_property
    def information(self) -> Array:
        return self.likelihood.on_parameters(self.effective_information, self.point)

    def _curvature(self) -> Curvature:
        information = self.empty.folded_information(self.information)
        meat = corrected = None
        if self.sampling.survey:
            chain = self.empty.folded(self.likelihood.items.chain(self.point.values))
            totals = self.likelihood.totals(self.point, self.sampling, chain)
            meat, corrected = self.sampling.meat(totals), self.sampling.corrected_meat(totals)
        return Curvature(for_errors=information, for_tests=information, meat=meat, corrected_meat=corrected)

    @cached_property
    def _outer_product_tests(self) -> ScoreTests:
        information = self.empty.folded_information(self.likelihood.outer_product(self.point))
        inverse = try_inverse(information, self.ties) or ridged_inverse(information, self.ties)
        return ScoreTests.of(self.point.gradient, inverse, self.curvature.meat_for_tests, self.reference)

    def scores(self, slots: Sequence[Array]) -> list[Score]:
        """On the observed information or, where gross misfit makes that indefinite, the outer product.

        An item that alone links a group has two df less, for that group's mean and SD. Only the information
        of the `cell_tests` shows that exactly, so such an item is tested by them."""
        scores = self._mended(super().scores(slots), slots)
        n_common = self.table.equal[:, self.likelihood.items.slopes].all(axis=0).sum()
        if n_common > 1 or self.cell_tests is None:
            return scores
        return [
            exact if exact.test.df < len(own) else score
            for own, score, exact in zip(slots, scores, self.cell_scores(slots))
        ]

    @cached_property
    def cell_tests(self) -> ScoreTests | None:
        """Where a cell misfits, the observed information has a term of its gradient times the second derivative
        of the effective parameters, which depends on whose trait sets the scale. That would let the
        reference decide which cell the search frees first, so it is left out."""
        if self.inverse is None:
            return self.score_tests
        chain = self.likelihood.items.chain(self.point.values)
        inverse = try_inverse(
            self.empty.folded_information(chain.mT @ self.effective_information @ chain), self.ties
        )
        if inverse is None:
            return self.score_tests
        return ScoreTests.of(self.point.gradient, inverse, self.curvature.meat_for_tests, self.reference)

    def cell_scores(self, slots: Sequence[Array]) -> list[Score]:
        return self._mended(super().cell_scores(slots), slots)

    def _mended(self, scores: list[Score], slots: Sequence[Array]) -> list[Score]:
        failed = [index for index, score in enumerate(scores) if score.test.df and np.isnan(score.test.chi2)]
        if failed and self.inverse:
            for index, score in zip(failed, self._outer_product_tests([slots[index] for index in failed])):
                scores[index] = score
        return scores

    def against(self, free: Self) -> ChiSquare:
        if not (self.converged and free.converged):
            return ChiSquare.unavailable(free.n_parameters - self.n_parameters, NOT_CONVERGED)
        return self.likelihood_ratio(free)

    def likelihood_ratio(self, free: Self) -> ChiSquare:
        """G2. Under a survey design it is a weighted sum of chi-squares, and is scaled (Rao & Scott, 1984)."""
        statistic, df = 2 * (free.loglik - self.loglik), free.n_parameters - self.n_parameters
        if not self.sampling.survey:
            return ChiSquare.of(statistic, df)
        test = ChiSquare.unavailable(df, NOT_IDENTIFIED)
        for at in dict.fromkeys(fit.parent or fit for fit in (self, free)):
            if at.inverse and np.isnan(test.chi2):
                test = satorra_difference(statistic, restricted=self, free=free, at=at, shifted=True)
        return test


class Calibration:
    """One scale's models. The `baseline` ties nothing, and the `invariant` model every item."""

    def __init__(
        self,
        categories: Categories,
        *,
        correlations: Array,
        fixed_sds: Array,
        survey: Survey | None = None,
        fewest_nodes: int = 0,
    ) -> None:
        """`correlations` (J, J) give the starting slopes; `fixed_sds` (groups) is NaN where the SD
        is estimated."""
        self.items = items = Items(categories.counts)
        self.received = np.add.reduceat(categories.used, items.first, axis=1) > 0
        table = ParameterTable.configural(items.parameters, self.received)
        self.nothing_tied = table.fixing(items.parameters.of_kind(Kind.SD), fixed_sds[:, None])
        self.all_tied = self.nothing_tied.tying(Kind.LOADING, Kind.THRESHOLD)
        self._used = categories.used
        self._exact: dict[bytes, GradedFit] = {}
        self._rough: dict[bytes, GradedFit] = {}
        weights = survey.weights if survey else [None] * len(categories.codes)
        loadings = np.clip(1.05 * principal_loadings(correlations), -0.92, 0.92)
        groups = [Patterns.of(codes, items, own, loadings) for codes, own in zip(categories.codes, weights)]
        checkpoint()
        self.sampling = Sampling(survey, [group.of_person for group in groups])
        self._start = self._starting_values(groups, loadings)
        n_nodes = max(nodes_needed(items, self._start) + 2 * SPARE_NODES, fewest_nodes)
        self.likelihood = Likelihood(items, groups, n_nodes)

    def _starting_values(self, groups: Sequence[Patterns], loadings: Array) -> Array:
        """With every trait standard normal. A loading L gives the slope a = 1.7 L / sqrt(1 - L^2), and the
        share p above a threshold the intercept logit(p) sqrt(1 + a^2 / 1.7^2)."""
        items = self.items
        slopes = 1.7 * loadings / np.sqrt(1 - loadings**2)
        counts = np.array([group.counts @ group.chosen for group in groups]) + 0.25
        running = np.cumsum(counts, axis=1)
        below = running[:, items.below] - (running - counts)[:, items.first][:, items.of_threshold]
        shares = below / np.add.reduceat(counts, items.first, axis=1)[:, items.of_threshold]
        intercepts = -logit(shares) * np.sqrt(1 + slopes**2 / 2.9)[items.of_threshold]
        return np.hstack([np.tile(slopes, (len(groups), 1)), intercepts, np.tile([0.0, 1.0], (len(groups), 1))])

    def _unfitted(self, hypothesis: ParameterTable) -> GradedFit:
        """The model, with no solution yet."""
        table = identify(hypothesis)
        slots, everything = (
            np.arange(table.labels.size).reshape(table.labels.shape),
            np.ones_like(table.observed),
        )
        empty = EmptyCategories.of(table, self._used)
        filled = empty.rows(slots.shape)
        placed = replace(table.fixing(filled, 0.0), observed=table.observed & ~filled)
        return GradedFit(
            hypothesis=hypothesis,
            table=placed,
            slots=slots,
            ties=Ties.of(placed, slots, everything),
            empty=empty,
            optimum=Optimum(
                point=Point(values=self._start, value=np.nan, gradient=self._start), converged=False
            ),
            likelihood=self.likelihood,
            sampling=self.sampling,
            reference=self.sampling.reference,
            n_parameters=Ties.of(table, slots, everything).n_free,
        )

    def _reopened(self, values: Array, model: GradedFit) -> Array:
        """`values` with fresh intercepts for each group's item in which a category is shut that `model`
        needs."""
        items = self.items
        intercepts = values[:, items.intercepts]
        shut = np.abs(intercepts) > INFINITY / 2
        shut[:, items.inner] |= intercepts[:, items.inner] - intercepts[:, items.inner + 1] < 1e-6
        needed = ((shut & model.table.estimated[:, items.intercepts]) @ items.membership > 0)[
            :, items.of_threshold
        ]
        fresh = self._start[:, items.intercepts] - values[:, items.of_threshold] * values[:, MEAN, None]
        values = values.copy()
        values[:, items.intercepts] = np.where(needed, fresh, intercepts)
        return values

    def _linked(self, values: Array, model: GradedFit) -> Array:
        """The same likelihood, with each group's mean and SD set so that its anchors agree with the first
        group's as well as they can.

        On the standardised trait a group has the slopes A = a SD and the intercepts D = d + a mean. So over the
        anchors, its SD is the regression of its A on the first group's, and its mean that of its D minus
        theirs.
        """
        items, table, values = self.items, model.table, self._reopened(values, model)
        slopes = values[:, items.slopes] * values[:, SD, None]
        intercepts = values[:, items.intercepts] + values[:, items.of_threshold] * values[:, MEAN, None]
        shared = table.equal[:, items.slopes]
        first = int(shared.any(axis=1).argmax())
        weights = shared * shared[first] * slopes[first]
        sds = np.clip((weights * slopes).sum(axis=1) / (weights @ slopes[first]), 0.2, 5)
        weights = weights[:, items.of_threshold] * table.observed[:, items.intercepts]
        means = (weights * (intercepts - intercepts[first])).sum(axis=1) / (
            weights @ slopes[first, items.of_threshold]
        )
        sds = np.where(table.estimated[:, SD], np.nan_to_num(sds, nan=1), table.fixed[:, SD])[:, None]
        means = np.where(table.estimated[:, MEAN], np.clip(np.nan_to_num(means), -6, 6), 0)[:, None]
        return np.hstack([slopes / sds, intercepts - (slopes / sds * means)[:, items.of_threshold], means, sds])

    def _climb(
        self,
        model: GradedFit,
        start: Array | Point,
        *,
        information: Array | None,
        tolerance: float,
        parent: GradedFit | None = None,
    ) -> GradedFit:
        """A `start` that is a point is the `parent`'s, and already meets the model's constraints."""
        likelihood, items, ties, empty = self.likelihood, self.items, model.ties, model.empty

        def evaluate(values: Array) -> Point | None:
            point = likelihood.evaluate(empty.filled(values, FALLING))
            return point and replace(point, gradient=empty.folded(point.gradient))

        point = (
            start
            if isinstance(start, Point)
            else evaluate(ties.equalise(self._reopened(start, model), likelihood.n[:, None]))
        )
        assert point is not None  # means of ordered thresholds are ordered
        solver = None if information is None else try_inverse(empty.folded_information(information), ties)

        def carried_to(at: Point) -> Solver | None:
            assert parent
            carried = likelihood.carried(parent.effective_information, parent.point, at)
            return try_inverse(empty.folded_information(carried), ties)

        optimum = maximise(
            evaluate,
            lambda at: ridged_inverse(empty.folded_information(likelihood.outer_product(at)), ties),
            point,
            solver=solver,
            adjusted=carried_to if solver and start is point else None,
            tolerance=tolerance,
            far=0.3 if information is None else 0.7,
            runaway=lambda values: bool(
                np.abs(values[:, items.slopes] * values[:, SD, None]).max() > RUNAWAY_SLOPE
            ),
            max_iterations=120,
        )
        return replace(model, optimum=optimum, likelihood=likelihood)

    def _afresh(self, model: GradedFit, values: Array) -> GradedFit:
        return self._climb(model, self._linked(values, model), information=None, tolerance=EXACT)

    @cached_property
    def baseline(self) -> GradedFit:
        """Fitted first, since its slopes show how many nodes all models need."""
        model = self._unfitted(self.nothing_tied)

        def on_more_nodes(n_nodes: int, start: Array) -> GradedFit:
            self.likelihood = Likelihood(self.items, self.likelihood.groups, min(n_nodes, MAX_NODES))
            return self._afresh(model, start)

        fit = self._afresh(model, self._start)
        if not fit.converged:
            fit = on_more_nodes(2 * len(self.likelihood.z) + 1, self._start)
        while fit.converged and (needed := nodes_needed(self.items, fit.point.values)) > len(self.likelihood.z):
            fit = on_more_nodes(needed + SPARE_NODES, fit.point.values)
        return fit

    @cached_property
    def invariant(self) -> GradedFit:
        values = self.baseline.point.values if self.baseline.converged else self._start
        fit = self._exact[self.all_tied.key] = self._afresh(self._unfitted(self.all_tied), values)
        return fit

    def check_nodes(self, fit: GradedFit) -> None:
        """A model that ties items can be steeper than the baseline, above all if that has no solution."""
        if fit.converged and nodes_needed(self.items, fit.point.values) > LEEWAY * len(self.likelihood.z):
            raise TooFewNodes

    def branch(self) -> Self:
        """With the models fitted so far; those that it fits from now on stay its own."""
        branch = copy(self)
        branch._exact, branch._rough = dict(self._exact), dict(self._rough)
        return branch

    def fit(self, hypothesis: ParameterTable, parent: GradedFit) -> GradedFit:
        """The exact solution, from a parent on the same scale."""
        if hypothesis.key not in self._exact:
            model, rough = self._unfitted(hypothesis), self._rough.get(hypothesis.key)
            if parent.converged:
                start = rough.point.values if rough else _start_from(parent, model)
                fit = self._climb(model, start, information=parent.information, tolerance=EXACT, parent=parent)
            else:
                fit = self._afresh(model, self._start)
            self._exact[hypothesis.key] = fit
        return self._exact[hypothesis.key]

    def neighbour(self, hypothesis: ParameterTable, parent: GradedFit) -> GradedFit:
        """A model one item away from `parent`, from its solution and information, exact enough for a test."""
        if known := self._exact.get(hypothesis.key) or self._rough.get(hypothesis.key):
            return known
        model = self._unfitted(hypothesis)
        if not parent.converged:
            return model
        if parent.anchors:
            start, information = _start_from(parent, model), parent.information
        else:
            start = linked = self._linked(parent.point.values, model)
            information = self.likelihood.on_parameters(
                parent.effective_information, replace(parent.point, values=linked)
            )
        n_changed = int((model.hypothesis.labels != parent.hypothesis.labels).any(axis=1).sum())
        tolerance = ENOUGH_FOR_A_TEST * max(n_changed - 1, 1)
        fit = self._climb(model, start, information=information, tolerance=tolerance, parent=parent)
        stateless = replace(fit.optimum, point=replace(fit.point, state=None))  # saves memory
        fit = replace(fit, optimum=stateless, parent=parent if self.sampling.survey else None)
        self._rough[hypothesis.key] = fit
        return fit


def _start_from(parent: GradedFit, model: GradedFit) -> Array | Point:
    """The parent's own point where the model only frees rows of it, which saves evaluating it again."""
    only_frees = not (model.ties.is_tied & ~parent.ties.is_tied).any()
    return (
        parent.point
        if only_frees and (model.table.observed == parent.table.observed).all()
        else parent.point.values
    )
