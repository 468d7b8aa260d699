import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from skysift.demo.survey import SurveyPlan, render_survey
from skysift.imagery.discovery import find_images
from support import skysift, write_visdrone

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
