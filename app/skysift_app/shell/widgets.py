"""Small widgets and layouts in the theme's looks."""

from collections.abc import Callable, Mapping
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QLayout,
    QPushButton,
    QTreeWidget,
    QVBoxLayout,
    QWidget,
)

from skysift_app.shell.theme import icon

STRETCH = None
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
Item = QWidget | QLayout | None


def text(words: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    """A label that never reads its words as markup. Roles: title, heading, muted, good, warning, bad."""
    label = QLabel(words)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setProperty("role", role)
    label.setWordWrap(wrap)
    return label


def picture(shown: QIcon, side: int) -> QLabel:
    label = QLabel()
    label.setPixmap(shown.pixmap(side))
    return label


def table(*titles: str, grow: int = 0) -> QTreeWidget:
    """A flat list whose column `grow` takes the room that the others do not need. Blank titles hide the header."""
    made = QTreeWidget()
    made.setRootIsDecorated(False)
    made.setHeaderLabels(titles)
    made.setHeaderHidden(not any(titles))
    made.header().setStretchLastSection(False)
    made.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
    made.header().setSectionResizeMode(grow, QHeaderView.ResizeMode.Stretch)
    return made


def button(words: str, on_click: Callable[[], object], icon_name: str = "", *, primary: bool = False) -> QPushButton:
    """A button that takes the keyboard from Tab but not from a click, so that the page's keys keep working."""
    made = QPushButton(words.replace("&", "&&"))
    made.setProperty("role", "primary" if primary else "")
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if icon_name:
        made.setIcon(icon(icon_name, "on_accent" if primary else "text"))
    made.clicked.connect(lambda: on_click())
    return made


def _fill[L: QBoxLayout](layout: L, items: tuple[Item, ...], margin: int, spacing: int, grow: QWidget | None) -> L:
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


class Choices(QComboBox):
    """A combo box of values, each with its words. With `narrow`, long words do not widen it."""

    def __init__(self, name: str, options: Mapping[Any, str] | None = None, *, narrow: bool = False) -> None:
        super().__init__()
        self.setAccessibleName(name)
        policy = QComboBox.SizeAdjustPolicy
        self.setSizeAdjustPolicy(policy.AdjustToMinimumContentsLengthWithIcon if narrow else policy.AdjustToContents)
        self._values: list[Any] = []  # kept here, as Qt's own item data would turn an enum into a string
        self.offer(options or {})

    @property
    def value(self) -> Any:
        return self._values[self.currentIndex()] if self._values else None

    def choose(self, value: object) -> None:
        """Failing that value, the first."""
        self.setCurrentIndex(self._values.index(value) if value in self._values else 0)

    def offer(self, options: Mapping[Any, str], chosen: object = ...) -> None:
        """Replace the options without a signal. Unless another is `chosen`, the value stays if it is among them."""
        chosen, self._values = self.value if chosen is ... else chosen, list(options)
        with QSignalBlocker(self):
            self.clear()
            self.addItems(list(options.values()))
            self.choose(chosen)


class EmptyState(QWidget):
    """What a page shows when it has nothing: why, and what to do next."""

    def __init__(self, icon_name: str, title: str, advice: str, *buttons: QPushButton) -> None:
        super().__init__()
        sign = picture(icon(icon_name, "muted"), 56)
        self.title, self.advice = text(title, "title"), text(advice, "muted", wrap=True)
        for label in (sign, self.title, self.advice):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.advice.setFixedWidth(460)
        centred = row(STRETCH, self.advice, STRETCH), row(STRETCH, *buttons, STRETCH)
        self.setLayout(column(STRETCH, sign, self.title, *centred, STRETCH, spacing=12))
