"""From matches to figures. Every figure is in percent, and None where it cannot be measured."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from skysift.core.arrays import Floats, Mask
from skysift.core.boxes import Boxes
from skysift.evaluation.matching import Matches, match_ranked, match_shown
from skysift.evaluation.truth import Truth
from skysift.store.ground import Patch

Figures = dict[str, float | None]

EQUAL_PRECISION = 0.7
RECALLS = np.linspace(0, 1, 101)
THRESHOLDS = np.arange(5, 96) / 100
FEWEST_OBJECTS = 20
AVERAGES: dict[str, tuple[int, int, slice]] = {
    "mAP50": (0, 0, slice(1)),
    "mAP50_95": (0, 0, slice(None)),
    "AP_small": (0, 1, slice(None)),
    "AP_medium": (0, 2, slice(None)),
    "AP_large": (0, 3, slice(None)),
    "AR_small": (1, 1, slice(None)),
}
"""Each averages precision (0) or recall (1), at one size, over some IoU thresholds."""


def score(patches: Sequence[Patch], found: Sequence[Boxes]) -> Figures:
    """The figures that need no threshold: the keys of AVERAGES, and the occlusion recalls.

    `found` holds each patch's boxes in its image's pixels and the project's class ids, from MIN_SCORE up and with
    runner-up classes.
    """
    matches = match_ranked(truth := Truth(patches), found)
    classes = sorted(truth.class_ids)
    tables = [class_table(matches, class_id) for class_id in classes]
    return averages(tables) | occlusion_recalls(matches, classes)


def choose_threshold(patches: Sequence[Patch], found: Sequence[Boxes]) -> float | None:
    """The score with the best F1, or None with too few objects to tell. `found` has no runner-up classes."""
    matches = match_shown(Truth(patches), found)
    return best_threshold(matches, matches.truth.class_ids)


def percent(part: Any, whole: Any) -> float | None:
    return 100 * float(part) / float(whole) if whole else None


def class_table(matches: Matches, class_id: int) -> Floats:
    """Average precision and final recall x sizes x IoU thresholds; NaN at a size that the class has no object of."""
    rows, truth = matches.rows_of(class_id), matches.truth
    table = np.full((2, *matches.hits.shape[:2]), np.nan)
    for size, total in enumerate(truth.in_sizes[:, truth.objects.class_ids == class_id].sum(1)):
        for iou in range(table.shape[2] if total else 0):
            places = np.flatnonzero(matches.hits[size, iou, rows])
            hits = np.arange(1, len(places) + 1)
            false_alarms = np.searchsorted(np.flatnonzero(matches.false_alarms[size, iou, rows]), places)
            envelope = np.maximum.accumulate(np.append(hits / (hits + false_alarms), 0)[::-1])[::-1]
            table[:, size, iou] = envelope[np.searchsorted(hits / total, RECALLS)].mean(), len(hits) / total
    return table


def averages(tables: Sequence[Floats]) -> Figures:
    """The mean over classes."""
    cells = {name: np.array([table[where] for table in tables]) for name, where in AVERAGES.items()}
    return {name: percent(np.nansum(values), np.isfinite(values).sum()) for name, values in cells.items()}


def found_at_equal_precision(matches: Matches, class_ids: Collection[int]) -> Mask:
    """The objects that are found down to the lowest score at which precision is still EQUAL_PRECISION."""
    hit, rows = matches.hits[0, 0], matches.ranking(class_ids)
    precise = np.flatnonzero(np.cumsum(hit[rows]) / np.arange(1, len(rows) + 1) >= EQUAL_PRECISION)
    rows = rows[: precise.max(initial=-1) + 1]
    return np.bincount(matches.object_of[rows[hit[rows]]], minlength=len(matches.truth.objects)) > 0


def recalls(found: Mask, kinds: dict[str, Mask], counted: Mask) -> Figures:
    return {name: percent((found & kind & counted).sum(), (kind & counted).sum()) for name, kind in kinds.items()}


def occlusion_recalls(matches: Matches, class_ids: Collection[int]) -> Figures:
    truth = matches.truth
    return recalls(found_at_equal_precision(matches, class_ids), truth.hard_objects, truth.of_classes(class_ids))


def tally(matches: Matches, class_ids: Collection[int], thresholds: Floats) -> tuple[Floats, Floats, int]:
    """Hits and false alarms at each threshold, and the number of objects."""
    counted = np.isin(matches.found.class_ids, list(class_ids))
    hits, false_alarms = (
        len(scores) - np.searchsorted(scores, thresholds).astype(float)
        for kind in (matches.hits, matches.false_alarms)
        for scores in [np.sort(matches.found.scores[kind[0, 0] & counted])]
    )
    return hits, false_alarms, int(matches.truth.of_classes(class_ids).sum())


def working_point(matches: Matches, class_ids: Collection[int], threshold: float) -> Figures:
    """Precision, recall, and by how much the model's count is over (+) or under (-) the true one."""
    (hits,), (false_alarms,), objects = tally(matches, class_ids, np.array([threshold]))
    return {
        "precision": percent(hits, hits + false_alarms),
        "recall": percent(hits, objects),
        "count_error": percent(hits + false_alarms - objects, objects),
    }


def best_threshold(matches: Matches, class_ids: Collection[int]) -> float | None:
    hits, false_alarms, objects = tally(matches, class_ids, THRESHOLDS)
    if objects < FEWEST_OBJECTS or not hits.any():
        return None
    f1 = 2 * hits / (hits + false_alarms + objects)
    # The top of the curve is flat and noisy: its middle carries over to other photos better than its peak.
    return round(float(np.median(THRESHOLDS[f1 >= 0.99 * f1.max()])), 2)
