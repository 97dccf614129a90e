"""Reading SPSS and Stata files, with their labels and user-missing codes, and pandas frames."""

import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
lazy import pyreadstat

from samescale.analysis import Data
from samescale.arrays import Array
from samescale.data.files import cells
from samescale.data.files.dates import Clock, clock_of
from samescale.data.files.decoding import WESTERN, undecodable, with_guess_named
from samescale.data.files.layout import distinct_names
from samescale.data.files.table import (
    MAX_CELLS,
    MAX_ROWS,
    MAX_TEXT_CELLS,
    Column,
    Detected,
    Table,
    check_file_size,
    check_size,
    check_text_size,
)
from samescale.data.files.too_large import TooLarge, within_memory
from samescale.messages import InputError
from samescale.progress import checkpoint

MISSING = "."  # stands for a user-missing code that is not read as a number
_ICONV_NAMES = {"mac-roman": "MACINTOSH"}
_UNICODE_STATA = re.compile(rb"<stata_dta><header><release>(?!117)")


@within_memory()
def read_labelled(content: bytes, suffix: str, options: Data) -> Table:
    frame, about = _read(content, suffix, options.encoding)
    for name, codes in about.missing_user_values.items():  # Stata's .a to .z arrive as bare letters
        frame[name] = frame[name].replace({code: f".{code}" for code in codes})
    table = from_frame(frame, options)
    columns = []
    for name, column in zip(frame.columns, table.columns):
        checkpoint()
        labels = {value: cells.tidy(text) for value, text in about.variable_value_labels.get(name, {}).items()}
        missing = about.missing_ranges.get(name, ())
        if about.readstat_variable_types[name] == "string":
            column = _with_string_codes(column, labels, [span["lo"] for span in missing])
        else:
            column = _with_number_codes(column, labels, missing)
            if clock := clock_of(about.original_variable_types.get(name) or ""):
                column = _as_dates(column, clock)
        columns.append(replace(column, label=cells.tidy(about.column_names_to_labels.get(name) or "")))
    stated = about.file_encoding or ("utf-8" if _UNICODE_STATA.match(content) else None)
    encoding = options.encoding or stated or WESTERN
    table = replace(table, columns=tuple(columns), detected=Detected(encoding=encoding.lower()))
    return table if options.encoding or stated else with_guess_named(table)


def _read(content: bytes, suffix: str, encoding: str | None) -> tuple[pd.DataFrame, Any]:
    check_file_size(len(content))
    if b"ENCRYPTED" in content[:20]:
        raise InputError("The file is password-protected. Save a copy without the password.", "data.file")
    read = pyreadstat.read_dta if suffix == ".dta" else pyreadstat.read_sav
    encoding = _ICONV_NAMES.get(encoding or "", encoding)
    try:
        _, about = read(io.BytesIO(content), metadataonly=True, encoding=encoding)
        most_rows = _most_rows(about)
        frame, about = read(
            io.BytesIO(content),
            user_missing=True,
            disable_datetime_conversion=True,
            encoding=encoding,
            row_limit=most_rows + 1,
        )
        if len(frame) > most_rows:
            raise TooLarge(
                f"The file has more than {most_rows:,} rows, which is the most that SameScale reads with these "
                "columns. Save a copy with only the data that you need."
            )
        return frame, about
    except InputError, MemoryError:
        raise
    except Exception as fault:
        if "allocate memory" in str(fault):  # as ReadStat reports it
            raise MemoryError from None
        if isinstance(fault, UnicodeError) or re.search("encoding|character set", str(fault)):
            reason = f"it is not {encoding}" if encoding else "it is not in the encoding that the file states"
            raise undecodable(reason) from None
        program = "Stata" if suffix == ".dta" else "SPSS"
        raise InputError(
            f"The file is damaged, or was not saved by {program} ({fault}). Save a new copy.", "data.file"
        ) from None


def _most_rows(about: Any) -> int:
    """How many rows may be read. A file that states more is refused here, but SPSS's need not state any."""
    strings = [name for name, kind in about.readstat_variable_types.items() if kind == "string"]
    check_size(about.number_rows or 0, about.number_columns)
    check_text_size(about.number_rows or 0, strings)
    return min(MAX_ROWS, MAX_CELLS // max(about.number_columns, 1), MAX_TEXT_CELLS // max(len(strings), 1))


def _with_number_codes(
    column: Column, labels: Mapping[float | str, str], missing: Sequence[Mapping[str, float]]
) -> Column:
    declared = np.zeros(len(column.numbers), dtype=bool)
    for span in missing:
        declared |= (column.numbers >= span["lo"]) & (column.numbers <= span["hi"])
    return replace(
        column,
        value_labels={float(value): text for value, text in labels.items() if not isinstance(value, str)},
        declared_missing=tuple(np.unique(column.numbers[declared]).tolist()),
    )


def _with_string_codes(column: Column, labels: Mapping[str, str], missing: Sequence[str]) -> Column:
    """Codes that are digits become labelled numbers; the others keep their text."""
    labels = {cells.tidy(code): text for code, text in labels.items()}
    missing = [cells.tidy(code) for code in missing]
    if labels:
        column = _unpadded(column)
    numbers = {
        code: cells.number(code)
        for code in (*labels, *missing)
        if cells.is_number(code) and code not in column.texts
    }
    values = [numbers[code] for code in labels if code in numbers]
    value_labels, text_labels = {}, {}
    for code, text in labels.items():
        if code in numbers and values.count(numbers[code]) == 1:
            value_labels[numbers[code]] = text
        elif code and code not in (*missing, MISSING):
            text_labels[code] = text
    if set(missing) & set(column.texts):
        renamed = np.array([MISSING if text in missing else text for text in column.texts])
        positions, texts = pd.factorize(renamed)
        codes = np.append(positions, -1).astype(np.int32)[column.codes]
        column = replace(column, codes=codes, texts=tuple(texts.tolist()))
    declared = {numbers[code] for code in missing if code in numbers and numbers[code] in column.numbers}
    return replace(
        column, value_labels=value_labels, text_labels=text_labels, declared_missing=tuple(sorted(declared))
    )


def _unpadded(column: Column) -> Column:
    """With 01 as the number 1, unless the padding tells codes apart."""
    padded = {text: float(text) for text in column.texts if cells.is_code(text) and len(text) < 16}
    values = list(padded.values())
    if not padded or len(set(values)) < len(values) or np.isin(values, column.numbers).any():
        return column
    distinct = [padded.get(text, text) for text in column.texts]
    recoded = Column.of_distinct(column.name, column.codes, distinct)
    numbers = np.where(column.codes >= 0, recoded.numbers, column.numbers)
    return replace(column, numbers=numbers, codes=recoded.codes, texts=recoded.texts)


def _as_dates(column: Column, clock: Clock) -> Column:
    declared = np.isin(column.numbers, column.declared_missing)
    positions, numbers = pd.factorize(np.where(declared, np.nan, column.numbers))
    # Several moments can be one day, and Stata's .a to .z are text already.
    spelled = np.array([*clock.spell(numbers), *column.texts, MISSING, None], dtype=object)
    positions = np.where(column.codes >= 0, len(numbers) + column.codes, positions)
    positions[declared] = len(numbers) + len(column.texts)
    codes, texts = pd.factorize(spelled[positions])
    return Column(column.name, np.full(len(codes), np.nan), codes.astype(np.int32), tuple(texts))


@within_memory()
def from_frame(frame: pd.DataFrame, options: Data) -> Table:
    if not isinstance(frame, pd.DataFrame) or frame.empty:
        raise InputError("The data must be a table (a pandas DataFrame) with at least one row.")
    check_size(*frame.shape)
    columns = []
    for name, (_, series) in zip(distinct_names([cells.spell(name) for name in frame.columns]), frame.items()):
        column = Column.of(name, _raw_cells(series), options.decimal)
        if isinstance(series.dtype, pd.CategoricalDtype) and series.cat.ordered:
            column = replace(column, order=tuple(map(cells.spell, series.cat.categories.tolist())))
        columns.append(column)
    return Table(tuple(columns), np.arange(len(frame)) + 1)


def _raw_cells(series: pd.Series) -> Array:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "fiu":
        return series.to_numpy(copy=True)
    if isinstance(series.dtype, pd.CategoricalDtype):  # with gaps, pandas would turn integers into floats
        categories = pd.Series([*series.cat.categories.tolist(), None], dtype=object)
        return categories.to_numpy()[series.cat.codes.to_numpy()]
    return np.where(series.isna(), np.array(None), series.astype(object))
