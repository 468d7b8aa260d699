"""Seconds to compare two models from cached predictions, through the API, the command and the window.

With --reference: the figures on VisDrone, beside those that ../shared/reference/score.py gives `skysift detect`.
With --chance: how often two models of equal skill get a verdict.
"""

import json
import os
import runpy
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

HOME = tempfile.TemporaryDirectory()
os.environ.setdefault("SKYSIFT_HOME", HOME.name)
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
sys.path[0] = str(Path(__file__).parents[1])

import numpy as np  # noqa: E402

from judging import add_unseen_images, cache_predictions, finish, guessed, scattered, seen  # noqa: E402
from skysift.evaluation.comparison import Outcome, compare  # noqa: E402
from skysift.store.project import Project  # noqa: E402
from support import DATA, SHARED, skysift  # noqa: E402

MODELS = ("yolo11n", "yolo11n-saa-p2")
CASES = {
    "50 photos, 1,000 boxes": (50, 20, 10),
    "1,000 photos, 100,000 boxes": (1000, 100, 10),
    "50 colonies of 2,000 birds": (50, 2000, 1),
}
CLUTTER_PER_OBJECT = 6
"""About what the bundled models give on VisDrone from a score of 0.01 up."""


def imitate(rng, skill, clutter, patch):
    boxes = guessed(rng, patch.labels, skill, clutter)
    return seen(boxes.xyxy, boxes.scores, boxes.class_ids - min(patch.class_ids))


def make_project(folder, photos, objects, classes):
    rng = np.random.default_rng(0)
    with Project(folder, create=True) as project:
        models = list(map(project.models.find, MODELS))
        class_ids = [project.classes.add(name) for name in models[0].card.classes[:classes]]
        ids = add_unseen_images(project, [f"{number // 10}_{number}.jpg" for number in range(photos)])
        finish(project, {id_: scattered(rng, objects, class_ids) for id_ in ids})
        for model, skill in zip(models, (0.7, 0.8), strict=True):
            cache_predictions(project, model, partial(imitate, rng, skill, CLUTTER_PER_OBJECT * objects))
        return project.folder


def seconds(job):
    began_s = time.perf_counter()
    job()
    return time.perf_counter() - began_s


def through_api(folder):
    with Project(folder, read_only=True) as project:
        return seconds(lambda: compare(project, list(map(project.models.find, MODELS))))


def through_window(folder):
    """Seconds until the verdict is on screen, and the main thread's longest stall meanwhile, in ms."""
    from driving import open_page
    from scale_measures import wait
    from skysift_app.shell.main_window import MainWindow

    def is_shown():
        page = window.workspace.pages.get("compare")
        return page and page.comparer.result and page.tab and not page.tab.busy

    window = MainWindow()
    window.show()
    open_page(window, folder).session.detection.cancel()
    began_s = time.perf_counter()
    window.workspace.show_page("compare")
    held_ms = wait(is_shown)
    took_s = time.perf_counter() - began_s
    window.close()
    return took_s, held_ms


def against_reference():
    folder, project = DATA / "visdrone" / "val", Path(HOME.name, "visdrone")
    reference = runpy.run_path(str(SHARED / "reference" / "score.py"))["score"]
    skysift("import", project, folder, "--split", "validation")
    ours = json.loads(skysift("compare", project, *MODELS, "--json").stdout)
    for model in MODELS:
        out = Path(HOME.name, "detections.json")
        skysift("detect", folder / "images", "--model", model, "--min-score", 0.01, "--runners-up", "--out", out)
        for figure, value in reference(folder, json.loads(out.read_text())).items():
            print(f"{model:16}{figure:18}{ours['models'][model][figure]:7.2f}   score.py {value:.2f}")
    print(ours["verdict"])


def chance_verdicts(runs=200):
    """Two models of equal skill should be called better or worse at most one time in twenty."""
    folder, rng, decided = make_project(Path(HOME.name, "chance"), 12, 20, 1), np.random.default_rng(1), 0
    with Project(folder) as project:
        models = list(map(project.models.find, MODELS))
        for _ in range(runs):
            for model in models:
                cache_predictions(project, model, partial(imitate, rng, 0.7, 20))
            decided += compare(project, models).differences[0].outcome != Outcome.UNCLEAR
    print(f"{decided} of {runs} comparisons of equal models on 12 photos gave a verdict")


def main():
    from skysift_app.shell.application import create_application

    _application = create_application()
    print(f"{'':30}{'API':>8}{'command':>9}{'window':>9}{'longest stall':>15}")
    for name, case in CASES.items():
        folder = make_project(Path(HOME.name, name), *case)
        command_s = seconds(lambda folder=folder: skysift("compare", folder, *MODELS, "--json"))
        window_s, held_ms = through_window(folder)
        print(f"{name:30}{through_api(folder):7.1f}s{command_s:8.1f}s{window_s:8.1f}s{held_ms:12.0f} ms")


if __name__ == "__main__":
    {"": main, "--reference": against_reference, "--chance": chance_verdicts}["".join(sys.argv[1:])]()
