"""Finished ground as one table of objects to be found."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np
import shapely

from skysift.core.arrays import Ints, Mask
from skysift.core.boxes import Boxes, Occlusion
from skysift.core.overlap import overlapping_pairs
from skysift.core.window import Window
from skysift.store.ground import Patch

SIZES = {"all": (0.0, 1e10), "small": (0.0, 32.0**2), "medium": (32.0**2, 96.0**2), "large": (96.0**2, 1e10)}
"""COCO's ranges of area, in the original image's pixels. Both ends count."""
OVERLAPPING_IOU = 0.1


def in_sizes(boxes: Boxes) -> Mask:
    """Sizes x boxes."""
    areas_px = boxes.areas_px
    return np.array([(areas_px >= low) & (areas_px <= high) for low, high in SIZES.values()])


def patch_of_each(parts: Sequence[Boxes]) -> Ints:
    return np.repeat(np.arange(len(parts)), [len(part) for part in parts])


class Truth:
    """Each object belongs to the first patch that holds its centre, so overlapping rectangles count it once.

    One that reaches beyond all the patches is not scored: its other part may have been trained on.
    """

    def __init__(self, patches: Sequence[Patch]) -> None:
        self.patches = patches
        self.class_ids = frozenset[int]().union(*(patch.class_ids for patch in patches))
        on_image = defaultdict[int, list[Patch]](list)
        self._earlier: list[list[Patch]] = []
        for patch in patches:
            self._earlier.append([other for other in on_image[patch.image.id] if (other.window & patch.window).area])
            on_image[patch.image.id].append(patch)
        self.objects_on: list[Boxes] = []
        self.ignored_on: list[Boxes] = []
        """Ignore regions, and labels that belong to another patch: finding one is neither right nor wrong."""
        for place, patch in enumerate(patches):
            own = self.owns(place, patch.labels) & _wholly_on(patch, on_image[patch.image.id])
            self.objects_on.append(patch.labels[own])
            self.ignored_on.append(patch.labels[~own])
        self.objects, self.patch_of = Boxes.join(self.objects_on), patch_of_each(self.objects_on)
        self.in_sizes = in_sizes(self.objects)

    def of_classes(self, class_ids: Collection[int]) -> Mask:
        return np.isin(self.objects.class_ids, list(class_ids))

    @cached_property
    def hard_objects(self) -> dict[str, Mask]:
        """The objects behind each kind of recall. Overlapping boxes stand in only where no occlusion is marked."""
        occlusion = self.objects.occlusion
        kinds = {
            "occlusion_recall": occlusion > Occlusion.NONE,
            "partial_occlusion_recall": occlusion == Occlusion.PARTIAL,
            "heavy_occlusion_recall": occlusion == Occlusion.HEAVY,
        }
        if not kinds["occlusion_recall"].any():
            crowded = [np.empty(0, bool)]
            for boxes in self.objects_on:
                rows, others, _ = overlapping_pairs(boxes.xyxy, boxes.xyxy, OVERLAPPING_IOU)
                crowded.append(np.bincount(rows[rows != others], minlength=len(boxes)) > 0)
            kinds["overlap_recall"] = np.concatenate(crowded)
        return kinds

    def owns(self, place: int, boxes: Boxes) -> Mask:
        """Which boxes this patch, and no other, answers for."""
        own = _finished_for(self.patches[place], boxes)
        for other in self._earlier[place]:
            own &= ~_finished_for(other, boxes)
        return own


def _finished_for(patch: Patch, boxes: Boxes) -> Mask:
    known = np.isin(boxes.class_ids, list(patch.class_ids))
    return known if patch.is_whole else known & patch.window.contains(boxes.centres_px)


def _wholly_on(patch: Patch, on_image: Sequence[Patch]) -> Mask:
    """Which of a patch's labels lie wholly on it and its neighbours."""
    xyxy = patch.image.bounds.clip(patch.labels.xyxy)
    inside = (patch.window.clip(xyxy) == xyxy).all(1)
    if not inside.all():
        windows = np.array([other.window.xyxy for other in on_image])
        ground = shapely.union_all(shapely.box(*windows[Window.around(xyxy[~inside]).touches(windows)].T))
        inside[~inside] = shapely.covers(ground, shapely.box(*xyxy[~inside].T))
    return np.asarray(inside)
