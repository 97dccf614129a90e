"""The workbook: every table in full precision, and each person's scores."""

import io
import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from tempfile import gettempdir
from typing import Any

import numpy as np
from lxml.etree import SerialisationError
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from samescale.arrays import chunks
from samescale.messages import InputError
from samescale.progress import checkpoint
from samescale.report.contents import build
from samescale.report.document import Entry
from samescale.results import Results

SHEET_ROWS = 1_000_000
_FORMATS = {"count": "0", "number": "0.00", "fine": "0.000", "index": "0.000", "loading": "0.00", "p": "0.000"}
_BOLD = Font(bold=True)


def is_export(sheet_names: Sequence[str]) -> bool:
    others = (re.fullmatch(r"Table \d+|People( \d+)?", name) for name in sheet_names[1:])
    return tuple(sheet_names[:2]) == ("Contents", "Table 1") and all(others)


def render(results: Results) -> bytes:
    """The library writes each sheet to a temporary file first. These hold people's scores, so none may stay."""
    book, content = Workbook(write_only=True), io.BytesIO()
    try:
        _fill(book, results)
        book.save(content)
    except OSError, SerialisationError:
        raise InputError(
            f'The workbook could not be put together in the folder for temporary files, "{gettempdir()}". Free '
            "some space on that disk. Any earlier file is unchanged."
        ) from None
    finally:
        for sheet in book.worksheets:
            _discard(sheet)
    return content.getvalue()


def _discard(sheet: Any) -> None:
    for stream in sheet._rows, sheet._writer:
        with suppress(Exception):  # a stream that has failed fails again, in many ways
            stream.close()
    with suppress(Exception):
        sheet._writer.cleanup()


def _fill(book: Workbook, results: Results) -> None:
    document = build(results)
    book.properties.creator = results.analysis.report.author
    shown = (table for table in document.tables if not table.personal)
    tables = {table: f"Table {number}" for number, table in enumerate(shown, 1)}
    contents = _sheet(book, "Contents", [12, 110])
    lines: list[Sequence[Entry]] = [
        [document.title],
        [results.summary.headline],
        [],
        *([number, t.title] for t, number in tables.items()),
        [],
    ]
    lines += [
        [notice.severity.capitalize(), notice.message] for notice in results.disclosure.notices(results.notices)
    ]
    for index, line in enumerate(lines):
        contents.append(_cells(contents, line, bold=not index))
    for table, number in tables.items():
        checkpoint()
        sheet = _sheet(
            book,
            number,
            [max(w, min(len(c.header), 24) + 2, 9) for w, c in zip(table.widths(200), table.columns)],
        )
        sheet.freeze_panes = "A3"
        sheet.append(_cells(sheet, [table.title], bold=True))
        sheet.append(_cells(sheet, [column.header for column in table.columns], bold=True))
        formats = [_FORMATS.get(column.style) for column in table.columns]
        for row in table.rows:
            sheet.append(_cells(sheet, row, formats))
        sheet.append([])
        sheet.append(_cells(sheet, [table.note]))
    _add_people(book, results)


def _sheet(book: Workbook, name: str, widths: Iterable[float]) -> Any:
    sheet = book.create_sheet(name)
    for position, width in enumerate(widths, 1):
        sheet.column_dimensions[get_column_letter(position)].width = width
    return sheet


def _cells(
    sheet: Any, values: Sequence[Entry], formats: Sequence[str | None] = (), bold: bool = False
) -> list[Any]:
    cells: list[Any] = []
    for index, value in enumerate(values):
        if value is None or not (isinstance(value, str) or math.isfinite(value)):
            cells.append(None)
        elif isinstance(value, str) or formats:
            cells.append(cell := WriteOnlyCell(sheet, value))
            if isinstance(value, str):
                cell.data_type = "s"  # never a formula or an error value
            else:
                cell.number_format = formats[index] or "General"
            if bold:
                cell.font = _BOLD
        else:
            cells.append(value)
    return cells


def _add_people(book: Workbook, results: Results) -> None:
    columns = [column for method in results.methods.values() for column in method.person_columns()]
    sample, table = results.sample, results.table
    if not columns:
        return
    rows = np.unique(np.concatenate(sample.rows))
    figures = np.full((len(rows), len(columns)), np.nan)
    for index, column in enumerate(columns):
        figures[np.searchsorted(rows, column.rows), index] = column.values
    group = np.zeros(table.n_rows, dtype=int)
    for g, members in enumerate(sample.rows):
        group[members] = g
    identifier, has_groups = results.identifier, len(sample.block_rows) > 1
    headers = ["Row", "Row in the file"]
    if identifier:
        headers.append(identifier.name)
    if has_groups:
        headers.append("Group")
    headers += [column.heading for column in columns]
    for number, part in enumerate(chunks(len(rows), 1, SHEET_ROWS), 1):
        sheet = _sheet(
            book,
            "People" if number == 1 else f"People {number}",
            [max(len(header) + 2, 12) for header in headers],
        )
        sheet.freeze_panes = "A2"
        sheet.append(_cells(sheet, headers, bold=True))
        for row, values in zip(rows[part].tolist(), figures[part]):
            checkpoint()
            lead: list[Entry] = [row + 1, int(table.file_rows[row])]
            if identifier:
                text = identifier.text(row)
                lead.append(int(text) if text.isdecimal() and identifier.codes[row] < 0 else text)
            if has_groups:
                lead.append(sample.groups[group[row]])
            sheet.append(_cells(sheet, [*lead, *values.tolist()]))
