"""Which of a model's boxes are hits, which false alarms, and which count for nothing."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from skysift.core.arrays import Floats, Ints, Mask
from skysift.core.boxes import IGNORE, Boxes
from skysift.core.overlap import intersection, iou, overlapping_pairs
from skysift.evaluation.coco import NOTHING, REGION, greedy_matches
from skysift.evaluation.truth import SIZES, Truth, in_sizes, patch_of_each

MIN_SCORE = 0.01
"""Boxes are scored from here up."""
IOUS = np.linspace(0.5, 0.95, 10)
LEAST_CAP, CAP_PER_OBJECT = 500, 2
_CLASS_SPACING_PX = 1e7


@dataclass(frozen=True, slots=True, eq=False)
class Matches:
    """Boxes in order of class, then of falling score. `hits` and `false_alarms` are sizes x IoU thresholds x boxes."""

    truth: Truth
    found: Boxes
    patch_of: Ints
    object_of: Ints
    """The row of the object that each box finds at IoU 0.5, or a negative number."""
    hits: Mask
    false_alarms: Mask

    def rows_of(self, class_id: int) -> slice:
        return slice(*np.searchsorted(self.found.class_ids, (class_id, class_id + 1)))

    def ranking(self, class_ids: Collection[int]) -> Ints:
        """The rows of these classes that are a hit or a false alarm at IoU 0.5, in falling order of score."""
        counts = self.hits[0, 0] | self.false_alarms[0, 0]
        rows = np.flatnonzero(counts & np.isin(self.found.class_ids, list(class_ids)))
        return rows[np.argsort(-self.found.scores[rows], kind="stable")]

    @property
    def found_at(self) -> Floats:
        """For each object, the score at which it is found, or -1."""
        scores, hit = np.full(len(self.truth.objects), -1.0), self.hits[0, 0]
        scores[self.object_of[hit]] = self.found.scores[hit]
        return scores


def detection_cap(truth: Truth) -> int:
    """The most boxes of one class that are ranked in one patch. It rises with the densest patch."""
    counts = [np.unique(boxes.class_ids, return_counts=True)[1].max(initial=0) for boxes in truth.objects_on]
    return max(LEAST_CAP, CAP_PER_OBJECT * int(max(counts, default=0)))


def match_ranked(truth: Truth, found: Sequence[Boxes]) -> Matches:
    """Match each patch's boxes, runner-up classes included, at every size and IoU threshold."""
    cap = detection_cap(truth)
    return _match(truth, [_best(boxes, cap) for boxes in found], IOUS, len(SIZES))


def match_shown(truth: Truth, found: Sequence[Boxes]) -> Matches:
    """Match what an operator would see, one box an object, at IoU 0.5 and with no cap."""
    return _match(truth, found, IOUS[:1], 1)


def _best(boxes: Boxes, cap: int) -> Boxes:
    if len(boxes) <= cap:
        return boxes
    order = np.lexsort((-boxes.scores, boxes.class_ids))
    classes = boxes.class_ids[order]
    return boxes[np.sort(order[np.arange(len(order)) - np.searchsorted(classes, classes) < cap])]


def _match(truth: Truth, parts: Sequence[Boxes], ious: Floats, sizes: int) -> Matches:
    found, patch_of = Boxes.join(parts), patch_of_each(parts)
    owned, cover, (rows, columns, overlap) = _overlaps(truth, parts)
    order = np.lexsort((-found.scores, found.class_ids))
    found, patch_of, owned, cover = found[order], patch_of[order], owned[order], cover[order]
    new_row = np.empty_like(order)
    new_row[order] = np.arange(len(order))
    rows = new_row[rows]

    # A box that overlaps no object is a false alarm, unless it lies in an ignore region or is of another size.
    countable = in_sizes(found)[:sizes, None] & owned
    false_alarms = countable & (cover < ious[:, None])
    hits, object_of = np.zeros_like(false_alarms), np.full(len(found), NOTHING)

    # A box and an object that overlap only each other, clear of ignore regions, have no rival to be matched against.
    alone = (np.bincount(rows)[rows] == 1) & (np.bincount(columns)[columns] == 1) & (cover[rows] < ious[0])
    close = overlap[alone] >= ious[:, None]
    hits[..., rows[alone]] = close & truth.in_sizes[:sizes, None, columns[alone]]
    false_alarms[..., rows[alone]] &= ~close
    object_of[rows[alone]] = columns[alone]

    rows, columns, overlap = rows[~alone], columns[~alone], overlap[~alone]
    if len(rows):
        (rivals, rows), (sought, columns) = (np.unique(side, return_inverse=True) for side in (rows, columns))
        ranges = list(SIZES.values())[:sizes]
        pairs = (rows, columns, overlap)
        claimed = greedy_matches(found[rivals], truth.objects[sought], pairs, cover[rivals], ious, ranges)
        for size in range(sizes):
            hits[size][:, rivals] = (claimed[size] >= 0) & truth.in_sizes[size, sought][claimed[size].clip(0)]
        false_alarms[..., rivals] = countable[..., rivals] & (claimed == NOTHING)
        object_of[rivals] = np.where(claimed[0, 0] >= 0, sought[claimed[0, 0].clip(0)], REGION)
    return Matches(truth, found, patch_of, object_of, hits, false_alarms)


def _overlaps(truth: Truth, parts: Sequence[Boxes]) -> tuple[Mask, Floats, tuple[Ints, Ints, Floats]]:
    """Over all patches: the boxes they own, the share of each in an ignore region, and the pairs that could match."""
    owned, covers = [np.empty(0, bool)], list[Floats]([np.empty(0)])
    pairs: list[tuple[Ints, Ints, Floats]] = [(np.empty(0, int), np.empty(0, int), np.empty(0))]
    first_box = first_object = 0
    for place, (boxes, objects) in enumerate(zip(parts, truth.objects_on, strict=True)):
        owned.append(truth.owns(place, boxes))
        covers.append(_cover(boxes, truth.ignored_on[place]))
        rows, columns, overlap = _possible_matches(boxes, objects)
        pairs.append((rows + first_box, columns + first_object, overlap))
        first_box, first_object = first_box + len(boxes), first_object + len(objects)
    rows, columns, overlap = (np.concatenate(column) for column in zip(*pairs, strict=True))
    return np.concatenate(owned), np.concatenate(covers), (rows, columns, overlap)


def _possible_matches(boxes: Boxes, objects: Boxes) -> tuple[Ints, Ints, Floats]:
    """Pairs of one class with an IoU of 0.5 or more. Such a box has its centre on the object, which a sort finds."""
    x, y = boxes.centres_px.T
    order = np.argsort(keys := boxes.class_ids * _CLASS_SPACING_PX + x)
    edges = objects.class_ids * _CLASS_SPACING_PX + objects.xyxy[:, ::2].T + [[-1], [1]]
    first, last = np.searchsorted(keys[order], edges)
    columns = np.repeat(np.arange(len(objects)), last - first)
    rows = order[np.arange(len(columns)) + (last - np.cumsum(last - first))[columns]]
    level = (y[rows] >= objects.xyxy[columns, 1]) & (y[rows] <= objects.xyxy[columns, 3])
    rows, columns = rows[level], columns[level]
    overlap = iou(boxes.xyxy[rows], objects.xyxy[columns])
    return rows[close := overlap >= IOUS[0]], columns[close], overlap[close]


def _cover(boxes: Boxes, ignored: Boxes) -> Floats:
    cover = np.zeros(len(boxes))
    if len(ignored):
        rows, regions, _ = overlapping_pairs(boxes.xyxy, ignored.xyxy)
        applies = (ignored.class_ids[regions] == IGNORE) | (ignored.class_ids[regions] == boxes.class_ids[rows])
        rows, regions = rows[applies], regions[applies]
        np.maximum.at(cover, rows, intersection(boxes.xyxy[rows], ignored.xyxy[regions]) / boxes.areas_px[rows])
    return cover
