"""Work off the UI thread. A new job cancels the old, so a late result never overwrites a newer one."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Event
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from samescale.messages import InputError
from samescale.progress import Cancelled, checkpoint, watched


class Worker(QObject):
    """One thread. With `queued`, jobs wait their turn instead of cancelling each other."""

    progressed = Signal(str)
    busy_changed = Signal()
    _delivered = Signal(object, object, bool)

    def __init__(self, parent: QObject, queued: bool = False) -> None:
        super().__init__(parent)
        self._queued = queued
        self._pool = ThreadPoolExecutor(1, "samescale-worker")
        self._jobs: set[Event] = set()
        self._stopped = False
        self._delivered.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        return bool(self._jobs)

    def submit[Value](
        self,
        work: Callable[[], Value],
        done: Callable[[Value], object],
        refused: Callable[[InputError], object] | None = None,
    ) -> Event:
        """`done` or `refused` is called on the UI thread, unless the returned event is set first."""
        if not self._queued:
            self.cancel()
        cancelled = Event()

        def announce(stage: str) -> None:
            self._delivered.emit(cancelled, partial(self.progressed.emit, stage), False)

        def run() -> None:
            outcome: Callable[[], object]
            try:
                with watched(announce, cancelled):
                    checkpoint()
                    outcome = partial(done, work())
            except Cancelled:
                outcome = object
            except Exception as fault:
                outcome = (
                    partial(refused, fault)
                    if refused and isinstance(fault, InputError)
                    else partial(_raise, fault)
                )
            self._delivered.emit(cancelled, outcome, True)

        if not self._stopped:
            self._jobs.add(cancelled)
            self._pool.submit(run)
            self.busy_changed.emit()
        return cancelled

    def _deliver(self, job: Event, outcome: Any, last: bool) -> None:
        if last:
            self._jobs.discard(job)
        try:
            if not job.is_set():
                outcome()
        finally:
            if last:
                self.busy_changed.emit()

    def cancel(self) -> None:
        for job in self._jobs:
            job.set()
        self._jobs.clear()
        self.busy_changed.emit()

    def stop(self) -> None:
        self._stopped = True
        self.cancel()
        self._pool.shutdown(cancel_futures=True)


def _raise(fault: Exception) -> None:
    """On the UI thread, where the application's handler shows it."""
    raise fault
