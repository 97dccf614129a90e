"""Small widgets used throughout. Users' text always stays plain text in them."""

import html
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import partial
from itertools import pairwise

from PySide6.QtCore import QObject, QSize, Qt, Signal
from PySide6.QtGui import QAction, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QListWidget,
    QListWidgetItem,
    QMenu,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from samescale.remedies import Remedy


def configured[Object: QObject](target: Object, **properties: object) -> Object:
    """`target` with its Qt properties set. Constructors accept the same keywords, but their stubs do not."""
    for name, value in properties.items():
        getattr(target, f"set{name[0].upper()}{name[1:]}")(value)
    return target


def label(
    text: str = "", *, muted: bool = False, bold: bool = False, scale: float = 1.0, wrap: bool = True
) -> QLabel:
    widget = QLabel()
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setText(text)
    widget.setWordWrap(wrap)
    widget.setProperty("muted", muted)
    if wrap:
        widget.setMinimumWidth(40)  # one long word must not widen the window
    font = widget.font()
    font.setBold(bold)
    font.setPointSizeF(font.pointSizeF() * scale)
    widget.setFont(font)
    return widget


def tooltip(text: str) -> str:
    """Qt reads tooltips as HTML, which also makes them wrap."""
    return f"<qt>{html.escape(text)}</qt>" if text else ""


def literal(text: str) -> str:
    """For buttons and menus, where & would mark a shortcut."""
    return text.replace("&", "&&")


def button(text: str, clicked: Callable[[], object], *, link: bool = False, tip: str = "") -> QPushButton:
    widget = QPushButton(literal(text))
    widget.clicked.connect(lambda: clicked())
    widget.setAutoDefault(False)
    widget.setToolTip(tooltip(tip))
    if link:
        widget.setObjectName("link")
        widget.setCursor(Qt.CursorShape.PointingHandCursor)
    return widget


def tool_button(text: str, name: str) -> QToolButton:
    return configured(QToolButton(), text=text, accessibleName=name, toolTip=tooltip(name))


def _filled(layout: QBoxLayout, parts: Iterable[QWidget | QLayout | None], spacing: int) -> QBoxLayout:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(spacing)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
    return layout


def row(*parts: QWidget | QLayout | None, spacing: int = 6) -> QBoxLayout:
    """None is a stretch."""
    return _filled(QHBoxLayout(), parts, spacing)


def column(*parts: QWidget | QLayout | None, spacing: int = 6) -> QBoxLayout:
    return _filled(QVBoxLayout(), parts, spacing)


def holder(layout: QLayout, margin: int = 0) -> QWidget:
    widget = QWidget()
    layout.setContentsMargins(margin, margin, margin, margin)
    widget.setLayout(layout)
    return widget


def discard(widget: QWidget, layout: QLayout | None = None) -> None:
    """Name a `layout` that still holds it. Otherwise Qt frees the layout's item behind PySide's back, and the
    wrapper that `order_tabs` made of that item crashes whatever is next given its address."""
    if layout is not None:
        layout.removeWidget(widget)
    widget.hide()
    widget.deleteLater()


def clear(layout: QLayout) -> None:
    while item := layout.takeAt(0):
        if widget := item.widget():
            discard(widget)


def order_tabs(parent: QWidget) -> None:
    """Tab follows the layout. Qt goes by the order of creation, and so would put later widgets last."""
    for first, second in pairwise(_tab_stops(parent)):
        QWidget.setTabOrder(first, second)


def _tab_stops(part: QWidget | QLayout | None) -> Iterator[QWidget]:
    if isinstance(part, QLayout):
        for item in filter(None, map(part.itemAt, range(part.count()))):
            yield from _tab_stops(item.widget() or item.layout())
    elif isinstance(part, QScrollArea):
        yield from _tab_stops(part.widget())
    elif part is not None and part.focusPolicy() & Qt.FocusPolicy.TabFocus:
        yield part
    elif part is not None:
        yield from _tab_stops(part.layout())


class ElidedLabel(QLabel):
    """One muted line that takes the width it is given. Its tooltip has the whole text."""

    def __init__(self) -> None:
        super().__init__()
        self.full_text = ""
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("muted", True)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def set_text(self, text: str) -> None:
        self.full_text = text
        self.setToolTip(tooltip(text))
        self.setText(self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, self.width()))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.set_text(self.full_text)


class MenuLink(QPushButton):
    """A link that opens a menu. Each entry is asked then whether it applies."""

    def __init__(self, text: str, name: str) -> None:
        super().__init__(f"{literal(text)} ▾")
        configured(self, objectName="link", accessibleName=name, cursor=Qt.CursorShape.PointingHandCursor)
        self.entries = QMenu(self)
        self.setMenu(self.entries)

    def add(self, text: str, act: Callable[[], object], applies: Callable[[], bool]) -> QAction:
        action = self.entries.addAction(literal(text))
        action.triggered.connect(lambda: act())
        self.entries.aboutToShow.connect(lambda: action.setEnabled(applies()))
        return action


class Choice(QComboBox):
    """A list of (text, value). `chosen` fires only for the user's own choice."""

    chosen = Signal(object)

    def __init__(self, name: str, options: Iterable[tuple[str, object]] = (), value: object = None) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(10)
        self._options: list[tuple[str, object]] = []
        self.offer(options, value)
        self.activated.connect(lambda: self.chosen.emit(self.value))

    def offer(self, options: Iterable[tuple[str, object]], value: object) -> None:
        if (options := list(options)) != self._options:
            self._options = options
            self.clear()
            self.addItems([text for text, _ in options])
        self.select(value)

    def select(self, value: object) -> None:
        self.setCurrentIndex(next((index for index, (_, own) in enumerate(self._options) if own == value), 0))

    def text_of(self, value: object) -> str:
        return next((text for text, own in self._options if own == value), "")

    @property
    def value(self) -> object:
        return self._options[self.currentIndex()][1] if self._options else None

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling the form must not change the analysis


class CheckList(QListWidget):
    """Values to tick, each shown by a text."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self._values: list[str] = []

    def offer(self, texts: Mapping[str, str], ticked: Collection[str]) -> None:
        self.clear()
        self._values = list(texts)
        for value, text in texts.items():
            QListWidgetItem(text, self).setCheckState(
                Qt.CheckState.Checked if value in ticked else Qt.CheckState.Unchecked
            )

    def ticked(self) -> tuple[str, ...]:
        return tuple(
            value
            for line, value in enumerate(self._values)
            if self.item(line).checkState() == Qt.CheckState.Checked
        )


class Fold(QWidget):
    """A heading that shows or hides its content."""

    toggled = Signal(bool)

    def __init__(self, title: str, content: QWidget, is_open: bool = False) -> None:
        super().__init__()
        self.content = content
        self.header = configured(
            QToolButton(),
            objectName="fold",
            checkable=True,
            toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon,
        )
        self.header.setIconSize(QSize(9, 9))
        font = self.header.font()
        font.setBold(True)
        self.header.setFont(font)
        self.set_title(title)
        self.top = row(self.header, None)
        self.setLayout(column(self.top, content, spacing=2))
        self.header.setChecked(is_open)
        self._show(is_open)
        self.header.toggled.connect(self._show)

    def set_title(self, title: str) -> None:
        self.header.setText(" " + literal(title if len(title) < 72 else title[:70] + "…"))
        self.header.setAccessibleName(title)

    @property
    def is_open(self) -> bool:
        return self.header.isChecked()

    def _show(self, is_open: bool) -> None:
        self.header.setArrowType(Qt.ArrowType.DownArrow if is_open else Qt.ArrowType.RightArrow)
        self.content.setVisible(is_open)
        self.toggled.emit(is_open)


class Banner(QFrame):
    """A message on a tinted ground, with a button for each action that mends it."""

    remedy_chosen = Signal(Remedy)

    def __init__(self, large: bool = False) -> None:
        super().__init__()
        self.message = label(bold=large, scale=1.25 if large else 1.0)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._buttons = row()
        layout = column(self.message, self._buttons, spacing=4)
        layout.setContentsMargins(10, 7, 10, 7)
        self.setLayout(layout)

    def say(self, text: str, tone: str, remedies: Iterable[Remedy] = ()) -> None:
        self.message.setText(text)
        if tone != self.property("tone"):
            self.setProperty("tone", tone)
            self.style().polish(self)
        clear(self._buttons)
        for remedy in remedies:
            text = remedy.label if len(remedy.label) < 50 else remedy.label[:48] + "…"
            self._buttons.addWidget(button(text, partial(self.remedy_chosen.emit, remedy)))
        self._buttons.addStretch(1)
        self.show()
