"""Drawing many boxes, one call a colour."""

from collections.abc import Mapping

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QPainter, QPen

from skysift.core.arrays import Floats
from skysift.core.boxes import IGNORE, Boxes
from skysift_app.canvas.viewport import Viewport

IGNORE_COLOUR = "#c8c8c8"
OUTLINED_UP_TO = 1500


def draw_rectangles(painter: QPainter, xyxy: Floats) -> None:
    painter.drawRects([QRectF(*row) for row in np.hstack((xyxy[:, :2], xyxy[:, 2:] - xyxy[:, :2])).tolist()])


class BoxLayer:
    """Set `boxes` and `colours` (by class id), then update the view."""

    def __init__(self, *, dashed: bool = False) -> None:
        self.boxes, self.dashed, self.visible = Boxes.of(), dashed, True
        self.colours: Mapping[int, str] = {}

    def paint(self, painter: QPainter, viewport: Viewport) -> None:
        if not self.visible:
            return
        shown = self.boxes[viewport.visible.touches(self.boxes.xyxy)]
        on_screen = viewport.to_screen(shown.xyxy).round()
        few = len(shown) <= OUTLINED_UP_TO
        if few:  # a dark rim keeps light colours visible on light ground
            painter.setPen(QPen(QColor(0, 0, 0, 110), 1))
            draw_rectangles(painter, on_screen + np.array((-2, -2, 1, 1)))
        for class_id in np.unique(shown.class_ids).tolist():
            colour = QColor(self.colours.get(class_id, IGNORE_COLOUR))
            pen = QPen(colour, 2 if few else 1, j=Qt.PenJoinStyle.MiterJoin, c=Qt.PenCapStyle.FlatCap)
            if self.dashed:
                pen.setDashPattern([2.5, 1.5])
            painter.setPen(pen)
            painter.setBrush(
                QBrush(colour, Qt.BrushStyle.BDiagPattern if class_id == IGNORE else Qt.BrushStyle.NoBrush)
            )
            draw_rectangles(painter, on_screen[shown.class_ids == class_id])
