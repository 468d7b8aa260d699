import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAction, QColor
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QColorDialog

from driving import LEFT, NO_MODIFIER, WAIT_MS, click, drag, on_screen, press, push
from labelling import open_label_page, settle, suggest
from skysift.core.boxes import IGNORE, Boxes, Occlusion
from skysift.store.remarks import Remarks
from skysift_app.label import editor
from support import add_noise_photos

A, B, C, FAINT = [20, 20, 60, 50], [120, 20, 160, 50], [220, 20, 260, 50], [20, 150, 60, 180]


@pytest.fixture
def page(window, qtbot, project):
    first, *others = add_noise_photos(project, 3)
    suggest(project, first, [A, B, C, FAINT], [0.9, 0.8, 0.7, 0.1])
    for image_id in others:
        suggest(project, image_id)
    return open_label_page(window, qtbot, project)


def labels(page):
    return page.session.project.labels.on(page.session.image.id)


def names(page):
    known = {known.id: known.name for known in page.session.project.classes.all()}
    return [known[class_id] for class_id in labels(page).class_ids]


def type_in(window, words):
    QTest.keyClicks(window.focusWidget(), words)
    press(window, "Return")


def choose_from_menu(page, *path):
    push(page.side.classes.more)
    menu = QApplication.activePopupWidget()
    assert set(path) <= {action.text() for action in menu.findChildren(QAction)}
    for words in path:
        menu.setActiveAction(next(action for action in menu.actions() if action.text() == words))
        QTest.keyClick(menu, Qt.Key.Key_Return)
        menu = QApplication.activePopupWidget()
    QApplication.processEvents()


def test_each_decision_leads_to_the_next_suggestion_and_space_finishes(window, page, qtbot):
    press(window, "Tab", "Return", "Del")
    assert page.editor.selected.xyxy.tolist() == [C]
    assert page.view.viewport.centre_px == (240, 35)
    press(window, "Return")
    assert labels(page).xyxy.tolist() == [A, C] and not len(page.editor.pending)
    press(window, "Space")
    assert page.session.project.ground.done_ids() == {1} and page.session.image.id == 2
    settle(page, qtbot)
    assert window.status.text().startswith("1 of 3 done")
    press(window, "A")
    assert page.hints.words.text().startswith("Done")
    press(window, "Shift+Space")
    assert not page.session.project.ground.done_ids() and not page.hints.words.text().startswith("Done")


def test_space_goes_to_the_first_undecided_suggestion_instead_of_finishing(window, page):
    press(window, "Space")
    assert page.editor.selected.xyxy.tolist() == [A] and not page.session.project.ground.done_ids()
    assert "3 undecided" in page.hints.words.text()


def test_score_slider_filters_and_accept_all_takes_only_what_is_shown(window, page):
    QTest.keyClick(page.side.slider, Qt.Key.Key_Home)
    assert len(page.editor.pending) == 4
    press(window, *["."] * 14, "Shift+Return")
    assert page.session.min_score == 0.75 and labels(page).xyxy.tolist() == [A, B]


def test_boxes_are_drawn_by_dragging_by_two_clicks_and_by_keys(window, page):
    press(window, "2", "W")
    assert page.commands["box.draw"].isChecked() and "Drawing: people" in page.hints.words.text()
    drag(page.view, (150, 150), (100, 100))
    assert not page.commands["box.draw"].isChecked()
    press(window, "G")
    click(page.view, (200, 100))
    click(page.view, (250, 160))
    press(window, "N", "Return")
    drawn = labels(page)[np.argsort(labels(page).ids)]
    assert drawn.xyxy[:2] == pytest.approx(np.array([[100, 100, 150, 150], [200, 100, 250, 160]]), abs=0.5)
    assert drawn.class_ids.tolist() == [2, IGNORE, 2] and drawn.centres_px[2].tolist() == [160, 120]


def test_escape_abandons_a_drag(window, page):
    press(window, "W")
    QTest.mousePress(page.view, LEFT, NO_MODIFIER, on_screen(page.view, (100, 100)))
    QTest.mouseMove(page.view, on_screen(page.view, (150, 150)))
    press(window, "Esc")
    QTest.mouseRelease(page.view, LEFT, NO_MODIFIER, on_screen(page.view, (150, 150)))
    assert not len(labels(page))


def test_moving_and_resizing_accept_the_suggestion_and_stop_at_the_edge(window, page):
    drag(page.view, (40, 35), (5, 95))
    assert labels(page).xyxy[0] == pytest.approx([0, 80, 40, 110], abs=0.5)
    drag(page.view, (40, 110), (70, 130))
    press(window, "Right", "Shift+Down", "Ctrl+Left")
    assert labels(page).xyxy[0] == pytest.approx([1, 90, 70, 140], abs=1)
    assert sorted(page.editor.pending.xyxy.tolist()) == [B, C]


def test_several_boxes_are_selected_reclassed_and_marked_occluded_together(window, page):
    drag(page.view, (5, 5), (180, 70))
    click(page.view, (240, 35), Qt.KeyboardModifier.ShiftModifier)
    click(page.view, (40, 35), Qt.KeyboardModifier.ShiftModifier)
    press(window, "5", "Q", "Q")
    assert labels(page).xyxy.tolist() == [B, C] and names(page) == ["van", "van"]
    assert labels(page).occlusion.tolist() == [Occlusion.HEAVY] * 2


def test_clicking_again_goes_through_overlapping_boxes(page):
    nested = [[100, 100, 120, 120], [90, 90, 130, 130], [80, 80, 140, 140]]
    page.session.project.labels.add(1, Boxes.of(nested, 1))
    for expected in (*nested, nested[0], nested[1]):
        click(page.view, (110, 110))
        assert page.editor.selected.xyxy.tolist() == [expected]
    drag(page.view, (110, 110), (210, 110))
    assert page.editor.selected.xyxy[0] == pytest.approx([190, 90, 230, 130], abs=0.5)


def test_undo_and_redo_retrace_every_kind_of_edit(window, page):
    def state():
        project, boxes = page.session.project, page.editor.boxes[np.argsort(page.editor.boxes.ids)]
        stored = (
            project.ground.done_ids(),
            project.images.ids(),
            Remarks(project.database).on(1),
            len(page.editor.labels),
        )
        return boxes.xyxy.tolist(), boxes.class_ids.tolist(), boxes.occlusion.tolist(), page.session.classes, stored

    states = [state()]
    for keys in ("Tab Return", "Del", "2", "Q", "Up", "M", "Alt+Down", "W Return", "Del", "Space A"):
        press(window, *keys.split())
        assert state() != states[-1], keys
        states.append(state())
    for key, expected in [("Ctrl+Z", s) for s in states[-2::-1]] + [("Ctrl+Shift+Z", s) for s in states[1:]]:
        press(window, key)
        assert state() == expected


def test_classes_past_the_tenth_have_keys_and_can_be_typed(window, page):
    push(page.side.classes.add)
    type_in(window, "Wader")
    press(window, "Tab", "Alt+1", "Tab", "E")
    type_in(window, "tru")
    assert names(page) == ["Wader", "truck"] and page.view.hasFocus()


def test_classes_are_renamed_recoloured_moved_merged_and_deleted(window, page):
    press(window, "Shift+Return", "4")
    choose_from_menu(page, "Rename")
    type_in(window, "saloon")
    choose_from_menu(page, "Move to the top")
    assert page.session.classes[0].name == "saloon" and names(page) == ["saloon"] * 3
    choose_from_menu(page, "Merge into", "van")
    assert names(page) == ["van"] * 3
    press(window, "4")
    choose_from_menu(page, "Delete with its labels")
    assert not len(page.editor.labels)
    press(window, "Ctrl+Z")
    assert len(page.editor.labels) == 3
    choose_from_menu(page, "Recolour…")
    dialog = page.findChild(QColorDialog)
    dialog.setCurrentColor(QColor("#123456"))
    dialog.accept()
    assert page.session.project.classes.named("van").colour == "#123456"


def test_a_flagged_suggestion_stays_undecided_and_its_note_follows_the_label(window, page):
    press(window, "Tab", "M", "T")
    type_in(window, "a wreck? <b>ask</b>")
    assert not len(labels(page))
    press(window, *["Shift+Down"] * 5)
    (remark,) = Remarks(page.session.project.database).on(1)
    assert (remark.flagged, remark.note, remark.place) == (True, "a wreck? <b>ask</b>", [20, 70, 60, 100])
    press(window, "Del")
    assert not Remarks(page.session.project.database).on(1)


def test_flags_and_notes_are_found_by_filter_search_and_key(window, page, qtbot):
    press(window, "Tab", "Tab", "M", "D", "D", "T")
    QTest.keyClicks(window.focusWidget(), "Glare")
    QTest.mouseClick(page.filmstrip.list.viewport(), LEFT, NO_MODIFIER, QPoint(50, 90))
    settle(page, qtbot)
    assert page.session.image.id == 2 and not page.side.remarks.note.text()
    for name, expected in (("Flagged", [1]), ("With notes", [3]), ("All", [1, 2, 3])):
        page.filmstrip.filter.setCurrentText(name)
        assert page.filmstrip.ids.tolist() == expected
    QTest.keyClicks(page.filmstrip.search, "glar")
    assert page.filmstrip.ids.tolist() == [3]
    press(window, "Shift+M")
    assert page.side.remarks.note.text() == "Glare"
    press(window, "Shift+M")
    assert page.session.image.id == 1 and page.editor.selected.xyxy.tolist() == [B]


def test_a_finished_photo_stays_in_the_to_do_list_until_that_is_chosen_again(window, page, qtbot):
    page.filmstrip.filter.setCurrentText("To do")
    press(window, "D", "Space")
    settle(page, qtbot)
    press(window, "A")
    assert page.session.image.id == 2
    page.filmstrip.order.setCurrentText("Most to check")
    assert page.filmstrip.ids.tolist() == [1, 3]
    press(window, "D")
    assert page.session.image.id == 3


def test_removing_every_photo_keeps_the_files_and_leaves_advice(window, page, qtbot):
    path = page.session.image.path
    press(window, "Shift+Return", *["Ctrl+Del"] * 3)
    settle(page, qtbot)
    assert page.empty.isVisible() and not len(page.filmstrip.ids) and path.exists()
    press(window, "Tab", "Space", "W", "Return", "S", "M", "Shift+M", "Ctrl+Left", "Shift+Return", "I", *["Ctrl+Z"] * 3)
    settle(page, qtbot)
    assert not page.empty.isVisible() and page.filmstrip.ids.tolist() == [1, 2, 3]
    assert len(page.session.project.labels.on(1)) == 3


def test_a_crowded_photo_loads_in_the_background_and_cannot_be_finished_meanwhile(window, page, qtbot, monkeypatch):
    monkeypatch.setattr(editor, "LOADED_AT_ONCE", 2)
    press(window, "D")
    page.session.show_image(1)
    page.deciding.finish()
    page.editor.add(np.array([100.0, 100, 120, 120]))
    assert page.editor.loading and not page.session.project.ground.done_ids()
    settle(page, qtbot)
    assert (len(page.editor.labels), len(page.editor.pending)) == (1, 3)


def test_a_bulk_edit_is_saved_in_the_background_as_one_step(window, page, qtbot, monkeypatch):
    monkeypatch.setattr(editor, "EDITED_AT_ONCE", 2)
    press(window, "Shift+Return")
    qtbot.waitUntil(lambda: len(page.editor.labels) == 3, timeout=WAIT_MS)
    press(window, "Ctrl+Z")
    assert (len(page.editor.labels), len(page.editor.pending)) == (0, 3)
