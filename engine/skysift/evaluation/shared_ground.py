"""Which photos and rectangles show the same ground."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import shapely
from scipy.sparse import csr_array

from skysift.core.arrays import Ints, Mask
from skysift.core.overlap import overlapping_pairs
from skysift.core.window import Window
from skysift.geo.footprints import footprints
from skysift.geo.views import frame_at, tagged_view
from skysift.imagery.reader import RASTER_SUFFIXES
from skysift.store.images import ImageRecord

FEWEST_SEQUENCES, LARGEST_SEQUENCE_SHARE = 3, 0.7
BLOCKS, LONGEST_BLOCK = 10, 25
GPS_ERROR_M, LARGEST_PHOTO_PX = 2.5, 120_000_000


class Method(StrEnum):
    FOOTPRINT = "by footprint on the ground"
    SEQUENCE = "by sequence"
    BLOCKS = "by blocks of neighbouring photos"


@dataclass(frozen=True, slots=True)
class View:
    """A photo, or a rectangle of an orthomosaic."""

    image: ImageRecord
    window: Window


@dataclass(frozen=True, slots=True, eq=False)
class SharedGround:
    methods: list[Method]
    """How each view was placed."""
    groups: Ints
    """Views of one sequence or block have one number; a view with a footprint is alone in its group."""
    neighbours: csr_array
    """Views x views: true where the two may show the same ground, and on the diagonal."""

    def placed_by(self, method: Method) -> Mask:
        return np.array([own == method for own in self.methods], bool)


def shared_ground(views: Sequence[View], fewest_sequences: int = FEWEST_SEQUENCES) -> SharedGround:
    shapes = _shapes(views)
    placed = np.array([shape is not None for shape in shapes], bool)
    pairs = [np.tile(np.arange(len(views)), (2, 1)), _overlapping(shapes), _same_file(views)]
    loose = [row for row, view in enumerate(views) if not placed[row] and view.window == view.image.bounds]
    loose.sort(key=lambda row: _order(views[row].image))
    methods, groups = [Method.FOOTPRINT] * len(views), np.arange(len(views))
    sequences = _sequences([views[row].image for row in loose], fewest_sequences)
    if sequences is None:
        length = int(np.clip(len(loose) // BLOCKS, 1, LONGEST_BLOCK))
        groups[loose] = len(views) + np.arange(len(loose)) // length
        pairs += [np.array([loose[:-1], loose[1:]], int), np.array([loose[1:], loose[:-1]], int)]
    else:
        groups[loose] = len(views) + sequences
    for row in loose:
        methods[row] = Method.BLOCKS if sequences is None else Method.SEQUENCE
    rows, columns = np.concatenate(pairs, 1)
    neighbours = csr_array((np.ones(len(rows), bool), (rows, columns)), shape=(len(views), len(views)))
    return SharedGround(methods, np.unique(groups, return_inverse=True)[1], neighbours)


def is_orthomosaic(image: ImageRecord) -> bool:
    is_raster = image.path.suffix.lower() in RASTER_SUFFIXES and image.camera.latitude is None
    return is_raster or bool(image.camera.transform) or image.bounds.area > LARGEST_PHOTO_PX


def _shapes(views: Sequence[View]) -> list[shapely.Geometry | None]:
    images = list({view.image.id: view.image for view in views}.values())
    frame = next(filter(None, (frame_at(image.camera, image.bounds) for image in images)), None)
    photos = footprints([image for image in images if not image.camera.transform], frame)

    def shape(view: View) -> shapely.Geometry | None:
        if view.image.id in photos:
            return photos[view.image.id].buffer(GPS_ERROR_M, 1)
        placed = frame and tagged_view(view.image.camera, view.image.bounds, frame)
        # Rectangles that only meet along an edge share nothing.
        return shapely.MultiPoint(placed.outline_m(view.window.grown(-1))).convex_hull if placed else None

    return list(map(shape, views))


def _overlapping(shapes: Sequence[shapely.Geometry | None]) -> Ints:
    geometries = np.array(shapes, object)
    return shapely.STRtree(geometries).query(geometries, "intersects")


def _same_file(views: Sequence[View]) -> Ints:
    """Pairs that share pixels: copies of one photo, and rectangles that overlap."""
    by_content = defaultdict[str, list[int]](list)
    for row, view in enumerate(views):
        by_content[view.image.fingerprint].append(row)
    pairs = [np.empty((2, 0), int)]
    for rows in (rows for rows in by_content.values() if len(rows) > 1):
        windows = np.array([views[row].window.xyxy for row in rows], float)
        pairs.append(np.array(rows)[np.array(overlapping_pairs(windows, windows)[:2])])
    return np.concatenate(pairs, 1)


def _order(image: ImageRecord) -> tuple[str, str, str]:
    padded = re.sub(r"\d+", lambda number: number[0].zfill(20), image.path.name)
    return image.camera.captured_at or "", str(image.path.parent), padded


def _sequences(images: Sequence[ImageRecord], fewest: int) -> Ints | None:
    """A number for each image's sequence, or None where they do not fall into several."""
    for key in (_named_sequence, lambda image: image.path.parent):
        keys = [key(image) for image in images]
        counts = Counter(keys)
        # Names that begin with a time or a counter would make each photo a sequence of its own.
        if fewest <= len(counts) <= 0.9 * len(keys) and max(counts.values()) <= LARGEST_SEQUENCE_SHARE * len(keys):
            numbers = {name: number for number, name in enumerate(counts)}
            return np.array([numbers[name] for name in keys])
    return None


def _named_sequence(image: ImageRecord) -> Hashable:
    """The folder, with the name up to its frame number: `road3_0012` is of `road3`, and `DJI_0012` of `DJI_`."""
    parts = re.split(r"(\d+)", image.path.stem)
    numbers = parts[1::2]
    is_time = len(numbers) > 1 and len(numbers[0]) > 8
    return image.path.parent, parts[0], numbers[0] if len(numbers) > 1 and not is_time else ""
