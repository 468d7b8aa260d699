"""Describing any box by the detector's features and its colour, from maps that are cached a tile at a time."""

import math
import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from skysift.assist.cells import CellReader, Cells
from skysift.core.arrays import Floats, Ints, Pixels
from skysift.core.boxes import Boxes, centres
from skysift.core.cache import recall, remember
from skysift.core.window import Window
from skysift.detection.suppression import nms
from skysift.detection.tiles import plan_tiles
from skysift.imagery.reader import open_image
from skysift.models.card import Model
from skysift.store.images import ImageRecord

CELL_PX, LEVELS, TILE_PX, OVERLAP_PX = 8, 3, 1024, 128
FEATURE_STEPS, COLOUR_WEIGHT = 16, 2.5
PROPOSAL_MIN_SCORE, LARGEST_OBJECT_PX, CACHE_BYTES = 0.01, 96, 2 << 30


def _ring(radius: float, points: int) -> Floats:
    angles = (np.arange(points) + 0.5) * 2 * np.pi / points
    return radius * np.column_stack((np.cos(angles), np.sin(angles)))


RINGS = (_ring(0.22, 4), 1.0), (_ring(0.75, 8), 0.5)
"""Where a box is sampled, in shares of its size, and with what weight: its middle, and the ground round it."""


def scale_for(boxes: Boxes) -> float:
    """The scale at which to look at objects like these. It is a power of two, so that searches share their cache."""
    side_px = float(np.median(np.sqrt(boxes.areas_px)))
    return 2.0 ** min(0, math.floor(math.log2(LARGEST_OBJECT_PX / side_px)))


@dataclass(frozen=True, eq=False)
class FeatureMap:
    window: Window
    owned: Window
    scale: float
    stored: NDArray[np.int8]
    """Rows x columns x values. The last six values are the mean and the spread of the colour."""
    proposals: Boxes
    """Whatever the detector half believes to be an object."""

    @cached_property
    def weights(self) -> Floats:
        return np.repeat(np.array((1, COLOUR_WEIGHT), np.float32), (self.stored.shape[2] - 6, 6))

    def describe(self, xyxy: Floats) -> Floats:
        middles, sizes = centres(xyxy)[:, None], (xyxy[:, 2:] - xyxy[:, :2])[:, None]
        parts = [weight * self._sample(middles + ring * sizes).mean(1) * self.weights for ring, weight in RINGS]
        return np.hstack(parts)

    def _sample(self, points_px: Floats) -> Floats:
        places = (points_px - self.window.xyxy[:2]) * self.scale / CELL_PX - 0.5
        last = np.subtract(self.stored.shape[1::-1], 1)
        places = np.clip(places, 0, last)
        low = places.astype(int)
        (x1, y1), (x2, y2) = np.moveaxis(low, -1, 0), np.moveaxis(np.minimum(low + 1, last), -1, 0)
        across, down = np.moveaxis((places - low).astype(np.float32), -1, 0)[..., None]
        top, bottom = (self.stored[y, x1] * (1 - across) + self.stored[y, x2] * across for y in (y1, y2))
        return top * (1 - down) + bottom * down

    def best_places(self, direction: Floats, size_px: Floats, count: int) -> Floats:
        """The boxes of one size whose descriptions go furthest in a direction, each the best of its surroundings."""
        step_px = CELL_PX / 2 / self.scale
        columns, rows = (math.ceil(side / step_px) for side in self.window.size_at(1))
        values, heat = self.stored.astype(np.float32), np.zeros((rows, columns), np.float32)
        for (ring, weight), part in zip(RINGS, np.split(direction, len(RINGS)), strict=True):
            plane = values @ (part * self.weights * weight / len(ring)).astype(np.float32)
            for x, y in ring * size_px * self.scale / CELL_PX - 0.25:
                flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
                shift = np.array(((0.5, 0, x), (0, 0.5, y)))
                heat += cv2.warpAffine(plane, shift, (columns, rows), None, flags, cv2.BORDER_REPLICATE)
        reach = max(3, int(size_px.min() / step_px) | 1)
        y, x = np.nonzero(heat >= cv2.dilate(heat, np.ones((reach, reach), np.uint8)))
        best = np.argsort(-heat[y, x])[:count]
        middles = (np.column_stack((x[best], y[best])) + 0.5) * step_px + self.window.xyxy[:2]
        return np.hstack((middles - size_px / 2, middles + size_px / 2))


class FeatureMaps:
    """One model's maps at one scale. The cache holds one model's, up to CACHE_BYTES; the rest are made each time."""

    def __init__(self, cache_folder: Path, model: Model, scale: float) -> None:
        self._model, self._scale = model, scale
        self._folder = cache_folder / "features" / model.card.id
        for other in set(self._folder.parent.glob("*")) - {self._folder}:
            shutil.rmtree(other, ignore_errors=True)
        self._room = CACHE_BYTES - sum(file.stat().st_size for file in self._folder.glob("*.npz"))

    @cached_property
    def _cells(self) -> CellReader:
        return CellReader(self._model)

    def tiles(self, image: ImageRecord) -> list[tuple[Window, Window]]:
        """Each tile's window, and the part of it whose objects it reports, in the image's pixels."""
        side_px = min(TILE_PX, self._model.card.max_tile_px or TILE_PX)
        planned = plan_tiles(*image.bounds.size_at(self._scale), side_px, min(OVERLAP_PX, side_px // 4))
        stretch = np.tile(np.divide(image.bounds.size_at(1), image.bounds.size_at(self._scale)), 2)

        def in_image(window: Window) -> Window:
            return Window.around(np.round(stretch * window.xyxy))

        return [(in_image(tile.window), in_image(tile.owned)) for tile in planned]

    def of(self, image: ImageRecord, holding: Floats | None = None) -> Iterator[FeatureMap]:
        """The maps of an image's ground, or only those that report one of some points."""
        with ExitStack() as stack:
            reader = cache(lambda: stack.enter_context(open_image(image.source)))
            for window, owned in self.tiles(image):
                if holding is not None and not owned.contains(holding).any():
                    continue
                name = "-".join(map(str, (image.fingerprint, *(image.source.bands or ()), self._scale, *window.xyxy)))
                path = self._folder / f"{name}.npz"
                arrays = _load(path)
                if arrays is None and (holding is not None or reader().has_ground(window)):
                    arrays = self._make(reader().read(window, self._scale), window, path)
                if arrays is not None:
                    stored, proposals = arrays
                    yield FeatureMap(window, owned, self._scale, stored, Boxes.of(proposals[:, :4], 0, proposals[:, 4]))

    def around(self, image: ImageRecord, xyxy: Floats) -> Iterator[tuple[FeatureMap, Ints]]:
        """The maps that some boxes lie on, each with its rows of them."""
        middles = np.clip(centres(xyxy), 0, np.subtract(image.bounds.xyxy[2:], 1))
        for features in self.of(image, middles):
            yield features, np.flatnonzero(features.owned.contains(middles))

    def _make(self, pixels: Pixels, window: Window, path: Path) -> tuple[NDArray[np.int8], Floats]:
        cells = self._cells.read(pixels, window, self._scale)
        found = cells.boxes
        found = nms(found[found.scores >= PROPOSAL_MIN_SCORE], PROPOSAL_MIN_SCORE)
        stored, proposals = _stack(cells, pixels), np.column_stack((found.xyxy, found.scores))
        if self._room >= stored.nbytes:
            self._room -= stored.nbytes
            remember(path, stored=stored, proposals=proposals)
        return stored, proposals


def _load(path: Path) -> tuple[NDArray[np.int8], Floats] | None:
    return (arrays["stored"], arrays["proposals"]) if (arrays := recall(path)) else None


def _stack(cells: Cells, pixels: Pixels) -> NDArray[np.int8]:
    """The finest levels' features and the colour, on one grid."""
    grid = tuple(math.ceil(side / CELL_PX) for side in pixels.shape[1::-1])
    planes = []
    for stride in np.unique(cells.places[:, 2])[:LEVELS].tolist():
        own = cells.places[:, 2] == stride
        x, y = (cells.places[own, :2] // stride).astype(int).T
        level = np.zeros((y.max() + 1, x.max() + 1, cells.features.shape[1]), np.float32)
        level[y, x] = cells.features[own] * FEATURE_STEPS
        # OpenCV resizes at most 128 channels at once. Halving linearly is the mean of four cells.
        for channels in np.array_split(level, math.ceil(level.shape[2] / 128), axis=2):
            plane = np.atleast_3d(cv2.resize(channels, None, fx=stride / CELL_PX, fy=stride / CELL_PX))
            planes.append(plane[: grid[1], : grid[0]])
    margins = [(0, -side % CELL_PX) for side in pixels.shape[:2]]
    colour = cv2.cvtColor(np.pad(pixels, (*margins, (0, 0)), "edge"), cv2.COLOR_RGB2Lab).astype(np.float32) - 128
    mean, square = (cv2.resize(plane, grid, interpolation=cv2.INTER_AREA) for plane in (colour, colour**2))
    planes += [mean, np.sqrt(np.maximum(square - mean**2, 0))]
    return np.dstack([np.clip(np.rint(plane), -127, 127).astype(np.int8) for plane in planes])
