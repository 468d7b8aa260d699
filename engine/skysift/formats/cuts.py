"""Choosing what an export holds: which images or slices of them, with which boxes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
import shapely

from skysift.core.boxes import IGNORE, Boxes, areas
from skysift.core.errors import InputError
from skysift.core.window import Window
from skysift.formats.naming import tidy_name
from skysift.formats.tally import Tally
from skysift.imagery.reader import open_image
from skysift.store.ground import Patch, Split
from skysift.store.images import ImageRecord
from skysift.store.project import Project

MIN_SLICE_PX = 32
MIN_VISIBLE = 0.25
"""The share of a box that a slice must show for it to stay a label there. A smaller part becomes an ignore region."""


class Photos(StrEnum):
    DONE = "done"
    LABELLED = "labelled"
    """Those that are done, and those not done that have boxes."""
    ALL = "all"


@dataclass(frozen=True, slots=True)
class Slicing:
    """Squares spread evenly over an image. Neighbours share at least `overlap` of their side."""

    side_px: int
    overlap: float = 0.2

    def __post_init__(self) -> None:
        if not (self.side_px >= MIN_SLICE_PX and 0 <= self.overlap <= 0.9):
            raise InputError(f"Slices must be at least {MIN_SLICE_PX} pixels wide, and overlap by 0 to 0.9 of that.")

    def windows(self, area: Window) -> list[Window]:
        xs, ys = self._starts(area.x1, area.width), self._starts(area.y1, area.height)
        return [Window(x, y, x + self.side_px, y + self.side_px) & area for y in ys for x in xs]

    def _starts(self, first: int, length: int) -> list[int]:
        spare, step = max(length - self.side_px, 0), int(self.side_px * (1 - self.overlap))
        return np.linspace(first, first + spare, math.ceil(spare / step) + 1).round().astype(int).tolist()


@dataclass(frozen=True, slots=True)
class Cut:
    """An image or a slice of one. Boxes are in its own pixels, with places in the list of classes for ids."""

    image: ImageRecord
    window: Window
    boxes: Boxes
    split: Split | None
    done: bool

    @property
    def is_whole(self) -> bool:
        return self.window == self.image.bounds


def plan_cuts(
    project: Project, min_score: float | None, photos: Photos, slicing: Slicing | None, notes: Tally
) -> tuple[list[str], list[Cut]]:
    """The names of the classes, and what to write."""
    classes, images, splits = project.classes.all(), project.images.all(), project.ground.splits()
    labels, patches, suggested, searched = project.labels.by_image(), dict[int, list[Patch]](), {}, set[int]()
    for patch in project.ground.patches():
        patches.setdefault(patch.image.id, []).append(patch)
    if min_score is not None:
        model_id = project.default_model.card.id
        suggested, searched = (
            project.suggestions.by_image(model_id, min_score),
            {*project.suggestions.searches(model_id)},
        )
    places, cuts = {known.id: place for place, known in enumerate(classes)} | {IGNORE: IGNORE}, []
    for image in images:
        if image.problem:
            notes.add("Photos that cannot be read, left out", example=image.name)
            continue
        boxes = Boxes.join(source[image.id] for source in (labels, suggested) if image.id in source)
        boxes = replace(boxes, class_ids=np.array([places[id_] for id_ in boxes.class_ids.tolist()], int))
        own = patches.get(image.id, [])
        in_parts = bool(own) and not slicing and not any(patch.is_whole for patch in own)
        notes.add("Images done only in parts, which slices would keep as finished ground", in_parts, image.name)
        for cut in _cuts_of(image, boxes, own, splits.get(image.id), slicing):
            kind = "Photos" if cut.is_whole else "Slices"
            begun = len(cut.boxes) or image.id in searched
            if not (cut.done or photos == Photos.ALL or (photos == Photos.LABELLED and begun)):
                notes.add(f"{kind} that are not done, left out")
                continue
            cuts.append(cut)
            notes.add(f"{kind} that are not done, kept apart in folders called 'unfinished'", not cut.done)
            notes.add("Unreviewed suggestions among the boxes", int((cut.boxes.scores < 1).sum()))
            stale = cut.done and any(len(patch.class_ids) < len(classes) for patch in own)
            notes.add(f"{kind} marked done before a class was added, which may lack its labels", stale)
    if not cuts:
        raise InputError(f"{project.name} has nothing to export yet. Label some photos or mark them done first.")
    return [tidy_name(known.name) for known in classes], cuts


def _cuts_of(
    image: ImageRecord,
    boxes: Boxes,
    patches: Sequence[Patch],
    split: Split | None,
    slicing: Slicing | None,
) -> Iterator[Cut]:
    whole = next((patch for patch in patches if patch.is_whole), None)
    if not slicing or max(image.bounds.size_at(1)) <= slicing.side_px:
        yield Cut(image, image.bounds, _seen_in(image.bounds, boxes), split, bool(whole))
        return
    # Finished rectangles are sliced on their own, so that no slice of one takes in unfinished ground.
    # A sweep ends by marking the whole image done, but the splits stay with its rectangles.
    parts = [patch for patch in patches if not patch.is_whole]
    finished = [whole] if whole and all(patch.split in (None, whole.split) for patch in parts) else parts
    windows = {w: (patch.split, True) for patch in finished for w in slicing.windows(patch.window)}
    if finished is parts:
        ground = shapely.union_all([shapely.box(*patch.window.xyxy) for patch in finished])
        rest = (w for w in slicing.windows(image.bounds) if not ground.covers(shapely.box(*w.xyxy)))
        windows |= dict.fromkeys(rest, (split, False))
    with open_image(image.source) as reader:
        for window, (own_split, done) in windows.items():
            if len(seen := _seen_in(window, boxes)) or reader.has_ground(window):
                yield Cut(image, window, seen, own_split, done)


def _seen_in(window: Window, boxes: Boxes) -> Boxes:
    near = boxes[window.touches(boxes.xyxy)]
    clipped = window.clip(near.xyxy)
    enough = areas(clipped) >= MIN_VISIBLE * np.minimum(near.areas_px, window.area)
    seen = replace(near, xyxy=clipped - (window.x1, window.y1) * 2, class_ids=np.where(enough, near.class_ids, IGNORE))
    return seen[areas(clipped) > 0]
