"""Cutting an orthomosaic that was finished in one piece into blocks, so that some of it can be held out."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skysift.core.arrays import Floats
from skysift.core.overlap import overlapping_pairs
from skysift.core.window import Window
from skysift.evaluation.shared_ground import is_orthomosaic
from skysift.store.ground import Patch
from skysift.store.project import Project

LARGEST_UNCUT_SHARE = 0.1
"""Of all finished ground. A smaller piece can go to one side whole."""
HALVINGS, FEWEST_BLOCKS, SHORTEST_SIDE_PX = 5, 4, 512


def plan_blocks(project: Project, patches: Sequence[Patch]) -> dict[int, list[Window]]:
    """By patch id, the blocks of each piece that has no split and is too large to be given one."""
    patches, plan = without_repeats(patches), {}
    largest = LARGEST_UNCUT_SHARE * sum(patch.window.area for patch in patches)
    for patch in patches:
        if not patch.split and patch.window.area > largest and is_orthomosaic(patch.image):
            windows = _earlier_blocks(project, patch) or _halved(patch.window, _centres(patch))
            if len(windows) >= FEWEST_BLOCKS:
                plan[patch.id] = windows
    return plan


def with_blocks(project: Project, patches: Sequence[Patch]) -> list[Patch]:
    """The ground as it will be once it is cut. Blocks that are not stored yet have negative ids."""
    plan, blocks = plan_blocks(project, patches), list[Patch]()
    for patch in patches:
        for window in plan.get(patch.id, ()):
            blocks.append(replace(patch.part(window), id=-1 - len(blocks)))
    return without_repeats([*patches, *blocks])


def without_repeats(patches: Sequence[Patch]) -> list[Patch]:
    """Leave out a piece with no split whose objects are all in smaller ones, as after a sweep or a cut."""
    by_image, repeats = defaultdict[int, list[Patch]](list), set[int]()
    for patch in patches:
        by_image[patch.image.id].append(patch)
    for own in (own for own in by_image.values() if len(own) > 1 and is_orthomosaic(own[0].image)):
        xyxy, inner = np.array([patch.window.xyxy for patch in own], float), defaultdict[int, list[Window]](list)
        for row, other in zip(*overlapping_pairs(xyxy, xyxy)[:2], strict=True):
            if not own[row].split and _is_part(own[other].window, own[row].window):
                inner[row].append(own[other].window)
        repeats |= {own[row].id for row, windows in inner.items() if _hold_all(windows, _centres(own[row]))}
    return [patch for patch in patches if patch.id not in repeats]


def _centres(patch: Patch) -> Floats:
    centres_px = patch.labels.objects.centres_px
    return centres_px[patch.window.contains(centres_px)]


def _is_part(part: Window, whole: Window) -> bool:
    return part != whole and part & whole == part


def _hold_all(windows: Sequence[Window], points_px: Floats) -> bool:
    for window in windows:
        points_px = points_px[~window.contains(points_px)]
    return not len(points_px)


def _earlier_blocks(project: Project, patch: Patch) -> list[Window]:
    """Those from before it was marked not done. Cut anywhere else, each new block would touch both sides."""
    former = (window for image_id, window, _ in project.ground.reopened_rectangles() if image_id == patch.image.id)
    windows = [window for window in dict.fromkeys(former) if _is_part(window, patch.window)]
    return windows if _hold_all(windows, _centres(patch)) else []


def _halved(window: Window, centres_px: Floats, halvings: int = HALVINGS) -> list[Window]:
    """Blocks that partition a window and hold about equally many objects, since much of an orthomosaic is empty."""
    for axis in np.argsort((-window.width, -window.height)).tolist() if halvings and len(centres_px) > 1 else ():
        first, last = window.xyxy[axis] + SHORTEST_SIDE_PX, window.xyxy[axis + 2] - SHORTEST_SIDE_PX
        middle = round(float(np.clip(np.median(centres_px[:, axis]), first, last)))
        if first <= last and centres_px[:, axis].min() < middle <= centres_px[:, axis].max():
            halves = replace(window, **{("x2", "y2")[axis]: middle}), replace(window, **{("x1", "y1")[axis]: middle})
            return [
                block for half in halves for block in _halved(half, centres_px[half.contains(centres_px)], halvings - 1)
            ]
    return [window]
