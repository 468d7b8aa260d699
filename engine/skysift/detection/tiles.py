"""Cutting an image into evenly spread tiles."""

import itertools
import math
from dataclasses import dataclass

from skysift.core.window import Window

MAX_SIDE_PX, OVERLAP_PX, STRIDE_PX = 1024, 128, 32


@dataclass(frozen=True, slots=True)
class Tile:
    """A window to run the detector on, and the part of it whose objects it reports."""

    window: Window
    owned: Window


def plan_tiles(width: int, height: int, max_side_px: int = MAX_SIDE_PX, overlap_px: int = OVERLAP_PX) -> list[Tile]:
    """Tiles of one size whose owned parts partition the image."""
    return [
        Tile(Window(x1, y1, x2, y2), Window(left, top, right, bottom))
        for y1, y2, top, bottom in _spans(height, max_side_px, overlap_px)
        for x1, x2, left, right in _spans(width, max_side_px, overlap_px)
    ]


def _spans(length: int, max_side: int, overlap: int) -> list[tuple[int, int, int, int]]:
    if length <= max_side:
        return [(0, length, 0, length)]
    count = math.ceil((length - overlap) / (max_side - overlap))
    side = math.ceil((length + (count - 1) * overlap) / count / STRIDE_PX) * STRIDE_PX
    starts = [(length - side) * i // (count - 1) for i in range(count)]
    seams = [0, *((before + side + after) // 2 for before, after in itertools.pairwise(starts)), length]
    return [(start, start + side, seams[i], seams[i + 1]) for i, start in enumerate(starts)]
