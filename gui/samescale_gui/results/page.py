"""One result tab: a scrolling column of blocks."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QFrame, QScrollArea, QWidget

from samescale.remedies import Remedy
from samescale.report.document import Block
from samescale_gui import theme
from samescale_gui.results.blocks import BlockView, identity, make_view
from samescale_gui.results.figure_view import Painter
from samescale_gui.widgets import column, configured, discard, holder

SLICE = 0.02  # seconds of building between two looks at the user's input


class _Veil(QWidget):
    """Fades outdated results, and lets clicks through."""

    def paintEvent(self, event: QPaintEvent) -> None:
        paper = theme.colour("paper")
        paper.setAlpha(150)
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), paper)
            tag = painter.boundingRect(
                self.rect().adjusted(0, 6, -30, 0), Qt.AlignmentFlag.AlignRight, "Outdated: updating…"
            )
            painter.fillRect(tag.adjusted(-8, -3, 8, 3), theme.colour("caution"))
            painter.drawText(tag, "Outdated: updating…")


class Page(QScrollArea):
    remedy_chosen = Signal(Remedy)
    figure_to_save = Signal(object)

    def __init__(self, painter: Painter) -> None:
        super().__init__()
        configured(
            self,
            widgetResizable=True,
            horizontalScrollBarPolicy=Qt.ScrollBarPolicy.ScrollBarAlwaysOff,
            accessibleName="Results",
        )
        self.setFrameShape(QFrame.Shape.NoFrame)
        self._painter = painter
        self._layout = column(None, spacing=7)
        content = holder(self._layout, 14)
        content.setObjectName("page")
        self.setWidget(content)
        self.views: dict[tuple[str, int], BlockView] = {}
        self._pending: Iterator[None] | None = None
        self._built_down_to = 0
        self._outdated = False
        self._timer = QTimer(self, singleShot=True, interval=1)
        self._timer.timeout.connect(self._build)
        self.veil = _Veil(self)
        self.veil.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.veil.hide()

    @property
    def is_building(self) -> bool:
        return self._pending is not None

    def reset(self) -> None:
        self._pending = None
        for key in list(self.views):
            self._remove(key)

    def _remove(self, key: tuple[str, int]) -> None:
        view = self.views.pop(key)
        if (focused := self.focusWidget()) and focused.hasFocus() and view.isAncestorOf(focused):
            self.setFocus()  # or the focus would move on to the next link, and scroll it into view
        self._layout.removeWidget(view)
        discard(view)

    def set_outdated(self, outdated: bool) -> None:
        """Blocks below the part in view do not keep the veil up."""
        self._outdated = outdated
        is_rest_in_view = self._built_down_to < self.verticalScrollBar().value() + self.viewport().height()
        self.veil.setVisible(outdated or (self.is_building and is_rest_in_view))

    def show_blocks(self, blocks: Sequence[Block]) -> None:
        """A hidden tab waits until it is shown."""
        self._pending, self._built_down_to = self._updates(blocks), 0
        self._build()

    def _updates(self, blocks: Sequence[Block]) -> Iterator[None]:
        seen, keys = Counter[str](), []
        for name in map(identity, blocks):
            seen[name] += 1
            keys.append((name, seen[name]))
        for key in set(self.views) - set(keys):
            self._remove(key)
        for position, (key, block) in enumerate(zip(keys, blocks)):
            if key not in self.views:
                view = self.views[key] = make_view(block, self._painter)
                view.remedy_chosen.connect(self.remedy_chosen)
                view.figure_to_save.connect(self.figure_to_save)
            view = self.views[key]
            if self._layout.indexOf(view) != position:
                self._layout.removeWidget(view)
                self._layout.insertWidget(position, view)
            view.show_block(block)
            view.show()
            self._built_down_to = view.geometry().bottom()
            yield

    def _build(self) -> None:
        deadline = time.perf_counter() + SLICE
        if self._pending and self.isVisible():
            if any(time.perf_counter() > deadline for _ in self._pending):
                self._timer.start()
            else:
                self._pending = None
        self.set_outdated(self._outdated)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._timer.start()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.veil.setGeometry(self.rect())
