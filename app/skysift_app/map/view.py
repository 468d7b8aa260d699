"""The map itself."""

from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QMouseEvent

from skysift.core.arrays import Floats
from skysift_app.canvas.view import Tool, View
from skysift_app.map.layers import Furniture, SceneLayer
from skysift_app.map.photos import PhotoLayer
from skysift_app.shell.session import Session

if TYPE_CHECKING:
    from skysift_app.map.scene import Scene

REACH, PAN_STEP = 12, 80
ADDING = Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.ControlModifier


class MapView(View):
    picked = Signal(object, bool)
    """The index of the object under a click, or None, and whether it is to be added to the selection."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.photos, self.content, self._furniture = PhotoLayer(session, self), SceneLayer(), Furniture()
        self.layers += [self.photos, self.content, self._furniture]
        self._adding = False
        self.clicked.connect(self._pick)

    def show_scene(self, scene: Scene | None) -> None:
        self.content.scene = self._furniture.scene = scene
        self.photos.show_scene(scene)
        if scene and scene.bounds and scene.bounds != self.bounds:
            self.bounds = scene.bounds
            self.fit()
        self.update()

    def use_tool(self, tool: Tool | None) -> None:
        self.tool = tool
        self.setCursor(Qt.CursorShape.CrossCursor if tool else Qt.CursorShape.ArrowCursor)
        self.update()

    def show_layer(self, name: str, shown: bool) -> None:
        if name == "Photos":
            self.photos.shown = shown
        else:
            self.content.shown[name] = shown
        self.update()

    def pan(self, dx: int, dy: int) -> None:
        self.set_viewport(self.viewport.panned(np.array([dx, dy]) * PAN_STEP))

    def distances_px(self, point_px: Floats) -> Floats:
        """To each object; infinite to those that are hidden or have no position."""
        points_px = self.content.scene.objects_px if self.content.scene else np.empty((0, 2))
        distances_px = np.linalg.norm(points_px - point_px, axis=1)
        return np.where(self.content.visible & np.isfinite(distances_px), distances_px, np.inf)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._adding = bool(event.modifiers() & ADDING)
        super().mousePressEvent(event)

    def _pick(self, point_px: Floats) -> None:
        distances_px = self.distances_px(point_px)
        near = np.flatnonzero(distances_px * self.viewport.zoom < REACH)
        # A second click on a heap of objects goes on to one that is not selected yet.
        order = sorted(near.tolist(), key=lambda index: (index in self.content.selected, distances_px[index]))
        self.picked.emit(order[0] if order else None, self._adding)
