"""Detecting in many images, on this machine or on a cluster."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from skysift.core.boxes import Detections
from skysift.core.errors import InputError, UnreadableImageError
from skysift.core.progress import Progress
from skysift.core.window import Window
from skysift.detection.backlog import Backlog
from skysift.detection.detector import Detector
from skysift.detection.events import Answer, Detected, Request
from skysift.detection.scale import AutoScale
from skysift.imagery.discovery import find_images
from skysift.imagery.reader import open_image
from skysift.imagery.source import Source
from skysift.imagery.tags import read_camera
from skysift.models.card import Model
from skysift.store.project import Project
from skysift.store.suggestions import STORED_MIN_SCORE


@dataclass(frozen=True, slots=True)
class Settings:
    scale: float | None = None
    """By default each image gets its automatic scale."""
    backend: str | None = None
    """By default the fastest."""
    cluster: str | None = None
    """The address of a Dask scheduler."""


AUTOMATIC = Settings()


def detect_files(
    path: Path | str,
    model: Model,
    min_score: float,
    settings: Settings = AUTOMATIC,
    *,
    progress: Progress | None = None,
) -> Iterator[tuple[Path, Window, Detections]]:
    """Each readable image at or under `path`, with its bounds and what the model saw."""
    progress, auto, requests = progress or Progress(), AutoScale.of(model.card), list[Request]()
    for file in find_images(Path(path)):
        try:
            with open_image(file) as reader:
                bounds = reader.bounds
        except UnreadableImageError as error:
            progress.notice(f"Skipped {error}")
        else:
            scale = settings.scale or _scale(auto, file, bounds)
            requests.append(Request(len(requests), Source(file.absolute()), bounds, scale))
    for answer in _answers(requests, model, min_score, settings, progress):
        if isinstance(answer, Detected):
            yield answer.request.source.path, answer.request.bounds, answer.found
        else:
            progress.notice(f"Skipped {answer.problem}")


def _scale(auto: AutoScale, file: Path, bounds: Window) -> float:
    if not auto.follows_ground:
        return auto.pixel_scale
    return auto.for_image(read_camera(file, bounds.width, bounds.height), bounds)


def detect_project(
    project: Project,
    model: Model,
    min_score: float = STORED_MIN_SCORE,
    settings: Settings = AUTOMATIC,
    *,
    progress: Progress | None = None,
) -> None:
    """Store suggestions, down to `min_score` at least, for every image that the model has not searched so."""
    progress, backlog = progress or Progress(), Backlog(project, model, min_score, settings.scale)
    project.classes.link(model.card, adopt=True)
    requests = [backlog.request(image) for image in project.images.all(backlog.unsearched(project.images.ids()))]
    with closing(_answers(requests, model, backlog.min_score, settings, progress)) as answers:
        for answer in answers:
            backlog.keep(answer, progress)


def _answers(
    requests: Sequence[Request],
    model: Model,
    min_score: float,
    settings: Settings,
    progress: Progress,
) -> Generator[Answer]:
    if not requests:
        return
    if settings.cluster:
        try:
            from skysift.detection.cluster import answer_on_cluster
        except ModuleNotFoundError as error:
            raise InputError(
                "Detecting on a cluster needs Dask: in Skysift's folder, run pip install '.[cluster]'"
            ) from error
        answers = answer_on_cluster(settings.cluster, requests, model, min_score, settings.backend, progress)
    else:
        answers = Detector(model, settings.backend, progress=progress).answer_all(requests, min_score, progress)
    with closing(answers):
        for _ in progress.track("Detecting", requests):
            yield next(answers)
