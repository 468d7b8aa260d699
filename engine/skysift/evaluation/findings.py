"""The objects on which models differ, and the boxes that they got wrong."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from skysift.core.arrays import Ints, Mask
from skysift.core.boxes import Boxes, Occlusion
from skysift.evaluation.evaluation import Evaluation
from skysift.evaluation.truth import SIZES, in_sizes


@dataclass(frozen=True, slots=True, eq=False)
class Findings:
    """Boxes with the patch that each is on. An object that no box was put on has a score of -1."""

    boxes: Boxes
    patch_of: Ints

    def where(self, class_id: int | None, size: str, occlusion: Occlusion | None) -> Findings:
        kept = in_sizes(self.boxes)[list(SIZES).index(size)]
        for values, wanted in ((self.boxes.class_ids, class_id), (self.boxes.occlusion, occlusion)):
            kept &= wanted is None or values == wanted
        return Findings(self.boxes[kept], self.patch_of[kept])


def _objects(chosen: Mask, *finders: Evaluation) -> Findings:
    truth = finders[0].shown.truth
    scores = np.stack([each.shown.found_at for each in finders]).max(0)
    rows = np.flatnonzero(chosen)
    boxes = truth.objects[rows]
    return Findings(replace(boxes, scores=scores[rows]), truth.patch_of[rows])


def found_only_by(finder: Evaluation, other: Evaluation) -> Findings:
    return _objects(finder.found & ~other.found, finder)


def missed_by(*evaluations: Evaluation) -> Findings:
    """Each with the best score, under the threshold, that it was given."""
    return _objects(~np.any([each.found for each in evaluations], 0), *evaluations)


def false_alarms_of(evaluation: Evaluation) -> Findings:
    """The surest first, since those are often objects that nobody labelled."""
    shown, rows = evaluation.shown, np.flatnonzero(evaluation.false_alarms)
    rows = rows[np.argsort(-shown.found.scores[rows], kind="stable")]
    return Findings(shown.found[rows], shown.patch_of[rows])


def patches_by_interest(evaluations: Sequence[Evaluation]) -> Ints:
    """The places of the patches: first those where most objects are found by one model and not another, or missed."""
    truth, found = evaluations[0].shown.truth, np.array([each.found for each in evaluations])
    differing, missed = (
        np.bincount(truth.patch_of[objects], minlength=len(truth.patches))
        for objects in (found.any(0) & ~found.all(0), ~found.any(0))
    )
    return np.lexsort((-missed, -differing))
