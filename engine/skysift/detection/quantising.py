"""Making an INT8 copy of a model, which is kept only if it proves faster and as accurate on the project's photos."""

import random
import statistics
import time
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from skysift.core.arrays import Pixels
from skysift.core.boxes import Boxes
from skysift.core.errors import InputError
from skysift.core.progress import Progress
from skysift.core.window import Window
from skysift.detection.detector import Detector
from skysift.detection.int8 import write_int8
from skysift.detection.scale import AutoScale
from skysift.detection.search import padded
from skysift.evaluation.matching import MIN_SCORE
from skysift.evaluation.scoring import score
from skysift.imagery.reader import open_image
from skysift.models.card import Card, Model
from skysift.store.ground import Patch, Split
from skysift.store.project import Project

MOST_PATCHES, CALIBRATION_PATCHES, CALIBRATION_SIDE_PX = 100, 16, 512
FEWEST_OBJECTS = 200
LEAST_SPEED_UP, MOST_POINTS_LOST = 1.1, 0.5


@dataclass(frozen=True, slots=True)
class Verdict:
    speed_up: float
    figure: str
    """AP_small, or mAP50_95 where the project has no small objects."""
    before: float
    after: float
    added: Model | None = None

    @property
    def pays(self) -> bool:
        return self.speed_up >= LEAST_SPEED_UP and self.before - self.after <= MOST_POINTS_LOST

    def __str__(self) -> str:
        measured = (
            f"{self.speed_up:.2f} times as fast here, with {self.figure} {self.after:.1f} against {self.before:.1f}"
        )
        if self.added:
            return f"Added {self.added.card.name}: it is {measured}."
        return (
            f"An INT8 copy is {measured}, so it was not kept. It must be {LEAST_SPEED_UP} times as fast and lose at "
            f"most {MOST_POINTS_LOST}."
        )


def quantise(project_folder: Path, model: Model, *, progress: Progress | None = None) -> Verdict:
    """Calibrates and judges on finished ground outside the validation set, which stays free to judge the result."""
    progress = progress or Progress()
    with Project(project_folder, read_only=True) as project, TemporaryDirectory() as folder:
        patches = [p for p in project.ground.patches() if p.split != Split.VALIDATION and not p.image.problem]
        patches = random.Random(0).sample(patches, min(len(patches), MOST_PATCHES))
        known = project.classes.map_for(model.card)
        patches = [replace(patch, class_ids=patch.class_ids.intersection(known.tolist())) for patch in patches]
        if sum(id_ in p.class_ids for p in patches for id_ in p.labels.class_ids.tolist()) < FEWEST_OBJECTS:
            raise InputError(
                f"To tell whether a faster copy of {model.card.name} loses accuracy, {project.name} needs "
                f"{FEWEST_OBJECTS} labels of its classes on finished photos outside the validation set."
            )
        changes = {
            "id": uuid.uuid4().hex,
            "name": f"{model.card.name}-int8",
            "parent": model.card.id,
            "created_at": None,
        }
        copy = Model(Path(folder), model.card.model_copy(update=changes))
        calibration = progress.track("Calibrating", patches[:CALIBRATION_PATCHES])
        write_int8(model.graph_path, copy.graph_path, _samples(model.card, calibration))

        detectors = Detector(model, progress=progress), Detector(copy, progress=progress)
        found, ratios = (list[Boxes](), list[Boxes]()), []
        for patch in progress.track("Measuring", patches):
            scale, seconds = _scale(model.card, patch), []
            with open_image(patch.image.source) as reader:
                reader.read(Window(0, 0, 1, 1), scale)  # so that neither pays for decoding
                for detector, boxes in zip(detectors, found, strict=True):
                    began_s = time.perf_counter()
                    seen = detector.detect(reader, MIN_SCORE, scale=scale, window=patch.window)
                    seconds.append(time.perf_counter() - began_s)
                    boxes.append(seen.boxes(MIN_SCORE, runners_up=True, class_map=known))
            ratios.append(seconds[0] / seconds[1])
        verdict = _judged(statistics.median(ratios), patches, *found)
        return replace(verdict, added=project.models.add(copy)) if verdict.pays else verdict


def quantise_and_tell(project_folder: Path, model: Model, *, progress: Progress) -> str:
    """For the window, whose process may not import this module to receive a Verdict."""
    return str(quantise(project_folder, model, progress=progress))


def _scale(card: Card, patch: Patch) -> float:
    return AutoScale.of(card).for_image(patch.image.camera, patch.image.bounds)


def _samples(card: Card, patches: Iterator[Patch]) -> Iterator[Pixels]:
    """A piece of each, round one of its objects."""
    for patch in patches:
        scale, objects = _scale(card, patch), patch.labels.objects
        x, y = objects.centres_px[0].astype(int).tolist() if len(objects) else patch.window.xyxy[:2]
        side = min(CALIBRATION_SIDE_PX, card.max_tile_px or CALIBRATION_SIDE_PX)
        window = Window(x, y, x, y).grown(int(side / 2 / scale)) & patch.image.bounds
        with open_image(patch.image.source) as reader:
            yield padded(reader.read(window, scale))


def _judged(speed_up: float, patches: Sequence[Patch], original: list[Boxes], copy: list[Boxes]) -> Verdict:
    before, after = score(patches, original), score(patches, copy)
    figure = "AP_small" if before["AP_small"] is not None else "mAP50_95"
    return Verdict(speed_up, figure, before[figure] or 0, after[figure] or 0)
