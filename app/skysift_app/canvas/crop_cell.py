"""Drawing one cell of a grid of crops."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QPixmap

from skysift.core.arrays import Floats
from skysift.core.window import Window
from skysift_app.canvas.view import rectangle
from skysift_app.shell import theme

CAPTION_HEIGHT, RIM = 18, 3


@dataclass(frozen=True, slots=True)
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
    other: Floats | None = field(default=None, compare=False)
    """A second box to compare with, drawn thin, white and dashed."""
    stamp: tuple[str, str] | None = None
    """An icon's name and a theme colour, laid over the dimmed picture."""


@dataclass(frozen=True, slots=True)
class Cell:
    """What a grid decides about a crop's appearance."""

    side: int
    pixel_ratio: float
    colours: theme.Theme
    selected: bool
    ticked: bool
    unreadable: bool

    def draw(self, square: Window, crop: tuple[Window, QImage] | None, xyxy: Floats, look: CropLook) -> QPixmap:
        place = QRect(RIM, RIM, self.side, self.side)
        drawn = QPixmap(place.adjusted(-RIM, -RIM, RIM, CAPTION_HEIGHT + 1).size() * self.pixel_ratio)
        drawn.setDevicePixelRatio(self.pixel_ratio)
        drawn.fill(QColor(self.colours.accent if self.selected else self.colours.canvas))
        with QPainter(drawn) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            font = painter.font()
            font.setPixelSize(11)
            painter.setFont(font)
            if self.selected:
                painter.fillRect(place.adjusted(0, 0, 0, CAPTION_HEIGHT - 1), QColor(self.colours.selection))
            painter.fillRect(place, QColor(self.colours.raised))
            if crop:
                _paint_picture(painter, place, square, crop, xyxy, look)
            elif self.unreadable:
                painter.setPen(QColor(self.colours.warning))
                painter.drawText(place, Qt.AlignmentFlag.AlignCenter, "Unreadable")
            _paint_words(painter, place, look, self.colours)
            if self.ticked:
                tick = QRect(place.right() - 19, place.top(), 20, 20)
                painter.fillRect(tick, QColor(self.colours.accent))
                theme.icon("check", "on_accent").paint(painter, tick)
        return drawn


def _paint_picture(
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


def _paint_words(painter: QPainter, place: QRect, look: CropLook, colours: theme.Theme) -> None:
    metrics = painter.fontMetrics()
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
