"""Images that are decoded whole: JPEG, PNG, WebP and BMP."""

import threading
from pathlib import Path
from typing import cast

import cv2
import numpy as np
from PIL import ExifTags, Image

from skysift.core.arrays import Pixels
from skysift.core.errors import UnreadableImageError
from skysift.core.window import Window
from skysift.imagery.resample import resized
from skysift.imagery.source import Reader

REDUCTIONS = {
    1: 0,
    2: cv2.IMREAD_REDUCED_GRAYSCALE_2,
    4: cv2.IMREAD_REDUCED_GRAYSCALE_4,
    8: cv2.IMREAD_REDUCED_GRAYSCALE_8,
}
SIDEWAYS_ORIENTATIONS = (5, 6, 7, 8)


class PhotoReader(Reader):
    """Keeps what it has decoded. A JPEG is decoded at the smallest of four sizes that serves the read."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self._decoded: dict[int, Pixels] = {}
        try:
            with Image.open(path) as image:
                sideways = image.getexif().get(ExifTags.Base.Orientation) in SIDEWAYS_ORIENTATIONS
                self.bounds = Window(0, 0, *(image.size[::-1] if sideways else image.size))
                self._reducible = image.format in ("JPEG", "MPO")
        except OSError as error:
            raise UnreadableImageError(
                f"{path}: {error.strerror or 'this is not an image, or it is damaged'}"
            ) from error

    def read(self, window: Window | None = None, scale: float = 1.0) -> Pixels:
        window = window or self.bounds
        reduction = max(r for r in REDUCTIONS if r == 1 or (self._reducible and r * scale <= 1))
        reduced = Window.around(np.array(window.xyxy) / reduction)
        return resized(self._pixels(reduction)[reduced.slices], window.size_at(scale))

    def _pixels(self, reduction: int) -> Pixels:
        with self._lock:
            if reduction not in self._decoded:
                self._decoded[reduction] = self._decode(reduction)
            return self._decoded[reduction]

    def _decode(self, reduction: int) -> Pixels:
        try:
            # From bytes, because cv2.imread fails on non-ASCII paths on Windows.
            pixels = cv2.imdecode(np.fromfile(self._path, np.uint8), cv2.IMREAD_COLOR_RGB | REDUCTIONS[reduction])
        except OSError as error:
            raise UnreadableImageError(f"{self._path}: {error.strerror}") from error
        if pixels is None:
            raise UnreadableImageError(f"{self._path}: the file is cut short or damaged")
        return cast(Pixels, pixels)

    def close(self) -> None:
        self._decoded = {}
