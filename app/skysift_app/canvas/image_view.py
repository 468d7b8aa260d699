"""A view whose bottom layer is an image."""

from collections.abc import Sequence
from functools import reduce
from operator import or_

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QImage, QPainter

from skysift.core.window import Window
from skysift.imagery.source import Source
from skysift.store.images import ImageRecord
from skysift_app.canvas.tile_store import TileKey, TileStore, tiles_for
from skysift_app.canvas.tone import Tone
from skysift_app.canvas.view import View, rectangle
from skysift_app.canvas.viewport import Viewport
from skysift_app.shell import theme

SHOW_PIXELS_ZOOM = 8
UNPREPARED = "This large image has no overview yet. One is made once, and meanwhile you can zoom in and work."


class ImageView(View):
    def __init__(self, tiles: TileStore) -> None:
        super().__init__()
        self.tiles = tiles
        self.image: ImageRecord | None = None
        self.tone, self._toned = Tone(), dict[TileKey, QImage]()
        self.layers.append(self)
        tiles.arrived.connect(self._tile_arrived)

    def show_image(self, image: ImageRecord | None) -> None:
        """Show the whole of an image. Shown again with other bands, it keeps its place."""
        same = image and self.image and (image.id, image.bounds) == (self.image.id, self.image.bounds)
        self.image = image
        if image and image.bounds.area:
            self.bounds = image.bounds
            self.tiles.retry(image.source)
            if not same:
                self.fit()
        self.update()

    @property
    def sharp(self) -> bool:
        """Whether all of the picture in sight has been decoded."""
        return self.image is not None and all(map(self.tiles.get, self._keys(self.image, self.viewport)))

    def set_tone(self, tone: Tone) -> None:
        self.tone, self._toned = tone, {}
        self.update()

    def prefetch(self, images: Sequence[ImageRecord]) -> None:
        self.tiles.want(
            (id(self), "next"), [key for image in images if not image.problem for key in self._whole(image)], priority=1
        )

    def prefetch_view(self, viewport: Viewport) -> None:
        if self.image:
            self.tiles.want((id(self), "next view"), self._keys(self.image, viewport), priority=1)

    def _whole(self, image: ImageRecord) -> list[TileKey]:
        return self._keys(image, self.viewport.fitted(image.bounds.xyxy))

    def _keys(self, image: ImageRecord, viewport: Viewport, sharpness: float = 1.0) -> list[TileKey]:
        device_zoom = viewport.zoom * self.devicePixelRatioF() * sharpness
        return tiles_for(image.source, image.bounds, viewport.visible, device_zoom)

    def _tile_arrived(self, source: Source) -> None:
        if self.image and source == self.image.source:
            self.update()

    def paint(self, painter: QPainter, viewport: Viewport) -> None:
        if not self.image:
            return
        if problem := self.image.problem or self.tiles.problems.get(self.image.source):
            self._say(painter, problem, theme.current().warning)
            return
        tiles = {key: self.tiles.get(key) for key in self._keys(self.image, viewport)}
        if missing := [key for key, tile in tiles.items() if tile is None]:
            self.tiles.want(id(self), self._whole(self.image) + missing)
            tiles = self._stand_ins(self.image, reduce(or_, (key.window for key in missing))) | tiles
            if self.image.source in self.tiles.unprepared:
                self._say(painter, UNPREPARED, theme.current().muted)
        self._toned = {key: self._toned.get(key) or self.tone.apply(tile) for key, tile in tiles.items() if tile}
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, viewport.zoom < SHOW_PIXELS_ZOOM)
        ratio = self.devicePixelRatioF()
        places = np.rint(viewport.to_screen(np.reshape([key.window.xyxy for key in self._toned], (-1, 4))) * ratio)
        for place, tile in zip(places / ratio, self._toned.values(), strict=True):
            painter.drawImage(rectangle(place), tile)

    def _stand_ins(self, image: ImageRecord, gap: Window) -> dict[TileKey, QImage | None]:
        """Tiles of other levels that fill a gap until its own come, in the order in which to draw them."""
        found: dict[TileKey, QImage | None] = {}
        for keys in (*(self._keys(image, self.viewport, sharpness) for sharpness in (1 / 2, 2)), self._whole(image)):
            level = {key: self.tiles.get(key) for key in keys if (key.window & gap).area}
            found = level | found
            if all(level.values()):
                break
        return found

    def _say(self, painter: QPainter, words: str, colour: str) -> None:
        painter.setPen(QColor(colour))
        area = self.rect().adjusted(40, 0, -40, 0)
        painter.drawText(area, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, words)
