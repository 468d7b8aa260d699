"""The Review page and the Label page's assisting tools, through the real window."""

import threading
from importlib.util import find_spec

import numpy as np
import pytest
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog

from driving import LEFT, NO_MODIFIER, WAIT_MS, click, drag, on_screen, open_page, press, push, wait_for_page
from labelling import open_label_page, suggest
from skysift.assist import sam_files
from skysift.assist.similar import similar_id
from skysift.core.boxes import Boxes, Detections
from skysift.core.overlap import iou
from skysift.demo.survey import SurveyPlan, render_survey
from skysift.models.card import Card
from skysift.store.intake import add_imagery
from skysift.store.suggestions import Search
from support import add_noise_photos

needs_sam = pytest.mark.skipif(not find_spec("transformers"), reason="the sam extra is not installed")


def settle(page, qtbot):
    qtbot.wait(1)
    grid = page.sheet.grid
    qtbot.waitUntil(lambda: not page.busy and not (grid.isVisible() and grid.loading), timeout=WAIT_MS)


def open_review(window, qtbot, project):
    project.close()
    page = open_page(window, project.folder, "review")
    settle(page, qtbot)
    return page


def pick(page, *places):
    for place in places:
        QTest.mouseClick(page.sheet.grid.viewport(), LEFT, NO_MODIFIER, page.sheet.grid.place_of(place).center())


def counts(page):
    names = {known.id: known.name for known in page.session.classes}
    return {names[id_]: count for id_, count in page.session.project.labels.count_by_class().items()}


@pytest.fixture
def crowded(project):
    """Two photos with 48 suggested cars each, which is more than a screenful."""
    corners = np.mgrid[0:320:40, 0:240:40].reshape(2, -1).T
    for image_id in add_noise_photos(project, 2):
        suggest(project, image_id, np.hstack((corners, corners + 30)), np.linspace(0.9, 0.3, 48))
    return project


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    return render_survey(tmp_path_factory.mktemp("survey"), SurveyPlan(strips=1, photos_a_strip=3))


def add_survey(project, survey, *, found):
    ids = add_imagery(project, [photo.path for photo in survey.photos])
    for image_id, photo in zip(ids, survey.photos, strict=True):
        suggest(project, image_id, photo.boxes.xyxy if found else ())


def test_a_screenful_is_decided_by_its_exceptions_and_undone(window, qtbot, crowded):
    page = open_review(window, qtbot, crowded)
    screenful = len(page.sheet.grid.screenful)
    pick(page, 1, 2)
    press(window, "5")
    pick(page, 4)
    press(window, "Shift+Return")
    assert page.sheet.grid.screenful.start == 0  # the exception is still to decide
    press(window, "Del")
    settle(page, qtbot)
    assert counts(page) == {"car": screenful - 3, "van": 2}
    assert page.sheet.undecided.tolist() == list(range(screenful, 96))
    assert page.sheet.grid.screenful.start > 0

    press(window, "Ctrl+Z", "Ctrl+Z")
    settle(page, qtbot)
    assert counts(page) == {"van": 2}
    assert (len(page.sheet.undecided), page.sheet.grid.screenful.start) == (94, 0)


def test_undo_takes_back_the_last_decision_even_before_it_is_written(window, qtbot, crowded):
    page, free = open_review(window, qtbot, crowded), threading.Event()
    press(window, "Return")
    settle(page, qtbot)
    page.session.edit("", lambda: free.wait(WAIT_MS / 1000))
    press(window, "5", "6", "9", "Ctrl+Z", "Ctrl+Z", "1")
    free.set()
    settle(page, qtbot)
    assert counts(page) == {"car": 1, "van": 1, "pedestrian": 1}
    assert page.sheet.undecided[:3].tolist() == [2, 3, 5]


@pytest.mark.parametrize("by_key", [True, False])
def test_a_crop_opens_in_its_photo_with_its_box_selected(window, qtbot, crowded, by_key):
    page = open_review(window, qtbot, crowded)
    grid, deck = page.sheet.grid, page.sheet.tally.deck
    place = next(place for place in range(2, 9) if deck.image_ids[page.sheet.rows[place]] == 2)
    if by_key:
        press(window, *["Right"] * place, "E")
    else:
        point = grid.viewport().mapTo(window, grid.place_of(place).center())
        QTest.mouseDClick(window.windowHandle(), LEFT, NO_MODIFIER, point)
    label = window.workspace.pages["label"]
    qtbot.waitUntil(lambda: len(label.editor.selected) == 1, timeout=WAIT_MS)
    assert label.isVisible() and page.session.image.id == 2 and not len(grid.selected)
    assert np.array_equal(label.editor.selected.xyxy[0], deck.boxes.xyxy[page.sheet.rows[place]])
    press(window, "Return", "Ctrl+2")
    settle(page, qtbot)
    assert (counts(page), len(page.sheet.undecided)) == ({"car": 1}, 95)


def test_discarding_look_alikes_rejects_nothing(window, qtbot, crowded):
    bus = crowded.classes.named("bus").id
    card = Card(id=similar_id(bus), name="Like bus", architecture="", classes=["bus"])
    found = Detections(np.array([(5.0, 5, 15, 15), (45, 5, 55, 15)]), np.full((2, 1), 0.5))
    crowded.classes.link(card)
    crowded.suggestions.store(1, card, found, Search(0, 1))
    page = open_review(window, qtbot, crowded)
    page.top.tabs.setCurrentIndex(1)
    settle(page, qtbot)
    press(window, "Return")
    page.commands["review.discard"].trigger()
    settle(page, qtbot)
    assert (counts(page), page.empty.title.text()) == ({"bus": 1}, "No look-alikes are waiting")
    suggestions = page.session.project.suggestions
    suggestions.store(1, card, found, Search(0, 1))
    assert (len(suggestions.on(1, card.id)), len(suggestions.on(1, page.session.model.card.id))) == (1, 48)


def test_doubts_are_mended_or_left_from_the_page(window, qtbot, project):
    (image_id,), xyxy = add_noise_photos(project, 1), np.array([(x, 10, x + 30, 40) for x in (10, 70, 130, 190)])
    suggest(project, image_id, xyxy)
    car, bus = (project.classes.named(name).id for name in ("car", "bus"))
    project.labels.add(image_id, Boxes.of([xyxy[1], xyxy[2], xyxy[2] + 1, (185, 5, 226, 46)], [bus, car, car, car]))
    project.ground.mark_done([image_id])
    page = open_review(window, qtbot, project)
    page.top.tabs.setCurrentIndex(3)
    settle(page, qtbot)
    captions = [page.sheet.look(place).caption for place in page.sheet.undecided]
    assert captions == ["Missed car?", "Is it car?", "Duplicate car?", "Loose car?"]
    press(window, "Shift+Return")
    settle(page, qtbot)
    labels = page.session.project.labels
    assert counts(page) == {"car": 4} and sorted(labels.on(image_id).xyxy.tolist()) == xyxy.tolist()
    press(window, "Ctrl+Z")
    qtbot.waitUntil(lambda: len(page.sheet.undecided) == 4, timeout=WAIT_MS)
    settle(page, qtbot)
    press(window, "Shift+Del", "R")
    settle(page, qtbot)
    assert (counts(page), page.empty.title.text()) == ({"car": 3, "bus": 1}, "No label looks doubtful")


def test_new_suggestions_wait_behind_a_button_while_crops_are_undecided(window, qtbot, crowded):
    page = open_review(window, qtbot, crowded)
    suggest(page.session.project, 1, (0, 0, 9, 9))
    qtbot.waitUntil(page.fresh.isVisible, timeout=WAIT_MS)
    assert page.sheet.grid.count == 96
    push(page.fresh)
    settle(page, qtbot)
    assert page.sheet.grid.count == 49


def test_crops_of_an_unreadable_photo_are_not_decided_unseen(window, qtbot, crowded):
    crowded.images.get(2).path.unlink()
    page = open_review(window, qtbot, crowded)
    press(window, "Shift+Return")
    settle(page, qtbot)
    assert list(page.session.project.labels.by_image()) == [1]


def test_review_leads_to_the_check_for_misses_which_marks_photos_done(window, qtbot, crowded):
    page = open_review(window, qtbot, crowded)
    while len(page.sheet.undecided):
        press(window, "Shift+Return")
        settle(page, qtbot)
    qtbot.waitUntil(page.lead.isVisible, timeout=WAIT_MS)
    assert (page.lead.text(), page.session.project.ground.done_ids()) == ("Check 2 photos for misses", set())
    push(page.lead)
    qtbot.waitUntil(lambda: window.workspace.page is not page, timeout=WAIT_MS)
    label = window.workspace.page
    assert "1 of 2" in label.assist.words.text()
    drag(label.view, (100, 100), (160, 130))
    press(window, "Space", "Space")
    assert page.session.project.ground.done_ids() == {1, 2}
    assert sum(counts(page).values()) == 97
    assert not label.assist.tour.active and not label.assist.clicking


def test_the_check_sweeps_a_photo_that_is_too_large_to_judge_whole(window, qtbot, project):
    suggest(project, *add_noise_photos(project, 1, 3600, 400))
    page = open_review(window, qtbot, project)
    press(window, "M")
    qtbot.waitUntil(lambda: window.workspace.page is not page, timeout=WAIT_MS)
    label, screens = window.workspace.page, 0
    while label.assist.tour.active:
        assert "this screen" in label.assist.words.text() and not page.session.project.ground.done_ids()
        qtbot.waitUntil(lambda: not label.sweep.seeking, timeout=WAIT_MS)
        press(window, "Space")
        qtbot.waitUntil(lambda: not label.sweep.seeking, timeout=WAIT_MS)
        screens += 1
    assert screens == 3 and page.session.project.ground.done_ids() == {1}


def test_labels_are_reclassed_and_deleted_in_the_grid(window, qtbot, crowded):
    crowded.labels.add(1, Boxes.of([(0, 0, 9, 9), (20, 0, 29, 9), (40, 0, 49, 9)], crowded.classes.named("bus").id))
    page = open_review(window, qtbot, crowded)
    page.top.tabs.setCurrentIndex(2)
    settle(page, qtbot)
    press(window, "6", "Del")
    settle(page, qtbot)
    assert counts(page) == {"bus": 1, "truck": 1}


def test_one_crop_stands_for_every_sighting_of_a_car(window, qtbot, project, survey):
    add_survey(project, survey, found=True)
    cars = Boxes.join(photo.boxes for photo in survey.photos).ids
    page = open_review(window, qtbot, project)
    page.top.by_object.click()
    settle(page, qtbot)
    assert page.sheet.grid.count == len(set(cars)) < len(cars)
    press(window, "Shift+Return")
    settle(page, qtbot)
    assert counts(page) == {"car": len(cars)}


def test_click_to_box_then_find_similar_and_group_by_likeness(window, qtbot, project, survey):
    add_survey(project, survey, found=False)
    project.classes.reorder([project.classes.add("wreck"), *(known.id for known in project.classes.all()[:-1])])
    page, truth = open_label_page(window, qtbot, project), survey.photos[0].boxes
    cars = truth[np.argsort(-truth.areas_px)[:2]]
    press(window, "C")
    click(page.view, cars.centres_px[0])  # before the worker is warm
    qtbot.waitUntil(lambda: len(page.editor.labels) == 1, timeout=WAIT_MS)
    QTest.mouseMove(page.view, on_screen(page.view, cars.centres_px[1]))
    tool, client = page.assist.tool, page.assist.client
    qtbot.waitUntil(
        lambda: bool(not client.busy and (iou(tool.preview.xyxy, cars.xyxy[1]) > 0.5).any()), timeout=WAIT_MS
    )
    offered = tool.preview
    click(page.view, cars.centres_px[1])
    qtbot.waitUntil(lambda: len(page.editor.labels) == 2, timeout=WAIT_MS)
    labels = page.editor.labels[np.argsort(page.editor.labels.ids)]
    assert np.allclose(labels.xyxy[1], offered.xyxy[0]) and (iou(labels.xyxy, cars.xyxy) > 0.7).all()
    assert counts(page) == {"wreck": 2}
    press(window, "W")
    assert page.view.tool is page.tool

    press(window, "Esc", "F")
    review = wait_for_page(window, "review")
    settle(review, qtbot)
    deck = review.dealer.tally.deck
    for row in review.sheet.rows[:10]:
        assert iou(survey.photos[deck.image_ids[row] - 1].boxes.xyxy, deck.boxes.xyxy[row]).max() > 0.5
    assert counts(page) == {"wreck": 2}
    by_score = review.sheet.rows.tolist()
    review.top.order.setCurrentText("By likeness")
    settle(review, qtbot)
    assert review.sheet.rows.tolist() != by_score and sorted(review.sheet.rows) == sorted(by_score)


def test_next_most_useful_photo_leads_on_after_each_is_done(window, qtbot, project):
    for image_id in add_noise_photos(project, 3):
        suggest(project, image_id, (0, 0, 20, 20), 0.5 if image_id == 3 else 0.99)
    page = open_label_page(window, qtbot, project)
    press(window, "U")
    qtbot.waitUntil(lambda: page.session.image.id == 3, timeout=WAIT_MS)
    press(window, "Shift+Return", "Space")
    assert page.session.image.id == 1  # the furthest from the one that is done


@needs_sam
def test_sam_is_downloaded_only_when_asked_and_a_failure_names_the_way_out(window, qtbot, crowded, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    page = open_label_page(window, qtbot, crowded)
    press(window, "Shift+C")
    assert window.banner.offer.text() == "Download 156 MB"
    assert not sam_files.download_folder().exists() and not page.assist.clicking
    push(window.banner.offer)
    qtbot.waitUntil(lambda: "Use SAM 2.1 from a folder" in window.banner.words.text(), timeout=WAIT_MS)
    assert window.banner.offer.text() == "Retry" and not page.assist.clicking


@needs_sam
def test_a_folder_without_sam_is_refused(window, qtbot, crowded, monkeypatch, tmp_path):
    page = open_label_page(window, qtbot, crowded)
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path))
    with qtbot.captureExceptions() as raised:
        page.commands["assist.sam_folder"].trigger()
    assert "needs config.json and model.safetensors" in str(raised[0][1]) and not page.assist.clicking


def test_accepting_the_rest_leaves_second_boxes_which_come_last(window, qtbot, project):
    one, other = add_noise_photos(project, 2)
    suggest(project, one, [(10, 10, 110, 70), (10, 10, 55, 65), (200, 10, 245, 65)], [0.9, 0.8, 0.7])
    suggest(project, other, [(10, 10, 55, 65)], [0.3])
    project.labels.add(one, Boxes.of((200, 10, 300, 70), project.classes.named("car").id))
    page = open_review(window, qtbot, project)
    assert [page.sheet.look(place).badge for place in range(4)] == ["", "", "Second box?", "Second box?"]
    press(window, "Shift+Return")
    settle(page, qtbot)
    assert (counts(page), page.sheet.undecided.tolist()) == ({"car": 3}, [2, 3])
    press(window, "Return", "Shift+Del")
    settle(page, qtbot)
    assert (counts(page), len(page.sheet.undecided)) == ({"car": 4}, 0)
