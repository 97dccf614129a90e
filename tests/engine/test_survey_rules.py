"""What a survey design must and must not change, and the rules for its odd cases."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import samescale
from helpers import codes, write_up
from samescale.estimation.hypotheses import ChiSquare
from samescale.estimation.reference import Reference
from samescale.messages import InputError
from samescale.report.contents import build
from samescale.report.document import Paragraph
from surveys import DESIGN, group_sample, occasion_sample, survey_analysis

EVERY_METHOD = pytest.mark.parametrize("study", ["MLR", "FIML", "WLSMV", "GRM", "MLR, occasions"])


def sample(study="MLR", clusters=32):
    rng = np.random.default_rng(5)
    if "occasions" in study:
        return occasion_sample(rng, study, clusters).reset_index(drop=True)
    return group_sample(rng, study, clusters, across=True)


def run(frame, study="MLR", keys=DESIGN, data=None, **tables):
    analysis = survey_analysis(study, **{key: key for key in keys})
    analysis["data"] |= data or {}
    return samescale.run(analysis | tables, frame)


def numbers(value, path=""):
    if isinstance(value, dict | list):
        for key, own in value.items() if isinstance(value, dict) else enumerate(value):
            yield from numbers(own, f"{path}.{key}")
    elif isinstance(value, float):
        yield path, value


def figures(results):
    return dict(numbers(results.to_dict()))


def difference(results):
    return results.findings[0].differences[0]


def notice(results, code):
    return next(own for own in results.notices if own.code == code)


@EVERY_METHOD
def test_the_scale_of_the_weights_changes_nothing(study):
    frame = sample(study)
    scaled = run(frame.assign(weight=frame["weight"] * 2.0**30 / 3), study)
    assert figures(scaled) == approx(figures(run(frame, study)), rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("study", ["MLR", "FIML", "WLSMV", "MLR, occasions"])
def test_equal_weights_with_one_person_a_cluster_are_the_simple_robust_analysis(study):
    frame = sample(study).drop(columns=list(DESIGN))
    designed = figures(run(frame.assign(weight=3, cluster=frame.index), study, ["weight", "cluster"]))
    shared = {path: value for path, value in designed.items() if not path.startswith(".survey")}
    simple = figures(run(frame, study, []))
    assert any(path.endswith("mean_se") for path in shared) and any("chi2_scaled" in path for path in shared)
    assert shared == approx({path: simple[path] for path in shared}, rel=1e-6, abs=1e-8)


@pytest.mark.parametrize("study", ["MLR", "FIML", "GRM"])
def test_whole_weights_give_the_estimates_of_repeated_rows(study, rng):
    """Both groups get the same weights, since those are scaled in each group. WLSMV is no likelihood: the
    weights of its fit function are the statistics' variances, which repeated rows understate."""
    frame = sample(study).groupby("group").head(300).assign(weight=np.tile(rng.integers(1, 5, 300), 2))
    weighted, repeated = (
        run(frame, study, ["weight"]),
        run(frame.loc[frame.index.repeat(frame["weight"])], study, []),
    )
    (ours,), (theirs,) = (results.evidence[0].unadjusted for results in (weighted, repeated))
    assert (ours.mean, ours.variance) == approx((theirs.mean, theirs.variance), abs=1e-4)
    assert ours.mean_se > 1.4 * theirs.mean_se
    for name in "means", "correlations":
        assert getattr(weighted.description, name) == approx(getattr(repeated.description, name))
    assert weighted.description.alpha(tuple(range(6))) == approx(
        repeated.description.alpha(tuple(range(6))), abs=1e-3
    )


def test_filtering_keeps_the_clusters_that_it_empties():
    frame = sample().assign(age=lambda own: np.where(own["cluster"] % 3, 40, 10))
    filtered = run(frame, data={"filters": [{"column": "age", "minimum": 18}]})
    zeroed = run(frame.assign(weight=frame["weight"] * (frame["age"] > 18)))
    deleted = run(frame[frame["age"] > 18])
    assert len(filtered.sample.survey.strata) == 32 > len(deleted.sample.survey.strata)
    assert difference(filtered).mean == approx(difference(deleted).mean)
    assert difference(filtered).se == approx(difference(zeroed).se)
    assert difference(filtered).se != approx(difference(deleted).se, rel=1e-3)


def test_a_cluster_is_counted_within_its_stratum():
    frame = sample()
    renumbered = frame.assign(cluster=frame["cluster"] - frame.groupby("stratum")["cluster"].transform("min"))
    assert figures(run(renumbered)) == approx(figures(run(frame)))


def test_a_stratum_with_one_cluster_is_reported():
    frame = sample()
    results = run(frame.assign(stratum=frame["stratum"].mask(frame["cluster"] == 0, 9)))
    assert (results.survey.strata, results.survey.single_cluster_strata, results.survey.df) == (5, 1, 28)
    assert "single-cluster-strata" in codes(results)
    assert "In 1 stratum with a single cluster" in write_up(results)


@pytest.mark.parametrize(
    ("column", "value", "code", "reason"),
    [
        ("weight", np.nan, "rows-without-weight", "with no weight"),
        ("weight", 0, "rows-of-zero-weight", "with a weight of 0"),
        ("cluster", np.nan, "rows-without-cluster", "with no cluster"),
        ("stratum", np.nan, "rows-without-cluster", "with no cluster"),
    ],
)
def test_rows_outside_the_design_are_left_out_and_counted(column, value, code, reason):
    frame = sample()
    results = run(frame.assign(**{column: frame[column].mask(frame.index < 3, value)}))
    assert notice(results, code).n_rows == 3 and reason in write_up(results)
    assert difference(results).se == approx(difference(run(frame[3:])).se)


@pytest.mark.parametrize("value", [-9, "refused", np.inf])
def test_an_impossible_weight_is_a_question_that_one_click_answers(value):
    frame = sample().astype({"weight": object})
    frame.loc[2, "weight"] = value
    with pytest.raises(InputError, match="A weight must be a number of 0 or more") as raised:
        run(frame)
    mended = raised.value.remedies[0].edit(samescale.Analysis(**survey_analysis("MLR", **DESIGN)))
    assert samescale.run(mended, frame).sample.n_people == len(frame) - 1


def test_extreme_weights_are_a_caution_and_then_a_fault():
    frame = sample()
    assert "weights-unequal" not in codes(run(frame))
    assert "weights-unequal" in codes(run(frame.assign(weight=np.where(frame.index % 12, 1, 30))))
    with pytest.raises(InputError, match="count like 1") as raised:
        run(frame.assign(weight=frame["weight"].mask(frame.index == 7, 99999)))
    assert raised.value.remedies[0].row == 7


def test_a_group_without_weights_is_explained():
    frame = sample()
    with pytest.raises(InputError, match="rows had no weight"):
        run(frame.assign(weight=frame["weight"].where(frame["group"] == "g1")))


def test_a_group_that_is_one_cluster_is_refused():
    with pytest.raises(InputError, match="in one cluster"):
        run(sample(), keys=[], data={"cluster": "group"})


def test_cluster_numbers_that_start_again_in_each_group_get_a_notice():
    frame = sample()
    assert notice(run(frame), "clusters-across-groups").message.startswith("32 clusters hold")
    as_told = run(frame, keys=["cluster"], data={"stratum": "group"})
    frame["cluster"] = frame["group"] + frame["cluster"].astype(str)
    renumbered = run(frame, keys=["cluster"], data={"stratum": "group"})
    assert "clusters-across-groups" not in {own.code for own in (*as_told.notices, *renumbered.notices)}
    assert difference(as_told).se == approx(difference(renumbered).se)


def test_plain_ml_is_refused():
    with pytest.raises(InputError, match="Plain ML cannot"):
        run(sample(), cfa={"estimator": "ML"})


def test_few_clusters_get_t_and_a_caution():
    results = run(sample(clusters=12))
    latent = results.cfa.latent[0]
    assert (latent.mean_high - latent.mean) / latent.mean_se == approx(2.306, abs=1e-3)  # t(8)
    assert notice(results, "few-clusters").is_warning and "With so few clusters" in write_up(results)
    configural, metric = results.cfa.full[:2]
    assert configural.df > 8 and np.isnan([configural.p_scaled, configural.rmsea_scaled_high]).all()
    assert configural.cfi_scaled > 0.9 and metric.change.valid
    assert difference(results).df <= 8


def test_more_people_are_needed_than_the_few_clusters_hold():
    frame = sample()
    results = run(frame.assign(cluster=frame["cluster"] % 2), keys=["weight", "cluster"])
    assert results.findings[0].precision.people_needed > max(results.sample.sizes)
    assert "in clusters of the present size" in " ".join(
        block.text for block in build(results).section("summary").blocks if isinstance(block, Paragraph)
    )


def test_a_bias_in_a_group_with_few_of_the_clusters_is_found(rng):
    """Unless its scores are centred, the group's score statistic cannot exceed its number of clusters."""
    frame = group_sample(rng, "MLR", 12, across=False, n_groups=8)
    frame.loc[frame["group"] == "g4", "q3"] += 0.8
    (finding,) = run(frame, keys=["weight", "cluster"]).findings
    assert [(row.item, row.group) for row in finding.biased] == [("q3", "g4")]


def test_occasions_in_rows_keep_each_persons_design():
    wide = sample("MLR, occasions")
    waves = [
        wide.filter(like=f"_{wave}").rename(columns=lambda name: name[:2]).assign(id=wide.index, wave=wave)
        for wave in ("t1", "t2")
    ]
    rows = pd.concat([waves[0], waves[1].join(wide[list(DESIGN)])]).sample(frac=1, random_state=1)
    results = run(rows, data={"group": None, "reference": "t1", "id": "id", "occasion": "wave"})
    expected = difference(run(wide, "MLR, occasions"))
    assert (difference(results).mean, difference(results).se) == approx((expected.mean, expected.se), abs=1e-5)
    assert "design-varies" not in codes(results)


def test_the_test_between_two_graded_models_is_scaled():
    frame = sample("GRM")
    items = [f"q{number}" for number in range(1, 7)]
    tied, freer = (run(frame, "GRM", irt={"anchors": anchors}) for anchors in (items, [items[0], *items[2:]]))
    found = samescale.compare({"tied": tied, "freer": freer})["Difference tests of nested models"]
    own = next(test for test in tied.scales[0].tests if (test.item, test.scheme) == ("q2", "all-others"))
    assert list(found["Δχ²"]) == approx([own.g2], abs=0.02) and list(found["p"]) == approx([own.p], abs=0.005)
    assert own.g2 != approx(2 * (freer.scales[0].partial.loglik - tied.scales[0].partial.loglik), rel=0.05)


def offered(frame, **data):
    results = run(frame, keys=[], data=data)
    assert bool(results.survey) == bool(data.keys() & DESIGN.keys())  # nothing is applied unasked
    return next((own for own in results.notices if own.code == "design-offered"), None)


@pytest.mark.parametrize(
    "names",
    [
        ("weight", "cluster", "stratum"),
        ("W_FSTUWT", "CNTSCHID", "STRATUM"),
        ("WTMEC2YR", "SDMVPSU", "SDMVSTRA"),
    ],
)
def test_a_design_is_offered_until_it_is_answered(names):
    frame = sample().rename(columns=dict(zip(DESIGN, names)))
    plain = samescale.Analysis(**survey_analysis("MLR"))
    used, declined = (remedy.edit(plain) for remedy in offered(frame).remedies)
    assert (used.data.weight, used.data.cluster, used.data.stratum) == names
    assert not any("design-offered" in codes(samescale.run(analysis, frame)) for analysis in (used, declined))


def test_a_weight_alone_does_not_end_the_offer_of_the_clusters():
    message = offered(sample(), weight="weight").message
    assert '"cluster" may hold clusters' in message and "weights" not in message


@pytest.mark.parametrize("name", ["weight", "wt", "birth_weight"])
def test_a_bodys_weight_and_a_few_sites_are_not_offered(rng, name):
    frame = sample().drop(columns=list(DESIGN))
    assert not offered(frame.assign(**{name: rng.normal(75, 12, len(frame))}, site=frame.index % 3))


def test_no_test_of_an_item_inverts_the_variance_from_too_few_clusters():
    """An item has four parameters, and the groups three clusters and two."""
    frame = group_sample(np.random.default_rng(5), "GRM", 32, across=False)
    frame["cluster"] = frame["group"] + (frame["cluster"] % 3).astype(str)
    results = run(frame[frame["cluster"] != "g22"], "GRM", ["cluster"], irt={"anchors": ["q1", "q2"]})
    (scale,) = results.scales
    assert any("the survey design allows is not made" in table.note for table in build(results).tables)
    assert scale.score_tests and all(np.isnan([test.score, test.p]).all() for test in scale.score_tests)
    free = [row for row in scale.departures if row.free]
    of_mean_gaps = [2 * stats.t.sf(abs(row.points / row.se), row.df) for row in free]
    assert len(free) == 4 and [row.p for row in free] == approx(of_mean_gaps)


@pytest.mark.parametrize("statistic", [-1e14, 1e14])
def test_a_statistic_from_a_singular_variance_is_withheld_whatever_its_sign(statistic):
    test = Reference.with_df(7).wald(ChiSquare.of(statistic, 8), 7)
    assert np.isnan([test.chi2, test.p]).all() and "only 7" in test.reason
