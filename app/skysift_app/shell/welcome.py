"""The page shown when no project is open."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QPushButton, QWidget

from skysift.store.project import project_name
from skysift_app.shell.settings import recent_projects
from skysift_app.shell.widgets import STRETCH, button, column, frame, picture, row, text


def _recent(folder: Path, open_path: Callable[[Path], None]) -> QPushButton:
    # Cameras give every card's folder the same name, so the time tells them apart.
    used = datetime.fromtimestamp(folder.stat().st_mtime)
    return button(f"{project_name(folder)}, {used:%Y-%m-%d %H:%M}", partial(open_path, folder), "history")


class Welcome(QWidget):
    def __init__(
        self,
        choose_folder: Callable[[], None],
        choose_image: Callable[[], None],
        open_demo: Callable[[], None],
        open_path: Callable[[Path], None],
    ) -> None:
        super().__init__()
        logo = picture(QApplication.windowIcon(), 72)
        labels = logo, text("Skysift", "title"), text("Find, check and count objects in drone imagery.", "muted")
        hint = text("Or drop a folder, an orthomosaic or a project here. Your images are never changed.", "muted")
        for label in (*labels, hint):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.demo = button("Try the demo survey", open_demo, "quadcopter")
        photos = button("Open a folder of photos", choose_folder, "folder-open-outline", primary=True)
        start = row(STRETCH, photos, button("Open an orthomosaic", choose_image, "map-outline"), self.demo, STRETCH)
        layout = column(STRETCH, *labels, start, hint, spacing=14)
        if recent := [_recent(folder, open_path) for folder in recent_projects()[:5]]:
            card = frame(column(text("Recent projects", "heading"), *recent, margin=14), "card")
            card.setFixedWidth(420)
            layout.addLayout(row(STRETCH, card, STRETCH))
        layout.addStretch()
        self.setLayout(layout)
        self.setFocusProxy(photos)
        for offered in self.findChildren(QPushButton):
            offered.setAutoDefault(True)  # outside a dialog, Enter does nothing without it
