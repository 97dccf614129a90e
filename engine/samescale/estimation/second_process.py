"""A second process, for work that would share the interpreter with another thread for seconds.

Threads that both make many small numpy calls mostly wait for each other. `multiprocessing` would run a user's
script again in its child, so Python is started afresh, and pickles go through its standard streams. The two
sides take turns: the work is sent; the child names its step, and is told whether to stop, again and again; then
it gives the outcome.
"""

import gc
import importlib
import os
import pickle
import signal
import subprocess
import sys
import traceback
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from threading import Event
from typing import IO, Any, NamedTuple, NoReturn

from samescale.estimation.threads import Started, numerics
from samescale.progress import Cancelled, checkpoint
from samescale.tuning import ENVIRONMENT, defer_numpy_tools, tune_this_process

# The bundle's programs know the last argument (packaging/entry.py).
ARGUMENTS = ["-P", "-c", f"from {__name__} import serve; serve()", "--second-process"]


class _Outcome(NamedTuple):
    value: Any = None
    fault: Exception | None = None


class _Lost(Exception):
    """The process could not be started, or has ended."""


def _send(stream: IO[bytes], message: object) -> None:
    pickle.dump(message, stream)
    stream.flush()


def _load(module: str, state: object) -> None:
    importlib.import_module(module)


def _end(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), process:
        process.kill()


class SecondProcess[State]:
    """It starts with the first work, and ends when it is closed or with this object. Meanwhile it keeps a
    state, which `new_state` makes there."""

    def __init__(self, new_state: Callable[[], State]) -> None:
        self._new_state = new_state
        self._process: subprocess.Popen[bytes] | None = None
        self._turns = ThreadPoolExecutor(1, "samescale-process")
        self._is_closed = False

    def close(self) -> None:
        """Work that is still under way, or comes later, is done in this process."""
        self._is_closed = True
        if process := self._process:
            process.kill()
        self._turns.submit(self._discard).result()

    def _discard(self) -> None:
        if process := self._process:
            _end(process)
        self._process = None

    def load(self, module: str) -> None:
        """Starts the process, and has it import this while the caller goes on."""
        self._turns.submit(self._converse, partial(_load, module))

    def run[Value](self, work: Callable[[State], Value], state_here: State) -> Value:
        """If the system does not let the process live, the work is done in this one."""
        stop = Event()
        try:
            return Started(partial(self._converse, work), self._turns, stop)()
        except _Lost:
            return work(state_here)
        finally:
            stop.set()

    def _start(self) -> subprocess.Popen[bytes]:
        process = subprocess.Popen(
            [sys.executable, *ARGUMENTS],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        )
        weakref.finalize(self, _end, process)
        assert process.stdin
        _send(process.stdin, self._new_state)
        return process

    def _converse(self, work: Callable[[State], Any]) -> Any:
        try:
            if self._is_closed:
                raise ChildProcessError
            process = self._process = self._process or self._start()
            assert process.stdin and process.stdout
            _send(process.stdin, work)
            while not isinstance(reply := pickle.load(process.stdout), _Outcome):
                _send(process.stdin, _is_cancelled(stage=reply))
        except Exception as fault:  # the two sides may be out of step
            self._discard()
            raise _Lost from fault
        if reply.fault:
            raise reply.fault
        return reply.value


def _is_cancelled(*, stage: str) -> bool:
    try:
        checkpoint(stage)
    except Cancelled:
        return True
    return False


def serve() -> NoReturn:
    """The child's side, until its parent is gone."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches both; the parent decides
    tune_this_process()
    defer_numpy_tools()
    gc.set_threshold(100_000)  # it makes many records and few cycles
    requests, replies, thread = sys.stdin.buffer, sys.stdout.buffer, ThreadPoolExecutor(1)
    with suppress(OSError, EOFError), numerics():
        state = pickle.load(requests)()
        while True:
            stop = Event()
            work = Started(partial(pickle.load(requests), state), thread, stop)
            for stage in work.stages():
                _send(replies, stage)
                if pickle.load(requests):
                    stop.set()
            try:
                outcome = _Outcome(value=work())
            except Exception as fault:
                fault.add_note(traceback.format_exc())
                outcome = _Outcome(fault=fault)
            _send(replies, outcome)
    os._exit(0)
