"""The photos under the map: the whole flight, and a sharper piece of whatever is zoomed to."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QObject, QRectF, QTimer
from PySide6.QtGui import QImage, QPainter

from skysift.core.arrays import Floats
from skysift.core.progress import Progress
from skysift_app.canvas.view import View, rectangle
from skysift_app.canvas.viewport import Viewport
from skysift_app.map.layers import PX_PER_M
from skysift_app.shell.session import Session
from skysift_app.shell.tasks import Latest

if TYPE_CHECKING:
    from skysift.geo.mosaic import Mosaic
    from skysift_app.map.scene import Scene

SETTLED_MS = 200
FLIPPED = [0, 3, 2, 1]
"""South and north change places between metres and the map's pixels."""
Picture = tuple[Floats, QImage]


def _picture(mosaic: Mosaic) -> Picture:
    height, width, _ = mosaic.rgba.shape
    image = QImage(mosaic.rgba.data, width, height, 4 * width, QImage.Format.Format_RGBA8888)
    return mosaic.bounds_m[FLIPPED] * np.tile(PX_PER_M, 2), image.convertToFormat(
        QImage.Format.Format_ARGB32_Premultiplied
    )


class PhotoLayer(QObject):
    def __init__(self, session: Session, view: View) -> None:
        super().__init__(view)
        self._session, self._view, self._timer = session, view, QTimer(self, singleShot=True, interval=SETTLED_MS)
        self._scene: Scene | None = None
        self._laying = {"whole": Latest(), "piece": Latest()}
        self.pictures: dict[str, Picture] = {}
        self.shown = True
        self._timer.timeout.connect(self._sharpen)
        view.viewport_changed.connect(lambda _: self._timer.start())

    def show_scene(self, scene: Scene | None) -> None:
        before, self._scene = self._scene, scene
        if before and scene and before.footprints_m == scene.footprints_m:
            return
        self.pictures = {}
        for laying in self._laying.values():
            laying.drop()
        if scene and scene.footprints_m:
            from skysift.geo.mosaic import overview

            project, registration = self._session.project, scene.counted.registration
            self._load("whole", "Laying photos on the map", lambda progress: overview(project, registration, progress))

    def _sharpen(self) -> None:
        if not (self.shown and (scene := self._scene) and "whole" in self.pictures):
            return
        from skysift.geo.mosaic import lay_photos

        viewport, (xyxy, whole) = self._view.viewport, self.pictures["whole"]
        zoom = viewport.zoom * self._view.devicePixelRatioF()
        if zoom * (xyxy[2] - xyxy[0]) > 1.2 * whole.width():
            bounds_m = (viewport.to_image((0, 0, *viewport.size)) / np.tile(PX_PER_M, 2))[FLIPPED]
            wanted = (
                scene.counted.registration,
                scene.footprints_m,
                bounds_m,
                round(max(viewport.size) * zoom / viewport.zoom),
            )
            self._load("piece", "", lambda progress: lay_photos(*wanted, progress))
        elif self.pictures.pop("piece", None):
            self._view.update()

    def _load(self, name: str, title: str, lay: Callable[[Progress], Mosaic | None]) -> None:
        def arrived(picture: Picture | None) -> None:
            if picture:
                self.pictures[name] = picture
                self._view.update()
                if name == "whole":
                    self._sharpen()

        task = self._session.run(title, lambda progress: (mosaic := lay(progress)) and _picture(mosaic))
        self._laying[name].take(task).finished.connect(arrived)

    def paint(self, painter: QPainter, viewport: Viewport) -> None:
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        for xyxy, image in self.pictures.values() if self.shown else ():
            painter.drawImage(rectangle(viewport.to_screen(xyxy)), image, QRectF(image.rect()))
