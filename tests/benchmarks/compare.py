"""Seconds to compare two models from cached predictions, through the API, the command and the window.

With ../shared, also how far the figures are from those of reference/score.py on the same predictions.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

HOME = tempfile.TemporaryDirectory()
os.environ.setdefault("SKYSIFT_HOME", HOME.name)
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
sys.path[0] = str(Path(__file__).parents[1])

import numpy as np  # noqa: E402

from judging import add_unseen_images, cache_predictions, finish, guessed, scattered, seen  # noqa: E402
from skysift.evaluation.comparison import compare  # noqa: E402
from skysift.store.project import Project  # noqa: E402
from support import skysift  # noqa: E402

MODELS = ("yolo11n", "yolo11n-saa-p2")
CASES = {
    "50 photos, 1,000 boxes": (50, 20, 10),
    "1,000 photos, 100,000 boxes": (1000, 100, 10),
    "50 colonies of 2,000 birds": (50, 2000, 1),
}
CLUTTER_PER_OBJECT = 6
"""About what the bundled models give on VisDrone from a score of 0.01 up."""


def make_project(folder, photos, objects, classes):
    rng = np.random.default_rng(0)
    with Project(folder, create=True) as project:
        models = list(map(project.models.find, MODELS))
        class_ids = [project.classes.add(name) for name in models[0].card.classes[:classes]]
        ids = add_unseen_images(project, [f"{number // 10}_{number}.jpg" for number in range(photos)])
        finish(project, {id_: scattered(rng, objects, class_ids) for id_ in ids})
        project.set_setting("detect automatically", False)
        for model, skill in zip(models, (0.7, 0.8), strict=True):

            def predict(patch, skill=skill):
                boxes = guessed(rng, patch.labels, skill, CLUTTER_PER_OBJECT * objects)
                return seen(boxes.xyxy, boxes.scores, boxes.class_ids - class_ids[0])

            cache_predictions(project, model, predict)
        return project.folder


def seconds(job):
    began_s = time.perf_counter()
    job()
    return time.perf_counter() - began_s


def through_api(folder):
    with Project(folder, read_only=True) as project:
        return seconds(lambda: compare(project, list(map(project.models.find, MODELS))))


def main():
    print(f"{'':30}{'API':>8}{'command':>9}")
    for name, case in CASES.items():
        folder = make_project(Path(HOME.name, name), *case)
        command_s = seconds(lambda folder=folder: skysift("compare", folder, *MODELS, "--json"))
        print(f"{name:30}{through_api(folder):7.1f}s{command_s:8.1f}s")


if __name__ == "__main__":
    main()
