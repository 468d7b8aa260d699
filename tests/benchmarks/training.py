"""Fine-tuning beside Ultralytics, from the same weights, on thermal frames or on large new objects.

    python tests/benchmarks/training.py [--rows skysift defaults tuned] [--seconds 30 100] [--peer-seconds 300]
    python tests/benchmarks/training.py --set large
    python tests/benchmarks/training.py --rows gpu

Skysift's seconds are the whole command; the peer's are its training steps alone. Row `gpu` gives chips a second at
640 px on ../shared/data/visdrone/train.
"""

import argparse
import contextlib
import multiprocessing
import os
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
os.environ.setdefault("SKYSIFT_HOME", tempfile.mkdtemp(prefix="skysift-benchmark-"))

import large_objects
import yaml

from skysift.core.progress import Progress
from skysift.evaluation.comparison import compare
from skysift.formats.exporting import export_labels
from skysift.formats.importing import import_labels
from skysift.store.ground import Split
from skysift.store.project import Project
from skysift.training.launch import prepare
from skysift.training.recipe import Recipe, Settings
from support import DATA, skysift

RATE_SECONDS, WARM_STEPS = 10, 50


def run_peer(function, tuning, data, classes, folder, seconds):
    import training_peer

    with contextlib.redirect_stdout(sys.stderr):
        options = getattr(training_peer, tuning) if tuning else {}
        return getattr(training_peer, function)(data, classes, folder, seconds, options)


def apart(function, *arguments):
    """In a process of its own, so that neither trainer's settings touch the other."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def yolo_dataset(project, folder, repeats=1):
    """The training labels as Ultralytics reads them. Repeats make epochs so long that their starts cost nothing."""
    export_labels(project, folder, "yolo")
    names = {patch.image.path.name for patch in project.ground.patches(Split.TRAIN)}
    images = [f"{path}\n" for path in sorted(folder.rglob("*.jpg")) if path.name in names]
    assert len(images) == len(names)
    (folder / "train.list.txt").write_text("".join(images * repeats))
    (folder / "val.list.txt").write_text(images[0])
    classes = [known.name for known in project.classes.all()]
    lists = {"path": str(folder), "train": "train.list.txt", "val": "val.list.txt", "names": classes}
    (folder / "peer.yaml").write_text(yaml.safe_dump(lists))
    return folder / "peer.yaml", classes


def thermal(_):
    return ["Person", "Car", "Bicycle"], DATA / "hit-uav/train-60", DATA / "hit-uav/test-120"


def large(work):
    return large_objects.CLASSES, *(large_objects.write_set(work / str(half), 60 << half, 0, half) for half in (0, 1))


SETS = {"thermal": thermal, "large": large}


def accuracy(work, options):
    classes, *folders = SETS[options.set](work)
    (work / "classes.txt").write_text("\n".join(classes))
    path, rows = work / "set.skysift", []
    with Project(path, create=True) as project:
        for folder, split in zip(folders, (Split.TRAIN, Split.VALIDATION), strict=True):
            import_labels(project, folder, classes_file=work / "classes.txt", split=split)
        data = yolo_dataset(project, work / "yolo")
    for seconds in options.seconds * ("skysift" in options.rows):
        name, began = f"skysift-{seconds:g}", time.perf_counter()
        said = skysift(
            "train", path, "--minutes", seconds / 60, "--name", name, "--device", "cpu", "--seed", options.seed
        )
        peak_gb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
        steps = said.stdout.split(" in ")[1].split(".")[0]
        rows.append((f"Skysift, {seconds:g} s ({steps}, {peak_gb:.1f} GB)", time.perf_counter() - began, name))
    for name, tuning in (("defaults", None), ("tuned", "CPU_TUNING")):
        if name in options.rows:
            began = time.perf_counter()
            folder = apart(run_peer, "fine_tune", tuning, *data, work / name, options.peer_seconds)
            rows.append((f"Ultralytics, {name}, {options.peer_seconds:g} s", time.perf_counter() - began, folder))
    print(f"{'Trainer':40} {'wall s':>7} {'mAP50':>7} {'mAP50-95':>9}")
    with Project(path) as project:
        for title, took, model in rows:
            (evaluation,) = compare(project, [project.models.find(model)]).evaluations
            figures = evaluation.figures(evaluation.class_ids)
            print(f"{title:40} {took:7.0f} {figures['mAP50']:7.1f} {figures['mAP50_95']:9.1f}")


def chips_a_second(job):
    from skysift.training.hardware import claim_hardware
    from skysift.training.trainer import Trainer

    trainer = Trainer(job, claim_hardware(job.run.record.settings), 0, Progress())
    while trainer.step < WARM_STEPS:
        trainer.advance(0.5)
    chips, began = 0, time.perf_counter()
    while time.perf_counter() - began < RATE_SECONDS:
        chips += trainer.advance(0.5).chips
    return chips / (time.perf_counter() - began)


def gpu_rates(work):
    with Project(work / "visdrone.skysift", create=True) as project:
        import_labels(project, DATA / "visdrone" / "train", split=Split.TRAIN)
        data = yolo_dataset(project, work / "yolo-gpu", repeats=100)
        print(f"{'Trainer':32} {'images/s':>9} {'x defaults':>11} {'x tuned':>8}")
        default, tuned = (
            apart(run_peer, "images_a_second", tuning, *data, work / name, RATE_SECONDS)
            for name, tuning in (("defaults", None), ("tuned", "GPU_TUNING"))
        )

        def show(name, rate):
            print(f"{name:32} {rate:9.0f} {rate / default:11.1f} {rate / tuned:8.1f}", flush=True)

        show("Ultralytics, defaults", default)
        show("Ultralytics, tuned", tuned)
        for name, compiled in (("short runs", False), ("long runs, compiled", True)):
            recipe = Recipe(chip_px=640, scale=1, mosaic=1, compiled=compiled)
            show(f"Skysift, {name}", apart(chips_a_second, prepare(project, Settings(device="cuda", recipe=recipe))))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    on_cpu = ["skysift", "defaults", "tuned"]
    parser.add_argument("--rows", nargs="+", choices=[*on_cpu, "gpu"], default=on_cpu)
    parser.add_argument("--set", choices=SETS, default="thermal")
    parser.add_argument("--seconds", nargs="+", type=float, default=[30, 100])
    parser.add_argument("--peer-seconds", type=float, default=300)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if set(arguments.rows) & set(on_cpu):
            accuracy(Path(folder), arguments)
        if "gpu" in arguments.rows:
            gpu_rates(Path(folder))
