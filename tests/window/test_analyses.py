"""Several analyses in the window, and what follows an export."""

import gc
import shutil
import threading

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QLabel

from generate import analysis_of, factor_data, graded_data
from helpers import pdf_text
from samescale.editing import covary
from samescale_gui import preferences
from samescale_gui.results.blocks import TableBlock


def choose(user, text, then=None):
    """From the Analysis menu or its submenu; `then` from the menu that this opens."""
    menu = user.window.menus.analysis
    menu.aboutToShow.emit()

    def named(actions, start):
        return next(action for action in actions if action.text().replace("&", "").startswith(start))

    actions = [
        own for action in menu.actions() for own in (action.menu().actions() if action.menu() else [action])
    ]
    chosen = named(actions, text)
    (named(chosen.menu().actions(), then) if then else chosen).trigger()
    user.settle()


def switch(user, index):
    bar = user.workspace.analyses
    user.qtbot.mouseClick(bar, Qt.MouseButton.LeftButton, pos=bar.tabRect(index).center())
    user.settle()


def names(user):
    bar = user.workspace.analyses
    return [bar.tabText(index) for index in range(bar.count())]


def comparison(user):
    user.workspace.tabs.setCurrentWidget(user.workspace.side_by_side)
    user.settle()
    views = user.workspace.side_by_side.page.views.values()
    return {view.table.title: view.table.rows for view in views if isinstance(view, TableBlock)}


def load(user, folder, frame, analysis):
    frame.to_csv(folder / "d.csv", index=False)
    (folder / "a.toml").write_text(analysis.with_data(file="d.csv").to_toml(), encoding="utf-8")
    user.open(folder / "a.toml")


@pytest.fixture
def study(user, tmp_path, rng):
    frame = graded_data(rng, [300, 300], 5, shifts=[1, 0, 0, 0, 0])
    analysis = analysis_of(frame, cfa={"estimator": "ML"})
    load(user, tmp_path, frame.assign(sex=np.tile(["f", "m"], 300)), analysis)
    return user


def test_one_click_tries_it_without_the_biased_items_and_loses_nothing(study):
    user, before = study, study.results.to_dict()
    assert not user.workspace.analyses.isVisible()
    user.click("Try without the biased items")
    assert names(user) == ["Analysis 1", "Without the biased items"]
    assert "q1" not in user.results.sample.design.items
    tables = comparison(user)
    assert tables["The outcome of each analysis"][0][1] == "Comparable after adjusting\nBiased: q1"
    assert ["Without", "", "q1"] in tables["What each analysis does"]
    assert user.window.status.text() == "The comparison is up to date."
    switch(user, 0)
    assert user.results.to_dict() == before


def test_duplicating_renaming_deleting_and_undoing(study):
    user = study
    choose(user, "Duplicate")
    user.session.change("covary", covary(user.session.analysis, ("q2", "q3")))
    choose(user, "Rename")
    user.type(user.dialog.name, "Analysis 1")
    user.click(user.dialog.ok)
    assert user.dialog.fault.isVisible()
    user.type(user.dialog.name, "Covarying")
    user.click(user.dialog.ok)
    assert comparison(user)["Difference tests of nested models"][0][:2] == ["Analysis 1", "Covarying"]
    choose(user, "Delete")
    assert names(user) == ["Analysis 1"]
    assert user.workspace.tabs.currentWidget() is not user.workspace.side_by_side
    user.menu("Undo")
    assert names(user) == ["Analysis 1", "Covarying"]
    assert user.results.analysis.model.residual_covariances == (("q2", "q3"),)


def test_an_empty_analysis_has_no_comparison_but_a_reason(study):
    choose(study, "Add an empty one")
    assert "move the items" in study.fault
    switch(study, 0)
    assert comparison(study) == {}
    texts = [label.text() for label in study.workspace.side_by_side.findChildren(QLabel)]
    assert any('"Analysis 2" has no results' in text for text in texts)


def test_all_analyses_are_saved_and_recovered(study, new_user, tmp_path):
    choose(study, "sex")
    folder = preferences.recovery_folder()
    study.wait(lambda: list(folder.glob("*.samescale")))
    shutil.copy(next(folder.glob("*.samescale")), folder / "crashed.samescale")
    study.picks_file(tmp_path / "p.samescale")
    study.menu("Save project")
    switch(study, 0)
    assert not study.window.isWindowModified()
    user = new_user()
    user.click("Recover it")
    other = new_user()
    other.open(tmp_path / "p.samescale")
    for own in user, other:
        assert (names(own), own.results.sample.groups) == (["Analysis 1", "By sex"], ("f", "m"))


def test_a_reload_and_its_edits_reach_every_analysis(study, tmp_path):
    user, grid = study, study.workspace.grid.model
    choose(user, "sex")
    grid.setData(grid.index(9, 2), "")
    pd.read_csv(tmp_path / "d.csv").iloc[5:].to_csv(tmp_path / "d.csv", index=False)
    user.menu("Reload data")
    switch(user, 0)
    assert user.results.sample.sizes == [295, 300]
    assert [(edit.row, edit.column) for edit in user.results.analysis.data.edits] == [(5, "q2")]


def test_a_long_file_s_analysis_that_cannot_be_read_is_refused_in_words(user, tmp_path, rng):
    frame = graded_data(rng, [100, 100], 4)
    long = frame.assign(id=np.tile(range(100), 2), sex=np.tile(["f", "m"], 100)).melt(["id", "group", "sex"])
    data = {"id": "id", "long": {"item": "variable", "answer": "value"}, "repeated_ids": "keep"}
    load(user, tmp_path, long, analysis_of(frame, data=data))
    choose(user, "sex")
    assert '"By sex" cannot be opened' in user.window.file_fault.message.text()
    assert (names(user), user.results.sample.groups) == (["Analysis 1"], ("g1", "g2"))


def test_ctrl_e_in_the_search_box_exports_several_and_offers_to_open_the_file(study, tmp_path, monkeypatch):
    user, opened = study, []
    monkeypatch.setattr(QDesktopServices, "openUrl", opened.append)
    choose(user, "sex")
    user.builder.search.setFocus()
    user.wait(user.builder.search.hasFocus)
    user.qtbot.keyClick(user.window.windowHandle(), Qt.Key.Key_E, Qt.KeyboardModifier.ControlModifier)
    user.dialog.analyses.item(0).setCheckState(Qt.CheckState.Checked)
    user.picks_file(tmp_path / "r.pdf")
    user.click(user.dialog.ok)
    text = pdf_text(tmp_path / "r.pdf")
    assert "1. Analysis 1 · Summary" in text and "2. By sex · Summary" in text
    user.click("Open it")
    assert [url.fileName() for url in opened] == ["r.pdf"]


def test_a_covariance_that_breaks_the_model_is_named_and_can_be_removed(user, tmp_path, rng):
    frame = factor_data(rng, [300, 300], 5)
    frame["q1"] = frame.q2 + frame.q3 + rng.normal(0, 0.2, 600)
    load(user, tmp_path, frame, analysis_of(frame, model={"residual_covariances": [["q4", "q5"]]}))
    assert user.results.findings[0].outcome == "broken"
    texts = [label.text() for label in user.tab("Summary").findChildren(QLabel)]
    assert any("The residual covariance of q4 and q5" in text for text in texts)
    user.click("Remove it")
    assert user.session.analysis.model.residual_covariances == ()


def test_garbage_is_collected_on_the_ui_thread_alone(mood):
    threads = set()

    def note(*_):
        threads.add(threading.current_thread())

    gc.callbacks.append(note)
    try:
        mood.choose(mood.builder.comparison.reference, "Sample B")
        mood.wait(lambda: threads)
    finally:
        gc.callbacks.remove(note)
    assert threads == {threading.main_thread()}


def test_many_numbers_become_bands_or_groups_as_the_analyst_says(user, tmp_path, rng):
    frame = graded_data(rng, [300, 300], 5)
    more = frame.assign(age=rng.integers(18, 60, 600), country=rng.permutation(600) % 12 * 7 + 104)
    load(user, tmp_path, more, analysis_of(frame, cfa={"estimator": "ML"}))
    choose(user, "age", "Cut")
    assert names(user) == ["Analysis 1", "By age"]
    assert user.results.sample.sizes == pytest.approx([200] * 3, abs=30)
    choose(user, "country", "Each")
    assert list(user.results.sample.sizes) == [50] * 12
