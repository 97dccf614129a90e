"""Fitting one factor with some cells free, and what follows from a fit. A *cell* is an item and a covariate."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from samescale.arrays import Array
from samescale.data.survey import Survey
from samescale.estimation import sandwich
from samescale.estimation.arrow import Inverse, ridged_inverse, try_inverse
from samescale.estimation.fit import NOT_CONVERGED, NOT_IDENTIFIED, UNDETERMINED, scaled_difference_test
from samescale.estimation.hypotheses import ChiSquare, ScoreTests
from samescale.estimation.low_rank import BlockLowRank
from samescale.estimation.optimiser import Point, Solver, maximise
from samescale.estimation.reference import Reference
from samescale.estimation.sandwich import Sampling, cross_product
from samescale.estimation.ties import Ties
from samescale.methods.moderation.likelihood import MEAN, VARIANCE, Derivatives, Likelihood
from samescale.methods.moderation.regressors import Regressors, unexplained
from samescale.model.table import OWN

# The degrees of the polynomials behind the information: to steer by, and for errors and tests.
ROUGH, FINE = 2, 16
TOLERANCE = 1e-7


class Cell(NamedTuple):
    item: int
    covariate: int


class Calibration:
    """One factor's data. `answered` is (people, items), and `people` picks its rows from the regressors'."""

    def __init__(
        self,
        likelihood: Likelihood,
        *,
        regressors: Regressors,
        people: Array,
        answered: Array,
        survey: Survey | None,
        items: tuple[str, ...],
    ) -> None:
        self.likelihood, self.regressors, self.people, self.items = likelihood, regressors, people, items
        self.answered, self.sampling = answered, Sampling(survey)
        designs = (likelihood.design[own] for own in answered.T)
        found = [(unexplained(design) > 0, ~design.any(axis=0)) for design in designs]
        # (items, 1 + q) the columns that an item's respondents tell apart, and the levels that never had it
        self.estimable, absent = map(np.array, zip(*found))
        self.testable = np.column_stack(
            [
                (self.estimable | absent)[:, own.columns].all(axis=1)
                & self.estimable[:, own.columns].any(axis=1)
                for own in regressors.covariates
            ]
        )  # (items, covariates)

    @cached_property
    def design_df(self) -> list[float]:
        """Per covariate. A level whose people lie in few clusters has few, as a group would."""
        survey, overall = self.sampling.survey, self.sampling.reference.df
        if not (survey and survey.is_clustered):
            return [overall] * len(self.regressors.covariates)
        of_variable = []
        for variable in self.regressors.variables:
            levels = variable.landmarks if variable.is_discrete else ()
            members = [variable.values[self.people] == level for level in levels]
            clusters = tuple(survey.clusters[0][own] for own in members if own.any())
            by_level = Reference(replace(survey, clusters=clusters)) if clusters else self.sampling.reference
            of_variable.append(
                min([overall, *(by_level.between(level, 0) for level in range(1, len(clusters)))])
            )
        return [min(of_variable[v] for v in own.variables) for own in self.regressors.covariates]

    def slots(self, cell: Cell, *, shift_only: bool = False) -> Array:
        """The cell's intercept terms, and then its loading terms."""
        likelihood, columns = self.likelihood, self.regressors.covariates[cell.covariate].columns
        rows = [likelihood.intercepts] if shift_only else [likelihood.intercepts, likelihood.loadings]
        columns = columns[self.estimable[cell.item, columns]]
        return np.concatenate([likelihood.slots[own[cell.item], columns] for own in rows])

    def fit(self, cells: frozenset[Cell], start: Array, parent: Fit | None = None) -> Fit:
        """A `parent`'s information gives the first steps."""
        likelihood = self.likelihood
        free = likelihood.always_free(self.estimable)
        free[likelihood.slots[[MEAN, VARIANCE], 1:]] = True
        for cell in cells:
            free[self.slots(cell)] = True
        ties = Ties(free=free[None], labels=np.full((1, len(free)), OWN))
        moved = np.isin(np.arange(likelihood.n_items), [cell.item for cell in cells])

        def evaluate(values: Array) -> Point | None:
            return likelihood.evaluate(values, moved)

        def solver_at(point: Point) -> Solver:
            derivatives = likelihood.derivatives(point.values, ROUGH)
            inverse = try_inverse(derivatives.information[None], ties)
            return _solver(inverse or ridged_inverse(self._outer_product(derivatives)[None], ties))

        def runaway(values: Array) -> bool:
            return likelihood.has_extreme_variance(values) or bool(likelihood.item_problems(values))

        at_hand = (
            try_inverse(parent.derivatives.information[None], ties) if parent and parent.is_sound else None
        )
        values, loglik, converged = np.where(free, start, 0.0), np.nan, False
        for attempt in range(4):
            if not likelihood.adapt(values) and attempt:
                break
            if (point := evaluate(values)) is None:
                converged = False
                break
            solver = _solver(at_hand) if at_hand else None
            optimum = maximise(
                evaluate, solver_at, point, solver=solver, tolerance=TOLERANCE, far=0.5, runaway=runaway
            )
            values, loglik, converged = optimum.point.values, optimum.point.value, optimum.converged
            if runaway(values):
                break
        fit = Fit(
            calibration=self,
            cells=cells,
            ties=ties,
            values=values,
            loglik=loglik,
            converged=converged and likelihood.is_accurate(values),
        )
        _ = fit.is_sound  # its information is taken now, since the next fit may move the grid
        return fit

    def _outer_product(self, derivatives: Derivatives) -> Array:
        roots = np.sqrt(self.likelihood.weights)[:, None]
        return cross_product(
            rows * roots[part] for part, rows in self.likelihood.scores(derivatives.local_scores)
        )


def _solver(inverse: Inverse) -> Solver:
    return lambda gradient: inverse(gradient[None])[0]


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit:
    """Errors and tests are always by the sandwich."""

    calibration: Calibration
    cells: frozenset[Cell]  # those that are free
    ties: Ties
    values: Array  # (P)
    loglik: float
    converged: bool

    def with_cells(self, cells: frozenset[Cell]) -> Fit:
        return self.calibration.fit(cells, self.values, self)

    @cached_property
    def derivatives(self) -> Derivatives:
        return self.calibration.likelihood.derivatives(self.values, FINE)

    @cached_property
    def inverse(self) -> Inverse | None:
        return try_inverse(self.derivatives.information[None], self.ties) if self.converged else None

    @cached_property
    def problems(self) -> tuple[str, ...]:
        likelihood, items = self.calibration.likelihood, self.calibration.items
        found = [text.format(items[item]) for item, text in likelihood.item_problems(self.values).items()]
        if likelihood.has_extreme_variance(self.values):
            found.append("the trait's variance falls to zero or has no limit for some people")
        if not self.calibration.estimable.any(axis=0).all():
            return ("the people who answered its items lack a level of a covariate, or do not differ on one",)
        if not found and self.inverse is None:
            found.append(UNDETERMINED if self.converged else "it did not converge")
        return tuple(found)

    @property
    def is_sound(self) -> bool:
        return not self.problems

    @cached_property
    def meat(self) -> BlockLowRank:
        sampling, scores = self.calibration.sampling, self.derivatives.local_scores
        return sampling.meat([sampling.totals(0, self.calibration.likelihood.scores(scores), cross_product)])

    @cached_property
    def covariance(self) -> Array:
        """(P, P); NaN without a sound solution."""
        if not (self.is_sound and self.inverse):
            return np.full((len(self.values),) * 2, np.nan)
        return sandwich.variance(self.inverse, self.meat).take(np.arange(len(self.values)))

    @cached_property
    def errors(self) -> Array:
        return np.sqrt(np.diag(self.covariance))

    @cached_property
    def score_tests(self) -> ScoreTests:
        """Their p values are those of chi-square; each covariate has its own design df."""
        assert self.inverse
        likelihood = self.calibration.likelihood
        chunks = likelihood.scores(self.derivatives.local_scores)
        gradient = np.sum([likelihood.weights[part] @ rows for part, rows in chunks], axis=0)
        return ScoreTests.of(gradient[None], self.inverse, self.meat, Reference(None))

    def score_tests_at(self, df: float) -> ScoreTests:
        return replace(self.score_tests, reference=Reference.with_df(df))

    def wald_test(self, cell: Cell) -> ChiSquare:
        slots = self.calibration.slots(cell)
        values, precision = self.values[slots], np.linalg.pinv(self.covariance[np.ix_(slots, slots)])
        return self.by_design(ChiSquare.of(values @ precision @ values, len(slots)), cell)

    def by_design(self, test: ChiSquare, cell: Cell) -> ChiSquare:
        return self.calibration.sampling.reference.wald(test, self.calibration.design_df[cell.covariate])

    def against(self, free: Fit) -> ChiSquare:
        """The likelihood ratio, scaled by (C_free - C_restricted) B (Satorra, 2000). Under a survey design it
        is shifted too."""
        df = free.ties.n_free - self.ties.n_free
        if not (self.is_sound and free.is_sound and free.inverse):
            return ChiSquare.unavailable(df, NOT_CONVERGED)
        if (restricted := try_inverse(free.derivatives.information[None], self.ties)) is None:
            return ChiSquare.unavailable(df, NOT_IDENTIFIED)
        slots, sampling = np.arange(len(self.values)), self.calibration.sampling
        product = (free.inverse.covariance.take(slots) - restricted.covariance.take(slots)) @ free.meat.take(
            slots
        )
        of_square = float((product * product.T).sum()) if sampling.survey else None
        statistic = 2 * (free.loglik - self.loglik)
        return scaled_difference_test(statistic, df, float(np.trace(product)), of_square, sampling.reference)
