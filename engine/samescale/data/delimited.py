"""Reading csv, tsv, txt and pasted text."""

import csv
import io
import warnings
from collections.abc import Sequence
from itertools import islice

import charset_normalizer
import pandas as pd

from samescale.analysis import Data
from samescale.data import cells
from samescale.data.layout import HEAD_ROWS, IMPORT_OPTIONS, Header, assemble, find_header
from samescale.data.table import Column, Detected, Table, check_size
from samescale.messages import InputError
from samescale.progress import checkpoint

SEPARATORS = ("\t", ";", ",", "|")


def read_delimited(content: bytes, options: Data, wanted: Sequence[str]) -> Table:
    text, encoding = _decode(content, options.encoding)
    if "\0" in text:
        raise InputError("The file is not plain text. Save it as a workbook or as CSV.", "data.file")
    lines = list(islice(io.StringIO(text[:20_000_000], newline=None), 5 * HEAD_ROWS))
    try:
        separator = options.separator or _separator(lines)
        rows = _split(lines, separator, HEAD_ROWS)
    except (csv.Error, ValueError) as fault:
        raise _malformed(fault) from None
    width = max(map(len, rows), default=0)
    check_size(max(text.count("\n"), text.count("\r")), width)
    if width > 2 and len(rows[0]) == width - 1 and all(len(row) == width and row[-1] for row in rows[1:]):
        rows[0].insert(0, "")  # R writes no heading above its row names
    head = [row + [""] * (width - len(row)) for row in rows]
    header = find_header(head, options.header_row, wanted)
    body = head[header.body :]

    # With semicolons, 1.234 may be a thousand; it stays text unless other numbers show the mark.
    decimal = options.decimal or cells.decimal_mark({cell for row in body for cell in row})
    point = decimal or ("," if separator == ";" else ".")
    codes = {index: str for index, column in enumerate(zip(*body)) if any(map(cells.is_code, set(column)))}
    frame = _parse(text, separator, "." if point == separator else point, header, width, codes)
    columns = []
    for name, (_, series) in zip(header.names, frame.items()):
        checkpoint()
        columns.append(Column.of(name, series.to_numpy(), options.decimal, decimal))
    _refuse_overlong_rows(columns, len(rows[header.row]), header)
    return assemble(header, columns, Detected(separator=separator, decimal=point, encoding=encoding))


def _decode(content: bytes, encoding: str | None) -> tuple[str, str]:
    if encoding:
        try:
            return content.decode(encoding).removeprefix("\ufeff"), encoding
        except (LookupError, ValueError):
            match = None
    else:
        match = charset_normalizer.from_bytes(
            content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10, preemptive_behaviour=False
        ).best()
    if match is None:
        raise InputError(
            f"The file cannot be read as {encoding or 'UTF-8, UTF-16 or Windows-1252'} text. Name its "
            "encoding, or save it as a workbook.",
            "data.encoding",
            IMPORT_OPTIONS,
        )
    return str(match).removeprefix("\ufeff"), match.encoding.replace("_", "-")


def _split(lines: Sequence[str], separator: str, n_rows: int) -> list[list[str]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [[cell if cell.isalnum() else cells.tidy(cell) for cell in row] for row in islice(reader, n_rows)]


def _separator(lines: Sequence[str]) -> str:
    """The one that leaves the most cells that are numbers or hold no other separator."""

    def clean_cells(separator: str) -> int:
        rows = [row for row in islice(csv.reader(lines, delimiter=separator), 30) if len(row) > 1]
        return sum(
            not any(mark in cell for mark in SEPARATORS) or cells.is_number(cell.strip())
            for row in rows
            for cell in row
        )

    scores = {separator: clean_cells(separator) for separator in SEPARATORS}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else " "


def _parse(
    text: str, separator: str, decimal: str, header: Header, width: int, codes: dict[int, type[str]]
) -> pd.DataFrame:
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return pd.read_csv(
                io.StringIO(text, newline=None),
                sep=separator,
                decimal=decimal,
                header=None,
                names=range(width),
                skiprows=header.body,
                skip_blank_lines=False,
                skipinitialspace=True,
                keep_default_na=False,
                na_values=[""],
                dtype=codes or None,
            )
    except (ValueError, OverflowError) as fault:
        raise _malformed(fault) from None


def _malformed(fault: Exception) -> InputError:
    detail = str(fault).rpartition("error: ")[2].strip()
    return InputError(
        f"The file's rows do not line up ({detail}). Look there for a stray separator or an unclosed quote.",
        "data.separator",
        IMPORT_OPTIONS,
    )


def _refuse_overlong_rows(columns: Sequence[Column], n_named: int, header: Header) -> None:
    """A row with more cells than the header has an unquoted separator, which shifts its answers."""
    for column in columns[n_named:]:
        rows = (column.filled & columns[n_named - 1].filled).nonzero()[0]
        if len(rows):
            raise _malformed(ValueError(f"row {rows[0] + header.body + 1} has more cells than the header"))
