"""How much boxes overlap, and which do."""

import numpy as np
import shapely

from skysift.core.arrays import Floats, Ints
from skysift.core.boxes import areas


def intersection(a: Floats, b: Floats) -> Floats:
    """The area that each box of `a` shares with its partner in `b`. The two broadcast."""
    sides = np.maximum(np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2]), 0)
    return np.asarray(sides[..., 0] * sides[..., 1])


def iou(a: Floats, b: Floats) -> Floats:
    shared = intersection(a, b)
    return np.asarray(shared / np.maximum(areas(a) + areas(b) - shared, 1e-12))


def overlapping_pairs(a: Floats, b: Floats, min_iou: float = 0.0) -> tuple[Ints, Ints, Floats]:
    """Rows of `a` (ascending), rows of `b` and their IoU, for each pair above `min_iou`. Not quadratic in a crowd."""
    rows_a, rows_b = shapely.STRtree(shapely.box(*b.T)).query(shapely.box(*a.T))
    overlap = iou(a[rows_a], b[rows_b])
    close = overlap > min_iou
    return rows_a[close], rows_b[close], overlap[close]
