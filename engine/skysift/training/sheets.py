"""Finished ground, cut into sheets that are small enough to read whole."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from skysift.core.arrays import Floats, Mask, Pixels
from skysift.core.boxes import IGNORE, Boxes, areas, centres
from skysift.core.overlap import overlapping_pairs
from skysift.core.window import Window
from skysift.detection.tiles import plan_tiles
from skysift.imagery.reader import open_image
from skysift.store.ground import Patch
from skysift.training.sizing import Sizing

SHEET_PX, SHEET_OVERLAP_PX = 4096, 256
NADIR_PITCH_DEG = -75
SAME_PLACE_IOU = 0.3


@dataclass(frozen=True, eq=False)
class Sheet:
    """Part of a patch. Its boxes are in its own pixels, with classes numbered as the network's."""

    patch: Patch
    window: Window
    stored_scale: float
    """Never above 1: enlarging is left to the moment that a chip is cut."""
    enlargement: float
    zone: int
    labels: Boxes
    rejected_px: Floats
    """The centres of rejected suggestions where no label lies."""

    @cached_property
    def size(self) -> tuple[int, int]:
        return self.window.size_at(self.stored_scale)

    @property
    def area(self) -> int:
        return self.size[0] * self.size[1]

    @property
    def nadir(self) -> bool | None:
        """Whether it is seen from straight above, if that is recorded."""
        camera = self.patch.image.camera
        return True if camera.transform else None if camera.pitch_deg is None else camera.pitch_deg < NADIR_PITCH_DEG

    @cached_property
    def objects(self) -> Boxes:
        objects = self.labels.objects
        return objects[Window(0, 0, *self.size).contains(objects.centres_px)]

    @cached_property
    def pasteable(self) -> Mask:
        """The objects that are whole and would bring no part of a neighbour along."""
        xyxy = self.objects.xyxy
        touching = np.bincount(overlapping_pairs(xyxy, self.labels.objects.xyxy, 0.05)[0], minlength=len(xyxy))
        return (touching == 1) & (areas(Window(0, 0, *self.size).clip(xyxy)) > 0.95 * areas(xyxy))

    def read(self) -> Pixels:
        with open_image(self.patch.image.source) as reader:
            return reader.read(self.window, self.stored_scale)


def cut_sheets(patches: Sequence[Patch], sizing: Sizing, class_ids: Sequence[int]) -> tuple[list[Sheet], Mask]:
    """The sheets, and for each zone the classes known there. Zones go from knowing none to knowing the most."""
    zones = [frozenset[int](), *sorted({patch.class_ids for patch in patches}, key=len)]
    numbers = {class_id: number for number, class_id in enumerate(class_ids)} | {IGNORE: IGNORE}
    sheets = []
    for patch, scale in zip(patches, sizing.patch_scales, strict=True):
        stored, whole = min(scale, 1.0), patch.window
        # A class that is only partly labelled here is not taught, though its boxes are surely not other classes.
        labels = patch.labels[np.isin(patch.labels.class_ids, [IGNORE, *patch.class_ids])]
        labels = replace(labels, class_ids=np.array([numbers[id_] for id_ in labels.class_ids.tolist()], int))
        rejected = _unlabelled_rejections(patch)
        for tile in plan_tiles(whole.width, whole.height, round(SHEET_PX / stored), round(SHEET_OVERLAP_PX / stored)):
            window = Window.around(np.add(tile.window.xyxy, whole.xyxy[:2] * 2)) & whole
            origin, gain = np.array(window.xyxy[:2]), np.divide(window.size_at(stored), window.size_at(1))
            here = labels[window.touches(labels.xyxy)]
            here = replace(here, xyxy=(here.xyxy - np.tile(origin, 2)) * np.tile(gain, 2))
            points = (rejected[window.contains(rejected)] - origin) * gain
            sheets.append(Sheet(patch, window, stored, scale / stored, zones.index(patch.class_ids), here, points))
    return sheets, np.array([[class_id in zone for class_id in class_ids] for zone in zones])


def _unlabelled_rejections(patch: Patch) -> Floats:
    rejections = patch.rejections[np.isin(patch.rejections.class_ids, list(patch.class_ids))]
    points = centres(rejections.xyxy)
    rows, labels, overlap = overlapping_pairs(rejections.xyxy, patch.labels.xyxy)
    boxes = patch.labels.xyxy[labels]
    inside = ((points[rows] >= boxes[:, :2]) & (points[rows] <= boxes[:, 2:])).all(1)
    return np.delete(points, rows[inside | (overlap > SAME_PLACE_IOU)], 0)
