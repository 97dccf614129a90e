"""Parsing the body of a text file into columns, without losing how labels and IDs are written."""

import csv
import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from samescale.arrays import Array
from samescale.data.files import cells
from samescale.data.files.decoding import Text
from samescale.data.files.layout import Header
from samescale.data.files.table import Column
from samescale.progress import checkpoint

MOST_LABELS = 1000  # a column of more distinct fractions holds measurements
# Short cells are parsed fastest as eight bytes each. pandas' "category" would turn 1.10 into 1.1.
_SHORT_BYTES = 8
_SHORT = np.dtype(f"S{_SHORT_BYTES}")
_CODE_LINE = re.compile(r"\n(?:0\d+|-?\d{16,})\n", re.ASCII)
_PLAIN = {mark: re.compile(rf"[+-]?\d*[{mark}]?\d*", re.ASCII) for mark in ".,"}


@dataclass(frozen=True)
class Dialect:
    encoding: str
    separator: str
    quoted: bool = True
    point: str = "."  # the decimal mark of a column that holds plain numbers only
    decimal: str | None = None  # the user's mark
    usual: str | None = None  # the mark that the first rows show


def parse(
    content: bytes, dialect: Dialect, header: Header, first_rows: Sequence[Sequence[str]]
) -> list[Column]:
    """Columns are read as text, but for those that `first_rows` show to be measurements or running numbers.

    Those are parsed as numbers, which is faster, and read again if the later rows belie the first.
    """
    first_columns = list(zip(*first_rows)) or [() for _ in header.names]
    samples = [set(column) - {""} for column in first_columns]
    types: dict[int, Any] = {}
    for index, (column, sample) in enumerate(zip(first_columns, samples)):
        if len(sample) <= (len(column) - column.count("")) / 2:
            short = sample and all(len(cell.encode()) < _SHORT_BYTES for cell in sample)
            types[index] = _SHORT if short else object
        elif _needs_spelling(sample, dialect.point):
            types[index] = object
    raw = _read(content, dialect, header, types)
    again = [index for index, values in raw.items() if _is_incomplete(values, types.get(index), samples[index])]
    if again:
        raw |= _read(content, dialect, header, dict.fromkeys(again, object), again)
    columns = []
    for name, values in zip(header.names, raw.values()):
        checkpoint()
        columns.append(_column(name, values, dialect))
    return columns


def _read(
    content: bytes, dialect: Dialect, header: Header, types: Mapping[Any, Any], only: list[int] | None = None
) -> dict[Any, Array]:
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        frame = pd.read_csv(
            Text(content, dialect.encoding),
            sep=dialect.separator,
            decimal="." if dialect.point == dialect.separator else dialect.point,
            quoting=csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE,
            header=None,
            names=range(len(header.names)),
            usecols=only,
            skiprows=header.body,
            skip_blank_lines=False,
            skipinitialspace=True,
            keep_default_na=False,
            na_values=[""],
            dtype=dict(types),
        )
    return {index: np.asarray(series.values, dtype=types.get(index)) for index, series in frame.items()}


def _needs_spelling(sample: set[str], point: str) -> bool:
    """It holds IDs such as 007, or such as 12.1 and 12.10, where the decimals are not fixed in number."""
    if _CODE_LINE.search("\n".join(["", *sample, ""])):
        return True
    padded = (cell for cell in sample if cell[-1] == "0" and cell.partition(point)[2].strip("0"))
    return any(padded) and len({len(cell) - cell.find(point) for cell in sample if point in cell}) > 1


def _is_incomplete(values: Array, parsed_as: object, sample: set[str]) -> bool:
    if parsed_as is _SHORT:  # a cell that fills the last byte may have been cut
        return bool(np.ascontiguousarray(values).view(np.uint8)[_SHORT_BYTES - 1 :: _SHORT_BYTES].any())
    return parsed_as is None and len(values) > 0 and _lost_spelling(values, sample)


def _lost_spelling(values: Array, sample: set[str]) -> bool:
    """The parsed values may have been long IDs, padded IDs, or labels that are equal as numbers."""
    if values.dtype.kind not in "fiu":
        return pd.api.types.infer_dtype(values) != "string"
    lowest, highest = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    if max(-lowest, highest) >= cells.LONG_NUMBER:
        return True
    widths = set(map(len, sample))
    if len(widths) == 1 and "".join(sample).isdigit() and lowest < 10 ** (widths.pop() - 1):
        return True
    most = min(MOST_LABELS, max(10, len(values) // 3))
    if values.dtype.kind != "f" or len(sample) > most or len(pd.unique(values[: 5 * most])) > most:
        return False
    distinct = pd.unique(values)
    return len(distinct) <= most and bool((distinct % 1 > 0).any())


def _column(name: str, values: Array, dialect: Dialect) -> Column:
    if values.dtype.kind in "fiu":
        return Column.of(name, values)
    if values.dtype == _SHORT:
        positions, found = pd.factorize(np.ascontiguousarray(values).view(np.uint64), size_hint=64)
        distinct = [cell.decode() for cell in found.view(_SHORT).tolist()]
    else:
        positions, found = pd.factorize(values)
        distinct = found.tolist()
    decimal = dialect.decimal
    if decimal is None and dialect.point != dialect.separator:
        plain = _PLAIN[dialect.point]
        if all(plain.fullmatch(cell.strip()) or cells.is_gap(cell.strip()) for cell in distinct):
            decimal = dialect.point
    return Column.of_distinct(name, positions, distinct, decimal, dialect.usual)
