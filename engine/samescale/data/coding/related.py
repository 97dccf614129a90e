"""Which items go together, among those that no factor has sorted yet.

The checks in standing.py read a person's level from an item's fellows, and so need items of one trait.
"""

import numpy as np

from samescale.arrays import Array

RELATED = 0.25  # the least mean absolute correlation between two sets of items, for them to join


def related_items(answers: Array, unit: Array) -> list[list[int]]:
    """The columns of (cases, items) `answers` in sets, by average linkage."""
    closeness = _closeness(answers, unit)
    np.fill_diagonal(closeness, -np.inf)
    sets = [[column] for column in range(answers.shape[1])]
    while closeness.max() >= RELATED:
        kept, joining = divmod(int(closeness.argmax()), len(sets))
        sizes = np.array([len(sets[kept]), len(sets[joining])])
        closeness[kept] = closeness[:, kept] = (sizes[:, None] * closeness[[kept, joining]]).sum(
            0
        ) / sizes.sum()
        closeness[joining] = closeness[:, joining] = -np.inf
        sets[kept], sets[joining] = sorted(sets[kept] + sets[joining]), []
    return [members for members in sets if members]


def _closeness(answers: Array, unit: Array) -> Array:
    """(items, items) the size of the rank correlations within the units, beyond chance. Ranks keep a stray code
    from swamping them, and sizes keep an item with its fellows though one unit scored it backwards."""
    ranks = answers.copy(order="F")
    for own in ranks.T:
        given = ~np.isnan(own)
        _, positions, counts = np.unique(own[given], return_inverse=True, return_counts=True)
        own[given] = (np.cumsum(counts) - counts / 2)[positions]
    total, people = np.zeros((2, answers.shape[1], answers.shape[1]))
    for own in (ranks[unit == which] for which in np.unique(unit)):
        given = (~np.isnan(own)).astype(float)
        centred = np.nan_to_num(own - np.nansum(own, axis=0) / np.maximum(given.sum(axis=0), 1))
        squares, pairs = (centred**2).T @ given, given.T @ given
        total += (pairs - 1) * (centred.T @ centred) ** 2 / np.maximum(squares * squares.T, 1e-300) - (
            pairs > 1
        )
        people += np.maximum(pairs - 1, 0)
    return np.sqrt(np.maximum(total, 0) / np.maximum(people, 1))
