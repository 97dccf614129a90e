"""What users feel in the real window: start-up, a click on the board, stalls of the UI thread, large files.

python benchmarks/responsiveness.py [ANALYSIS.toml ...]

Given analysis files, it times those in place of the examples and the large files.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEventLoop, QSettings, Qt, QTimer
from PySide6.QtWidgets import QApplication
from python_calamine import CalamineWorkbook

from generate import analysis_of, graded_data
from samescale.remedies import Menu
from samescale.tuning import tune_this_process
from samescale_gui.app import configure
from samescale_gui.results.blocks import TableBlock
from samescale_gui.tasks import Worker
from samescale_gui.window import MainWindow
from samescale_resources import EXAMPLES

SHOW_AND_QUIT = """
import os
from PySide6.QtCore import QTimer
from samescale_gui import app, window
window.MainWindow.paintEvent = lambda *_: QTimer.singleShot(0, lambda: os._exit(0))
app.main([])
"""


class Stopwatch:
    def __init__(self) -> None:
        self.window = MainWindow()
        self.window.resize(1366, 740)
        self.window.show()

    @cached_property
    def workers(self) -> list[Worker]:
        """Found once: a search at every turn would keep the interpreter from the work that is timed."""
        return self.window.findChildren(Worker)

    def is_idle(self) -> bool:
        workspace = self.window.workspace
        if not workspace or any(page.isVisible() and page.is_building for page in workspace.pages.values()):
            return False
        return not any(worker.busy for worker in self.workers)

    def run(self, act: Callable[[], object], done: Callable[[], object] | None = None) -> tuple[float, float]:
        """Seconds until `done`, and the longest gap between two turns of the event loop until all is idle."""
        loop, timer = QEventLoop(), QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
        turns, finished, idle = [time.perf_counter()], [], []

        def turn() -> None:
            turns.append(time.perf_counter())
            if not finished and (done or self.is_idle)():
                finished.append(turns[-1])
            idle.append(bool(finished) and self.is_idle())
            if all(idle[-4:]) and len(idle) > 3:
                loop.quit()

        timer.timeout.connect(turn)
        act()
        timer.start()
        loop.exec()
        timer.stop()
        return finished[0] - turns[0], float(np.diff(turns).max())

    def report(self, what: str, act: Callable[[], object], done: Callable[[], object] | None = None) -> float:
        seconds, stall = self.run(act, done)
        print(f"| {what} | {seconds:.2f} | {stall:.2f} |", flush=True)
        return seconds


def examples(watch: Stopwatch, folder: Path, paths: dict[str, Path]) -> None:
    workspace = watch.window.workspace
    for name, path in paths.items():
        watch.report(f"{name}: open, fit and draw", lambda own=path: watch.window.open_path(own))
        timings = [
            watch.run(lambda p=page: workspace.tabs.setCurrentWidget(p)) for page in workspace.pages.values()
        ]
        print(
            f"| {name}: the slowest tab | {max(t for t, _ in timings):.2f} | {max(s for _, s in timings):.2f} |"
        )
        for method in ("CFA", "IRT")[: 1 + bool(workspace.session.results.irt)]:
            page = workspace.pages[method]
            watch.run(lambda p=page: workspace.tabs.setCurrentWidget(p))
            for row, which in enumerate(("first", "second")):
                views = (own for own in page.views.values() if isinstance(own, TableBlock))
                board = next(own for own in views if own.table.row_figure and own.table.actions).view
                action = next(own for cell, own in board.table.actions.items() if cell[0] == row)
                # Among several groups, a click opens a menu of them.
                change = action.options()[-1][-1].remedy if isinstance(action, Menu) else action
                watch.report(
                    f"{name}: a {which} click on the {method} board",
                    lambda b=board, c=change: b.remedy_chosen.emit(c),
                    lambda p=page: not p.veil.isVisible(),
                )
        watch.report(f"{name}: export the PDF", lambda: workspace.exports.write(folder / "report.pdf"))
        watch.run(lambda: watch.window.undo.setIndex(0))


def large_files(watch: Stopwatch, folder: Path) -> None:
    workspace, rng = watch.window.workspace, np.random.default_rng(1)
    graded_data(rng, [20_000] * 2, 24, gaps=0.01).to_excel(folder / "large.xlsx", index=False)

    def library_alone() -> float:
        start = time.perf_counter()
        CalamineWorkbook.from_path(folder / "large.xlsx").get_sheet_by_index(
            0, load_merged_cells=True
        ).to_python()
        return time.perf_counter() - start

    alone = min(library_alone() for _ in range(3))
    model = workspace.grid.model

    def into_the_grid() -> tuple[float, float]:
        opened: list[bool] = []
        workspace.files.opened.connect(lambda: opened.append(True))
        return watch.run(lambda: watch.window.open_path(folder / "large.xlsx"), lambda: opened)

    ours, stall = min(into_the_grid() for _ in range(3))
    print(f"| A workbook of a million cells, into the grid (best of 3) | {ours:.2f} | {stall:.2f} |")
    print(f"| The same by python-calamine alone (ratio {ours / alone:.2f}) | {alone:.2f} | |")
    frame = graded_data(rng, [250_000] * 4, 12, shifts=[0.4, *[0] * 11])
    frame.to_csv(folder / "long.csv", index=False, float_format="%g")
    watch.report(
        "A CSV of a million rows, into the grid",
        lambda: watch.window.open_path(folder / "long.csv"),
        lambda: model.rowCount() == len(frame),
    )
    view = workspace.grid.view
    jumps = [
        watch.run(lambda r=row: view.verticalScrollBar().setValue(r))[1] for row in range(999, 10**6, 99_000)
    ]
    print(f"| Jumping about in it | | {max(jumps):.2f} |")
    watch.report(
        "Sorting it", lambda: view.horizontalHeader().setSortIndicator(3, Qt.SortOrder.DescendingOrder)
    )
    session = workspace.session
    analysis = analysis_of(frame, data={"file": folder / "long.csv"})
    watch.report("Fitting both methods to it", lambda: session.change("fit", analysis))

    def time_to_stop(delay: float) -> float:
        session.change("refit", analysis.with_data(reverse=[f"q{int(delay * 2) % 12 + 1}"]))
        time.sleep(delay)
        return watch.run(lambda: session.fitter.submit(object, id), lambda: not session.fitter.busy)[0]

    print(
        "| The longest that cancelling such a fit took | "
        f"{max(map(time_to_stop, np.arange(0.1, 6, 0.5))):.2f} | |"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(XDG_CONFIG_HOME=folder, XDG_DATA_HOME=folder)
        print("| What | Seconds | Longest stall |\n|---|---|---|")
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", SHOW_AND_QUIT], check=True, timeout=60)
        print(f"| From starting the program to its window | {time.perf_counter() - start:.2f} | |")
        tune_this_process()
        application = QApplication([])
        configure(application)
        application.setApplicationName("SameScale benchmark")
        QSettings().clear()
        watch = Stopwatch()
        watch.run(object)
        given = {path: Path(path) for path in sys.argv[1:]}
        examples(watch, Path(folder), given or {example.name: example.path for example in EXAMPLES})
        if not given:
            large_files(watch, Path(folder))
        watch.window.stop()
        watch.window.workspace.closed()


if __name__ == "__main__":
    main()
