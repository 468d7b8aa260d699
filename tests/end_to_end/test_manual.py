import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from skysift.demo.survey import SurveyPlan, render_survey
from skysift.imagery.discovery import find_images
from support import skysift, write_noise, write_visdrone

PAGE = (Path(__file__).parents[2] / "docs/commands.md").read_text("utf-8")


def example(language):
    return re.search(f"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("manual")
    render_survey(made / "flight", SurveyPlan(strips=1, photos_a_strip=2, width_px=640, height_px=480))
    for seed, split in enumerate(("train", "val"), 1):
        write_visdrone(made / "labelled" / split, seed)
    return made


def test_the_manuals_commands_run_and_keep_their_contract(folder):
    said = {line.split()[1]: skysift(*line.split()[1:], cwd=folder).stdout for line in example("sh").splitlines()}
    figures = json.loads(said["compare"])["models"]["mine"]
    assert all(figures[name] > 0 for name in ("mAP50", "mAP50_95", "AP_small", "AR_small", "parameters"))
    assert all(row["score"] >= 0.25 for row in json.loads((folder / "boxes.json").read_text())["annotations"])
    counted = json.loads((folder / "objects.geojson").read_text())["features"]
    assert {"class", "sightings", "error_m"} <= set(counted[0]["properties"])
    assert "images: 6" in said["info"]


def test_the_manuals_python_runs(folder):
    subprocess.run([sys.executable, "-c", example("python")], cwd=folder, check=True)
    assert len(list(find_images(folder / "scripted-coco"))) == 4


def test_doctor_tries_the_back_ends():
    assert re.search(r"ONNX Runtime +works", skysift("doctor").stdout)


def test_help_imports_nothing_heavy():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "skysift_app", "--help"], capture_output=True, text=True
    )
    assert "detect" in result.stdout
    assert not {"numpy", "PySide6", "sqlalchemy", "pydantic"} & set(result.stderr.split())


@pytest.mark.parametrize(
    "line", ["info nowhere", "detect flight --model unknown", "export nowhere out --format coco", "flight/none"]
)
def test_mistake_gives_a_message_and_no_traceback(folder, line):
    result = skysift(*line.split(), check=False, cwd=folder)
    assert result.returncode and re.search("nowhere|unknown|none", result.stderr) and "Traceback" not in result.stderr


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("add a.jpg b.jpg", "Give a name for the project first"),
        ("add . a.jpg", "Give a name for the project first"),
        ("add survey empty", "holds no imagery"),
        ("detec survey", "No such command 'detec'"),
        ("train survey --set mosaik=0", "no key 'mosaik'.*mosaic"),
        ("export survey out --format html", "coco.*report"),
    ],
)
def test_slip_is_named_and_leaves_no_project_behind(tmp_path, line, words):
    for name in ("a.jpg", "b.jpg"):
        write_noise(tmp_path / name)
    (tmp_path / "empty").mkdir()
    result = skysift(*line.split(), check=False, cwd=tmp_path)
    assert result.returncode and re.search(words, result.stderr) and not list(tmp_path.glob("*.skysift"))


def test_export_of_suggestions_detects_if_it_must_and_a_project_named_like_its_folder_says_so(folder, tmp_path):
    shutil.copytree(folder / "flight", tmp_path / "flight")
    skysift("add", "flight", "flight", cwd=tmp_path)
    skysift("export", "flight", "cars.geojson", "--format", "geojson", "--suggestions", 0.5, cwd=tmp_path)
    assert json.loads((tmp_path / "cars.geojson").read_text("utf-8"))["features"]
    assert "Searching flight.skysift" in skysift("detect", "flight", cwd=tmp_path).stderr


def test_version_is_shown():
    assert re.fullmatch(r"Skysift \d\S+\n", skysift("--version").stdout)
