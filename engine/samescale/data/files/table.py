"""The table read from a file: named columns whose cells are numbers, text or empty."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
lazy import pandas as pd

from samescale.analysis import Edit
from samescale.arrays import Array
from samescale.data.files import cells
from samescale.data.files.too_large import TooLarge
from samescale.messages import InputError, Notice, counted, quoted, suggestion

MAX_ROWS = 5_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 100_000_000  # at about 20 bytes each while they are read
MAX_SHEET_CELLS = 20_000_000  # in a workbook, at 100 to 180 bytes each
MAX_TEXT_CELLS = 20_000_000  # that are each read as a text of their own, at 110 to 210 bytes
MAX_BYTES = 1_000_000_000
_NUMERIC = {"floating", "integer", "mixed-integer-float", "empty"}


@dataclass(frozen=True, eq=False)
class Column:
    """`numbers` (rows) is NaN where a cell is no number; `codes` (rows) indexes `texts`, or is -1.

    1.1 and 1.10 are one number but two labels: `numbers` is for answers, `text` and `levels` are for labels.
    """

    name: str
    numbers: Array
    codes: Array
    texts: tuple[str, ...] = ()
    label: str = ""
    value_labels: Mapping[float, str] = field(default_factory=dict)
    declared_missing: tuple[float, ...] = ()
    text_labels: Mapping[str, str] = field(default_factory=dict)
    order: tuple[str, ...] = ()  # the categories from low to high, where the source orders them
    trailing_zeros: Array | None = None  # (rows) written after a number's last decimal; None if there are none

    @classmethod
    def of(cls, name: str, raw: Array, decimal: str | None = None, usual: str | None = None) -> Self:
        """From raw cells. `decimal` is the user's mark; else the column's own is used, else `usual`."""
        kind = pd.api.types.infer_dtype(raw)
        if kind in _NUMERIC:
            numbers = np.asarray(raw, dtype=float)
            needs_text = np.isinf(numbers) if kind == "floating" else np.abs(numbers) >= cells.LONG_NUMBER
            if not needs_text.any():
                return cls(name, numbers, np.broadcast_to(np.int32(-1), len(raw)))
        if kind.startswith("mixed"):
            raw = np.array([cell if type(cell) is float else cells.spell(cell) for cell in raw], dtype=object)
        positions, distinct = pd.factorize(raw)
        return cls.of_distinct(name, positions, distinct.tolist(), decimal, usual)

    @classmethod
    def of_distinct(
        cls,
        name: str,
        positions: Array,
        distinct: Sequence[object],
        decimal: str | None = None,
        usual: str | None = None,
    ) -> Self:
        """From the distinct raw cells, and each row's position among them (-1 if empty)."""
        spelled = [cells.spell(cell) for cell in distinct]
        typed = [text for text, cell in zip(spelled, distinct) if isinstance(cell, str)]
        decimal = decimal or cells.decimal_mark(typed) or usual
        values = np.full(len(spelled) + 1, np.nan)
        codes = np.full(len(spelled) + 1, -1, dtype=np.int32)
        zeros = np.zeros(len(spelled) + 1, dtype=np.uint8)
        texts: dict[str, int] = {}
        for index, (text, cell) in enumerate(zip(spelled, distinct)):
            if len(text) < 3 and text.isascii() and text.isdigit() and text[0] != "0":  # the usual answer
                values[index] = int(text)
                continue
            mark = decimal if isinstance(cell, str) else "."
            value = math.nan if cells.is_code(text) else cells.number(text, mark)
            if not math.isnan(value):
                values[index] = value
                zeros[index] = cells.trailing_zeros(text, value)
            elif text:
                codes[index] = texts.setdefault(text, len(texts))
        return cls(
            name,
            values[positions],
            codes[positions] if texts else np.broadcast_to(np.int32(-1), len(positions)),
            tuple(texts),
            trailing_zeros=zeros[positions] if zeros.any() else None,
        )

    @property
    def filled(self) -> Array:
        is_number = ~np.isnan(self.numbers)
        return is_number | (self.codes >= 0) if self.texts else is_number

    @property
    def zeros(self) -> Array:
        """(rows) `trailing_zeros`, also where there are none."""
        if self.trailing_zeros is None:
            return np.broadcast_to(np.uint8(0), len(self.numbers))
        return self.trailing_zeros

    def text(self, row: int) -> str:
        code = self.codes[row]
        if code >= 0:
            return self.texts[code]
        text = cells.spell(float(self.numbers[row]))
        return text if self.trailing_zeros is None else text + "0" * int(self.trailing_zeros[row])

    def take(self, rows: Array) -> Self:
        zeros = None if self.trailing_zeros is None else self.trailing_zeros[rows]
        return replace(self, numbers=self.numbers[rows], codes=self.codes[rows], trailing_zeros=zeros)

    def raw(self) -> Array:
        """The cells as Python objects, the inverse of `of`."""
        values = np.where(np.isnan(self.numbers), None, self.numbers.astype(object))
        return np.where(self.codes >= 0, np.array([*self.texts, ""], dtype=object)[self.codes], values)

    @cached_property
    def levels(self) -> tuple[Array, tuple[str, ...]]:
        """Each row's position among the distinct cells (-1 if empty), and those cells, labelled if known."""
        positions, numbers = self._spelled_numbers()
        names = [self.text_labels.get(text) or self.value_labels.get(value) or text for value, text in numbers]
        words = [self.text_labels.get(text) or text for text in self.texts]
        return np.where(self.codes >= 0, self.codes + len(names), positions), (*names, *words)

    def _spelled_numbers(self) -> tuple[Array, list[tuple[float, str]]]:
        """Each row's position among the distinct spellings of numbers, and those with their values."""
        positions, values = pd.factorize(self.numbers, sort=True)
        if self.trailing_zeros is None:
            return positions, [(value, cells.spell(value)) for value in values.tolist()]
        rows = np.flatnonzero(positions >= 0)
        keys = positions[rows] * 256 + self.trailing_zeros[rows]
        _, first, positions[rows] = np.unique(keys, return_index=True, return_inverse=True)
        return positions, [(float(self.numbers[row]), self.text(row)) for row in rows[first]]

    def edited(self, changes: Mapping[int, str], decimal: str) -> Self:
        rows = list(changes)
        # A typed 1.234 has decimals if that is the file's mark; with the other mark it stays in doubt.
        padded = [cells.is_ambiguous(text) and decimal in text for text in changes.values()]
        typed = [f"{text}0" if pad else text for text, pad in zip(changes.values(), padded)]
        new = Column.of(self.name, np.array(typed, dtype=object))
        texts = tuple(dict.fromkeys([*self.texts, *new.texts]))
        numbers, codes, zeros = self.numbers.copy(), self.codes.copy(), self.zeros.copy()
        numbers[rows] = new.numbers
        codes[rows] = np.array([*map(texts.index, new.texts), -1])[new.codes]
        zeros[rows] = np.maximum(new.zeros - np.array(padded, dtype=int), 0)
        return replace(
            self, numbers=numbers, codes=codes, texts=texts, trailing_zeros=zeros if zeros.any() else None
        )


@dataclass(frozen=True)
class Detected:
    """How the file was read. None marks what does not apply to its format."""

    sheet_names: tuple[str, ...] = ()
    sheet: str | None = None
    header_row: int | None = None  # 0 if there is no header
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    several_tables: bool = False


@dataclass(frozen=True, eq=False)
class Table:
    columns: tuple[Column, ...]
    file_rows: Array  # (rows) the number that a spreadsheet shows beside each data row
    detected: Detected = Detected()
    notices: tuple[Notice, ...] = ()
    cell_rows: Mapping[str, Array] = field(default_factory=dict)  # `file_rows` for a column that has its own

    @property
    def n_rows(self) -> int:
        return len(self.file_rows)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        folded = [cells.fold(name) for name in self.names]
        counts = Counter(folded)
        loose = {key: column for key, column in zip(folded, self.columns) if counts[key] == 1}
        return loose | dict(zip(self.names, self.columns))

    def find(self, name: str) -> Column | None:
        return self._by_name.get(name) or self._by_name.get(cells.fold(name))

    def column(self, name: str, key: str) -> Column:
        if column := self.find(name):
            return column
        if self.find(f"{name} [2]"):
            raise InputError(
                f'More than one column is headed "{name}". Choose one by its numbered name, such as "{name} '
                f'[1]" or "{name} [2]".',
                key,
            )
        raise InputError(f'The data have no column "{name}". {suggestion(name, self.names)}', key)

    def place(self, name: str, row: int) -> str:
        sheet = f' of the sheet "{self.columns[0].text(row)}"' if self.is_stacked else " of the file"
        return f'column "{name}", row {self.cell_rows.get(name, self.file_rows)[row]}{sheet}'

    @property
    def is_stacked(self) -> bool:
        """Several sheets lie one below the other, and the first column names them."""
        return bool(self.detected.sheet_names) and self.detected.sheet is None

    def edited(self, edits: Sequence[Edit]) -> Self:
        if not edits:
            return self
        changes: dict[str, dict[int, str]] = {}
        for edit in edits:
            assert edit.row  # data/edits.py has placed it
            if edit.row > self.n_rows:
                raise InputError(
                    f"An edit names row {edit.row}, but the data end at {self.n_rows}.", "data.edits"
                )
            changes.setdefault(self.column(edit.column, "data.edits").name, {})[edit.row - 1] = edit.value
        columns = tuple(
            c.edited(changes[c.name], self.detected.decimal or ".") if c.name in changes else c
            for c in self.columns
        )
        per_column = ", ".join(f"{name} ({len(rows)})" for name, rows in changes.items())
        total = counted(sum(map(len, changes.values())), "cell")
        notice = Notice("cells-edited", "info", f"{total} edited in SameScale: {per_column}.")
        return replace(self, columns=columns, notices=(*self.notices, notice))


def check_size(n_rows: int, n_columns: int) -> None:
    if n_rows > MAX_ROWS or n_columns > MAX_COLUMNS or n_rows * n_columns > MAX_CELLS:
        raise TooLarge(
            f"The table has {n_rows:,} rows and {n_columns:,} columns. SameScale reads up to {MAX_ROWS:,} "
            f"rows, {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells. Save a copy with only the data that you "
            "need."
        )


def check_sheet_size(n_rows: int, n_columns: int) -> None:
    check_stored_cells(n_rows * n_columns)
    check_size(n_rows, n_columns)


def check_stored_cells(n_cells: float) -> None:
    """Of one sheet, which need not have been counted to its end."""
    if n_cells > MAX_SHEET_CELLS:
        raise TooLarge(
            f"The table has more than {MAX_SHEET_CELLS:,} cells, which is the most that SameScale reads from a "
            f"workbook. Save it as CSV, which may have {MAX_CELLS:,}, or delete the columns that you do not "
            "need."
        )


def check_text_size(n_rows: int, text_columns: Sequence[str]) -> None:
    if n_rows * len(text_columns) > MAX_TEXT_CELLS:
        raise TooLarge(
            f"The table has {n_rows * len(text_columns):,} cells of text, in {quoted(text_columns, 5)}. "
            f"SameScale reads up to {MAX_TEXT_CELLS:,}. Save a copy without the columns of text that you do "
            "not need."
        )


def check_file_size(n_bytes: int, most: int | None = None) -> None:
    most = most or MAX_BYTES
    if n_bytes > most:
        raise TooLarge(
            f"The file has {n_bytes / 1e6:,.0f} MB. SameScale reads up to {most / 1e6:,.0f} MB in this format. "
            "Save a copy with only the data that you need."
        )
