"""Bifactor models with weak specific factors have several peaks."""

import samescale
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
