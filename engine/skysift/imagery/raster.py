"""TIFF rasters of any size, read a window at a time."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path

import numpy as np
import rasterio
from rasterio.env import set_gdal_config

from skysift.core.arrays import Pixels
from skysift.core.errors import UnreadableImageError
from skysift.core.files import replacing
from skysift.core.progress import Progress
from skysift.core.window import Window
from skysift.imagery.bands import Bands, Dataset, ranges
from skysift.imagery.limits import check_raster
from skysift.imagery.orientation import Orientation, read_orientation
from skysift.imagery.resample import resized
from skysift.imagery.source import Reader, Source

warnings.filterwarnings("ignore", category=rasterio.errors.NotGeoreferencedWarning)
set_gdal_config("GDAL_CACHEMAX", 256 * 2**20)  # otherwise a twentieth of the machine's memory, in every process
set_gdal_config("GDAL_DISABLE_READDIR_ON_OPEN", "TRUE")  # otherwise each opening lists the folder

CHUNK_PX, QUICK_READ_PX = 2048 * 2048, 50_000_000
# Overviews are often aliased or lossy, so the scales at which a detector works come from the full picture.
FIRST_REDUCTION = 4
BUILT_REDUCTIONS, BLOCK_PX = (FIRST_REDUCTION, 16, 64, 256), 256


class RasterReader(Reader):
    """Small scales come from the file's overviews, or from those that `build_overviews` has put in the cache."""

    def __init__(self, source: Source) -> None:
        self._path, self._lock = source.path, threading.RLock()
        try:
            source.path.stat()
            self._dataset = dataset = rasterio.open(source.path, driver="GTiff")
        except OSError as error:
            raise UnreadableImageError(
                f"{source.path}: {error.strerror or 'this is not a TIFF, or it is damaged'}"
            ) from error
        check_raster(source.path, dataset.width, dataset.height)
        with self._reading():
            self.bands = Bands(dataset, source.bands)
        # Georeferencing describes the pixels as they are stored, and no GIS turns them.
        self.orientation = read_orientation(source.path) if dataset.transform.is_identity else Orientation()
        self._whole = Window(0, 0, dataset.width, dataset.height)
        self.bounds = Window(0, 0, *self.orientation.size(dataset.width, dataset.height))
        name = f"overviews-{'-'.join(map(str, self.bands.numbers))}"
        reductions = (reduction for reduction in BUILT_REDUCTIONS if reduction * BLOCK_PX <= max(self.bounds.xyxy))
        self._cached = {r: source.cache / f"{name}-by-{r}.tif" for r in reductions} if source.cache else {}
        self._own: list[Dataset] | None = None
        self._built: list[Dataset] = []

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with self._lock, rasterio.Env():  # outside of one, GDAL prints its warnings
                yield
        except rasterio.errors.RasterioError as error:
            raise UnreadableImageError(f"{self._path}: the file is cut short or damaged") from error

    def _level(self, scale: float) -> Dataset:
        """The coarsest version of the picture that is fine enough."""
        if scale * FIRST_REDUCTION > 1:
            return self._dataset
        with self._reading():
            if self._own is None:
                levels = range(len(self._dataset.overviews(1)))
                self._own = [rasterio.open(self._path, driver="GTiff", overview_level=level) for level in levels]
            for path in takewhile(Path.exists, list(self._cached.values())[len(self._built) :]):
                self._built.append(rasterio.open(path, driver="GTiff"))
        needed = self._whole.width * scale - 1
        usable = [level for level in self._own + self._built if needed <= level.width < self._whole.width / 3]
        return min(usable, key=lambda level: level.width, default=self._dataset)

    def is_quick(self, window: Window, scale: float) -> bool:
        """Whether reading this takes about a second at most."""
        return window.area * (self._level(scale).width / self._whole.width) ** 2 <= QUICK_READ_PX

    def read(self, window: Window | None = None, scale: float = 1.0) -> Pixels:
        window = window or self.bounds
        stored, size = self.orientation.stored(window, self.bounds), self.orientation.size(*window.size_at(scale))
        return self.orientation.displayed(self._read_stored(self._level(scale), stored, size))

    def _read_stored(self, level: Dataset, window: Window, size: tuple[int, int]) -> Pixels:
        pixels = np.empty((*size[::-1], 3), np.uint8)
        to_level = np.tile(np.divide((level.width, level.height), self._whole.xyxy[2:]), 2)
        step_px = np.tile(np.divide((window.width, window.height), size), 2) * to_level
        origin_px = np.tile(window.xyxy[:2], 2) * to_level
        for part in _parts(level, Window(0, 0, *size), CHUNK_PX / (step_px[0] * step_px[1])):
            x1, y1, x2, y2 = np.rint(origin_px + part.xyxy * step_px).astype(int).tolist()
            source = Window(min(x1, level.width - 1), min(y1, level.height - 1), x2, y2)
            source |= Window(source.x1, source.y1, source.x1 + 1, source.y1 + 1)
            with self._reading():
                if level in self._built:
                    chunk = np.dstack(tuple(level.read(window=ranges(source))))
                else:
                    chunk = self.bands.render(level, source)
            if (part.width, part.height) == size:
                return resized(chunk, size)
            pixels[part.slices] = resized(chunk, (part.width, part.height))
        return pixels

    def verify(self) -> None:
        right, bottom = self._whole.xyxy[2:]
        with self._reading():
            self._dataset.read(self._dataset.count, window=ranges(Window(right - 1, bottom - 1, right, bottom)))

    def has_ground(self, window: Window) -> bool:
        if not self.bands.has_gaps:
            return True
        with self._reading():
            stored = self.orientation.stored(window & self.bounds, self.bounds)
            return any(map(self.bands.any_ground, _parts(self._dataset, stored, CHUNK_PX / 16)))

    def build_overviews(self, progress: Progress) -> None:
        """Put reduced copies of the picture in the cache, unless the whole of it can already be read quickly."""
        if not self._cached or self.is_quick(self.bounds, BLOCK_PX / max(self.bounds.xyxy)):
            return
        # A file a level, each made from the one before: GDAL's own builder would hold the GIL for seconds.
        for reduction, path in self._cached.items():
            if not path.exists():
                self._write_level(path, reduction, progress)

    def _write_level(self, path: Path, reduction: int, progress: Progress) -> None:
        level, (width, height) = self._level(1 / reduction), self._whole.size_at(1 / reduction)
        layout = {"tiled": True, "blockxsize": BLOCK_PX, "blockysize": BLOCK_PX, "bigtiff": "yes"}
        packing = {"compress": "zstd", "zstd_level": 1, "predictor": 2}
        with (
            replacing(path) as draft,
            rasterio.open(draft, "w", "GTiff", width, height, 3, dtype="uint8", **layout, **packing) as target,
        ):
            for top in progress.track(f"Preparing {self._path.name}, part", range(0, height, BLOCK_PX)):
                rows = Window(0, top, width, min(top + BLOCK_PX, height))
                source = Window(0, top * reduction, self._whole.x2, rows.y2 * reduction) & self._whole
                pixels = self._read_stored(level, source, (rows.width, rows.height))
                target.write(np.moveaxis(pixels, 2, 0), window=ranges(rows))

    def close(self) -> None:
        with self._lock:
            for dataset in (self._dataset, *(self._own or ()), *self._built):
                dataset.close()


def band_choice(source: Source) -> tuple[dict[int, str], tuple[int, ...]]:
    """A raster's bands by number, and those shown as red, green and blue."""
    with RasterReader(source) as reader:
        return reader.bands.names, (reader.bands.numbers * 3)[:3]


def _parts(dataset: Dataset, window: Window, largest_px: float) -> Iterator[Window]:
    """Halve a window until its parts are small. A file stored in strips is cut along them, to decode each once."""
    striped = dataset.block_shapes[0][1] == dataset.width
    if window.area <= max(largest_px, 1):
        yield window
    elif window.height > (1 if striped else window.width):
        middle = (window.y1 + window.y2) // 2
        yield from _parts(dataset, Window(window.x1, window.y1, window.x2, middle), largest_px)
        yield from _parts(dataset, Window(window.x1, middle, window.x2, window.y2), largest_px)
    else:
        middle = (window.x1 + window.x2) // 2
        yield from _parts(dataset, Window(window.x1, window.y1, middle, window.y2), largest_px)
        yield from _parts(dataset, Window(middle, window.y1, window.x2, window.y2), largest_px)
