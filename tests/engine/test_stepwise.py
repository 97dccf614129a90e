"""Work that is split into steps or threads gives what it would in one piece, and stops when it is cancelled."""

import threading
import time
from threading import Event

import numpy as np
import pytest
from pytest import approx

from generate import factor_data
from helpers import run
from samescale.estimation import stepwise, threads
from samescale.progress import Cancelled, checkpoint, watched


def test_matrix_operations_in_steps(rng, monkeypatch):
    monkeypatch.setattr(stepwise, "STEP", 500)
    monkeypatch.setattr(stepwise, "PANEL", 7)
    left, right = rng.normal(size=(2, 23, 30)), rng.normal(size=(2, 30, 5))
    assert stepwise.product(left, right) == approx(left @ right)
    matrix = left[0] @ left[0].T
    root = np.asfortranarray(np.tril(matrix))
    assert stepwise.factorise(root) is None
    assert np.tril(root) == approx(np.linalg.cholesky(matrix))
    assert stepwise.whitened(root, left[1].T) @ np.tril(root).T == approx(left[1].T)
    matrix[17, 17] = 0
    assert stepwise.factorise(matrix) == 17


def test_methods_side_by_side_give_the_same_results(rng, monkeypatch):
    frame = factor_data(rng, [300, 300], 6, cuts=(-1, 0, 1), shifts=[0.6, 0, 0, 0, 0, 0])
    in_turn = run(frame).to_dict()
    monkeypatch.setattr(threads, "MANY_ANSWERS", 0)
    assert run(frame).to_dict() == in_turn


def test_a_large_models_tests_and_details_at_once_give_the_same_results(rng, monkeypatch):
    frame = factor_data(rng, [300] * 3, 8, 2, cuts=(-1, 0, 1), shifts=[0.6, *[0] * 7])
    in_turn = run(frame, 2).to_dict()
    monkeypatch.setattr(threads, "MANY_ANSWERS", 0)
    monkeypatch.setattr("samescale.methods.cfa.layout.MANY_CELLS", 0)
    assert run(frame, 2).to_dict() == in_turn


def test_work_alongside_names_its_step_only_when_awaited_and_stops_on_cancel(monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    stages, cancelled, started = [], Event(), Event()

    def endless():
        checkpoint("second")
        started.set()
        while True:
            checkpoint()
            time.sleep(0.001)

    def report(stage):
        stages.append(stage)
        cancelled.set()

    with (
        pytest.raises(Cancelled),
        watched(report, cancelled),
        threads.side_by_side([started.wait, endless], threads.MANY_ANSWERS) as (first, second),
    ):
        first()
        assert not stages
        second()
    assert stages == ["second"]
    assert not any(own.name.startswith("samescale-method") for own in threading.enumerate())


def test_a_parallel_map_inside_another_stays_in_its_thread():
    def threads_of_inner_map(_):
        inner = threads.each(lambda _: threading.get_ident(), range(4), 4 * threads.HEAVY)
        return set(inner) - {threading.get_ident()}

    assert threads.each(threads_of_inner_map, range(20), 20 * threads.HEAVY) == [set()] * 20
