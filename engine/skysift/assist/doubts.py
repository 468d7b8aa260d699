"""Doubtful labels: where finished ground and the model disagree, or two labels cover one object."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from skysift.core.arrays import Floats, Ints
from skysift.core.boxes import Boxes, Detections
from skysift.core.overlap import overlapping_pairs
from skysift.core.progress import Progress
from skysift.models.card import Model
from skysift.store import review
from skysift.store.project import Project

MISS_SCORE, CLASS_MARGIN, LOOSE_SCORE = 0.5, 0.45, 0.5
TOUCHING_IOU, MATCHING_IOU, TIGHT_IOU = 0.3, 0.5, 0.6
DUPLICATE_IOU, DUPLICATE_OTHER_CLASS_IOU = 0.7, 0.85


class Kind(StrEnum):
    MISS = "miss"
    WRONG_CLASS = "wrong class"
    DUPLICATE = "duplicate"
    LOOSE = "loose box"


@dataclass(frozen=True, slots=True, eq=False)
class Doubt:
    kind: Kind
    image_id: int
    id: int
    """The label's, or for a miss the suggestion's."""
    xyxy: Floats
    class_id: int
    strength: float
    other_xyxy: Floats | None = None
    """The model's box for a loose one, or the label that a duplicate repeats."""
    other_class_id: int | None = None
    """The class that the model sees instead."""


def find_doubts(
    project: Project, model: Model, image_ids: Collection[int] | None = None, *, progress: Progress | None = None
) -> list[Doubt]:
    """From the model's stored suggestions, so only duplicates are found on photos that it has not searched."""
    class_map, classes, doubts = project.classes.map_for(model.card), project.classes.all(), []
    ground = review.finished_ground(project.database, None if image_ids is None else list(image_ids))
    for image_id, rectangles in (progress or Progress()).track("Checking labels", ground.items()):
        labels, pending = project.labels.on(image_id).objects, project.suggestions.on(image_id, model.card.id)
        seen = project.suggestions.detections(image_id, model.card)
        found = [*_duplicates(image_id, labels), *_disagreements(image_id, labels, seen, class_map)]
        found += _misses(image_id, labels, pending)
        generations = {known.id: known.generation for known in classes}
        for doubt in found:
            middle = (doubt.xyxy[:2] + doubt.xyxy[2:]) / 2
            holding = (rectangles[:, :2] <= middle).all(1) & (middle < rectangles[:, 2:4]).all(1)
            # An object of a class that came after the ground was finished is not a miss.
            if (holding & (rectangles[:, 4] >= generations[doubt.class_id] * (doubt.kind is Kind.MISS))).any():
                doubts.append(doubt)
    dismissed = review.dismissed_doubts(project.database)
    return [doubt for doubt in doubts if (doubt.id, doubt.kind) not in dismissed]


def _misses(image_id: int, labels: Boxes, pending: Boxes) -> Iterator[Doubt]:
    sure = pending[pending.scores >= MISS_SCORE]
    for row in np.setdiff1d(np.arange(len(sure)), overlapping_pairs(sure.xyxy, labels.xyxy, TOUCHING_IOU)[0]):
        id_, class_id, score = int(sure.ids[row]), int(sure.class_ids[row]), float(sure.scores[row])
        yield Doubt(Kind.MISS, image_id, id_, sure.xyxy[row], class_id, score)


def _duplicates(image_id: int, labels: Boxes) -> Iterator[Doubt]:
    """The newer label of a pair is the duplicate."""
    rows, others, overlap = overlapping_pairs(labels.xyxy, labels.xyxy, DUPLICATE_IOU)
    alike = (labels.class_ids[rows] == labels.class_ids[others]) | (overlap > DUPLICATE_OTHER_CLASS_IOU)
    pairs = np.flatnonzero(alike & (labels.ids[rows] > labels.ids[others]))
    for pair in pairs[np.unique(rows[pairs], return_index=True)[1]]:
        yield _about(Kind.DUPLICATE, image_id, labels, rows[pair], overlap[pair], labels.xyxy[others[pair]])


def _disagreements(image_id: int, labels: Boxes, seen: Detections, class_map: Ints) -> Iterator[Doubt]:
    rows, others, overlap = overlapping_pairs(labels.xyxy, seen.xyxy, TOUCHING_IOU)
    scores = seen.class_scores[others] * (class_map >= 0)
    own = (scores * (class_map == labels.class_ids[rows, None])).max(1)
    # The model's best belief in each label, and its best fitting box for it; and the best fit that each box has.
    belief, fit, taken = np.zeros(len(labels)), np.zeros(len(labels)), np.zeros(len(seen))
    np.maximum.at(belief, rows, own * (overlap >= MATCHING_IOU))
    np.maximum.at(fit, rows, overlap * (own >= LOOSE_SCORE / 2))
    np.maximum.at(taken, others, overlap)
    # The model has no say about a class that it does not know, nor with a box that fits another label better.
    heard = np.isin(labels.class_ids[rows], class_map) & (overlap == taken[others])
    margin = (scores.max(1) - belief[rows]) * (heard & (overlap >= MATCHING_IOU))
    for pair in _strongest(rows, margin, CLASS_MARGIN):
        better = int(class_map[scores[pair].argmax()])
        yield _about(Kind.WRONG_CLASS, image_id, labels, rows[pair], margin[pair], None, better)
    for pair in _strongest(rows, own * (heard & (fit[rows] < TIGHT_IOU)), LOOSE_SCORE):
        yield _about(Kind.LOOSE, image_id, labels, rows[pair], own[pair], seen.xyxy[others[pair]])


def _strongest(rows: Ints, strengths: Floats, least: float) -> Ints:
    """For each label, its strongest pair, if that is strong enough."""
    pairs = np.argsort(-strengths)[: np.count_nonzero(strengths >= least)]
    return pairs[np.unique(rows[pairs], return_index=True)[1]]


def _about(
    kind: Kind,
    image_id: int,
    labels: Boxes,
    row: int,
    strength: float,
    xyxy: Floats | None,
    class_id: int | None = None,
) -> Doubt:
    label = int(labels.ids[row]), labels.xyxy[row], int(labels.class_ids[row])
    return Doubt(kind, image_id, *label, float(strength), xyxy, class_id)
