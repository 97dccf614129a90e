"""Writing results to files. Each format's libraries are loaded only when it is asked for."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from samescale.files import read_bytes, refuse_overwriting_data, write_atomically
from samescale.messages import InputError, listing
from samescale.progress import checkpoint
lazy from samescale.data.files.source import Source
lazy from samescale.report.contents import build, report
lazy from samescale.report.figures.canvas import figure_bytes
lazy from samescale.report.writers import excel, pdf, r_script, word
lazy from samescale.results import Results

_REPORTS = {".pdf": lambda: pdf.render, ".docx": lambda: word.render}
_OTHERS: dict[str, Callable[[], Callable[[Results], bytes]]] = {
    ".xlsx": lambda: excel.render,
    ".r": lambda: r_script.render,
    ".json": lambda: Results.to_json,
}


def check_format(path: Path) -> None:
    if path.suffix.lower() not in _REPORTS | _OTHERS:
        raise InputError(
            f'"{path.name}" names no known format. End the name in '
            f"{listing(['.pdf', '.docx', '.xlsx', '.json', '.R']).replace(' and ', ' or ')}."
        )


def export(results: Results | Mapping[str, Results], path: str | Path) -> list[Path]:
    """Write a .pdf, .docx, .xlsx, .json or .R file. If that fails, any earlier file stays whole.

    Several analyses, by name, go into one report. In the other formats each gets a file, with its name added.
    Returns the files that were written.
    """
    path, analyses = Path(path), results if isinstance(results, Mapping) else {"": results}
    check_format(path)
    if not analyses:
        raise InputError("There are no results to export.")
    suffix = path.suffix.lower()
    if suffix in _REPORTS:
        _write(path, next(iter(analyses.values())), lambda: _REPORTS[suffix]()(*report(analyses)))
        return [path]
    paths = [path.with_stem(f"{path.stem}{ending}") for ending in endings(list(analyses))]
    for own, each in zip(paths, analyses.values()):
        _write(own, each, partial(_OTHERS[suffix](), each))
    return paths


def endings(names: Sequence[str]) -> list[str]:
    """What tells the files of these analyses apart."""
    if len(names) == 1:
        return [""]
    return [f"-{number}-{file_name(name)}" for number, name in enumerate(names, 1)]


def _write(path: Path, results: Results, render: Callable[[], bytes]) -> None:
    refuse_overwriting_data(path, results.analysis.data.file, results.checksum)
    if path.suffix.lower() == ".xlsx":
        _refuse_other_workbooks(path)
    checkpoint(f"Writing {path.name}")
    content = render()
    checkpoint()
    write_atomically(path, content)


def _refuse_other_workbooks(path: Path) -> None:
    """Only an earlier export may be replaced: any other workbook may be somebody's data."""
    if not (path.is_file() and (content := read_bytes(path))):
        return
    try:
        sheets = Source(path.name, content).sheet_names()
    except InputError:
        sheets = ()
    if not excel.is_export(sheets):
        raise InputError(
            f'"{path}" is no export of SameScale and may hold data, so it is not replaced. Choose another '
            "name, or delete it first."
        )


def file_name(title: str) -> str:
    return "-".join(re.findall(r"\w+", title.lower()))[:60]


def export_figures(results: Results, folder: str | Path, suffix: str = "png") -> list[Path]:
    """Save every figure, the detailed ones too, as png (300 dpi), svg or pdf."""
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as fault:
        raise InputError(f'The folder "{folder}" could not be made: {fault.strerror}.') from None
    figures = build(results).figures
    paths = []
    for number, figure in enumerate(figures, 1):
        checkpoint(f"Saving figure {number} of {len(figures)}")
        paths.append(Path(folder, f"{number:02d}-{file_name(figure.title)}.{suffix}"))
        write_atomically(paths[-1], figure_bytes(figure, suffix))
    return paths
