"""The open analysis: its undoable state, and the results that follow it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from samescale.analysis import Analysis
from samescale.data.edits import check_same_rows, placed
from samescale.data.files.source import Source
from samescale.data.files.table import Table
from samescale.data.inspection import Inspection, Kind, inspect, kinds, likely_groups
from samescale.data.long import widened
from samescale.messages import InputError
from samescale.methods.memory import Memory
from samescale.pipeline import Interim, analyse
from samescale.remedies import Call
from samescale.report.contents import build
from samescale.report.document import Document
from samescale.results import Results
from samescale.study import Study
from samescale_gui.tasks import Worker


@dataclass(frozen=True, eq=False)
class State:
    study: Study
    source: Source
    table: Table  # as read, without the edits
    kinds: dict[str, Kind]
    likely_groups: list[str]  # all columns, the likeliest first
    file_columns: tuple[str, ...]  # of a file with one row per answer, these are not the table's

    @classmethod
    def read(cls, study: Study, source: Source) -> State:
        """As the current analysis needs it. Slow: for a worker thread."""
        analysis = study.analysis
        in_file = source.read(analysis.data, analysis.columns_in_the_file())
        analysis, table = placed(analysis, widened(in_file, analysis.data))
        table.edited(analysis.data.edits)  # edits that do not fit are refused now, not while drawing the grid
        return cls(
            study.with_analysis(analysis.with_data(sheet=table.detected.sheet)),
            source,
            table,
            kinds(table),
            likely_groups(table),
            in_file.names,
        )

    @property
    def analysis(self) -> Analysis:
        return self.study.analysis

    def with_analysis(self, analysis: Analysis) -> State:
        return replace(self, study=self.study.with_analysis(analysis))

    def choosing(self, study: Study) -> State:
        """A file with one row per answer gives another table for other groups or occasions."""
        if not self.analysis.data.long or _rows_by(study.analysis) == _rows_by(self.analysis):
            return replace(self, study=study)
        state = State.read(study, self.source)
        if self.analysis.data.edits:
            check_same_rows(self.table, state.table)
        return state

    @cached_property
    def edited(self) -> Table:
        return self.table.edited(self.analysis.data.edits)


def _rows_by(analysis: Analysis) -> tuple[object, ...]:
    return analysis.data.occasion, analysis.data.group_columns


class _Change(QUndoCommand):
    def __init__(self, text: str, enter: Callable[[State], None], before: State, after: State) -> None:
        super().__init__(text)
        self._enter, self._before, self._after = enter, before, after

    def redo(self) -> None:
        self._enter(replace(self._after))  # a copy, so that the stack keeps no edited tables alive

    def undo(self) -> None:
        self._enter(replace(self._before))


PATIENCE = 400  # milliseconds for which a method's results wait for the next one's


class Session(QObject):
    state_changed = Signal()
    inspected = Signal()
    refused = Signal(object)  # a change could not be made
    results_changed = Signal()  # they became outdated, arrived, or gave way to a fault
    _method_ended = Signal(object, object)  # from the fitter's thread: its job, and the results so far

    def __init__(self, parent: QObject, undo: QUndoStack) -> None:
        super().__init__(parent)
        self.undo = undo
        self.fitter, self._inspector = Worker(self), Worker(self)
        self._state: State | None = None
        self.inspection: Inspection | None = None
        self.results: Results | None = None
        self.document: Document | None = None
        self.fault: InputError | None = None
        self.outdated = False
        self.running: tuple[str, ...] = ()  # the methods that outdated results still lack, if they lack no more
        self._job, self._concluder = object(), Worker(self)
        self._method_ended.connect(self._show_if_slow, Qt.ConnectionType.QueuedConnection)
        self._memory = Memory()
        self._waiting: list[tuple[Callable[[Results], object], Callable[[InputError], object]]] = []

    @property
    def is_open(self) -> bool:
        return self._state is not None

    @property
    def state(self) -> State:
        assert self._state is not None
        return self._state

    @property
    def analysis(self) -> Analysis:
        return self.state.analysis

    @property
    def group_names(self) -> list[str]:
        """The groups, the occasions or their combinations that are compared, as far as they are known yet."""
        return list(self.inspection.units if self.inspection else ())

    def start(self, state: State | None) -> None:
        """Work that belongs to the earlier state is cancelled: that of every worker whose parent this is."""
        for worker in self.findChildren(Worker):
            worker.cancel()
        self._state = self.inspection = self.results = self.document = self.fault = None
        self._memory.close()
        self._memory, self._waiting = Memory(), []
        self.undo.clear()
        if state:
            self._enter(state)

    def change(self, text: str, analysis: Analysis) -> None:
        if analysis.to_toml() == self.analysis.to_toml():
            self.state_changed.emit()  # the form returns to what holds
            return
        try:
            state = self.state.choosing(self.state.study.with_analysis(analysis))
        except InputError as fault:
            self.state_changed.emit()
            self.refused.emit(InputError(f"That change was not made. {fault.cause}", "", *fault.remedies))
        else:
            self.change_state(text, state)

    def change_study(self, text: str, study: Study) -> None:
        try:
            state = self.state.choosing(study)
        except InputError as fault:
            self.state_changed.emit()  # the tabs return to what holds
            self.refused.emit(InputError(f'"{study.current}" cannot be opened. {fault.cause}'))
        else:
            self.change_state(text, state)

    def change_state(self, text: str, state: State) -> None:
        self.undo.push(_Change(text, self._enter, replace(self.state), replace(state)))

    def _enter(self, state: State) -> None:
        if self._state and (
            self._state.table is not state.table or self._state.study.current != state.study.current
        ):
            self.inspection = None
        before, self._state = self._state, state
        self.state_changed.emit()
        of_data = state.analysis.without_fitting_options()
        if not (
            before
            and self.inspection
            and before.analysis.without_fitting_options().to_toml() == of_data.to_toml()
        ):
            self._inspector.submit(lambda: inspect(state.edited, of_data), self._show_inspection)
        self.refit()

    def _show_inspection(self, inspection: Inspection) -> None:
        self.inspection = inspection
        self.inspected.emit()

    def refit(self) -> None:
        state, memory = self.state, self._memory
        job = self._job = object()

        def work() -> tuple[Results, Document]:
            so_far = partial(self._method_ended.emit, job)
            results = analyse(state.analysis, state.table, state.source, memory, so_far)
            return results, build(results)

        self.outdated, self.running = True, ()
        self.results_changed.emit()
        self.fitter.submit(work, self._finished, self._refused)

    def _show_if_slow(self, job: object, interim: Interim) -> None:
        """The results so far, unless the rest follow at once."""

        def is_awaited() -> bool:
            return job is self._job and self.outdated and self.is_open

        def conclude() -> tuple[Results, Document]:
            results = interim.results()
            return results, build(results)

        def show(outcome: tuple[Results, Document]) -> None:
            if is_awaited():
                (self.results, self.document), self.fault, self.running = outcome, None, interim.running
                self.results_changed.emit()

        QTimer.singleShot(PATIENCE, self, lambda: is_awaited() and self._concluder.submit(conclude, show))

    def runner(self, names: Sequence[str]) -> Callable[[], dict[str, Results]]:
        """For a worker thread: fits these analyses as they are now, or recalls them."""
        state, memory = self.state, self._memory

        def run(name: str) -> Results:
            try:
                own = state.choosing(state.study.choosing(name))
                return analyse(own.analysis, own.table, own.source, memory)
            except InputError as fault:
                raise InputError(f'The analysis "{name}" has no results. {fault.cause}') from None

        return lambda: {name: run(name) for name in names}

    def _finished(self, outcome: tuple[Results, Document]) -> None:
        (self.results, self.document), self.fault, self.outdated = outcome, None, False
        self._announce()

    def _refused(self, fault: InputError) -> None:
        self.results, self.document, self.fault, self.outdated = None, None, fault, False
        self._announce()

    def interrupted(self, why: str) -> None:
        if self.is_open and self.outdated:
            self._refused(InputError(why, "", Call("Fit again", self.refit)))

    def _announce(self) -> None:
        self.running = ()
        self.results_changed.emit()
        waiting, self._waiting = self._waiting, []
        for callbacks in waiting:
            self.when_current(*callbacks)

    def when_current(self, use: Callable[[Results], object], refused: Callable[[InputError], object]) -> None:
        """Never hands out results that lag behind the form."""
        if self.outdated:
            self._waiting.append((use, refused))
        elif self.results:
            use(self.results)
        elif self.fault:
            refused(self.fault)
