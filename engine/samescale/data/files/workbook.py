"""Reading xlsx, xlsm, xls and ods workbooks."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import python_calamine as calamine

from samescale.analysis import Data
from samescale.data.files import cells
from samescale.data.files.container import LOCKED, checked
from samescale.data.files.grid import UNCALCULATED, Grid, Merge
from samescale.data.files.layout import HEAD_ROWS, assemble, find_header
from samescale.data.files.ods import OdsBook
from samescale.data.files.table import Column, Detected, Table, check_size
from samescale.data.files.too_large import TooLarge, within_memory
from samescale.data.files.xls import XlsBook
from samescale.data.files.xlsx import XlsxBook
from samescale.messages import InputError, Notice, quoted, suggestion
from samescale.progress import Cancelled, checkpoint
from samescale.remedies import IMPORT_OPTIONS

Book = XlsxBook | OdsBook | XlsBook


@within_memory()
def open_workbook(content: bytes) -> tuple[Book, list[calamine.SheetMetadata]]:
    with _reading():
        book = _book(checked(content))
    return book, [sheet for sheet in book.sheets if sheet.typ == calamine.SheetTypeEnum.WorkSheet]


def _book(content: bytes) -> Book:
    parts = zipfile.ZipFile(io.BytesIO(content)).namelist() if content.startswith(b"PK") else []
    if "content.xml" in parts:
        return OdsBook(content)
    return XlsxBook(content) if "xl/workbook.xml" in parts else XlsBook(content)


@within_memory()
def read_workbook(content: bytes, options: Data, wanted: Sequence[str]) -> Table:
    return _with_formulas_named(_read_table(content, options, wanted), wanted)


def _read_table(content: bytes, options: Data, wanted: Sequence[str]) -> Table:
    book, sheets = open_workbook(content)
    names = tuple(sheet.name for sheet in sheets)

    def read(name: str, key: str = "data.sheet") -> Table:
        match = next((known for known in names if cells.fold(known) == cells.fold(name)), None)
        if match is None:
            raise InputError(
                f'The workbook has no sheet "{name}". {suggestion(name, names)}', key, IMPORT_OPTIONS
            )
        try:
            with _reading():
                grid, merges = book.read(match)
        except TooLarge as fault:
            if len(names) == 1:
                raise
            text = f'Sheet "{match}": {fault.cause} If the data are on another sheet, choose that.'
            raise TooLarge(text, key, IMPORT_OPTIONS) from None
        return _read_sheet(grid, merges, Detected(names, match), options, wanted)

    if options.sheets:
        return _stack({name: read(name, "data.sheets") for name in options.sheets}, names)
    if options.sheet is not None:
        return read(options.sheet)
    tables, faults = [], [InputError("The workbook holds no data.", "data.file")]
    for name in [sheet.name for sheet in sheets if sheet.visible == calamine.SheetVisibleEnum.Visible] or names:
        try:
            tables.append(read(name))
        except TooLarge:  # a smaller sheet must not pass for the data
            raise
        except InputError as fault:
            faults.append(fault)
    if not tables:
        raise faults[-1]
    return _choose(tables, wanted)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except calamine.PasswordError:
        raise InputError(LOCKED, "data.file") from None
    except InputError, Cancelled, KeyboardInterrupt, MemoryError:
        raise
    except BaseException as fault:  # the reader's panics do not derive from Exception
        raise InputError(
            f"The workbook is damaged or is not a workbook ({fault}). Open it in a spreadsheet program and "
            "save a new copy.",
            "data.file",
        ) from None


def _with_formulas_named(table: Table, wanted: Sequence[str]) -> Table:
    """Formulas without values are refused in the wanted columns, and warned of in the others."""
    affected = [
        column
        for column in table.columns
        if UNCALCULATED in column.texts and (column.codes == column.texts.index(UNCALCULATED)).any()
    ]
    if not affected:
        return table
    needed = [column for column in map(table.find, wanted) if column and column in affected]
    text = (
        f"The workbook stores no values for the formulas in {quoted(c.name for c in needed or affected)}. Open "
        "it in a spreadsheet program, have it recalculate, and save it."
    )
    if needed:
        raise InputError(text, "data.file")
    return replace(table, notices=(Notice("formulas-without-values", "warning", text), *table.notices))


def _read_sheet(
    grid: Grid, merges: Sequence[Merge], detected: Detected, options: Data, wanted: Sequence[str]
) -> Table:
    head = [[cells.spell(cell) for cell in row] for row in grid.head(HEAD_ROWS)]
    positions = (grid.columns - grid.columns[:1] + 1).tolist()
    header = find_header(head, options.header_row, wanted, positions)
    for first, last in merges:
        if first[0] >= header.body:
            grid.fill(first, last)
    body, end_of_head = np.searchsorted(grid.rows, [header.body, HEAD_ROWS])
    usual = cells.decimal_mark({cell for cell in grid.values[body:end_of_head].flat if type(cell) is str})
    columns = []
    for name, raw in zip(header.names, grid.values[body:].T):
        checkpoint()
        columns.append(Column.of(name, np.ascontiguousarray(raw), options.decimal, usual))
    detected = replace(detected, decimal=options.decimal or usual or ".")
    return assemble(header, columns, detected, grid.rows[body:] + 1)


def _choose(tables: Sequence[Table], wanted: Sequence[str]) -> Table:
    def found(table: Table) -> int:
        return sum(table.find(name) is not None for name in wanted)

    best = max(tables, key=lambda table: (found(table), table.n_rows * len(table.columns)))
    rivals = [table for table in tables if found(table) == found(best) and table.n_rows >= min(20, best.n_rows)]
    if len(rivals) > 1 and wanted and found(best) == len(wanted):
        raise InputError(
            f"The sheets {quoted(table.detected.sheet for table in rivals)} all hold the named columns. Say "
            "which to use, or that each is a group.",
            "data.sheet or data.sheets",
            IMPORT_OPTIONS,
        )
    return replace(best, detected=replace(best.detected, several_tables=len(rivals) > 1))


def _empty_column(n_rows: int) -> Column:
    return Column.of("", np.full(n_rows, np.nan))


def _stack(tables: dict[str, Table], sheet_names: tuple[str, ...]) -> Table:
    """One sheet per group: columns are matched by name, and a new first column names the sheet."""
    parts = list(tables.values())
    originals: list[Column] = []
    for index, part in enumerate(parts):
        originals += [c for c in part.columns if not any(earlier.find(c.name) for earlier in parts[:index])]
    check_size(sum(part.n_rows for part in parts), len(originals))
    heading = "Sheet"
    while any(part.find(heading) for part in parts):
        heading += " name"
    codes = np.repeat(np.arange(len(parts)), [part.n_rows for part in parts])
    columns = [Column(heading, np.full(len(codes), np.nan), codes, tuple(tables))]
    for original in originals:
        pieces = [part.find(original.name) or _empty_column(part.n_rows) for part in parts]
        column = Column.of(original.name, np.concatenate([piece.raw() for piece in pieces]))
        zeros = np.concatenate([piece.zeros for piece in pieces])
        columns.append(replace(column, label=original.label, trailing_zeros=zeros if zeros.any() else None))
    notices = tuple(
        Notice(notice.code, notice.severity, f'Sheet "{name}": {notice.message}', notice.remedies)
        for name, part in tables.items()
        for notice in part.notices
    )
    detected = replace(parts[0].detected, sheet_names=sheet_names, sheet=None)
    return Table(tuple(columns), np.concatenate([part.file_rows for part in parts]), detected, notices)
