"""Detecting in many images, in this process."""

from collections.abc import Iterator
from pathlib import Path

from skysift.core.boxes import Detections
from skysift.core.errors import UnreadableImageError
from skysift.core.progress import Progress
from skysift.detection.detector import Detector
from skysift.imagery.discovery import find_images
from skysift.imagery.reader import open_image
from skysift.models.card import Model
from skysift.store.project import Project
from skysift.store.suggestions import STORED_MIN_SCORE, Search


def detect_files(
    path: Path, model: Model, min_score: float, *, scale: float | None = None, progress: Progress | None = None
) -> Iterator[tuple[Path, tuple[int, int], Detections]]:
    """Each readable image at or under `path`, with its width and height and what the model saw."""
    progress, detector = progress or Progress(), Detector(model)
    for file in progress.track("Detecting", list(find_images(path))):
        try:
            with open_image(file) as reader:
                yield file, reader.bounds.size_at(1), detector.detect(reader, min_score, scale=scale)
        except UnreadableImageError as error:
            progress.notice(f"Skipped {error}")


def detect_project(
    project: Project, model: Model, min_score: float = STORED_MIN_SCORE, *, progress: Progress | None = None
) -> None:
    """Store suggestions for every image that the model has not searched down to `min_score`."""
    progress, detector = progress or Progress(), Detector(model)
    search = Search(min(min_score, STORED_MIN_SCORE), model.card.pixel_scale)
    project.classes.link(model.card, adopt=True)
    searched = {
        id_ for id_, old in project.suggestions.searches(model.card.id).items() if old.min_score <= search.min_score
    }
    for image in progress.track("Detecting", [image for image in project.images.all() if image.id not in searched]):
        try:
            with open_image(image.source) as reader:
                project.suggestions.store(image.id, model.card, detector.detect(reader, search.min_score), search)
        except UnreadableImageError as error:
            project.images.set_problem(image.id, str(error))
            progress.notice(f"Skipped {error}")
