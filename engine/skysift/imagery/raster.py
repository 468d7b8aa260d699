"""TIFF rasters, read a window at a time."""

import threading
import warnings

import numpy as np
import rasterio
from rasterio.enums import Resampling

from skysift.core.arrays import Pixels
from skysift.core.errors import UnreadableImageError
from skysift.core.window import Window
from skysift.imagery.source import Reader, Source

warnings.filterwarnings("ignore", category=rasterio.errors.NotGeoreferencedWarning)


class RasterReader(Reader):
    def __init__(self, source: Source) -> None:
        self._path, self._lock = source.path, threading.Lock()
        try:
            self._dataset = rasterio.open(source.path, driver="GTiff")
        except rasterio.errors.RasterioError as error:
            raise UnreadableImageError(f"{source.path}: this is not a TIFF, or it is damaged") from error
        self.bounds = Window(0, 0, self._dataset.width, self._dataset.height)
        self._bands = source.bands or ((1, 2, 3) if self._dataset.count >= 3 else (1, 1, 1))

    def read(self, window: Window | None = None, scale: float = 1.0) -> Pixels:
        window = window or self.bounds
        try:
            with self._lock:
                bands = self._dataset.read(
                    self._bands,
                    window=((window.y1, window.y2), (window.x1, window.x2)),
                    out_shape=(3, *window.size_at(scale)[::-1]),
                    resampling=Resampling.average,
                )
        except rasterio.errors.RasterioError as error:
            raise UnreadableImageError(f"{self._path}: the file is cut short or damaged") from error
        return np.ascontiguousarray((bands >> 8 if bands.dtype == np.uint16 else bands).transpose(1, 2, 0), np.uint8)

    def close(self) -> None:
        with self._lock:
            self._dataset.close()
