"""The line under the photo that says what state it is in and what to press."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame, QLabel, QSizePolicy

from skysift_app.canvas.viewport import Viewport
from skysift_app.shell.theme import icon
from skysift_app.shell.widgets import row, text

NEWS_MS = 6000


class HintLine(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "panel")
        self._picture, self.words, self._zoom = QLabel(), text(), text("", "muted")
        self._state = "", "", ""
        self._news = QTimer(self, singleShot=True, interval=NEWS_MS)
        self._news.timeout.connect(lambda: self._show(*self._state))
        self.words.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._zoom.setFixedSize(self.fontMetrics().size(0, "4000 %"))  # so that zooming lays nothing out again
        self.setLayout(row(self._picture, self.words, self._zoom, margin=6, grow=self.words))

    def set_state(self, words: str, icon_name: str, ink: str) -> None:
        if (words, icon_name, ink) != self._state:
            self._state = words, icon_name, ink
            self._news.stop()
            self._show(*self._state)

    def say(self, words: str) -> None:
        """Stand in for the state until that changes, or for a few seconds."""
        self._show(words, "information-outline", "warning")
        self._news.start()

    def show_zoom(self, viewport: Viewport) -> None:
        self._zoom.setText(f"{100 * viewport.zoom:.0f} %")

    def _show(self, words: str, icon_name: str, ink: str) -> None:
        self.words.setText(words)
        self._picture.setPixmap(icon(icon_name, ink).pixmap(16))
