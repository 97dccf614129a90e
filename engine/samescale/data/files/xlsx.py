"""The sheets of an xlsx or xlsm workbook, whose XML is surveyed before python-calamine reads it."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO
from xml.etree import ElementTree

import numpy as np
import python_calamine as calamine

from samescale.arrays import Array, chunks
from samescale.data.files import table
from samescale.data.files.formulas import Formulas, place_of
from samescale.data.files.grid import SMALL_AREA, UNCALCULATED, Grid, Merge, Placed, has_content, read_list
from samescale.data.files.tags import Tags, pieces
from samescale.progress import checkpoint

MOST_AREA_PER_CELL = 3  # in an emptier rectangle, the cells count as scattered
_LIST_WIDTH = 1000
_ROOT = re.compile(rb"<(\w+:|)worksheet\b[^>]*>")
_MERGE = re.compile(rb"""<(?:\w+:)?mergeCell\s[^>]*?\bref=["']([A-Z]+)(\d+):([A-Z]+)(\d+)""")


@dataclass(frozen=True, eq=False)
class _Piece:
    """Some rows of a sheet. `stored`, `rows` and `columns` are (cells that hold a value or a formula)."""

    xml: bytes
    tags: Tags
    stored: Array  # the numbers of their tags
    rows: Array
    columns: Array


@dataclass
class _Survey:
    n_cells: int = 0
    height: int = 0  # of the rectangle from A1 that holds all cells
    width: int = 0
    merges: list[Merge] = field(default_factory=list)
    formulas: Formulas = field(default_factory=Formulas)

    @property
    def is_scattered(self) -> bool:
        affordable = min(max(SMALL_AREA, MOST_AREA_PER_CELL * self.n_cells), table.MAX_SHEET_CELLS)
        return self.height * self.width > affordable or self.width > table.MAX_COLUMNS


class XlsxBook:
    def __init__(self, content: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(content))
        self._book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        self.sheets = self._book.sheets_metadata

    def read(self, name: str) -> tuple[Grid, list[Merge]]:
        about = ElementTree.fromstring(self._archive.read("xl/workbook.xml"))
        sheet = _SheetXml(self._archive, self._part_of(about, name))
        survey = sheet.survey()
        if survey.is_scattered:
            grid = self._read_scattered(name, sheet)
        else:
            grid = Grid.of_sheet(self._book.get_sheet_by_name(name, load_merged_cells=False))
        deferred = about.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
        if places := survey.formulas.uncalculated(deferred):
            rows, columns = np.array(places).T
            grid = grid.with_cells(Placed(rows, columns, np.array([UNCALCULATED] * len(rows), dtype=object)))
        return grid, survey.merges

    def _read_scattered(self, name: str, sheet: _SheetXml) -> Grid:
        """From a copy of the workbook in which this sheet is a list of its cells."""
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as copy:
            for part in self._archive.namelist():
                if part != sheet.part and not re.search("worksheets/|media/", part):
                    copy.writestr(part, self._archive.read(part))
            with copy.open(sheet.part, "w", force_zip64=True) as file:
                rows, columns = sheet.write_list(file)
        packed.seek(0)
        with calamine.CalamineWorkbook.from_filelike(packed) as book:
            values = read_list(book.get_sheet_by_name(name, load_merged_cells=False), len(rows), _LIST_WIDTH)
        batches = []
        for chunk in chunks(len(values), 1):
            checkpoint()
            kept = has_content(values[chunk])
            batches.append(Placed(rows[chunk][kept], columns[chunk][kept], values[chunk][kept]))
        return Grid.of_places(batches)

    def _part_of(self, about: ElementTree.Element, name: str) -> str:
        entry = next(entry for entry in about.iterfind("{*}sheets/{*}sheet") if entry.get("name") == name)
        link = next(value for key, value in entry.items() if key.endswith("}id"))
        relations = ElementTree.fromstring(self._archive.read("xl/_rels/workbook.xml.rels"))
        target = next(relation.attrib["Target"] for relation in relations if relation.get("Id") == link)
        path = "xl/" + target.removeprefix("/").removeprefix("xl/")
        return next(part for part in self._archive.namelist() if part.casefold() == path.casefold())


class _SheetXml:
    def __init__(self, archive: zipfile.ZipFile, part: str) -> None:
        self._archive, self.part = archive, part
        with archive.open(part) as file:
            root = _ROOT.search(file.read(65_536))
        self._root, self._prefix = (root[0], root[1]) if root else (b"<worksheet>", b"")

    def survey(self) -> _Survey:
        """The extent that the sheet states is often wrong, so its cells are looked at."""
        survey = _Survey()
        for piece in self._pieces():
            survey.n_cells += len(piece.stored)
            table.check_stored_cells(survey.n_cells)
            survey.height = max(survey.height, int(piece.rows.max(initial=-1)) + 1)
            survey.width = max(survey.width, int(piece.columns.max(initial=-1)) + 1)
            if piece.tags.beginning(self._prefix + b"f").any():
                survey.formulas.search(piece.xml)
            if piece.tags.beginning(self._prefix + b"mergeCell").any():
                survey.merges += [
                    (place_of(left, top), place_of(right, bottom))
                    for left, top, right, bottom in _MERGE.findall(piece.xml)
                ]
        return survey

    def write_list(self, file: IO[bytes]) -> tuple[Array, Array]:
        """Write a sheet with these cells side by side from A1 on. Returns their true rows and columns."""
        prefix, rows, columns, n_listed = self._prefix, [], [], 0
        file.write(self._root + b"<%ssheetData><%srow>" % (prefix, prefix))
        for piece in self._pieces():
            tags = piece.tags
            tags.hide(b"r", piece.stored)
            boundaries = np.sort(np.append(tags.named(prefix + b"c"), tags.named(b"/" + prefix + b"row")))
            elements = tags.elements(piece.stored, boundaries)
            for last_in_row in range(-(n_listed + 1) % _LIST_WIDTH, len(elements), _LIST_WIDTH):
                elements[last_in_row] += b"</%srow><%srow>" % (prefix, prefix)
            file.write(b"".join(elements))
            n_listed += len(elements)
            rows.append(piece.rows.astype(np.int32))
            columns.append(piece.columns.astype(np.int32))
        file.write(b"</%srow></%ssheetData></%sworksheet>" % (prefix, prefix, prefix))
        return np.concatenate(rows), np.concatenate(columns)

    def _pieces(self) -> Iterator[_Piece]:
        """A row or a cell that does not state its place (the attribute r) follows the one before it."""
        prefix, last_row = self._prefix, 0
        for xml in pieces(self._archive, self.part, prefix + b"row"):
            tags = Tags(xml)
            row_tags, cell_tags = tags.named(prefix + b"row"), tags.named(prefix + b"c")
            owners, references = tags.attribute(b"r")
            stated_rows, stated_columns = np.zeros((2, len(tags.starts)), dtype=np.int64)
            stated_columns[owners], digits = tags.letters(references)
            stated_rows[owners] = tags.digits(digits)
            row_numbers = _counted_on(np.append(last_row, stated_rows[row_tags]))
            last_row = row_numbers[-1]
            rows, columns = stated_rows[cell_tags], stated_columns[cell_tags]
            if not rows.all():
                row_of_cell = np.searchsorted(row_tags, cell_tags)
                rows = np.where(rows > 0, rows, row_numbers[row_of_cell])
                columns[(np.diff(row_of_cell, prepend=-1) > 0) & (columns == 0)] = 1
                columns = _counted_on(columns)
            is_content = tags.beginning(prefix + b"v") | tags.beginning(prefix + b"f")
            is_content |= tags.beginning(prefix + b"is")
            stored = np.append(is_content, False)[cell_tags + 1]
            yield _Piece(xml, tags, cell_tags[stored], rows[stored] - 1, columns[stored] - 1)


def _counted_on(numbers: Array) -> Array:
    """Each 0 after the first place becomes the number before it plus one."""
    places = np.arange(len(numbers))
    last_stated = np.maximum.accumulate(np.where(numbers > 0, places, 0))
    return numbers[last_stated] + places - last_stated
