"""How much of what is there a model finds, for those who count with it."""

from functools import cache

import numpy as np

from skysift.evaluation.matching import match_shown
from skysift.evaluation.predictions import requests_for
from skysift.evaluation.scoring import FEWEST_OBJECTS, tally
from skysift.evaluation.truth import Truth
from skysift.models.card import Model
from skysift.store.ground import Split
from skysift.store.project import Project


def validation_recall(project: Project, model: Model, threshold: float) -> float | None:
    """The share of validation objects, of the classes that the model knows, that it finds. It never runs the model.

    None where the model has not been run on enough validation ground that it was not trained on.
    """
    trained_on, searches = set(model.card.training_fingerprints), project.suggestions.searches(model.card.id)
    patches = [
        patch
        for patch in project.ground.patches(Split.VALIDATION)
        if patch.image.fingerprint not in trained_on or not patch.is_whole
    ]
    class_map, searched, shown = project.classes.map_for(model.card), [], []
    suggested = cache(lambda image_id: project.suggestions.detections(image_id, model.card))
    for patch, request in zip(patches, requests_for(project, model, patches), strict=True):
        if prediction := request.cached():
            found = prediction.found
        elif patch.image.id in searches and searches[patch.image.id].min_score <= threshold:
            found = suggested(patch.image.id)
        else:
            continue
        searched.append(patch)
        shown.append(found[patch.window.touches(found.xyxy)].boxes(threshold, class_map=class_map))
    (hits,), _, objects = tally(match_shown(Truth(searched), shown), class_map.tolist(), np.array([threshold]))
    return float(hits / objects) if objects >= FEWEST_OBJECTS else None
