"""Made-up ground and predictions with known answers, for the tests and the benchmark of comparing."""

import numpy as np

from skysift.core.boxes import Boxes, Detections
from skysift.evaluation.predictions import Prediction, requests_for
from skysift.imagery.camera import Camera
from skysift.imagery.discovery import ImageFacts
from skysift.store.ground import Split

CAR, BUS = 3, 8
"""Places among the bundled models' classes."""


def add_unseen_images(project, names, width=2000, height=1500, cameras=None):
    """Images that exist only in the project's tables, for tests that read no pixels."""
    root = project.folder.parent
    facts = [
        ImageFacts(root / name, width, height, f"print of {name}", camera or Camera(), None)
        for name, camera in zip(names, cameras or [None] * len(names), strict=True)
    ]
    return project.images.add(root, facts)


def finish(project, labels, split=Split.VALIDATION):
    """Label images, given by id, and put them in one split."""
    with project.edit("Label"):
        for image_id, boxes in labels.items():
            project.labels.add(image_id, boxes)
        project.ground.mark_done(list(labels))
        project.ground.set_splits(dict.fromkeys(labels, split) if split else {})


def seen(xyxy, scores, model_classes=CAR):
    boxes = Boxes.of(xyxy, model_classes, scores)
    class_scores = np.zeros((len(boxes), 10), np.float32)
    class_scores[np.arange(len(boxes)), boxes.class_ids] = boxes.scores
    return Detections(boxes.xyxy, class_scores)


def cache_predictions(project, model, predict):
    """Stand `predict(patch)` in for the model on the validation set."""
    patches = project.ground.patches(Split.VALIDATION)
    for patch, request in zip(patches, requests_for(project, model, patches), strict=True):
        request.store(Prediction(predict(patch), 0.1))


def scattered(rng, count, class_ids, width=2000, height=1500):
    sizes = np.exp(rng.normal(3.2, 0.7, (count, 1))) * rng.uniform(0.7, 1.4, (count, 2))
    corners = rng.uniform(0, 1, (count, 2)) * (np.array([width, height]) - sizes).clip(0)
    return Boxes.of(
        np.hstack((corners, corners + sizes)), rng.choice(class_ids, count), occlusion=rng.integers(3, size=count)
    )


def guessed(rng, labels, skill, clutter):
    """Boxes near some of the labels, some twice, and `clutter` more at random. Class ids are the labels'."""
    found = labels[rng.random(len(labels)) < skill]
    found = Boxes.join([found, found[rng.random(len(found)) < 0.3]])
    moved = found.xyxy + rng.normal(0, 0.06, (len(found), 4)) * np.tile(found.sizes_px, 2)
    noise = scattered(rng, clutter, labels.class_ids)
    scores = np.concatenate((rng.beta(3, 2, len(found)), rng.beta(1, 12, clutter))).clip(0.01)
    return Boxes.of(np.vstack((moved, noise.xyxy)), np.concatenate((found.class_ids, noise.class_ids)), scores)
