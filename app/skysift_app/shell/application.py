"""Starting Qt and the window."""

import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from skysift.core.errors import InputError
from skysift.jobs.worker import Failed
from skysift_app.shell import theme
from skysift_app.shell.main_window import MainWindow
from skysift_app.shell.pauses import shorten_pauses
from skysift_app.shell.session import Message
from skysift_app.shell.settings import settings
from skysift_resources import ICON


def create_application() -> QApplication:
    # Importing opencv-python points these at its own copy of Qt, whose plugins ours cannot load.
    for name in ("QT_QPA_PLATFORM_PLUGIN_PATH", "QT_QPA_FONTDIR"):
        if "cv2" in os.environ.get(name, ""):
            del os.environ[name]
    shorten_pauses()
    application = QApplication(["skysift"])
    application.setApplicationName("Skysift")
    application.setDesktopFileName("skysift")
    application.setWindowIcon(QIcon(str(ICON)))
    application.setStyle("Fusion")
    theme.set_colours(str(settings().value("theme", "dark")))
    application.setStyleSheet(theme.style_sheet())
    return application


def error_hook(window: MainWindow) -> Callable[..., None]:
    """The one place where an error raised by an action is shown."""

    def show_error(_: object, error: BaseException, __: object) -> None:
        window.banner.post(Message.of(Failed.of(error)))

    return show_error


def run(path: Path | None = None, *, demo: bool = False) -> int:
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise InputError("There is no screen to open the window on. `skysift --help` lists what works without one.")
    application, window = create_application(), MainWindow()

    sys.excepthook = error_hook(window)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # every edit is already on disk
    window.show()
    if demo:
        QTimer.singleShot(0, window.open_demo)
    elif path:
        window.open_path(path)
    return application.exec()
