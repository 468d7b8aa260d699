"""Decoding tiles of images on threads, and keeping the recent ones."""

import math
import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage

from skysift.core.arrays import Pixels
from skysift.core.window import Window
from skysift.imagery.reader import open_image
from skysift.imagery.source import Reader, Source
from skysift.jobs.worker import Failed, outcome_of

TILE_PX, BYTES_KEPT = 512, 320 * 2**20
THUMBNAIL_PRIORITY = 2
"""From here on, tiles have a thread of their own, so that they never hold up or push out the photo on screen."""


def to_qimage(pixels: Pixels) -> QImage:
    rows, columns, _ = pixels.shape
    packed = np.ascontiguousarray(pixels)
    image = QImage(packed.data, columns, rows, 3 * columns, QImage.Format.Format_RGB888)
    return image.convertToFormat(QImage.Format.Format_RGB32)


@dataclass(frozen=True, slots=True)
class TileKey:
    source: Source
    window: Window
    scale: float


def tiles_for(source: Source, bounds: Window, visible: Window, device_zoom: float) -> list[TileKey]:
    """The tiles that cover a view, from the coarsest level that is still sharp."""
    reduction = 2 ** max(0, math.floor(-math.log2(device_zoom)))
    side, seen = TILE_PX * reduction, visible & bounds
    return [
        TileKey(source, Window(x, y, x + side, y + side) & bounds, 1 / reduction)
        for y in range(seen.y1 // side * side, seen.y2, side)
        for x in range(seen.x1 // side * side, seen.x2, side)
    ]


class TileStore(QObject):
    """Shared by every view of a project. Each client states what it wants now, which replaces what it wanted before."""

    arrived = Signal(object)
    """The Source of which a tile has been decoded, or has failed."""
    overviews_wanted = Signal(object)
    """A Source too large to show zoomed out. It stays in `unprepared` until `retry` is called."""

    def __init__(self) -> None:
        super().__init__()
        self.problems: dict[Source, str] = {}
        self.unprepared: set[Source] = set()
        self._tiles, self._bytes = OrderedDict[TileKey, QImage](), 0
        self._wanted: dict[object, tuple[int, list[TileKey]]] = {}
        self._condition, self._closed = threading.Condition(), False
        self._threads = [threading.Thread(target=self._work, args=(lane,), daemon=True) for lane in (False, True)]
        for thread in self._threads:
            thread.start()

    def get(self, key: TileKey) -> QImage | None:
        with self._condition:
            if (tile := self._tiles.get(key)) is not None:
                self._tiles.move_to_end(key)
            return tile

    def want(self, client: object, keys: Sequence[TileKey], priority: int = 0) -> None:
        """Lower priorities are decoded first."""
        with self._condition:
            self._wanted[client] = priority, [key for key in reversed(keys) if key not in self._tiles]
            self._condition.notify_all()

    def retry(self, source: Source) -> None:
        """Forget why an image could not be shown."""
        if self.problems.pop(source, None) or source in self.unprepared:
            self.unprepared.discard(source)
            self.arrived.emit(source)

    def _next(self, thumbnails: bool) -> tuple[int, TileKey] | None:
        with self._condition:
            while not self._closed:
                for priority, keys in sorted(self._wanted.values(), key=lambda wish: wish[0]):
                    while keys and (priority >= THUMBNAIL_PRIORITY) == thumbnails:
                        if (key := keys.pop()) not in self._tiles and key.source not in self.problems:
                            return priority, key
                self._condition.wait()
        return None

    def _work(self, thumbnails: bool) -> None:
        readers = OrderedDict[Source, Reader]()
        while wish := self._next(thumbnails):
            priority, key = wish
            if isinstance(outcome := outcome_of(partial(self._decode, readers, key, priority)), Failed):
                self.problems[key.source] = outcome.message
                self.arrived.emit(key.source)
            if len(readers) > (1 if thumbnails else 3):
                readers.popitem(last=False)[1].close()
        for reader in readers.values():
            reader.close()

    def _decode(self, readers: dict[Source, Reader], key: TileKey, priority: int) -> None:
        readers[key.source] = reader = readers.pop(key.source, None) or open_image(key.source)
        if reader.is_quick(key.window, key.scale):
            self._keep(key, to_qimage(reader.read(key.window, key.scale)))
            self.arrived.emit(key.source)
        elif not priority and key.source not in self.unprepared:
            self.unprepared.add(key.source)
            self.overviews_wanted.emit(key.source)
            self.arrived.emit(key.source)

    def _keep(self, key: TileKey, tile: QImage) -> None:
        with self._condition:
            if self._tiles.setdefault(key, tile) is tile:
                self._bytes += tile.sizeInBytes()
            while self._bytes > BYTES_KEPT:
                self._bytes -= self._tiles.popitem(last=False)[1].sizeInBytes()

    def close(self) -> None:
        with self._condition:
            self._closed = True
            self._condition.notify_all()
        for thread in self._threads:
            thread.join()
        self._tiles.clear()
