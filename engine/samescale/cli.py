"""The command line: samescale run analysis.toml --out report.pdf --out results.json"""

import argparse
import atexit
import gc
import io
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from samescale import __version__
from samescale.messages import InputError
from samescale.tuning import defer_numpy_tools, tune_this_process
lazy from samescale.api import run, run_all
lazy from samescale.report.export import check_format, endings, export, export_figures
lazy from samescale.report.writers.text import study_lines


def print_in_utf8() -> None:
    """Redirected output would take the system's code page, which may lack minus signs and names' letters."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """A run makes up to millions of records and few cycles, so it would look for garbage in vain, as would
    its exit."""
    thresholds = gc.get_threshold()
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def main(arguments: Sequence[str] | None = None) -> int:
    print_in_utf8()
    tune_this_process()
    parser = argparse.ArgumentParser(
        prog="samescale", description="Does a scale measure the same thing in different groups?"
    )
    parser.add_argument("--version", action="version", version=f"SameScale {__version__}")
    command = parser.add_subparsers(dest="command", required=True).add_parser("run", help="run an analysis")
    command.add_argument("analysis", type=Path, help="an analysis file (.toml) or a project (.samescale)")
    command.add_argument(
        "--out",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="write a .pdf, .docx, .xlsx, .json or .R file; repeats",
    )
    command.add_argument(
        "--name", action="append", default=[], help="run the project's analysis of this name; repeats"
    )
    command.add_argument("--all", action="store_true", help="run all of the project's analyses")
    command.add_argument("--figures", type=Path, metavar="FOLDER", help="save every figure there")
    command.add_argument("--figure-format", choices=["png", "svg", "pdf"], default="png")
    options = parser.parse_args(arguments)
    defer_numpy_tools()
    try:
        with _collecting_seldom():
            _run(options)
    except InputError as fault:
        print(f"samescale: {fault}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


def _run(options: argparse.Namespace) -> None:
    for path in options.out:
        check_format(path)
    if options.all or options.name:
        analyses = run_all(options.analysis, names=() if options.all else options.name)
    else:
        analyses = {"": run(options.analysis)}
    for path in options.out:
        export(analyses, path)
    if options.figures:
        for results, ending in zip(analyses.values(), endings(list(analyses))):
            export_figures(results, options.figures / ending.removeprefix("-"), options.figure_format)
    print(*study_lines(analyses), sep="\n")
