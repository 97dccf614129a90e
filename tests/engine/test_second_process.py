"""Work in the second process gives what it would here, keeps its state, and can be cancelled."""

import gc
import os
import signal
import subprocess
import sys
import time
from functools import partial
from threading import Event

import pytest

import samescale
from generate import analysis_of, factor_data
from helpers import run
from samescale import InputError
from samescale.estimation import threads
from samescale.estimation.second_process import SecondProcess
from samescale.methods import long_runs
from samescale.progress import Cancelled, checkpoint, watched


def note(word, state):
    state.append(word)
    return os.getpid(), state


def endless(state):
    checkpoint("working")
    while True:
        checkpoint()
        time.sleep(0.001)


def end_unless_in(pid, state):
    if os.getpid() != pid:
        os._exit(1)
    return "done here"


@pytest.fixture
def apart(monkeypatch):
    """Every analysis counts as a long one. Lists the processes that were started."""
    started, start = [], SecondProcess._start
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    monkeypatch.setattr(SecondProcess, "_start", lambda own: started.append(start(own)) or started[-1])

    def from_now_on():
        monkeypatch.setattr(threads, "MANY_ANSWERS", 0)
        monkeypatch.setattr(long_runs, "LONG_CFA", 0)
        return started

    return from_now_on


def test_it_keeps_its_state_through_a_cancel_and_ends_with_its_owner(apart):
    started, process, here = apart(), SecondProcess(list), []
    pid, _ = process.run(partial(note, "first"), here)
    stages, cancelled = [], Event()
    with pytest.raises(Cancelled), watched(lambda stage: (stages.append(stage), cancelled.set()), cancelled):
        process.run(endless, here)
    assert stages == ["working"]
    assert process.run(partial(note, "second"), here) == (pid, ["first", "second"])
    assert pid != os.getpid() and not here
    del process
    gc.collect()
    assert started[0].wait(10) is not None


def test_the_work_is_done_here_if_the_process_ends_or_cannot_start(monkeypatch):
    process = SecondProcess(list)
    assert process.run(partial(end_unless_in, os.getpid()), []) == "done here"
    monkeypatch.setattr(sys, "executable", "no-such-python")
    assert process.run(partial(note, "word"), []) == (os.getpid(), ["word"])


def test_the_same_results_with_weights_and_alignment(rng, apart):
    frame = factor_data(rng, [150] * 5, 8, 2, cuts=(-1, 0, 1), shifts=[0.7, *[0] * 7], gaps=0.02)
    analysis = analysis_of(frame, 2, data={"weight": "w"})
    frame["w"] = rng.uniform(0.5, 2, len(frame))
    here = samescale.run(analysis, frame).to_dict()
    started = apart()
    assert samescale.run(analysis, frame).to_dict() == here
    assert here["alignment"] and here["irt"] and len(started) == 1


def test_a_fault_arrives_whole(rng, apart):
    frame = factor_data(rng, [150] * 2, 5, cuts=(-1, 0, 1))
    frame.loc[frame["group"] == "g2", "q1"] = None
    started = apart()
    with pytest.raises(InputError, match="share no answered anchor") as caught:
        run(frame, cfa={}, irt={"anchors": ["q1"]})
    assert caught.value.key == "irt.anchors or irt.free"
    assert [process.returncode is not None for process in started] == [True]  # though the fault is still held


@pytest.mark.skipif(os.name == "nt", reason="Ctrl-C is no signal there")
def test_ctrl_c_is_left_to_the_parent_and_closing_ends_it(apart):
    started, process = apart(), SecondProcess(list)
    pid, _ = process.run(partial(note, "first"), [])
    started[0].send_signal(signal.SIGINT)
    assert process.run(partial(note, "second"), []) == (pid, ["first", "second"])
    process.close()
    assert started[0].returncode is not None
    assert process.run(partial(note, "third"), []) == (os.getpid(), ["third"])


def test_a_script_runs_once_and_its_folder_shadows_no_module(tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "work" / "pickle.py").write_text("raise SystemExit")
    (tmp_path / "script.py").write_text(
        "import operator\n"
        "from samescale.estimation.second_process import SecondProcess\n"
        "print(SecondProcess(list).run(operator.truth, ['here']))\n"
    )
    done = subprocess.run(
        [sys.executable, tmp_path / "script.py"],
        cwd=tmp_path / "work",
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert (done.stdout, done.stderr) == ("False\n", "")
