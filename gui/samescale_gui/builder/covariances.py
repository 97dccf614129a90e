"""The picker for residual covariances."""

from functools import partial

from PySide6.QtWidgets import QWidget

from samescale import editing
from samescale_gui.session import Session
from samescale_gui.widgets import Choice, button, clear, column, holder, label, row


class Covariances(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.first, self.second = Choice("First item"), Choice("Second item")
        for choice in self.first, self.second:
            choice.setMinimumContentsLength(4)
        self.add = button("Add", self._add, link=True)
        self._pairs = column(spacing=0)
        hint = label("For two items that share more than their factor, such as wording.", muted=True)
        self.setLayout(column(hint, self._pairs, row(self.first, self.second, self.add), spacing=3))
        session.state_changed.connect(self._refresh)

    def _refresh(self) -> None:
        model = self._session.analysis.model
        for position, choice in enumerate((self.first, self.second)):
            kept = [choice.value] if choice.value in model.items else model.items[position:]
            choice.offer([(item, item) for item in model.items], next(iter(kept), None))
        clear(self._pairs)
        for pair in model.residual_covariances:
            line = row(label(" with ".join(pair)), button("Remove", partial(self._remove, pair), link=True))
            line.setStretch(0, 1)
            self._pairs.addWidget(holder(line))

    def _add(self) -> None:
        if self.first.value != self.second.value:
            self._session.change(
                "add a residual covariance",
                editing.covary(self._session.analysis, str(self.first.value), str(self.second.value)),
            )

    def _remove(self, pair: tuple[str, str]) -> None:
        analysis = self._session.analysis
        others = [other for other in analysis.model.residual_covariances if other != pair]
        self._session.change("remove a residual covariance", analysis.with_model(residual_covariances=others))
