"""The worker's side of Find similar: scoring every place in the project against a few examples."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from skysift.assist.features import CELL_PX, FeatureMap, FeatureMaps, scale_for
from skysift.assist.likeness import Whitening, unit
from skysift.assist.similar import Examples, LookAlikes
from skysift.core.arrays import Floats, Ints
from skysift.core.boxes import Boxes, Detections, areas
from skysift.core.errors import InputError, UnreadableImageError
from skysift.core.overlap import intersection, iou, overlapping_pairs
from skysift.core.progress import Progress
from skysift.models.card import Model
from skysift.store.project import Project

BACKGROUND_PHOTOS, BACKGROUND_PLACES, PLACES_A_TILE = 12, 200, 150
MIN_LIKENESS, MIN_SHARE_OF_EXAMPLES = 0.15, 0.3
DETECTOR_WEIGHT, PLACE_PENALTY, SIZE_PENALTY = 3.0, 0.7, 0.1
SAME_OBJECT_IOU, WITHIN_PROPOSAL, WITHIN_PLACE = 0.4, 0.8, 0.3
FAINT_EXAMPLES = (
    "Most of the examples are too small or faint for the model to see. If the look-alikes are poor, box some larger, "
    "clearer ones, select them, and find similar again."
)


class Matcher:
    """Two kinds of box compete: the detector's proposals, and places of the examples' size that it passes over.

    Proposals are trusted as far as the detector proposed the examples themselves.
    """

    def __init__(self, project: Project, maps: FeatureMaps, examples: Examples, progress: Progress) -> None:
        self._project, self._maps, self._progress = project, maps, progress
        wanted = Boxes.join(examples.wanted.values())
        self._size_px, self._areas_px = np.median(wanted.sizes_px, axis=0), wanted.areas_px
        described, proposed = [], []
        for features, xyxy in self._maps_under(examples.wanted):
            described.append(features.describe(xyxy))
            proposed += (iou(xyxy[:, None], features.proposals.xyxy).max(1, initial=0) > 0.5).tolist()
        if not described:
            raise InputError("The photos that hold the examples cannot be read.")
        self._trust, self._whiten = float(np.mean(proposed)), Whitening.of(self._background(list(examples.wanted)))
        if self._trust < 0.5 and np.sqrt(self._size_px.prod()) < 2 * CELL_PX:
            progress.notice(FAINT_EXAMPLES)
        self._wanted = self._whiten(np.concatenate(described))
        self._mean = unit(self._wanted.mean(0))
        unwanted = [self._whiten(features.describe(xyxy)) for features, xyxy in self._maps_under(examples.unwanted)]
        self._unwanted = np.concatenate([self._wanted[:0], *unwanted])
        self._floor = max(MIN_LIKENESS, MIN_SHARE_OF_EXAMPLES * float(np.median(self._wanted @ self._mean)))

    def _maps_under(self, boxes: Mapping[int, Boxes]) -> Iterator[tuple[FeatureMap, Floats]]:
        for image in self._progress.track("Looking at the examples", self._project.images.all(list(boxes))):
            try:
                for features, rows in self._maps.around(image, boxes[image.id].xyxy):
                    yield features, boxes[image.id].xyxy[rows]
            except UnreadableImageError:
                continue  # the search itself names it

    def _background(self, example_ids: list[int]) -> Floats:
        random, parts = np.random.default_rng(0), []
        ids = [*example_ids[:2], *random.permutation(self._project.images.ids())[:BACKGROUND_PHOTOS].tolist()]
        spots = {i.id: random.random((2, 2)) * i.bounds.xyxy[2:] for i in self._project.images.all(ids)}
        for features, _ in self._maps_under({id_: Boxes.of(np.tile(xy, 2)) for id_, xy in spots.items()}):
            middles = random.uniform(features.window.xyxy[:2], features.window.xyxy[2:], (BACKGROUND_PLACES, 2))
            places = np.hstack((middles - self._size_px / 2, middles + self._size_px / 2))
            proposals = random.permutation(features.proposals.xyxy)[: BACKGROUND_PLACES // 4]
            parts.append(features.describe(np.vstack((places, proposals))))
        return np.concatenate(parts)

    def _likeness(self, features: FeatureMap, xyxy: Floats) -> Floats:
        described = self._whiten(features.describe(xyxy))
        nearest = (described @ self._wanted.T).max(1)
        nearer_to_unwanted = np.maximum((described @ self._unwanted.T).max(1, initial=0) - nearest, 0)
        return (described @ self._mean + nearest) / 2 - nearer_to_unwanted

    def match(self, features: FeatureMap) -> Boxes:
        """Boxes of class 1 are proposals, and those of class 0 are places."""
        proposals = features.proposals
        places = features.best_places(self._whiten.matrix @ self._mean, self._size_px, PLACES_A_TILE)
        unlike = np.abs(np.log(proposals.areas_px[:, None] / self._areas_px) / 2).min(1)
        belief = (1 + DETECTOR_WEIGHT * self._trust * np.sqrt(proposals.scores)) * np.exp(-SIZE_PENALTY * unlike**2)
        weights = np.concatenate((belief, np.full(len(places), 1 - PLACE_PENALTY * self._trust)))
        xyxy = np.vstack((proposals.xyxy, places))
        likeness = self._likeness(features, xyxy)
        scores = likeness * weights / (1 + DETECTOR_WEIGHT * self._trust)
        found = Boxes.of(features.window.clip(xyxy), np.arange(len(xyxy)) < len(proposals), scores)
        return found[(likeness >= self._floor) & features.owned.contains(found.centres_px) & (found.areas_px > 1)]


def _one_an_object(found: Boxes, labelled: Floats) -> Boxes:
    """Keep the best of boxes that overlap, and none that an object of the class is already labelled under."""
    every = Boxes.join((Boxes.of(labelled, 1), found[np.argsort(-found.scores)]))
    first, second, overlap = overlapping_pairs(every.xyxy, every.xyxy)
    a, b = every.xyxy[first], every.xyxy[second]
    within = intersection(a, b) / np.minimum(areas(a), areas(b))
    proposed: Ints = every.class_ids[first] & every.class_ids[second]
    same = np.where(proposed, (overlap > SAME_OBJECT_IOU) | (within > WITHIN_PROPOSAL), within > WITHIN_PLACE)
    same &= (first < second) & (second >= len(labelled))
    kept = np.ones(len(every), bool)
    for better, worse in zip(first[same].tolist(), second[same].tolist(), strict=True):
        kept[worse] &= not kept[better]
    return every[kept][len(labelled) :]


def search(folder: Path, model: Model, examples: Examples, *, progress: Progress) -> None:
    """Emit LookAlikes for each image, those with examples first."""
    with Project(folder, read_only=True) as project:
        maps = FeatureMaps(project.cache_folder, model, scale_for(Boxes.join(examples.wanted.values())))
        matcher = Matcher(project, maps, examples, progress)
        images = sorted(project.images.all(), key=lambda image: image.id not in examples.wanted)
        images = [image for image in images if not image.problem]
        done, total = 0, sum(image.bounds.area for image in images)
        for image in images:
            parts, start = [], done
            try:
                for features in maps.of(image):
                    parts.append(matcher.match(features))
                    progress.update("Finding similar", done := done + features.owned.area, total)
            except UnreadableImageError as error:
                progress.notice(f"Skipped {error}")
            done, labels = start + image.bounds.area, project.labels.on(image.id)
            found = _one_an_object(Boxes.join(parts), labels.xyxy[labels.class_ids == examples.class_id])
            progress.emit(LookAlikes(image.id, Detections(found.xyxy, found.scores[:, None])))
