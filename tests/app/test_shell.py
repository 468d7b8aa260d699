import gc
import shutil
import sys
import threading
import time
import weakref
from operator import attrgetter

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtWidgets import QApplication

from driving import LEFT, NO_MODIFIER, WAIT_MS, answer_file_dialog, open_page, press, push, until, wait_for_page
from skysift.core.boxes import Boxes
from skysift.core.environment import projects_folder
from skysift.jobs.worker import Finished
from skysift.store.project import Project
from skysift_app.shell import loading, theme
from skysift_app.shell.actions import PAGES, WINDOW_ACTIONS
from skysift_app.shell.application import error_hook
from skysift_app.shell.keys_dialog import KeysDialog
from skysift_app.shell.tasks import Latest
from support import add_noise_photos, write_noise


def labelled_project(tmp_path):
    with Project(tmp_path / "p", create=True) as project:
        first, _ = add_noise_photos(project, 2)
        project.labels.add(first, Boxes.of((10, 10, 50, 40), project.classes.add("car")))
    return project.folder


def test_every_action_names_a_method_and_no_key_has_two_meanings(window, tmp_path):
    open_page(window, labelled_project(tmp_path))
    for entry in PAGES:
        window.workspace.show_page(entry.id)
        wait_for_page(window, entry.id)
        assert all(callable(attrgetter(action.run)(window.workspace.page)) for action in entry.actions)
        keys = [QKeySequence(key).toString() for action in (*WINDOW_ACTIONS, *entry.actions) for key in action.keys]
        assert "" not in keys and len(keys) == len(set(keys))
    assert all(callable(attrgetter(action.run)(window)) for action in WINDOW_ACTIONS)


def test_welcome_page_opens_a_demo_in_which_the_model_finds_cars(window, qtbot):
    push(window.body.demo)
    qtbot.waitUntil(lambda: window.workspace is not None, timeout=WAIT_MS)
    page = window.workspace.page
    qtbot.waitUntil(lambda: len(page.editor.pending) >= 5, timeout=WAIT_MS)
    assert page.session.project.classes.named("car").id in page.editor.pending.class_ids


def test_enter_on_the_welcome_page_reopens_a_project_with_the_keyboard_at_the_photo(window, qtbot, tmp_path):
    open_page(window, labelled_project(tmp_path))
    press(window, "Ctrl+W", "Tab", "Tab", "Tab", "Return")
    qtbot.waitUntil(lambda: window.workspace is not None, timeout=WAIT_MS)
    assert window.workspace.session.project.folder.parent == tmp_path
    assert QApplication.focusWidget() is window.workspace.page.view


def test_photo_can_take_the_keyboard_as_soon_as_a_project_opens(window, tmp_path):
    open_page(window, labelled_project(tmp_path))
    assert window.workspace.page.view.isVisible() and window.workspace.page.view.hasFocus()


def test_large_step_is_undone_once_and_off_the_main_thread(window, qtbot, tmp_path):
    project, threads = open_page(window, labelled_project(tmp_path)).session.project, []
    project.labels.add(2, Boxes.of([(1, 1, 9, 9)] * 3000, project.classes.named("car").id))
    project.database.listeners.append(
        lambda change: "labels" in change.tables and threads.append(threading.current_thread())
    )
    window.workspace.undo()
    window.workspace.undo()
    qtbot.waitUntil(lambda: bool(threads), timeout=WAIT_MS)
    assert threading.main_thread() not in threads
    assert [len(project.labels.on(id_)) for id_ in (1, 2)] == [1, 0]


def test_dropped_folder_opens(window, qtbot, tmp_path):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(write_noise(tmp_path / "flight/a.jpg", seed=31).parent)])
    QApplication.sendEvent(window, QDragEnterEvent(QPointF(9, 9), Qt.DropAction.CopyAction, data, LEFT, NO_MODIFIER))
    QApplication.sendEvent(window, QDropEvent(QPointF(9, 9), Qt.DropAction.CopyAction, data, LEFT, NO_MODIFIER))
    qtbot.waitUntil(lambda: bool(window.workspace and window.workspace.session.image), timeout=WAIT_MS)
    assert window.workspace.session.image.name == "a.jpg"


def test_remapped_key_works_and_a_taken_one_is_refused(window, qtbot, tmp_path):
    page = open_page(window, labelled_project(tmp_path))
    press(window, "F1")
    dialog = window.findChild(KeysDialog)
    dialog.tree.setCurrentItem(dialog.tree.findItems("Next photo", Qt.MatchFlag.MatchRecursive)[0])
    for key in (Qt.Key.Key_F9, Qt.Key.Key_A):
        qtbot.keyClick(dialog.editor, key)
    assert "Previous photo" in dialog.verdict.text()
    dialog.hide()
    window.activateWindow()
    try:
        qtbot.waitUntil(lambda: QApplication.focusWidget() is page.view, timeout=WAIT_MS)
        qtbot.waitUntil(lambda: page.filmstrip.neighbour(1) == 2, timeout=WAIT_MS)
        press(window, "F9")
        assert page.session.image.id == 2
    finally:
        dialog.reset()


def test_damaged_project_is_restored_from_the_banner(window, qtbot, tmp_path):
    folder = labelled_project(tmp_path)
    (folder / "project.sqlite").write_bytes(b"x" * 5000)
    window.open_path(folder)
    qtbot.waitUntil(window.banner.isVisible, timeout=WAIT_MS)
    press(window, "Alt+Return")
    until(lambda: window.workspace)
    assert "Restored the backup" in window.banner.words.text()
    assert len(window.workspace.session.project.labels.on(1)) == 1


def test_damaged_demo_is_offered_its_backup(window, tmp_path, monkeypatch):
    monkeypatch.setenv("SKYSIFT_HOME", str(tmp_path))
    with Project(projects_folder() / "Demo survey", create=True) as project:
        project.classes.add("kept")
    project.database.path.write_bytes(b"x" * 5000)
    push(window.body.demo)
    until(window.banner.isVisible)
    push(window.banner.offer)
    until(lambda: window.workspace)
    assert window.workspace.session.project.classes.named("kept")


def test_closing_does_not_wait_for_a_job_but_reopening_does(window, tmp_path):
    session, released = open_page(window, folder := labelled_project(tmp_path)).session, threading.Event()
    session.edit("Saving", lambda: released.wait(60) and session.project.classes.add("late"))
    press(window, "Ctrl+W")
    assert window.workspace is None and not released.is_set()
    QTimer.singleShot(100, released.set)
    assert open_page(window, folder).session.project.classes.named("late")


def test_page_that_is_still_loading_gives_way_to_a_later_choice(window, tmp_path, monkeypatch):
    workspace = open_page(window, labelled_project(tmp_path)) and window.workspace
    monkeypatch.setattr(loading, "_loaded", {})
    workspace.show_page("train")
    workspace.show_page("review")
    assert list(workspace.pages) == ["label"]
    until(lambda: workspace.session.tasks == [workspace.session.detection])
    wait_for_page(window, "review")
    assert list(workspace.pages) == ["label", "review"]


def test_only_the_latest_task_is_heard_even_when_an_earlier_one_ends_last(window, tmp_path):
    session, latest, released, heard = (
        open_page(window, labelled_project(tmp_path)).session,
        Latest(),
        threading.Event(),
        [],
    )
    first = latest.take(session.run("", lambda _: released.wait(60) and 1 / 0))
    second = latest.take(session.run("", lambda _: "second"))
    for task in (first, second):
        task.heard.connect(heard.append)
    until(lambda: heard)
    released.set()
    until(lambda: first not in session.tasks)
    assert heard == [Finished("second")] and not window.banner.messages


def test_error_in_an_action_is_shown_in_the_banner(window, qtbot, monkeypatch):
    monkeypatch.setattr(sys, "excepthook", error_hook(window))
    QTimer.singleShot(0, lambda: 1 / 0)
    qtbot.waitUntil(window.banner.copy.isVisible)
    assert "division by zero" in window.banner.words.text()


def test_moved_photos_are_reported_and_found_again(window, qtbot, tmp_path):
    folder = labelled_project(tmp_path)
    shutil.move(tmp_path / "photos", tmp_path / "elsewhere")
    page = open_page(window, folder)
    qtbot.waitUntil(lambda: any("Photos missing: 2" in m.text for m in window.banner.messages), timeout=WAIT_MS)
    for name, words in (("p.skysift", "Still missing: 2"), ("elsewhere", "Found 2 photos. No photo is missing.")):
        answer_file_dialog(tmp_path / name)
        push(window.banner.offer)
        until(lambda words=words: words in window.banner.words.text())
    qtbot.waitUntil(lambda: page.session.image.path.exists(), timeout=WAIT_MS)
    assert page.session.image.problem is None


def test_failed_job_offers_retry_and_its_details(window, qtbot, tmp_path):
    session, divisors = open_page(window, labelled_project(tmp_path)).session, [1, 0]
    task = session.run("Dividing", lambda _: 6 / divisors.pop())
    qtbot.waitUntil(window.banner.offer.isVisible, timeout=WAIT_MS)
    push(window.banner.copy)
    assert "ZeroDivisionError" in QApplication.clipboard().text()
    with qtbot.waitSignal(task.finished, timeout=WAIT_MS) as finished:
        push(window.banner.offer)
    assert finished.args == [6]


def test_second_window_is_told_that_the_project_is_in_use(window, qtbot, tmp_path):
    with Project(labelled_project(tmp_path)):
        window.open_path(tmp_path / "p")
        qtbot.waitUntil(window.banner.isVisible, timeout=WAIT_MS)
    assert "open in another Skysift window" in window.banner.words.text()
    assert window.workspace is None


def test_label_page_has_its_status_back_after_another_page(window, qtbot, tmp_path):
    page = open_page(window, labelled_project(tmp_path))
    page.session.detection.cancel()
    until(lambda: page.filmstrip.index.complete)
    for page_id in ("train", "label"):
        window.workspace.show_page(page_id)
        wait_for_page(window, page_id)
    assert window.status.text().startswith("0 of 2 done")


def test_theme_switches_and_back(window, qtbot):
    for name in ("light", "dark"):
        window.commands["view.theme"].trigger()
        colours = theme.THEMES[name]
        assert theme.current() == colours
        qtbot.waitUntil(lambda raised=colours.raised: window.body.demo.grab().toImage().pixelColor(6, 12) == raised)


def is_freed(reference):
    gc.unfreeze()
    gc.collect()
    return reference() is None


def test_finished_job_is_freed(window, qtbot, tmp_path):
    task = weakref.ref(open_page(window, labelled_project(tmp_path)).session.run("", lambda _: None))
    qtbot.waitUntil(lambda: is_freed(task), timeout=WAIT_MS)


def close_during_a_job(window, page):
    page.session.run("", lambda progress: progress.cancelled.wait() and page)
    window.close_project()


def close_after_a_failure(window, page):
    task = page.session.run("", lambda _: page.nothing)
    until(lambda: not task.running)
    window.close_project()


def close_before_a_job(window, page):
    window.close_project()
    page.session.run("", lambda _: page)


@pytest.mark.parametrize("close", [close_during_a_job, close_after_a_failure, close_before_a_job])
def test_closed_project_is_freed_whatever_its_jobs_hold(window, qtbot, tmp_path, close):
    page = weakref.ref(open_page(window, labelled_project(tmp_path)))
    editor, session = weakref.ref(page().editor), weakref.ref(page().session)
    close(window, page())
    qtbot.waitUntil(lambda: is_freed(editor) and is_freed(session), timeout=WAIT_MS)


def test_detection_has_fallen_silent_before_a_closed_project_is_let_go(window, tmp_path):
    session = open_page(window, labelled_project(tmp_path)).session
    began, said = threading.Event(), []
    session.detection.queue._inbox.put(lambda: (began.set(), time.sleep(0.5), said.append("last words")))
    began.wait()
    window.close()
    assert said


def test_closing_a_project_leaves_no_thread_running(window, qtbot, tmp_path):
    before = set(threading.enumerate())
    open_page(window, labelled_project(tmp_path))
    for entry in PAGES:
        window.workspace.show_page(entry.id)
        wait_for_page(window, entry.id)
    press(window, "Ctrl+W")
    assert window.workspace is None
    qtbot.waitUntil(lambda: set(threading.enumerate()) <= before, timeout=WAIT_MS)
