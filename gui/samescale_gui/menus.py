"""The menu bar."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QObject, Signal
from PySide6.QtGui import QAction, QActionGroup, QKeyEvent, QKeySequence, QUndoStack
from PySide6.QtWidgets import QAbstractSpinBox, QApplication, QLineEdit, QMainWindow, QMenu, QWidget

from samescale_gui import preferences, theme
from samescale_gui.dialogs.manual import show_manual
from samescale_gui.dialogs.messages import show_about
from samescale_gui.widgets import literal

if TYPE_CHECKING:
    from samescale_gui.workspace import Workspace

Keys = QKeySequence.StandardKey
EXPORT_KEYS = "Ctrl+E"
Shortcut = QKeySequence.StandardKey | str


class ShortcutKeeper(QObject):
    """On some desktops a text field takes Ctrl+E for "end of line". This leaves it to the menu."""

    def __init__(self, window: QMainWindow) -> None:
        super().__init__(window)
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._watch)

    def _watch(self, _before: QWidget | None, now: QWidget | None) -> None:
        if isinstance(now, QLineEdit | QAbstractSpinBox):
            now.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not (isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride):
            return False
        return QKeySequence(event.keyCombination()) == QKeySequence(EXPORT_KEYS)


class Menus(QObject):
    chosen = Signal(object)  # a function of the workspace, which may still be loading
    theme_chosen = Signal(str)

    def __init__(self, window: QMainWindow, undo: QUndoStack, current_theme: str) -> None:
        super().__init__(window)
        self.named: dict[str, QAction] = {}
        self._needing_data: list[QAction] = []
        file, edit, data, analysis, view, help_ = map(
            window.menuBar().addMenu, ("&File", "&Edit", "&Data", "&Analysis", "&View", "&Help")
        )
        self.starts = [
            self._add(file, "&Open a file…", lambda w: w.files.choose(), Keys.Open, always=True),
            self._add(file, "&Paste data", lambda w: w.files.paste(), "Ctrl+Shift+V", always=True),
            self._add(file, "Enter s&ummary statistics…", lambda w: w.files.enter_summaries(), always=True),
        ]
        self.recent = file.addMenu("Open &recent")
        self.recent.aboutToShow.connect(self._list_recent)
        file.addSeparator()
        self._add(file, "&Save project", lambda w: w.files.save(), Keys.Save)
        self._add(file, "Save project &as…", lambda w: w.files.save_as(), "Ctrl+Shift+S")
        file.addSeparator()
        self._add(file, "Export P&DF…", lambda w: w.exports.ask(".pdf"), EXPORT_KEYS)
        export = file.addMenu("&Export")
        for text, suffix in (
            ("&Word report…", ".docx"),
            ("&Excel tables, with each person's scores…", ".xlsx"),
            ("&R script, with the answers…", ".R"),
            ("&JSON results, with each person's scores…", ".json"),
        ):
            self._add(export, text, partial(_export, suffix))
        self._add(export, "All &figures…", lambda w: w.exports.ask_figures())
        self._add(export, "&Analysis file…", lambda w: w.exports.ask_analysis())
        file.addSeparator()
        self._add(file, "&Close", lambda w: w.files.close(), Keys.Close)
        self._plain(file, "&Quit", window.close, "Ctrl+Q").setMenuRole(QAction.MenuRole.QuitRole)

        for name, action, keys in (
            ("Undo", undo.createUndoAction(self), Keys.Undo),
            ("Redo", undo.createRedoAction(self), Keys.Redo),
        ):
            action.setShortcuts(keys)
            edit.addAction(action)
            self.named[name] = action
        edit.addSeparator()
        self._add(edit, "&Find a variable", lambda w: w.builder.search.setFocus(), Keys.Find)
        self._add(edit, "Paste a scoring &key…", lambda w: w.builder.factors.paste.click(), "Ctrl+K")
        self._add(data, "&Reload data", lambda w: w.files.reload(), "F5")
        self._add(data, "&Import options…", lambda w: w.files.import_options())
        data.addSeparator()
        self._add(data, "&Groups…", lambda w: w.questions.groups())
        self._add(data, "&Occasions…", lambda w: w.questions.occasions(w.builder.variables.selected_names()))
        self._add(data, "Ro&ws and IDs…", lambda w: w.files.describe_rows())
        self._add(data, "&Filter cases…", lambda w: w.questions.filters())
        self._add(data, "&Codebook", lambda w: w.tabs.setCurrentWidget(w.codebook))
        self._add(data, "&Missing codes and scale range…", lambda w: w.questions.coding())

        self.analysis = analysis
        analysis.aboutToShow.connect(lambda: self.chosen.emit(lambda w: w.analyses.fill(analysis)))
        self._needing_data.append(analysis.menuAction())

        themes = QActionGroup(self)
        for name in theme.THEMES:
            action = self._plain(view, f"&{name} theme", partial(self.theme_chosen.emit, name))
            action.setCheckable(True)
            action.setChecked(name == current_theme)
            themes.addAction(action)
        self._plain(help_, "&Manual", partial(show_manual, window, "index.md"), Keys.HelpContents)
        self._plain(help_, "&Tutorial", partial(show_manual, window, "tutorial.md"))
        self._plain(help_, "&Reading the results", partial(show_manual, window, "reading-results.md"))
        self._plain(help_, "&About SameScale", partial(show_about, window)).setMenuRole(
            QAction.MenuRole.AboutRole
        )
        self.set_has_data(False)

    def _plain(self, menu: QMenu, text: str, act: Callable[[], object], shortcut: Shortcut = "") -> QAction:
        action = menu.addAction(text)
        action.setShortcut(QKeySequence(shortcut))
        action.triggered.connect(lambda: act())
        self.named[text.replace("&", "").rstrip("…")] = action
        return action

    def _add(
        self,
        menu: QMenu,
        text: str,
        act: Callable[[Workspace], object],
        shortcut: Shortcut = "",
        always: bool = False,
    ) -> QAction:
        action = self._plain(menu, text, partial(self.chosen.emit, act), shortcut)
        self._needing_data += [] if always else [action]
        return action

    def set_has_data(self, has_data: bool) -> None:
        for action in self._needing_data:
            action.setEnabled(has_data)

    def _list_recent(self) -> None:
        self.recent.clear()
        for path in preferences.recent_files():
            self.recent.addAction(literal(str(path))).triggered.connect(partial(self._open, path))
        if self.recent.isEmpty():
            self.recent.addAction("No recent files").setEnabled(False)

    def _open(self, path: Path) -> None:
        self.chosen.emit(lambda workspace: workspace.files.open(path))


def _export(suffix: str, workspace: Workspace) -> None:
    workspace.exports.ask(suffix)
