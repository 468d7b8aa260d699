"""Drawing one cell of a grid of crops."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen

from skysift.core.arrays import Floats
from skysift.core.window import Window
from skysift_app.canvas.view import rectangle
from skysift_app.shell import theme

CAPTION_HEIGHT = 18


@dataclass(frozen=True, slots=True, eq=False)
class CropLook:
    """How one crop is drawn. All words are plain text."""

    caption: str = ""
    colour: str = "#ffffff"
    dashed: bool = False
    note: str = ""
    """A few characters at the right of the caption, such as a score."""
    badge: str = ""
    """A few characters in a corner of the picture."""
    tip: str = ""
    other: Floats | None = None
    """A second box to compare with, drawn thin, white and dashed."""
    stamp: tuple[str, str] | None = None
    """An icon's name and a theme colour, laid over the dimmed picture."""


def paint_picture(
    painter: QPainter, place: QRect, square: Window, crop: tuple[Window, QImage], xyxy: Floats, look: CropLook
) -> None:
    def on_screen(corners: ArrayLike) -> QRectF:
        inside = (np.asarray(corners, float) - square.xyxy[:2] * 2) * place.width() / square.width
        return rectangle((inside + (place.x(), place.y()) * 2).round())

    painter.save()
    painter.setClipRect(place)
    painter.drawImage(on_screen(crop[0].xyxy), crop[1])
    box = on_screen(xyxy)
    painter.setPen(QColor(0, 0, 0, 110))
    painter.drawRect(box.adjusted(-2, -2, 1, 1))
    pen = QPen(QColor(look.colour), 2, j=Qt.PenJoinStyle.MiterJoin, c=Qt.PenCapStyle.FlatCap)
    if look.dashed:
        pen.setDashPattern([2.5, 1.5])
    painter.setPen(pen)
    painter.drawRect(box)
    if look.other is not None:
        painter.setPen(QPen(QColor("white"), 1, Qt.PenStyle.DashLine))
        painter.drawRect(on_screen(look.other))
    if look.stamp:
        veil = QColor(theme.current().canvas)
        veil.setAlpha(165)
        painter.fillRect(place, veil)
        theme.icon(*look.stamp).paint(painter, QRect(place.right() - 29, place.bottom() - 29, 28, 28))
    painter.restore()


def paint_words(painter: QPainter, place: QRect, look: CropLook) -> None:
    colours, metrics = theme.current(), painter.fontMetrics()
    line = QRect(place.x() + 1, place.bottom() + 2, place.width() - 2, CAPTION_HEIGHT - 2)
    room = line.width() - (metrics.horizontalAdvance(look.note) + 4 if look.note else 0)
    painter.setPen(QColor(colours.text))
    caption = metrics.elidedText(look.caption, Qt.TextElideMode.ElideRight, room)
    painter.drawText(line, Qt.AlignmentFlag.AlignVCenter, caption)
    painter.setPen(QColor(colours.muted))
    painter.drawText(line, Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignRight, look.note)
    if look.badge:
        corner = QRect(place.x(), place.y(), metrics.horizontalAdvance(look.badge) + 8, metrics.height())
        painter.fillRect(corner, QColor(0, 0, 0, 170))
        painter.setPen(QColor("white"))
        painter.drawText(corner, Qt.AlignmentFlag.AlignCenter, look.badge)
