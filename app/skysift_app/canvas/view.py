"""A widget that pans and zooms over layers."""

from dataclasses import replace
from typing import Protocol

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from skysift.core.arrays import Floats
from skysift.core.window import Window
from skysift_app.canvas.viewport import Viewport
from skysift_app.shell import theme

ZOOM_PER_NOTCH = 1.25


def rectangle(xyxy: Floats) -> QRectF:
    x1, y1, x2, y2 = map(float, xyxy)
    return QRectF(x1, y1, x2 - x1, y2 - y1)


class Layer(Protocol):
    def paint(self, painter: QPainter, viewport: Viewport) -> None:
        """Draw in the widget's own coordinates."""


class Tool:
    """What the left button does. Points are in image pixels. A tool is also the topmost layer."""

    def press(self, point_px: Floats, modifiers: Qt.KeyboardModifier) -> None: ...

    def move(self, point_px: Floats) -> None: ...

    def release(self, point_px: Floats) -> None: ...

    def paint(self, painter: QPainter, viewport: Viewport) -> None: ...


class View(QWidget):
    """Without a tool, the left button pans like the others."""

    viewport_changed = Signal(object)
    resized = Signal()
    hovered = Signal(object)
    clicked = Signal(object)
    """The point, in image pixels, of a left click that no tool took."""

    def __init__(self) -> None:
        super().__init__()
        self.viewport, self.bounds = Viewport(), Window(0, 0, 1, 1)
        self.layers: list[Layer] = []
        self.tool: Tool | None = None
        self.fitted, self._travel = True, 0.0
        self._grip: Floats | None = None
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(120, 120)

    def set_viewport(self, viewport: Viewport) -> None:
        """Connect two views' `viewport_changed` to each other's to lock them together."""
        viewport = replace(viewport, size=self.viewport.size)
        viewport = viewport.centred(np.clip(viewport.centre_px, self.bounds.xyxy[:2], self.bounds.xyxy[2:]))
        if viewport != self.viewport:
            self.viewport, self.fitted = viewport, False
            self.viewport_changed.emit(viewport)
            self.update()

    def fit(self) -> None:
        self.set_viewport(self.viewport.fitted(self.bounds.xyxy))
        self.fitted = True

    def zoom_to(self, xyxy: Floats) -> None:
        """Show a box with some ground round it."""
        self.set_viewport(self.viewport.fitted(xyxy, share=0.25, max_zoom=5))

    def zoom_by(self, factor: float, about: Floats | None = None) -> None:
        zoom = max(self.viewport.zoom * factor, self.viewport.fitted(self.bounds.xyxy).zoom / 2)
        self.set_viewport(self.viewport.zoomed(zoom, np.divide(self.viewport.size, 2) if about is None else about))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.current().canvas))
            for layer in (*self.layers, *([self.tool] if self.tool else [])):
                painter.save()
                layer.paint(painter, self.viewport)
                painter.restore()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.viewport = replace(self.viewport, size=(self.width(), self.height()))
        if self.fitted:
            self.fit()
        self.resized.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom_by(ZOOM_PER_NOTCH ** (event.angleDelta().y() / 120), _position(event))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.tool and event.button() == Qt.MouseButton.LeftButton:
            self.tool.press(self.viewport.to_image(_position(event)), event.modifiers())
            self.update()
        else:
            self._grip, self._travel = _position(event), 0.0

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        position = _position(event)
        if self._grip is not None:
            self._travel += float(np.abs(position - self._grip).sum())
            self.set_viewport(self.viewport.panned(position - self._grip))
            self._grip = position
        elif self.tool:
            self.tool.move(self.viewport.to_image(position))
        self.hovered.emit(self.viewport.to_image(position))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        point_px, self._grip = self.viewport.to_image(_position(event)), None
        if event.button() == Qt.MouseButton.LeftButton:
            if self.tool:
                self.tool.release(point_px)
            elif self._travel < 4:
                self.clicked.emit(point_px)
            self.update()


def _position(event: QMouseEvent | QWheelEvent) -> Floats:
    return np.array((event.position().x(), event.position().y()))
