"""Joining the tiles' boxes into one set for the image."""

from collections.abc import Sequence

import numpy as np

from skysift.core.boxes import Detections, centres
from skysift.core.overlap import iou, overlapping_pairs
from skysift.detection.tiles import Tile

# Two tiles place a centre a little differently, so without slack an object on the seam could be owned by neither.
SEAM_SLACK_PX = 4
SAME_OBJECT_IOU = 0.6


def merge_tiles(results: Sequence[tuple[Tile, Detections]]) -> Detections:
    """Each tile keeps the boxes centred in its own part. Boxes of one object in several tiles become their union.

    Two tiles both see their overlap, so their boxes are one object when they agree there, however much of it lies
    outside. Boxes from one tile are never joined.
    """
    parts = [found[tile.owned.grown(SEAM_SLACK_PX).contains(centres(found.xyxy))] for tile, found in results]
    xyxy = np.concatenate([part.xyxy for part in parts])
    scores = np.concatenate([part.class_scores for part in parts])
    tiles = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    windows = np.reshape([tile.window.xyxy for tile, _ in results], (-1, 4))[tiles]

    a, b, _ = overlapping_pairs(xyxy, xyxy)
    a, b = a[tiles[a] < tiles[b]], b[tiles[a] < tiles[b]]
    low, high = np.maximum(windows[a, :2], windows[b, :2]), np.minimum(windows[a, 2:], windows[b, 2:])
    agreement = iou(*(np.clip(xyxy[side], np.tile(low, 2), np.tile(high, 2)) for side in (a, b)))
    same = agreement > SAME_OBJECT_IOU
    a, b = a[same], b[same]
    order = np.argsort(-agreement[same] * np.minimum(scores[a].max(1), scores[b].max(1)))

    groups: dict[int, list[int]] = {}
    for first, second in zip(a[order].tolist(), b[order].tolist(), strict=True):
        joined = groups.get(first, [first]) + groups.get(second, [second])
        if len(set(tiles[joined])) == len(joined):
            groups.update(dict.fromkeys(joined, joined))
    kept = np.ones(len(xyxy), bool)
    for row, group in groups.items():
        kept[row] = row == group[0]
        if kept[row]:
            xyxy[row] = (*xyxy[group, :2].min(0), *xyxy[group, 2:].max(0))
            scores[row] = scores[group].max(0)
    return Detections(xyxy, scores)[kept]
