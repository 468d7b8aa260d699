"""Measuring how alike boxes look, and ordering them by it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from skysift.assist.features import FeatureMaps, scale_for
from skysift.core.arrays import Floats, Ints
from skysift.core.boxes import Boxes
from skysift.core.errors import UnreadableImageError
from skysift.core.progress import Progress
from skysift.models.card import Model
from skysift.store.labels import by_image
from skysift.store.project import Project

SHRINKAGE, SAMPLE, DIRECTIONS, SMALLEST_GROUP = 3.0, 5000, 24, 8


def unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


@dataclass(frozen=True, slots=True, eq=False)
class Whitening:
    """Plays down the ways in which ordinary ground varies, so that a dot product measures what is particular."""

    mean: Floats
    matrix: Floats

    @classmethod
    def of(cls, background: Floats) -> Whitening:
        mean = background.mean(0)
        spread = (background - mean).T @ (background - mean) / len(background)
        spread = spread + (SHRINKAGE * np.trace(spread) / len(spread) + 1e-6) * np.eye(len(spread))
        return cls(mean, np.linalg.inv(np.linalg.cholesky(spread)).T.astype(np.float32))

    def __call__(self, descriptions: Floats) -> Floats:
        return unit((descriptions - self.mean) @ self.matrix)


def rank_by_likeness(folder: Path, model: Model, image_ids: Ints, boxes: Boxes, *, progress: Progress) -> Ints:
    """Each box's place in an order that keeps look-alikes together. Boxes on unreadable photos come last."""
    rows, parts = [np.empty(0, int)], []
    with Project(folder, read_only=True) as project:
        maps = FeatureMaps(project.cache_folder, model, scale_for(boxes))
        numbered = by_image(image_ids, Boxes.of(boxes.xyxy, ids=np.arange(len(boxes))))
        for image in progress.track("Grouping by likeness", project.images.all(list(numbered))):
            try:
                for features, own in maps.around(image, numbered[image.id].xyxy):
                    rows.append(numbered[image.id].ids[own])
                    parts.append(features.describe(boxes.xyxy[rows[-1]]).astype(np.float16))
            except UnreadableImageError as error:
                progress.notice(f"Skipped {error}")
    ranks = np.full(len(boxes), len(boxes))
    if parts:
        described = np.concatenate(rows)
        ranks[described[likeness_order(np.concatenate(parts))]] = np.arange(len(described))
    return ranks


def likeness_order(descriptions: Floats) -> Ints:
    """Split the rows in two along the way in which they differ most, and again within each part."""
    sample = descriptions[:: len(descriptions) // SAMPLE + 1].astype(np.float32)
    whiten = Whitening.of(sample)
    axes = np.linalg.svd(whiten(sample), full_matrices=False)[2][:DIRECTIONS].T
    points = np.concatenate([whiten(part) @ axes for part in np.array_split(descriptions, 64)])
    ordered, waiting = [], [np.arange(len(points))]
    while waiting:
        rows = waiting.pop()
        centred = points[rows] - points[rows].mean(0)
        along = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
        if len(rows) <= SMALLEST_GROUP or len(np.unique(along > 0)) < 2:
            ordered.append(rows[np.argsort(along)])
        else:
            waiting += [rows[along > 0], rows[along <= 0]]
    return np.concatenate(ordered)
