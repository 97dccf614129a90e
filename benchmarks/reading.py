"""Time and peak memory of reading simulated tables at the limits of docs/files.md.

python benchmarks/reading.py [TABLE ...]

Each table is made by one process and read by another, whose peak is then the reading's alone.
"""

import argparse
import io
import resource
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat

from samescale.analysis import Data
from samescale.data.files.labelled import from_frame
from samescale.data.files.source import Source
from samescale.data.long import widened

WORDS = ("Strongly disagree", "Disagree", "Neither", "Agree", "Strongly agree")
SHEET = "xl/worksheets/sheet1.xml"
SPREADSHEET = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
OPEN_DOCUMENT = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
)


def ratings(n_rows: int, n_columns: int) -> pd.DataFrame:
    answers = np.random.default_rng(1).integers(1, 6, (n_rows, n_columns), dtype=np.int8)
    return pd.DataFrame(answers, columns=[f"q{j + 1}" for j in range(n_columns)])


def csv_of_ratings(path: Path, n_rows: int, n_columns: int) -> None:
    ratings(n_rows, n_columns).to_csv(path, index=False)


def csv_of_measurements(path: Path) -> None:
    scores = np.random.default_rng(1).normal(50, 10, (999_999, 99)).round(5)
    pd.DataFrame(scores).add_prefix("q").assign(comment='Fine, "really" 🙂').to_csv(path, index=False)


def csv_of_texts(path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        print(*(f"q{j + 1}" for j in range(20)), sep=",", file=file)
        file.writelines(",".join(f"note {row} {j}" for j in range(20)) + "\n" for row in range(999_999))


def _rows(n_rows: int, cell: Callable[[object], str], answers: Iterable[object]) -> Iterator[Iterable[str]]:
    """The cells of a header and of 32 items."""
    frame, of_answer = ratings(n_rows - 1, 32), np.array([cell(answer) for answer in answers], dtype=object)
    yield map(cell, frame.columns)
    yield from (of_answer[row - 1] for row in frame.to_numpy())


def _zip(path: Path, small: dict[str, str | bytes], name: str, large: Iterable[str]) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for own, content in small.items():
            archive.writestr(own, content)
        with archive.open(name, "w", force_zip64=True) as part, io.TextIOWrapper(part, "utf-8") as text:
            text.writelines(large)


def xlsx(path: Path, n_rows: int, answers: Iterable[object], *, stray: bool = False) -> None:
    """openpyxl writes an empty workbook, since it would take many minutes over the cells."""
    openpyxl.Workbook().save(empty := io.BytesIO())
    with zipfile.ZipFile(empty) as archive:
        parts = {name: archive.read(name) for name in archive.namelist() if name != SHEET}
    letters = [openpyxl.utils.get_column_letter(j + 1) for j in range(32)]

    def cell(value: object) -> str:
        return (
            f' t="inlineStr"><is><t>{value}</t></is></c>' if isinstance(value, str) else f"><v>{value}</v></c>"
        )

    def sheet() -> Iterator[str]:
        yield f'<worksheet xmlns="{SPREADSHEET}"><sheetData>'
        for n, cells in enumerate(_rows(n_rows, cell, answers), 1):
            yield (
                f'<row r="{n}">' + "".join(f'<c r="{at}{n}"{own}' for at, own in zip(letters, cells)) + "</row>"
            )
        if stray:
            yield f'<row r="1048576"><c r="XFD1048576"{cell(" ")}</row>'
        yield "</sheetData></worksheet>"

    _zip(path, parts, SHEET, sheet())


def ods(path: Path) -> None:
    def cell(text: object) -> str:
        return f'<table:table-cell office:value-type="string"><text:p>{text}</text:p></table:table-cell>'

    def content() -> Iterator[str]:
        yield f"<office:document-content {OPEN_DOCUMENT}><office:body><office:spreadsheet>"
        yield '<table:table table:name="Data">'
        yield from (f"<table:table-row>{''.join(own)}</table:table-row>" for own in _rows(625_000, cell, WORDS))
        yield "</table:table></office:spreadsheet></office:body></office:document-content>"

    parts = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest/>",
    }
    _zip(path, parts, "content.xml", content())


def spss(path: Path) -> None:
    frame = ratings(1_000_000, 100)
    for name in frame.columns[:20]:
        frame[name] = np.array(WORDS, dtype=object)[frame[name] - 1]
    pyreadstat.write_sav(frame, path, row_compress=True)


def stata(path: Path) -> None:
    ratings(1_000_000, 100).to_stata(path, write_index=False)


def wide_frame() -> tuple[pd.DataFrame, Data]:
    return ratings(1_000_000, 100).astype(float), Data()


def long_frame() -> tuple[pd.DataFrame, Data]:
    """50,000 people answer 100 each of 2,000 items."""
    person, frame = np.arange(5_000_000) // 100, ratings(5_000_000, 1)
    frame = frame.assign(id=person, group=person % 2, item=np.arange(len(frame)) % 2000)
    return frame, Data(id="id", long={"item": "item", "answer": "q1"})


FILES: dict[str, Callable[[Path], None]] = {
    "long.csv": partial(csv_of_ratings, n_rows=4_999_999, n_columns=20),
    "wide.csv": partial(csv_of_ratings, n_rows=9_999, n_columns=10_000),
    "measurements.csv": csv_of_measurements,
    "texts.csv": csv_of_texts,
    "ratings.xlsx": partial(xlsx, n_rows=625_000, answers=range(1, 6)),
    "words.xlsx": partial(xlsx, n_rows=625_000, answers=WORDS),
    "stray.xlsx": partial(xlsx, n_rows=624_000, answers=WORDS, stray=True),
    "words.ods": ods,
    "strings.sav": spss,
    "ratings.dta": stata,
}
FRAMES = {"frame": wide_frame, "long-frame": long_frame}


def read(path: Path) -> str:
    frame, options = FRAMES[path.name]() if path.name in FRAMES else (None, Data())
    start = time.perf_counter()
    table = Source.load(path).read(options) if frame is None else widened(from_frame(frame, options), options)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    return f"{table.n_rows:,} × {len(table.columns):,} | {seconds:.0f} | {peak:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", choices=[*FILES, *FRAMES])
    print("| Table | File's MB | Rows × columns | Seconds | GB |\n|---|---|---|---|---|")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as processes:
        for name in parser.parse_args().tables or [*FILES, *FRAMES]:
            with tempfile.TemporaryDirectory() as folder:
                path, size = Path(folder, name), ""
                if name in FILES:
                    processes.submit(FILES[name], path).result()
                    size = f"{path.stat().st_size / 1e6:.0f}"
                print(f"| {name} | {size} | {processes.submit(read, path).result()} |", flush=True)


if __name__ == "__main__":
    main()
