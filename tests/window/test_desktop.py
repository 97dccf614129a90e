"""Projects, recovery, and desktop habits."""

import os
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import (
    QAbstractItemView,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QHeaderView,
    QLineEdit,
    QWidget,
)

import samescale
from helpers import EXAMPLES, pdf_text
from samescale.project import Project
from samescale_gui import preferences, theme
from samescale_gui.dialogs.manual import ManualView


def change(user):
    user.choose(user.builder.comparison.reference, "Sample B")


def test_a_project_is_saved_and_reopened_from_the_recent_files(mood, tmp_path):
    user = mood
    change(user)
    assert user.window.isWindowModified()
    user.picks_file(tmp_path / "study")
    user.wait(user.window.isActiveWindow)
    user.qtbot.keyClick(user.window, Qt.Key.Key_S, Qt.KeyboardModifier.ControlModifier)
    user.settle()
    assert not user.window.isWindowModified()
    expected = user.results.to_dict()
    assert samescale.run(tmp_path / "study.samescale").to_dict() == expected
    user.menu("Close")
    user.click("study.samescale")
    assert user.results.to_dict() == expected


def test_closing_asks_first_and_a_failed_save_loses_nothing(mood, tmp_path):
    user = mood
    change(user)
    assert not user.window.close()
    user.answer("Cancel")
    user.picks_file(tmp_path / "nowhere" / "p.samescale")
    user.window.close()
    user.answer("Save")
    assert user.window.isVisible() and user.window.isWindowModified()
    assert "could not be written" in user.window.file_fault.message.text()
    user.picks_file(tmp_path / "p.samescale")
    user.window.close()
    user.answer("Save")
    user.wait(lambda: not user.window.isVisible())
    assert samescale.run(tmp_path / "p.samescale").sample.groups[0] == "Sample B"
    assert not list(preferences.recovery_folder().glob("*.samescale"))


def test_unsaved_work_is_recovered_after_a_crash(mood, new_user, tmp_path):
    change(mood)
    mood.wait(lambda: list(preferences.recovery_folder().glob("*.samescale")))
    assert preferences.abandoned_work() == []  # its window is alive
    shutil.copy(
        next(preferences.recovery_folder().glob("*.samescale")),
        preferences.recovery_folder() / "crashed.samescale",
    )
    user = new_user()
    user.click("Recover it")
    assert user.results.sample.groups[0] == "Sample B"
    assert user.window.isWindowModified()
    assert preferences.abandoned_work() == []


def test_reloading_applies_the_same_analysis_to_new_data(user, tmp_path):
    for file in EXAMPLES.glob("mood.*"):
        shutil.copy(file, tmp_path)
    user.open(tmp_path / "mood.toml")
    model = user.workspace.grid.model
    for row in 2, 105, 900:
        model.setData(model.index(row, 2), "")
    frame = pd.read_excel(tmp_path / "mood.xlsx", engine="openpyxl")
    frame.drop(index=range(100, 110)).to_excel(tmp_path / "mood.xlsx", sheet_name="Data", index=False)
    user.menu("Reload data")
    assert user.results.sample.sizes == [530, 598]
    assert [edit.row for edit in user.results.analysis.data.edits] == [3, 891]
    assert "1 cell edit could not be applied" in user.window.file_fault.message.text()
    user.menu("Undo")
    assert user.results.sample.sizes == [540, 598]


def test_a_dropped_file_opens(user):
    content, how = QMimeData(), (Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier)
    content.setUrls([QUrl.fromLocalFile(EXAMPLES / "mood.xlsx")])
    QApplication.sendEvent(
        user.window, QDragEnterEvent(QPointF(9, 99), Qt.DropAction.CopyAction, content, *how)
    )
    QApplication.sendEvent(user.window, QDropEvent(QPointF(9, 99), Qt.DropAction.CopyAction, content, *how))
    user.settle()
    assert user.workspace.grid.model.rowCount() == 1138


def test_the_theme_and_layout_are_remembered(mood, new_user):
    mood.menu("Dark theme")
    assert theme.is_dark()
    assert mood.builder.diagram.image.pixelColor(1, 1) == theme.colour("paper")
    mood.workspace.setSizes([600, 760])
    sizes = mood.workspace.sizes()
    mood.window.close()
    mood.wait(lambda: not mood.window.isVisible())
    user = new_user()
    user.click(user.window.start_page.examples["mood"])
    assert (user.window.theme, user.workspace.sizes()) == ("Dark", sizes)


def test_inputs_have_accessible_names_and_a_sensible_tab_order(mood):
    mood.click("Add a factor")
    mood.tab("CFA")
    inputs = [
        w
        for w in mood.window.findChildren(QWidget)
        if isinstance(w, QComboBox | QLineEdit | QAbstractItemView | QAbstractSpinBox)
    ]
    inner = QComboBox | QAbstractSpinBox
    own = [
        w
        for w in inputs
        if not isinstance(w, QHeaderView) and not isinstance(w.parent(), inner) and w.window() is mood.window
    ]
    assert [widget for widget in own if not widget.accessibleName()] == []
    builder, chain = mood.builder, [mood.builder.search]
    while (widget := chain[-1].nextInFocusChain()) is not chain[0]:
        chain.append(widget)
    stops = [
        builder.variables,
        builder.comparison.group,
        *(box.name for box in builder.factors.boxes),
        builder.factors.new,
    ]
    assert sorted(stops, key=chain.index) == stops


def test_the_manual_opens_offline(user):
    user.menu("Manual")
    view = user.window.findChild(ManualView)
    view.anchorClicked.emit(QUrl("tutorial.md"))
    assert "Export PDF" in view.toPlainText()


def test_an_unexpected_error_gives_details_and_loses_nothing(mood, monkeypatch):
    user = mood
    monkeypatch.setattr(sys, "excepthook", lambda _kind, fault, _trace: user.window.unexpected.emit(fault))
    monkeypatch.setattr("samescale_gui.session.analyse", lambda *_: 1 / 0)
    change(user)
    user.click("Copy details")
    assert "ZeroDivisionError" in QApplication.clipboard().text()
    assert user.session.analysis.data.reference == "Sample B"
    assert (user.session.outdated, user.session.results) == (False, None)
    assert list(preferences.recovery_folder().glob("*.samescale"))


def test_the_program_starts_without_the_engine_and_can_export(tmp_path):
    light = (
        "import sys, samescale_gui.app; assert not {'numpy', 'pandas', 'pydantic', 'matplotlib'} & "
        "set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", light], check=True)
    private = os.environ | {"XDG_CONFIG_HOME": str(tmp_path), "XDG_DATA_HOME": str(tmp_path)}
    command = [
        sys.executable,
        "-m",
        "samescale_gui",
        EXAMPLES / "holzinger.toml",
        "--export",
        tmp_path / "r.pdf",
    ]
    subprocess.run(command, check=True, timeout=120, env=private)
    assert "lozenges" in pdf_text(tmp_path / "r.pdf")


def test_a_second_window_does_not_erase_the_first_one_s_work(mood, new_user, tmp_path):
    mood.picks_file(tmp_path / "p.samescale")
    mood.menu("Save project")
    second = new_user()
    second.open(tmp_path / "p.samescale")
    change(mood)
    for _ in range(2):
        mood.menu("Save project")
    second.session.change("reverse", second.session.analysis.with_data(reverse=["tense"]))
    second.menu("Save project")
    second.picks_file(tmp_path / "copy.samescale")
    second.click("Save a copy", second.dialog)
    assert Project.open(tmp_path / "p.samescale").analysis == mood.session.analysis
    assert Project.open(tmp_path / "copy.samescale").analysis.data.reverse == ("tense",)


@pytest.mark.parametrize("how", ["Quit", "Close"])
def test_closing_waits_for_an_export(mood, held_fits, tmp_path, how):
    held_fits.set()
    mood.session.refit()
    mood.workspace.exports.write(tmp_path / "r.docx")
    mood.window.menus.named[how].trigger()
    assert mood.window.isVisible() and mood.session.is_open
    held_fits.clear()
    mood.wait(lambda: not (mood.window.isVisible() and mood.session.is_open))
    assert (tmp_path / "r.docx").exists()


def test_a_failed_export_keeps_the_window_open(mood, tmp_path):
    mood.workspace.exports.write(tmp_path / "nowhere" / "r.docx")
    mood.window.close()
    mood.settle()
    assert mood.window.isVisible() and "could not be written" in mood.window.file_fault.message.text()


def test_closing_at_once_after_reloading(mood):
    mood.window.menus.named["Reload data"].trigger()
    mood.menu("Close")
    mood.qtbot.wait(200)
    assert not mood.session.is_open
