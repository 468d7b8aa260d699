"""A grid of crops from anywhere in a project. Only the cells on screen cost anything."""

import html
import math
import time
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QEvent, QPoint, QRect, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QHelpEvent,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPixmap,
    QResizeEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QToolTip

from skysift.core.arrays import Floats, Ints, Mask
from skysift.core.window import Window
from skysift.store.history import Change
from skysift_app.canvas.crop_cell import CAPTION_HEIGHT, RIM, Cell, CropLook
from skysift_app.canvas.crop_store import CropStore, Key, squares_around
from skysift_app.shell import theme
from skysift_app.shell.session import Session

GAP = 8
DRAWING_S = 0.008
"""A frame spends this long on new cells, and leaves the rest to the next."""
SHIFT, CONTROL = Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier


class CropGrid(QAbstractScrollArea):
    """Rows are places in the arrays given to `show_crops`. It scrolls by whole lines, so no crop is half shown.

    With `picking`, a plain click or Space adds a crop to the selection or takes it out, and arrows leave the
    selection alone. Otherwise the selection follows clicks and arrows, as in any list.
    """

    activated = Signal(int)
    """The row under a double click, or the current one at Enter."""
    clicked = Signal(int)
    current_changed = Signal(int)
    selection_changed = Signal()

    def __init__(self, session: Session, side: int = 104, *, picking: bool = False) -> None:
        super().__init__()
        self.store, self.side, self._picking = CropStore(session.project.images), side, picking
        self._keys: Ints = np.empty((0, 5), np.int64)
        self._xyxy: Floats = np.empty((0, 4))
        self._look: Callable[[int], CropLook] = lambda _: CropLook()
        self._selected: Mask = np.zeros(0, bool)
        self.current = self._anchor = self.columns = self._lines = 1
        self._before_drag: Mask | None = None
        self._drawn: dict[int, tuple[object, QPixmap]] = {}
        self.setFrameShape(QAbstractScrollArea.Shape.NoFrame)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(side + 3 * GAP, side + CAPTION_HEIGHT + 2 * GAP)
        self.store.arrived.connect(self.refresh)
        session.changed.connect(self._hear)
        session.closing.connect(self.store.forget)
        self.show_crops((), (), self._look)

    @property
    def count(self) -> int:
        return len(self._keys)

    def show_crops(self, image_ids: ArrayLike, xyxy: ArrayLike, look: Callable[[int], CropLook], top: int = 0) -> None:
        """Show a box a row, from row `top`. `look` is asked only about the rows on screen, each time they are drawn."""
        self._xyxy, self._look = np.reshape(xyxy, (-1, 4)).astype(float), look
        self._keys = np.column_stack((np.asarray(image_ids, np.int64), squares_around(self._xyxy)))
        self._selected, self._drawn = np.zeros(self.count, bool), {}
        self._lay_out(top)
        self.current = self._anchor = self.screenful.start
        self.selection_changed.emit()

    def refresh(self) -> None:
        self.viewport().update()

    def set_side(self, side: int) -> None:
        self.side = side
        self._lay_out(self.screenful.start)

    @property
    def selected(self) -> Ints:
        return np.flatnonzero(self._selected)

    def select(self, rows: ArrayLike) -> None:
        self._selected[:] = False
        self._selected[np.asarray(rows, int)] = True
        self.selection_changed.emit()
        self.refresh()

    @property
    def screenful(self) -> range:
        first = self.verticalScrollBar().value() * self.columns
        return range(first, min(first + self._lines * self.columns, self.count))

    @property
    def ready(self) -> list[int]:
        """The rows on screen whose pictures have come."""
        return [row for row in self.screenful if self.store.get(self._key(row))]

    @property
    def loading(self) -> bool:
        keys = map(self._key, self.screenful)
        return not all(key[0] in self.store.problems or self.store.get(key) for key in keys)

    def go_to(self, row: int) -> None:
        """Make a row the current one, and scroll it into view."""
        if self.count:
            self.current, bar = min(max(row, 0), self.count - 1), self.verticalScrollBar()
            line = self.current // self.columns
            bar.setValue(min(max(bar.value(), line - self._lines + 1), line))
            self.current_changed.emit(self.current)
            self.refresh()

    def scroll_to(self, row: int) -> None:
        """Make a row the current one, in the top line if the grid is long enough."""
        self.verticalScrollBar().setValue(row // self.columns)
        self.go_to(row)

    def place_of(self, row: int) -> QRect:
        """Where a row's picture is, in the viewport."""
        (width, height), (x, y) = self._pitch(), self._corners([row])[0].tolist()
        side = int(min(width, height - CAPTION_HEIGHT)) - GAP
        return QRect(x, y, side, side)

    def _corners(self, rows: ArrayLike) -> Ints:
        lines, columns = np.divmod(np.subtract(rows, self.screenful.start), self.columns)
        return np.rint(GAP + np.column_stack((columns, lines)) * self._pitch()).astype(int)

    def _row_at(self, point: QPoint) -> int | None:
        width, height = self._pitch()
        column, line = math.floor((point.x() - GAP / 2) / width), math.floor((point.y() - GAP / 2) / height)
        row = self.screenful.start + line * self.columns + column
        return row if 0 <= column < self.columns and row in self.screenful else None

    def _pitch(self) -> tuple[float, float]:
        width = (self.viewport().width() - GAP) / self.columns
        height = (self.viewport().height() - GAP) / self._lines
        return width, min(height, width + CAPTION_HEIGHT + GAP)

    def _lay_out(self, top: int) -> None:
        self.columns = max(1, round((self.viewport().width() - GAP) / (self.side + GAP)))
        self._lines = max(1, round((self.viewport().height() - GAP) / (self.side + GAP + CAPTION_HEIGHT)))
        bar = self.verticalScrollBar()
        bar.setRange(0, max(0, math.ceil(self.count / self.columns) - self._lines))
        bar.setPageStep(self._lines)
        bar.setValue(top // self.columns)
        self.refresh()

    def _key(self, row: int) -> Key:
        return tuple(self._keys[row].tolist())

    def _hear(self, change: Change) -> None:
        if change.tables & {"roots", "images"}:
            self.store.forget()
            self.refresh()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._lay_out(self.screenful.start)

    def paintEvent(self, event: QPaintEvent) -> None:
        # Cells are drawn once and kept, since each call into Qt waits its turn while another thread is busy.
        rows, colours, before, self._drawn = self.screenful, theme.current(), self._drawn, {}
        keys, side, ratio = list(map(self._key, rows)), self.place_of(0).width(), self.devicePixelRatioF()
        self.store.want(keys, self._keys[rows.stop :])
        left_s = DRAWING_S
        with QPainter(self.viewport()) as painter:
            painter.fillRect(self.viewport().rect(), QColor(colours.canvas))
            for row, key, corner in zip(rows, keys, self._corners(rows).tolist(), strict=True):
                crop, look, selected = self.store.get(key), self._look(row), bool(self._selected[row])
                cell = Cell(side, ratio, colours, selected, selected and self._picking, key[0] in self.store.problems)
                state, drawn = (cell, look, crop is None), before.get(row)
                if left_s > 0 and (drawn is None or drawn[0] != state):
                    began_s = time.perf_counter()
                    drawn = state, cell.draw(Window(*key[1:]), crop, self._xyxy[row], look)
                    left_s -= time.perf_counter() - began_s
                if drawn:
                    self._drawn[row] = drawn
                    painter.drawPixmap(corner[0] - RIM, corner[1] - RIM, drawn[1])
            if self.current in rows and self.hasFocus():
                painter.setPen(QColor(colours.text))
                painter.drawRect(self.place_of(self.current).adjusted(-RIM - 1, -RIM - 1, RIM, CAPTION_HEIGHT + 1))
        if left_s <= 0:
            self.refresh()

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (row := self._row_at(event.pos())) is not None:
            tip = self.store.problems.get(self._key(row)[0]) or self._look(row).tip
            QToolTip.showText(event.globalPos(), tip and f"<p style='white-space:pre-wrap'>{html.escape(tip)}</p>")
            return True
        return super().viewportEvent(event)

    @property
    def _current_in_sight(self) -> int:
        return self.current if self.current in self.screenful else self.screenful.start

    def _choose(self, row: int, *, extend: bool, toggle: bool) -> None:
        if self._picking:
            self._anchor = self._current_in_sight  # or a range would take in crops of an earlier screenful
        elif not toggle:
            self._selected[:] = False
        if extend:
            self._selected[min(row, self._anchor) : max(row, self._anchor) + 1] = True
        else:
            self._selected[row], self._anchor = not self._selected[row], row
        self.go_to(row)
        self.selection_changed.emit()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (
            event.button() == Qt.MouseButton.LeftButton
            and (row := self._row_at(event.position().toPoint())) is not None
        ):
            self._choose(row, extend=bool(event.modifiers() & SHIFT), toggle=bool(event.modifiers() & CONTROL))
            self._before_drag = self._selected.copy()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        """Dragging spreads the first crop's state over a block of cells."""
        if self._before_drag is None or len(self._before_drag) != self.count:
            return
        if (row := self._row_at(event.position().toPoint())) is not None:
            (top, left), (bottom, right) = np.sort([divmod(end, self.columns) for end in (self.current, row)], axis=0)
            block = np.add.outer(np.arange(top, bottom + 1) * self.columns, np.arange(left, right + 1))
            self._selected = self._before_drag.copy()
            self._selected[block[block < self.count]] = self._before_drag[self.current]
            self.selection_changed.emit()
            self.refresh()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        pressed, self._before_drag = self._before_drag is not None, None
        if pressed and not event.modifiers() and self._row_at(event.position().toPoint()) == self.current:
            self.clicked.emit(self.current)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if (row := self._row_at(event.position().toPoint())) is not None:
            if self._picking:
                self._choose(row, extend=False, toggle=True)  # take back what its first click did
            self.activated.emit(row)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        page, key, extend = self.columns * self._lines, Qt.Key(event.key()), bool(event.modifiers() & SHIFT)
        steps = {
            Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1, Qt.Key.Key_Up: -self.columns, Qt.Key.Key_Down: self.columns,
            Qt.Key.Key_PageUp: -page, Qt.Key.Key_PageDown: page, Qt.Key.Key_Home: -self.count,
            Qt.Key.Key_End: self.count,
        }  # fmt: skip
        if not self.count:
            event.ignore()
        elif key in steps:
            row = min(max(self._current_in_sight + steps[key], 0), self.count - 1)
            if key in (Qt.Key.Key_PageUp, Qt.Key.Key_PageDown):
                self.verticalScrollBar().setValue((self.screenful.start + steps[key]) // self.columns)
            if extend or not self._picking:
                self._choose(row, extend=extend, toggle=False)
            else:
                self.go_to(row)
        elif key == Qt.Key.Key_Space:
            self._choose(self.current, extend=False, toggle=True)
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.activated.emit(self.current)
        elif event.matches(QKeySequence.StandardKey.SelectAll):
            self.select(self.screenful if self._picking else range(self.count))
        elif key == Qt.Key.Key_Escape:
            self.select(())
        else:
            event.ignore()
