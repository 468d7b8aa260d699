"""The shapes behind the figures. All follow the boxes that an operator sees, at IoU 0.5."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from skysift.core.arrays import Floats, Ints
from skysift.core.overlap import overlapping_pairs
from skysift.evaluation.coco import greedy_matches
from skysift.evaluation.evaluation import Evaluation
from skysift.evaluation.matching import IOUS
from skysift.evaluation.scoring import tally
from skysift.evaluation.truth import SIZES

CURVE_THRESHOLDS = np.arange(1, 100) / 100
ENOUGH_BOXES = 20
SIDE_EDGES_PX = (8, 12, 16, 24, 32, 48, 96)
SIDE_NAMES = ("<8", "8-12", "12-16", "16-24", "24-32", "32-48", "48-96", "96+")
_PATCH_SPACING_PX = 1e7


@dataclass(frozen=True, slots=True, eq=False)
class Curve:
    """In percent, at each threshold that leaves enough boxes."""

    thresholds: Floats
    precision: Floats
    recall: Floats

    def nearest(self, threshold: float) -> int:
        return int(np.abs(self.thresholds - threshold).argmin())


def precision_recall(evaluation: Evaluation, class_ids: Collection[int]) -> Curve | None:
    hits, false_alarms, objects = tally(evaluation.shown, class_ids, CURVE_THRESHOLDS)
    boxes = hits + false_alarms
    some = boxes >= np.clip(boxes[0] // 10, 1, ENOUGH_BOXES)  # the precision of a handful of boxes is noise
    if not objects or not some.any():
        return None
    return Curve(CURVE_THRESHOLDS[some], 100 * hits[some] / boxes[some], 100 * hits[some] / objects)


def recall_by_size(evaluation: Evaluation, class_ids: Collection[int]) -> tuple[Floats, Ints]:
    """For each of SIDE_NAMES, recall at the threshold in percent (NaN with no objects), and the number of objects."""
    truth = evaluation.shown.truth
    counted = truth.of_classes(class_ids)
    bands = np.digitize(np.sqrt(truth.objects.areas_px[counted]), SIDE_EDGES_PX)
    objects = np.bincount(bands, minlength=len(SIDE_NAMES))
    found = np.bincount(bands[evaluation.found[counted]], minlength=len(SIDE_NAMES))
    return 100 * found / np.where(objects, objects, np.nan), objects


def confusion(evaluation: Evaluation, class_ids: Sequence[int]) -> Ints:
    """Labelled class x suggested class, at the threshold. The last column is misses and the last row false alarms."""
    shown, truth, nothing = evaluation.shown, evaluation.shown.truth, len(class_ids)
    place = np.zeros(max(class_ids, default=0) + 1, int)
    place[list(class_ids)] = np.arange(nothing)
    labelled = place[truth.objects.class_ids]
    suggested = np.where(evaluation.found, labelled, nothing)

    # A false alarm that lies on a missed object is that object under the wrong class.
    wrong, missed = np.flatnonzero(evaluation.false_alarms), np.flatnonzero(~evaluation.found)
    wrong = wrong[np.argsort(-shown.found.scores[wrong], kind="stable")]
    alarms, objects = shown.found[wrong], truth.objects[missed]
    pairs = overlapping_pairs(
        alarms.xyxy + shown.patch_of[wrong, None] * _PATCH_SPACING_PX,
        objects.xyxy + truth.patch_of[missed, None] * _PATCH_SPACING_PX,
        IOUS[0],
    )
    claimed = np.full(len(wrong), -1)
    if len(pairs[0]):
        claimed = greedy_matches(alarms, objects, pairs, np.zeros(len(wrong)), IOUS[:1], [SIZES["all"]])[0, 0]
    suggested[missed[claimed[claimed >= 0]]] = place[alarms.class_ids[claimed >= 0]]

    matrix = np.zeros((nothing + 1, nothing + 1), int)
    np.add.at(matrix, (labelled, suggested), 1)
    np.add.at(matrix[nothing], place[alarms.class_ids[claimed < 0]], 1)
    return matrix
