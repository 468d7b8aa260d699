"""What models see on finished ground, kept in the project's cache by model, image and settings."""

import hashlib
import itertools
import time
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np

from skysift.core.boxes import Detections
from skysift.core.cache import recall
from skysift.core.errors import UnreadableImageError
from skysift.core.files import replacing
from skysift.core.progress import Progress
from skysift.core.window import Window
from skysift.detection.backlog import auto_scale
from skysift.evaluation.matching import MIN_SCORE
from skysift.imagery.reader import open_image
from skysift.imagery.source import Source
from skysift.models.card import Model
from skysift.store.ground import Patch
from skysift.store.project import Project

MARGIN_PX = 128
"""A rectangle is searched with ground round it, so that objects on its edge are seen whole."""


@dataclass(frozen=True, slots=True)
class Prediction:
    found: Detections
    seconds_per_megapixel: float


@dataclass(frozen=True, slots=True)
class Request:
    """One model on one patch. `file` is named for everything that the result depends on."""

    model: Model
    source: Source
    window: Window
    scale: float
    file: Path

    def cached(self) -> Prediction | None:
        if stored := recall(self.file):
            return Prediction(Detections(stored["xyxy"], stored["scores"]), float(stored["speed"]))
        self.file.unlink(missing_ok=True)  # so that it is detected again
        return None

    def store(self, prediction: Prediction) -> None:
        found = prediction.found
        with replacing(self.file) as draft:
            np.savez(draft, xyxy=found.xyxy, scores=found.class_scores, speed=prediction.seconds_per_megapixel)


def predictions_folder(project: Project, model: Model) -> Path:
    return project.cache_folder / "predictions" / model.card.id


def requests_for(project: Project, model: Model, patches: Sequence[Patch]) -> list[Request]:
    with model.graph_path.open("rb") as graph:
        settings = (hashlib.file_digest(graph, "sha1").hexdigest(), model.suppression, MIN_SCORE, version("skysift"))
    requests, folder, rule = [], predictions_folder(project, model), auto_scale(project, model)
    for patch in patches:
        image, scale = patch.image, rule.for_image(patch.image.camera, patch.image.bounds)
        window = patch.window.grown(round(MARGIN_PX / scale)) & image.bounds
        key = hashlib.sha1(repr((settings, image.fingerprint, image.source.bands, window, scale)).encode())
        requests.append(Request(model, image.source, window, scale, folder / f"{key.hexdigest()}.npz"))
    return requests


def missing_requests(project: Project, models: Sequence[Model], patches: Sequence[Patch]) -> list[Request]:
    wanted = {request.file: request for model in models for request in requests_for(project, model, patches)}
    return [request for file, request in wanted.items() if not file.exists()]


def predict(requests: Sequence[Request], *, progress: Progress | None = None) -> None:
    """Run the models in this process. An unreadable image is named and passed over."""
    from skysift.detection.detector import Detector

    progress, problems = progress or Progress(), set[str]()
    for model, own in itertools.groupby(requests, lambda request: request.model):
        detector = Detector(model, progress=progress)
        for request in progress.track(f"Running {model.card.name}", list(own)):
            began_s = time.perf_counter()
            try:
                with open_image(request.source) as reader:
                    found = detector.detect(reader, MIN_SCORE, scale=request.scale, window=request.window)
            except UnreadableImageError as error:
                if str(error) not in problems:
                    progress.notice(f"Skipped {error}")
                problems.add(str(error))
            else:
                request.store(Prediction(found, (time.perf_counter() - began_s) / request.window.area * 1e6))
