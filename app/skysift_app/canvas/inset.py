"""The small overview in the corner of a view."""

from typing import cast

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen, QWheelEvent
from PySide6.QtWidgets import QWidget

from skysift_app.canvas.image_view import ImageView
from skysift_app.canvas.view import rectangle
from skysift_app.canvas.viewport import Viewport
from skysift_app.shell import theme

LARGEST, MARGIN, SMALLEST_MARK = (200, 150), 10, 6


class Inset(ImageView):
    """Shows while part of the image is out of sight. Clicking or dragging in it moves the view."""

    def __init__(self, view: ImageView) -> None:
        super().__init__(view.tiles)
        self._view = view
        self.setParent(view)
        self.setMinimumSize(1, 1)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName("Overview")
        view.viewport_changed.connect(self.follow)
        view.resized.connect(self.follow)
        self.hide()

    def move_into(self, host: QWidget) -> None:
        """Lie in the corner of another widget, or of the view again."""
        if host is not self.parentWidget():
            self.setParent(host)
            self.follow()

    def follow(self) -> None:
        view = self._view
        if view.image is not self.image:
            self.show_image(view.image)
        size = view.bounds.size_at(min(np.divide(LARGEST, view.bounds.xyxy[2:])))
        host = cast(QWidget, self.parentWidget())
        self.setGeometry(host.width() - size[0] - MARGIN, host.height() - size[1] - MARGIN, *size)
        seen = view.viewport.visible & view.bounds
        self.setVisible(bool(view.image and not view.image.problem) and seen.area < 0.9 * view.bounds.area)
        self.update()

    def paint(self, painter: QPainter, viewport: Viewport) -> None:
        super().paint(painter, viewport)
        painter.setPen(QPen(QColor(theme.current().muted), 2))
        painter.drawRect(self.rect())
        corners = viewport.to_screen((self._view.viewport.visible & self.bounds).xyxy)
        margin = np.maximum(SMALLEST_MARK - (corners[2:] - corners[:2]), 0) / 2
        for colour, width in (("black", 3), ("white", 1)):
            painter.setPen(QPen(QColor(colour), width))
            painter.drawRect(rectangle(np.rint(corners + np.concatenate((-margin, margin)))))

    def _say(self, painter: QPainter, words: str, colour: str) -> None:
        """There is no room for words."""

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            point_px = self.viewport.to_image((event.position().x(), event.position().y()))
            self._view.set_viewport(self._view.viewport.centred(point_px))

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.accept()
