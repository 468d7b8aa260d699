"""Looking again at large objects that a seam has cut, where the tiles' parts did not add up to a whole."""

from collections.abc import Sequence

import numpy as np

from skysift.core.arrays import Floats, Mask
from skysift.core.boxes import Detections, areas, centres
from skysift.core.overlap import intersection, overlapping_pairs
from skysift.core.window import Window
from skysift.detection.merge import SAME_OBJECT_IOU, cut_edges, joined

WORTH_A_LOOK_SCORE = 0.25


def plan_looks(cut_xyxy: Floats, tile: Window, bounds: Window) -> list[Window]:
    """Windows of the tiles' size, which hold each of these boxes with room round it."""
    size, looks = np.array([tile.width, tile.height]), []
    while len(cut_xyxy):
        corner = np.clip(centres(cut_xyxy[0]) - size / 2, 0, np.array([bounds.width, bounds.height]) - size)
        looks.append(Window(*corner.astype(int).tolist(), *(corner.astype(int) + size).tolist()))
        others = cut_xyxy[1:]
        roomy = bounds.clip(others + np.tile(others[:, 2:] - others[:, :2], 2) * (-1, -1, 1, 1))
        cut_xyxy = others[(looks[-1].clip(roomy) != roomy).any(1)]
    return looks


def mended(found: Detections, cut: Mask, looks: Sequence[tuple[Window, Detections]], bounds: Window) -> Detections:
    """Each cut box gives way to the whole box that it is part of, if a look saw one. Parts of one object become one."""
    seen = joined([boxes[cut_edges(boxes.xyxy, np.array(look.xyxy), bounds).sum(1) == 0] for look, boxes in looks])
    rows, wholes, overlap = overlapping_pairs(found.xyxy, seen.xyxy)
    part_of = cut[rows] & (intersection(found.xyxy[rows], seen.xyxy[wholes]) > areas(found.xyxy[rows]) / 2)
    order = np.flatnonzero(part_of)[np.argsort(-(overlap * seen.scores[wholes])[part_of])]
    parts, first = np.unique(rows[order], return_index=True)
    rest = found[np.setdiff1d(np.arange(len(found)), parts)]
    new = seen[np.unique(wholes[order[first]])]
    both = joined([rest, new[np.argsort(-new.scores)]])
    # Two looks may have seen the same object, or a tile that held enough of it.
    later, earlier, _ = overlapping_pairs(both.xyxy[len(rest) :], both.xyxy, SAME_OBJECT_IOU)
    later = later + len(rest)
    return both[np.setdiff1d(np.arange(len(both)), later[earlier < later])]
