"""Time export and import of each label format, at a usual size and at ten times it.

usage: python tests/benchmarks/formats.py [FORMAT...]
The photos are tiny, so that the figures are those of the labels and not of copying pixels.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from skysift.core.boxes import Boxes
from skysift.formats.exporting import export_labels
from skysift.formats.importing import import_labels
from skysift.formats.registry import FORMATS
from skysift.store.intake import add_imagery
from skysift.store.project import Project

PHOTOS, BOXES_A_PHOTO, SIDE_PX = (100, 1000), 50, 256


def make_project(folder, photos):
    (folder / "photos").mkdir(parents=True)
    for number in range(photos):
        Image.new("RGB", (SIDE_PX, SIDE_PX)).save(folder / f"photos/{number:05}.jpg", comment=str(number))
    project, dice, count = Project(folder / "source", create=True), np.random.default_rng(0), photos * BOXES_A_PHOTO
    ids, classes = add_imagery(project, [folder / "photos"]), [project.classes.add(name) for name in "abcdefghij"]
    corners = dice.uniform(0, SIDE_PX - 20, (count, 2))
    project.labels.add(
        np.repeat(ids, BOXES_A_PHOTO), Boxes.of(np.hstack([corners, corners + 20]), dice.choice(classes, count))
    )
    project.ground.mark_done(ids)
    return project


def seconds(function, *arguments):
    began = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - began


def main(names):
    times = {name: [] for name in names}
    with tempfile.TemporaryDirectory() as scratch:
        for photos in PHOTOS:
            with make_project(folder := Path(scratch, str(photos)), photos) as source:
                for name in names:
                    exporting = seconds(export_labels, source, folder / name, name)
                    with Project(folder / f"from {name}", create=True) as target:
                        times[name].append((exporting, seconds(import_labels, target, folder / name)))
                        assert sum(target.labels.count_by_class().values()) == photos * BOXES_A_PHOTO
    print(f"Seconds for {PHOTOS[0]:,} and {PHOTOS[1]:,} photos of {BOXES_A_PHOTO} boxes")
    print(f"{'':12}{'export':>8}{'x10':>8}{'ratio':>7}{'import':>8}{'x10':>8}{'ratio':>7}")
    for name, (usual, large) in times.items():
        print(f"{name:12}" + "".join(f"{a:8.2f}{b:8.2f}{b / a:7.1f}" for a, b in zip(usual, large, strict=True)))
    print(f"Memory at the end: {psutil.Process().memory_info().rss / 2**20:.0f} MB")


if __name__ == "__main__":
    main(sys.argv[1:] or [name for name, known in FORMATS.items() if not known.on_map])
