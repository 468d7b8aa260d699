"""Decoding tiles of images on threads, and keeping the recent ones."""

import math
import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage

from skysift.core.arrays import Pixels
from skysift.core.window import Window
from skysift.imagery.reader import open_image
from skysift.imagery.source import Reader, Source
from skysift.jobs.worker import Failed, outcome_of

TILE_PX, TILES_KEPT, READERS_KEPT = 512, 300, 3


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

    def __init__(self) -> None:
        super().__init__()
        self.problems: dict[Source, str] = {}
        self._tiles, self._readers = OrderedDict[TileKey, QImage](), OrderedDict[Source, Reader]()
        self._wanted: dict[object, tuple[int, list[TileKey]]] = {}
        self._condition, self._closed = threading.Condition(), False
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def get(self, key: TileKey) -> QImage | None:
        with self._condition:
            if key in self._tiles:
                self._tiles.move_to_end(key)
            return self._tiles.get(key)

    def want(self, client: object, keys: Sequence[TileKey], priority: int = 0) -> None:
        """Lower priorities are decoded first."""
        with self._condition:
            self._wanted[client] = priority, [key for key in reversed(keys) if key not in self._tiles]
            self._condition.notify()

    def _next(self) -> TileKey | None:
        with self._condition:
            while not self._closed:
                for _, keys in sorted(self._wanted.values(), key=lambda wish: wish[0]):
                    while keys:
                        if (key := keys.pop()) not in self._tiles and key.source not in self.problems:
                            return key
                self._condition.wait()
        return None

    def _work(self) -> None:
        while key := self._next():
            if isinstance(outcome := outcome_of(lambda: self._decode(key)), Failed):
                self.problems[key.source] = outcome.message
            self.arrived.emit(key.source)

    def _decode(self, key: TileKey) -> None:
        self._readers[key.source] = reader = self._readers.pop(key.source, None) or open_image(key.source)
        if len(self._readers) > READERS_KEPT:
            self._readers.popitem(last=False)[1].close()
        tile = to_qimage(reader.read(key.window, key.scale))
        with self._condition:
            self._tiles[key] = tile
            if len(self._tiles) > TILES_KEPT:
                self._tiles.popitem(last=False)

    def close(self) -> None:
        with self._condition:
            self._closed = True
            self._condition.notify()
        self._thread.join()
        for reader in self._readers.values():
            reader.close()
