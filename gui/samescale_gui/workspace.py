"""The model builder beside the data and the result tabs."""

from pathlib import Path

from PySide6.QtCore import QByteArray, QSettings, Qt, Signal
from PySide6.QtGui import QUndoStack
from PySide6.QtWidgets import QSplitter, QTabWidget, QWidget

from samescale.analysis import Exploration
from samescale.messages import InputError, NoItems, listing
from samescale.remedies import Ask, Branch, Call, Change, EnterKey, OrderAnswers, Question, Remedy, ShowCell
from samescale.report.document import Block, Heading, Paragraph
from samescale.report.names import Names
from samescale.report.sections.data import notice_blocks
from samescale.report.sections.registry import METHOD_SECTIONS
from samescale.report.sections.summary import LEADING_NOTICES
from samescale_gui.analyses import Analyses
from samescale_gui.builder.panel import Builder
from samescale_gui.codebook_view import CodebookView
from samescale_gui.data_grid import DataGrid
from samescale_gui.exports import Exports
from samescale_gui.files import Files
from samescale_gui.open_questions import OpenQuestions
from samescale_gui.questions import Questions
from samescale_gui.results.figure_view import Painter
from samescale_gui.results.page import Page
from samescale_gui.results.side_by_side import SideBySide
from samescale_gui.session import Session
from samescale_gui.widgets import button, column, configured, holder

ROOMY_TABS = 10  # more are set closer, so that a small screen shows the last
CLOSE_TABS = """
    QTabBar::tab {{
        padding: 4px {}px; border: 1px solid palette(mid); border-bottom: none; margin-right: -1px;
    }}
    QTabBar::tab:selected {{ background: palette(base); }}
    QTabBar::tab:!selected {{ margin-top: 2px; }}
"""
TABS = {
    "Summary": ("summary",),
    "Findings": ("findings",),
    "Items": ("items",),
    **{section.tab: (section.name,) for section in METHOD_SECTIONS},
    "Write-up": ("method", "data"),
}
OF_ALL_METHODS = ("Summary", "Findings", "Items", "Ranking")  # tabs that a method which ends later can change


class Workspace(QSplitter):
    refused = Signal(object)  # a file could not be read or written
    succeeded = Signal()
    confirmed = Signal(str, object)  # with a file or folder to offer, or None
    status_changed = Signal(str)

    def __init__(self, parent: QWidget, undo: QUndoStack) -> None:
        super().__init__(Qt.Orientation.Horizontal, parent, childrenCollapsible=False)
        self.session = session = Session(self, undo)
        self.painter = Painter(self)
        self.exports, self.questions = Exports(self, session), Questions(self, session)
        self.files = Files(self, session, self.exports)
        self.builder = Builder(session, self.questions, self.painter)
        self.grid = DataGrid(session, self.questions, self.files.describe_rows)
        self.codebook = CodebookView(session, self.questions)
        self.fault = OpenQuestions()
        self.tabs = configured(QTabWidget(), accessibleName="Data and results")
        self.tabs.addTab(self.grid, "Data")
        self.tabs.addTab(self.codebook, "Codebook")
        self.pages = {title: Page(self.painter) for title in TABS}
        for title, page in self.pages.items():
            self.tabs.addTab(page, title)
            page.remedy_chosen.connect(self.mend)
            page.figure_to_save.connect(self.exports.ask_figure)
        self.side_by_side, self.analyses = SideBySide(session, self.painter), Analyses(session)
        self.tabs.addTab(self.side_by_side, "Compare")
        self.export = button("Export PDF…", lambda: self.exports.ask(".pdf"))
        self.tabs.setCornerWidget(self.export)
        self.addWidget(self.builder)
        self.addWidget(holder(column(self.fault, self.tabs), 4))
        self.setStretchFactor(1, 1)
        self.setSizes([480, 880])
        if isinstance(stored := QSettings().value("splitter"), QByteArray):
            self.restoreState(stored)

        self._awaiting_first_results = False
        self._was_explored: dict[str, bool] = {}  # by analysis, when its results were last shown
        self.fault.remedy_chosen.connect(self.mend)
        session.results_changed.connect(self._show_results)
        session.refused.connect(self.refused)
        self.side_by_side.said.connect(self.status_changed)
        self.files.opened.connect(self._opened)
        for source in self.files, self.exports:
            source.refused.connect(self.refused)
            source.said.connect(self._say)
        self.exports.written.connect(self._confirm)
        self.files.reloaded.connect(self._confirm)
        # Those that show progress.
        self.workers = session.fitter, self.files.reader, self.exports.writer, self.side_by_side.worker

    def _confirm(self, text: str, path: Path | None = None) -> None:
        self.status_changed.emit(text)
        self.confirmed.emit(text, path)

    def _say(self, text: str) -> None:
        self.succeeded.emit()
        self.status_changed.emit(text)

    def _opened(self) -> None:
        self._awaiting_first_results = True
        self._was_explored = {}
        self.tabs.setCurrentWidget(self.pages["Summary"] if self.session.analysis.all_items else self.grid)
        for title, page in self.pages.items():
            page.reset()
            self._offer(page, title == "Summary")

    def restyle(self) -> None:
        if self.session.is_open:
            self.session.state_changed.emit()
            self._show_results()

    def _show_results(self) -> None:
        session = self.session
        self.tabs.setTabVisible(self.tabs.indexOf(self.side_by_side), len(session.state.study.analyses) > 1)
        for page in self.pages.values():
            page.set_outdated(session.outdated and not session.running)
        if session.outdated and not session.running:
            self.status_changed.emit("Updating the results…")
            self.fault.setVisible(self.fault.isVisible() and session.fault is not None)
            return
        self._show_fault(session.fault)
        self.export.setEnabled(session.results is not None)
        if not session.outdated:
            self.status_changed.emit("Results are up to date." if session.results else "")
        for title, page in self.pages.items():
            if not (blocks := self._blocks(title)) and session.running:
                page.set_outdated(True)  # it stays open until its own results have come
                continue
            page.show_blocks(blocks)
            if session.results or self._awaiting_first_results:
                self._offer(page, title == "Summary" or bool(session.results and blocks))
        n_tabs = sum(map(self.tabs.isTabVisible, range(self.tabs.count())))
        padding = 7 if n_tabs <= ROOMY_TABS + 2 else 3
        self.tabs.tabBar().setStyleSheet(CLOSE_TABS.format(padding) if n_tabs > ROOMY_TABS else "")
        self._show_new_exploration()
        if session.results and self._awaiting_first_results:
            self._awaiting_first_results = False
            if self.tabs.currentWidget() is self.grid:
                self.tabs.setCurrentWidget(self.pages["Summary"])

    def _show_new_exploration(self) -> None:
        """Whoever asks for one is taken to it."""
        name, results = self.session.state.study.current, self.session.results
        is_explored = bool(results and Exploration.key in results.methods)
        if self.session.running or (self.session.analysis.exploration and not results):
            return
        if is_explored and self._was_explored.get(name) is False:
            self.tabs.setCurrentWidget(self.pages["Exploration"])
        self._was_explored[name] = is_explored

    def _offer(self, page: Page, is_offered: bool) -> None:
        """Tabs exist only for what ran."""
        if not is_offered and self.tabs.currentWidget() is page:
            self.tabs.setCurrentWidget(self.pages["Summary"])
        self.tabs.setTabVisible(self.tabs.indexOf(page), is_offered)

    def _show_fault(self, fault: InputError | None) -> None:
        analysis = self.session.analysis
        if not fault:
            self.fault.hide()
        elif not (analysis.compares or analysis.is_one_sample):
            self.fault.say(
                "Step 1 of 2: under Compare, choose the column that holds your groups. For age or another "
                "number, drag it into Covariates."
            )
        elif isinstance(fault, NoItems):
            self.fault.say(
                "Step 2 of 2: move the items of your scale into a factor. The results then follow by "
                "themselves. If you do not know the factors, select the items and choose More, then Explore "
                "the structure."
            )
        else:
            self.fault.ask(fault)

    def _blocks(self, title: str) -> list[Block]:
        results, document = self.session.results, self.session.document
        if not (results and document):
            return [Paragraph("Results appear here once the model can be fitted.")]
        running = self.session.running
        if running and title == "Write-up":
            return []  # nobody should copy the text of half an analysis
        first, *others = map(document.section, TABS[title])
        blocks = [block for block in first.blocks if not isinstance(block, Paragraph) or block.on_screen]
        for section in others:
            blocks += [Heading(section.title), *section.blocks]
        if first is document.sections[0]:
            blocks += notice_blocks(
                [own for own in results.notices if own.code not in LEADING_NOTICES], Names(results)
            )
        if running and blocks and title in OF_ALL_METHODS:
            blocks.insert(
                0, Paragraph(f"Still running: {listing(running)}. These results may yet gain a caution.")
            )
        return blocks

    def mend(self, remedy: Remedy) -> None:
        match remedy:
            case Change():
                self.session.change(remedy.undo_text, remedy.edit(self.session.analysis))
            case Branch():
                self.analyses.branch(remedy)
            case ShowCell():
                self.tabs.setCurrentWidget(self.grid)
                self.grid.show_cell(remedy.row, remedy.column)
            case OrderAnswers():
                self.questions.answer_order(remedy.words, remedy.items)
            case EnterKey():
                self.questions.key(remedy.items)
            case Ask(question=Question.CODEBOOK):
                self.tabs.setCurrentWidget(self.codebook)
            case Ask(question=Question.ROWS):
                self.files.describe_rows()
            case Ask(question=Question.GROUPS):
                self.questions.groups()
            case Ask(question=Question.OCCASIONS):
                self.questions.occasions()
            case Ask(question=Question.CODING):
                self.questions.coding()
            case Ask(question=Question.IMPORT_OPTIONS):
                self.files.import_options()
            case Call():
                remedy.act()

    def cancel(self) -> None:
        self.status_changed.emit("Cancelled.")
        self.exports.cancel()
        for worker in self.workers:
            worker.cancel()
        self.session.interrupted("The fit was cancelled.")

    def closed(self) -> None:
        QSettings().setValue("splitter", self.saveState())
        self.files.forget_recovery()
