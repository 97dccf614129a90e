"""The Python interface: `run` an analysis, and `export` its results."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import Any

lazy import pandas as pd

from samescale.analysis import Analysis
from samescale.data.edits import anchored, check_same_rows, placed
from samescale.data.files.source import Source
from samescale.data.long import widened
from samescale.messages import InputError
from samescale.methods.long_runs import is_long
from samescale.methods.memory import Memory
from samescale.project import SUFFIX, Project
from samescale.study import Study
lazy from samescale.data.files.labelled import from_frame
lazy from samescale.pipeline import analyse
lazy from samescale.report.document import Table
lazy from samescale.report.export import export
lazy from samescale.report.sections.side_by_side import side_by_side_blocks
lazy from samescale.results import Results

__all__ = ["compare", "export", "run", "run_all"]


Given = str | Path | Analysis | Mapping[str, Any]


def run(analysis: Given, data: pd.DataFrame | None = None, *, name: str | None = None) -> Results:
    """Run an analysis file, a project file, an `Analysis` or a dictionary of its tables. `data` takes the place
    of its data file. Of a project's analyses it runs the one with this `name`, or else the one last shown.

    Raises `InputError` for a fault in the input. A model that fails is a result, not an error.
    """
    study, source = _study(analysis)
    return _run(study, study.current if name is None else name, source, data)


def run_all(
    project: Given, data: pd.DataFrame | None = None, *, names: Sequence[str] = ()
) -> dict[str, Results]:
    """The analyses of a project with these `names`, or all of them."""
    study, source = _study(project)
    results = {}
    for name in [study.choosing(name).current for name in names or study.analyses]:
        try:
            results[name] = _run(study, name, source, data)
        except InputError as fault:
            raise InputError(f'In the analysis "{name}": {fault}') from None
    return results


def compare(analyses: Mapping[str, Results]) -> dict[str, pd.DataFrame]:
    """The tables that set analyses side by side, by their titles: findings, fit, and tests of nested models."""
    if len(analyses) < 2:
        raise InputError("A comparison needs two or more analyses, by name.")
    tables = (block for block in side_by_side_blocks(analyses) if isinstance(block, Table))
    return {
        table.title: pd.DataFrame(list(table.rows), columns=[column.header for column in table.columns])
        for table in tables
    }


def _study(given: Given) -> tuple[Study, Source | None]:
    """With the data, if it is a project."""
    if isinstance(given, Analysis):
        return Study.of(given), None
    if isinstance(given, Mapping):
        return Study.of(Analysis(**{str(key): table for key, table in given.items()})), None
    if not isinstance(given, str | PathLike):
        raise InputError("The analysis must be a file's name, an Analysis or a dictionary of its tables.")
    if Path(given).suffix.lower() != SUFFIX:
        return Study.of(Analysis.load(given)), None
    project = Project.open(given)
    return project.study, project.source


def _run(saved: Study, name: str, source: Source | None, data: pd.DataFrame | None) -> Results:
    study = saved.choosing(name)
    analysis = study.analysis
    if source and analysis.data.long and analysis.data.edits and name != saved.current:
        check_same_rows(Project(saved, source).read(), Project(study, source).read())
    if data is None:
        project = Project(study, source or Source.load(analysis.data.file))
        table, source = project.read(), project.source
    else:
        table = widened(from_frame(data, analysis.data), analysis.data)
        if source and analysis.data.edits:
            analysis = anchored(*placed(analysis, Project(study, source).read()), other=table)
        source = None
    with closing(Memory(0)) as memory:
        if is_long(analysis, table):
            memory.get_ready()
        return analyse(analysis, table, source, memory)
