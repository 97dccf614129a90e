"""How many nodes a calibration needs (estimation/quadrature.py).

With a spacing h and a posterior SD s, a pattern's likelihood has a relative error of about
exp(-2 pi^2 s^2 / h^2).
"""

import numpy as np

from samescale.arrays import Array
from samescale.estimation.quadrature import REACH, spread
from samescale.methods.irt.graded import SD, Items

SHARE = 0.7  # of an even grid's nodes; with fewer, the tails would have most of the error
MAX_NODES = 211
SPARE_NODES = 2  # for models whose slopes are a little steeper
LEEWAY = 1.5  # a model may need this many times the nodes: its error is then exp(-10) and not exp(-15)


class TooFewNodes(Exception):
    """Nodes that are too few for a slope can give it a maximum that it does not have."""


def nodes_needed(items: Items, values: Array) -> int:
    """At z = 0, h = 1.15 s gives an error of exp(-15). Further out the error counts for exp(-z^2 / 2) as many
    people, which allows a wider spacing. A steep item's curve needs close nodes too."""
    slopes = np.abs(values[:, items.slopes] * values[:, SD, None])
    z, stretch = spread(np.linspace(-0.8, 0.8, 33), share=SHARE)
    information = items.curves(values, z).information(slopes).sum(axis=1).max(axis=0)
    allowed = 1.15 / np.sqrt((1 + information) * (1 - z**2 / 30))
    spacing = min(0.4, (allowed / stretch).min(), 1.3 / slopes.max())
    return min(2 * int(np.ceil(REACH * SHARE / spacing)) + 1, MAX_NODES)
