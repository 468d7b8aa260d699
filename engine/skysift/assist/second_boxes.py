"""Suggestions that probably box an object a second time. Each looks right in a crop of its own."""

import numpy as np

from skysift.core.arrays import Floats, Ints
from skysift.core.boxes import Boxes, areas
from skysift.core.overlap import intersection, overlapping_pairs
from skysift.store import review
from skysift.store.project import Project

INSIDE_SHARE, LEAST_IOU = 0.75, 1 / 3


def first_boxes(project: Project, image_ids: Ints, found: Boxes) -> dict[int, Floats]:
    """By row, the label or surer suggestion of the same class that holds most of it. `found` is surest first."""
    labelled_in, labels = review.labels_of(project.database, image_ids=np.unique(image_ids))
    boxes = Boxes.join((labels, found))
    # With the images side by side and the classes one under another, a single search serves them all.
    places = np.column_stack((np.concatenate((labelled_in, image_ids)), boxes.class_ids))
    apart = boxes.xyxy + np.tile(places, 2) * 2 * boxes.xyxy.max(initial=0)
    own = apart[len(labels) :]
    rows, firsts, _ = overlapping_pairs(own, apart, LEAST_IOU)
    inside = (firsts < rows + len(labels)) & (intersection(own[rows], apart[firsts]) > INSIDE_SHARE * areas(own[rows]))
    return dict(zip(rows[inside].tolist(), boxes.xyxy[firsts[inside]], strict=True))
