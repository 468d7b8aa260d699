"""The dark and the light theme, and icons."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from string import Template

import qtawesome
from PySide6.QtCore import QEvent, QTimer
from PySide6.QtGui import QColor, QIcon, QPalette, QPixmap
from PySide6.QtWidgets import QApplication, QWidget

from skysift_resources import FOLDER


@dataclass(frozen=True, slots=True)
class Theme:
    canvas: str
    window: str
    panel: str
    raised: str
    border: str
    text: str
    muted: str
    accent: str
    on_accent: str
    selection: str
    good: str
    warning: str
    bad: str


THEMES = {
    "dark": Theme(
        "#0e1116", "#14181f", "#1b2029", "#262d39", "#323b4a", "#e6eaf0", "#98a3b3",
        "#4c9aff", "#07121f", "#24405f", "#3fc79a", "#f0b44c", "#ff7a70",
    ),
    "light": Theme(
        "#d9dee5", "#f3f5f8", "#ffffff", "#e9edf2", "#ccd3dd", "#1a212b", "#5a6676",
        "#1667d9", "#ffffff", "#d3e4fb", "#0a7d5a", "#9a6200", "#c2372c",
    ),
}  # fmt: skip
Role = QPalette.ColorRole
ROLES = {
    Role.Window: "window", Role.Base: "panel", Role.AlternateBase: "window", Role.Button: "raised", Role.Mid: "border",
    Role.WindowText: "text", Role.Text: "text", Role.ButtonText: "text", Role.PlaceholderText: "muted",
    Role.Highlight: "selection", Role.HighlightedText: "text", Role.Link: "accent", Role.Accent: "accent",
    Role.ToolTipBase: "raised", Role.ToolTipText: "text",
}  # fmt: skip
# Icons read these objects when they paint, so changing them in place recolours every icon.
_INKS = {name: QColor(colour) for name, colour in asdict(THEMES["dark"]).items()}


def current() -> Theme:
    """Read it when painting. Widgets that keep colours use a Follower."""
    return THEMES["light" if QApplication.palette().window().color().lightness() > 128 else "dark"]


class Follower:
    """For a widget that keeps colours. Qt reports a new palette several times a switch, and on every reparenting."""

    def __init__(self, recolour: Callable[[], None]) -> None:
        self._recolour, self._seen = recolour, current()

    def hear(self, widget: QWidget, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and self._seen is not current():
            self._seen = current()
            QTimer.singleShot(1, widget, self._recolour)  # restyling fills this turn of the event loop


def set_colours(name: str) -> None:
    colours, palette = asdict(THEMES[name]), QPalette(QColor(THEMES[name].raised), QColor(THEMES[name].window))
    for role, colour in ROLES.items():
        palette.setColor(role, QColor(colours[colour]))
    for role in (Role.WindowText, Role.Text, Role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, role, QColor(colours["muted"]))
    for ink, colour in colours.items():
        _INKS[ink].setRgb(QColor(colour).rgb())
    QApplication.setPalette(palette)


def style_sheet() -> str:
    sheet = Template((FOLDER / "theme.qss").read_text("utf-8"))
    return sheet.substitute(asdict(current()), icons=(FOLDER / "icons").as_posix())


def swatch(colour: str) -> QIcon:
    square = QPixmap(12, 12)
    square.fill(QColor(colour))
    made = QIcon(square)
    made.addPixmap(square, QIcon.Mode.Selected)  # or Qt tints it in a selected row
    return made


def icon(name: str, ink: str = "text") -> QIcon:
    """A Material Design icon by name, in one of the theme's colours."""
    found: QIcon = qtawesome.icon(f"mdi6.{name}", color=_INKS[ink], color_disabled=_INKS["border"])
    return found
