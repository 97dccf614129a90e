"""Results that follow the form: the board, long fits, and exports."""

import json

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

import samescale
from helpers import EXAMPLES
from samescale_gui.results.blocks import FigureBlock


def test_the_cfa_board(mood):
    user = mood
    board = user.table("CFA", "Tied and released")
    assert board.view.item(4, 1).text().startswith("Released")
    user.click_cell(board.view, 1, 2)
    assert (user.results.cfa.flagged, user.results.cfa.searched) == (("worried", "distressed"), False)
    assert board.view.item(1, 2).text().startswith("Released")
    assert board.curves.view.figure.title == "Expected score of worried"
    user.click_cell(board.view, 4, 1)
    user.qtbot.keyClick(board.view, Qt.Key.Key_Right)
    user.qtbot.keyClick(board.view, Qt.Key.Key_Space)
    user.settle()
    assert user.results.cfa.flagged == ("worried",)
    assert board.view.item(4, 2).text().startswith("Tied, but differs")
    user.click("Return to the automatic search")
    assert user.results.cfa.flagged == ("distressed",)


def test_the_irt_board(mood):
    user = mood
    board, fitted = user.table("IRT", "Anchors and released"), user.results.cfa.models
    user.click_cell(board.view, 0, 1)
    assert user.results.scales[0].anchors == ("worried", "jittery", "tense")
    assert user.results.cfa.models is fitted
    assert board.curves.view.image is not None
    user.click("Return to the automatic search")
    assert len(user.results.scales[0].anchors) == 4


def test_the_tab_and_scroll_position_stay(mood):
    user = mood
    page = user.tab("CFA")
    page.verticalScrollBar().setValue(400)
    user.choose(user.builder.comparison.reference, "Sample B")
    assert user.workspace.tabs.currentWidget() is page
    assert page.verticalScrollBar().value() == 400


def test_an_edit_during_a_fit_wins_and_an_export_waits_for_it(mood, held_fits, tmp_path):
    user, page = mood, mood.tab("Summary")
    held_fits.set()
    user.builder.factors.boxes[0].items.entries()[0].setCheckState(1, Qt.CheckState.Checked)
    assert page.veil.isVisible()
    user.wait(lambda: user.window.status.text() == "Waiting…")
    user.builder.factors.boxes[0].items.entries()[1].setCheckState(1, Qt.CheckState.Checked)
    user.workspace.exports.write(tmp_path / "r.json")
    held_fits.clear()
    user.settle()
    assert not page.veil.isVisible()
    assert user.results.analysis.data.reverse == ("nervous", "worried")
    assert json.loads((tmp_path / "r.json").read_text(encoding="utf-8")) == user.results.to_dict()


def test_cancelling_shows_no_stale_results(mood, held_fits):
    user = mood
    held_fits.set()
    user.builder.factors.boxes[0].items.entries()[0].setCheckState(1, Qt.CheckState.Checked)
    user.click("Cancel")
    assert (user.fault, user.session.results) == ("The fit was cancelled.", None)
    held_fits.clear()
    user.click("Fit again")
    assert user.results.analysis.data.reverse == ("nervous",)


def test_closing_during_a_fit(mood, held_fits):
    held_fits.set()
    mood.session.refit()
    mood.wait(lambda: mood.window.status.text() == "Waiting…")
    mood.window.close()
    mood.wait(lambda: not mood.window.isVisible())
    assert not mood.session.fitter.busy


def test_tables_have_tooltips_sort_and_copy(mood):
    user = mood
    block = user.table("People", "People who misfit")
    assert "flagged" in block.view.horizontalHeaderItem(6).toolTip()
    header = block.view.horizontalHeader()
    user.qtbot.mouseClick(
        header.viewport(),
        Qt.MouseButton.LeftButton,
        pos=header.rect().adjusted(0, 0, 30 - header.width(), 0).center(),
    )
    rows = [int(block.view.item(row, 0).text().replace(",", "")) for row in range(block.view.rowCount())]
    assert rows == sorted(user.results.scales[0].persons.row[user.results.scales[0].persons.flagged])
    user.click(user.table("CFA", "Fit of the CFA").copy)
    content = QApplication.clipboard().mimeData()
    assert f"Configural\t{user.results.cfa.models[0].chi2_scaled:.2f}\t10" in content.text()
    assert "<table" in content.html()
    QApplication.clipboard().clear()


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_a_figure_saves(mood, tmp_path, suffix, start):
    mood.picks_file(tmp_path / f"figure.{suffix}")
    mood.click(next(view for view in mood.tab("Summary").views.values() if isinstance(view, FigureBlock)).save)
    assert (tmp_path / f"figure.{suffix}").read_bytes().startswith(start)


def test_the_other_exports(user, tmp_path):
    user.open(EXAMPLES / "holzinger.toml")
    for action, name in (
        ("Word report", "r.docx"),
        ("Excel tables, with each person's scores", "r.xlsx"),
        ("All figures", "figures"),
    ):
        user.picks_file(tmp_path / name)
        user.menu(action)
        user.click(user.dialog.ok)
        assert (tmp_path / name).stat().st_size
    assert len(list((tmp_path / "figures").glob("*.png"))) == 4
    user.picks_file(tmp_path / "a.toml")
    user.menu("Analysis file")
    assert samescale.run(tmp_path / "a.toml").to_dict() == user.results.to_dict()
    user.picks_file(tmp_path / "nowhere" / "r.R")
    user.menu("R script, with the answers")
    assert "could not be written" in user.window.file_fault.message.text()
