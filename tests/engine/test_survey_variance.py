"""The design-based variance: against its definition, and against R's survey package (tests/peers/survey.R)."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import sparse, stats
from scipy.linalg import block_diag

import samescale
from helpers import PEERS
from samescale.data.survey import Survey
from samescale.estimation.hypotheses import ChiSquare
from samescale.estimation.reference import Reference
from samescale.estimation.sandwich import Sampling, condensed, cross_product
from samescale.methods.cfa import normal_theory, saturated
from samescale.methods.cfa.gamma import Gamma
from samescale.methods.cfa.jacobian import Jacobian
from surveys import DESIGN, group_sample, survey_analysis

R = json.loads((PEERS / "survey.json").read_text(encoding="utf-8"))
SIZE = 3  # scores of a person


@st.composite
def designs(draw):
    """Any mixture of weights, clusters inside or across the blocks, and strata, with some clusters left empty
    and some strata with one cluster."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    sizes = rng.integers(8, 30, draw(st.integers(1, 3)))
    kind = draw(st.sampled_from(["none", "inside", "across", "couples"]))
    if kind == "none":
        clusters = np.split(np.arange(sizes.sum()), np.cumsum(sizes)[:-1])
    else:
        count = 20 if kind == "couples" else 5
        clusters = [rng.permutation(n) % count + b * count * (kind == "inside") for b, n in enumerate(sizes)]
    n_clusters = max(map(max, clusters)) + 1 + draw(st.integers(0, 2))
    strata = np.unique(rng.integers(0, draw(st.sampled_from([1, 2, 7])), n_clusters), return_inverse=True)[1]
    weights = [rng.lognormal(0, draw(st.sampled_from([0, 0.6])), n) for n in sizes]
    survey = Survey(
        weights=tuple(own / own.mean() for own in weights),
        clusters=tuple(clusters),
        strata=strata,
        is_clustered=bool(np.bincount(np.concatenate(clusters)).max() > 1),
        is_stratified=bool(strata.any()),
    )
    patterns = [rng.permutation(n) % 6 for n in sizes] if draw(st.booleans()) else None
    return survey, patterns, [rng.normal(0.5, 1, (6 if patterns else n, SIZE)) for n in sizes]


def plain_meat(survey, scores):
    """Stratum by stratum, from each block's (people, P) scores."""
    weighted = block_diag(*(own * weights[:, None] for own, weights in zip(scores, survey.weights)))
    cluster, meat = np.concatenate(survey.clusters), 0
    for stratum in np.unique(survey.strata):
        totals = np.array(
            [weighted[cluster == k].sum(axis=0) for k in np.flatnonzero(survey.strata == stratum)]
        )
        if survey.is_complex and len(totals) > 1:
            totals = (totals - totals.mean(axis=0)) * np.sqrt(len(totals) / (len(totals) - 1))
        meat = meat + totals.T @ totals
    return meat


def of_people(patterns, scores):
    return [own[rows] for own, rows in zip(scores, patterns)] if patterns else scores


def in_chunks(scores):
    return [(slice(0, 4), scores[:4]), (np.arange(4, len(scores)), scores[4:])]


def dense(matrix):
    return matrix.take(np.arange(len(matrix.blocks) * matrix.blocks.shape[1]))


@given(designs())
def test_the_meat_is_the_variance_of_the_cluster_totals(case):
    survey, patterns, scores = case
    sampling, expected = Sampling(survey, patterns), plain_meat(survey, of_people(patterns, scores))
    totals = [sampling.totals(b, in_chunks(own), cross_product) for b, own in enumerate(scores)]
    assert dense(sampling.meat(totals)) == approx(expected, abs=1e-9)
    for b, own in enumerate(scores):
        block = expected[b * SIZE : (b + 1) * SIZE, b * SIZE : (b + 1) * SIZE]
        assert sampling.within(b, in_chunks(own)) == approx(block, abs=1e-9)
        assert sampling.variances(b, in_chunks(own)) == approx(np.diag(block), abs=1e-9)


@given(designs())
def test_tests_centre_each_block_and_make_up_for_it_exactly(case):
    survey, patterns, scores = case
    sampling = Sampling(survey, patterns)
    totals = [sampling.totals(b, in_chunks(own), cross_product, for_tests=True) for b, own in enumerate(scores)]
    if not survey.is_clustered:
        assert sampling.corrected_meat(totals) is None
        return

    def corrected(people):
        return [
            (own - np.average(own, axis=0, weights=weights)) * sampling.inflation(b)
            for b, (own, weights) in enumerate(zip(people, survey.weights))
        ]

    expected = plain_meat(survey, corrected(of_people(patterns, scores)))
    assert dense(sampling.corrected_meat(totals)) == approx(expected, abs=1e-9)
    # With a column for each person's own unit of variance, the trace is the meat's expectation.
    identities = [np.eye(len(weights)) for weights in survey.weights]
    expectations = np.split(
        np.diag(plain_meat(survey, corrected(identities))), np.cumsum([*map(len, identities)])
    )
    assert [own.sum() for own in expectations[:-1]] == approx([weights @ weights for weights in survey.weights])


@given(designs())
def test_gamma_gives_the_products_of_the_matrix_that_it_never_forms(case):
    survey, patterns, scores = case
    sampling, rng = Sampling(survey, patterns), np.random.default_rng(0)
    scales, effective = rng.uniform(0.5, 2, (len(scores), SIZE)), rng.normal(size=(len(scores), 2, SIZE - 1))
    chains = rng.normal(size=(len(scores), 4, 3))
    totals = [sampling.totals(b, in_chunks(own), condensed) for b, own in enumerate(scores)]
    gamma = Gamma(totals, scales, sampling, n_first=1)
    projection = gamma.along(Jacobian(effective=effective, chains=list(map(sparse.csr_array, chains))))
    deltas = [block_diag([[1]], own.T) @ chain.T for own, chain in zip(effective, chains)]
    plain = [own * scale for own, scale in zip(of_people(patterns, scores), scales)]
    whole = plain_meat(survey, [own * sampling.inflation(b) for b, own in enumerate(plain)])
    delta, meat, of_square = block_diag(*deltas), gamma.between(projection), gamma.square_between(projection)
    assert (gamma.trace, gamma.trace_of_square) == approx((np.trace(whole), np.trace(whole @ whole)))
    assert dense(meat) == approx(delta.T @ whole @ delta, abs=1e-6)
    assert dense(of_square) == approx(delta.T @ whole @ whole @ delta, abs=1e-4)
    assert dense(gamma.for_errors(meat)) == approx(delta.T @ plain_meat(survey, plain) @ delta, abs=1e-6)


def peer_results(study, name):
    return samescale.run(survey_analysis(study, **DESIGN), pd.read_csv(PEERS / f"simulated-survey-{name}.csv"))


@pytest.mark.parametrize(
    ("study", "name", "tolerance"),
    [("FIML", "continuous", 1e-3), ("GRM", "ratings", 1e-3), ("WLSMV", "ratings", 0.05)],  # that, a jackknife
)
def test_the_latent_mean_and_its_error_are_those_of_survey(study, name, tolerance):
    (latent,) = peer_results(study, name).evidence[0].unadjusted
    assert latent.mean == approx(R[study]["mean"], abs=1e-3)
    assert latent.mean_se == approx(R[study]["se"], rel=tolerance)


def test_means_design_effects_and_df_are_those_of_survey():
    results = peer_results("GRM", "ratings")
    assert results.description.means[:, 0] == approx(R["q1_means"])
    assert results.survey.df == R["df"]
    # survey divides the simple sample's variance by n - 1.
    effects = [row.design_effect * (row.n - 1) / row.n for row in results.survey.groups]
    assert effects == approx(R["design_effects"], rel=1e-6)


def inside(*counts):
    """Groups with so many clusters each."""
    clusters = np.split(np.repeat(np.arange(sum(counts)), 2), 2 * np.cumsum(counts)[:-1])
    weights, strata = tuple(np.ones(len(own)) for own in clusters), np.zeros(sum(counts), dtype=int)
    return Reference(
        Survey(weights=weights, clusters=tuple(clusters), strata=strata, is_clustered=True, is_stratified=False)
    )


def test_a_difference_between_two_groups_has_welchs_df():
    variances = np.array([1 / 30, 1 / 5])
    assert inside(31, 6).between(1, 0) == approx(variances.sum() ** 2 / (variances**2 / [30, 5]).sum())


def test_a_wald_test_among_many_small_groups_keeps_its_size(rng):
    reference, means = inside(*[10] * 12), rng.standard_normal((4000, 12, 10))
    precisions, estimates = 10 / means.var(axis=2, ddof=1), means.mean(axis=2)
    pooled = np.average(estimates, axis=1, weights=precisions)
    statistics = (precisions * (estimates - pooled[:, None]) ** 2).sum(axis=1)
    df = reference.among(range(12), 11)
    assert np.mean(stats.chi2.sf(statistics, 11) < 0.05) > 0.12
    assert 0.03 < np.mean([reference.wald(ChiSquare.of(x, 11), df).p < 0.05 for x in statistics]) < 0.08


def test_the_second_order_correction_follows_the_eigenvalues(rng):
    """Against the eigenvalues of U Gamma, from the raw moments and a numerical Jacobian."""
    frame = group_sample(rng, "MLR", 60, across=True)
    shared = rng.standard_normal((60, 2))[frame["cluster"]]
    frame[["q1", "q2"]] += shared
    results = samescale.run(survey_analysis("MLR", cluster="cluster"), frame)
    survey, (rows, columns) = results.sample.survey, np.triu_indices(6)
    sampling, model, residuals, influence = Sampling(survey), results.cfa.configural, [], []

    def moments(theta):
        return (np.outer(theta[:6], theta[:6]) + np.diag(theta[6:]))[rows, columns]

    for b, (group, answers) in enumerate(zip(results.sample.groups, results.sample.responses)):
        estimates = [p for p in model.parameters if p.group == group]
        theta = np.array([p.estimate for kind in ("loading", "residual") for p in estimates if p.kind == kind])
        delta = np.array(
            [(moments(theta + step) - moments(theta - step)) / 2e-5 for step in 1e-5 * np.eye(12)]
        ).T
        centred = answers - answers.mean(axis=0)
        s, products = centred.T @ centred / len(answers), centred[:, rows] * centred[:, columns]
        normal = (
            s[np.ix_(rows, rows)] * s[np.ix_(columns, columns)]
            + s[np.ix_(rows, columns)] * s[np.ix_(columns, rows)]
        )
        w = np.linalg.inv(normal)
        residuals.append(w - w @ delta @ np.linalg.solve(delta.T @ w @ delta, delta.T @ w))
        influence.append((products - products.mean(axis=0)) * sampling.inflation(b) / np.sqrt(len(answers)))
    eigenvalues = np.linalg.eigvals(block_diag(*residuals) @ plain_meat(survey, influence)).real
    k = eigenvalues.sum() ** 2 / sampling.reference.trace_of_square(
        eigenvalues @ eigenvalues, eigenvalues.sum(), 18
    )
    assert k < 17.5
    assert model.p_scaled == approx(stats.f.sf(model.chi2_scaled / 18, k, k * 59), rel=1e-4)


@pytest.mark.parametrize("keys", [["weight"], ["weight", "stratum"], list(DESIGN)])
def test_the_estimated_trace_of_a_wide_fiml_model_follows_the_design(rng, monkeypatch, keys):
    frame = group_sample(rng, "FIML", 40, across=False)
    analysis = survey_analysis("FIML", **{key: key for key in keys})
    exact = samescale.run(analysis, frame).cfa.configural
    monkeypatch.setattr(saturated, "PROBES", 128)
    for module in saturated, normal_theory:
        monkeypatch.setattr(module, "MOST_ITEMS_EXACT", 0)
    estimated = samescale.run(analysis, frame).cfa.configural
    assert estimated.chi2_scaled != exact.chi2_scaled
    assert estimated.chi2_scaled == approx(exact.chi2_scaled, rel=0.03)
