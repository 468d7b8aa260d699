import json
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel, QMessageBox, QTableView

from driving import LEFT, WAIT_MS, answer_file_dialog, click, drag, open_page, press, push
from judging import cache_predictions, finish, seen
from skysift.core.boxes import Boxes, Occlusion
from skysift.models.card import Model
from skysift.models.intake import read_model
from skysift.models.sharing import export_model
from skysift.store.project import Project
from skysift_app.shell import theme
from support import add_noise_photos

CARS = np.array([(20 + 60 * place, 50, 50 + 60 * place, 80) for place in range(5)], float)
LEVELS = [Occlusion.NONE] * 3 + [Occlusion.PARTIAL, Occlusion.HEAVY]


@pytest.fixture
def folder(tmp_path):
    """Six photos of five cars. A finds the first two; B finds four, and sees a fifth where there is none."""
    with Project(tmp_path / "cars", create=True) as project:
        cars = Boxes.of(CARS, project.classes.add("car"), occlusion=LEVELS)
        finish(project, dict.fromkeys(add_noise_photos(project, 6), cars))
        b_sees = seen([*CARS[:4], (100, 150, 130, 180)], [0.9, 0.9, 0.9, 0.9, 0.4])
        cache_predictions(project, project.models.find("yolo11n"), lambda _: seen(CARS[:2], 0.8))
        cache_predictions(project, project.models.find("yolo11n-saa-p2"), lambda _: b_sees)
        return project.folder


def settle(qtbot, page):
    QApplication.processEvents()
    qtbot.waitUntil(lambda: bool(page.tab and not page.tab.busy and not page.comparer.task), timeout=WAIT_MS)
    return page.tab


def open_tab(qtbot, page, title):
    place = [page.bar.tabText(place) for place in range(page.bar.count())].index(title)
    QTest.mouseClick(page.bar, LEFT, pos=page.bar.tabRect(place).center())
    return settle(qtbot, page)


@pytest.fixture
def page(qtbot, window, folder):
    opened = open_page(window, folder, "compare")
    opened.session.detection.cancel()
    settle(qtbot, opened)
    return opened


def answer_dialog(answer):
    QTimer.singleShot(0, lambda: answer(QApplication.activeModalWidget()))


def figures_shown(page):
    cells = next(table for table in page.tab.findChildren(QTableView) if table.isVisible()).model()
    rows = [[cells.index(row, column).data() for column in range(3)] for row in range(cells.rowCount())]
    return {title: values for title, *values in rows}


def test_the_verdict_and_figures_are_shown_and_exported(qtbot, page, tmp_path):
    qtbot.waitUntil(lambda: any(table.isVisible() for table in page.tab.findChildren(QTableView)))
    assert any("yolo11n-saa-p2 is better than yolo11n" in label.text() for label in page.tab.findChildren(QLabel))
    shown = figures_shown(page)
    assert (shown["AR small"], shown["Occlusion recall"]) == (["40.0", "80.0"], ["0.0", "50.0"])
    assert shown["AP large"] == ["not measurable"] * 2

    page.export(tmp_path / "out.json")
    qtbot.waitUntil((tmp_path / "out.json").exists, timeout=WAIT_MS)
    assert json.loads((tmp_path / "out.json").read_text())["models"]["yolo11n"]["recall"] == 40


def test_the_two_photos_move_together_and_tell_hits_from_misses(qtbot, window, page):
    a, b = open_tab(qtbot, page, "Photos").sides
    assert [[len(layer.boxes) for layer in side.layers.values()] for side in (a, b)] == [[2, 0, 3], [4, 1, 1]]
    drag(a.view, (200, 200), (160, 180))
    assert b.view.viewport.centre_px == pytest.approx((200, 140), abs=1)

    first = a.view.image
    press(window, "D")
    assert a.view.image == b.view.image != first
    click(b.view, (275, 65))
    assert window.workspace.page is window.workspace.pages["label"] and page.session.image == b.view.image


def test_a_label_mended_from_a_crop_changes_the_figures_without_detecting(qtbot, window, page):
    stamps = {file: file.stat().st_mtime_ns for file in page.session.project.cache_folder.rglob("*.npz")}
    tab = open_tab(qtbot, page, "Objects")
    assert [tab.kinds.tabText(place).split()[-1] for place in range(5)] == ["0", "12", "6", "0", "6"]
    QTest.keyClicks(tab.occlusions, "H")
    settle(qtbot, page)
    assert [tab.kinds.tabText(place).split()[-1] for place in range(5)] == ["0", "0", "6", "0", "0"]

    QTest.mouseClick(tab.kinds, LEFT, pos=tab.kinds.tabRect(2).center())
    QApplication.processEvents()
    QTest.mouseClick(tab.grid.viewport(), LEFT, pos=tab.grid.place_of(1).center())
    qtbot.waitUntil(lambda: len(window.workspace.pages["label"].editor.selected) == 1, timeout=WAIT_MS)
    press(window, "Del", "Ctrl+5")
    qtbot.waitUntil(lambda: tab.grid.count == 5, timeout=WAIT_MS)
    assert page.comparer.result.evaluations[1].figures()["recall"] == pytest.approx(100 * 24 / 29)
    assert {file: file.stat().st_mtime_ns for file in stamps} == stamps


def test_a_threshold_picked_on_the_curve_is_saved_with_the_model(qtbot, page):
    tab = open_tab(qtbot, page, "Curves")
    assert tab.matrix.counts.tolist() == [[24, 6], [6, 0]]
    point = tab.curve_plot.mapFromScene(tab.curve_plot.getViewBox().mapViewToScene(QPointF(80, 99)))
    QTest.mouseClick(tab.curve_plot.viewport(), LEFT, pos=point)
    assert "finds 80% of the objects, and 100% of its boxes" in tab.reading.text()

    push(tab.save)
    settle(qtbot, page)
    assert page.session.project.threshold(page.session.model) == page.session.min_score == 0.41
    assert page.comparer.result.evaluations[1].figures()["precision"] == 100
    assert page.comparer.result.provenance[1].threshold_chosen_here


def test_a_heat_map_is_laid_over_each_photo(qtbot, page):
    tab = open_tab(qtbot, page, "Photos")
    QTest.keyClicks(tab.overlays, "R")
    qtbot.waitUntil(lambda: all(side.heat.heat for side in tab.sides), timeout=WAIT_MS)
    assert tab.sides[1].heat.heat.rgba.shape == (60, 80, 4)


def test_a_cancelled_comparison_shows_no_stale_figures_and_can_be_resumed(qtbot, page):
    next(page.session.project.cache_folder.rglob("*.npz")).unlink()
    page.comparer.refresh()
    qtbot.waitUntil(lambda: page.comparer.task.title == "Running the models", timeout=WAIT_MS)
    page.comparer.task.cancel()
    settle(qtbot, page)
    assert not page.tab.isVisible()

    push(page.resume)
    assert settle(qtbot, page).isVisible() and len(page.comparer.result.truth.patches) == 6


def test_the_data_view_advises_on_p2(qtbot, page):
    assert "30 px across" in open_tab(qtbot, page, "Data").advice.text()


def test_every_plot_is_painted_in_the_new_theme_though_they_take_turns(window, qtbot, page):
    tab = open_tab(qtbot, page, "Data")

    def grounds():
        shown = window.screen().grabWindow(window.winId()).toImage()
        corners = (plot.mapTo(window, QPoint(2, 2)) for plot in (tab.sizes, tab.shapes, tab.classes, tab.occlusion))
        return {shown.pixelColor(corner).name() for corner in corners}

    for _ in range(2):
        window.switch_theme()
        qtbot.waitUntil(lambda: grounds() == {theme.current().panel}, timeout=WAIT_MS)


def test_a_model_is_added_compared_renamed_made_default_and_deleted(qtbot, page, model, tmp_path):
    card = model.card.model_copy(update={"id": "child", "name": "harbour", "parent": model.card.id})
    tab, project = open_tab(qtbot, page, "Models"), page.session.project
    tab.add(export_model(Model(model.folder, card), tmp_path / "harbour"))
    qtbot.waitUntil(lambda: tab.selected.card.id == "child", timeout=WAIT_MS)
    assert tab.tree.currentItem().parent().text(0).startswith("yolo11n-saa-p2")

    page.session.page_wanted.emit("compare", ["yolo11n", "child"])
    settle(qtbot, page)
    assert page.comparer.result.verdict.startswith("harbour is worse than yolo11n")  # it finds no cars in noise

    open_tab(qtbot, page, "Models")
    answer_dialog(lambda dialog: QTest.keyClicks(dialog.focusWidget(), "quay\r"))
    push(tab.rename_button)
    push(tab.use)
    assert project.default_model.card.name == page.chooser.boxes[1].currentText() == "quay"

    answer_dialog(lambda dialog: dialog.button(QMessageBox.StandardButton.Yes).click())
    push(tab.delete_button)
    assert page.session.model == model and len(project.models.all()) == 2 and page.chooser.ids == ["yolo11n"]


def test_a_model_is_exported_through_the_dialog_which_asks_before_replacing(qtbot, window, page, model, tmp_path):
    tab, written = open_tab(qtbot, page, "Models"), tmp_path / "shared.skymodel"
    answer_file_dialog(tmp_path / "shared")
    push(tab.export_button)
    qtbot.waitUntil(window.banner.isVisible, timeout=WAIT_MS)
    assert read_model(written).card.classes == model.card.classes

    asked = []

    def decline():
        if isinstance(box := QApplication.activeModalWidget(), QMessageBox):
            asked.append(box.text())
            box.button(QMessageBox.StandardButton.No).click()

    watch = QTimer(interval=20, timeout=decline)
    watch.start()
    answer_file_dialog(tmp_path / "shared")
    push(tab.export_button)
    qtbot.waitUntil(lambda: bool(asked))
    watch.stop()
    assert "shared.skymodel already exists" in asked[0]


def test_a_faster_copy_is_tried_once_at_a_time_and_a_refusal_says_what_is_needed(qtbot, window, page):
    tab = open_tab(qtbot, page, "Models")
    push(tab.quantise)
    assert not tab.quantise.isEnabled()
    qtbot.waitUntil(tab.quantise.isEnabled, timeout=WAIT_MS)
    assert "needs 200 labels" in window.banner.words.text() and len(page.session.project.models.all()) == 2


def test_a_faster_copy_keeps_the_class_map_and_the_score_of_its_original(qtbot, window, page, model, monkeypatch):
    project, tab = page.session.project, open_tab(qtbot, page, "Models")
    project.classes.link(model.card)
    project.classes.rename(1, "vehicle")
    project.set_threshold(model, 0.6)

    def copy_at_once(*_):  # whether a real copy is kept depends on the clock
        card = model.card.model_copy(update={"id": "quick", "name": "quick", "parent": model.card.id})
        return page.session.run("", lambda _: f"Added {project.models.add(replace(model, card=card)).card.name}")

    monkeypatch.setattr(page.session, "spawn", copy_at_once)
    push(tab.quantise)
    qtbot.waitUntil(window.banner.offer.isVisible, timeout=WAIT_MS)
    push(window.banner.offer)
    card = page.session.model.card
    assert (card.name, project.classes.map_for(card)[3], page.session.min_score) == ("quick", 1, 0.6)


def test_a_class_of_a_model_can_be_mapped_to_another(qtbot, page, model):
    class_map = open_tab(qtbot, page, "Models").class_map
    QTest.mouseClick(class_map.viewport(), LEFT, pos=class_map.visualItemRect(class_map.topLevelItem(5)).center())
    QTest.keyClick(class_map.menu, Qt.Key.Key_Down)
    QTest.keyClick(class_map.menu, Qt.Key.Key_Return)
    qtbot.waitUntil(lambda: class_map.topLevelItem(5).text(1) == "car")
    assert (model.card.classes[5], page.session.project.classes.map_for(model.card)[5]) == ("truck", 1)


def test_with_no_finished_photos_the_page_says_what_to_do(qtbot, window, project):
    project.close()
    page = open_page(window, project.folder, "compare")
    settle(qtbot, page)
    assert page.waiting.isVisible() and "mark them done" in page.waiting.advice.text()
