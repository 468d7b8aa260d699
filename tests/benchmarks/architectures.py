"""Architectures trained for equal steps, with their size and speed.

accuracy  the ladder and the grafts on each data set, as mean ± standard deviation over seeds
speed     seconds to search a 9 MP photo on the CPU, with the weights that each starts from
"""

import argparse
import itertools
import json
import multiprocessing
import os
import shutil
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

HOME = tempfile.TemporaryDirectory()
os.environ.setdefault("SKYSIFT_HOME", HOME.name)
sys.path[0] = str(Path(__file__).parents[1])

from skysift.detection.detector import Detector  # noqa: E402
from skysift.evaluation.matching import MIN_SCORE  # noqa: E402
from skysift.evaluation.scoring import score  # noqa: E402
from skysift.formats.importing import import_labels  # noqa: E402
from skysift.imagery.reader import open_image  # noqa: E402
from skysift.imagery.source import Source  # noqa: E402
from skysift.models.architecture import bundled_architectures, load_architecture  # noqa: E402
from skysift.models.card import Card  # noqa: E402
from skysift.models.catalogue import DEFAULT_MODEL, Catalogue  # noqa: E402
from skysift.store.ground import Split  # noqa: E402
from skysift.store.project import Project  # noqa: E402
from skysift.training.launch import train  # noqa: E402
from skysift.training.recipe import Recipe, Settings  # noqa: E402
from support import DATA  # noqa: E402

DATA_SETS = {"hit-uav": ("train-60", "test-120", "Person\nCar\nBicycle"), "visdrone": ("train", "val", None)}
FIGURES = ("mAP50", "AP_small", "occlusion_recall")
SPEED_ROUNDS = 3


def make_project(work, data):
    *folders, classes = DATA_SETS[data]
    if classes_file := classes and work / "classes.txt":
        classes_file.write_text(classes)
    with Project(work / f"{data}.skysift", create=True) as project:
        for folder, split in zip(folders, (Split.TRAIN, Split.VALIDATION), strict=True):
            import_labels(project, DATA / data / folder, classes_file=classes_file, split=split)


def scored(project, model):
    """Through the exported graph, on the CPU."""
    detector, class_map = Detector(model, "onnxruntime", cores=1), project.classes.map_for(model.card)
    patches, found = project.ground.patches(Split.VALIDATION), []
    for patch in patches:
        with open_image(patch.image.source) as reader:
            found.append(detector.detect(reader, MIN_SCORE).boxes(MIN_SCORE, runners_up=True, class_map=class_map))
    return score(patches, found)


def run(work, data, name, settings):
    """A bundled model as it is, without settings. Only one process may write to a project, so each has a copy."""
    from skysift.training import judge

    judge.MOST_SCORING_S = 0  # the trainer's own scoring would be the same work twice
    copy, began_s = work / f"{data}-{name}-{settings and settings.seed}.skysift", time.perf_counter()
    with Project(shutil.copytree(work / f"{data}.skysift", copy)) as project:
        model = project.models.find(train(project, settings).model_id if settings else name)
        seconds, figures = time.perf_counter() - began_s, scored(project, model)
    shutil.rmtree(copy)
    print(copy.stem, f"{seconds:.0f} s", json.dumps(figures), file=sys.stderr, flush=True)
    return figures


def spread(values):
    if None in values:
        return "-"
    return f"{statistics.mean(values):.1f}" + (f" ± {statistics.stdev(values):.1f}" if len(values) > 1 else "")


def accuracy(work, options):
    recipe, runs = Recipe(batch=options.batch), {}
    for data in options.data:
        make_project(work, data)
    with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("spawn")) as pool:
        for seed, data, name in itertools.product(range(options.seeds), options.data, options.architectures):
            settings = Settings(architecture=name, steps=options.steps, seed=seed, recipe=recipe)
            runs.setdefault((data, name), []).append(pool.submit(run, work, data, name, settings))
        parents = {load_architecture(name).starts_from for name in options.architectures} - {None}
        for data, name in itertools.product(options.data, parents):
            runs[data, f"{name}, untuned"] = [pool.submit(run, work, data, name, None)]
    print("| Data | Architecture |", " | ".join(FIGURES), "|")
    for (data, name), futures in sorted(runs.items()):
        figures = (spread([future.result().get(figure) for future in futures]) for figure in FIGURES)
        print(f"| {data} | {name} |", " | ".join(figures), "|")


def speed(work, options):
    from skysift.networks.transfer import start_network
    from skysift.networks.weights import save_model

    classes, photo = Catalogue().find(DEFAULT_MODEL).card.classes, min((DATA / "brighton-beach").glob("*.JPG"))
    print("| Architecture | Parameters, M | GFLOPs | Seconds a photo |")
    for name in options.architectures:
        architecture = load_architecture(name)
        parent = architecture.starts_from and Catalogue().find(architecture.starts_from)
        network = start_network(architecture, classes, parent)
        for key, weight in network.named_parameters():
            if key not in network.inherited:
                weight.data += 1e-4  # so that no runtime can drop a block for being a no-op
        model = save_model(network, Card(name=name, architecture=name, classes=classes), work / name)
        detector, seconds = Detector(model, "onnxruntime"), []
        for _ in range(SPEED_ROUNDS):
            began_s = time.perf_counter()
            with open_image(Source(photo)) as reader:
                detector.detect(reader, 0.25, scale=1)
            seconds.append(time.perf_counter() - began_s)
        print(f"| {name} | {model.card.parameters / 1e6:.2f} | {model.card.gflops} | {min(seconds):.2f} |", flush=True)


if __name__ == "__main__":
    with_a_parent = [name for name in bundled_architectures() if load_architecture(name).starts_from]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", nargs="?", choices=("speed", "accuracy"), default="speed")
    parser.add_argument("--architectures", nargs="+", default=with_a_parent)
    parser.add_argument("--data", nargs="+", choices=DATA_SETS, default=list(DATA_SETS))
    for option, default in (("--steps", 200), ("--batch", 16), ("--seeds", 2), ("--jobs", 1)):
        parser.add_argument(option, type=int, default=default)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        {"speed": speed, "accuracy": accuracy}[arguments.part](Path(folder), arguments)
