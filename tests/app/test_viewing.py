import threading

import numpy as np
import pytest
import rasterio
from PIL import Image
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from driving import LEFT, NO_MODIFIER, WAIT_MS, drag, on_screen, press, push, until
from labelling import open_label_page, settle, suggest
from skysift.core.boxes import Boxes
from skysift.core.window import Window
from skysift.imagery import raster
from skysift.store.intake import add_imagery
from skysift.store.overview import summarise
from skysift_app.canvas import box_layer
from skysift_app.label import deciding
from skysift_app.label.photo_row import describe
from support import add_noise_photos

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
GREY = (100, 100, 100)


@pytest.fixture
def page(window, qtbot, project, tmp_path):
    Image.new("RGB", (1600, 1200), GREY).save(tmp_path / "grey.png")
    suggest(project, *add_imagery(project, [tmp_path / "grey.png"]))
    page = open_label_page(window, qtbot, project)
    wait_for_colour(page, qtbot, (800, 600), GREY)
    return page


@pytest.fixture
def mosaic(project, tmp_path):
    """Four bands of 50, 100, 150 and 200, with no ground in the lower two thirds."""
    planes = np.zeros((4, 1500, 2100), np.uint8)
    planes[:, :450] = np.reshape([50, 100, 150, 200], (4, 1, 1))
    options = {"dtype": "uint8", "nodata": 0, "photometric": "minisblack"}
    with rasterio.open(tmp_path / "mosaic.tif", "w", "GTiff", 2100, 1500, 4, **options) as dataset:
        dataset.write(planes)
    suggest(project, *add_imagery(project, [tmp_path / "mosaic.tif"]), [[100, 100, 140, 130], [1900, 100, 1940, 130]])
    return project


def colour_at(page, point_px, shift=(0, 0)):
    picture = page.view.grab().toImage()
    return picture.pixelColor((on_screen(page.view, point_px) + QPoint(*shift)) * picture.devicePixelRatio()).getRgb()[
        :3
    ]


def wait_for_colour(page, qtbot, point_px, colour):
    qtbot.waitUntil(lambda: colour_at(page, point_px) == colour, timeout=WAIT_MS)


def test_wheel_zooms_at_the_pointer_and_the_middle_button_pans(window, page):
    view, at = page.view, on_screen(page.view, (700, 500))
    zoom = view.viewport.zoom
    QTest.wheelEvent(window.windowHandle(), QPointF(view.mapTo(window, at)), QPoint(0, 480))
    assert view.viewport.zoom > 2 * zoom and (on_screen(view, (700, 500)) - at).manhattanLength() <= 2
    before = on_screen(view, (700, 500))
    QTest.mousePress(view, Qt.MouseButton.MiddleButton, NO_MODIFIER, at)
    QTest.mouseMove(view, at + QPoint(30, -20))
    QTest.mouseRelease(view, Qt.MouseButton.MiddleButton, NO_MODIFIER, at + QPoint(30, -20))
    assert on_screen(view, (700, 500)) - before == QPoint(30, -20)


def test_inset_shows_while_zoomed_in_and_moves_the_view(window, page):
    assert not page.inset.isVisible()
    press(window, "+", "+")
    assert page.inset.isVisible()
    QTest.mouseClick(page.inset, LEFT, NO_MODIFIER, QPoint(page.inset.width() // 4, page.inset.height() // 2))
    assert page.view.viewport.centre_px == pytest.approx((400, 600), abs=10)
    press(window, "Ctrl+F")
    assert not page.inset.isVisible()


def test_outline_hides_no_pixel_of_a_tiny_object(window, page, monkeypatch):
    page.session.project.labels.add(1, Boxes.of([800, 600, 810, 610], 1))
    colour = QColor(page.session.classes[0].colour).getRgb()[:3]
    side = (on_screen(page.view, (810, 610)) - on_screen(page.view, (800, 600))).x()
    across = [colour_at(page, (800, 605), (x, 0)) for x in range(-1, side + 1)]
    assert across == [colour, *[GREY] * side, colour]
    monkeypatch.setattr(box_layer, "OUTLINED_UP_TO", 0)
    assert colour_at(page, (805, 605)) == colour
    press(window, "H")
    assert colour_at(page, (805, 605)) == GREY and "hidden" in page.hints.words.text()


@pytest.mark.parametrize(("name", "expected"), [("Brightness", 228), ("Contrast", 18), ("Gamma", 202)])
def test_tone_changes_the_view_until_it_is_reset(window, page, name, expected):
    press(window, "B")
    QTest.keyClick(page.display.sliders[name], Qt.Key.Key_End)
    assert colour_at(page, (800, 600)) == pytest.approx([expected] * 3, abs=1)
    push(page.display.reset)
    assert colour_at(page, (800, 600)) == GREY


def test_choosing_bands_changes_the_picture_and_can_be_undone(window, qtbot, mosaic):
    page = open_label_page(window, qtbot, mosaic)
    wait_for_colour(page, qtbot, (1000, 200), (50, 100, 150))
    press(window, "B")
    qtbot.waitUntil(page.display.bands["Red"].isVisible, timeout=WAIT_MS)
    QTest.keyClick(page.display.bands["Red"], Qt.Key.Key_End)
    wait_for_colour(page, qtbot, (1000, 200), (200, 100, 150))
    assert page.session.image.source.bands == (4, 2, 3) and not len(page.editor.pending)
    press(window, "Ctrl+Z")
    wait_for_colour(page, qtbot, (1000, 200), (50, 100, 150))


def test_a_raster_without_overviews_is_shown_at_full_size_until_they_are_built(
    window, qtbot, project, tmp_path, monkeypatch
):
    monkeypatch.setattr(raster, "QUICK_READ_PX", 2_000_000)
    Image.new("RGB", (4000, 3000), GREY).save(tmp_path / "large.tif")
    suggest(project, *add_imagery(project, [tmp_path / "large.tif"]))
    project.close()
    window.open_path(project.folder)
    until(lambda: window.workspace)
    page, zooms = window.workspace.page, []
    page.view.viewport_changed.connect(lambda viewport: zooms.append(viewport.zoom))
    qtbot.waitUntil(lambda: page.view.fitted and page.view.sharp, timeout=WAIT_MS)
    assert 1 in zooms and colour_at(page, (100, 100)) == GREY
    assert list(page.session.image.source.cache.glob("overviews*"))


def test_sweep_marks_what_was_seen_skips_nodata_resumes_and_finishes(window, qtbot, mosaic):
    page = open_label_page(window, qtbot, mosaic)
    ground, cells = page.session.project.ground, [Window(x, 0, x + 700, 500) for x in (0, 700, 1400)]

    def after(*keys):
        for key in keys:
            press(window, key)
            settle(page, qtbot)
        return page.sweep.cell

    assert after("S") == cells[0] == page.view.viewport.visible & cells[0]
    assert page.inset.isVisible() and not page.view.isAncestorOf(page.inset)
    assert after("Space") == cells[0] and not ground.rectangles(1)
    assert after("Shift+Return", "Space") == cells[1] and len(page.editor.pending) == 1
    assert after("S", "Ctrl+F") is None and ground.rectangles(1) == cells[:1]
    wait_for_colour(page, qtbot, (1000, 300), (50, 100, 150))
    assert colour_at(page, (300, 300))[1] > 110
    assert after("S", "PgDown") == cells[2] and after("PgUp", "PgUp") == cells[0]
    assert after("PgDown", "PgDown", "Tab", "Del", "Space") == cells[1] and not ground.done_ids()
    assert after("Space") is None and ground.done_ids() == {1}
    assert set(ground.rectangles(1)) == {*cells, Window(0, 0, 2100, 1500)}
    boat = page.session.project.classes.add("boat")
    assert after("Ctrl+F", "S") == cells[0] and not any(boat in patch.class_ids for patch in ground.patches())


def test_space_on_a_huge_image_starts_a_sweep_and_marks_nothing(window, qtbot, mosaic, monkeypatch):
    monkeypatch.setattr(deciding, "SWEPT_FROM_PX", 1_000_000)
    page = open_label_page(window, qtbot, mosaic)
    press(window, "Shift+Return", "Space")
    assert page.sweep.cells and not page.session.project.ground.rectangles(1)


def test_a_rectangle_is_marked_done_only_once_its_suggestions_are_decided(window, qtbot, mosaic):
    page = open_label_page(window, qtbot, mosaic)
    for expected in ([], [pytest.approx((50, 50, 600, 400), abs=4)]):
        press(window, "Ctrl+F", "Shift+S")
        drag(page.view, (50, 50), (600, 400))
        assert [done.xyxy for done in page.session.project.ground.rectangles(1)] == expected
        press(window, "Return")


def test_only_a_searched_photo_is_said_to_have_no_labels(project, model):
    searched, _, labelled = ids = add_noise_photos(project, 3)
    suggest(project, searched)
    project.labels.add(labelled, Boxes.of((1, 1, 9, 9), project.classes.named("car").id))
    rows = summarise(project.database, model.card.id, 0.25, ids)
    assert [describe(row)[0] for row in rows] == ["0 labels", "Not searched", "1 label"]


def test_the_photo_does_not_jump_when_a_job_or_click_to_box_begins(window, qtbot, project):
    suggest(project, *add_noise_photos(project, 1))
    page, release = open_label_page(window, qtbot, project), threading.Event()
    until(lambda: not window.jobs.cancel.isVisible())
    QApplication.processEvents()
    idle = page.view.size()
    press(window, "C")
    page.session.run("Working", lambda _: release.wait(60))
    until(window.jobs.cancel.isVisible)
    QApplication.processEvents()
    busy = page.view.size()
    release.set()
    assert busy == idle and "Click the middle" in page.hints.words.text()


def test_undo_says_what_it_undid_though_the_page_has_its_own_status(window, qtbot, project):
    suggest(project, *add_noise_photos(project, 1))
    page, said = open_label_page(window, qtbot, project), []
    window.statusBar().messageChanged.connect(said.append)
    press(window, "Space", "Ctrl+Z")
    settle(page, qtbot)
    assert said[0] == "Undid: Mark done"
