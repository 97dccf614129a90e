"""Progress and cancellation for long work, without passing a handle through every function."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event


class Cancelled(Exception):
    """Raised inside the work at the first checkpoint after it was cancelled."""


_watcher: ContextVar[tuple[Callable[[str], None], Event] | None] = ContextVar("watcher", default=None)


@contextmanager
def watched(report: Callable[[str], None], cancelled: Event) -> Iterator[None]:
    token = _watcher.set((report, cancelled))
    try:
        yield
    finally:
        _watcher.reset(token)


def checkpoint(stage: str = "") -> None:
    """Stop here if the work was cancelled; otherwise announce `stage`, if given."""
    watcher = _watcher.get()
    if watcher is None:
        return
    report, cancelled = watcher
    if cancelled.is_set():
        raise Cancelled
    if stage:
        report(stage)
