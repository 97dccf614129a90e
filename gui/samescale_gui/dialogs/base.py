"""What all dialogs share."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QWidget

from samescale.messages import InputError
from samescale_gui.widgets import Banner, column, configured, label

if TYPE_CHECKING:
    from samescale.analysis import Analysis


class Dialog(QDialog):
    def __init__(self, parent: QWidget, title: str, accept: str = "OK", hint: str = "") -> None:
        super().__init__(parent)
        configured(self, windowTitle=title, minimumWidth=440)
        self.form = QFormLayout(fieldGrowthPolicy=QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self.body = column(label(hint), self.form) if hint else column(self.form)
        self.fault = Banner()
        self.fault.hide()
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.ok = self.buttons.addButton(accept, QDialogButtonBox.ButtonRole.AcceptRole)
        self.ok.setDefault(True)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        layout = column(self.body, self.fault, self.buttons, spacing=10)
        layout.setStretch(0, 1)
        layout.setContentsMargins(12, 12, 12, 12)
        self.setLayout(layout)

    def check(self) -> None:
        """Raises InputError to keep the dialog open, with all that was typed."""

    def accept(self) -> None:
        try:
            self.check()
        except InputError as fault:
            self.fault.say(fault.cause, "bad")
        else:
            super().accept()

    def ask(self, accepted: Callable[[], object]) -> None:
        def finish(result: int) -> None:
            if result:
                accepted()
            self.deleteLater()

        self.finished.connect(finish)
        self.open()


class AnalysisDialog(Dialog):
    def applied_to(self, analysis: Analysis) -> Analysis:
        raise NotImplementedError
