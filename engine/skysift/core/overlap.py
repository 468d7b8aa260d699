"""How much boxes overlap, and which do."""

import numpy as np
import shapely

from skysift.core.arrays import Floats, Ints
from skysift.core.boxes import areas, centres

ROWS_AT_ONCE = 4096


def intersection(a: Floats, b: Floats) -> Floats:
    """The area that each box of `a` shares with its partner in `b`. The two broadcast."""
    sides = np.maximum(np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2]), 0)
    return np.asarray(sides[..., 0] * sides[..., 1])


def iou(a: Floats, b: Floats) -> Floats:
    shared = intersection(a, b)
    return np.asarray(shared / np.maximum(areas(a) + areas(b) - shared, 1e-12))


def overlapping_pairs(a: Floats, b: Floats, min_iou: float = 0.0) -> tuple[Ints, Ints, Floats]:
    """Rows of `a` (ascending), rows of `b` and their IoU, for each pair above `min_iou`. Not quadratic in a crowd."""
    if min_iou < 1 / 3:
        tree, near = shapely.STRtree(shapely.box(*b.T)), a
    else:
        # Such a partner's centre is within (1 / min_iou - 1) / 2 of the box's size from its own: far fewer to test.
        reach = (a[:, 2:] - a[:, :2]) * (1 / min_iou - 1) / 2
        tree, near = shapely.STRtree(shapely.points(centres(b))), np.hstack([centres(a) - reach, centres(a) + reach])
    found = []
    for start in range(0, max(len(a), 1), ROWS_AT_ONCE):
        rows_a, rows_b = tree.query(shapely.box(*near[start : start + ROWS_AT_ONCE].T))
        overlap = iou(a[rows_a + start], b[rows_b])
        close = overlap > min_iou
        found.append((rows_a[close] + start, rows_b[close], overlap[close]))
    rows_a, rows_b, overlap = map(np.concatenate, zip(*found, strict=True))
    return rows_a, rows_b, overlap
