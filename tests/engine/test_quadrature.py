"""The uneven nodes, against closed forms and a far finer even grid."""

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

import samescale
from campaign import awkward_analysis
from samescale.estimation.gaps import WEIGHTS, Z, mean_size
from samescale.estimation.quadrature import normal_nodes
from samescale.methods.irt.graded import Items
from samescale.methods.irt.nodes import MAX_NODES, SHARE, nodes_needed


def test_the_curves_nodes_give_moments_ogives_and_kinks():
    assert [WEIGHTS @ Z**power for power in range(5)] == approx([1, 0, 1, 0, 3], abs=1e-5)
    for slope, threshold in (0.5, 0), (2, 1), (5, 2.5), (5, -3.5):
        passing = special.ndtr(slope * (Z - threshold)) @ WEIGHTS
        assert passing == approx(special.ndtr(-slope * threshold / np.hypot(1, slope)), abs=1e-8)
    crossings = np.linspace(-4, 4, 61)
    exact = 2 * stats.norm.pdf(crossings) + crossings * (2 * special.ndtr(crossings) - 1)
    assert mean_size(Z - crossings[:, None]) == approx(exact, rel=3e-4)


@pytest.mark.parametrize(
    ("n_items", "slope", "centre"), [(5, 1.0, 0), (10, 2.0, 0), (8, 6.0, 1), (60, 2.5, 0), (30, 3.0, 2.5)]
)
def test_the_nodes_needed_give_the_likelihood(rng, n_items, slope, centre):
    """Simulated, from short and flat scales to long and steep ones whose thresholds lie in one tail."""
    slopes = slope * rng.uniform(0.8, 1.2, n_items)
    thresholds = centre + rng.normal(0, 0.3, (n_items, 1)) + np.array([-0.8, 0, 0.8])

    def at_least(z):
        passed = special.expit(slopes[:, None, None] * (z - thresholds[:, :, None]))
        return np.concatenate([np.ones_like(passed[:, :1]), passed, np.zeros_like(passed[:, :1])], axis=1)

    answers = (rng.random((n_items, 1, 1000)) < at_least(rng.normal(size=1000))[:, 1:4]).sum(axis=1)

    def logliks(z, weights):
        logs = np.log(np.maximum(-np.diff(at_least(z), axis=1), 1e-300))
        return special.logsumexp(sum(own[given] for own, given in zip(logs, answers)), b=weights, axis=1)

    values = np.concatenate([slopes, (-slopes[:, None] * thresholds).ravel(), [0, 1]])[None]
    n_nodes, fine = nodes_needed(Items(np.full(n_items, 4)), values), np.linspace(-8, 8, 801)
    exact = logliks(fine, stats.norm.pdf(fine) * 0.02)
    assert logliks(*normal_nodes(n_nodes, share=SHARE)).sum() == approx(exact.sum(), abs=2e-3)


@pytest.mark.parametrize("seed", [287, 524, 50118])
def test_a_slope_without_bound_does_not_settle_between_nodes(seed, monkeypatch):
    """Simulated: on few nodes the partial, the invariant or the baseline model seems to have a maximum."""
    analysis, frame = awkward_analysis(seed)

    def solved():
        results = samescale.run(analysis.changed(cfa=None, irt={"optional": True}), frame)
        return results.sample.groups, [model.admissible for model in results.scales[0].models]

    found = solved()
    monkeypatch.setattr("samescale.methods.irt.calibration.nodes_needed", lambda *_: MAX_NODES)
    assert found == solved()
