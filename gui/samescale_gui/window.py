"""The main window. It appears at once; the engine loads behind it, and the workspace follows."""

import gc
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray, QSettings, QSize, QTimer, QUrl, Signal
from PySide6.QtGui import QCloseEvent, QDesktopServices, QDragEnterEvent, QDropEvent, QUndoStack
from PySide6.QtWidgets import QApplication, QMainWindow, QProgressBar, QStackedWidget

from samescale.messages import InputError
from samescale.remedies import Call
from samescale_gui import preferences, theme
from samescale_gui.collector import collect_on_ui_thread
from samescale_gui.dialogs.messages import show_unexpected
from samescale_gui.menus import Menus, ShortcutKeeper
from samescale_gui.start_page import StartPage
from samescale_gui.tasks import Worker
from samescale_gui.widgets import Banner, button, column, configured, holder, label

if TYPE_CHECKING:
    from samescale_gui.workspace import Workspace

FRAME = QSize(16, 48)  # room for the title bar and the borders, which a window's size does not count
_ENGINE = (
    "samescale.pipeline",
    "samescale.report.contents",
    "samescale.report.figures.canvas",
    "samescale.data.files.workbook",
    "samescale.data.inspection",
)


def _load_engine() -> None:
    gc.disable()  # collecting among the libraries' many objects would only pause the window, now and later
    for name in _ENGINE:
        import_module(name)
    gc.freeze()


def _call(remedy: Call) -> None:
    remedy.act()


class MainWindow(QMainWindow):
    unexpected = Signal(object)
    theme_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        configured(self, windowTitle="SameScale[*]", acceptDrops=True)
        self.theme = str(QSettings().value("theme", "System"))
        theme.apply(self.theme)
        self.undo = QUndoStack(self)
        self.workspace: Workspace | None = None
        self._waiting: list[Callable[[Workspace], object]] = []
        self._may_close = False
        self.menus = Menus(self, self.undo, self.theme)
        self.menus.chosen.connect(self.when_ready)
        self.menus.theme_chosen.connect(self.set_theme)
        self.start_page = StartPage(self.menus.starts)
        self.start_page.path_chosen.connect(self.open_path)
        self.start_page.recovery.remedy_chosen.connect(_call)
        self.file_fault = Banner()
        self.file_fault.remedy_chosen.connect(_call)
        self.file_fault.hide()
        self.undo.indexChanged.connect(self._drop_confirmation)
        self.pages = QStackedWidget()
        self.pages.addWidget(self.start_page)
        self.setCentralWidget(holder(column(self.file_fault, self.pages)))
        self.status = label(wrap=False)
        self.status.setMinimumWidth(40)
        self._progress = configured(
            QProgressBar(),
            maximum=0,
            maximumWidth=120,
            maximumHeight=12,
            textVisible=False,
            accessibleName="Working",
        )
        self.cancel = button("Cancel", self._cancel, link=True)
        self.statusBar().addWidget(self.status, 1)
        self.statusBar().addPermanentWidget(self._progress)
        self.statusBar().addPermanentWidget(self.cancel)
        self.statusBar().setMinimumHeight(self.cancel.sizeHint().height() + 8)
        self._shown_workers: list[Worker] = []
        self._show_busy()
        self.unexpected.connect(self._show_unexpected)
        QApplication.styleHints().colorSchemeChanged.connect(self._follow_system)
        self.resize((self.screen().availableSize() - FRAME).boundedTo(QSize(1440, 900)))
        self._shortcuts = ShortcutKeeper(self)
        if isinstance(geometry := QSettings().value("geometry"), QByteArray):
            self.restoreGeometry(geometry)
        self.show_start_page()
        self._loader = Worker(self)
        QTimer.singleShot(30, self, lambda: self._loader.submit(_load_engine, self._engine_loaded))

    def _engine_loaded(self, _: None) -> None:
        from samescale_gui.workspace import Workspace

        collect_on_ui_thread(self)
        self.workspace = workspace = Workspace(self, self.undo)
        self.pages.addWidget(holder(column(workspace.analyses, workspace, spacing=0)))
        workspace.confirmed.connect(self._confirm)
        workspace.refused.connect(self.show_file_fault)
        workspace.status_changed.connect(self.status.setText)
        workspace.succeeded.connect(self.file_fault.hide)
        workspace.files.opened.connect(self._show_workspace)
        workspace.files.emptied.connect(self._emptied)
        workspace.files.title_changed.connect(self._show_title)
        self.theme_changed.connect(workspace.restyle)
        for worker in workspace.workers:
            self.show_progress_of(worker)
        while self._waiting:
            self._waiting.pop(0)(workspace)

    def _show_workspace(self) -> None:
        self.pages.setCurrentIndex(1)
        self.menus.set_has_data(True)
        self.file_fault.hide()

    def _emptied(self) -> None:
        self.menus.set_has_data(False)
        self.status.clear()
        self.file_fault.hide()
        self.show_start_page()

    def _show_title(self, name: str, modified: bool) -> None:
        self.setWindowTitle(f"{name}[*] – SameScale" if name else "SameScale[*]")
        self.setWindowModified(modified)

    def when_ready(self, act: Callable[[Workspace], object]) -> None:
        if self.workspace:
            act(self.workspace)
        else:
            self.status.setText("Starting…")
            self._waiting.append(act)

    def open_path(self, path: Path) -> None:
        self.when_ready(lambda workspace: workspace.files.open(path))

    def show_start_page(self) -> None:
        self.pages.setCurrentWidget(self.start_page)
        self.start_page.show_recent(preferences.recent_files())
        self.start_page.recovery.hide()
        for path in preferences.abandoned_work()[:1]:
            when = time.strftime("%d %B, %H:%M", time.localtime(path.stat().st_mtime))
            remedies = [
                Call("Recover it", partial(self._recover, path)),
                Call("Discard it", partial(self._discard, path)),
            ]
            self.start_page.recovery.say(
                f"SameScale closed unexpectedly with unsaved work ({when}).", "caution", remedies
            )

    def _recover(self, path: Path) -> None:
        self.when_ready(lambda workspace: workspace.files.recover(path))

    def _discard(self, path: Path) -> None:
        path.unlink(missing_ok=True)
        self.show_start_page()

    def _drop_confirmation(self) -> None:
        """An export is not that of the analysis any more, once that has changed."""
        if self.file_fault.property("tone") == "good":
            self.file_fault.hide()

    def show_file_fault(self, fault: InputError) -> None:
        self.status.clear()
        self.file_fault.say(fault.cause, "bad", [Call("Dismiss", self.file_fault.hide)])

    def _confirm(self, text: str, path: Path | None) -> None:
        def show(path: Path) -> None:
            QDesktopServices.openUrl(QUrl.fromLocalFile(path))
            self.file_fault.hide()

        remedies = [Call("Open it", partial(show, path))] if path and not path.is_dir() else []
        if path:
            remedies.append(Call("Show the folder", partial(show, path if path.is_dir() else path.parent)))
        self.file_fault.say(text, "good", [*remedies, Call("Dismiss", self.file_fault.hide)])

    def _show_unexpected(self, fault: BaseException) -> None:
        if self.workspace:
            self.workspace.files.keep_for_recovery()
            if not self.workspace.session.fitter.busy:
                self.workspace.session.interrupted("An unexpected error stopped the fit.")
        show_unexpected(self, fault)

    def set_theme(self, name: str) -> None:
        self.theme = name
        QSettings().setValue("theme", name)
        theme.apply(name)
        self.theme_changed.emit()

    def _follow_system(self) -> None:
        self.set_theme(self.theme)

    def show_progress_of(self, worker: Worker) -> None:
        self._shown_workers.append(worker)
        worker.progressed.connect(self._show_stage)
        worker.busy_changed.connect(self._show_busy)

    def _show_stage(self, stage: str) -> None:
        self.status.setText(f"{stage}…")

    def _show_busy(self) -> None:
        for widget in self._progress, self.cancel:
            widget.setVisible(any(worker.busy for worker in self._shown_workers))

    def _cancel(self) -> None:
        self.when_ready(lambda workspace: workspace.cancel())

    def export_and_quit(self, path: Path, report: Path) -> None:
        def fail(fault: BaseException) -> None:
            print(f"samescale-gui: {fault}", file=sys.stderr)
            QApplication.exit(2)

        def start(workspace: Workspace) -> None:
            workspace.refused.connect(fail)
            workspace.files.opened.connect(lambda: workspace.exports.write(report, QApplication.quit))
            workspace.files.open(path)

        self.unexpected.connect(fail)
        self.when_ready(start)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.open_path(next(Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()))

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.workspace and self.workspace.files.needs_attention and not self._may_close:
            event.ignore()
            self.workspace.files.after_asking(self._close_anyway)
            return
        QSettings().setValue("geometry", self.saveGeometry())
        self.stop()
        if self.workspace:
            self.workspace.closed()

    def _close_anyway(self) -> None:
        self._may_close = True
        QTimer.singleShot(0, self, self.close)

    def stop(self) -> None:
        for worker in self.findChildren(Worker):
            worker.stop()
