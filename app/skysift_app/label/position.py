"""Where on the ground the pointer and the selected box are."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

if TYPE_CHECKING:
    from skysift_app.label.page import LabelPage


class Position(QObject):
    changed = Signal()

    def __init__(self, page: "LabelPage") -> None:
        super().__init__(page)
        self._page, self.words = page, ""
