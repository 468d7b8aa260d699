"""Which photos and rectangles show the same ground."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import shapely
from scipy.sparse import csr_array

from skysift.core.arrays import Ints
from skysift.core.window import Window
from skysift.store.images import ImageRecord
from skysift.store.project import Project

FEWEST_SEQUENCES, LARGEST_SEQUENCE_SHARE = 3, 0.7
BLOCKS, LONGEST_BLOCK = 10, 25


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


def shared_ground(project: Project, views: Sequence[View]) -> SharedGround:
    shapes = _shapes(project, views)
    placed = np.array([shape is not None for shape in shapes], bool)
    pairs = [np.tile(np.arange(len(views)), (2, 1)), _overlapping(shapes), _same_file(views)]
    loose = [row for row, view in enumerate(views) if not placed[row] and view.window == view.image.bounds]
    loose.sort(key=lambda row: _order(views[row].image))
    methods, groups = [Method.FOOTPRINT] * len(views), np.arange(len(views))
    sequences = _sequences([views[row].image for row in loose])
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


def _shapes(project: Project, views: Sequence[View]) -> list[shapely.Geometry | None]:
    return [None] * len(views)


def _overlapping(shapes: Sequence[shapely.Geometry | None]) -> Ints:
    geometries = np.array(shapes, object)
    return shapely.STRtree(geometries).query(geometries, "intersects")


def _same_file(views: Sequence[View]) -> Ints:
    """Pairs that share pixels: copies of one photo, and rectangles that overlap."""
    by_content = defaultdict[str, list[int]](list)
    for row, view in enumerate(views):
        by_content[view.image.fingerprint].append(row)
    pairs = [
        (a, b) for rows in by_content.values() for a in rows for b in rows if (views[a].window & views[b].window).area
    ]
    return np.array(pairs, int).reshape(-1, 2).T


def _order(image: ImageRecord) -> tuple[str, str, str]:
    padded = re.sub(r"\d+", lambda number: number[0].zfill(20), image.path.name)
    return image.camera.captured_at or "", str(image.path.parent), padded


def _sequences(images: Sequence[ImageRecord]) -> Ints | None:
    """A number for each image's sequence, or None where they do not fall into several."""
    for key in (_named_sequence, lambda image: image.path.parent):
        keys = [key(image) for image in images]
        counts = Counter(keys)
        # Names that begin with a time or a counter would make each photo a sequence of its own.
        if FEWEST_SEQUENCES <= len(counts) <= 0.9 * len(keys) and max(counts.values()) <= LARGEST_SEQUENCE_SHARE * len(
            keys
        ):
            numbers = {name: number for number, name in enumerate(counts)}
            return np.array([numbers[name] for name in keys])
    return None


def _named_sequence(image: ImageRecord) -> Hashable:
    """The folder, with the name up to its frame number: `road3_0012` is of `road3`, and `DJI_0012` of `DJI_`."""
    parts = re.split(r"(\d+)", image.path.stem)
    numbers = parts[1::2]
    is_time = len(numbers) > 1 and len(numbers[0]) > 8
    return image.path.parent, parts[0], numbers[0] if len(numbers) > 1 and not is_time else ""
