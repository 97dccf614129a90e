"""Recent fits, so that a change refits only what it affects."""

import hashlib
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property, partial
from threading import Lock
from typing import Any

import numpy as np

from samescale.arrays import Array
from samescale.estimation.second_process import SecondProcess
from samescale.progress import checkpoint

MOST_KEPT = 100e6  # bytes


class Memory:
    """The most recent fits, by the numbers and options that went into them."""

    def __init__(self, size: int = 48) -> None:
        self._size = size
        self._entries: OrderedDict[Hashable, Any] = OrderedDict()
        self._lock = Lock()

    def groundwork(self, bytes_needed: float) -> Memory:
        """For the models that every choice of free parameters shares. They hold matrices, so few are kept, and
        none of a large analysis."""
        return self._groundwork if bytes_needed <= MOST_KEPT else Memory(0)

    @cached_property
    def _groundwork(self) -> Memory:
        return Memory(self._size // 4)

    @cached_property
    def sample(self) -> Memory:
        """For the latest sample alone."""
        return Memory(min(self._size, 1))

    @cached_property
    def _second_process(self) -> SecondProcess[Memory]:
        return SecondProcess(partial(Memory, self._size))

    def get_ready(self) -> None:
        """For IRT in the second process."""
        self._second_process.load("samescale.methods.irt.run")

    def close(self) -> None:
        """Ends its second process, which an exception's traceback could otherwise keep alive."""
        if process := vars(self).get("_second_process"):
            process.close()

    def given_to[Value](self, work: Callable[[Memory], Value], *, apart: bool) -> Value:
        """Does the work with this memory or, `apart`, in the second process with its own."""
        return self._second_process.run(work, state_here=self) if apart else work(self)

    def recall[Value](self, options: Hashable, arrays: Iterable[Array], compute: Callable[[], Value]) -> Value:
        if not self._size:
            return compute()
        digest = hashlib.sha256()
        for array in arrays:
            checkpoint()
            digest.update(repr(array.shape).encode())
            digest.update(np.ascontiguousarray(array).data)
        key = options, digest.digest()
        with self._lock:
            found = self._entries.get(key)
        if found is None:
            found = compute()
        with self._lock:
            self._entries[key] = found
            self._entries.move_to_end(key)
            if len(self._entries) > self._size:
                self._entries.popitem(last=False)
        return found
