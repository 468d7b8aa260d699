"""Real key and mouse events for tests of the window."""

import time

from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit

WAIT_MS = 120_000
LEFT, NO_MODIFIER = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


def until(condition):
    deadline_s = time.monotonic() + WAIT_MS / 1000
    while not condition():
        assert time.monotonic() < deadline_s
        QApplication.processEvents()
        time.sleep(0.002)


def open_page(window, path, page_id="label"):
    window.open_path(path)
    until(lambda: window.workspace or window.banner.messages)
    assert window.workspace, window.banner.messages
    window.workspace.show_page(page_id)
    wait_for_page(window, page_id)
    QApplication.processEvents()
    return window.workspace.page


def wait_for_page(window, page_id):
    """A page's first showing takes a few turns of the event loop."""
    until(lambda: window.workspace.page is window.workspace.pages.get(page_id))
    return window.workspace.page


def press(window, *keys):
    """Type keys such as "W" or "Ctrl+Z" at whatever has the keyboard."""
    for key in keys:
        QTest.keySequence(window.windowHandle(), QKeySequence(key))
        QApplication.processEvents()


def answer_file_dialog(path):
    """Type a path into the next file dialog, and accept. If the dialog refuses, cancel it."""

    def answer():
        if isinstance(dialog := QApplication.activeModalWidget(), QFileDialog):
            watch.stop()
            watch.deleteLater()
            dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
            dialog.accept()
            if dialog.isVisible():
                dialog.reject()

    watch = QTimer(QApplication.instance(), interval=10, timeout=answer)
    watch.start()


def on_screen(view, point_px):
    return QPoint(*(round(value) for value in view.viewport.to_screen(point_px)))


def click(view, point_px, modifier=NO_MODIFIER):
    QTest.mouseClick(view, LEFT, modifier, on_screen(view, point_px))
    QApplication.processEvents()


def drag(view, from_px, to_px, modifier=NO_MODIFIER):
    start, end = on_screen(view, from_px), on_screen(view, to_px)
    QTest.mousePress(view, LEFT, modifier, start)
    QTest.mouseMove(view, (start + end) / 2)
    QTest.mouseMove(view, end)
    QTest.mouseRelease(view, LEFT, modifier, end)
    QApplication.processEvents()


def push(button):
    assert button.isVisible() and button.isEnabled()
    QTest.mouseClick(button, LEFT)
    QApplication.processEvents()
