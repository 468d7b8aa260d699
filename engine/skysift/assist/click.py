"""From one click to one box: choosing among the boxes that a network offers at that place."""

from dataclasses import dataclass, field, replace

import numpy as np

from skysift.core.arrays import Floats, Ints
from skysift.core.boxes import Boxes, Detections, areas, centres
from skysift.core.overlap import iou
from skysift.core.window import Window
from skysift.imagery.source import Source

SCORE_POWER, AREA_POWER = 0.35, 0.2
AIM_SPREAD = 0.11
"""How far from the middle of an object a click usually lands, as a share of its size."""
SIZE_SPREAD, ODD_SIZE_WEIGHT, NEIGHBOURS = 0.25, 0.01, 5
USUAL_BOX_SCORE, TAKEN_IOU, AGREEING_IOU, VOTERS = 0.001, 0.6, 0.5, 40


@dataclass(frozen=True, slots=True, eq=False)
class Click:
    source: Source
    bounds: Window
    point_px: Floats
    class_map: Ints
    """The project's class for each of the model's."""
    class_id: int | None = None
    """None leaves the class to the model."""
    labels: Boxes = field(default_factory=Boxes.of)
    """Those already on the image. They are not boxed again, and the nearest of a class say what size to expect."""
    elsewhere: Boxes = field(default_factory=Boxes.of)
    """Labels from other images, whose sizes stand in for a class that has none on this one."""
    scale: float = 1.0
    """The scale at which the model searches this image."""
    zoom: float = 1.0

    def expected_sizes_px(self) -> Floats:
        same = self.labels[self.labels.class_ids == self.class_id]
        same = same[np.argsort(np.hypot(*(same.centres_px - self.point_px).T))]
        return (same if len(same) else self.elsewhere[self.elsewhere.class_ids == self.class_id]).sizes_px[:NEIGHBOURS]

    def block(self, side_px: int, step_px: int) -> Window:
        """A square round the point. Squares lie on a grid, so that a network's work serves every click near this."""
        low = self.point_px // step_px * step_px - (side_px - step_px) // 2
        low = np.clip(low, 0, np.maximum(np.subtract(self.bounds.xyxy[2:], side_px), 0))
        return Window.around(np.concatenate((low, low + side_px))) & self.bounds


def box_from_cells(cells: Detections, click: Click) -> Boxes:
    """One box or none. Its class is the click's, or else the one that the model finds likeliest there."""
    cells = cells[np.flatnonzero(((cells.xyxy[:, :2] < click.point_px) & (cells.xyxy[:, 2:] > click.point_px)).all(1))]
    if click.class_id is None:
        scores = cells.class_scores * (click.class_map >= 0)
        if not scores.any():
            return Boxes.of()
        weights = _weights(cells.xyxy, scores.max(1), click)
        click = replace(click, class_id=int(click.class_map[(weights / (scores.max(1) + 1e-12) @ scores).argmax()]))
    own = click.class_map == click.class_id
    return choose_box(cells.xyxy, cells.class_scores[:, own].max(1) if own.any() else cells.scores, click)


def choose_box(xyxy: Floats, scores: Floats, click: Click) -> Boxes:
    """The mean of the likeliest boxes that agree with each other. A box of the expected size competes with them."""
    if len(sizes_px := click.expected_sizes_px()):
        half = np.median(sizes_px, axis=0) / 2
        usual = click.bounds.clip(np.concatenate((click.point_px - half, click.point_px + half)))
        xyxy, scores = np.vstack((xyxy, usual)), np.append(scores, USUAL_BOX_SCORE)
    weights = _weights(xyxy, scores, click)
    if not weights.any() or click.class_id is None:
        return Boxes.of()
    best = np.argsort(-weights)[:VOTERS]
    xyxy, weights = xyxy[best], weights[best]
    agreement = iou(xyxy[:, None], xyxy)
    agreement *= agreement > AGREEING_IOU
    weights = weights * (agreement[(agreement @ weights).argmax()] > 0)
    return Boxes.of(weights @ xyxy / weights.sum(), click.class_id)


def _weights(xyxy: Floats, scores: Floats, click: Click) -> Floats:
    xyxy = xyxy.astype(float)
    sizes_px = xyxy[:, 2:] - xyxy[:, :2]
    off_centre = (((centres(xyxy) - click.point_px) / sizes_px) ** 2).sum(1)
    weights = (scores + 1e-7) ** SCORE_POWER * np.exp(-off_centre / (2 * AIM_SPREAD**2)) / areas(xyxy) ** AREA_POWER
    if len(expected_px := click.expected_sizes_px()):
        unlike = (np.log(sizes_px[:, None] / expected_px) ** 2).sum(2)
        weights *= np.exp(-unlike / (2 * SIZE_SPREAD**2)).mean(1) + ODD_SIZE_WEIGHT
    taken = click.labels.objects.xyxy
    if len(xyxy):
        taken = taken[Window.around(xyxy).touches(taken)]
    return weights * (iou(xyxy[:, None], taken).max(1, initial=0) <= TAKEN_IOU)
