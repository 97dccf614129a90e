"""Simulation from a known truth, and hard data."""

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit

import samescale
from generate import analysis_of, factor_data, graded_data, graded_truth, item_names, occasion_data
from helpers import codes, outcomes, run
from samescale import InputError
from samescale.data.files.labelled import from_frame
from samescale.methods.memory import Memory
from samescale.pipeline import analyse


def test_cfa_recovers_uniform_and_non_uniform_bias(rng):
    frame = factor_data(rng, [20_000] * 3, 7, shifts=[0, 0.5, 0, 0, 0, 0, 0], stretches=[1, 1, 1, 1.5, 1, 1, 1])
    results = run(frame, report={"unit": "IQ points", "unit_sd": 15})
    cfa = results.cfa
    assert [(step.kind, step.item) for step in cfa.search] == [("loading", "q4"), ("intercept", "q2")]
    assert {(c.kind, c.item, c.group) for c in cfa.board if c.state == "found"} >= {
        ("loading", "q4", "g2"),
        ("intercept", "q2", "g2"),
    }
    assert (cfa.latent[0].mean, cfa.latent[0].variance) == approx((-0.4, 0.64), abs=0.03)
    bias = {row.item: row for row in cfa.bias if row.group == "g2"}
    assert (bias["q2"].points, bias["q4"].points, bias["q1"].points) == approx(
        (0.75 * 0.5, 0.8 * 0.5 * -0.4, 0), abs=0.02
    )
    assert bias["q2"].low < 0.375 < bias["q2"].high
    everywhere = run(frame, cfa={"free": [{"kind": "intercept", "item": "q2"}]}).cfa.bias
    free = next(row for row in everywhere if (row.item, row.group) == ("q2", "g2"))
    assert free.explained + free.points == approx(free.observed, abs=1e-3)
    sds = frame.groupby("group").q4.std()
    assert bias["q4"].dmacs == approx(0.4 * np.hypot(0.4, 0.8) / ((sds.g1 + sds.g2) / 2), abs=0.02)
    total = cfa.total_bias[0]
    assert total.units == approx(15 * total.points / frame[frame.group == "g1"].iloc[:, 1:].sum(axis=1).std())
    corrected = cfa.scores.values[20_000:40_000, 1].mean() - cfa.scores.values[:20_000, 1].mean()
    assert corrected == approx(0.75 * -0.4, abs=0.03)
    loadings = 0.6 + 0.2 * (np.arange(7) * 3 % 5) / 4
    assert cfa.reliability[0].omega == approx(
        loadings.sum() ** 2 / (loadings.sum() ** 2 + (1 - loadings**2).sum()), abs=0.005
    )
    covariances = frame[frame.group == "g1"].iloc[:, 1:].cov().to_numpy()
    assert cfa.reliability[0].alpha == approx(7 / 6 * (1 - np.trace(covariances) / covariances.sum()))


def test_expected_change_and_latent_tests_agree_with_refitting(rng):
    frame = factor_data(rng, [3000, 3000], 6, shifts=[0.15, 0, 0, 0, 0, 0])
    tied = run(frame, cfa={"search": False, "estimator": "ML"}).cfa
    freed = run(
        frame, cfa={"search": False, "estimator": "ML", "free": [{"kind": "intercept", "item": "q1"}]}
    ).cfa
    constraint = next(c for c in tied.model("scalar").constraints if (c.kind, c.item) == ("intercept", "q1"))
    assert constraint.expected_change == approx(freed.bias[0].points, rel=0.03)
    assert constraint.score == approx(tied.model("scalar").chi2 - freed.model("scalar").chi2, rel=0.03)
    for estimator in "ML", "MLR":
        cfa = run(frame, cfa={"estimator": estimator}).cfa
        assert cfa.latent_tests[0].chi2 == approx((cfa.latent[0].mean / cfa.latent[0].mean_se) ** 2, rel=0.06)


def test_irt_recovers_what_differs_where_and_by_how_much(rng):
    frame = graded_data(rng, [6000] * 3, 8, shifts=[0, 0.5, *[0] * 6], stretches=[1, 1, 1, 0.55, 1, 1, 1, 1])
    results = run(frame, criteria={"smallest_bias": 0.05})
    scale = results.scales[0]
    assert scale.flagged == ("q2", "q4")
    assert (scale.board[1].differs, scale.board[1].group, scale.board[3].group) == ("thresholds", "g2", "g2")
    assert scale.board[3].differs in ("slope", "both")
    latent = scale.model("partial").latent[0]
    assert (latent.mean, latent.variance) == approx((-0.4, 0.64), abs=0.04)
    slopes, thresholds = graded_truth(8)
    theta = rng.normal(-0.4, 0.8, (100_000, 1))
    truth = (
        (expit(slopes[1] * (theta - thresholds[1] - 0.5)) - expit(slopes[1] * (theta - thresholds[1])))
        .sum(axis=1)
        .mean()
    )
    assert scale.bias[1].low < truth < scale.bias[1].high
    assert min(row.p_adjusted for row in scale.item_fit) > 0.01
    assert scale.model("partial").c2_p > 0.01 > scale.model("invariant").c2_p
    assert all(row.agree for row in results.comparison if row.item in ("q2", "q4"))


def test_ordinal_cfa_and_irt_tell_the_same_story(rng):
    results = run(factor_data(rng, [4000, 4000], 6, shifts=[0.6, 0, 0, 0, 0, 0], cuts=(-0.8, 0, 0.8)))
    assert (results.cfa.estimator, results.cfa.flagged, results.scales[0].flagged) == (
        "WLSMV",
        ("q1",),
        ("q1",),
    )
    assert results.comparison[0].cfa_points == approx(results.comparison[0].irt_points, abs=0.02)
    converted, graded = results.cfa.converted[2], results.scales[0].model("partial").items[1]
    assert (converted.item, converted.group) == (graded.item, graded.group)
    assert (converted.a, *converted.b) == approx((graded.a, *graded.b), abs=0.1)


def test_difference_tests_of_very_large_ordinal_models_agree_with_the_dense_ones(rng, monkeypatch):
    frame = factor_data(rng, [1500] * 3, 6, cuts=(-0.8, 0, 0.8))
    dense = [model.change.chi2 for model in run(frame, cfa={"search": False}).cfa.models[1:]]
    monkeypatch.setattr("samescale.methods.cfa.least_squares.MAX_DENSE", 0)
    assert [model.change.chi2 for model in run(frame, cfa={"search": False}).cfa.models[1:]] == approx(
        dense, rel=0.04
    )


def test_the_estimated_scaling_of_very_wide_models_agrees_with_the_exact_one(rng, monkeypatch):
    frame = factor_data(rng, [600, 600], 30, 3, skewed=True, gaps=0.05)
    exact = run(frame, 3, cfa={"search": False}).cfa.models[0].chi2_scaled
    monkeypatch.setattr("samescale.methods.cfa.saturated.MOST_ITEMS_EXACT", 0)
    assert run(frame, 3, cfa={"search": False}).cfa.models[0].chi2_scaled == approx(exact, rel=0.002)


def test_occasions_recover_change_and_bias(rng):
    frame = occasion_data(rng, 5000, 5, 1, [0, 0.3, 0.6])
    frame["q2_t3"] += 0.4
    results = run(frame)
    assert results.cfa.flagged == ("q2_t1",)
    assert [row.mean for row in results.cfa.latent] == approx([0.3, 0.6], abs=0.04)
    assert [row.points for row in results.cfa.bias if row.item == "q2_t1"] == approx([0, 0.4], abs=0.04)
    assert any("not offered across occasions" in notice.message for notice in results.notices)
    with pytest.raises(InputError, match="independent"):
        run(frame, irt={})


def test_without_a_majority_there_is_no_anchor_set(rng):
    results = run(graded_data(rng, [3000, 3000], 5, shifts=[-0.9, -0.45, 0, 0.45, 0.9]))
    assert outcomes(results) == ["no-anchors", "no-anchors"]
    assert len(results.cfa.flagged) == len(results.scales[0].flagged) == 2
    (finding,) = results.findings
    assert finding.outcome == "approximate"
    assert f"only beyond {finding.margin:.2f} SD" in results.summary.comparable[0]


def test_the_users_ties_are_judged_too(rng):
    results = run(
        graded_data(rng, [2000, 2000], 6, shifts=[0.7, 0, 0, 0, 0, 0]),
        cfa={"search": False},
        irt={"anchors": ["q1", "q2", "q3"]},
    )
    assert outcomes(results) == ["unresolved", "unresolved"]
    assert "tied-items-differ" in codes(results)


def test_a_minority_of_anchors_is_the_users_risk(rng):
    results = run(
        graded_data(rng, [2000, 2000], 5, shifts=[0, 0, 0.6, 0.6, -0.6]), irt={"anchors": ["q1", "q2"]}
    )
    assert (outcomes(results), results.evidence[0].verdict.caveats) == (["partial"], ("minority",))
    assert "only approximately" in results.summary.headline


def test_a_model_without_a_solution_is_named_and_later_steps_go_on(rng):
    frame = factor_data(rng, [400, 60], 3)
    second = frame.group == "g2"
    frame.loc[second, ["q1", "q2", "q3"]] = rng.multivariate_normal(
        [0] * 3, [[1, 0.55, 0.55], [0.55, 1, 0.02], [0.55, 0.02, 1]], 60
    )
    results = run(frame, cfa={"estimator": "ML", "search": False})
    configural = results.cfa.models[0]
    assert not configural.admissible
    assert "q1" in configural.problems[0] and "g2" in configural.problems[0]
    assert results.cfa.model("strict").admissible
    assert results.summary.tone != "good"


def test_a_slope_that_runs_away_gives_no_verdict(rng):
    frame = graded_data(rng, [200, 200], 4)
    results = run(frame.assign(q2=frame.q1), irt={})
    assert outcomes(results) == ["broken"]
    assert any("grows without bound" in notice.message for notice in results.notices)
    assert results.to_dict()["irt"]["scales"][0]["persons"] == []


@pytest.mark.parametrize("n_categories", [4, 5])
@pytest.mark.parametrize("group", ["g1", "g3"])
def test_an_item_that_one_group_never_received(rng, n_categories, group):
    frame = graded_data(rng, [1500] * 3, 6, n_categories)
    frame.loc[frame.group == group, "q3"] = np.nan
    results = run(frame)
    assert "item-absent" in codes(results)
    assert outcomes(results) == ["invariant", "invariant"]
    assert results.cfa.models[0].df == 9 + 9 + 5
    assert [found.latent[0].mean for found in results.evidence] == approx([-0.4, -0.4], abs=0.1)
    assert all(
        np.isnan(row.points)
        for found in results.evidence
        for row in found.bias
        if (row.item, row.group) == ("q3", "g3")
    )


def test_a_polychoric_correlation_of_one_is_left_out(rng):
    frame = graded_data(rng, [400, 400], 6, 4)
    frame.loc[frame.group == "g2", "q2"] = frame.q1
    results = run(frame, cfa={"search": False})
    assert results.cfa.models[0].df == 17
    assert any("q1 with q2 in g2" in notice.message for notice in results.notices)


def test_a_reverse_keyed_item_is_noticed_and_changes_no_fit(rng):
    frame = graded_data(rng, [400, 400], 5)
    keyed = frame.assign(q1=6 - frame.q1)
    plain, unreversed, mended = (
        run(frame),
        run(keyed, cfa={"identification": "marker"}, irt={}),
        run(keyed, data={"reverse": ["q1"]}),
    )
    (remedy,) = next(n for n in unreversed.notices if n.code == "item-runs-against").remedies
    assert remedy.edit(unreversed.analysis).data.reverse == ("q1",)
    assert unreversed.scales[0].models[1].loglik == approx(plain.scales[0].models[1].loglik, abs=1e-4)
    assert unreversed.cfa.latent[0].mean == approx(plain.cfa.latent[0].mean, abs=1e-4)
    assert mended.to_dict()["cfa"] == plain.to_dict()["cfa"]


def test_a_fixed_sd_costs_one_parameter(rng):
    frame = graded_data(rng, [400, 400], 5)
    free, fixed = (
        run(frame, irt={"anchors": ["q1", "q2"], "fixed_sd": sd}).scales[0].model("partial")
        for sd in ({}, {"g2": 0.65})
    )
    assert (fixed.n_parameters, fixed.latent[0].variance) == (free.n_parameters - 1, approx(0.65**2))
    assert fixed.loglik < free.loglik


def test_random_answering_dependence_and_a_second_dimension_are_found(rng):
    frame = graded_data(rng, [600, 600], 20)
    frame.iloc[:30, 1:] = rng.integers(1, 6, (30, 20))
    frame["q2"] = frame.q1.where(rng.random(1200) < 0.6, frame.q2)
    scale = run(frame, irt={"tests": []}).scales[0]
    assert scale.persons.flagged[:30].mean() > 0.85
    assert scale.persons.flagged[30:].mean() < 0.07
    assert [(pair.item, pair.other) for pair in scale.dependence if pair.flagged] == [("q1", "q2")]
    assert "dimension-doubtful" in codes(
        run(factor_data(rng, [600, 600], 8, 2, cuts=(-1, -0.3, 0.3, 1)), irt={})
    )


def test_several_scales_share_the_searchs_error_rate(rng):
    frame = factor_data(rng, [800, 800], 10, 2, cuts=(-1, -0.3, 0.3, 1), shifts=[1, *[0] * 9])
    assert run(frame, 2, irt={}).scales[0].search[0].threshold == approx(0.05 / (2 * 10))


def test_the_estimator_follows_the_data(rng):
    ratings = graded_data(rng, [200, 200], 5, 4, gaps=0.02)
    mixed = ratings.assign(q5=ratings.q5 + rng.normal(0, 0.3, 400))
    assert [(r.cfa.estimator, r.cfa.missing, bool(r.irt)) for r in map(run, (ratings, mixed))] == [
        ("WLSMV", "pairwise", True),
        ("WLSMV", "pairwise", False),
    ]
    assert "ordinal-as-continuous" in codes(run(mixed, cfa={"missing": "fiml"}))


def test_results_do_not_depend_on_earlier_clicks(rng):
    frame = factor_data(rng, [300] * 3, 5, shifts=[0.8, 0, 0, 0, 0], cuts=(-1, 0, 1))
    analysis, memory = analysis_of(frame, cfa={}, irt={}), Memory()
    table = from_frame(frame, analysis.data)
    for item in "q2", "q1", "q3":
        cfa = {"search": False, "free": [{"item": item, "kind": "loading"}]}
        clicked = analysis.changed(cfa=cfa, irt={"anchors": [own for own in item_names(5) if own != item]})
        analyse(analysis, table, memory=memory)
        recalled, fresh = analyse(clicked, table, memory=memory), analyse(clicked, table)
        assert recalled.to_dict()["cfa"] == fresh.to_dict()["cfa"]
        assert [test.g2 for test in recalled.scales[0].tests] == approx(
            [test.g2 for test in fresh.scales[0].tests], abs=1e-6
        )


def test_only_what_changed_is_refitted(rng):
    frame = factor_data(rng, [300, 300], 8, 2, cuts=(-1, -0.3, 0.3, 1))
    analysis, memory = analysis_of(frame, 2, cfa={}, irt={}), Memory()
    table = from_frame(frame, analysis.data)
    first = analyse(analysis, table, memory=memory)
    second = analyse(analysis.changed(irt={"anchors": ["q1", "q2"]}), table, memory=memory)
    assert second.cfa.models is first.cfa.models
    assert second.scales[1].models is first.scales[1].models
    assert second.scales[0].anchors == ("q1", "q2")
    edited = analysis.with_data(edits=[{"row": 1, "column": "q8", "value": ""}])
    assert (
        analyse(edited, table, memory=memory).to_dict()
        == samescale.run(edited, frame).to_dict()
        != first.to_dict()
    )


def test_the_examples_tell_their_stories(examples):
    flagged = {name: results.cfa.flagged for name, results in examples.items()}
    assert flagged == {
        "holzinger": ("lozenges", "addition"),
        "abilities": ("lozenges", "addition", "object_number"),
        "mood": ("distressed",),
        "battery": ("vocabulary", "names", "stories"),
        "wellbeing": ("rested_pre",),
        "countries": ("courts", "police", "press", "banks"),
    }
    assert examples["mood"].sample.sizes == [540, 598]
    assert "IQ points" in " ".join(examples["battery"].summary.comparable)


@pytest.mark.parametrize("cuts", [(), (-1, 0, 1)])
def test_a_factor_s_correlation_over_time(rng, cuts):
    """The simulated factors have the variance 1, of which 0.6 is stable."""
    results = run(occasion_data(rng, 4000, 8, 2, [0, 0.2, 0.4], cuts), 2)
    steps = [(row.factor, row.earlier, row.later) for row in results.cfa.stabilities]
    assert steps == [(factor, *pair) for factor in ("f1", "f2") for pair in (("t1", "t2"), ("t2", "t3"))]
    assert [row.r for row in results.cfa.stabilities] == approx([0.6] * 4, abs=0.04)


@pytest.mark.parametrize("seed", range(4))
def test_freeing_the_only_anchor_gives_the_baseline_model(seed):
    """So its score test has the df of that likelihood ratio: four parameters, less a mean and an SD."""
    frame = graded_data(np.random.default_rng(seed), [150, 200], 4, 4)
    (scale,) = run(frame, irt={"anchors": ["q1"]}).scales
    (test,), ratio = [own for own in scale.score_tests if own.model == "partial"], scale.models[-1].change
    assert test.df == ratio.df == 2 and test.score == approx(ratio.chi2, rel=0.1, abs=0.05)


def test_an_only_anchor_has_no_score_test_where_the_model_has_no_solution(rng):
    frame = graded_data(rng, [150, 200], 4, 4)
    (scale,) = run(frame.assign(q4=frame["q3"]), irt={"anchors": ["q1"]}).scales
    assert not scale.models[-1].admissible and np.isnan([test.score for test in scale.score_tests]).all()
