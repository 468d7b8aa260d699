"""Detecting first, for the commands that are asked for suggestions."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from skysift.core.progress import Progress
    from skysift.models.card import Model
    from skysift.store.project import Project


def detect_if_never_run(project: Project, model: Model, min_score: float, progress: Progress) -> None:
    """A search that was begun is used as it stands, and is called partial, just as on the Map page."""
    from skysift.store.project import Project

    searches = project.suggestions.searches(model.card.id)
    if not searches or any(search.min_score > min_score for search in searches.values()):
        from skysift.detection.batch import detect_project

        progress.notice(
            f"{model.card.name} has not searched this project down to score {min_score:g}. Detecting first."
        )
        with Project(project.folder) as writable:
            detect_project(writable, model, min_score, progress=progress)
    elif left := sum(image.id not in searches and not image.problem for image in project.images.all()):
        progress.notice(f"Not yet searched: {left:,} of the photos. To search them, run skysift detect on the project.")
