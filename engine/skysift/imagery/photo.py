"""Images that are decoded whole: JPEG, PNG, WebP and BMP."""

import threading
from pathlib import Path

import cv2
import numpy as np
from PIL import BmpImagePlugin, ExifTags, Image, JpegImagePlugin, PngImagePlugin, WebPImagePlugin

from skysift.core.arrays import Pixels
from skysift.core.errors import UnreadableImageError
from skysift.core.window import Window
from skysift.imagery.limits import check_photo
from skysift.imagery.orientation import BY_TAG, Orientation
from skysift.imagery.resample import resized
from skysift.imagery.source import Reader

# Not Image.open, which Ultralytics replaces with one that tries to install a plugin when a file is damaged.
HEADER_READERS = (
    JpegImagePlugin.JpegImageFile,
    PngImagePlugin.PngImageFile,
    BmpImagePlugin.BmpImageFile,
    WebPImagePlugin.WebPImageFile,
)
END_MARKS = {"JPEG": b"\xff\xd9", "PNG": b"IEND\xaeB`\x82"}
REDUCTIONS = {
    1: 0,
    2: cv2.IMREAD_REDUCED_GRAYSCALE_2,
    4: cv2.IMREAD_REDUCED_GRAYSCALE_4,
    8: cv2.IMREAD_REDUCED_GRAYSCALE_8,
}


def read_header(path: Path) -> Image.Image:
    """A photo's size and metadata, whatever its suffix says. Close it after use."""
    for kind in HEADER_READERS:
        try:
            return kind(path)
        except SyntaxError, ValueError:  # Pillow's word for "not this format"
            continue
        except OSError as error:
            if error.strerror:
                raise UnreadableImageError(f"{path}: {error.strerror}") from error
    raise UnreadableImageError(f"{path}: this is not an image, or it is cut short or damaged")


class PhotoReader(Reader):
    """Keeps what it has decoded. A JPEG is decoded at the smallest of four sizes that serves the read."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self._decoded: dict[int, Pixels] = {}
        with read_header(path) as image:
            check_photo(path, *image.size)
            try:
                # The base class's method, because the one for PNG decodes the whole picture.
                orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
            except SyntaxError:
                orientation = 1
            self.orientation = BY_TAG.get(orientation, Orientation())
            self.bounds = Window(0, 0, *self.orientation.size(*image.size))
            self._format = image.format or ""

    def verify(self) -> None:
        with self._path.open("rb") as file:
            file.seek(max(self._path.stat().st_size - 16, 0))
            if self._format not in END_MARKS or not file.read().endswith(END_MARKS[self._format]):
                self.read(scale=1 / 8)  # cameras also append data after the end, so only decoding tells

    def read(self, window: Window | None = None, scale: float = 1.0) -> Pixels:
        window = window or self.bounds
        reduction = max(r for r in REDUCTIONS if r == 1 or (self._format == "JPEG" and r * scale <= 1))
        reduced = Window.around(np.array(window.xyxy) / reduction)
        return resized(self._pixels(reduction)[reduced.slices], window.size_at(scale))

    def _pixels(self, reduction: int) -> Pixels:
        with self._lock:
            if reduction not in self._decoded:
                self._decoded[reduction] = self._decode(reduction)
            return self._decoded[reduction]

    def _decode(self, reduction: int) -> Pixels:
        flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION | REDUCTIONS[reduction]
        try:
            # From bytes, because cv2.imread fails on non-ASCII paths on Windows.
            pixels = cv2.imdecode(np.fromfile(self._path, np.uint8), flags)
        except OSError as error:
            raise UnreadableImageError(f"{self._path}: {error.strerror}") from error
        if pixels is None:
            raise UnreadableImageError(f"{self._path}: the file is cut short or damaged")
        return self.orientation.displayed(np.asarray(pixels, np.uint8))

    def close(self) -> None:
        self._decoded = {}
