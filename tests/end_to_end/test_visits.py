import json
import os
import subprocess
import sys
import time
from pathlib import Path

from pycocotools.coco import COCO

from skysift.demo.survey import SurveyPlan, render_survey
from skysift.store.project import Project
from support import add_noise_photos, write_visdrone

HEAVY = {"torch", "ultralytics", "onnxruntime", "openvino"}


def visit(name, path, tmp_path):
    folders = [str(Path(__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(folders), "NETWORK_LOG": str(tmp_path / "network.log")}
    command = [sys.executable, Path(__file__).with_name("visit.py"), name, path]
    return subprocess.Popen(command, env=environment | {"SKYSIFT_HOME": str(tmp_path / "home")}, stdout=subprocess.PIPE)


def test_operator_opens_corrects_imports_trains_compares_and_exports(tmp_path):
    render_survey(tmp_path / "flight", SurveyPlan(strips=1, photos_a_strip=3))
    write_visdrone(tmp_path / "labelled/val", 5)

    def sources():
        files = (path for name in ("flight", "labelled") for path in (tmp_path / name).rglob("*.*"))
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}

    before = sources()
    with visit("whole_loop", tmp_path, tmp_path) as operator:
        output = operator.communicate()[0]
    assert operator.returncode == 0
    seen = json.loads(output)
    exported = [row for path in (tmp_path / "coco").rglob("*.json") for row in COCO(path).anns.values()]
    assert sum(not row["iscrowd"] for row in exported) == seen["labels"]
    assert (
        sum(len(path.read_text().splitlines()) for path in (tmp_path / "yolo/labels").rglob("*.txt")) == seen["labels"]
    )
    assert not HEAVY & set(seen["modules"])
    assert not (tmp_path / "network.log").exists()
    assert sources() == before


def test_killing_the_window_loses_no_box_that_it_showed(tmp_path):
    with Project(tmp_path / "p", create=True) as project:
        add_noise_photos(project)
        project.classes.add("car")
    shown = 0
    for delay_s in (0.02, 0.31):
        with visit("draw_forever", project.folder, tmp_path) as operator:
            first = operator.stdout.readline()
            time.sleep(delay_s)
            operator.kill()
            before, shown = shown, int((first + operator.stdout.read()).split()[-1])
        with Project(project.folder) as reopened:
            assert before < shown <= len(reopened.labels.on(1)) <= shown + 1
