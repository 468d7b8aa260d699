"""Showing which ground is done."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPainter, QPen

from skysift.core.arrays import Floats
from skysift_app.canvas.box_layer import draw_rectangles, grown
from skysift_app.canvas.viewport import Viewport
from skysift_app.shell import theme

GREEN = theme.THEMES["dark"].good  # it lies on imagery, whatever the theme


class GroundLayer:
    """Tints finished rectangles. A finished image gets a frame instead, and keeps its colours."""

    def __init__(self, opacity: float) -> None:
        self._opacity = opacity
        self.rectangles: Floats = np.zeros((0, 4))
        self.whole = False

    def paint(self, painter: QPainter, viewport: Viewport) -> None:
        corners = viewport.to_screen(self.rectangles[viewport.visible.touches(self.rectangles)]).round()
        corners = corners.clip(0, np.tile(viewport.size, 2))
        if self.whole:
            painter.setPen(QPen(QColor(GREEN), 3, j=Qt.PenJoinStyle.MiterJoin))
            draw_rectangles(painter, grown(corners, -1))
        else:
            painter.setOpacity(self._opacity)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(GREEN))
            draw_rectangles(painter, corners)
