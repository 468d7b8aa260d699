"""A confusion matrix."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from skysift.core.arrays import Ints
from skysift_app.shell import theme

NAMES_WIDTH, NAMES_HEIGHT, SMALLEST_CELL_FOR_TEXT = 100, 72, 13


class Matrix(QWidget):
    """A row for each labelled class and a column for each suggested one, shaded by the share of the row."""

    def __init__(self) -> None:
        super().__init__()
        self.counts: Ints = np.zeros((1, 1), int)
        self._names: Sequence[str] = ()
        self.setMinimumSize(300, 200)

    def show_counts(self, counts: Ints, names: Sequence[str]) -> None:
        used = np.append((counts + counts.T)[:-1].any(1), True)
        self.counts, self._names = counts[np.ix_(used, used)], np.array(names)[used[:-1]].tolist()
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, size = theme.current(), len(self.counts)
        width, height = (self.width() - NAMES_WIDTH) / size, (self.height() - NAMES_HEIGHT) / size
        shares = self.counts / self.counts.sum(1, keepdims=True).clip(1)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.TextAntialiasing)
            painter.setPen(QColor(colours.text))
            for row, column in np.ndindex(size, size):
                cell = QRectF(NAMES_WIDTH + column * width, row * height, width - 1, height - 1)
                if not self.counts[row, column]:
                    painter.fillRect(cell, QColor(colours.window))
                    continue
                shade = QColor(colours.accent if row == column else colours.warning)
                shade.setAlphaF(0.1 + 0.55 * shares[row, column])
                painter.fillRect(cell, shade)
                if height >= SMALLEST_CELL_FOR_TEXT:
                    painter.drawText(cell, Qt.AlignmentFlag.AlignCenter, str(self.counts[row, column]))
            painter.setPen(QColor(colours.muted))
            for row, name in enumerate([*self._names, "no object"]):
                self._write(painter, name, NAMES_WIDTH - 6, (row + 0.5) * height, 0)
            for column, name in enumerate([*self._names, "missed"]):
                self._write(painter, name, NAMES_WIDTH + (column + 0.5) * width, size * height + 6, -40)

    def _write(self, painter: QPainter, name: str, right: float, middle: float, degrees: float) -> None:
        room = NAMES_WIDTH - 8
        painter.save()
        painter.translate(right, middle)
        painter.rotate(degrees)
        words = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, room)
        painter.drawText(
            QRectF(-room, -10, room, 20), Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter, words
        )
        painter.restore()
