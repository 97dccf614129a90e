"""ML over time, where an item's residual covaries with its own on every other occasion.

These L lagged covariances are always free, are not reported, and soon outnumber the structure's P parameters.
The climb moves both. Everything after it needs only the profile: with a the structure's parameters, l the
lagged ones, H the information and s a person's score,

    H_aa - H_al inv(H_ll) H_la    and    s_a - H_al inv(H_ll) s_l

give the same errors and tests for a as the whole H and s do. Only the model's tr(inv(H) B) has a further term,
tr(inv(H_ll) B_ll).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import blas

from samescale.arrays import Array, chunks
from samescale.data.sample import Sample
from samescale.estimation.arrow import SINGULAR, ridged_inverse
from samescale.estimation.fit import Fit
from samescale.estimation.optimiser import Optimum, Point, Solver, maximise
from samescale.estimation.sandwich import Curvature, Totals, condensed, cross_product
from samescale.estimation.stepwise import STEP, factorise, product, whitened
from samescale.estimation.ties import Ties
from samescale.methods.cfa.estimator import has_run_away
from samescale.methods.cfa.layout import Layout
from samescale.methods.cfa.normal_theory import NormalTheory
from samescale.methods.cfa.options import Settings
from samescale.methods.cfa.structure import Matrices, Structure
from samescale.model.table import OWN
from samescale.progress import checkpoint


class Information(NamedTuple):
    """One block's H. Of `ll`, only the upper triangle is read."""

    aa: Array
    la: Array
    ll: Array


class Undetermined(np.linalg.LinAlgError):  # type: ignore[misc]
    def __init__(self, position: int) -> None:
        self.position = position  # of the first lagged covariance that the information does not determine


class Profile:
    """One block's information without the lagged covariances, from H_ll = R R'. It overwrites `whole`."""

    def __init__(self, whole: Information, ridge: float = 0.0) -> None:
        self._root, scale = whole.ll.T, np.diag(whole.ll).copy()
        np.fill_diagonal(self._root, scale * (1 + ridge))
        if (failed_at := factorise(self._root)) is not None:
            raise Undetermined(failed_at)
        if (is_lost := ~(np.diag(self._root) ** 2 > SINGULAR * scale)).any():
            raise Undetermined(int(is_lost.argmax()))
        self._cross = whitened(self._root, whole.la.T)  # (P, L) H_al inv(R)'
        strips = chunks(len(scale), len(whole.aa) ** 2, STEP)
        self.information = whole.aa - cross_product(self._cross[:, part].T for part in strips)

    def of_scores(self, scores: Array) -> tuple[Array, Array]:
        """From (k, P + L): the profile's scores (k, P), and the lagged ones whitened (k, L)."""
        own, lagged = np.hsplit(scores, [len(self._cross)])
        lagged = whitened(self._root, lagged)
        return own - product(lagged[None], self._cross.T[None])[0], lagged

    def lagged_step(self, gradient: Array, step: Array) -> Array:
        """inv(H_ll) (g_l - H_la step), from the whitened `gradient` (L)."""
        return blas.dtrsv(self._root, gradient - step @ self._cross, lower=True, trans=True)


@dataclass(frozen=True, eq=False, kw_only=True)
class _Curvature(Curvature):
    lagged_trace: float = 0.0


class OverTime(NormalTheory):
    """A point's values and gradient are the structure's. The lagged covariances are in its state's Theta."""

    def __init__(self, sample: Sample, layout: Layout, settings: Settings) -> None:
        super().__init__(sample, layout, settings)
        item = np.arange(layout.block.n_items) % layout.unit.n_items
        self._first, self._second = np.nonzero(np.triu(item[:, None] == item, 1))
        self._exists = self.covered[:, self._first, self._second]  # (blocks, L); else it is in no likelihood
        self.n_implicit = int(self._exists.sum())
        self.n_moments -= self.n_implicit

    def _lagged(self, matrices: Array) -> Array:
        """(blocks, L) from (blocks, items, items)."""
        return matrices[:, self._first, self._second] * self._exists

    def _with_lagged(self, model: Matrices, lagged: Array) -> Matrices:
        residuals = model.residuals.copy()
        residuals[:, self._first, self._second] = residuals[:, self._second, self._first] = lagged
        return replace(model, residuals=residuals)

    def _matrices(self, structure: Structure, values: Array, like: Point | None) -> Matrices:
        model = structure.matrices(values)
        return self._with_lagged(model, self._lagged(like.state.model.residuals)) if like else model

    def climb(self, structure: Structure, point: Point, ties: Ties, **settings: Any) -> Optimum:
        """A `solver` among the settings is of no use here, since it lacks the lagged covariances."""

        def joined(own: Point) -> Point:
            return Point(
                values=np.hstack([own.values, self._lagged(own.state.model.residuals)]),
                value=own.value,
                gradient=np.hstack([own.gradient, self._lagged(own.state.by_covariance)]),
                state=own,
            )

        def evaluate(both: Array) -> Point | None:
            values, lagged = np.hsplit(both, [structure.size])
            own = self._point(structure, values, self._with_lagged(structure.matrices(values), lagged))
            return joined(own) if own else None

        def solver_at(at: Point) -> Solver:
            profiles = [Profile(whole, ridge=1e-8) for whole in self._expected(structure, at.state)]
            return partial(_step, profiles, ridged_inverse(_stacked(profiles), ties))

        settings |= {"solver": None, "runaway": has_run_away}
        try:
            optimum = maximise(evaluate, solver_at, joined(point), **settings)
        except Undetermined:  # Sigma is singular to within rounding
            return Optimum(point=point, converged=False)
        return replace(optimum, point=optimum.point.state)

    def _directions(self, structure: Structure, point: Point) -> tuple[Array, Array, Array]:
        """U, V and D (blocks, items, P + L)."""
        identity, exists = np.eye(structure.n_items), self._exists[:, None, :]
        first, second = identity[:, self._first] * exists, identity[:, self._second] * exists
        u, v, d = structure.derivatives(point.state.model)
        return np.dstack([u, first]), np.dstack([v, second]), np.dstack([d, np.zeros(first.shape)])

    def _expected(self, structure: Structure, point: Point) -> list[Information]:
        """Of complete rows, which is tr(dSigma W dSigma X) in the lagged rows, with X = n W / 2."""
        x = self.weights[:, None, None] * point.state.precision / 2
        return self._bordered(self.information(structure, point), structure, point, x)

    def _observed(self, structure: Structure, point: Point, expected: Array) -> list[Information]:
        """The same with X = n W / 2 + G, plus g' dSigma W dmu. `expected` is the structure's own part."""
        state = point.state
        x = self.weights[:, None, None] * state.precision / 2 + state.by_covariance
        wholes = self._bordered(self._observed_information(structure, point, expected), structure, point, x)
        weighted = state.precision @ structure.derivatives(state.model)[2]
        for whole, g, wd, exists in zip(wholes, state.by_mean[:, :, None], weighted, self._exists):
            checkpoint()
            whole.la[exists] += (g[self._first] * wd[self._second] + g[self._second] * wd[self._first])[exists]
        return wholes

    def _bordered(self, of_structure: Array, structure: Structure, point: Point, x: Array) -> list[Information]:
        """(blocks, P, P) with the lagged rows tr(dSigma_l W dSigma X). A covariance that a block lacks gets a
        row of the identity."""
        u, v, _ = structure.derivatives(point.state.model)
        first, second, wholes = self._first, self._second, []
        for b, (w, exists) in enumerate(zip(point.state.precision, self._exists)):
            la = _lagged_traces(first, second, wu=w @ u[b], wv=w @ v[b], xu=x[b] @ u[b], xv=x[b] @ v[b])
            wu, wv, xu, xv = (own.take(side, axis=1) for own in (w, x[b]) for side in (first, second))
            ll = _lagged_traces(first, second, wu=wu, wv=wv, xu=xu, xv=xv, upper_only=True)
            absent = np.flatnonzero(~exists)
            la[absent] = ll[absent] = ll[:, absent] = 0
            ll[absent, absent] = 1
            wholes.append(Information(aa=of_structure[b], la=la, ll=ll))
        return wholes

    def curvature(self, structure: Structure, point: Point) -> Curvature:
        try:
            return self._profiled_curvature(structure, point)
        except Undetermined as fault:
            nothing = np.zeros((len(self.n), structure.size, structure.size))
            item = int(self._first[fault.position]) % len(self.scales)
            return _Curvature(for_errors=nothing, for_tests=nothing, undetermined_item=item)

    def _profiled_curvature(self, structure: Structure, point: Point) -> Curvature:
        expected = self._expected(structure, point)
        if not self._needs_observed:
            information = _stacked(list(map(Profile, expected)))
            return _Curvature(for_errors=information, for_tests=information)
        observed = self._observed(structure, point, np.array([whole.aa for whole in expected]))
        directions = self._directions(structure, point)
        if self._patterns:
            a, lagged = slice(structure.size), slice(structure.size, None)
            for wholes, losses in zip((observed, expected), self._lost_information(point, *directions)):
                for whole, lost in zip(wholes, losses):
                    for part, own in zip(whole, (lost[a, a], lost[lagged, a], lost[lagged, lagged])):
                        part -= own
        of_observed, of_expected = list(map(Profile, observed)), list(map(Profile, expected))
        del observed, expected
        curvature = _Curvature(for_errors=_stacked(of_observed), for_tests=_stacked(of_expected))
        if not self.robust:
            return curvature
        totals, sampling = self._totals(point, *directions, reduce=condensed), self.sampling
        profiled = partial(_profiled_totals, signs=sampling.signs)
        for_errors, traces = zip(*map(profiled, of_observed, totals))
        for_scores, _ = zip(*map(profiled, of_expected, [own.corrected or own for own in totals]))
        checkpoint()
        return replace(
            curvature,
            meat=sampling.meat(for_errors),
            corrected_meat=sampling.corrected_meat(for_errors),
            meat_for_scores=sampling.meat(for_scores),
            lagged_trace=sum(traces),
        )

    def _expected_statistic(self, fit: Fit) -> float:
        assert isinstance(fit.curvature, _Curvature)
        return super()._expected_statistic(fit) - fit.curvature.lagged_trace * bool(self.df(fit))

    def _free_directions(self, structure: Structure, fit: Fit) -> tuple[Sequence[Array], Ties]:
        ties = Ties(
            free=np.hstack([fit.ties.free, self._exists]),
            labels=np.hstack([fit.ties.labels, np.full(self._exists.shape, OWN)]),
        )
        return self._directions(structure, fit.point), ties


def _lagged_traces(
    first: Array, second: Array, *, wu: Array, wv: Array, xu: Array, xv: Array, upper_only: bool = False
) -> Array:
    """(L, Q) tr(dSigma_l W dSigma_q X), where l joins the items `first` and `second`, and q moves Sigma by
    u v' + v u'. The products WU, WV, XU and XV are (items, Q). With i and j those two items, it is

    WU_i XV_j + WV_i XU_j + WU_j XV_i + WV_j XU_i.
    """
    traces = np.zeros((len(first), wu.shape[1]))
    for part in chunks(len(first), wu.shape[1], 20_000):
        checkpoint()
        i, j, q = first[part], second[part], slice(part.start if upper_only else 0, None)
        traces[part, q] = wu[i, q] * xv[j, q] + wv[i, q] * xu[j, q] + wu[j, q] * xv[i, q] + wv[j, q] * xu[i, q]
    return traces


def _stacked(profiles: Sequence[Profile]) -> Array:
    return np.array([profile.information for profile in profiles])


def _step(profiles: Sequence[Profile], solver: Solver, gradient: Array) -> Array:
    """(blocks, P + L) inv(H) g, given the `solver` of the profiles' information."""
    own, lagged = zip(*(profile.of_scores(row[None]) for profile, row in zip(profiles, gradient)))
    step = solver(np.vstack(own))
    return np.hstack(
        [step, [profile.lagged_step(z[0], row) for profile, z, row in zip(profiles, lagged, step)]]
    )


def _profiled_totals(profile: Profile, totals: Totals, signs: Array) -> tuple[Totals, float]:
    """From `condensed` totals: the profile's, reduced to a cross-product; and the block's tr(inv(H_ll) B_ll),
    with the meat for tests."""
    (own, of_own), (centres, of_centres), (shared, of_shared) = (
        profile.of_scores(rows) for rows in (totals.own, totals.centres, totals.shared)
    )
    corrected, trace = (
        None,
        np.vdot(of_own, of_own) - (of_centres**2).sum() + signs @ (of_shared**2).sum(axis=1),
    )
    if totals.corrected:
        corrected, trace = _profiled_totals(profile, totals.corrected, signs)
    checkpoint()
    return Totals(own=own.T @ own, centres=centres, shared=shared, corrected=corrected), float(trace)
