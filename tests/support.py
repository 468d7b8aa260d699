"""Helpers that tests and benchmarks share."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from skysift.store.intake import add_imagery

SHARED = Path(__file__).parents[2] / "shared"
DATA = SHARED / "data"
needs_shared = pytest.mark.skipif(not DATA.is_dir(), reason="the real imagery in ../shared is not here")
CRASH = "import os; os.abort()"


def skysift(*arguments, check=True, **options):
    """Run the real command in a process of its own."""
    command = [sys.executable, "-m", "skysift_app", *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert not check or result.returncode == 0, result.stderr
    return result


def replace_openvino(source, folder, monkeypatch):
    """Processes started from now on run `source` when they import OpenVINO, and have yet to choose a back end."""
    (folder / "openvino.py").write_text(source)
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("SKYSIFT_HOME", str(folder / "home"))


def write_noise(path, width=320, height=240, seed=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)).save(path)
    return path


def add_noise_photos(project, count=1, width=320, height=240):
    """Add photos of noise to a project and return their ids."""
    folder = project.folder.parent / "photos"
    for number in range(count):
        write_noise(folder / f"{number:03}.jpg", width, height, number)
    return add_imagery(project, [folder])


@contextmanager
def small_disk(folder, megabytes):
    """A real volume of its own, which can be filled or taken away."""
    folder.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", folder]
    if sys.platform != "linux" or subprocess.run(command, capture_output=True).returncode:
        pytest.skip("this user may not mount a volume")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def write_visdrone(folder, seed):
    """Two labelled photos, from high enough that the cars are small objects."""
    from skysift.demo.survey import SurveyPlan, render_survey

    plan = SurveyPlan(strips=1, photos_a_strip=2, width_px=640, height_px=480, ground_m_per_px=0.11, seed=seed)
    (folder / "annotations").mkdir(parents=True)
    for photo in render_survey(folder / "images", plan).photos:
        Image.open(photo.path).copy().save(photo.path, quality=95)  # without a position, so that it is other ground
        boxes = zip(photo.boxes.xyxy.round().astype(int), photo.boxes.ids, strict=True)
        rows = (f"{x1},{y1},{x2 - x1},{y2 - y1},1,4,0,{id_ % 2}\n" for (x1, y1, x2, y2), id_ in boxes)
        (folder / "annotations" / f"{photo.path.stem}.txt").write_text("".join(rows))
