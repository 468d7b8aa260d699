"""The list of photos, with its filter, search and order."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea, QComboBox, QFrame

from skysift.core.arrays import Ints, Mask
from skysift.store.overview import Summaries
from skysift_app.canvas.tile_store import THUMBNAIL_PRIORITY, TileKey
from skysift_app.label.line_edit import LineEdit
from skysift_app.label.photo_index import PhotoIndex
from skysift_app.label.photo_row import ROW_HEIGHT, THUMBNAIL, paint_row
from skysift_app.shell import theme
from skysift_app.shell.session import Session
from skysift_app.shell.widgets import column, row

FILTERS: dict[str, Callable[[Summaries], Mask]] = {
    "All": lambda photos: photos["id"] > 0,
    "To do": lambda photos: ~photos["done"] & ~photos["problem"] & photos["name"].astype(bool),
    "Done": lambda photos: photos["done"].copy(),
    "To check": lambda photos: photos["pending"] > 0,
    "Flagged": lambda photos: photos["flagged"].copy(),
    "With notes": lambda photos: photos["notes"].astype(bool),
    "Unreadable": lambda photos: photos["problem"].copy(),
}
ORDERS: dict[str, Callable[[Summaries], NDArray[Any]]] = {
    "As added": lambda photos: photos["id"],
    "By name": lambda photos: np.array([name.casefold() for name in photos["name"]], object),
    "Most to check": lambda photos: -photos["pending"],
    "Most labels": lambda photos: -photos["labels"],
}


class Filmstrip(QFrame):
    """As the work goes on, photos join the list but none moves or leaves it, so that A and D retrace their steps."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setProperty("role", "panel")
        self._session, self.index = session, PhotoIndex(session)
        self.list, self.filter, self.order = PhotoList(session, self.index), QComboBox(), QComboBox()
        self.search = LineEdit(session, "Search names and notes")
        self._ordered: Ints = np.zeros(0, int)
        self._shown: Ints = np.zeros(0, int)
        self._arranged = self._followed = False
        for box, names, title in ((self.filter, FILTERS, "Filter"), (self.order, ORDERS, "Order")):
            box.addItems(list(names))
            box.setAccessibleName(title)
            box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            box.currentIndexChanged.connect(self._choose)
        self.search.textChanged.connect(self._choose)
        self.setLayout(
            column(
                column(row(self.filter, self.order, spacing=4), self.search, margin=6, spacing=4), self.list, spacing=0
            )
        )
        self.index.updated.connect(self._arrange)
        session.image_changed.connect(self._follow)

    @property
    def ids(self) -> Ints:
        """The photos listed, in order."""
        return self.index.rows["id"][self.list.places]

    def _choose(self) -> None:
        self._shown, self._arranged, self._followed = self._shown[:0], False, False
        self.list.verticalScrollBar().setValue(0)
        self._arrange()

    def _arrange(self) -> None:
        photos, sought = self.index.rows, self.search.text().strip().casefold()
        if not self._arranged or len(photos) != len(self._ordered):
            self._ordered = np.argsort(ORDERS[self.order.currentText()](photos), kind="stable")
            self._arranged = self.index.complete
        wanted = FILTERS[self.filter.currentText()](photos)
        if sought:
            wanted &= np.array([sought in words.casefold() for words in photos["name"] + "\n" + photos["notes"]], bool)
        wanted |= np.isin(photos["id"], self._shown)
        self._shown = photos["id"][wanted]
        self.list.show_places(self._ordered[wanted[self._ordered]])
        if not self._followed:
            self._follow()

    def _follow(self) -> None:
        rows = np.flatnonzero(self.ids == (self._session.image and self._session.image.id))
        self._followed = bool(len(rows)) or self.index.complete
        if len(rows):
            self.list.reveal(int(rows[0]))
        self.list.viewport().update()

    def neighbour(self, step: int) -> int | None:
        """The next listed photo in either direction, even from one that is not listed."""
        ids = self.index.rows["id"][self._ordered][::step]
        here = np.flatnonzero(ids == (self._session.image and self._session.image.id))
        beyond = ids[here[0] + 1 :] if len(here) else ids
        return next(iter(beyond[np.isin(beyond, self._shown)][:1].tolist()), None)

    def step(self, step: int) -> bool:
        if image_id := self.neighbour(step):
            self._session.show_image(image_id)
        return image_id is not None


class PhotoList(QAbstractScrollArea):
    """Paints only the rows in sight. Qt's item views would call into Python for every photo at each change."""

    def __init__(self, session: Session, index: PhotoIndex) -> None:
        super().__init__()
        self._session, self._index = session, index
        self.places: Ints = np.zeros(0, int)
        self._keys: dict[int, TileKey | None] = {}
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAccessibleName("Photos")
        self.verticalScrollBar().setSingleStep(ROW_HEIGHT)
        session.tiles.arrived.connect(self._repaint)
        session.changed.connect(lambda change: self._keys.clear() if "images" in change.tables else None)

    def _repaint(self) -> None:
        self.viewport().update()

    def show_places(self, places: Ints) -> None:
        self.places, bar = places, self.verticalScrollBar()
        bar.setRange(0, max(0, len(places) * ROW_HEIGHT - self.viewport().height()))
        bar.setPageStep(self.viewport().height())
        self._repaint()

    def reveal(self, number: int) -> None:
        bar, top = self.verticalScrollBar(), number * ROW_HEIGHT
        bar.setValue(min(max(bar.value(), top + 2 * ROW_HEIGHT - self.viewport().height()), top - ROW_HEIGHT))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.show_places(self.places)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        number = (round(event.position().y()) + self.verticalScrollBar().value()) // ROW_HEIGHT
        if 0 <= number < len(self.places):
            self._session.edit_at(int(self._index.rows["id"][self.places[number]]))

    def _thumbnail_keys(self, ids: list[int]) -> dict[int, TileKey | None]:
        keys = {image_id: self._keys.get(image_id) for image_id in ids}
        if unknown := list(keys.keys() - self._keys.keys()):
            for image in self._session.project.images.all(unknown):
                if not image.problem:
                    scale = 2 * THUMBNAIL.width() / max(image.bounds.xyxy)
                    keys[image.id] = TileKey(image.source, image.bounds, scale)
        return keys

    def paintEvent(self, event: QPaintEvent) -> None:
        first, offset = divmod(self.verticalScrollBar().value(), ROW_HEIGHT)
        places, session = self.places[first : first + self.viewport().height() // ROW_HEIGHT + 2], self._session
        self._keys = self._thumbnail_keys(self._index.rows["id"][places].tolist())
        session.tiles.want("thumbnails", list(filter(None, self._keys.values())), THUMBNAIL_PRIORITY)
        with QPainter(self.viewport()) as painter:
            for number, (place, (image_id, key)) in enumerate(zip(places, self._keys.items(), strict=True)):
                area = QRect(0, number * ROW_HEIGHT - offset, self.viewport().width(), ROW_HEIGHT)
                if session.image and image_id == session.image.id:
                    painter.fillRect(area, QColor(theme.current().selection))
                self._index.hurry(place)
                paint_row(painter, area, self._index.rows[place], session.tiles.get(key) if key else None)
            if len(self._index.rows) and not len(self.places):
                painter.setPen(QColor(theme.current().muted))
                words = "No photo matches" if self._index.complete else "Looking…"
                painter.drawText(self.viewport().rect(), Qt.AlignmentFlag.AlignCenter, words)
