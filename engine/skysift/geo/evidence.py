"""What a project holds that bears on a count, read once for all its flights."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from skysift.core.boxes import Boxes
from skysift.core.window import Window
from skysift.models.card import Model
from skysift.store.classes import UNMAPPED
from skysift.store.project import Project
from skysift.store.survey import SurveyEdits


@dataclass(frozen=True, slots=True, eq=False)
class Evidence:
    """Dictionaries are by image id."""

    labels: dict[int, Boxes]
    suggestions: dict[int, Boxes]
    """Undecided ones at or above the score, outside finished ground. Empty in a count of labels alone."""
    finished: dict[int, list[Window]]
    searched: set[int]
    identities: dict[int, Boxes]
    late_classes: dict[int, frozenset[int]]
    """Classes that were added after some of the image was finished."""
    with_suggestions: bool
    families: dict[int, int]
    """One id for classes that the model's card says are kinds of one thing, such as car and van."""


def _families(project: Project, model: Model) -> dict[int, int]:
    class_ids = dict(zip(model.card.classes, project.classes.map_for(model.card).tolist(), strict=True))
    families = dict[int, int]()
    for names in sorted(model.card.aliases.values(), key=len):
        kinds = [class_ids[name] for name in names if class_ids.get(name, UNMAPPED) != UNMAPPED]
        families |= dict.fromkeys(kinds, min(kinds, default=0))
    return families


def gather_evidence(project: Project, model: Model, min_score: float | None) -> Evidence:
    finished, late = defaultdict[int, list[Window]](list), dict[int, frozenset[int]]()
    class_ids = frozenset(known.id for known in project.classes.all())
    suggestions = {} if min_score is None else project.suggestions.by_image(model.card.id, min_score)
    for patch in project.ground.patches():
        image_id = patch.image.id
        finished[image_id].append(patch.window)
        # The newest word on the whole image stands for all of it.
        before = frozenset() if patch.is_whole else late.get(image_id, frozenset())
        late[image_id] = before | class_ids - patch.class_ids
        if boxes := suggestions.get(image_id):
            settled = patch.window.contains(boxes.centres_px) & np.isin(boxes.class_ids, list(patch.class_ids))
            suggestions[image_id] = boxes[~settled]
    return Evidence(
        project.labels.by_image(),
        suggestions,
        dict(finished),
        set(project.suggestions.searches(model.card.id)),
        SurveyEdits(project.database).identities(),
        late,
        min_score is not None,
        _families(project, model),
    )
