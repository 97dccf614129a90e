"""Each method's options, with one line of help for each."""

from functools import partial
from typing import Any, ClassVar, get_args

from PySide6.QtWidgets import QDoubleSpinBox, QLayout, QWidget

from samescale import editing
from samescale.analysis import TESTS_OF_THE_SEARCH, Alignment, Analysis, Cfa, Irt, MethodOptions, Scheme
from samescale_gui.session import Session
from samescale_gui.widgets import Choice, column, configured, label, row

ALIGNMENT: dict[str, object] = {"Automatic": "auto", "On": True, "Off": False}


def number_field(name: str, highest: float) -> QDoubleSpinBox:
    return configured(
        QDoubleSpinBox(),
        accessibleName=name,
        maximum=highest,
        singleStep=0.05,
        specialValueText="none",
        keyboardTracking=False,
    )


class OptionForm(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._layout = column(spacing=2)
        self.setLayout(self._layout)

    def _add(self, title: str, fields: QLayout, hint: str) -> None:
        name = label(title, wrap=False)
        name.setFixedWidth(self.fontMetrics().horizontalAdvance("Unit and SD") + 8)
        line = row(name, fields)
        line.setStretch(1, 1)
        self._layout.addLayout(line)
        self._layout.addWidget(label(hint, muted=True, scale=0.92))
        self._layout.addSpacing(4)


class MethodPanel(OptionForm):
    kind: ClassVar[type[MethodOptions]]

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.choices: dict[str, Choice] = {}

    def _add_choice(self, key: str, title: str, hint: str, options: dict[str, object]) -> None:
        choice = self.choices[key] = Choice(title, options.items())
        choice.chosen.connect(partial(self._set, key))
        self._add(title, row(choice), hint)

    def _set(self, key: str, value: Any) -> None:
        changed = editing.set_options(self._session.analysis, self.kind, **{key: value})
        self._session.change("change an option", changed)

    def departures(self, analysis: Analysis) -> list[str]:
        """The options that are not at their defaults, as "Estimator: ML"."""
        options, usual = analysis.options(self.kind), self.kind()
        return [
            f"{choice.accessibleName()}: {choice.text_of(getattr(options, key)) or 'as in the file'}"
            for key, choice in self.choices.items()
            if getattr(options, key) != getattr(usual, key)
        ]

    def refresh(self) -> None:
        analysis = self._session.analysis
        self.setEnabled(self.kind.key in analysis.methods())
        for key, choice in self.choices.items():
            choice.select(getattr(analysis.options(self.kind), key))


class CfaPanel(MethodPanel):
    kind = Cfa

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._add_choice(
            "estimator",
            title="Estimator",
            hint="Automatic: WLSMV for few or lopsided categories.",
            options={"Automatic": "auto", "ML": "ML", "MLR": "MLR", "WLSMV": "WLSMV"},
        )
        self._add_choice(
            "missing",
            title="Missing",
            hint="Automatic uses every answer given.",
            options={"Automatic": "auto", "Listwise": "listwise", "FIML": "fiml", "Pairwise": "pairwise"},
        )
        self._add_choice(
            "search",
            title="Search",
            hint="Finds and frees the items that differ.",
            options={"Automatic": True, "Off": False},
        )
        self._add_choice(
            "identification",
            title="Factor scale",
            hint="Changes the estimates' scale, never the fit.",
            options={
                "Reference group": "reference-group",
                "Marker item": "marker",
                "Unit variance": "unit-variance",
            },
        )
        self._add_choice(
            "order",
            title="Order",
            hint="Wicherts and Dolan make residuals equal first.",
            options={"Intercepts first": "intercepts-first", "Residuals first": "residuals-first"},
        )
        self._add_choice(
            "likelihood",
            title="Likelihood",
            hint="Wishart uses n − 1, as LISREL does.",
            options={"Normal": "normal", "Wishart": "wishart"},
        )
        self.alignment = Choice("Alignment", ALIGNMENT.items())
        self.alignment.chosen.connect(self._align)
        self._add("Alignment", row(self.alignment), "Needs 3 groups. Automatic: with 5 or more.")

    def departures(self, analysis: Analysis) -> list[str]:
        chosen = [f"Alignment: {'On' if analysis.alignment.run else 'Off'}"] if analysis.alignment else []
        return [*super().departures(analysis), *chosen]

    def refresh(self) -> None:
        super().refresh()
        options = self._session.analysis.alignment
        self.alignment.select(options.run if options else "auto")

    def _align(self, run: object) -> None:
        options = None if run == "auto" else Alignment(run=bool(run))
        self._session.change("change an option", self._session.analysis.changed(alignment=options))


class IrtPanel(MethodPanel):
    kind = Irt

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._add_choice(
            "tests",
            title="IRT tests",
            hint="All three adds the 1993 one-at-a-time tests. Two schemes are those of the search.",
            options={
                "Automatic": "auto",
                "All three schemes": get_args(Scheme),
                "Two schemes": TESTS_OF_THE_SEARCH,
                "Anchored only": ("anchored",),
            },
        )
        self.sd_group, self.sd = Choice("Group with a fixed SD"), number_field("Fixed SD", 20)
        self.sd_group.setMinimumContentsLength(4)
        self.sd_group.chosen.connect(self.refresh)
        self.sd.editingFinished.connect(self._fix_sd)
        self._add("Fixed SD", row(self.sd_group, self.sd), "Fixes a group's IRT trait SD, as in 1993.")

    def departures(self, analysis: Analysis) -> list[str]:
        fixed = [f"SD of {group}: {sd:g}" for group, sd in analysis.options(Irt).fixed_sd.items()]
        return [*super().departures(analysis), *fixed]

    def refresh(self) -> None:
        super().refresh()
        self.sd_group.offer([(name, name) for name in self._session.group_names], self.sd_group.value)
        self.sd.setValue(self._session.analysis.options(Irt).fixed_sd.get(str(self.sd_group.value), 0))

    def _fix_sd(self) -> None:
        if self._session.is_open and self.isEnabled() and self.sd_group.value:
            before = self._session.analysis.options(Irt).fixed_sd
            sds = {**before, str(self.sd_group.value): self.sd.value()}
            if (fixed := {group: sd for group, sd in sds.items() if sd}) != before:
                self._set("fixed_sd", fixed)


PANELS: tuple[type[MethodPanel], ...] = (CfaPanel, IrtPanel)
