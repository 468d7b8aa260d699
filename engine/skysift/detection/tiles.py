"""Cutting an image into evenly spread tiles."""

import itertools
import math
from dataclasses import dataclass

from skysift.core.window import Window
from skysift.models.card import Card

STRIDE_PX, OVERLAP_PX = 32, 128
# Larger tiles waste fewer pixels on overlap, but they cost memory, and attention grows with the square of their area.
MAX_SIDE_PX, MAX_AREA_PX = 2304, 1920 * 1088
HEAVY_PARAMETERS, HEAVY_MAX_AREA_PX = 5_000_000, 1024 * 1024


@dataclass(frozen=True, slots=True)
class Tile:
    """A window to run the detector on, and the part of it whose objects it reports."""

    window: Window
    owned: Window


def tiles_for(card: Card, width: int, height: int) -> list[Tile]:
    if side := card.max_tile_px:
        return plan_tiles(width, height, side, min(OVERLAP_PX, side // 4))
    area = HEAVY_MAX_AREA_PX if card.parameters > HEAVY_PARAMETERS else MAX_AREA_PX
    return plan_tiles(width, height, max_area_px=area)


def plan_tiles(
    width: int, height: int, max_side_px: int = MAX_SIDE_PX, overlap_px: int = OVERLAP_PX, max_area_px: float = math.inf
) -> list[Tile]:
    """The tiles of one padded size that cover the image in the fewest pixels. Their owned parts partition it.

    They start on the network's coarsest grid, so two tiles see an object in their overlap through the same cells.
    """
    overlap, max_side = math.ceil(overlap_px / STRIDE_PX), max_side_px // STRIDE_PX
    cuts = itertools.product(*(_cuts(math.ceil(side / STRIDE_PX), max_side, overlap) for side in (width, height)))
    across, down = min(
        (cut for cut in cuts if cut[0].side * cut[1].side * STRIDE_PX**2 <= max_area_px),
        key=lambda cut: math.prod(axis.count * axis.side for axis in cut),
    )
    return [
        Tile(Window(x1, y1, x2, y2), Window(left, top, right, bottom))
        for y1, y2, top, bottom in _spans(height, down)
        for x1, x2, left, right in _spans(width, across)
    ]


@dataclass(frozen=True, slots=True)
class _Cut:
    """One axis as `count` tiles of `side` cells."""

    count: int
    side: int


def _cuts(cells: int, max_side: int, overlap: int) -> list[_Cut]:
    counts = {max(1, math.ceil((cells - overlap) / (side - overlap))) for side in range(overlap + 1, max_side + 1)}
    return [_Cut(count, math.ceil((cells + (count - 1) * overlap) / count)) for count in sorted(counts)]


def _spans(length_px: int, cut: _Cut) -> list[tuple[int, int, int, int]]:
    spare, side_px = math.ceil(length_px / STRIDE_PX) - cut.side, cut.side * STRIDE_PX
    starts = [spare * i // max(cut.count - 1, 1) * STRIDE_PX for i in range(cut.count)]
    seams = [0, *((before + side_px + after) // 2 for before, after in itertools.pairwise(starts)), length_px]
    return [(start, min(start + side_px, length_px), seams[i], seams[i + 1]) for i, start in enumerate(starts)]
