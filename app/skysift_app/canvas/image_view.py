"""A view whose bottom layer is an image."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPainter

from skysift.imagery.source import Source
from skysift.store.images import ImageRecord
from skysift_app.canvas.tile_store import TileKey, TileStore, tiles_for
from skysift_app.canvas.view import View, rectangle
from skysift_app.canvas.viewport import Viewport
from skysift_app.shell import theme

SHOW_PIXELS_ZOOM = 8


class ImageView(View):
    def __init__(self, tiles: TileStore) -> None:
        super().__init__()
        self.tiles = tiles
        self.image: ImageRecord | None = None
        self.layers.append(self)
        tiles.arrived.connect(self._tile_arrived)

    def show_image(self, image: ImageRecord | None) -> None:
        self.image = image
        if image and image.bounds.area:
            self.bounds = image.bounds
            self.fit()
        self.update()

    def prefetch(self, images: Sequence[ImageRecord]) -> None:
        self.tiles.want((id(self), "next"), [key for image in images for key in self._whole(image)], priority=1)

    def _whole(self, image: ImageRecord) -> list[TileKey]:
        return self._keys(image, self.viewport.fitted(image.bounds.xyxy))

    def _keys(self, image: ImageRecord, viewport: Viewport) -> list[TileKey]:
        return tiles_for(image.source, image.bounds, viewport.visible, viewport.zoom * self.devicePixelRatioF())

    def _tile_arrived(self, source: Source) -> None:
        if self.image and source == self.image.source:
            self.update()

    def paint(self, painter: QPainter, viewport: Viewport) -> None:
        if not self.image:
            return
        if problem := self.image.problem or self.tiles.problems.get(self.image.source):
            painter.setPen(QColor(theme.current().warning))
            painter.drawText(
                self.rect().adjusted(40, 0, -40, 0), Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, problem
            )
            return
        keys = self._keys(self.image, viewport)
        if not all(map(self.tiles.get, keys)):
            keys = self._whole(self.image) + keys  # a coarse picture stands in until the sharp tiles come
            self.tiles.want(id(self), keys)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, viewport.zoom < SHOW_PIXELS_ZOOM)
        for key in keys:
            if tile := self.tiles.get(key):
                painter.drawImage(rectangle(viewport.to_screen(key.window.xyxy).round()), tile)
