"""The real model on the rendered survey: through the command, the queue and a cluster."""

import contextlib
import json
import queue
import shutil
import subprocess
import sys
import threading
import time
from dataclasses import replace

import numpy as np
import psutil
import pytest
import rasterio
from PIL import Image

from skysift.core.boxes import Boxes
from skysift.core.errors import Cancelled, InputError
from skysift.core.overlap import iou
from skysift.core.progress import Notice, Progress, Progressed
from skysift.demo.survey import SurveyPlan, render_survey
from skysift.detection import quantising
from skysift.detection.batch import Settings, detect_project
from skysift.detection.detector import Detector
from skysift.detection.events import Idle
from skysift.imagery.reader import open_image
from skysift.jobs.detection_queue import DetectionQueue
from skysift.jobs.worker import Failed
from skysift.store.intake import add_imagery
from skysift.store.project import Project
from skysift_app.cli.models import quantise as quantise_command
from support import CRASH, DATA, SHARED, needs_shared, replace_openvino, skysift

PLAIN = Settings(backend="onnxruntime")
WAIT_S = 120


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    plan = SurveyPlan(strips=2, photos_a_strip=4, width_px=800, height_px=608, ground_m_per_px=0.04)
    return render_survey(tmp_path_factory.mktemp("survey"), plan)


@pytest.fixture
def photos(survey, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    return [shutil.copy(photo.path, folder / photo.path.name) for photo in survey.photos]


@pytest.fixture
def ids(project, photos):
    return add_imagery(project, [photos[0].parent])


def stores(project):
    """The images whose suggestions are written from now on, in order."""
    written = []

    def hear(change):
        if "suggestions" in change.tables:
            written.extend(image_id for image_id, part in change.areas.items() if part is None)

    project.database.listeners.append(hear)
    return written


def test_command_finds_the_cars_keeps_like_names_apart_and_skips_a_damaged_photo(survey, tmp_path):
    best = sorted(survey.photos, key=lambda photo: -len(photo.boxes))[:2]
    for name, photo in zip("ab", best, strict=True):
        (tmp_path / name).mkdir()
        shutil.copy(photo.path, tmp_path / name / "DJI_0001.JPG")
    (tmp_path / "a" / "cut.jpg").write_bytes(best[0].path.read_bytes()[:9000])
    result = skysift("detect", tmp_path, "--backend", "onnxruntime", "--min-score", 0.4, "--out", tmp_path / "out.json")
    assert "cut.jpg: the file is cut short or damaged" in result.stderr
    coco = json.loads((tmp_path / "out.json").read_text())
    assert [image["file_name"] for image in coco["images"]] == ["a/DJI_0001.JPG", "b/DJI_0001.JPG"]
    for image, photo in zip(coco["images"], best, strict=True):
        found = np.array([row["bbox"] for row in coco["annotations"] if row["image_id"] == image["id"]])
        matches = iou(photo.boxes.xyxy[:, None], np.c_[found[:, :2], found[:, :2] + found[:, 2:]][None]) > 0.6
        inside = photo.boxes.sizes_px.min(1) > 40
        assert inside.any() and (matches[inside].sum(1) == 1).all()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["--scale", "big"], "--scale is auto or a number"), (["--out", "photo.jpg"], "ends in .json"), ([], "holds no")],
)
def test_mistake_gives_one_plain_message(tmp_path, arguments, words):
    result = skysift("detect", tmp_path, *arguments, check=False)
    assert result.returncode and words in result.stderr and "Traceback" not in result.stderr


@needs_shared
def test_accuracy_floors_hold_on_the_chosen_back_end(tmp_path):
    folder, out = DATA / "visdrone" / "val", tmp_path / "found.json"
    skysift("detect", folder / "images", "--min-score", 0.01, "--runners-up", "--out", out)
    figures = json.loads(subprocess.check_output([sys.executable, SHARED / "reference" / "score.py", folder, out]))
    assert figures["mAP50"] >= 45.5 and figures["AP_small"] >= 20 and figures["occlusion_recall"] >= 53.5


@pytest.mark.parametrize(("x", "y"), [(448, 200), (410, 448), (448, 448), (500, 420)])
def test_real_car_larger_than_the_overlap_comes_out_whole_and_once(survey, model, tmp_path, x, y):
    photo = max(survey.photos, key=lambda photo: len(photo.boxes))
    car = photo.boxes.xyxy[np.abs(photo.boxes.centres_px - (400, 304)).max(1).argmin()] * 2
    with open_image(photo.path) as reader:
        pixels = np.pad(reader.read(scale=2), ((500, 500), (500, 500), (0, 0)), "edge")
    left, top = ((car[:2] + car[2:]) / 2 + 500 - (x, y)).astype(int)
    Image.fromarray(pixels[top : top + 896, left : left + 896]).save(tmp_path / "seam.bmp")
    car += np.tile((500 - left, 500 - top), 2)
    small_tiles = replace(model, card=model.card.model_copy(update={"max_tile_px": 512}))
    with open_image(tmp_path / "seam.bmp") as reader:
        overlap = iou(car, Detector(small_tiles, "onnxruntime").detect(reader, 0.25).xyxy)
    assert (car[2:] - car[:2]).max() > 200
    assert (overlap > 0.25).sum() == 1 and overlap.max() > 0.75


def test_stopped_detection_resumes_where_it_was_and_passes_over_a_lost_photo(project, model, photos, ids):
    photos[5].unlink()
    written, heard = stores(project), []
    progress = Progress(lambda _: len(written) >= 2 and progress.cancelled.set())
    project.database.listeners.append(lambda _: progress.emit(None))
    with pytest.raises(Cancelled):
        detect_project(project, model, settings=PLAIN, progress=progress)
    assert written == ids[:2]
    detect_project(project, model, settings=PLAIN, progress=Progress(heard.append))
    assert written == ids[:5] + ids[6:]
    assert photos[5].name in project.images.get(ids[5]).problem
    assert [photos[5].name in event.message for event in heard if isinstance(event, Notice)] == [True]


def test_photos_searched_small_for_vehicles_are_searched_again_once_people_are_wanted(project, model, ids):
    def scales():
        detect_project(project, model, settings=PLAIN)
        return [search.scale for search in project.suggestions.searches(model.card.id).values()]

    project.classes.add("car")
    assert scales() == pytest.approx([0.04 / 0.05] * len(ids), rel=0.06)
    assert project.suggestions.by_image(model.card.id, 0.5)
    project.classes.add("person")
    assert scales() == [1] * len(ids)


class Listener(queue.Queue):
    def until(self, wanted):
        while not wanted(event := self.get(timeout=WAIT_S)):
            assert not isinstance(event, Failed), event
        return event


@pytest.fixture
def detection(project, model):
    made = DetectionQueue(project, model, (heard := Listener()).put)
    made.heard = heard
    yield made
    made.close()


def test_photo_on_screen_comes_first_and_a_crash_loses_nothing(project, ids, detection):
    written = stores(project)
    detection.show(ids[4])
    detection.search_all()
    detection.heard.until(lambda _: written)
    detection.worker.process.kill()
    assert "stopped unexpectedly" in detection.heard.until(lambda event: isinstance(event, Failed)).message
    detection.search_all()
    detection.heard.until(lambda event: event == Idle())
    assert written[0] == ids[4] and sorted(written) == ids


def test_back_end_that_crashes_its_process_gives_way_and_is_not_tried_again(
    project, model, ids, detection, tmp_path, monkeypatch
):
    replace_openvino(CRASH, tmp_path, monkeypatch)
    written = stores(project)
    detection.search_all()
    notice = detection.heard.until(lambda event: isinstance(event, Notice))
    assert "OpenVINO crashed" in notice.message and "ONNX Runtime" in notice.message
    detection.heard.until(lambda event: event == Idle())
    assert sorted(written) == ids
    assert Detector(model).backend.name == "ONNX Runtime"


def test_orthomosaic_shows_its_progress_gives_way_to_a_photo_and_stops_when_cancelled(
    project, model, survey, ids, detection, tmp_path
):
    layout = {"tiled": True, "sparse_ok": True, "transform": rasterio.Affine.scale(0.03, -0.03)}
    with rasterio.open(tmp_path / "mosaic.tif", "w", "GTiff", 40_000, 40_000, 3, dtype="uint8", **layout) as raster:
        raster.write(np.asarray(Image.open(survey.photos[-1].path)).transpose(2, 0, 1), window=((0, 608), (0, 800)))
    (mosaic,), written = add_imagery(project, [tmp_path / "mosaic.tif"]), stores(project)
    detection.show(mosaic)
    at = detection.heard.until(lambda event: isinstance(event, Progressed) and event.done)
    assert at.stage == "Searching mosaic.tif" and at.total > 700
    detection.heard.until(lambda _: len(project.suggestions.on(mosaic, model.card.id)) >= 3)
    detection.show(ids[0])
    detection.heard.until(lambda _: written)
    detection.cancel()
    detection.heard.until(lambda event: event == Idle())
    worker = psutil.Process(detection.worker.process.pid)
    assert any(worker.cpu_percent(0.3) == 0 for _ in range(60))
    assert written == ids[:1]


PARENT = """
import sys, time
from skysift.jobs.detection_queue import DetectionQueue
from skysift.store.project import Project
project = Project(sys.argv[1])
detection = DetectionQueue(project, project.default_model, lambda event: print(event, flush=True))
detection.search_all()
time.sleep(600)
"""


def test_worker_ends_with_its_parent(project, ids):
    project.close()
    with psutil.Popen([sys.executable, "-c", PARENT, project.folder], stdout=subprocess.PIPE, text=True) as parent:
        next(line for line in parent.stdout if "BackendChosen" in line)
        children = parent.children()
        parent.kill()
    deadline_s = time.monotonic() + WAIT_S
    assert children
    for child in children:
        with contextlib.suppress(psutil.NoSuchProcess):
            while child.status() != psutil.STATUS_ZOMBIE:
                assert time.monotonic() < deadline_s
                time.sleep(0.1)


def test_cluster_that_loses_a_worker_loses_no_photo_and_doubles_none(project, model, ids):
    distributed = pytest.importorskip("distributed")
    written, killed = stores(project), threading.Event()
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:

        def kill_a_busy_worker(_):
            if written and not killed.is_set():
                killed.set()
                busy = max(cluster.scheduler.workers.values(), key=lambda worker: len(worker.processing))
                psutil.Process(busy.pid).kill()

        project.database.listeners.append(kill_a_busy_worker)
        detect_project(project, model, settings=Settings(backend="onnxruntime", cluster=cluster.scheduler_address))
    assert killed.is_set() and sorted(written) == ids
    local = Detector(model, "onnxruntime")
    for image in project.images.all():
        with open_image(image.source) as reader:
            expected = local.detect(reader, 0.05).xyxy
        stored = project.suggestions.detections(image.id, model.card).xyxy
        assert np.allclose(np.sort(stored, 0), np.sort(expected, 0), atol=0.01)


@pytest.mark.parametrize(("speed_up", "after", "pays"), [(1.3, 19.6, True), (1.3, 19.4, False), (1.0, 20, False)])
def test_int8_pays_only_if_it_is_faster_and_within_half_a_point(speed_up, after, pays):
    assert quantising.Verdict(speed_up, "AP_small", 20, after).pays == pays


def test_int8_copy_is_judged_on_the_projects_labels_and_still_finds_the_cars(project, model, survey, ids, monkeypatch):
    car = project.classes.add("car")
    for image_id, photo in zip(ids, survey.photos, strict=True):
        project.labels.add(image_id, Boxes.of(photo.boxes.xyxy, car))
    project.ground.mark_done(ids)
    with pytest.raises(InputError, match="needs 200 labels"):
        quantising.quantise(project.folder, model)
    for limit, value in {"FEWEST_OBJECTS": 5, "LEAST_SPEED_UP": 0, "MOST_POINTS_LOST": 15}.items():
        monkeypatch.setattr(quantising, limit, value)
    verdicts, quantise = [], quantising.quantise
    monkeypatch.setattr(quantising, "quantise", lambda *a, **k: verdicts.append(quantise(*a, **k)) or verdicts[0])
    project.classes.link(model.card)
    project.classes.rename(car, "ride")
    project.set_threshold(model, 0.4)
    project.close()
    quantise_command(project.folder)
    with Project(project.folder) as reopened:
        (verdict,), copy = verdicts, reopened.models.find("yolo11n-saa-p2-int8")
        assert reopened.threshold(copy) == 0.4 and car in reopened.classes.map_for(copy.card)
    assert verdict.added == copy and verdict.before != verdict.after > 30
    assert copy.graph_path.stat().st_size < model.graph_path.stat().st_size * 0.6
