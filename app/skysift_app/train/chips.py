"""A strip of chips as the network sees them."""

from collections.abc import Mapping, Sequence

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from skysift.training.events import Chip

SIDE_PX, GAP_PX = 132, 8


class ChipStrip(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.chips: Sequence[Chip] = ()
        self._colours: Mapping[int, str] = {}
        self.setFixedHeight(SIDE_PX)

    def show_chips(self, chips: Sequence[Chip], colours: Mapping[int, str]) -> None:
        self.chips, self._colours = chips, colours
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            for place, chip in enumerate(self.chips[: (self.width() + GAP_PX) // (SIDE_PX + GAP_PX)]):
                left, side, pixels = place * (SIDE_PX + GAP_PX), len(chip.pixels), np.ascontiguousarray(chip.pixels)
                image = QImage(pixels.data, side, side, 3 * side, QImage.Format.Format_RGB888)
                painter.drawImage(QRectF(left, 0, SIDE_PX, SIDE_PX), image)
                corners = (chip.labels.xyxy * SIDE_PX / side).tolist()
                for (x1, y1, x2, y2), class_id in zip(corners, chip.labels.class_ids.tolist(), strict=True):
                    painter.setPen(QPen(QColor(self._colours.get(class_id, "white")), 1))
                    painter.drawRect(QRectF(left + x1, y1, x2 - x1, y2 - y1))
