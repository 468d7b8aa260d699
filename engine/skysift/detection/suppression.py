"""From a tile's candidate cells to one box an object."""

from collections.abc import Callable
from functools import partial

import numpy as np

from skysift.core.boxes import Detections
from skysift.core.errors import InputError
from skysift.core.overlap import overlapping_pairs
from skysift.models.architecture import Choice


def nms(cells: Detections, iou: float = 0.6) -> Detections:
    """Greedy suppression across classes.

    A survivor takes each class's best score among the cells it removed, and the mean of the boxes that agree with it.
    """
    cells = cells[np.argsort(-cells.scores, kind="stable")]
    rows, others, overlap = overlapping_pairs(cells.xyxy, cells.xyxy, iou)
    starts = np.searchsorted(rows, np.arange(len(cells) + 1)).tolist()
    owner = np.full(len(cells), len(cells))
    for row in range(len(cells)):
        if owner[row] >= row:
            near = others[starts[row] : starts[row + 1]]
            owner[near] = np.minimum(owner[near], row)
    scores, summed = cells.class_scores.copy(), np.zeros((len(cells), 4))
    np.maximum.at(scores, owner, cells.class_scores)
    votes = (cells.scores[others] * overlap) ** 2
    np.add.at(summed, rows, cells.xyxy[others] * votes[:, None])
    voted = summed / np.bincount(rows, votes, len(cells))[:, None]
    return Detections(voted, scores)[owner == np.arange(len(cells))]


SUPPRESSIONS: dict[str, Callable[..., Detections]] = {"nms": nms}


def suppression_for(choice: Choice) -> Callable[[Detections], Detections]:
    if choice.name not in SUPPRESSIONS:
        raise InputError(f"There is no suppression '{choice.name}'. There are: {', '.join(SUPPRESSIONS)}")
    return partial(SUPPRESSIONS[choice.name], **choice.options)
