"""The nodes over which a standard normal trait is integrated.

The trapezoidal rule is all but exact once its nodes lie closer than the narrowest posterior is wide: with
spacing h and a posterior SD s, its relative error is about exp(-2 pi^2 s^2 / h^2). A smooth change of variable
keeps that, so the nodes are evenly spaced in t from -1 to 1, with

    z = 6 (0.7 t + 0.3 t^5),    weight = density(z) dz/dt.

They thin out only beyond two SDs, where few people are. For the same error that takes 70% of the nodes.
"""

import numpy as np

from samescale.arrays import Array
from samescale.methods.irt.graded import SD, Items

REACH = 6.0  # in each group's own SDs
LINEAR = 0.7
MAX_NODES = 211
SPARE_NODES = 2  # for models whose slopes are a little steeper


def _trait(t: Array) -> tuple[Array, Array]:
    """z, and its spacing as a multiple of that at 0."""
    return REACH * (LINEAR * t + (1 - LINEAR) * t**5), 1 + 5 * (1 - LINEAR) / LINEAR * t**4


def nodes_and_weights(n_nodes: int) -> tuple[Array, Array]:
    z, stretch = _trait(np.linspace(-1, 1, n_nodes))
    weights = np.exp(-(z**2) / 2) * stretch
    return z, weights / weights.sum()


def nodes_needed(items: Items, values: Array) -> int:
    """At z = 0, h = 1.15 s gives an error of exp(-15). Further out the error counts for exp(-z^2 / 2) as many
    people, which allows a wider spacing. A steep item's curve needs close nodes too."""
    slopes, (z, stretch) = (
        np.abs(values[:, items.slopes] * values[:, SD, None]),
        _trait(np.linspace(-0.8, 0.8, 33)),
    )
    information = items.curves(values, z).information(slopes).sum(axis=1).max(axis=0)
    allowed = 1.15 / np.sqrt((1 + information) * (1 - z**2 / 30))
    spacing = min(0.4, (allowed / stretch).min(), 1.3 / slopes.max())
    return min(2 * int(np.ceil(REACH * LINEAR / spacing)) + 1, MAX_NODES)
