"""Cutting crops on threads, a photo at a time, and keeping the recent ones."""

import threading
import time
from collections import OrderedDict
from collections.abc import Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage

from skysift.core.arrays import Floats, Ints
from skysift.core.boxes import centres
from skysift.core.errors import UnreadableImageError
from skysift.core.window import Window
from skysift.imagery.reader import open_image
from skysift.imagery.source import Reader
from skysift.jobs.worker import Failed, outcome_of
from skysift.store.images import Images
from skysift_app.canvas.tile_store import to_qimage

CONTEXT, MIN_SIDE_PX, KEPT_SIDE_PX = 1.6, 36, 160
BYTES_KEPT, THREADS, LOOK_AHEAD = 256 << 20, 2, 2500
FULL_SIZE_UP_TO_PX = 2048
Key = tuple[int, ...]
"""An image id and the corners of a square."""


def squares_around(xyxy: Floats) -> Ints:
    """The square that shows each box with some ground round it. It may reach outside the image."""
    sides = np.ceil(np.maximum((xyxy[:, 2:] - xyxy[:, :2]).max(1, keepdims=True) * CONTEXT, MIN_SIDE_PX))
    low = np.round(centres(xyxy) - sides / 2)
    return np.hstack((low, low + sides)).astype(np.int64)


def _cut(reader: Reader, square: Window) -> tuple[Window, QImage]:
    from skysift.imagery.resample import resized  # OpenCV is slow to import, so not on the main thread

    window, scale = square & reader.bounds, min(1, KEPT_SIDE_PX / square.width)
    if not window.area:
        return window, QImage()
    # Reading a photo at another scale would decode it again.
    pixels = reader.read(window, 1 if square.width <= FULL_SIZE_UP_TO_PX else scale)
    return window, to_qimage(resized(pixels, window.size_at(scale)))


class CropStore(QObject):
    """Its threads live only while there is something to cut, so there is nothing to close."""

    arrived = Signal()

    def __init__(self, images: Images) -> None:
        super().__init__()
        self.problems: dict[int, str] = {}
        self._images, self._lock = images, threading.Lock()
        self._crops, self._bytes = OrderedDict[Key, tuple[Window, QImage]](), 0
        self._shown: list[Key] = []
        self._ahead: Ints = np.empty((0, 5), np.int64)
        self._threads, self._open = 0, set[int]()

    def get(self, key: Key) -> tuple[Window, QImage] | None:
        """The part of the square that lies in the image, and its picture."""
        with self._lock:
            if key in self._crops:
                self._crops.move_to_end(key)
            return self._crops.get(key)

    def want(self, shown: Sequence[Key], ahead: Ints) -> None:
        """Cut the crops on screen, then as many again of `ahead`. The rest of it is cut from photos that are open."""
        with self._lock:
            self._shown, self._ahead = list(shown), ahead[:LOOK_AHEAD]
            while self._threads < THREADS and self._first_missing():
                self._threads += 1
                threading.Thread(target=self._work, daemon=True).start()

    def forget(self) -> None:
        """Drop everything, until the next `want`."""
        with self._lock:
            self._crops, self._bytes, self.problems = OrderedDict(), 0, {}
            self._shown = []

    def _urgent(self) -> list[Key]:
        return [*self._shown, *map(tuple, self._ahead[: len(self._shown)].tolist())]

    def _first_missing(self) -> int | None:
        busy = self._open | self.problems.keys()
        return next((key[0] for key in self._urgent() if key not in self._crops and key[0] not in busy), None)

    def _work(self) -> None:
        while True:
            with self._lock:
                if (image_id := self._first_missing()) is None:
                    self._threads -= 1
                    return
                self._open.add(image_id)
                urgent = [key for key in self._urgent() if key[0] == image_id]
                later = list(map(tuple, self._ahead[self._ahead[:, 0] == image_id].tolist()))
            outcome = outcome_of(partial(self._cut_photo, image_id, urgent, later))
            with self._lock:
                self._open.remove(image_id)
                if isinstance(outcome, Failed):
                    self.problems[image_id] = outcome.message
            self.arrived.emit()

    def _cut_photo(self, image_id: int, urgent: list[Key], later: list[Key]) -> None:
        if not (image := self._images.get(image_id)):
            raise UnreadableImageError("This photo is no longer in the project.")
        with open_image(image.source) as reader:
            began_s = time.monotonic()
            for key in urgent:
                self._keep(reader, key)
            self.arrived.emit()
            # Decoding a photo costs far more than cutting from it, but a raster pays for each window.
            until_s = 2 * time.monotonic() - began_s
            for key in later:
                if time.monotonic() < until_s:
                    self._keep(reader, key)

    def _keep(self, reader: Reader, key: Key) -> None:
        if self.get(key):
            return
        crop = _cut(reader, Window(*key[1:]))
        with self._lock:
            self._crops[key] = crop
            self._bytes += crop[1].sizeInBytes()
            while self._bytes > BYTES_KEPT:
                self._bytes -= self._crops.popitem(last=False)[1][1].sizeInBytes()
