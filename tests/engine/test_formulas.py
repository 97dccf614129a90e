"""Closed forms, published figures, dense algebra, enumeration and numerical derivatives."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, special, stats

from generate import analysis_of, factor_data, graded_data
from samescale.data.categories import categorise
from samescale.data.description import describe
from samescale.data.files.labelled import from_frame
from samescale.data.selection import select
from samescale.estimation import indices
from samescale.estimation.arrow import Inverse
from samescale.estimation.hypotheses import ChiSquare, ScoreTests, holm
from samescale.estimation.low_rank import BlockLowRank
from samescale.estimation.polychoric import bivariate_cdf, polychorics
from samescale.estimation.reference import Reference
from samescale.estimation.threads import numerics
from samescale.estimation.ties import Ties
from samescale.methods.cfa.bias import ItemScores
from samescale.methods.cfa.options import resolve
from samescale.methods.cfa.run import prepare
from samescale.methods.irt import estimates
from samescale.methods.irt.calibration import Calibration
from samescale.methods.irt.graded import Items
from samescale.methods.irt.item_fit import category_by_sum
from samescale.methods.irt.overall_fit import _moments
from samescale.methods.irt.person_fit import fit_statistics


@pytest.fixture(autouse=True)
def _as_in_a_run():
    with numerics():
        yield


def derivative(function, values, step=1e-5):
    """By each element of `values`, on the last axis."""
    moves = step * np.eye(values.size).reshape(-1, *values.shape)
    return np.stack(
        [(function(values + move) - function(values - move)) / (2 * step) for move in moves], axis=-1
    )


@pytest.mark.parametrize(
    ("chi2", "df", "tli", "cfi"),
    [(96.44, 18, 0.931, 0.952), (136.89, 19, 0.901, 0.928), (188.23, 20, 0.866, 0.897)],
)
def test_indices_of_the_1993_paper(chi2, df, tli, cfi):
    assert indices.tli(chi2, df, 1661.46, 26) == approx(tli, abs=5e-4)
    assert indices.cfi(chi2, df, 1661.46, 26) == approx(cfi, abs=5e-4)


def test_rmsea_of_the_1993_paper_with_and_without_the_groups():
    assert indices.rmsea(96.44, 18, 1138, 1)[0] == approx(0.062, abs=5e-4)
    assert indices.rmsea(96.44, 18, 1138, 2)[0] == approx(0.088, abs=5e-4)


def test_category_probabilities_of_the_1993_paper():
    curves = Items(np.array([5])).curves(np.array([1.5, 3, 1.5, -1.5, -3, 0, 1]), np.zeros(1))
    assert curves.probabilities[:, 0] == approx([0.05, 0.13, 0.64, 0.13, 0.05], abs=0.006)


def test_holm():
    assert holm([0.01, np.nan, 0.04, 0.03]) == approx([0.03, np.nan, 0.06, 0.06], nan_ok=True)


def test_a_negative_difference_is_never_a_pass():
    assert not ChiSquare.of(-3.0, 4).valid


@pytest.mark.parametrize("rho", [-0.95, -0.3, 0.6, 0.99])
def test_bivariate_normal(rho):
    expected = stats.multivariate_normal(cov=[[1, rho], [rho, 1]]).cdf([0.4, -0.7])
    assert bivariate_cdf(*np.array([[0.4], [-0.7], [rho]]))[0] == approx(expected, abs=1e-7)


def polychoric_by_quadrature(table):
    """The maximum of a likelihood whose cells are integrated on the log scale, so that none rounds to 0."""
    rows, columns = (
        stats.norm.ppf(np.r_[1e-15, np.cumsum(margin)[:-1] / table.sum(), 1 - 1e-15])
        for margin in (table.sum(axis=1), table.sum(axis=0))
    )
    nodes, weights = np.polynomial.legendre.leggauss(200)

    def deviance(rho):
        total = 0
        for a, b in zip(*np.nonzero(table)):
            x = rows[a] + (rows[a + 1] - rows[a]) * (nodes + 1) / 2
            low, high = ((columns[edge] - rho * x) / np.sqrt(1 - rho**2) for edge in (b, b + 1))
            low, high = special.log_ndtr(np.where(low > 0, (-high, -low), (low, high)))
            total -= table[a, b] * special.logsumexp(high + np.log1p(-np.exp(low - high)) - x**2 / 2, b=weights)
        return total

    return optimize.minimize_scalar(deviance, bounds=(-0.995, 0.995), method="bounded").x


@pytest.mark.parametrize("seed", range(30))
def test_a_polychoric_correlation_of_skewed_items_with_stray_answers(seed):
    rng = np.random.default_rng(seed)
    rho = rng.choice([0.85, 0.9, 0.95])
    latent = rng.multivariate_normal([0, 0], [[1, rho], [rho, 1]], 600)
    latent[: seed % 7] = rng.normal(0, 2, (seed % 7, 2))
    codes = np.column_stack(
        [np.digitize(latent[:, 0], [0.3, 1, 1.6, 2.2]), np.digitize(latent[:, 1], [0.8, 1.4, 1.9, 2.3])]
    )
    if seed % 2:
        codes[:, 1] = 4 - codes[:, 1]
    table = stats.contingency.crosstab(*codes.T).count
    estimate = polychorics(codes, np.array([5, 5])).statistics[-1]
    assert estimate == approx(polychoric_by_quadrature(table), abs=3e-3)


@pytest.mark.parametrize("blocks_at_once", [1, 2, 3])
def test_block_arrow_algebra_equals_dense_algebra(rng, monkeypatch, blocks_at_once):
    monkeypatch.setattr("samescale.estimation.arrow.AT_ONCE", 36 * blocks_at_once)
    roots = rng.normal(size=(2, 3, 6, 9))
    information, meat = roots @ roots.mT
    free = np.ones((3, 6), dtype=bool)
    free[0, 4] = free[2, 1] = free[:, 5] = False
    labels = np.tile([0, 1, 0, -1, -1, -1], (3, 1))
    labels[1, 2] = labels[0, 1] = -1  # tied in some blocks only
    ties = Ties(free=free, labels=labels)
    ids = np.where(ties.labels >= 0, ties.labels, 10 + np.arange(18).reshape(3, 6))[free]
    spread = np.zeros((18, ties.n_free))
    spread[free.ravel()] = ids[:, None] == np.unique(ids)
    h, b = (np.einsum("bij,bc->bicj", m, np.eye(3)).reshape(18, 18) for m in (information, meat))
    c = spread @ np.linalg.inv(spread.T @ h @ spread) @ spread.T
    inverse, gradient, everything = Inverse(information, ties), rng.normal(size=(3, 6)), np.arange(18)
    assert inverse(gradient).ravel() == approx(c @ gradient.ravel())
    shared = rng.normal(size=(3, 6, 2))
    meat, b = BlockLowRank(meat, shared, shared), b + shared.reshape(18, 2) @ shared.reshape(18, 2).T
    assert inverse.sandwich(meat).take(everything) == approx(c @ b @ c)
    assert inverse.covariance.take(everything) == approx(c)
    assert inverse.trace_with(meat) == approx(np.trace(c @ b))
    assert inverse.traces(meat) == approx((np.trace(c @ b), np.trace(c @ b @ c @ b)))
    assert inverse.sandwich(meat).diagonal().ravel() == approx(np.diag(c @ b @ c))
    jacobian = rng.normal(size=(2, 18))
    assert inverse.sandwich(meat).of(jacobian, everything) == approx(jacobian @ c @ b @ c @ jacobian.T)
    whole = inverse.sandwich(meat).part(range(3), range(6))
    assert whole.transposed_times(shared).reshape(18, 2) == approx(c @ b @ c @ shared.reshape(18, 2))
    part = inverse.sandwich(meat).part([0, 2], [1, 3]).take(np.arange(4))
    assert part == approx((c @ b @ c)[np.ix_([1, 3, 13, 15], [1, 3, 13, 15])])
    other = Inverse(information, Ties(free=free, labels=np.where(free, [-1, 1, -1, 3, 4, -1], -1)))
    c2 = other.covariance.take(everything)
    assert inverse.mixed_trace(meat, other) == approx(np.trace(c @ b @ c2 @ b))
    q, slots = np.eye(18) - c @ h, np.array([6, 13])
    move = q[:, [6, 7]].sum(axis=1)
    both = np.array([[1.0, 1, 0, 0, 0, 0]]).T
    common = ScoreTests.of(gradient, inverse, None, Reference(None)).along(both)([np.array([1])])[0].test
    assert (common.chi2, common.df) == (approx((move @ gradient.ravel()) ** 2 / (move @ h @ move)), 1)
    score = (q.T @ gradient.ravel())[slots]
    for given, variance in (None, q.T @ h @ q), (meat, q.T @ b @ q):
        expected = score @ np.linalg.solve(variance[np.ix_(slots, slots)], score)
        assert ScoreTests.of(gradient, inverse, given, Reference(None))([slots])[0].test.chi2 == approx(
            expected
        )
        few = ScoreTests.of(gradient, inverse, given, Reference(None), np.array([0, 1, 2, 5]))
        assert few([slots])[0].test.chi2 == approx(expected)
        with pytest.raises(IndexError):
            few([np.array([4])])


def sample_of(frame, n_factors=1, **tables):
    analysis = analysis_of(frame, n_factors, **tables)
    return select(from_frame(frame, analysis.data), analysis), analysis


@pytest.mark.parametrize(("estimator", "gaps"), [("MLR", 0), ("MLR", 0.15), ("WLSMV", 0.05)])
def test_cfa_derivatives(rng, estimator, gaps):
    frame = factor_data(rng, [150, 150], 6, 2, gaps=gaps, cuts=(-0.5, 0.5) if estimator == "WLSMV" else ())
    sample, analysis = sample_of(
        frame, 2, model={"residual_covariances": [["q1", "q4"]]}, cfa={"estimator": estimator}
    )
    fitter, categories = prepare(sample, resolve(analysis.cfa, sample, describe(sample)))
    values = fitter.start + rng.normal(0, 0.03, fitter.start.shape)

    def at(moved):
        return fitter.estimator.evaluate(fitter.layout.block, moved)

    assert at(values).gradient.ravel() == approx(derivative(lambda v: at(v).value, values), abs=1e-4)
    if estimator == "MLR":
        size = values.shape[1]
        observed = fitter.estimator.curvature(fitter.layout.block, at(values)).for_errors
        assert observed[1] == approx(-derivative(lambda v: at(v).gradient[1], values)[:, size:], abs=1e-3)
    scores = ItemScores(fitter.fit(fitter.configural), categories)
    assert scores.average(values[:1])[1][0] == approx(
        derivative(lambda v: scores.average(v)[0][0], values[:1]), abs=1e-6
    )


def test_grm_derivatives(rng):
    frame = graded_data(rng, [200, 200], 4, 4, gaps=0.05)
    frame["q2"] = (frame["q2"] > 2) * 1.0
    sample, _ = sample_of(frame)
    categories = categorise(sample.responses)
    calibration = Calibration(categories, correlations=np.full((4, 4), 0.4), fixed_sds=np.full(2, np.nan))
    fit = calibration.invariant
    likelihood, size = calibration.likelihood, calibration.items.size
    values = fit.point.values + rng.normal(0, 0.05, (2, size))
    point = likelihood.evaluate(values)
    assert point.gradient.ravel() == approx(
        derivative(lambda v: likelihood.evaluate(v).value, values), abs=1e-4
    )
    information = likelihood.on_parameters(likelihood.observed(point), point)
    assert information[1] == approx(
        -derivative(lambda v: likelihood.evaluate(v).gradient[1], values)[:, size:], abs=5e-3
    )

    def expected(moved):
        return estimates.expected_scores(calibration.items, categories, moved)

    assert expected(values).jacobian[1] == approx(
        derivative(lambda v: expected(v).means[1], values)[:, size:], abs=1e-6
    )


@pytest.fixture
def small_test():
    """Three items with every response pattern, and each pattern's probability at each node."""
    items, z = Items(np.array([3, 2, 4])), np.linspace(-5, 5, 31)
    values = np.array([1.2, 2.0, 0.8, 1, -1, 0.3, 1.5, 0, -2, 0.2, 0.9])
    patterns = np.array(list(product(range(3), range(2), range(4))), dtype=np.int8)
    curves = items.curves(values, z)
    return items, values, z, patterns, curves, np.exp(items.one_hot(patterns) @ np.log(curves.probabilities))


def test_c2_moments_and_sum_scores_by_enumeration(small_test):
    items, _, z, patterns, curves, given_trait = small_test
    weights = stats.norm.pdf(z) / stats.norm.pdf(z).sum()
    chance, centres = given_trait @ weights, np.array([1, 0.4, 1.5])
    first, second = np.triu_indices(3, 1)
    centred = patterns - centres
    statistics = np.hstack(
        [patterns[:, items.of_threshold] >= items.rank[items.above], centred[:, first] * centred[:, second]]
    )
    of_one_group = replace(curves, odds_against=curves.odds_against[None], widths=curves.widths[None])
    (means,), (covariance,), _ = _moments(items, of_one_group, z, weights, centres[None])
    assert means == approx(chance @ statistics)
    assert covariance == approx(np.cov(statistics.T, aweights=chance, ddof=0))
    padded = np.zeros((3, 4, len(z)))
    padded[items.of_category, items.rank] = curves.probabilities
    joint = category_by_sum(padded, weights, 7)
    assert joint[2, 1] == approx(
        [chance[(patterns[:, 2] == 1) & (patterns.sum(axis=1) == s)].sum() for s in range(7)], abs=1e-12
    )


def test_person_fit_is_standard_at_the_true_trait(small_test):
    items, values, z, patterns, _, given_trait = small_test
    chance = given_trait[:, 19]
    for statistic in fit_statistics(
        items, values, items.one_hot(patterns) * 1.0, np.full(len(patterns), z[19])
    ):
        assert (chance @ statistic, chance @ statistic**2) == approx((0, 1), abs=1e-9)
