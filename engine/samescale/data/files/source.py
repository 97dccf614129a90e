"""The one reader that the window, the command line and the API share."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath
from typing import Self

from samescale.analysis import Data
from samescale.data.files import cells
from samescale.files import legible, read_bytes
from samescale.messages import InputError
from samescale.progress import checkpoint
lazy from samescale.data.files.delimited import read_delimited
lazy from samescale.data.files.labelled import read_labelled
lazy from samescale.data.files.table import Table, check_file_size
lazy from samescale.data.files.workbook import open_workbook, read_workbook

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
LABELLED = (".sav", ".zsav", ".dta")
DELIMITED = (".csv", ".tsv", ".txt", ".dat")
READING_KEYS = ("sheet", "sheets", "header_row", "separator", "decimal", "encoding")
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True, eq=False)
class Source:
    """A data file's bytes, held in memory so that nothing ever writes to the file or keeps it open."""

    name: str
    content: bytes

    @classmethod
    def load(cls, path: str | Path) -> Self:
        if not path:
            raise InputError("No data file is named.", "data.file")
        if Path(path).is_file():
            check_file_size(Path(path).stat().st_size)
        return cls(cells.tidy(legible(Path(path).name)), read_bytes(Path(path), "data.file"))

    @cached_property
    def checksum(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    @property
    def _suffix(self) -> str:
        return PurePath(self.name).suffix.lower()

    @property
    def is_workbook(self) -> bool:
        """By its content, since many programs save text under a workbook's suffix."""
        return self.content.startswith(_WORKBOOK_SIGNATURES)

    @property
    def is_labelled(self) -> bool:
        return self._suffix in LABELLED and not self.is_workbook

    def sheet_names(self) -> tuple[str, ...]:
        return tuple(sheet.name for sheet in open_workbook(self.content)[1]) if self.is_workbook else ()

    def read(self, options: Data, wanted: Sequence[str] = ()) -> Table:
        """`wanted` names columns that help to find the sheet and the header row."""
        checkpoint(f"Reading {self.name}")
        if self.is_workbook:
            return read_workbook(self.content, options, wanted)
        if options.sheets:
            raise InputError(f'"{self.name}" is not a workbook, so it has no sheets.', "data.sheets")
        if self.is_labelled:
            return read_labelled(self.content, self._suffix, options)
        return read_delimited(self.content, options, wanted)
