"""The document tree that the window, the clipboard and every export render."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Literal

from samescale.arrays import exists
from samescale.messages import Notice
from samescale.remedies import Remedy

if TYPE_CHECKING:
    import matplotlib.figure

Entry = str | float | int | None
Format = Literal["text", "count", "number", "fine", "index", "loading", "p", "interval"]
Mark = Literal["released", "doubtful"]
NO_FIGURE = "—"
SHORT_CELL = 28
UNBROKEN_LINES = 32  # of a table that is kept on one page
_SYMBOL = re.compile(r"(?<![^\s(\[])(p|n|N|M|d|df|SD|SE)(?= [=<])")


def formatted(value: Entry, style: Format) -> str:
    """APA style: indices, standardised loadings and p values, which cannot pass 1, have no leading zero."""
    if value is None or isinstance(value, str):
        return value or ""
    if not math.isfinite(value):
        return NO_FIGURE
    if style == "p" and value < 0.001:
        return "< .001"
    decimals = {"count": 0, "number": 2, "loading": 2}.get(style, 3)
    text = f"{round(value, decimals) + 0:,.{decimals}f}"
    text = text.removeprefix("-") if not float(text.replace(",", "")) else text
    if abs(value) >= 1e9 or (style == "fine" and 1e-12 < abs(value) < 1e-4):
        text = f"{value:.2e}"
    return (re.sub(r"^(-?)0\.", r"\1.", text) if style in ("index", "loading", "p") else text).replace("-", "−")


def p_value(p: float) -> str:
    text = formatted(p, "p")
    return f"p {text}" if text.startswith("<") else f"p = {text}"


@dataclass(frozen=True)
class Column:
    header: str
    style: Format = "text"
    tip: str = ""  # how to read it

    @property
    def is_text(self) -> bool:
        return self.style == "text"


def _width(line: str, column: Column) -> float:
    """In characters. An m or w takes half as much again, and among figures punctuation takes half as much."""
    if column.is_text:
        return len(line) + sum(map(line.count, "mwMW")) / 2
    return len(line) - sum(map(line.count, ".,[] ")) / 2


@dataclass(frozen=True)
class Heading:
    text: str
    minor: bool = False
    detail: bool = False


@dataclass(frozen=True)
class Paragraph:
    text: str
    style: Literal["body", "good", "caution", "bad", "reference", "code"] = "body"
    action: Remedy | None = None  # the window's button beside it
    detail: bool = False
    on_screen: bool = True  # if not, only reports have it
    in_print: bool = True  # if not, it only explains its button

    @property
    def is_verdict(self) -> bool:
        return self.style in ("good", "caution", "bad")

    @property
    def leads_in(self) -> bool:
        """A single line that introduces what follows, and so stays on its page."""
        return self.style == "body" and len(self.text) < 100

    def runs(self) -> list[tuple[str, bool]]:
        """The text in pieces, with statistical symbols and the titles in references marked as italic."""
        pieces = {"body": _SYMBOL.split(self.text), "reference": self.text.split("*")}.get(
            self.style, [self.text]
        )
        return [(piece, index % 2 == 1) for index, piece in enumerate(pieces) if piece]

    def runs_for_print(self) -> list[tuple[str, bool]]:
        """A symbol stays on one line with its figure."""
        if self.style != "body":
            return self.runs()
        return [(re.sub(" ([=<]) ", "\u00a0\\1\u00a0", piece), italic) for piece, italic in self.runs()]


@dataclass(frozen=True)
class Notices:
    notices: tuple[Notice, ...]
    detail: bool = False


@dataclass(frozen=True, eq=False)
class Figure:
    title: str
    size: tuple[float, float]  # inches
    draw: Callable[[matplotlib.figure.Figure], None]
    note: str = ""
    detail: bool = False
    label: str = ""  # such as "Figure 2"


@dataclass(frozen=True, eq=False)
class Table:
    """A `detail` table is folded in the window and left out of a default report; a `personal` one
    names rows."""

    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Entry]]
    note: str = ""
    detail: bool = False
    label: str = ""  # such as "Table 2"
    personal: bool = False
    folded: bool = False  # in the window, though every report has it
    marks: Mapping[tuple[int, int], Mark] = field(default_factory=dict)
    actions: Mapping[tuple[int, int], Remedy] = field(default_factory=dict)  # what a click on a cell does
    row_figure: Callable[[int], Figure] | None = None  # what the window shows for the selected row

    def text(self, row: int, column: int) -> str:
        return formatted(self.rows[row][column], self.columns[column].style)

    @cached_property
    def texts(self) -> list[list[str]]:
        return [[formatted(cell, column.style) for cell, column in zip(row, self.columns)] for row in self.rows]

    def widths(self, room: int) -> list[float]:
        """Each column's width in characters. Text wraps as far as needed for them to sum to about `room`."""
        cells = [
            max((_width(line, column) for row in self.texts for line in row[c].split("\n")), default=0)
            for c, column in enumerate(self.columns)
        ]
        headers = [
            max(len(word) + sum(map(str.isupper, word)) // 3 for word in column.header.split() or [""])
            for column in self.columns
        ]
        margins = [
            2.0,
            *(2.0 + (after.is_text and not before.is_text) for before, after in pairwise(self.columns)),
        ]
        for most in (70, 50, 40, 32, 26, 21, 17, 14):
            widths = [
                max(min(header, 14), min(cell, most) if column.is_text else cell) + margin
                for header, cell, column, margin in zip(headers, cells, self.columns, margins)
            ]
            if sum(widths) <= room:
                break
        return widths

    def stays_whole(self, room: int) -> bool:
        """Whether it is short enough never to be split between pages."""
        widths = self.widths(room)

        def n_lines(cell: str, width: float) -> int:
            return sum(math.ceil(max(len(line), 1) / width) for line in cell.split("\n"))

        return sum(max(map(n_lines, row, widths)) for row in self.texts) <= UNBROKEN_LINES

    def without_empty_columns(self) -> Table:
        kept = [
            c for c in range(len(self.columns)) if any(exists(row[c]) and row[c] != "" for row in self.rows)
        ]
        return self._with_columns(kept) if self.rows else self

    def _with_columns(self, chosen: Sequence[int]) -> Table:
        return replace(
            self,
            columns=[self.columns[c] for c in chosen],
            rows=[[row[c] for c in chosen] for row in self.rows],
            marks={
                (row, chosen.index(column)): mark
                for (row, column), mark in self.marks.items()
                if column in chosen
            },
        )

    def for_print(self) -> Table:
        """With two-line cells on one line, where all of them are short."""
        longest = max((len(cell) for row in self.texts for cell in row if "\n" in cell), default=0)
        if not 0 < longest <= SHORT_CELL:
            return self
        return replace(
            self, rows=[[c.replace("\n", "; ") if isinstance(c, str) else c for c in row] for row in self.rows]
        )

    def parts(self, most: int = 14) -> Iterator[Table]:
        """The table in pieces narrow enough for a page, each with the leading text columns."""
        lead = next((index for index, column in enumerate(self.columns) if not column.is_text), 1)
        if len(self.columns) <= most:
            yield self
            return
        for start in range(lead, len(self.columns), most - 4 - lead):
            yield self._with_columns(
                [*range(lead), *range(start, min(start + most - 4 - lead, len(self.columns)))]
            )


Block = Heading | Paragraph | Notices | Table | Figure
CITATION = "\x00([\ue000-\ue0ff]+)\x00"


def citation_key(block: Table | Figure) -> str:
    """Its title in characters that no name holds, so that shortening names leaves it alone."""
    return "".join(chr(0xE000 + byte) for byte in f"{type(block).__name__}{block.title}".encode())


def cite(block: Table | Figure) -> str:
    """Stands in a paragraph for the block's label, until its section is numbered."""
    return f"\x00{citation_key(block)}\x00"


@dataclass(frozen=True, eq=False)
class Section:
    name: str
    title: str
    blocks: tuple[Block, ...]


@dataclass(frozen=True, eq=False)
class Document:
    title: str
    byline: str
    sections: tuple[Section, ...]

    def section(self, name: str) -> Section:
        return next(section for section in self.sections if section.name == name)

    @property
    def blocks(self) -> list[Block]:
        return [block for section in self.sections for block in section.blocks]

    @property
    def tables(self) -> list[Table]:
        """Each once, though two sections may show it."""
        return list({block.title: block for block in self.blocks if isinstance(block, Table)}.values())

    @property
    def figures(self) -> list[Figure]:
        return list({block.title: block for block in self.blocks if isinstance(block, Figure)}.values())
