"""Detecting in a project, a folder or an image, and giving an account of it."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from skysift.core.boxes import Boxes
from skysift.core.errors import InputError
from skysift.core.progress import Progress
from skysift.core.window import Window
from skysift.core.wording import some
from skysift.detection.batch import Settings, detect_files, detect_project
from skysift.formats.coco import write_coco
from skysift.formats.naming import relative_names
from skysift.formats.outgoing import Picture
from skysift.models.catalogue import DEFAULT_MODEL, Catalogue
from skysift.store.project import Project, is_project

# Below this nearly every cell of the image is a candidate.
LOWEST_SCORE = 0.001


@dataclass(frozen=True, slots=True)
class Report:
    classes: list[str]
    images: list[tuple[Path, Window, Boxes]]
    """Class ids are places in `classes`."""

    def write(self, path: Path) -> None:
        names = relative_names([file for file, _, _ in self.images])
        pictures = [Picture(name, bounds, boxes) for name, (_, bounds, boxes) in zip(names, self.images, strict=True)]
        write_coco(path, self.classes, pictures, scored=True)

    def summary(self) -> str:
        counts = Counter(id_ for _, _, boxes in self.images for id_ in boxes.class_ids.tolist())
        by_class = "".join(f"\n{count:>9,}  {self.classes[id_]}" for id_, count in counts.most_common())
        return f"{some(counts.total(), 'box', 'boxes')} in {some(len(self.images), 'image')}{by_class}"


def report_on(
    source: Path, model: str | None, min_score: float | None, runners_up: bool, settings: Settings, progress: Progress
) -> Report:
    """A project keeps what is found, and is reported in its own classes; other imagery in the model's."""
    min_score = None if min_score is None else max(min_score, LOWEST_SCORE)
    if is_project(source):
        with Project(source) as project:
            if source.exists() and not source.resolve().is_relative_to(project.folder):
                progress.notice(f"Searching {project.folder.name}, not what is in {source}. Add any new photos first.")
            return _on_project(project, model, min_score, runners_up, settings, progress)
    chosen = Catalogue().find(model or DEFAULT_MODEL)
    min_score = min_score or chosen.card.threshold
    images = [
        (file, bounds, found.boxes(min_score, runners_up=runners_up))
        for file, bounds, found in detect_files(source, chosen, min_score, settings, progress=progress)
    ]
    if not images:
        raise InputError(f"{source} holds no JPEG, PNG, WebP, BMP or TIFF image that can be read")
    return Report(chosen.card.classes, images)


def _on_project(
    project: Project,
    model: str | None,
    min_score: float | None,
    runners_up: bool,
    settings: Settings,
    progress: Progress,
) -> Report:
    chosen = project.model(model)
    min_score = min_score or max(project.threshold(chosen), LOWEST_SCORE)
    detect_project(project, chosen, min_score, settings, progress=progress)
    classes, searched = project.classes.all(), project.suggestions.searches(chosen.card.id)
    places = {known.id: place for place, known in enumerate(classes)}
    class_map = np.array([places.get(id_, -1) for id_ in project.classes.map_for(chosen.card).tolist()])
    if (class_map < 0).all():
        progress.notice(f"None of the project's classes is one that {chosen.card.name} knows, so it suggests nothing.")
    images = []
    for image in project.images.all(list(searched)):
        found = project.suggestions.detections(image.id, chosen.card)
        images.append((image.path, image.bounds, found.boxes(min_score, runners_up=runners_up, class_map=class_map)))
    return Report([known.name for known in classes], images)
