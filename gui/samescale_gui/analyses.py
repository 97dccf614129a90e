"""The project's analyses: a tab for each, and the menu that adds, renames and deletes them."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QLineEdit, QMenu, QTabBar, QWidget

from samescale import editing
from samescale.analysis import Analysis, Model
from samescale.data.files.cells import tidy
from samescale.data.files.table import Column
from samescale.data.inspection import has_many_numbers
from samescale.data.levels import three_bands
from samescale.findings.next_steps import without_biased_items
from samescale.remedies import Branch
from samescale.study import Study
from samescale_gui.dialogs.base import Dialog
from samescale_gui.session import Session
from samescale_gui.widgets import configured, literal

MOST_COLUMNS = 25  # that the menu offers as groups


def _in_three_bands(analysis: Analysis, column: Column) -> Analysis:
    return editing.with_group(analysis, column.name).with_data(bands=three_bands(column.numbers))


class RenameDialog(Dialog):
    def __init__(self, parent: QWidget, study: Study) -> None:
        super().__init__(parent, "Rename the analysis")
        self._study = study
        self.name = configured(QLineEdit(study.current), maxLength=80)
        self.name.selectAll()
        self.form.addRow("Name", self.name)

    def renamed(self) -> Study:
        return self._study.renaming(tidy(self.name.text()))

    def check(self) -> None:
        self.renamed()


class Analyses(QTabBar):
    """Hidden while there is only one."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        configured(self, accessibleName="Analyses", expanding=False, autoHide=True, documentMode=True)
        self._session = session
        self.currentChanged.connect(self._choose)
        self.tabBarDoubleClicked.connect(self.rename)
        session.state_changed.connect(self._refresh)

    def _refresh(self) -> None:
        study = self._session.state.study
        with QSignalBlocker(self):
            while self.count() > len(study.analyses):
                self.removeTab(0)
            while self.count() < len(study.analyses):
                self.addTab("")
            for index, name in enumerate(study.analyses):
                self.setTabText(index, literal(name))
            self.setCurrentIndex(list(study.analyses).index(study.current))

    def _choose(self, index: int) -> None:
        study = self._session.state.study
        self._session.change_study("switch the analysis", study.choosing(list(study.analyses)[index]))

    def branch(self, branch: Branch) -> None:
        self._add(branch.name, branch.edit)

    def _add(self, name: str, edit: Callable[[Analysis], Analysis]) -> None:
        study = self._session.state.study
        self._session.change_study("add an analysis", study.adding(name, edit(study.analysis)))

    def _add_empty(self) -> None:
        def emptied(analysis: Analysis) -> Analysis:
            return Analysis(data=analysis.data.changed(reverse=()), model=Model(factors={"Factor 1": ()}))

        self._add(f"Analysis {self.count() + 1}", emptied)

    def rename(self) -> None:
        dialog = RenameDialog(self.window(), self._session.state.study)
        dialog.ask(lambda: self._session.change_study("rename the analysis", dialog.renamed()))

    def fill(self, menu: QMenu) -> None:
        def offer(where: QMenu, text: str, act: Callable[[], object] | None) -> None:
            action = configured(where.addAction(text), enabled=act is not None)
            if act:
                action.triggered.connect(lambda: act())

        for submenu in menu.findChildren(QMenu):
            submenu.deleteLater()
        menu.clear()
        session, state = self._session, self._session.state
        offer(menu, "&Duplicate this analysis", partial(self._add, state.study.current, lambda same: same))
        branch = None
        if session.results and not session.outdated:
            branch = without_biased_items(session.results.findings)
        adding = partial(self.branch, branch) if branch else None
        offer(menu, "Add one &without the biased items", adding)
        by_group = menu.addMenu("Add one &by other groups")
        used = state.analysis.named_columns()
        for name in [name for name in state.likely_groups if name not in used][:MOST_COLUMNS]:
            column, add = state.table.column(name, "data.group"), partial(self._add, f"By {name}")
            as_it_is = partial(add, partial(editing.with_group, column=name))
            if has_many_numbers(column):  # ages, or the codes of countries: only the analyst knows
                ways = by_group.addMenu(literal(name))
                offer(ways, "&Each value is a group", as_it_is)
                offer(ways, "&Cut into three bands", partial(add, partial(_in_three_bands, column=column)))
            else:
                offer(by_group, literal(name), as_it_is)
        by_group.setEnabled(
            not (by_group.isEmpty() or state.analysis.data.sheets or state.analysis.data.summary)
        )
        offer(menu, "Add an &empty one", self._add_empty)
        menu.addSeparator()
        offer(menu, "&Rename this analysis…", self.rename)
        deleting = partial(session.change_study, "delete the analysis", state.study.deleting())
        offer(menu, "De&lete this analysis", deleting if len(state.study.analyses) > 1 else None)
