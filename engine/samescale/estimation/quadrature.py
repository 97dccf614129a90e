"""Nodes for integrating over a standard normal trait.

The trapezoidal rule is all but exact for a smooth function, and a smooth change of variable keeps that. So the
nodes are evenly spaced in t from -1 to 1, with

    z = 6 (c t + (1 - c) t^5),    weight = density(z) dz/dt.

They thin out beyond about two SDs, where few people are. For the same spacing at 0, that takes a share c of the
nodes of an even grid.
"""

import numpy as np

from samescale.arrays import Array

REACH = 6.0


def spread(t: Array, *, share: float) -> tuple[Array, Array]:
    """z, and its spacing as a multiple of that at 0."""
    return REACH * (share * t + (1 - share) * t**5), 1 + 5 * (1 - share) / share * t**4


def normal_nodes(n_nodes: int, *, share: float) -> tuple[Array, Array]:
    """z and the weights, which sum to 1."""
    z, stretch = spread(np.linspace(-1, 1, n_nodes), share=share)
    weights = np.exp(-(z**2) / 2) * stretch
    return z, weights / weights.sum()
