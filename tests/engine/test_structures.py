"""Second-order factors, mixed items and groups over time, on simulated data with a known truth."""

import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from pytest import approx

import samescale
from generate import factor_data, item_names
from generate_structures import (
    rated,
    second_order_data,
    second_order_trial,
    structure_analysis,
    trial_data,
    under_g,
)
from helpers import codes
from samescale.data.description import describe
from samescale.data.files.labelled import from_frame
from samescale.data.selection import select
from samescale.estimation.ties import Ties
from samescale.methods.cfa.options import resolve
from samescale.methods.cfa.preparation import prepare
from samescale.model.table import OWN
from samescale.report.contents import build
from samescale.report.document import Table


def run(frame, n_factors=1, **tables):
    return samescale.run(structure_analysis(frame, n_factors, **tables), frame)


def second_order(frame, n_factors=4, **tables):
    return run(frame, n_factors, model=under_g(n_factors), **tables)


def biased(results):
    return {(row.item, row.group) for finding in results.findings for row in finding.biased}


def means(results):
    return [row.mean for finding in results.findings for row in finding.differences]


def tables_of(results):
    return [block for own in build(results).sections for block in own.blocks if isinstance(block, Table)]


@pytest.fixture
def shifted():
    return second_order_data(np.random.default_rng(1), [600, 600], factor_shifts=[0, 0.5, 0, 0])


@pytest.mark.parametrize("kind", ["groups", "over time", "mixed"])
def test_derivatives_with_second_order_loadings(rng, kind):
    frame = second_order_data(rng, [150, 150], 3)
    if kind == "over time":
        frame = second_order_trial(rng, 150, [[0, 0.2], [0, 0.5]])
    elif kind == "mixed":
        frame = rated(frame, ["q1", "q2", "q5", "q9"])
    analysis = structure_analysis(frame, 3, model=under_g(3), cfa={})
    sample = select(from_frame(frame, analysis.data), analysis)
    fitter, _ = prepare(sample, resolve(analysis.cfa, sample, describe(sample)))
    values, block = fitter.start + rng.normal(0, 0.02, fitter.start.shape), fitter.layout.block
    all_fixed = Ties(free=np.zeros(values.shape, dtype=bool), labels=np.full(values.shape, OWN))

    def at(moved):
        """Over time, with the residuals' covariances at their best."""
        point = fitter.estimator.evaluate(block, moved)
        return fitter.estimator.climb(block, point, all_fixed, tolerance=1e-19).point

    point = at(values)
    for direction in rng.standard_normal((4, *values.shape)):
        up, down = (at(values + step * direction) for step in (1e-6, -1e-6))
        assert (point.gradient * direction).sum() == approx((up.value - down.value) / 2e-6, abs=1e-3)
        if kind != "mixed":
            observed = fitter.estimator.curvature(block, point).for_errors
            assert np.matvec(observed, direction) == approx((down.gradient - up.gradient) / 2e-6, abs=1e-3)


def test_a_factor_that_is_biased_in_the_reference_is_found_there():
    rng = np.random.default_rng(1)
    results = second_order(second_order_data(rng, [600] * 3, factor_shifts=[0, 0.5, 0, 0], shifted=0))
    assert biased(results) == {("f2", "g1")}
    assert all(row.low < 0.4 < row.high for row in results.findings[0].differences)


def test_the_board_frees_a_first_order_factor_and_ties_it_again(shifted):
    def clicked(results):
        board = next(table for table in tables_of(results) if table.title.endswith("first-order factors"))
        column = [own.header for own in board.columns].index("First-order factor intercept")
        return samescale.run(board.actions[1, column].edit(results.analysis), shifted)

    searched = second_order(shifted, cfa={}, report={"supplement": True})
    tied = clicked(searched)
    assert tied.cfa.final_model.df == searched.cfa.final_model.df + 1
    assert tied.findings[0].outcome.value == "approximate"
    assert means(clicked(tied)) == approx(means(searched), abs=1e-4)


def test_a_first_order_factor_has_curves_that_show_its_bias(shifted):
    results = second_order(shifted, report={"supplement": True})
    board = next(table for table in tables_of(results) if table.title.endswith("first-order factors"))
    canvas = Figure()
    board.row_figure(1).draw(canvas)
    reference, other = (line.get_ydata() for line in canvas.axes[0].lines[:2])
    assert other - reference == approx(results.findings[0].biased[0].sds, abs=1e-6)


def test_the_board_does_not_depend_on_the_units_of_a_marker(shifted):
    def sizes(frame):
        return [cell.size for cell in second_order(frame).cfa.board if cell.item.startswith("f")]

    assert sizes(shifted.assign(q1=20 * shifted.q1)) == approx(sizes(shifted), abs=1e-3)


def test_a_reversed_first_item_does_not_turn_its_factor_round(shifted):
    plain, turned = second_order(shifted), second_order(shifted.assign(q1=-shifted.q1))
    assert means(turned) == approx(means(plain), abs=1e-4)
    loadings = [row for row in turned.cfa.final_model.parameters if row.kind.endswith("loading")]
    assert {row.item for row in loadings if row.standardised < 0} == {"q1"}


@pytest.mark.parametrize("group", ["g1", "g2"])
def test_a_marker_may_be_absent_in_a_group(group):
    frame = second_order_data(np.random.default_rng(1), [600, 600], per_factor=4)
    without = frame.assign(q1=frame.q1.mask(frame.group == group), q6=frame.q6.mask(frame.group == group))
    assert means(second_order(without))[:2] == approx([0.4, 0.24], abs=0.15)


def test_summary_statistics_give_the_results_of_the_raw_data(shifted):
    rows = []
    for group, own in shifted.groupby("group"):
        own, start = own.drop(columns="group"), {"group": group, "statistic": "cov", "item": None}
        rows += [start | {"statistic": "n", "q1": len(own)}, start | {"statistic": "mean", **own.mean()}]
        rows += [start | {"item": item, **covariances} for item, covariances in own.cov().items()]
    summary, raw = second_order(pd.DataFrame(rows), data={"summary": True}), second_order(shifted)
    assert biased(summary) == biased(raw) == {("f2", "g2")}
    assert means(summary) == approx(means(raw), abs=1e-4)


def test_a_negative_disturbance_costs_only_the_second_order_factor_its_result(rng):
    factors = rng.multivariate_normal([0, 0, 0], [[1, 0.7, 0.7], [0.7, 1, 0.3], [0.7, 0.3, 1]], 800)
    scores = 0.8 * np.repeat(factors, 3, axis=1) + rng.normal(0, 0.6, (800, 9))
    frame = pd.DataFrame(scores, columns=item_names(9)).assign(group=["g1", "g2"] * 400)
    results = second_order(frame, 3)
    cause, difference = results.summary.comparable[0], results.summary.difference[0]
    assert "disturbance variance of f1 is negative" in cause and "correlated factors" in cause
    assert difference == "For g, no difference can be given."
    assert means(results) == approx(means(run(frame, 3)), abs=0.005)


def test_two_factors_do_not_identify_a_second_order_one(rng):
    with pytest.raises(samescale.InputError, match="needs three factors under it"):
        second_order(second_order_data(rng, [200, 200], 2), 2)


def test_analyses_side_by_side_name_their_structures(shifted):
    analyses = {"correlated": run(shifted, 4), "second-order": second_order(shifted)}
    tables = samescale.compare(analyses)
    assert ["Second-order factors", "", "g"] in tables["What each analysis does"].to_numpy().tolist()
    assert not len(tables.get("Difference tests of nested models", ()))


def test_mixed_items_do_not_depend_on_the_units_of_the_continuous_ones(rng):
    frame = rated(factor_data(rng, [400, 400], 6, shifts=[0, 0, 0, 0, 0.7, 0]), item_names(4))
    plain, stretched = run(frame), run(frame.assign(q5=100 + 15 * frame.q5))
    assert plain.cfa.estimator == "WLSMV" and ("q5", "g2") in biased(plain)
    assert [own.change.chi2 for own in stretched.cfa.models[1:]] == approx(
        [own.change.chi2 for own in plain.cfa.models[1:]], abs=1e-3
    )


def test_a_model_without_a_scaled_statistic_says_why(rng, monkeypatch):
    frame = factor_data(rng, [100, 100], 5)
    assert "no-scaled-statistic" not in codes(run(frame, cfa={}))
    monkeypatch.setattr("samescale.methods.cfa.normal_theory.NormalTheory._expected_statistic", lambda *_: -1.0)
    assert "no-scaled-statistic" in codes(run(frame, cfa={}))


@pytest.fixture
def trial():
    return trial_data(np.random.default_rng(1), 200, 4, [[0, 0.1, 0.2], [0.1, 0.4, 0.7]])


def in_rows(trial):
    wide = trial.assign(id=np.arange(len(trial)))
    return pd.wide_to_long(wide, item_names(4), "id", "wave", sep="_", suffix=r"t\d").reset_index()


IN_ROWS = {"id": "id", "occasion": "wave"}
LAYOUTS = {
    "shuffled": lambda rows: rows.sample(frac=1, random_state=1),
    "group on one row": lambda rows: rows.assign(group=rows.group.where(rows.wave == "t3")),
    "numbered within groups": lambda rows: rows.assign(id=rows.id % 200),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_occasions_in_rows_give_the_results_of_columns(trial, layout):
    wide, long = run(trial), run(LAYOUTS[layout](in_rows(trial)), data=IN_ROWS)
    assert long.cfa.final_model.chi2 == approx(wide.cfa.final_model.chi2)
    assert [row.change for row in long.cfa.changes] == approx(
        [row.change for row in wide.cfa.changes], abs=1e-6
    )


def test_a_person_may_not_change_groups(trial):
    rows = in_rows(trial)
    rows.loc[(rows.id == 3) & (rows.wave == "t2"), "group"] = "g2"
    with pytest.raises(samescale.InputError, match="must stay in one group"):
        run(rows, data=IN_ROWS)


def test_no_id_and_no_rare_occasion_reaches_the_results(trial):
    rows = in_rows(trial)
    rows["id"] = "secret" + rows.id.astype(str)
    rows.loc[0, "wave"], rows.loc[rows.id == "secret5", "group"] = "secret wave", "secret group"
    results = run(rows, data=IN_ROWS | {"occasion_names": {"secret wave": "t1"}}, report={"supplement": True})
    assert "secret" not in json.dumps(results.to_dict()) + str([own.texts for own in tables_of(results)])


@pytest.mark.parametrize("structure", ["trial", "second-order"])
def test_every_table_has_a_cell_for_each_column(trial, shifted, structure):
    report = {"supplement": True, "details": True, "persons": True}
    results = run(trial, report=report) if structure == "trial" else second_order(shifted, report=report)
    for table in tables_of(results):
        assert {len(row) for row in table.rows} <= {len(table.columns)}, table.title
