"""Joining the tiles' boxes into one set for the image."""

from collections.abc import Sequence

import numpy as np

from skysift.core.arrays import Floats, Ints, Mask
from skysift.core.boxes import Detections, centres
from skysift.core.overlap import iou, overlapping_pairs
from skysift.core.window import Window
from skysift.detection.tiles import Tile

# Two tiles place an edge a little differently, so without slack an object on the seam could be owned by neither.
SLACK_PX = 4
SAME_OBJECT_IOU = 0.6


def cut_edges(xyxy: Floats, windows: Floats, bounds: Window) -> Mask:
    """Boxes x edges: where a box ends at the edge of the window that it was seen in, though the image goes on."""
    return (np.abs(xyxy - windows) <= SLACK_PX) & (windows != bounds.xyxy)


def merge_tiles(results: Sequence[tuple[Tile, Detections]]) -> tuple[Detections, Mask]:
    """Each tile keeps the boxes centred in its own part. Boxes of one object in several tiles become one.

    That is their union where a tile's edge cuts any, else the best. The mask marks boxes that are still cut.
    """
    parts = [found[tile.owned.grown(SLACK_PX).contains(centres(found.xyxy))] for tile, found in results]
    found, tiles = joined(parts), np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    every_window = np.array([tile.window.xyxy for tile, _ in results], float)
    cut = cut_edges(found.xyxy, every_window[tiles], Window.around(every_window))
    xyxy, scores, kept = found.xyxy, found.class_scores, np.ones(len(found), bool)
    for group in _same_objects(found, tiles, every_window[tiles]):
        best = group[scores[group].max(1).argmax()]
        if cut[group].any():
            outermost = np.array(group)[(xyxy[group] * (-1, -1, 1, 1)).argmax(0)], np.arange(4)
            xyxy[best], cut[best] = xyxy[outermost], cut[outermost]
        kept[group] = False
        kept[best] = True
    return found[kept], np.asarray(cut[kept].any(1))


def joined(parts: Sequence[Detections]) -> Detections:
    xyxy = np.concatenate([part.xyxy for part in parts], dtype=float)
    return Detections(xyxy, np.concatenate([part.class_scores for part in parts]))


def _same_objects(found: Detections, tiles: Ints, windows: Floats) -> list[list[int]]:
    """Groups of rows, never two from one tile.

    Two tiles both see their overlap, so their boxes are one object when they agree there, however much lies outside.
    """
    a, b, _ = overlapping_pairs(found.xyxy, found.xyxy)
    a, b = a[tiles[a] < tiles[b]], b[tiles[a] < tiles[b]]
    low, high = np.maximum(windows[a, :2], windows[b, :2]), np.minimum(windows[a, 2:], windows[b, 2:])
    agreement = iou(*(np.clip(found.xyxy[side], np.tile(low, 2), np.tile(high, 2)) for side in (a, b)))
    likeness = agreement * (found.class_scores[a] * found.class_scores[b]).sum(1)
    order = np.argsort(-likeness)
    order = order[agreement[order] > SAME_OBJECT_IOU]
    groups: dict[int, list[int]] = {}
    for first, second in zip(a[order].tolist(), b[order].tolist(), strict=True):
        group = groups.get(first, [first]) + groups.get(second, [second])
        if len(set(tiles[group])) == len(group):
            groups.update(dict.fromkeys(group, group))
    return [group for row, group in groups.items() if row == group[0]]
