"""ML over time, with the residuals' covariances between occasions profiled out."""

import numpy as np
import pytest
from pytest import approx

from generate import factor_data, occasion_data
from helpers import run
from samescale import InputError


def test_an_item_that_nobody_answered_on_both_of_two_occasions(rng):
    frame = occasion_data(rng, 2000, 5, 1, [0.0, 0.2, 0.4])
    whole = run(frame, cfa={"estimator": "ML"}).cfa
    frame.loc[:999, "q2_t1"] = frame.loc[1000:, "q2_t3"] = np.nan
    apart = run(frame, cfa={"estimator": "ML"}).cfa
    assert all(model.admissible for model in apart.models)
    assert apart.configural.n_parameters == whole.configural.n_parameters - 1
    assert apart.configural.df == whole.configural.df
    assert [row.mean for row in apart.latent] == approx([row.mean for row in whole.latent], abs=0.02)


@pytest.mark.parametrize("cuts", [(), (-0.5, 0.5)])
@pytest.mark.parametrize("n_linked_by_one_item", [0, 100])
def test_two_occasions_that_share_no_people_are_named(rng, cuts, n_linked_by_one_item):
    whole = occasion_data(rng, 600, 4, 1, [0.0, 0.2, 0.4], cuts)
    frame, linked = whole.copy(), whole.index[:n_linked_by_one_item]
    first, last = whole.filter(like="_t1").columns, whole.filter(like="_t3").columns
    frame.loc[:299, first] = frame.loc[300:, last] = frame.loc[linked, last] = np.nan
    frame.loc[linked, ["q1_t1", "q1_t3"]] = whole.loc[linked, ["q1_t1", "q1_t3"]]
    with pytest.raises(InputError, match=r"both .* at t1 and .* at t3"):
        run(frame)


def test_two_factors_that_nobody_answered_together_are_named(rng):
    frame = factor_data(rng, [400, 400], 8, 2)
    frame.iloc[::2, 1:5] = frame.iloc[1::2, 5:] = np.nan
    with pytest.raises(InputError, match=r'items of both "f1" and "f2" in the g1'):
        run(frame, 2)
