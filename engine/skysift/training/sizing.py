"""The scale and chip size that suit the objects."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skysift.core.arrays import Floats, Ints
from skysift.core.boxes import Boxes
from skysift.geo.lens import ground_m_per_px
from skysift.store.ground import Patch
from skysift.training.recipe import Recipe

EASY_PX = (12, 18)
"""Objects of these sizes are left as they are. Others are brought part of the way towards them."""
PULL = 0.6
LARGEST_PX, MAX_SCALE, CHIP_RANGE_PX = 480, 2.0, (256, 640)
NEAR_ONE, CHIP_MARGIN = 1.25, 1.3


@dataclass(frozen=True, slots=True)
class Sizing:
    scale: float
    """For an image of the usual ground resolution, or one whose resolution is unknown."""
    ground_m_per_px: float | None
    chip_px: int
    patch_scales: list[float]
    sizes_px: Floats
    """Each object's width and height as the network sees it."""


def objects_of(patch: Patch) -> Boxes:
    """The labels that are centred on the patch."""
    objects = patch.labels.objects
    return objects[patch.window.contains(objects.centres_px)]


def rarity(class_ids: Ints) -> Floats:
    """For each object, one over the number of its class."""
    _, classes, counts = np.unique(class_ids, return_inverse=True, return_counts=True)
    return 1 / counts[classes]


def share_of_new_classes(patches: Sequence[Patch], known_ids: Sequence[int]) -> float:
    """Of the objects, with those of rare classes counting for more."""
    class_ids = Boxes.join([objects_of(patch) for patch in patches]).class_ids
    return float(np.average(~np.isin(class_ids, known_ids), weights=rarity(class_ids) ** 0.5))


def choose_sizing(patches: Sequence[Patch], recipe: Recipe) -> Sizing:
    resolutions = [ground_m_per_px(patch.image.camera, patch.image.bounds) for patch in patches]
    known = [value for value in resolutions if value]
    usual = float(np.median(known)) if known else None
    evening = [float(np.clip(value / usual, 0.25, 4)) if value and usual else 1.0 for value in resolutions]
    objects = [objects_of(patch) for patch in patches]
    sizes_px = np.concatenate([boxes.sizes_px * factor for boxes, factor in zip(objects, evening, strict=True)])
    # A class of large objects matters though it is rare, but one stray box should not decide for all.
    weights = rarity(Boxes.join(objects).class_ids) ** 0.5
    small_px = np.quantile(np.sqrt(sizes_px.prod(1)), 0.1, weights=weights, method="inverted_cdf")
    large_px = np.quantile(sizes_px.max(1), 0.95, weights=weights, method="inverted_cdf")
    scale = min((np.clip(small_px, *EASY_PX) / max(small_px, 1)) ** PULL, MAX_SCALE, LARGEST_PX / max(large_px, 1))
    scale = recipe.scale or (1.0 if 1 / NEAR_ONE < scale < NEAR_ONE else float(f"{scale:.2g}"))
    chip_px = recipe.chip_px or int(np.clip(32 * math.ceil(CHIP_MARGIN * large_px * scale / 32), *CHIP_RANGE_PX))
    return Sizing(scale, usual and usual / scale, chip_px, [scale * factor for factor in evening], sizes_px * scale)
