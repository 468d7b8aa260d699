"""The Label page's side of the tools that save work."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QFrame

if TYPE_CHECKING:
    from skysift_app.label.page import LabelPage


class Assist(QObject):
    def __init__(self, page: "LabelPage") -> None:
        super().__init__(page)
        self._page, self.strip = page, QFrame()
        self.strip.hide()

    def receive(self, request: object) -> None: ...

    def lead_on(self) -> bool:
        return False
