"""Which rows are people, and in which group or at which occasion. All data are simulated."""

import pickle

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import samescale
from generate import analysis_of, factor_data, occasion_data
from helpers import codes
from samescale import Analysis, InputError
from samescale.data.files.labelled import from_frame
from samescale.data.inspection import likely_groups
from samescale.data.levels import three_bands
from samescale.proposals import match_occasions

ITEMS = ["q1", "q2", "q3", "q4"]


@pytest.fixture
def frame(rng):
    return factor_data(rng, [120, 120], 4, cuts=(-1.2, -0.4, 0.4, 1.2))


def analysis(**data):
    return Analysis(data=data, model={"factors": {"f": ITEMS}}, cfa={"estimator": "ML", "search": False})


def sizes(frame, given=None, **data):
    sample = samescale.run(given or analysis(**{"group": "group", **data}), frame).sample
    return dict(zip(sample.groups, sample.sizes))


def answered(frame, given, asked, label):
    with pytest.raises(InputError, match=asked) as raised:
        samescale.run(given, frame)
    return next(remedy for remedy in raised.value.remedies if remedy.label.startswith(label)).edit(given)


def test_the_items_code_never_silently_removes_a_group(frame):
    frame["group"], given = np.repeat([6, 8, 10], 80), analysis(group="group", missing_codes=[8])
    assert list(sizes(frame, answered(frame, given, "8 is a missing code of the items", "It is real"))) == [
        "6",
        "8",
        "10",
    ]
    assert list(sizes(frame, answered(frame, given, "8 is a missing code", "Leave out 8"))) == ["6", "10"]
    frame["group"] = np.repeat([1, 2, 8], 80)
    assert "group-code-missing" in codes(samescale.run(given, frame))


@pytest.mark.parametrize("code", [9, 88, -7, "No answer"])
def test_a_code_is_never_silently_a_group(frame, code):
    frame["group"] = np.repeat(np.array([1, 2, code], dtype=object), 80)
    given = answered(frame, analysis(group="group"), f"{code} could be a group or a code", "Leave out")
    assert sizes(frame, given) == {"1": 80, "2": 80}
    assert given.data.missing_codes is None


def test_bands_start_at_their_cuts_and_cross_with_another_column(frame):
    frame["age"] = np.tile([18, 29.5, 30, 44, 45, 71], 40)
    assert sizes(frame, group="age", bands=[45, 30]) == {
        "below 30": 80,
        "30 to below 45": 80,
        "45 and over": 80,
    }
    assert sizes(frame, group=["group", "age"], bands=[30]) == {
        "g1, 30 and over": 80,
        "g1, below 30": 40,
        "g2, below 30": 40,
        "g2, 30 and over": 80,
    }


def test_a_number_offers_bands_and_its_code_is_in_none(frame, rng):
    frame["age"] = rng.integers(18, 80, 240)
    frame.loc[:4, "age"] = 999
    given = answered(frame, analysis(group="age"), "two groups|looks like an ID", "Cut at")
    assert sum(sizes(frame, answered(frame, given, "999 could be", "Leave out")).values()) == 235


def test_a_declared_code_never_silently_joins_a_band(frame, rng):
    frame["age"] = np.r_[rng.integers(18, 92, 230), [99] * 10]
    given = answered(
        frame, analysis(group="age", bands=[50], missing_codes=[99]), "99 is a missing code", "Leave out"
    )
    assert sum(sizes(frame, given).values()) == 230


def test_numbered_groups_are_called_by_their_column(frame, tmp_path):
    results = samescale.run(analysis(group="smoker"), frame.assign(smoker=np.repeat([0, 1], 120)))
    assert "in the smoker 1 group than in the smoker 0 group" in results.summary.difference[0]
    assert results.sample.groups == ("0", "1") and "groups-unnamed" in codes(results)


def test_likely_group_columns_come_first(frame, rng):
    frame = frame.assign(id=range(240), age=rng.integers(18, 80, 240), sex=np.tile([0, 1], 120))
    order = likely_groups(from_frame(frame[["id", *ITEMS, "age", "sex", "group"]], Analysis().data))
    assert order == ["sex", "group", "age", *ITEMS, "id"]


def test_a_filter_can_exclude_and_keeps_empty_cells_unless_told(frame):
    frame["site"] = np.tile(["north", "pilot", None, "north"], 60)
    for rule, n in (
        ({"exclude": ["pilot"]}, 90),
        ({"exclude": ["pilot", ""]}, 60),
        ({"keep": ["pilot", ""]}, 60),
    ):
        assert sizes(frame, filters=[{"column": "site", **rule}]) == {"g1": n, "g2": n}


def test_repeated_ids(frame):
    frame["who"] = [f"p{number}" for number in range(240)]
    twice = pd.concat([frame, frame[10:15].assign(q1=1)], ignore_index=True)
    given = analysis(group="group", id="who")
    first = samescale.run(
        answered(twice, given, "5 IDs .* p10 .rows 11 and 241", "Use each one's first"), twice
    )
    assert_array_equal(np.vstack(first.sample.responses), frame[ITEMS])
    assert (
        samescale.run(given.with_data(repeated_ids="last"), twice).sample.responses[0][-5:, 0].tolist()
        == [1] * 5
    )
    assert sizes(twice, given.with_data(repeated_ids="keep"))["g1"] == 125
    assert "ids-repeat" in codes(samescale.run(analysis(group="group"), twice.rename(columns={"who": "ID"})))


@pytest.fixture
def waves(rng):
    """Wide data with some people missing at one occasion, and the same with a row for each, shuffled."""
    wide = occasion_data(rng, 150, 4, 1, [0, 0.3])
    wide.iloc[:9, :4] = wide.iloc[140:, 4:] = np.nan
    parts = [
        wide.iloc[:, start : start + 4].set_axis(ITEMS, axis=1).assign(id=range(150), time=time).dropna()
        for start, time in ((0, "pre"), (4, "post"))
    ]
    return wide, pd.concat(parts).sample(frac=1, random_state=1, ignore_index=True)


def test_the_same_ids_in_two_groups_offer_occasions_and_those_fit_as_wide_data_do(waves):
    wide, rows = waves
    expected = samescale.run(analysis_of(wide, cfa={"estimator": "ML", "search": False}), wide).cfa
    given = answered(rows, analysis(group="time", id="id"), "several occasions", "Compare them as occasions")
    answers = rows.melt(["id", "time"], var_name="question", value_name="reply")
    for results in (
        samescale.run(given, rows),
        samescale.run(given.with_data(long={"item": "question", "answer": "reply"}), answers),
    ):
        assert (results.sample.groups, results.sample.sizes) == (("pre", "post"), [141, 140])
        assert [model.chi2 for model in results.cfa.models] == pytest.approx(
            [model.chi2 for model in expected.models], abs=1e-3
        )


def test_one_row_per_answer(frame, tmp_path):
    answers = frame.assign(id=range(240)).melt(["id", "group"]).assign(seconds=range(960)).drop(index=245)
    answers.loc[100:200, "variable"] = "Q1"
    answers.to_csv(tmp_path / "a.csv", index=False)
    given = analysis(
        file=tmp_path / "a.csv", group="group", id="id", long={"item": "variable", "answer": "value"}
    )
    frame.loc[5, "q2"] = np.nan
    assert_array_equal(np.vstack(samescale.run(given).sample.responses), frame[ITEMS])
    answers.loc[700, "value"] = 99
    with pytest.raises(InputError, match='column "q3", row 700 of'):
        samescale.run(given, answers)
    with pytest.raises(InputError, match='0 answers "q1" a second time in row 960'):
        samescale.run(given, pd.concat([answers, answers[:1]]))


def test_long_ids_stay_distinct_in_the_excel_export(frame, tmp_path):
    frame["id"] = 123456789012345000 + np.arange(240)
    samescale.export(samescale.run(analysis(group="group", id="id"), frame), tmp_path / "r.xlsx")
    assert [cell.value for cell in openpyxl.load_workbook(tmp_path / "r.xlsx")["People"]["C"][1:]] == list(
        map(str, frame.id)
    )


def test_occasions_are_matched_by_a_year_after_the_items_number():
    first, second = ([f"V{item}.{year}" for item in (1, 2, 3)] for year in (2004, 2006))
    assert match_occasions(first, [*first, *second]) == {"2004": first, "2006": second}


def test_a_column_is_suggested_by_its_beginning(frame):
    with pytest.raises(InputError, match='Did you mean "Sex: what were you registered as at birth"'):
        sizes(
            frame.rename(columns={"group": "Sex: what were you registered as at birth"}).assign(six=1),
            group="sex",
        )


@pytest.mark.parametrize(("low", "step"), [(2001, 1), (1996, 1), (0, 0.001), (20_000, 3137), (-6, 1)])
def test_three_bands_are_of_like_size_wherever_the_numbers_lie(low, step):
    numbers = low + step * np.repeat(np.arange(12.0), 50)
    sizes = np.bincount(np.searchsorted(three_bands(numbers), numbers, side="right"))
    assert len(sizes) == 3
    assert sizes.min() >= 150


def test_results_that_offer_a_survey_design_can_be_pickled(frame, rng):
    frame["weight"] = rng.lognormal(0, 0.3, len(frame))
    results = samescale.run(analysis(group="group"), frame)
    assert any(remedy.label == "Use the design" for notice in results.notices for remedy in notice.remedies)
    assert pickle.loads(pickle.dumps(results)).to_dict() == results.to_dict()
