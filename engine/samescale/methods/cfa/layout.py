"""Where the rows of the parameter table lie among the slots that are fitted.

Groups are independent, so each is a block. Occasions share their people, so together they are one wide
block, which also holds the factors' covariances between them. Those are always free, and are the only slots
outside the table. The residuals' covariances between them have no slots: each estimator takes them out in its
own way (lagged.py, least_squares.py). Everything after fitting works on units, and need not know which kind
they are.
"""

from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from samescale.arrays import Array
from samescale.data.design import Design
from samescale.estimation.ties import Ties
from samescale.methods.cfa.structure import Structure
from samescale.model.parameters import Kind, Place
from samescale.model.table import ParameterTable

MANY_CELLS = 500_000
VERY_MANY_CELLS = 5_000_000


class LaggedCovariance(NamedTuple):
    """Between two residuals, or two factors, on different occasions. Each side is (occasion, index)."""

    kind: Kind
    first: tuple[int, int]
    second: tuple[int, int]


def _structure(design: Design, n_thresholds: tuple[int, ...], n_occasions: int) -> Structure:
    """The design once for each occasion. A disturbance covaries with its own on other occasions, and so does a
    factor that covaries with no other."""
    n_items, n_latents = len(design.items), len(design.latents)
    items, latents = range(0, n_occasions * n_items, n_items), range(0, n_occasions * n_latents, n_latents)
    covarying = set(design.covarying)
    return Structure(
        members=[
            [start + item for item in members]
            for start in items
            for members in (*design.members, *[()] * len(design.higher))
        ],
        pairs=[(start + i, start + j) for start in items for i, j in design.pairs],
        n_thresholds=n_thresholds * n_occasions,
        factor_pairs=[
            (j, k)
            for j, k in combinations(range(n_occasions * n_latents), 2)
            if j % n_latents == k % n_latents or {j % n_latents, k % n_latents} <= covarying
        ],
        higher_loadings=[
            (start + factor, start + higher)
            for start in latents
            for higher, members in enumerate(design.higher_members, len(design.factors))
            for factor in members
        ],
    )


class Layout:
    def __init__(
        self, design: Design, *, received: Array, n_occasions: int, n_thresholds: tuple[int, ...]
    ) -> None:
        """`received` (units, items) says who answered which item. A continuous item has 0 thresholds."""
        self.design, self.received = design, received
        self.n_occasions, self.n_thresholds = n_occasions, n_thresholds
        self.n_units = len(received)
        self.n_blocks = self.n_units // n_occasions
        self.unit = self.block = _structure(design, n_thresholds, 1)
        in_block = np.arange(self.unit.size)[None]
        if n_occasions > 1:
            self.block = _structure(design, n_thresholds, n_occasions)
            in_block = np.array(
                [
                    [self.block.position[self._at(place, t)] for place in self.unit.places]
                    for t in range(n_occasions)
                ]
            )
        self.slots = np.vstack([block * self.block.size + in_block for block in range(self.n_blocks)])
        answered, span = received.reshape(self.n_blocks, -1), self.block.span[Kind.RESIDUAL_COVARIANCE]
        self.exists = np.ones((self.n_blocks, self.block.size), dtype=bool)
        self.exists[:, span] = answered[:, self.block.rows[span]] & answered[:, self.block.columns[span]]

    @property
    def n_cells(self) -> int:
        """In one information matrix."""
        return self.exists.size * self.block.size

    @property
    def is_large(self) -> bool:
        """Its fits keep their matrices no longer than they are needed."""
        return self.n_cells > MANY_CELLS

    @property
    def is_very_large(self) -> bool:
        """It never holds more matrices to save time."""
        return self.n_cells > VERY_MANY_CELLS

    @cached_property
    def upper(self) -> Structure:
        """The second-order part of a unit, in the order of `unit.upper`."""
        parameters = self.unit.upper.parameters
        items, factors = parameters.cells(parameters.span[Kind.LOADING])
        return Structure(
            members=[items[factors == factor].tolist() for factor in range(parameters.n_factors)],
            pairs=(),
            n_thresholds=[0] * parameters.n_items,
            factor_pairs=list(zip(*parameters.cells(parameters.span[Kind.COVARIANCE]))),
        )

    def _at(self, place: Place, occasion: int) -> Place:
        item, factor = occasion * self.unit.n_items, occasion * self.unit.n_factors
        row_shift, column_shift = {
            Kind.LOADING: (item, factor),
            Kind.INTERCEPT: (item, 0),
            Kind.THRESHOLD: (item, 0),
            Kind.RESIDUAL: (item, item),
            Kind.RESIDUAL_COVARIANCE: (item, item),
            Kind.MEAN: (factor, 0),
            Kind.VARIANCE: (factor, factor),
            Kind.COVARIANCE: (factor, factor),
            Kind.HIGHER_LOADING: (factor, factor),
        }[place.kind]
        return Place(kind=place.kind, row=place.row + row_shift, column=place.column + column_shift)

    def lagged_covariances(self) -> list[LaggedCovariance]:
        answered: Array = np.all(self.received.reshape(self.n_blocks, self.n_occasions, -1), axis=0)
        n_factors = self.unit.n_factors
        lagged = [
            LaggedCovariance(Kind.RESIDUAL_COVARIANCE, (early, item), (late, item))
            for early, late in combinations(range(self.n_occasions), 2)
            for item in np.flatnonzero(answered[early] & answered[late]).tolist()
        ]
        for first, second in np.transpose(self.block.cells(self.block.span[Kind.COVARIANCE])).tolist():
            if first // n_factors != second // n_factors:
                lagged.append(
                    LaggedCovariance(Kind.COVARIANCE, divmod(first, n_factors), divmod(second, n_factors))
                )
        return lagged

    def ties(self, table: ParameterTable) -> Ties:
        return Ties.of(table, self.slots, self.exists)

    def by_unit(self, values: Array) -> Array:
        """(blocks, P) -> (units, parameters of one unit)."""
        return values.reshape(-1)[self.slots]

    def replaced(self, values: Array, by_unit: Array) -> Array:
        values = values.copy()
        values.reshape(-1)[self.slots] = by_unit
        return values

    def within_units(self, matrices: Array) -> Array:
        """(blocks, items of a block, items of a block) -> (units, items, items)."""
        half = self.n_occasions, self.unit.n_items
        by_occasion = np.einsum("btitj->btij", matrices.reshape(self.n_blocks, *half, *half))
        return by_occasion.reshape(self.n_units, self.unit.n_items, self.unit.n_items)

    def rescaling(self, item_scale: Array, factor_scale: Array) -> Array:
        """(blocks, P) multipliers that stretch items by (items) and factors by (units, factors)."""
        block = self.block
        items = np.broadcast_to(item_scale, self.received.shape).reshape(self.n_blocks, -1)
        factors = factor_scale.reshape(self.n_blocks, -1)
        scale = np.ones((self.n_blocks, block.size))
        for kind in Kind.LOADING, Kind.INTERCEPT, Kind.THRESHOLD:
            scale[:, block.span[kind]] = items[:, block.rows[block.span[kind]]]
        scale[:, block.span[Kind.LOADING]] /= factors[:, block.columns[block.span[Kind.LOADING]]]
        lower, higher = block.cells(block.span[Kind.HIGHER_LOADING])
        scale[:, block.span[Kind.HIGHER_LOADING]] = factors[:, lower] / factors[:, higher]
        scale[:, block.span[Kind.MEAN]] = factors
        for span, sizes in (block.residual_span, items), (block.factor_span, factors):
            scale[:, span] = sizes[:, block.rows[span]] * sizes[:, block.columns[span]]
        return scale
