"""A sheet's cells, without the empty space between the table and whatever lies far from it.

python-calamine fills the whole rectangle around a sheet's cells, so one stray cell can cost gigabytes. Each
format's reader therefore shows it such a sheet with the cells moved together, and puts them back in a `Grid`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np
import python_calamine as calamine

from samescale.arrays import Array, chunks
from samescale.data.files import cells
from samescale.data.files.table import check_sheet_size
from samescale.progress import checkpoint

UNCALCULATED = "(formula without a value)"
SMALL_AREA = 1_000_000  # cells; a rectangle of this size costs little, however empty it is
LONGEST_GAP = 20  # empty rows within a table; they are kept, since a merged cell may reach over them

Place = tuple[int, int]  # row and column on the sheet, from 0
Merge = tuple[Place, Place]  # its first and last cell


@dataclass(frozen=True, eq=False)
class Placed:
    """Some cells with content. All three are (cells)."""

    rows: Array
    columns: Array
    values: Array


@dataclass(frozen=True, eq=False)
class Grid:
    """`values` (rows, columns) is None where a cell is empty; `rows` and `columns` ascend, and say where each
    lies on the sheet. Only a column with content is kept, and only a row with content or in a short gap."""

    values: Array
    rows: Array
    columns: Array

    @classmethod
    def of_sheet(cls, sheet: calamine.CalamineSheet) -> Self:
        check_sheet_size(sheet.height, sheet.width)
        block, left = read_block(sheet)
        used_rows, used_columns = _lines_with_content(block), _lines_with_content(block.T)
        if len(used_rows) < len(block) or len(used_columns) < block.shape[1]:
            block = block[np.ix_(used_rows, used_columns)]
        return cls.of_block(block, used_rows, used_columns + left)

    @classmethod
    def of_block(cls, block: Array, rows: Array, columns: Array) -> Self:
        """From (rows, columns) cells, among which every row and column has content."""
        if len(rows) and rows[-1] - rows[0] == len(rows) - 1:
            check_sheet_size(*block.shape)
            return cls(block, rows, columns)
        grid = cls._empty(rows, columns)
        grid.values[np.searchsorted(grid.rows, rows)] = block
        return grid

    @classmethod
    def of_places(cls, batches: Sequence[Placed]) -> Self:
        grid = cls._empty(
            _union([batch.rows for batch in batches]), _union([batch.columns for batch in batches])
        )
        for batch in batches:
            checkpoint()
            grid._put(batch)
        return grid

    def with_cells(self, batch: Placed) -> Self:
        grown = self._empty(np.union1d(self.rows, batch.rows), np.union1d(self.columns, batch.columns))
        rows, columns = np.searchsorted(grown.rows, self.rows), np.searchsorted(grown.columns, self.columns)
        grown.values[np.ix_(rows, columns)] = self.values
        grown._put(batch)
        return grown

    def head(self, n_rows: int) -> Array:
        """The sheet's first rows, with the empty ones among them."""
        rows = self.rows[self.rows < n_rows]
        head = np.full((rows.max(initial=-1) + 1, len(self.columns)), None)
        head[rows] = self.values[: len(rows)]
        return head

    def fill(self, first_cell: Place, last_cell: Place) -> None:
        """Copy a cell down over the rows that it is merged with, unless it spans several columns."""
        (top, left), (bottom, right) = first_cell, last_cell
        column = np.searchsorted(self.columns, left)
        first, end = np.searchsorted(self.rows, [top, bottom + 1])
        if left == right and first < end and left in self.columns[column : column + 1]:
            self.values[first:end, column] = self.values[first, column] if self.rows[first] == top else None

    @classmethod
    def _empty(cls, rows: Array, columns: Array) -> Self:
        gaps = np.diff(rows) - 1
        short = (gaps > 0) & (gaps <= LONGEST_GAP)
        rows = np.sort(np.concatenate([rows, spread(rows[:-1][short] + 1, gaps[short])]))
        check_sheet_size(len(rows), len(columns))
        return cls(np.full((len(rows), len(columns)), None), rows, columns)

    def _put(self, batch: Placed) -> None:
        rows, columns = np.searchsorted(self.rows, batch.rows), np.searchsorted(self.columns, batch.columns)
        self.values[rows, columns] = batch.values


def spread(starts: Array, lengths: Array) -> Array:
    """The runs of whole numbers from each start, one after another: [3, 9] and [2, 1] give [3, 4, 9]."""
    before = np.cumsum(lengths) - lengths
    return np.repeat(starts - before, lengths) + np.arange(lengths.sum())


def has_content(values: Array) -> Array:
    """False for an empty cell, and for one that holds only spaces or an empty text."""
    return np.array([_shows(cell) if type(cell) is str else cell is not None for cell in values], dtype=bool)


def _shows(text: str) -> bool:
    return text[:1].isalnum() or cells.tidy(text) != ""


def read_block(sheet: calamine.CalamineSheet) -> tuple[Array, int]:
    """(rows from the sheet's first, columns from the first that is used), and that column. It is read in
    pieces to stay cancellable."""
    if sheet.start is None or sheet.end is None:
        return np.empty((0, 0), dtype=object), 0
    block = np.empty((sheet.end[0] + 1, sheet.width), dtype=object)
    rows = sheet.iter_rows(preserve_errors=True, empty_as_none=True)
    for chunk in chunks(len(block), block.shape[1], cells=20_000):
        checkpoint()
        block[chunk] = list(islice(rows, chunk.stop - chunk.start))
    return block, sheet.start[1]


def read_list(sheet: calamine.CalamineSheet, n_cells: int, width: int) -> Array:
    """(cells) from a sheet on which they were listed from A1 on, in rows of this width."""
    block, left = read_block(sheet)
    values = np.full((n_cells // width + 1, width), None)
    values[: len(block), left : left + block.shape[1]] = block
    return values.ravel()[:n_cells]


def _lines_with_content(block: Array) -> Array:
    """The rows of the block that have any. Nearly every row shows that in its first cells."""
    blank = np.arange(len(block))
    for column in block.T:
        if not len(blank):
            break
        checkpoint()
        blank = blank[~has_content(column[blank])]
    return np.delete(np.arange(len(block)), blank)


def _union(parts: Sequence[Array]) -> Array:
    return np.unique(np.concatenate([np.empty(0, dtype=np.int64), *map(np.unique, parts)]))
