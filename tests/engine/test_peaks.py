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
def test_a_standard_error_of_nothing_does_not_rule_the_fit(order):
    """Simulated: 18 ratings in groups of 150, 20 and 20. One person of the last group endorsed q11, and is
    average on q2, so that the estimated standard error of that correlation is 0."""
    analysis, frame = awkward_analysis(28)
    results, shuffled = (
        samescale.run(analysis, own) for own in (frame, frame.sample(frac=1, random_state=order))
    )
    chi_squares = [model.chi2 for model in shuffled.cfa.full]
    assert chi_squares == sorted(chi_squares)
    assert chi_squares == pytest.approx([model.chi2 for model in results.cfa.full], abs=1e-4)
    assert any("q2 with q11 in g3" in notice.message for notice in shuffled.notices)
