"""Alignment: against sirt, against numerical derivatives, and where it runs."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import block_diag
from scipy.optimize import minimize

from generate import factor_data, many_groups, occasion_data
from helpers import PEERS, codes, run, write_up
from samescale.estimation.low_rank import BlockLowRank
from samescale.methods.alignment.loss import LocationLoss
from samescale.methods.alignment.minimum import minimise
from samescale.methods.alignment.run import align
from samescale.methods.alignment.solution import Solution

PEER = json.loads((PEERS / "alignment.json").read_text())
CFA = {"search": False}


@pytest.fixture(scope="module")
def frame():
    return pd.read_csv(PEERS / "simulated-many.csv")


@pytest.fixture(scope="module")
def continuous(frame):
    return run(frame, cfa=CFA).alignment


@pytest.fixture(scope="module")
def ordinal(frame):
    rated = frame.copy()
    rated[frame.columns[1:]] = np.searchsorted([-0.7505, 0.0005, 0.7505], frame[frame.columns[1:]])
    return run(rated, cfa=CFA).alignment


@pytest.mark.parametrize("kind", ["continuous", "ordinal"])
def test_means_and_variances_agree_with_r(kind, request):
    latent = request.getfixturevalue(kind).latent
    assert [row.mean for row in latent] == pytest.approx(PEER[kind]["means"][1:], abs=1e-3)
    assert [row.variance for row in latent] == pytest.approx(PEER[kind]["variances"][1:], abs=1e-3)


def test_r_squared_agrees_with_sirt(continuous):
    """That of the intercepts is worked out from sirt's means and SDs; its own figure is .001 lower."""
    (factor,) = continuous.factors
    ours = factor.r_squared_loadings, factor.r_squared_intercepts
    assert ours == pytest.approx(PEER["continuous"]["r_squared"], abs=1e-4)


@pytest.mark.parametrize("kind", ["continuous", "ordinal"])
def test_errors_agree_with_numerical_derivatives(kind, request):
    """For a covariance of rank 1 that spans the groups, each SE is the derivative in that direction."""
    estimates = request.getfixturevalue(kind).estimates
    factor, n_items = estimates.factors[0], len(estimates.factors[0].items)
    direction = np.random.default_rng(1).normal(size=factor.covariance.blocks.shape[:2])
    rank_one = BlockLowRank(0 * factor.covariance.blocks, direction[:, :, None], direction[:, :, None])

    def moved(step):
        loadings, locations = np.split(step * direction, [n_items], axis=1)
        own = replace(factor, loadings=factor.loadings + loadings, locations=factor.locations + locations)
        solution = Solution(replace(own, covariance=rank_one), estimates.sizes, origin=0)
        means, _, variances, _ = solution.latent(0)
        return solution, np.column_stack([means, variances, solution.loadings, solution.locations])

    solution, slopes = moved(0)[0], (moved(1e-4)[1] - moved(-1e-4)[1]) / 2e-4
    _, mean_errors, _, variance_errors = solution.latent(0)
    assert np.column_stack([mean_errors, variance_errors]) == pytest.approx(np.abs(slopes[:, :2]), abs=0.01)
    for column, own in enumerate(slopes[:, 2:].T):
        assert solution.parameter_covariance(column) == pytest.approx(np.outer(own, own), abs=0.03)


def test_errors_use_each_groups_own_covariance(continuous):
    solution = Solution(continuous.estimates.factors[0], continuous.estimates.sizes, origin=0)
    jacobian = solution.jacobian.reshape(len(solution.jacobian), -1)
    dense = block_diag(*solution.factor.covariance.blocks)
    assert solution.covariance == pytest.approx(jacobian @ dense @ jacobian.T)


@pytest.mark.parametrize("seed", range(4))
def test_no_random_start_finds_a_lower_minimum(seed):
    rng = np.random.default_rng(seed)
    loadings = rng.uniform(0.5, 0.9, (6, 5))
    locations = rng.normal(0, 0.4, (6, 1)) * loadings + rng.normal(0, 0.4, (6, 5)) * (rng.random((6, 5)) < 0.4)
    loss = LocationLoss(locations, loadings, rng.integers(100, 900, 6), origin=0)
    others = (
        minimize(lambda t: loss.value(np.append(0, t)[None])[0], rng.normal(0, 0.5, 5)).fun for _ in range(12)
    )
    assert loss.value(minimise(loss).t[None])[0] <= min(others) + 1e-7


def test_it_says_when_the_starts_disagree(continuous):
    """In the last group, half of the items are one SD higher: nothing tells which half is biased."""
    factor = continuous.estimates.factors[0]
    locations = np.zeros((6, 5))
    locations[-1] = 0, 0, np.nan, 0.7, 0.7
    split = replace(factor, loadings=np.full((6, 5), 0.7), locations=locations)
    (rival,) = align(replace(continuous.estimates, factors=(split,))).factors[0].rivals
    assert (rival.group, rival.move) == ("g6", pytest.approx(1, abs=0.02))


def test_a_turned_factor_changes_nothing(continuous):
    factor = continuous.estimates.factors[0]
    turned = replace(factor, loadings=factor.loadings * np.array([1, 1, -1, 1, 1, 1])[:, None])
    latent = align(replace(continuous.estimates, factors=(turned,))).latent
    assert [row.mean for row in latent] == pytest.approx([row.mean for row in continuous.latent], abs=1e-5)


def test_it_finds_the_biased_cell_and_the_true_means_in_many_groups():
    frame, means, sds = many_groups(np.random.default_rng(5), [1000] * 24, n_biased=0)
    frame.loc[frame.group == "g7", "q3"] += 0.5
    results = run(frame, cfa=CFA)
    (factor,) = results.alignment.factors
    differing = [(own.kind, own.item, value.group) for own in factor.parameters for value in own.differing]
    assert differing == [("intercept", "q3", "g7")]
    assert factor.share == pytest.approx(1 / (24 * 12))
    for row in results.alignment.latent:
        g = int(row.group[1:]) - 1
        assert abs(row.mean - means[g]) < 4 * row.mean_se < 0.35
        assert row.variance == pytest.approx(sds[g] ** 2, rel=0.3)
    assert "Asparouhov, T., & Muthén, B. (2014)" in write_up(results)


def test_continuous_and_ordinal_items_together(frame, continuous):
    mixed = frame.assign(**{item: np.searchsorted([-0.7, 0, 0.7], frame[item]) for item in ("q1", "q4")})
    alignment = run(mixed, cfa={"estimator": "WLSMV", **CFA}).alignment
    kinds = [own.kind for own in alignment.factors[0].parameters]
    assert (kinds.count("threshold"), kinds.count("intercept")) == (6, 3)
    for row, other in zip(alignment.latent, continuous.latent):
        assert abs(row.mean - other.mean) < 2 * row.mean_se < 0.5


def test_clusters_reach_the_errors(frame):
    """Four copies of each person, as one cluster, hold no more information than the person."""
    copies = pd.concat([frame.assign(person=frame.index)] * 4)
    model = {"factors": {"f1": list(frame.columns[1:])}}
    clustered = run(copies, model=model, data={"cluster": "person"}, cfa=CFA).alignment.latent
    plain = run(frame, cfa=CFA).alignment.latent
    assert [row.mean_se for row in clustered] == pytest.approx([row.mean_se for row in plain], rel=0.02)


def test_an_item_that_one_group_never_received(frame, continuous):
    latent = run(frame.assign(q2=frame.q2.where(frame.group != "g3")), cfa=CFA).alignment.latent
    assert [row.mean for row in latent] == pytest.approx([row.mean for row in continuous.latent], abs=0.1)


@pytest.mark.parametrize(
    ("n_groups", "options", "runs"),
    [(4, None, False), (5, None, True), (3, {}, True), (5, {"run": False}, False)],
)
def test_when_it_runs(frame, n_groups, options, runs):
    groups = [f"g{g + 1}" for g in range(n_groups)]
    results = run(frame, data={"groups": groups}, cfa=CFA, alignment=options)
    assert (results.to_dict()["alignment"] is not None) == runs
    assert "alignment-not-run" not in codes(results)


def test_what_it_does_not_suit_is_left_out_with_the_reason():
    rng = np.random.default_rng(2)
    crossed = {"factors": {"f1": ["q1", "q2", "q3", "q4"], "f2": ["q4", "q5", "q6", "q7"]}}
    second_order = {"second_order": {"g": ["f1", "f2", "f3"]}}
    for results, reason in (
        (run(factor_data(rng, [150] * 5, 7, 2), model=crossed), "one factor and no more"),
        (run(factor_data(rng, [200] * 5, 9, 3), 3, model=second_order), "no second-order factor"),
        (run(occasion_data(rng, 150, 4, 1, [0, 0.2, 0.3]), alignment={}), "independent groups"),
        (run(factor_data(rng, [150] * 2, 4), alignment={}), "three or more groups"),
        (run(factor_data(rng, [150] * 3, 4, cuts=(0,)), irt={}, alignment={}), "configural CFA"),
    ):
        assert results.alignment is None
        assert reason in results.not_run["alignment"].message
        assert results.findings[0].differences
