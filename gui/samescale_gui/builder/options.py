"""The advanced options, each with one line of help."""

from functools import partial
from typing import get_args

from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QLayout, QLineEdit, QWidget

from samescale import editing
from samescale.analysis import Cfa, Irt, Scheme
from samescale_gui.session import Session
from samescale_gui.widgets import Choice, column, configured, label, row

_CFA: dict[str, tuple[str, str, dict[str, object]]] = {
    "estimator": (
        "Estimator",
        "Automatic: MLR, or WLSMV below five categories.",
        {"Automatic": "auto", "ML": "ML", "MLR": "MLR", "WLSMV": "WLSMV"},
    ),
    "missing": (
        "Gaps",
        "Automatic uses every answer given.",
        {"Automatic": "auto", "Listwise": "listwise", "FIML": "fiml", "Pairwise": "pairwise"},
    ),
    "search": ("Search", "Finds and releases the items that differ.", {"Automatic": True, "Off": False}),
    "identification": (
        "Factor scale",
        "Changes the estimates' scale, never the fit.",
        {"Reference group": "reference-group", "Marker item": "marker", "Unit variance": "unit-variance"},
    ),
    "order": (
        "Order",
        "Wicherts and Dolan tie residuals first.",
        {"Intercepts first": "intercepts-first", "Residuals first": "residuals-first"},
    ),
    "likelihood": (
        "Likelihood",
        "Wishart uses n − 1, as LISREL does.",
        {"Normal": "normal", "Wishart": "wishart"},
    ),
}


def _number(name: str, highest: float) -> QDoubleSpinBox:
    return configured(
        QDoubleSpinBox(),
        accessibleName=name,
        maximum=highest,
        singleStep=0.05,
        specialValueText="none",
        keyboardTracking=False,
    )


class Options(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._layout = column(spacing=2)
        self.setLayout(self._layout)
        self.methods = {"cfa": QCheckBox("CFA"), "irt": QCheckBox("IRT")}
        self._add("Methods", row(*self.methods.values()), "Each runs where it suits the data.")
        for box in self.methods.values():
            box.clicked.connect(self._choose_methods)
        self.choices = {}
        for key, (title, hint, options) in _CFA.items():
            choice = self.choices[key] = Choice(title, options.items())
            choice.chosen.connect(partial(self._choose_cfa, key))
            self._add(title, row(choice), hint)
        self.tests = Choice(
            "IRT tests",
            [("Automatic", "auto"), ("All three schemes", get_args(Scheme)), ("Anchored only", ("anchored",))],
        )
        self.tests.chosen.connect(
            lambda tests: session.change("change an option", editing.with_irt(session.analysis, tests=tests))
        )
        self._add("IRT tests", row(self.tests), "All three adds the 1993 one-at-a-time tests.")
        self.sd_group, self.sd = Choice("Group with a fixed SD"), _number("Fixed SD", 20)
        self.sd_group.setMinimumContentsLength(4)
        self.sd_group.chosen.connect(self._refresh)
        self.sd.editingFinished.connect(self._fix_sd)
        self._add("Fixed SD", row(self.sd_group, self.sd), "Fixes a group's IRT trait SD, as in 1993.")
        self.unit, self.unit_sd = (
            configured(QLineEdit(), accessibleName="Unit", placeholderText="IQ points"),
            _number("SD of the unit", 1000),
        )
        for field in self.unit, self.unit_sd:
            field.editingFinished.connect(self._name_unit)
        self._add("Unit and SD", row(self.unit, self.unit_sd), "Also gives sum-score bias in this unit.")
        session.state_changed.connect(self._refresh)
        session.inspected.connect(self._refresh)

    def _add(self, title: str, fields: QLayout, hint: str) -> None:
        name = label(title, wrap=False)
        name.setFixedWidth(self.fontMetrics().horizontalAdvance("Unit and SD") + 8)
        line = row(name, fields)
        line.setStretch(1, 1)
        self._layout.addLayout(line)
        self._layout.addWidget(label(hint, muted=True, scale=0.92))
        self._layout.addSpacing(4)

    def _refresh(self) -> None:
        analysis, inspection = self._session.analysis, self._session.inspection
        cfa, irt = analysis.methods()
        for box, options in zip(self.methods.values(), (cfa, irt)):
            box.setChecked(options is not None)
        for key, choice in self.choices.items():
            choice.select(getattr(cfa or Cfa(), key))
            choice.setEnabled(cfa is not None)
        self.tests.select((irt or Irt()).tests)
        self.sd_group.offer(
            [(name, name) for name in (inspection.groups if inspection else ())], self.sd_group.value
        )
        self.sd.setValue((irt or Irt()).fixed_sd.get(str(self.sd_group.value), 0))
        for widget in self.tests, self.sd_group, self.sd:
            widget.setEnabled(irt is not None)
        if not self.unit.hasFocus():
            self.unit.setText(analysis.report.unit)
        if not self.unit_sd.hasFocus():
            self.unit_sd.setValue(analysis.report.unit_sd or 0)

    def _choose_methods(self) -> None:
        analysis = self._session.analysis
        cfa, irt = analysis.methods()
        if any(box.isChecked() for box in self.methods.values()):
            tables = {"cfa": cfa or Cfa(optional=True), "irt": irt or Irt(optional=True)}
            analysis = analysis.changed(
                **{key: tables[key] if box.isChecked() else None for key, box in self.methods.items()}
            )
        self._session.change("choose methods", analysis)

    def _choose_cfa(self, key: str, value: object) -> None:
        self._session.change("change an option", editing.with_cfa(self._session.analysis, **{key: value}))

    def _fix_sd(self) -> None:
        if self._session.is_open and (irt := self._session.analysis.methods()[1]) and self.sd_group.value:
            fixed = {
                group: sd
                for group, sd in {**irt.fixed_sd, str(self.sd_group.value): self.sd.value()}.items()
                if sd
            }
            if fixed != irt.fixed_sd:
                self._session.change("fix an SD", editing.with_irt(self._session.analysis, fixed_sd=fixed))

    def _name_unit(self) -> None:
        if self._session.is_open:
            analysis = self._session.analysis
            self._session.change(
                "name a unit",
                analysis.changed(
                    report=analysis.report.changed(unit=self.unit.text(), unit_sd=self.unit_sd.value() or None)
                ),
            )
