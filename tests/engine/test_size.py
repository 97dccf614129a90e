"""A CFA that would not fit in memory is refused before it starts."""

import tracemalloc

import pytest

from generate import analysis_of, factor_data, occasion_data
from helpers import codes, run
from samescale import InputError
from samescale.data.description import describe
from samescale.data.files.labelled import from_frame
from samescale.data.selection import select
from samescale.methods.cfa.size import bytes_needed

FOUR = (-1.0, 0.0, 1.0)


@pytest.mark.parametrize("cuts", [(), FOUR])
@pytest.mark.parametrize("over_time", [False, True])
def test_the_estimate_is_near_the_real_peak(rng, cuts, over_time):
    if over_time:
        frame = occasion_data(rng, 400, 8, 1, [0.0] * 8, cuts)
    else:
        frame = factor_data(rng, [300] * 8, 30 if cuts else 60, 1, cuts=cuts)
    analysis = analysis_of(frame)
    sample = select(from_frame(frame, analysis.data), analysis)
    estimate = bytes_needed(sample, describe(sample), ordinal=bool(cuts))
    tracemalloc.start()
    run(frame, cfa={})
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert 0.4 < peak / estimate < 2.5


def test_a_model_beyond_the_limit_is_refused_with_what_to_do(rng):
    with pytest.raises(InputError, match=r"would need about \d+ GB.*fewer occasions"):
        run(occasion_data(rng, 100, 25, 1, [0.0] * 30))


def test_the_default_falls_back_on_mlr_where_only_wlsmv_is_too_large(rng, monkeypatch):
    monkeypatch.setattr("samescale.methods.cfa.options.MOST_BYTES", 1)
    results = run(factor_data(rng, [300, 300], 5, cuts=FOUR), cfa={})
    assert results.cfa.estimator == "MLR" and "ordinal-as-continuous" in codes(results)
