"""Find similar: suggestions for a class from a few of its labels, with no training."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

from skysift.core.boxes import Boxes, Detections
from skysift.core.errors import InputError
from skysift.core.progress import Progress
from skysift.jobs.relay import events_of
from skysift.models.card import Card, Model
from skysift.store import review
from skysift.store.labels import by_image
from skysift.store.project import Project
from skysift.store.suggestions import Search

MOST_EXAMPLES, MOST_REJECTIONS = 60, 120


@dataclass(frozen=True, slots=True, eq=False)
class Examples:
    """Boxes by image id."""

    class_id: int
    wanted: dict[int, Boxes]
    unwanted: dict[int, Boxes]


@dataclass(frozen=True, slots=True, eq=False)
class LookAlikes:
    image_id: int
    found: Detections


def similar_id(class_id: int) -> str:
    """A class's look-alikes are stored as the suggestions of a model with this id."""
    return f"similar-{class_id}"


def find_similar(
    project: Project,
    class_id: int,
    label_ids: ArrayLike | None = None,
    model: Model | None = None,
    *,
    progress: Progress | None = None,
) -> int:
    """Replace a class's look-alikes, and return how many were found. A search that is stopped keeps what it has.

    The examples are the given labels, or else the class's newest. Its newest rejections count against a likeness.
    """
    name = next((known.name for known in project.classes.all() if known.id == class_id), None)
    image_ids, wanted = review.labels_of(project.database, class_id=class_id, ids=label_ids, newest=MOST_EXAMPLES)
    if name is None or not len(wanted):
        raise InputError("Find similar needs examples. Draw a box round a few objects of the class first.")
    unwanted = review.newest_rejections(project.database, class_id, MOST_REJECTIONS)
    examples = Examples(class_id, by_image(image_ids, wanted), by_image(*unwanted))
    card = Card(id=similar_id(class_id), name=f"Like {name}", architecture="", classes=[name])
    project.suggestions.forget(model_id=card.id)
    project.classes.link(card)
    arguments, count = (project.folder, model or project.default_model, examples), 0
    for event in events_of("skysift.assist.similar_search:search", *arguments, progress=progress or Progress()):
        if isinstance(event, LookAlikes) and len(event.found):
            project.suggestions.store(event.image_id, card, event.found, Search(0.0, 1.0))
            count += len(event.found)
    return count
