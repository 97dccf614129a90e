"""ML over time, with the residuals' covariances between occasions profiled out."""

import numpy as np
from pytest import approx

from generate import occasion_data
from helpers import run


def test_an_item_that_nobody_answered_on_both_of_two_occasions(rng):
    frame = occasion_data(rng, 2000, 5, 1, [0.0, 0.2, 0.4])
    whole = run(frame, cfa={"estimator": "ML"}).cfa
    frame.loc[:999, "q2_t1"] = frame.loc[1000:, "q2_t3"] = np.nan
    apart = run(frame, cfa={"estimator": "ML"}).cfa
    assert all(model.admissible for model in apart.models)
    assert apart.configural.n_parameters == whole.configural.n_parameters - 1
    assert apart.configural.df == whole.configural.df
    assert [row.mean for row in apart.latent] == approx([row.mean for row in whole.latent], abs=0.02)
