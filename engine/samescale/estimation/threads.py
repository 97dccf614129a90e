"""Threads: BLAS gets one, since more slow small fits down. Large work is split by method and by group."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from threading import Event

import numpy as np
from threadpoolctl import ThreadpoolController

from samescale.progress import checkpoint, watched

# Below this many array cells for each item, threads lose more in waiting for the interpreter than they save.
HEAVY = 200_000
MANY_ANSWERS = 50_000  # and below this many, so do methods that run side by side

_in_pool = ContextVar("in_pool", default=False)


@cache
def _controller() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded before the controller looks for it)

    return ThreadpoolController()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(min(os.cpu_count() or 1, 8), "samescale")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


@contextmanager
def numerics() -> Iterator[None]:
    """The setting for all fitting. A figure that does not exist is NaN, without a warning."""
    with _controller().limit(limits=1, user_api="blas"), np.errstate(all="ignore"):
        yield


def each[Item, Value](function: Callable[[Item], Value], items: Sequence[Item], cells: float) -> list[Value]:
    """Map in order; in parallel if the work, about `cells` array cells in all, is heavy.

    Inside another parallel map it is serial, for the pool's threads would all wait for each other."""

    def step(item: Item) -> Value:
        checkpoint()
        return function(item)

    def pooled_step(item: Item) -> Value:
        _in_pool.set(True)
        return step(item)

    if cells < HEAVY * len(items) or len(items) < 2 or _in_pool.get():
        return list(map(step, items))
    futures = [_pool().submit(copy_context().run, pooled_step, item) for item in items]
    try:
        return [future.result() for future in futures]
    finally:
        for future in futures:
            future.cancel()


class Started[Value]:
    """Work in another thread. Its steps are announced only once somebody waits for it."""

    def __init__(self, work: Callable[[], Value], pool: ThreadPoolExecutor, stop: Event) -> None:
        self._stages: list[str] = []

        def run() -> Value:
            with watched(self._stages.append, stop):
                checkpoint()
                return work()

        self._future = pool.submit(copy_context().run, run)

    def stages(self) -> Iterator[str]:
        """Every so often until it ends: the step that it has reached, if that is a new one."""
        n_announced = 0
        while wait([self._future], timeout=0.05).not_done:
            n_stages = len(self._stages)
            yield self._stages[-1] if n_stages > n_announced else ""
            n_announced = n_stages

    def __call__(self) -> Value:
        for stage in self.stages():
            checkpoint(stage)
        return self._future.result()


def are_side_by_side(cells: int) -> bool:
    return cells >= MANY_ANSWERS and os.cpu_count() != 1


@contextmanager
def side_by_side[Value](
    works: Sequence[Callable[[], Value]], cells: int
) -> Iterator[Sequence[Callable[[], Value]]]:
    """What gives each work's outcome. With many `cells`, those after the first are started at once, one after
    another in a second thread, and stopped when the block is left."""
    if len(works) < 2 or not are_side_by_side(cells):
        yield works
        return
    stop = Event()
    with ThreadPoolExecutor(1, "samescale-method") as pool:
        try:
            yield [works[0], *(Started(work, pool, stop) for work in works[1:])]
        finally:
            stop.set()
