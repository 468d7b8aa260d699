"""Drawing many boxes, one call a colour."""

from collections.abc import Mapping

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QImage, QPainter, QPen
from shiboken6 import Shiboken

from skysift.core.arrays import Floats, Ints
from skysift.core.boxes import IGNORE, Boxes
from skysift_app.canvas.viewport import Viewport

IGNORE_COLOUR = "#c8c8c8"
RIM = QColor(0, 0, 0, 110)
BOLD_UP_TO, RIMMED_UP_TO, OUTLINED_UP_TO = 30, 600, 20_000
"""Counts of boxes in view. Past the last, the outlines of small ones would merge, so those become dots."""
BOLD_FROM, DOT_BELOW = 28, 24
"""Sides on screen."""
OFF_SCREEN = 2
"""The margin in which dots that lie outside the view are put."""


def draw_rectangles(painter: QPainter, xyxy: Floats) -> None:
    if len(xyxy):
        # Qt reads the array in place as QRectFs: making a Python object of each would take longer than drawing it.
        xywh = np.array(xyxy, np.float64, order="C")
        xywh[:, 2] -= xywh[:, 0]
        xywh[:, 3] -= xywh[:, 1]
        painter.drawRects(Shiboken.wrapInstance(xywh.ctypes.data, QRectF), len(xywh))  # type: ignore[call-overload]


def grown(xyxy: Floats, margin: float) -> Floats:
    return xyxy + np.array((-margin, -margin, margin, margin))


class BoxLayer:
    """Set `boxes` and `colours` (by class id), then update the view.

    Lines lie just outside their boxes, to hide none of a tiny object, and are thin round small ones in a crowd.
    """

    def __init__(self, *, dashed: bool = False) -> None:
        self.boxes, self.dashed, self.visible = Boxes.of(), dashed, True
        self.colours: Mapping[int, str] = {}

    def paint(self, painter: QPainter, viewport: Viewport) -> None:
        if not self.visible or not len(self.boxes):
            return
        # Qt's only fast line is one device pixel wide, so thicker ones are drawn as rings of those.
        ratio = painter.device().devicePixelRatioF()
        painter.scale(1 / ratio, 1 / ratio)
        rows = np.flatnonzero(viewport.visible.touches(self.boxes.xyxy))
        class_ids, corners = self.boxes.class_ids[rows], viewport.to_screen(self.boxes.xyxy.take(rows, axis=0))
        sides = np.maximum(corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1])
        if len(rows) > OUTLINED_UP_TO:
            dots = sides < DOT_BELOW
            self._draw_dots(painter, viewport, ratio, corners.compress(dots, axis=0), class_ids.compress(dots))
            class_ids, corners, sides = (values.compress(~dots, axis=0) for values in (class_ids, corners, sides))
        corners = np.rint(corners.clip(-9, max(viewport.size) + 9) * ratio) - (1, 1, 0, 0)
        few = len(rows) <= RIMMED_UP_TO
        rings = (
            round(ratio) * np.where((sides >= BOLD_FROM) | (len(rows) <= BOLD_UP_TO), 2, 1) if few else np.ones(1, int)
        )
        first_ring = corners - np.outer(rings - 1, (1, 1, 0, 0))
        if few:  # keeps light colours visible on light ground
            painter.setPen(QPen(RIM, 0))
            if self.dashed:  # under the dashes, since round them it would pass for a solid line on grey ground
                self._draw_rings(painter, first_ring, rings)
            else:
                draw_rectangles(painter, corners + np.outer(rings, (-1, -1, 1, 1)))
        for class_id in np.unique(class_ids).tolist():
            mine, colour = class_ids == class_id, QColor(self.colours.get(class_id, IGNORE_COLOUR))
            if class_id == IGNORE:
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(QBrush(colour, Qt.BrushStyle.BDiagPattern))
                draw_rectangles(painter, corners[mine])
                painter.setBrush(Qt.BrushStyle.NoBrush)
            pen = QPen(colour, 0)
            if self.dashed:
                pen.setDashPattern([4 * ratio, 3 * ratio])
            painter.setPen(pen)
            self._draw_rings(painter, first_ring, rings * mine)

    def _draw_rings(self, painter: QPainter, first_ring: Floats, rings: Ints) -> None:
        for ring in range(rings.max(initial=0)):
            # Rings of one size, each a step along the diagonal, keep their dashes in line.
            draw_rectangles(painter, first_ring.compress(rings > ring, axis=0) + ring)

    def _draw_dots(self, painter: QPainter, viewport: Viewport, ratio: float, corners: Floats, class_ids: Ints) -> None:
        # Setting pixels in an array is several times faster than Qt's drawPoints.
        width, height = (round(side * ratio) + 2 * OFF_SCREEN for side in viewport.size)
        x, y = ((corners[:, axis] + corners[:, axis + 2]) * (ratio / 2) + OFF_SCREEN - 0.5 for axis in (0, 1))
        places = y.astype(int).clip(0, height - 2) * width + x.astype(int).clip(0, width - 2)
        known = range(IGNORE, class_ids.max(initial=IGNORE) + 1)
        inks = np.array([QColor(self.colours.get(id_, IGNORE_COLOUR)).rgba() for id_ in known], np.uint32)
        pixels, colours = np.zeros(width * height, np.uint32), inks[class_ids - IGNORE]
        for offset in (0, width + 1) if self.dashed else (0, 1, width, width + 1):
            pixels[places + offset] = colours
        image = QImage(pixels.data, width, height, QImage.Format.Format_ARGB32_Premultiplied)
        painter.drawImage(-OFF_SCREEN, -OFF_SCREEN, image)
