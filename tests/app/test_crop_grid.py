import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from driving import LEFT, NO_MODIFIER, WAIT_MS
from skysift.store.intake import add_imagery
from skysift.store.project import Project
from skysift_app.canvas.crop_cell import CropLook
from skysift_app.canvas.crop_grid import CropGrid
from skysift_app.shell.session import Session

COLOURS = (255, 0, 0), (0, 0, 255)


@pytest.fixture
def session(tmp_path, qtbot):
    project = Project(tmp_path / "crops", create=True)
    for number, colour in enumerate(COLOURS):
        pixels = np.zeros((200, 300, 3), np.uint8)
        pixels[50:90, 200:240] = colour
        Image.fromarray(pixels).save(tmp_path / f"{number}.png")
    made = Session(project)
    made.detection.cancel()
    add_imagery(project, [tmp_path / "0.png", tmp_path / "1.png"])
    yield made
    made.close().wait()


def shown_grid(qtbot, session, count, **options):
    grid = CropGrid(session, **options)
    qtbot.addWidget(grid)
    grid.resize(700, 420)
    grid.show()
    grid.show_crops(np.arange(count) % 2 + 1, np.tile((200, 50, 240, 90), (count, 1)), lambda row: CropLook(str(row)))
    return grid


def test_the_last_of_100_000_crops_shows_its_own_photo(qtbot, session):
    grid = shown_grid(qtbot, session, 100_000)
    QTest.keyClick(grid, Qt.Key.Key_End)
    qtbot.waitUntil(lambda: not grid.loading, timeout=WAIT_MS)
    assert grid.selected.tolist() == [99_999]

    def last_colours():  # a frame draws only as many new cells as it has time for
        picture = grid.viewport().grab().toImage()
        return tuple(picture.pixelColor(grid.place_of(row).center()).getRgb()[:3] for row in (99_998, 99_999))

    qtbot.waitUntil(lambda: last_colours() == COLOURS, timeout=WAIT_MS)


def test_a_missing_photo_is_named_and_the_others_still_show(qtbot, session, tmp_path):
    (tmp_path / "0.png").unlink()
    grid = shown_grid(qtbot, session, 4)
    qtbot.waitUntil(lambda: not grid.loading, timeout=WAIT_MS)
    assert grid.ready == [1, 3]
    assert "0.png" in grid.store.problems[1]


def test_picking_adds_by_click_space_and_a_dragged_block(qtbot, session):
    grid = shown_grid(qtbot, session, 100, picking=True)
    QTest.mouseClick(grid.viewport(), LEFT, NO_MODIFIER, grid.place_of(0).center())
    QTest.keyClick(grid, Qt.Key.Key_Right)
    QTest.keyClick(grid, Qt.Key.Key_Space)
    QTest.mousePress(grid.viewport(), LEFT, NO_MODIFIER, grid.place_of(3).center())
    QTest.mouseMove(grid.viewport(), grid.place_of(4 + grid.columns).center())
    QTest.mouseRelease(grid.viewport(), LEFT, NO_MODIFIER, grid.place_of(4 + grid.columns).center())
    assert grid.selected.tolist() == [0, 1, 3, 4, 3 + grid.columns, 4 + grid.columns]


def test_a_picked_range_does_not_reach_back_to_an_earlier_screenful(qtbot, session):
    grid = shown_grid(qtbot, session, 100, picking=True)
    top = len(grid.screenful)
    grid.scroll_to(top)
    QTest.keyClick(grid, Qt.Key.Key_Right, Qt.KeyboardModifier.ShiftModifier)
    QTest.keyClick(grid, Qt.Key.Key_Right, Qt.KeyboardModifier.ShiftModifier)
    assert grid.selected.tolist() == [top, top + 1, top + 2]
