"""The side panel: the flights, the count by class, and how far it can be trusted."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QCheckBox, QGridLayout, QLabel, QScrollArea, QTreeWidget, QTreeWidgetItem, QWidget

from skysift_app.map.layers import AREA, MARKER, NOT_EXAMINED, REVIEWED, marker
from skysift_app.shell.theme import swatch
from skysift_app.shell.widgets import RIGHT, STRETCH, column, frame, picture, row, table, text

if TYPE_CHECKING:
    from skysift_app.map.scene import Scene

CLASS_ID, TICKED = Qt.ItemDataRole.UserRole, Qt.CheckState.Checked
TIPS = (
    "Untick a class to hide it on the map",
    "All objects",
    "Without those that may have moved",
    "Only suggested so far",
)
GROUND = {"Reviewed": REVIEWED, "Detected only": None, "Not examined": NOT_EXAMINED}
KEY = {"Labelled": (True, False), "Unreviewed": (False, False), "May have moved": (False, True)}
MOST_FLIGHTS_SHOWN = 5


def _fill(table: QTreeWidget, rows: list[list[str]], most_shown: int) -> list[QTreeWidgetItem]:
    table.clear()
    items = [QTreeWidgetItem(table, cells) for cells in rows]
    for item in (table.headerItem(), *items):
        for place in range(1, table.columnCount()):
            item.setTextAlignment(place, RIGHT)
    for item in items:
        item.setSizeHint(0, table.fontMetrics().size(0, "x").grownBy(table.contentsMargins() + 4))
    table.setFixedHeight(table.header().sizeHint().height() + table.sizeHintForRow(0) * min(len(rows), most_shown) + 2)
    return items


class CountPanel(QScrollArea):
    flight_chosen = Signal(int)
    class_toggled = Signal(int, bool)

    def __init__(self, edit_flight: QWidget) -> None:
        super().__init__(widgetResizable=True)
        self.flights = table("Flights, never added up", "Objects")
        self.classes = table("Class", "All", "Stationary", "Unreviewed")
        for listing in (self.flights, self.classes):
            listing.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        for place, tip in enumerate(TIPS):
            self.classes.headerItem().setToolTip(place, tip)
        self.name, self.heading = text("", "muted", wrap=True), text("", "title")
        self.answer, self.basis = text("", "heading", wrap=True), text("", "muted", wrap=True)
        self.recall, self.cautions = text("", "muted", wrap=True), text("", "warning", wrap=True)
        self.suggestions, self.ground = QCheckBox("Count unreviewed suggestions too"), {name: text() for name in GROUND}
        ground = QGridLayout()
        for place, (name, colour) in enumerate(GROUND.items()):
            ground.addWidget(picture(swatch(colour), 12) if colour else QLabel(), place, 0)
            ground.addWidget(text(name), place, 1)
            ground.addWidget(self.ground[name], place, 2, Qt.AlignmentFlag.AlignRight)
        ground.setColumnStretch(2, 1)
        key = [
            part
            for words, look in KEY.items()
            for part in (picture(QIcon(marker(AREA, *look)), MARKER), text(words, "muted"), STRETCH)
        ]
        parts = (
            self.flights, row(self.name, edit_flight, grow=self.name), self.heading, self.answer, self.suggestions,
            self.basis, self.classes, row(*key, spacing=2), text("Ground", "heading"), ground, self.cautions,
            self.recall,
        )  # fmt: skip
        self.setWidget(frame(column(*parts, STRETCH, margin=12), "panel"))
        self.flights.hide()
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.flights.currentItemChanged.connect(
            lambda item, _: self.flight_chosen.emit(self.flights.indexOfTopLevelItem(item))
        )
        self.classes.itemChanged.connect(
            lambda item, _: self.class_toggled.emit(item.data(0, CLASS_ID), item.checkState(0) == TICKED)
        )

    def show_flights(self, scenes: list[Scene], current: int) -> None:
        rows = [[s.counted.flight.name, f"{'partial: ' * s.said.partial}{len(s.counted.objects):,}"] for s in scenes]
        with QSignalBlocker(self.flights):
            self.flights.setCurrentItem(_fill(self.flights, rows, MOST_FLIGHTS_SHOWN)[current])
        self.flights.setVisible(len(scenes) > 1)

    def show_scene(self, scene: Scene, hidden_classes: set[int]) -> None:
        said = scene.said
        for label, words in (
            (self.name, scene.counted.flight.name),
            (self.heading, said.heading),
            (self.answer, said.answer),
            (self.basis, said.basis),
            (self.recall, said.recall),
            (self.cautions, "\n\n".join(said.cautions)),
            *((self.ground[name], amount) for name, amount in said.ground.items()),
        ):
            label.setText(words)
            label.setVisible(bool(words))
        rows = [[tally.object_class.name, *(f"{figure:,}" for figure in tally.figures[:3])] for tally in said.tallies]
        with QSignalBlocker(self.classes):
            for item, tally in zip(_fill(self.classes, rows, len(rows)), said.tallies, strict=True):
                known = tally.object_class
                item.setIcon(0, swatch(known.colour))
                item.setData(0, CLASS_ID, known.id)
                item.setCheckState(0, Qt.CheckState.Unchecked if known.id in hidden_classes else TICKED)
        self.classes.setVisible(bool(rows))
