"""Opening each dialog on the current analysis, and making its answer an undoable change."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject

from samescale.remedies import DESCRIBE_ROWS
from samescale_gui.dialogs.base import AnalysisDialog
from samescale_gui.dialogs.coding import AnswerOrderDialog, CodingDialog
from samescale_gui.dialogs.filters import FilterDialog
from samescale_gui.dialogs.groups import GroupsDialog
from samescale_gui.dialogs.key import KeyDialog
from samescale_gui.dialogs.occasion_rows import OccasionRowsDialog
from samescale_gui.dialogs.occasions import OccasionsDialog
from samescale_gui.dialogs.scoring_key import ScoringKeyDialog
from samescale_gui.session import Session

if TYPE_CHECKING:
    from samescale_gui.workspace import Workspace


class Questions(QObject):
    def __init__(self, parent: Workspace, session: Session) -> None:
        super().__init__(parent)
        self._parent, self._session = parent, session

    def _ask(self, text: str, dialog: AnalysisDialog) -> None:
        dialog.ask(lambda: self._session.change(text, dialog.applied_to(self._session.analysis)))

    def groups(self) -> None:
        """Without groups, the occasions take their place."""
        analysis = self._session.analysis
        if analysis.has_occasions and not analysis.data.has_groups:
            self.occasions()
        else:
            self._ask("change groups", GroupsDialog(self._parent, self._session.state))

    def occasions(self, selected: Sequence[str] = ()) -> None:
        dialog: OccasionsDialog | OccasionRowsDialog
        if self._session.analysis.data.occasion:
            dialog = OccasionRowsDialog(self._parent, self._session.state)
        else:
            dialog = OccasionsDialog(self._parent, self._session.state, selected)
        dialog.rows_wanted.connect(lambda: self._parent.mend(DESCRIBE_ROWS))
        self._ask("change occasions" if self._session.analysis.has_occasions else "match occasions", dialog)

    def scoring_key(self, selected: Sequence[str] = ()) -> None:
        self._ask("paste a key", ScoringKeyDialog(self._parent, self._session.state, selected))

    def filters(self) -> None:
        self._ask("filter cases", FilterDialog(self._parent, self._session.state))

    def coding(self) -> None:
        self._ask("change codes", CodingDialog(self._parent, self._session.analysis))

    def answer_order(self, words: Sequence[str], items: Sequence[str]) -> None:
        self._ask("order answers", AnswerOrderDialog(self._parent, words, items))

    def key(self, items: Sequence[str]) -> None:
        self._ask("give the key", KeyDialog(self._parent, self._session.state, items))
