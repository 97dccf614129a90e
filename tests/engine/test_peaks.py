"""Bifactor models with weak specific factors have several peaks, and so can tiny groups."""

import pytest

import samescale
from campaign import awkward_analysis
from peaks import NOTICEABLE, bifactor_case, losses
from samescale.methods.cfa.fitting import Fitter


def test_further_starts_at_every_step_find_no_higher_peak():
    assert max(losses(4)) < NOTICEABLE


def test_a_peak_that_a_later_step_finds_serves_the_step_before(monkeypatch):
    def is_solved():
        return all(model.admissible for model in samescale.run(*bifactor_case(62)).cfa.full)

    assert is_solved()
    monkeypatch.setattr(Fitter, "_replace_optimum", lambda *_: None)
    assert not is_solved()


@pytest.mark.parametrize("order", range(4))
def test_no_step_fits_better_than_the_one_before(order):
    """Simulated: 18 ratings in groups of 150, 20 and 20. From the usual start, one item of the last group ends
    on a lesser peak, which the metric model mostly leaves."""
    analysis, frame = awkward_analysis(28)
    cfa = samescale.run(analysis, frame.sample(frac=1, random_state=order)).cfa
    chi_squares = [model.chi2 for model in cfa.full if model.converged]
    assert chi_squares == sorted(chi_squares)
