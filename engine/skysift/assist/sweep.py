"""Stepping through a large image a screenful at a time."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import shapely

from skysift.core.arrays import Floats
from skysift.core.progress import Progress
from skysift.core.window import Window
from skysift.imagery.reader import open_image
from skysift.imagery.source import Source


def plan_cells(bounds: Window, largest_px: Floats) -> list[Window]:
    """Even cells that partition the image, in the order in which one would mow it."""
    xs, ys = (
        np.linspace(0, side, math.ceil(side / largest) + 1).round().astype(int).tolist()
        for side, largest in zip((bounds.width, bounds.height), largest_px, strict=True)
    )
    return [
        Window(x1, y1, x2, y2)
        for row, (y1, y2) in enumerate(pairwise(ys))
        for x1, x2 in list(pairwise(xs))[:: -1 if row % 2 else 1]
    ]


def is_covered(cell: Window, done: Floats) -> bool:
    near = done[cell.touches(done)]
    return bool(shapely.union_all(shapely.box(*near.T)).covers(shapely.box(*cell.xyxy)))


def first_to_see(
    source: Source, cells: Sequence[Window], done: Floats, progress: Progress
) -> tuple[Window | None, set[Window]]:
    """The first cell that has ground which no `done` rectangle covers, and the cells before it that have no ground."""
    empty = set[Window]()
    with open_image(source) as reader:
        for cell in cells:
            progress.check()
            if not is_covered(cell, done):
                if reader.has_ground(cell):
                    return cell, empty
                empty.add(cell)
    return None, empty
