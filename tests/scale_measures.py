"""Timings of the real window. Each yields pairs of a name and a figure."""

import itertools
import time
from contextlib import contextmanager

import numpy as np
from PySide6.QtCore import QEventLoop, QPoint, QPointF, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from driving import LEFT, NO_MODIFIER, on_screen, open_page, press
from skysift_app.shell.application import MainWindow, create_application

MIDDLE = Qt.MouseButton.MiddleButton


@contextmanager
def full_screen():
    _application, window = create_application(), MainWindow()
    window.resize(1920, 1080)
    window.show()
    window.activateWindow()
    QTest.qWaitForWindowActive(window)
    yield window
    window.close()


def stall(condition, longest_s=900):
    """Run the event loop until the condition holds. Returns its longest stall, and this thread's most work, in ms."""
    loop, timer, ticks = QEventLoop(), QTimer(interval=5), [(time.perf_counter(), time.thread_time())]

    def tick():
        ticks.append((time.perf_counter(), time.thread_time()))
        if condition() or ticks[-1][0] > ticks[0][0] + longest_s:
            loop.quit()

    timer.timeout.connect(tick)
    timer.start()
    loop.exec()
    timer.stop()
    ticks.append((time.perf_counter(), time.thread_time()))
    return 1000 * np.diff(ticks, axis=0).max(0)


def wait(condition, longest_s=900):
    return stall(condition, longest_s)[0]


def rest(seconds):
    return wait(lambda: False, seconds)


def timed(action, *arguments):
    """Milliseconds to act and to draw the result."""
    began = time.perf_counter()
    action(*arguments)
    QApplication.processEvents()
    return 1000 * (time.perf_counter() - began)


def p95(action, arguments):
    return np.percentile([timed(action, argument) for argument in arguments], 95)


def wheel(window, widget, notches):
    middle = QPointF(widget.mapTo(window, widget.rect().center()))
    QTest.wheelEvent(window.windowHandle(), middle, QPoint(0, round(120 * notches)))


def dragging(view, button, start):
    QTest.mousePress(view, button, NO_MODIFIER, start)
    path = [start + QPoint(step, step // 2) for step in (*range(6, 66, 2), *range(66, 6, -2))]
    slowest = p95(lambda point: QTest.mouseMove(view, point), path)
    QTest.mouseRelease(view, button, NO_MODIFIER, path[-1])
    return slowest


def canvas(folder):
    with full_screen() as window:
        page = open_page(window, folder / "project")
        view, editor = page.view, page.editor
        rest(2.5)
        wait(lambda: view.sharp and page.filmstrip.index.complete and len(page.session.tasks) == 1)
        yield "pan, p95 ms", dragging(view, MIDDLE, view.rect().center())
        yield "zoom, p95 ms", p95(lambda notches: wheel(window, view, notches), [0.3] * 30 + [-0.3] * 30)
        press(window, "Ctrl+F")
        editor.select(editor.labels.ids[:1])
        yield "drag a box, p95 ms", dragging(view, LEFT, on_screen(view, editor.selected.centres_px[0]))
        yield "edit, committed and drawn, p95 ms", p95(lambda key: press(window, key), ["Right", "2", "Q", "3"] * 8)
        press(window, "Esc", "Tab")
        yield "accept and go on, p95 ms", p95(lambda key: press(window, key), ["Return"] * 20)
        times = []
        for key in "DDAA":
            rest(0.7)
            times.append(timed(lambda key=key: (press(window, key), view.sharp or wait(lambda: view.sharp))))
        yield "next photo, worst ms", max(times)


def survey(folder):
    with full_screen() as window:
        began = time.perf_counter()
        page = open_page(window, folder / "project")
        strip = page.filmstrip
        stalls = [wait(lambda: page.view.sharp and len(strip.ids))]
        yield "open to photo and list, s", time.perf_counter() - began
        stalls.append(wait(lambda: strip.index.complete))
        yield "every photo's figures, s", time.perf_counter() - began
        stalls.append(rest(2))
        yield "scroll, p95 ms", p95(lambda _: wheel(window, strip.list, -5), range(60))
        changes = [(box.setCurrentIndex, place) for box in (strip.order, strip.filter) for place in range(box.count())]
        changes += [(strip.filter.setCurrentIndex, 0), *((strip.search.setText, words) for words in ("1", "12", ""))]
        yield "filter, sort or search, worst ms", max(itertools.starmap(timed, changes))
        yield "next photo, p95 ms", p95(lambda key: press(window, key), "D" * 20)
        yield "move the score, worst ms", max(timed(press, window, key) for key in "..,,")
        stalls.append(wait(lambda: strip.index.complete))
        yield "longest stall, ms", max(stalls)


def adding(folder):
    with full_screen() as window:
        began = time.perf_counter()
        page = open_page(window, folder / "photos")
        stall = wait(lambda: page.view.sharp)
        yield "first photo, s", time.perf_counter() - began
        page.session.detection.cancel()
        stall = max(stall, wait(lambda: not any(task.title == "Adding photos" for task in page.session.tasks)))
        yield "all added, s", time.perf_counter() - began
        yield "longest stall, ms", stall


def mosaic(folder):
    with full_screen() as window:
        began = time.perf_counter()
        page = open_page(window, folder / "project")
        stall = wait(lambda: page.view.sharp)
        yield "first picture, s", time.perf_counter() - began
        stall = max(stall, wait(lambda: page.view.sharp and page.view.fitted))
        yield "whole picture, s", time.perf_counter() - began
        times = []
        for key in ["S"] + ["Space"] * 15:
            times.append(
                timed(lambda key=key: (press(window, key), wait(lambda: page.view.sharp and not page.sweep.seeking)))
            )
            stall = max(stall, rest(0.15))
        yield "sweep, next screen, median ms", np.median(times)
        yield "pan, p95 ms", dragging(page.view, MIDDLE, page.view.rect().center())
        yield "longest stall, ms", stall


def first_run(folder, launched_s):
    with full_screen() as window:
        yield "window usable, s from launch", time.time() - launched_s
        began = time.perf_counter()
        window.open_path(folder / "photos")
        stall = wait(lambda: window.workspace and window.workspace.page.view.sharp)
        page = window.workspace.page
        yield "photo, s from launch", time.time() - launched_s
        stall = max(stall, wait(lambda: page.session.project.suggestions.searches(page.session.model.card.id)))
        yield "suggestions, s from opening", time.perf_counter() - began
        yield "longest stall, ms", stall
