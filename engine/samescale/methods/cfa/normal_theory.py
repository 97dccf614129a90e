"""Maximum likelihood (ML) and its robust form (MLR), from complete rows, incomplete rows, or summaries.

With W = inv(Sigma), and S a block's mean cross-products about the model's means mu, its deviance is

    n [log det Sigma + tr(W S) + items x log(2 pi)].

Half of it falls by tr(G dSigma) / 2 + g'dmu, with G = n (W S W - W) and g = n W (mean - mu). Each parameter
moves Sigma by u v' + v u' and mu by d; U, V and D (blocks, items, P) hold these columns (structure.py). With
missing answers, S and the mean are their expectations given the answers (fiml.py).
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from samescale.arrays import Array, chunks, diagonal, outer, to_correlations
from samescale.data.sample import Sample, Summary
from samescale.estimation.fit import Fit, satorra_difference
from samescale.estimation.hypotheses import ChiSquare
from samescale.estimation.optimiser import Point
from samescale.estimation.sandwich import Curvature, Sampling, Scores, Totals, cross_product
from samescale.estimation.threads import each
from samescale.estimation.ties import Ties
from samescale.messages import InputError, UnsuitableData, listing
from samescale.methods.cfa.estimator import Estimator, NullModel
from samescale.methods.cfa.fiml import LOG_2PI, MissingPatterns
from samescale.methods.cfa.layout import Layout
from samescale.methods.cfa.options import Estimation, Missing, Settings
from samescale.methods.cfa.saturated import MOST_ITEMS_EXACT, complete_trace, saturate, saturated_trace
from samescale.methods.cfa.structure import Matrices, Structure
from samescale.methods.cfa.unevenness import Unevenness
from samescale.progress import checkpoint
from samescale.remedies import MANAGE_GROUPS


@dataclass(frozen=True, eq=False, kw_only=True)
class _State:
    model: Matrices
    precision: Array  # (blocks, items, items) W
    by_covariance: Array  # (blocks, items, items) G
    by_mean: Array  # (blocks, items) g
    deviances: Array  # (blocks)


class NormalTheory(Estimator):
    shifts = False

    def __init__(self, sample: Sample, layout: Layout, settings: Settings) -> None:
        self.robust, wishart = settings.estimator is Estimation.MLR, settings.wishart
        self._fiml, self._wishart = settings.missing is Missing.FIML, wishart
        self._layout, self._has_means, self.sampling = layout, sample.has_means, Sampling(sample.survey)
        counts, means, variances = _summary_margins(sample.summaries) if sample.summaries else margins(sample)
        self.centres = np.nansum(counts * means, axis=0) / counts.sum(axis=0)
        self.scales = np.sqrt(np.nansum(counts * variances, axis=0) / counts.sum(axis=0))
        means, variances = (means - self.centres) / self.scales, variances / self.scales**2
        self._rows = sample.in_blocks([(group - self.centres) / self.scales for group in sample.responses])
        self.n = np.array([s.n for s in sample.summaries] or [len(rows) for rows in self._rows])
        self.weights = self.n - wishart
        self._cells = sum(rows.size for rows in self._rows)
        has_gaps = any(np.isnan(rows).any() for rows in self._rows)
        self._patterns = [self._patterns_of(block) for block in range(len(self.n))] if has_gaps else []
        self.complete = not self._patterns
        self.reports_observed_tests = bool(self._patterns) or (self._fiml and not self.robust)
        self._log_scale = float(counts.sum(axis=0) @ np.log(self.scales))
        self._saturate(sample, means.reshape(layout.n_blocks, -1), variances.reshape(layout.n_blocks, -1))
        self.n_moments = int((self.covered.sum() + 3 * diagonal(self.covered).sum()) // 2)
        self.null = self._independence(counts - wishart, means, variances * counts / (counts - wishart))

    def _patterns_of(self, block: int) -> MissingPatterns:
        return MissingPatterns(self._rows[block], self.sampling.weights(block))

    def _saturate(self, sample: Sample, means: Array, variances: Array) -> None:
        """The unrestricted means and covariances, and their deviance."""
        size = means.shape[1]
        self.covered = np.ones((len(means), size, size), dtype=bool)
        names = [f'"{name}"' for name in sample.groups] if len(means) > 1 else ["the sample"]
        if self._patterns:
            starts = list(zip(self._patterns, np.nan_to_num(means), np.nan_to_num(variances, nan=1)))
            solutions = each(lambda start: saturate(*start), starts, self._cells * 10)
            for covered, patterns, name, solution in zip(self.covered, self._patterns, names, solutions):
                if solution is None:
                    raise _too_little(
                        f"The covariances of {name} cannot be estimated from its incomplete rows"
                    ).owing_to(
                        [group for group, own in zip(sample.groups, solutions) if own is None],
                        "its covariances cannot be estimated",
                    )
                covered[patterns.upper] = covered.T[patterns.upper] = patterns.covered[size:]
            self.means, self.covariances, logliks = map(np.array, zip(*filter(None, solutions)))
            self._saturated_deviances = -2 * logliks
            return
        products = [(s.n - 1) * s.covariances / outer(self.scales) for s in sample.summaries]
        for block, (rows, mean) in enumerate(zip(self._rows, means)):
            weights, deviations = self.sampling.weights(block), rows - mean
            products.append((deviations.T if weights is None else deviations.T * weights) @ deviations)
        self.means, self.covariances = means, np.array(products) / self.weights[:, None, None]
        eigenvalues, vectors = np.linalg.eigh(to_correlations(self.covariances))
        for name, n, smallest, vector in zip(names, self.n, eigenvalues[:, 0], vectors[:, :, 0]):
            if n <= size:
                raise _too_little(f"There are {n} usable cases in {name} for {size} items").owing_to(
                    compress(sample.groups, self.n <= size), "it has no more cases than items"
                )
            if smallest < 1e-9:
                items = dict.fromkeys(
                    sample.design.items[i % len(self.scales)] for i in np.flatnonzero(abs(vector) > 1e-3)
                )
                raise InputError(
                    f"In {name}, one of {listing(items)} is a copy or a sum of the others. Remove it.",
                    "model.factors",
                ).owing_to(
                    compress(sample.groups, eigenvalues[:, 0] < 1e-9), "one item is a copy or a sum of others"
                )
        self._saturated_deviances = self.weights * (
            np.linalg.slogdet(self.covariances)[1] + size * (1 + LOG_2PI)
        )

    def _independence(self, counts: Array, means: Array, variances: Array) -> NullModel:
        """From (units, items) margins. An item alone has the deviance n (log variance + 1 + log 2 pi), and adds
        to tr(inv(A) B) the variance of its scores z and (z^2 - 1) / sqrt(2), over n."""
        present = self._layout.received
        counts = counts * present
        pooled_mean = np.nansum(counts * means, axis=0) / counts.sum(axis=0)
        pooled = np.nansum(counts * (variances + (means - pooled_mean) ** 2), axis=0) / counts.sum(axis=0)
        chi2, invariant = (
            float(np.nansum(counts * (np.log(spread) + 1 + LOG_2PI)) - self._saturated_deviances.sum())
            for spread in (variances, pooled)
        )
        df, scaled = self.n_moments - 2 * int(present.sum()), np.nan
        if self.robust:
            trace, blockwise = 0.0, (own.reshape(len(self.n), -1) for own in (counts, means, variances))
            for block, (rows, n, mean, variance) in enumerate(zip(self._rows, *blockwise)):
                z = (rows - mean) / np.sqrt(variance)
                scores = np.nan_to_num(np.hstack([z, (z**2 - 1) / np.sqrt(2)]), copy=False)
                of_scores = self.sampling.variances(block, [(slice(None), scores)])
                trace += np.nansum(of_scores / np.tile(n, 2)) * self.sampling.inflation(block) ** 2
            scaled = chi2 * df / (self._saturated_trace - trace)
        extra = (int(present.sum()) - present.shape[1]) * (1 + self._has_means)
        return NullModel(
            test=ChiSquare.of(chi2, df),
            scaled=ChiSquare.of(float(scaled), df),
            invariant=ChiSquare.of(invariant, df + extra),
        )

    @cached_property
    def _saturated_trace(self) -> float:
        """tr(inv(A) B) of the unrestricted model, with A its observed information and B its meat."""

        def trace(block: int) -> float:
            at = self.means[block], self.covariances[block], self.sampling, block
            if self._patterns:
                return saturated_trace(self._patterns[block], *at)
            return complete_trace(self._patterns_of(block), *at)

        traces = each(trace, range(len(self.n)), self._cells * 5)
        return sum(own * self.sampling.inflation(block) ** 2 for block, own in enumerate(traces))

    def _matrices(self, structure: Structure, values: Array, like: Point | None) -> Matrices:
        return structure.matrices(values)

    def evaluate(self, structure: Structure, values: Array, like: Point | None = None) -> Point | None:
        return self._point(structure, values, self._matrices(structure, values, like))

    def _point(self, structure: Structure, values: Array, model: Matrices) -> Point | None:
        try:
            state = self._state(model)
        except np.linalg.LinAlgError:
            return None
        if not np.isfinite(deviance := state.deviances.sum()):
            return None
        gradient = structure.gradient(model, state.by_covariance, state.by_mean)
        return Point(values=values, value=-deviance / 2, gradient=gradient, state=state)

    def _state(self, model: Matrices) -> _State:
        log_determinants = 2 * np.log(diagonal(np.linalg.cholesky(model.covariances))).sum(axis=1)
        precision = np.linalg.inv(model.covariances)
        if self._patterns:
            expected = each(
                lambda b: self._patterns[b].expect(model.means[b], precision[b]),
                range(len(self.n)),
                self._cells,
            )
            shift, products, extra = map(np.array, zip(*expected))
        else:
            shift = self.means - model.means
            products, extra = self.covariances + outer(shift), np.zeros(1)
        weighted = precision @ products
        deviances = self.weights * (
            log_determinants + diagonal(weighted).sum(axis=1) + precision.shape[1] * LOG_2PI
        )
        deviances += extra
        by_covariance = self.weights[:, None, None] * (weighted @ precision - precision)
        by_mean = self.weights[:, None] * (precision @ shift[:, :, None])[:, :, 0]
        return _State(
            model=model, precision=precision, by_covariance=by_covariance, by_mean=by_mean, deviances=deviances
        )

    def information(self, structure: Structure, point: Point) -> Array:
        """The expected information of complete rows, with * taken by element:

        n [(U'WU) * (V'WV) + (U'WV) * (V'WU) + D'WD]
        """
        u, v, d = structure.derivatives(point.state.model)
        root_n = self.weights[:, None, None] ** 0.5
        w = point.state.precision * root_n
        wv = w @ v
        information = _by_element(u.mT @ wv, wv.mT @ u)
        information += _by_element(u.mT @ (w @ u), v.mT @ wv)
        information += d.mT @ (w * root_n @ d)
        return information

    def _observed_information(self, structure: Structure, point: Point, expected: Array) -> Array:
        """(blocks, P, P) of complete rows. For parameters a and b it exceeds the `expected` one by

        tr(dSigma_a W dSigma_b G) + g' dSigma_a W dmu_b + g' dSigma_b W dmu_a - tr(G d2Sigma) / 2 - g'd2mu.
        """
        state, (u, v, d) = point.state, structure.derivatives(point.state.model)
        w, g = state.precision, state.by_mean[:, None, :]
        moved = np.flatnonzero(d.any(axis=(0, 1)))
        joint = d[:, :, moved].mT @ ((w @ u) * (g @ v) + (w @ v) * (g @ u))
        observed = _trace_of_products(u, v, w, state.by_covariance)
        observed[:, moved] += joint
        observed[:, :, moved] += joint.mT
        observed -= structure.second_derivatives(state.model, state.by_covariance, state.by_mean)
        observed += expected
        return observed

    def _scores(self, block: int, means: Array, precision: Array, u: Array, v: Array, d: Array) -> Scores:
        """Chunks (people, P) of (r'Wu) (r'Wv) + r'Wd - u'Wv, with r a person's deviations from mu."""
        if self._patterns:
            yield from self._patterns[block].scores(means, precision, u, v, d)
            return
        wu, wv, wd = precision @ u, precision @ v, precision @ d
        constant = (u * wv).sum(axis=0)
        for part in chunks(self.n[block], u.shape[1], 60_000):
            r = self._rows[block][part] - means
            yield part, (r @ wu) * (r @ wv) + r @ wd - constant

    @property
    def _needs_observed(self) -> bool:
        """ML on complete rows has the expected information for its errors; all else rests on the observed."""
        return bool(self._patterns) or self._fiml or self.robust

    def curvature(self, structure: Structure, point: Point) -> Curvature:
        expected = self.information(structure, point)
        if not self._needs_observed:
            return Curvature(for_errors=expected, for_tests=expected)
        observed = self._observed_information(structure, point, expected)
        directions = structure.derivatives(point.state.model)
        if self._patterns:
            from_observed, from_expected = self._lost_information(point, *directions)
            observed -= from_observed
            expected -= from_expected
        meat = corrected = None
        if self.robust:
            totals = self._totals(point, *directions, reduce=cross_product)
            meat, corrected = self.sampling.meat(totals), self.sampling.corrected_meat(totals)
        return Curvature(for_errors=observed, for_tests=expected, meat=meat, corrected_meat=corrected)

    def _lost_information(self, point: Point, u: Array, v: Array, d: Array) -> tuple[Array, Array]:
        """What missing answers take from the observed and from the expected information (fiml.py).

        With M = W (the sum of C) W, the expectation of the linear part is tr(dSigma W dSigma M) + D'MD, less
        twice the quadratic part.
        """
        means, w = point.state.model.means, point.state.precision
        lost = each(
            lambda b: self._patterns[b].missing_information(means[b], w[b], u[b], v[b], d[b]),
            range(len(self.n)),
            self._cells * 20,
        )
        m = w @ np.array([part.conditional for part in lost]) @ w
        from_expected = _trace_of_products(u, v, w, m)
        from_expected += d.mT @ m @ d
        for own, part in zip(from_expected, lost):
            own -= part.quadratic
        return np.array([part.linear + part.quadratic for part in lost]), from_expected

    def _totals(
        self, point: Point, u: Array, v: Array, d: Array, *, reduce: Callable[[Iterable[Array]], Array]
    ) -> list[Totals]:
        means, w = point.state.model.means, point.state.precision
        return each(
            lambda b: self.sampling.totals(
                b, self._scores(b, means[b], w[b], u[b], v[b], d[b]), reduce, for_tests=True
            ),
            range(len(self.n)),
            self._cells * 5,
        )

    def chi_squares(self, point: Point) -> Array:
        return np.maximum(point.state.deviances - self._saturated_deviances, 0)

    def implied_covariances(self, point: Point) -> Array:
        return point.state.model.covariances

    def implied_means(self, point: Point) -> Array | None:
        return point.state.model.means if self._has_means else None

    def loglik(self, point: Point) -> float:
        if self._wishart:
            return float(point.value - self._log_scale * self.weights.sum() / self.n.sum())
        return float(point.value - self._log_scale)

    def _expected_statistic(self, fit: Fit) -> float:
        """df times the Yuan-Bentler scaling factor: tr(inv(A) B) unrestricted, minus that of the model."""
        if fit.inverse is None or (meat := fit.curvature.meat_for_tests) is None:
            return np.nan
        if not self.df(fit):
            return 0.0
        return self._saturated_trace - fit.inverse.trace_with(meat)

    def scaled(self, fit: Fit) -> float:
        """chi2 / c, with c the scaling factor of Yuan and Bentler (2000) as Mplus computes it."""
        if not self.df(fit):
            return 0.0
        expected = self._expected_statistic(fit)
        return self.chi2(fit) * self.df(fit) / expected if expected > 0 else np.nan

    def effective_df(self, structure: Structure, fit: Fit) -> float:
        """Without clusters the test is Yuan and Bentler's own, and beyond the design's df it is not made."""
        df = self.df(fit)
        if not 1 < df <= self.sampling.reference.df < np.inf or structure.n_items > MOST_ITEMS_EXACT:
            return df
        return self._unevenness.effective_df(*self._free_directions(structure, fit), df)

    def _free_directions(self, structure: Structure, fit: Fit) -> tuple[Sequence[Array], Ties]:
        """U, V and D of all parameters, and which of them are free."""
        return structure.derivatives(fit.point.state.model), fit.ties

    @cached_property
    def _unevenness(self) -> Unevenness:
        patterns = self._patterns or [self._patterns_of(block) for block in range(len(self.n))]
        return Unevenness(patterns, self.means, self.covariances, self.sampling)

    def scaled_difference(self, structure: Structure, restricted: Fit, free: Fit) -> ChiSquare:
        """Satorra and Bentler (2001): the difference over (df_0 c_0 - df_1 c_1) / (df_0 - df_1).

        Gross misfit can bring that scaling factor to 0 or below, and the statistic to any size. Where it is
        under half of Satorra's (2000), which is a mean of positive weights, that one is used.
        """
        statistic, df = self.chi2(restricted) - self.chi2(free), self.df(restricted) - self.df(free)
        if self.sampling.reference.df < np.inf:  # clusters make the weights uneven, and that factor unsteady
            return satorra_difference(statistic, restricted=restricted, free=free, at=free, shifted=True)
        scaling = (self._expected_statistic(restricted) - self._expected_statistic(free)) / df
        if not scaling >= 1:  # real data hardly bring the other factor above 2
            positive = satorra_difference(statistic, restricted=restricted, free=free, at=free, shifted=False)
            if positive.valid and not scaling * positive.chi2 >= statistic / 2:
                return positive
        return ChiSquare.of(statistic / scaling, df)

    def factor_scores(self, structure: Structure, values: Array, like: Point) -> Callable[[], list[Array]]:
        """Regression scores: alpha + Phi L' inv(Sigma) (y - mu), over the items that a person answered."""
        model = self._matrices(structure, values, like)
        precision = np.linalg.inv(model.covariances)
        scores = []
        for b, rows in enumerate(self._rows):
            if self._patterns:
                shift = (
                    self._patterns[b].weighted_deviations(model.means[b], precision[b])
                    @ model.item_factor_covariances[b]
                )
            else:
                shift = (rows - model.means[b]) @ (precision[b] @ model.item_factor_covariances[b])
            scores.append(model.factor_means[b] + shift)
        return scores.copy


def _trace_of_products(u: Array, v: Array, w: Array, x: Array) -> Array:
    """(blocks, P, P) tr(dSigma_a W dSigma_b X), for symmetric W and X."""
    wv, xu = w @ v, x @ u
    traces = _by_element(u.mT @ wv, v.mT @ xu)
    traces = traces + traces.mT
    traces += _by_element(u.mT @ (w @ u), v.mT @ (x @ v))
    traces += _by_element(v.mT @ wv, u.mT @ xu)
    return traces


def _by_element(first: Array, second: Array) -> Array:
    """The product, in the place of the first: with many parameters, each takes hundreds of megabytes."""
    checkpoint()
    first *= second
    return first


def margins(sample: Sample) -> tuple[Array, Array, Array]:
    """(units, items) weighted counts, means, and variances with divisor n."""
    found = []
    for g, responses in enumerate(sample.responses):
        checkpoint()
        weights = sample.weights(g)
        weights = np.ones(len(responses)) if weights is None else weights
        counts = weights @ ~np.isnan(responses)
        means = weights @ np.nan_to_num(responses) / counts
        found.append((counts, means, weights @ np.nan_to_num(responses - means) ** 2 / counts))
    counts, means, variances = map(np.array, zip(*found))
    return counts, means, variances


def _summary_margins(summaries: Sequence[Summary]) -> tuple[Array, Array, Array]:
    variances = np.array([np.diag(s.covariances) * (s.n - 1) / s.n for s in summaries])
    means = np.array([np.zeros(variances.shape[1]) if s.means is None else s.means for s in summaries])
    return np.array([[s.n] * variances.shape[1] for s in summaries]), means, variances


def _too_little(cause: str) -> UnsuitableData:
    return UnsuitableData(
        f"{cause}: CFA needs clearly more cases than items, and no item may copy another. Use fewer items, or "
        "leave out or merge the group.",
        "model.factors or data.groups",
        MANAGE_GROUPS,
    )
