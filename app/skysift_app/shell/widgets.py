"""Small widgets and layouts in the theme's looks."""

from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QBoxLayout, QFrame, QHBoxLayout, QLabel, QLayout, QPushButton, QVBoxLayout, QWidget

from skysift_app.shell.theme import icon

STRETCH = None
Item = QWidget | QLayout | None
L = TypeVar("L", bound=QBoxLayout)


def text(words: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    """A label that never reads its words as markup. Roles: title, heading, muted, good, warning, bad."""
    label = QLabel(words)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setProperty("role", role)
    label.setWordWrap(wrap)
    return label


def button(words: str, on_click: Callable[[], object], icon_name: str = "", *, primary: bool = False) -> QPushButton:
    """A button that takes the keyboard from Tab but not from a click, so that the page's keys keep working."""
    made = QPushButton(words.replace("&", "&&"))
    made.setProperty("role", "primary" if primary else "")
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if icon_name:
        made.setIcon(icon(icon_name, "on_accent" if primary else "text"))
    made.clicked.connect(lambda: on_click())
    return made


def _fill(layout: L, items: tuple[Item, ...], margin: int, spacing: int, grow: QWidget | None) -> L:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for item in items:
        if item is None:
            layout.addStretch()
        elif isinstance(item, QWidget):
            layout.addWidget(item, item is grow)
        else:
            layout.addLayout(item)
    return layout


def row(*items: Item, margin: int = 0, spacing: int = 8, grow: QWidget | None = None) -> QHBoxLayout:
    return _fill(QHBoxLayout(), items, margin, spacing, grow)


def column(*items: Item, margin: int = 0, spacing: int = 8, grow: QWidget | None = None) -> QVBoxLayout:
    return _fill(QVBoxLayout(), items, margin, spacing, grow)


def frame(layout: QLayout, role: str = "") -> QFrame:
    """Roles: panel, card."""
    made = QFrame()
    made.setProperty("role", role)
    made.setLayout(layout)
    return made


def duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    return f"{seconds:.0f} s" if seconds < 90 else f"{minutes} min" if minutes < 90 else f"{minutes / 60:.1f} h"


class EmptyState(QWidget):
    """What a page shows when it has nothing: why, and what to do next."""

    def __init__(self, icon_name: str, title: str, advice: str, *buttons: QPushButton) -> None:
        super().__init__()
        picture, self.title, self.advice = QLabel(), text(title, "title"), text(advice, "muted", wrap=True)
        picture.setPixmap(icon(icon_name, "muted").pixmap(56))
        for label in (picture, self.title, self.advice):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.advice.setFixedWidth(460)
        centred = row(STRETCH, self.advice, STRETCH), row(STRETCH, *buttons, STRETCH)
        self.setLayout(column(STRETCH, picture, self.title, *centred, STRETCH, spacing=12))
