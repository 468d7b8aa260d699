"""The Map page, and positions on the Label page, by real keys and clicks."""

import json

import numpy as np
import pytest
import rasterio
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog

from driving import WAIT_MS, answer_file_dialog, click, open_page, press, push, until
from flying import add_labelled
from skysift.demo.survey import FRAME, SurveyPlan, render_survey
from skysift.store.project import Project
from skysift_app.map.layers import PX_PER_M
from support import add_noise_photos, skysift


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    return render_survey(tmp_path_factory.mktemp("survey"), SurveyPlan(1, 4, 512, 384, 0.125, heading_noise_deg=60))


def open_map(window, qtbot, project):
    project.close()
    page = open_page(window, project.folder, "map")
    page.session.detection.cancel()
    qtbot.waitUntil(lambda: page.counter.is_current, timeout=WAIT_MS)
    return page


@pytest.fixture
def page(window, qtbot, project, survey):
    add_labelled(project, survey)
    return open_map(window, qtbot, project)


def wait_for(qtbot, page, objects):
    qtbot.waitUntil(
        lambda: page.counter.is_current and page.panel.answer.text().startswith(f"{objects} obj"), timeout=WAIT_MS
    )


def on_map(page, east_north_m):
    return page.scene.counted.registration.frame.to_metres(FRAME.to_lonlat(east_north_m)) * PX_PER_M


def copied_m():
    return FRAME.to_metres([float(part) for part in QApplication.clipboard().text().split(",")][::-1])


def test_click_shows_every_sighting_copies_the_position_and_leads_to_the_editor(window, qtbot, page, survey):
    ids = np.concatenate([photo.boxes.ids for photo in survey.photos])
    car = np.bincount(ids).argmax()
    click(page.view, on_map(page, survey.cars_m[car]))
    assert page.inspector.grid.count == (ids == car).sum()
    press(window, "Ctrl+C")
    assert copied_m() == pytest.approx(survey.cars_m[car], abs=2)
    press(window, "Return")
    label = window.workspace.page
    photo = next(photo for photo in survey.photos if photo.path.name == page.session.image.name)
    qtbot.waitUntil(lambda: len(label.editor.selected) == 1, timeout=WAIT_MS)
    assert label.editor.selected.xyxy == pytest.approx(photo.boxes.xyxy[photo.boxes.ids == car])


def test_del_removes_an_object_from_every_photo_in_one_step(window, qtbot, page, survey):
    ids, cars = np.concatenate([photo.boxes.ids for photo in survey.photos]), len(survey.car_ids())
    car = np.bincount(ids).argmax()
    click(page.view, on_map(page, survey.cars_m[car]))
    press(window, "Del")
    wait_for(qtbot, page, cars - 1)
    assert sum(page.session.project.labels.count_by_class().values()) == (ids != car).sum()
    press(window, "Ctrl+Z")
    wait_for(qtbot, page, cars)


def test_report_is_written_from_the_label_page_whatever_the_projects_name(window, qtbot, survey, tmp_path):
    with Project(tmp_path / "Site 3.2.skysift", create=True) as project:
        add_labelled(project, survey)
    open_page(window, project.folder).session.detection.cancel()
    press(window, "Ctrl+R")
    qtbot.waitUntil(lambda: window.findChild(QFileDialog) is not None, timeout=WAIT_MS)
    window.findChild(QFileDialog).accept()
    qtbot.waitUntil((tmp_path / "Site 3.2.html").exists, timeout=WAIT_MS)
    assert f"{len(survey.car_ids())} objects" in (tmp_path / "Site 3.2.html").read_text("utf-8")


def test_label_page_copies_the_true_position_despite_a_wrong_heading(window, qtbot, project, survey):
    ids = add_labelled(project, survey)
    project.close()
    label, boxes = open_page(window, project.folder), survey.photos[0].boxes
    label.session.detection.cancel()
    assert float(label.position.words.split(" cm/px")[0]) == pytest.approx(12.5, abs=0.2)
    label.session.edit_at(ids[0], boxes.xyxy[0])
    qtbot.waitUntil(lambda: len(label.editor.selected) == 1, timeout=WAIT_MS)
    QApplication.clipboard().clear()
    press(window, "Ctrl+C")
    qtbot.waitUntil(lambda: bool(QApplication.clipboard().text()), timeout=WAIT_MS)
    assert copied_m() == pytest.approx(survey.cars_m[boxes.ids[0]], abs=3)
    assert QApplication.clipboard().text() in label.position.words


def test_split_join_and_undo(window, qtbot, page, survey):
    cars, grid = len(survey.car_ids()), page.inspector.grid
    while grid.count < 3 or not page.selected:
        press(window, "Tab")
    QTest.mouseClick(grid.viewport(), Qt.MouseButton.LeftButton, pos=grid.place_of(0).center())
    press(window, "X")
    wait_for(qtbot, page, cars + 1)
    press(window, "N", "J")
    wait_for(qtbot, page, cars)
    press(window, "Ctrl+Z")
    wait_for(qtbot, page, cars + 1)


def test_drawn_area_limits_the_page_the_export_and_the_command_alike(window, qtbot, page, survey, tmp_path):
    press(window, "W")
    for corner_m in ((0, 0), (62, 0), (62, 36), (0, 36)):
        click(page.view, on_map(page, corner_m))
    press(window, "Return")
    inside = sum(survey.cars_m[id_][1] < 36 for id_ in survey.car_ids())
    assert 0 < inside < len(survey.car_ids())
    wait_for(qtbot, page, inside)
    with qtbot.waitSignal(page.exports.write(tmp_path / "page.geojson").finished, timeout=WAIT_MS):
        pass
    skysift("count", page.session.project.folder, "--out", tmp_path / "command.geojson")
    shown, printed = (
        json.loads((tmp_path / f"{name}.geojson").read_text("utf-8"))["features"] for name in ("page", "command")
    )
    assert len(shown) == inside and shown == printed


def test_split_flight_shows_side_by_side(window, qtbot, page):
    press(window, "E")
    dialog = QApplication.activeModalWidget()
    dialog.first_photo.setCurrentText("DEMO_0003.jpg")
    push(dialog.split)
    qtbot.waitUntil(page.panel.flights.isVisible, timeout=WAIT_MS)
    page.panel.flights.setCurrentItem(page.panel.flights.topLevelItem(1))
    assert [image.name for image in page.scene.counted.flight.images] == ["DEMO_0003.jpg", "DEMO_0004.jpg"]


def test_flights_settings_are_saved_and_can_be_undone(window, qtbot, page):
    assert "Mended" in page.panel.cautions.text()
    press(window, "E")
    dialog = QApplication.activeModalWidget()
    QTest.keyClicks(dialog.height_m, "0")
    assert not dialog.save.isEnabled()
    dialog.height_m.clear()
    QTest.keyClicks(dialog.height_m, "92")
    dialog.mend.setChecked(False)
    width_m = np.median(page.scene.counted.objects.size_m[:, 1])
    push(dialog.save)
    qtbot.waitUntil(lambda: "Mended" not in page.panel.cautions.text(), timeout=WAIT_MS)
    assert np.median(page.scene.counted.objects.size_m[:, 1]) == pytest.approx(2 * width_m, rel=0.1)
    window.workspace.undo()
    qtbot.waitUntil(lambda: "Mended" in page.panel.cautions.text(), timeout=WAIT_MS)


def test_area_is_imported_and_cleared(qtbot, page, survey, tmp_path):
    ring = FRAME.to_lonlat([(0, 0), (62, 0), (62, 36), (0, 36), (0, 0)]).tolist()
    (tmp_path / "area.geojson").write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
    answer_file_dialog(tmp_path / "area.geojson")
    page.commands["map.import"].trigger()
    wait_for(qtbot, page, sum(survey.cars_m[id_][1] < 36 for id_ in survey.car_ids()))
    page.commands["map.clear"].trigger()
    wait_for(qtbot, page, len(survey.car_ids()))


def test_area_that_misses_the_flight_is_said_to(qtbot, page, tmp_path):
    ring = FRAME.to_lonlat([(5000, 0), (5062, 0), (5062, 36), (5000, 0)]).tolist()
    (tmp_path / "AREA.GEOJSON").write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
    assert "No photo of this flight" not in page.panel.cautions.text()
    answer_file_dialog(tmp_path / "AREA.GEOJSON")
    page.commands["map.import"].trigger()
    wait_for(qtbot, page, 0)
    assert "No photo of this flight lies in the chosen area" in page.panel.cautions.text()


def test_refused_terrain_keeps_the_dialog_and_what_was_typed(window, qtbot, page, tmp_path):
    (tmp_path / "notes.tif").write_text("not a terrain")
    (west, south), (east, north) = FRAME.to_lonlat([(-500, -500), (500, 500)])
    place = {
        "crs": "EPSG:4326",
        "transform": rasterio.Affine((east - west) / 50, 0, west, 0, (south - north) / 50, north),
    }
    with rasterio.open(tmp_path / "terrain.tif", "w", "GTiff", 50, 50, 1, dtype="float32", **place) as terrain:
        terrain.write(np.full((1, 50, 50), 12, np.float32))
    press(window, "E")
    dialog = QApplication.activeModalWidget()
    QTest.keyClicks(dialog.height_m, "92")

    def save_with(name):
        answer_file_dialog(tmp_path / name)
        push(dialog.terrain_file)
        push(dialog.save)

    save_with("notes.tif")
    qtbot.waitUntil(dialog.problem.isVisible, timeout=WAIT_MS)
    assert "not a GeoTIFF" in dialog.problem.text() and not window.banner.messages
    save_with("terrain.tif")
    qtbot.waitUntil(lambda: page.scene.counted.flight.settings.height_m == 92, timeout=WAIT_MS)
    assert page.scene.counted.flight.settings.terrain == str(tmp_path / "terrain.tif")


def test_page_says_why_there_is_no_map(window, qtbot, project):
    page = open_map(window, qtbot, project)
    assert page.empty.isVisible() and "nothing to map" in page.empty.title.text()
    add_noise_photos(page.session.project)
    qtbot.waitUntil(page.unplaced.isVisible, timeout=WAIT_MS)
    assert not page.commands["map.draw"].isEnabled()


def test_a_flight_with_gps_is_never_said_to_have_none(window, qtbot, project, survey):
    add_labelled(project, survey)
    project.close()
    page, said = open_page(window, project.folder, "map"), []
    until(lambda: said.append(page.unplaced.isVisible()) or page.scene)
    assert not any(said)
