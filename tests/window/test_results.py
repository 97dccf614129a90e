"""Results that follow the form: the board, long fits, and exports."""

import json
import threading

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QLabel, QMenu

import samescale
from generate import analysis_of, graded_data
from helpers import EXAMPLES
from samescale.analysis import Free, GroupCovariance
from samescale.editing import explore
from samescale.methods.cfa import run as cfa_run
from samescale_gui.results.blocks import FigureBlock


def working_threads():
    return [thread for thread in threading.enumerate() if thread.name.startswith("samescale-worker")]


def test_the_cfa_board(mood):
    user = mood
    board = user.table("CFA", "Equal and free")
    assert board.view.item(4, 2).text().startswith("Free")
    user.click_cell(board.view, 1, 2)
    assert [(free.item, free.by) for free in user.results.analysis.cfa.free] == [
        ("distressed", "search"),
        ("worried", "analyst"),
    ]
    assert (user.results.cfa.flagged, user.results.cfa.searched) == (("distressed",), False)
    assert board.view.item(1, 2).text().startswith("Free")
    assert board.curves.view.figure.title == "Expected score of worried"
    board.view.setCurrentCell(4, 1)
    user.qtbot.keyClick(board.view, Qt.Key.Key_Right)
    user.qtbot.keyClick(board.view, Qt.Key.Key_Space)
    user.settle()
    assert [free.item for free in user.results.analysis.cfa.free] == ["worried"]
    assert board.view.item(4, 2).text().startswith("Equal, but differs")
    user.click("Return to the automatic search")
    assert user.results.cfa.flagged == ("distressed",)


def test_the_irt_board(mood):
    user = mood
    board, fitted = user.table("IRT", "Anchors and free"), user.results.cfa.models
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


def test_the_veil_lifts_once_the_blocks_in_view_are_current(mood, monkeypatch):
    page, states = mood.tab("CFA"), []
    monkeypatch.setattr("samescale_gui.results.page.SLICE", -1)  # one block at a time
    page.show_blocks(mood.session.document.section("cfa").blocks)
    views = sorted(page.views.values(), key=lambda view: view.y())
    while page.is_building:
        states.append(page.veil.isVisible())
        page._build()
    n_in_view = sum(not view.visibleRegion().isEmpty() for view in views)
    assert all(states[: n_in_view - 1]) and not any(states[n_in_view:])
    assert 1 < n_in_view < len(states)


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


@pytest.fixture
def may_end(mood, monkeypatch):
    """Once the example is open, a CFA waits for this event."""
    may_end, run = threading.Event(), cfa_run._run

    def held(*arguments):
        may_end.wait(20)
        return run(*arguments)

    monkeypatch.setattr(cfa_run, "_run", held)
    yield may_end
    may_end.set()


def test_the_leading_method_shows_while_the_other_still_runs(mood, may_end):
    session, exported, page = mood.session, [], mood.workspace.pages["CFA"]
    mood.workspace.tabs.setCurrentWidget(page)
    mood.builder.factors.boxes[0].items.entries()[0].setCheckState(1, Qt.CheckState.Checked)
    session.when_current(exported.append, exported.append)
    mood.wait(lambda: session.running == ("CFA",))
    early = session.results
    assert early.irt and not early.cfa and early.analysis.data.reverse == ("nervous",)
    assert not exported
    assert mood.workspace.tabs.currentWidget() is page and page.veil.isVisible()
    may_end.set()
    mood.settle()
    assert not page.veil.isVisible()
    assert session.running == () and exported == [session.results] and session.results.cfa
    assert session.results.findings[0].differences == early.findings[0].differences


def test_early_results_say_so_and_have_no_write_up(mood, may_end):
    mood.builder.factors.boxes[0].items.entries()[0].setCheckState(1, Qt.CheckState.Checked)
    mood.wait(lambda: mood.session.running)
    pages = mood.workspace.pages

    def says_so(title):
        mood.workspace.tabs.setCurrentWidget(pages[title])
        mood.wait(lambda: not pages[title].is_building)
        return any("Still running: CFA" in label.text() for label in pages[title].findChildren(QLabel))

    assert all(map(says_so, ["Summary", "Findings", "Items"]))
    mood.workspace.tabs.setCurrentWidget(pages["Write-up"])
    assert pages["Write-up"].veil.isVisible()
    may_end.set()
    mood.settle()
    assert not pages["Write-up"].veil.isVisible()
    assert not says_so("Findings")


def test_early_results_do_not_make_an_exploration_seem_new(mood, may_end):
    may_end.set()
    mood.session.change("explore", explore(mood.session.analysis))
    mood.settle()
    may_end.clear()
    tabs, board = mood.workspace.tabs, mood.workspace.pages["CFA"]
    assert tabs.currentWidget() is mood.workspace.pages["Exploration"]
    tabs.setCurrentWidget(board)
    mood.builder.factors.boxes[0].items.entries()[0].setCheckState(1, Qt.CheckState.Checked)
    mood.wait(lambda: mood.session.running == ("CFA", "Exploration"))
    may_end.set()
    mood.settle()
    assert tabs.currentWidget() is board


def test_no_result_tab_is_offered_before_its_results(user, held_fits):
    held_fits.set()
    user.window.open_path(EXAMPLES / "mood.toml")
    user.wait(lambda: user.window.status.text() == "Waiting…")
    tabs = user.workspace.tabs
    offered = [tabs.tabText(index) for index in range(tabs.count()) if tabs.isTabVisible(index)]
    assert offered == ["Data", "Codebook", "Summary"]
    held_fits.clear()


def test_closing_stops_a_fit_and_its_thread(mood, held_fits):
    held_fits.set()
    mood.session.refit()
    mood.wait(lambda: mood.window.status.text() == "Waiting…")
    assert working_threads()
    mood.window.close()
    mood.wait(lambda: not mood.window.isVisible())
    assert not working_threads()  # the fit is still held, so only cancelling it can have ended its thread


def choose_in_menu(user, view, row, column, text):
    user.click_cell(view, row, column)
    menu = next(menu for menu in view.findChildren(QMenu) if menu.isVisible())
    action = next(action for action in menu.actions() if action.text().startswith(text))
    was_ticked = action.isChecked()
    user.qtbot.mouseClick(menu, Qt.MouseButton.LeftButton, pos=menu.actionGeometry(action).center())
    user.settle()
    return was_ticked


@pytest.fixture
def three_groups(user, tmp_path, rng):
    frame = graded_data(rng, [300] * 3, 6)
    frame.to_csv(tmp_path / "d.csv", index=False)
    (tmp_path / "a.toml").write_text(analysis_of(frame, data={"file": "d.csv"}).to_toml())
    user.open(tmp_path / "a.toml")
    return user


def test_a_cell_of_the_cfa_board_opens_to_its_groups(three_groups):
    user = three_groups
    view, df = user.table("CFA", "Equal and free").view, user.results.cfa.final_model.df
    assert not choose_in_menu(user, view, 1, 2, "Free in g3")
    assert user.session.analysis.cfa.free == (Free(kind="intercept", item="q2", groups=["g3"]),)
    assert (view.item(1, 2).text().partition(":")[0], user.results.cfa.final_model.df) == ("Free in g3", df - 1)
    choose_in_menu(user, view, 1, 2, "Free in g1")
    assert user.results.cfa.final_model.df == df - 2
    choose_in_menu(user, view, 1, 2, "Equal in every group")
    assert (user.session.analysis.cfa.free, user.results.cfa.final_model.df) == ((), df)


def test_a_cell_of_the_irt_board_opens_to_its_groups(three_groups):
    user = three_groups
    view, size = user.table("IRT", "Anchors and free").view, user.results.scales[0].partial.n_parameters
    choose_in_menu(user, view, 3, 1, "Free in g1")
    assert (view.item(3, 1).text(), user.results.scales[0].partial.n_parameters) == ("Free in g1", size + 5)
    assert choose_in_menu(user, view, 3, 1, "Free in g1")
    assert user.results.scales[0].partial.n_parameters == size


def test_a_residual_covariance_in_one_group(three_groups):
    user, form = three_groups, three_groups.builder.covariances
    df = user.results.cfa.configural.df
    table = user.table("CFA", "Modification indices by group")
    best = user.results.cfa.group_modifications[3]
    user.click_cell(table.view, 3, 0)
    assert user.session.analysis.model.group_covariances == (
        GroupCovariance(items=(best.item, best.other), groups=["g2"]),
    )
    user.click(user.fold("Residual covariances").header)
    user.choose(form.group, "Only in g3")
    user.click(form.add)
    assert user.results.cfa.configural.df == df - 2
    user.click("Remove", form)
    assert user.results.cfa.configural.df == df - 1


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
    assert len(list((tmp_path / "figures").glob("*.png"))) == len(user.session.document.figures) == 6
    user.picks_file(tmp_path / "a.toml")
    user.menu("Analysis file")
    assert samescale.run(tmp_path / "a.toml").to_dict() == user.results.to_dict()
    user.picks_file(tmp_path / "nowhere" / "r.R")
    user.menu("R script, with the answers")
    assert "could not be written" in user.window.file_fault.message.text()
