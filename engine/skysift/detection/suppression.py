"""From a tile's candidate cells to one box an object."""

import heapq
from collections.abc import Callable
from functools import partial

import numpy as np

from skysift.core.arrays import Floats, Ints, Mask
from skysift.core.boxes import Detections
from skysift.core.errors import InputError
from skysift.core.overlap import overlapping_pairs
from skysift.models.architecture import Choice

Suppression = Callable[[Detections, float], Detections]
"""Takes the candidates and the lowest score wanted."""

# Boxes of different classes are one object only above this, so that a rider and a motorbike stay two.
OTHER_CLASS_IOU = 0.7


def nms(cells: Detections, min_score: float, iou: float = 0.6) -> Detections:
    """Greedy suppression within each class."""
    scores = cells.class_scores
    a, b, _ = overlapping_pairs(cells.xyxy, cells.xyxy, iou)
    pair, column = np.nonzero(_beats(scores, a, b) & (scores[b] >= min_score))
    kept = _survivors(scores.size, a[pair] * scores.shape[1] + column, b[pair] * scores.shape[1] + column)
    return _objects(Detections(cells.xyxy, scores * kept.reshape(scores.shape)), min_score)


def soft_nms(cells: Detections, min_score: float, sigma: float = 0.5) -> Detections:
    """Gaussian Soft-NMS within each class: a box multiplies each weaker box's score by exp(-IoU^2 / sigma)."""
    a, b, overlap = overlapping_pairs(cells.xyxy, cells.xyxy)
    starts, decay = np.searchsorted(a, np.arange(len(cells) + 1)).tolist(), np.exp(-(overlap**2) / sigma)
    final = np.where(cells.class_scores < min_score, cells.class_scores, 0)
    for column, scores in enumerate(cells.class_scores.T.astype(float)):
        waiting = sorted((-scores[row], row) for row in np.flatnonzero(scores >= min_score).tolist())
        while waiting:
            listed, row = heapq.heappop(waiting)
            if scores[row] == -listed:
                final[row, column], near = scores[row], slice(starts[row], starts[row + 1])
                scores[b[near]] *= decay[near]
            elif scores[row] >= min_score:
                heapq.heappush(waiting, (-scores[row], row))
    return _objects(Detections(cells.xyxy, final), min_score)


def _objects(cells: Detections, min_score: float) -> Detections:
    """Join what each class kept of one object: the best box, with the others' scores as its runners-up."""
    cells = cells[cells.scores >= min_score]
    a, b, overlap = overlapping_pairs(cells.xyxy, cells.xyxy, OTHER_CLASS_IOU)
    beats = _beats(cells.scores[:, None], a, b)[:, 0]
    kept = _survivors(len(cells), a[beats], b[beats])
    joins = np.flatnonzero(beats & kept[a])
    joins = joins[np.argsort(-overlap[joins])]
    joins = joins[np.unique(b[joins], return_index=True)[1]]
    scores = cells.class_scores.copy()
    np.maximum.at(scores, a[joins], cells.class_scores[b[joins]])
    return Detections(cells.xyxy, scores)[kept]


def _beats(scores: Floats, a: Ints, b: Ints) -> Mask:
    return (scores[a] > scores[b]) | ((scores[a] == scores[b]) & (a < b)[:, None])


def _survivors(count: int, winners: Ints, losers: Ints) -> Mask:
    """Those that no survivor beats. This is the greedy result, reached in as many rounds as the longest chain."""
    alive = np.ones(count, bool)
    while True:
        unbeaten = np.bincount(losers[alive[winners]], minlength=count) == 0
        if np.array_equal(unbeaten, alive):
            return alive
        alive = unbeaten


SUPPRESSIONS: dict[str, tuple[Callable[..., Detections], str]] = {"nms": (nms, "iou"), "soft-nms": (soft_nms, "sigma")}
"""Each with the name of its one option."""


def suppression_for(choice: Choice) -> Suppression:
    if choice.name not in SUPPRESSIONS:
        raise InputError(f"There is no suppression '{choice.name}'. There are: {', '.join(SUPPRESSIONS)}")
    function, option = SUPPRESSIONS[choice.name]
    for name, value in choice.options.items():
        if name != option or not isinstance(value, int | float) or value <= 0:
            raise InputError(f"Suppression '{choice.name}' takes only {option}, a number above 0, not {name}: {value}")
    return partial(function, **choice.options)
