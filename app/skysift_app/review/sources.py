"""What the Review page can show, and in which orders."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from skysift.assist.decks import Deck, DoubtDeck, LabelDeck, SuggestionDeck
from skysift.assist.similar import similar_id
from skysift.core.arrays import Floats, Ints
from skysift.core.progress import Progress
from skysift.models.card import Model
from skysift.store.project import Project


@dataclass(frozen=True, slots=True)
class Query:
    project: Project
    model: Model
    min_score: float
    by_object: bool


def _suggestions(query: Query, progress: Progress) -> Deck:
    objects = None
    if query.by_object:
        from skysift.geo.counting import sighting_groups  # slow to import

        objects = sighting_groups(query.project, query.model, query.min_score, progress=progress)
    return SuggestionDeck(query.project, [query.model.card.id], query.min_score, objects)


def _look_alikes(query: Query, _: Progress) -> Deck:
    return SuggestionDeck(query.project, [similar_id(known.id) for known in query.project.classes.all()], 0)


@dataclass(frozen=True, slots=True)
class Source:
    title: str
    load: Callable[[Query, Progress], Deck]
    verbs: tuple[str, str]
    """What accepting and rejecting do here."""
    empty_title: str
    empty_advice: str


SUGGESTIONS = Source(
    "Suggestions",
    _suggestions,
    ("Accept", "Reject"),
    "No suggestions are waiting",
    "The model's suggestions from every photo appear here. Lower the score to see less certain ones.",
)
LOOK_ALIKES = Source(
    "Look-alikes",
    _look_alikes,
    ("Accept", "Reject"),
    "No look-alikes are waiting",
    "Draw a box round a few objects of any class, even one that the model does not know. Then choose that class on "
    "the left and press Find similar.",
)
LABELS = Source(
    "Labels",
    lambda query, _: LabelDeck(query.project),
    ("Keep", "Delete"),
    "There are no labels yet",
    "Accept some suggestions or draw some boxes. A label of the wrong class stands out here among the others.",
)
DOUBTS = Source(
    "Doubtful labels",
    lambda query, progress: DoubtDeck(query.project, query.model, progress=progress),
    ("Mend", "Leave"),
    "No label looks doubtful",
    "Photos that are done are compared with what the model sees, for likely misses, wrong classes, duplicates and "
    "loose boxes.",
)
SOURCES = SUGGESTIONS, LOOK_ALIKES, LABELS, DOUBTS

BY_LIKENESS = "By likeness"
ORDERS: dict[str, Callable[[Deck], Floats | Ints]] = {
    "Surest first": lambda deck: -deck.boxes.scores,
    "Least sure first": lambda deck: deck.boxes.scores,
    BY_LIKENESS: lambda deck: -deck.boxes.scores,  # until the likeness has been measured
    "Largest first": lambda deck: -np.sqrt(deck.boxes.areas_px),
    "By photo": lambda deck: deck.image_ids,
}
