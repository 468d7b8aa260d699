"""The list of photos, with thumbnails and how far each has come."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, QRect, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QImage, QPainter
from PySide6.QtWidgets import QComboBox, QFrame, QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from skysift.store.history import Change
from skysift.store.overview import ImageSummary, summarise
from skysift_app.canvas.tile_store import TileKey
from skysift_app.shell import theme
from skysift_app.shell.session import Session
from skysift_app.shell.widgets import column, row

Index = QModelIndex | QPersistentModelIndex
THUMBNAIL = QSize(76, 50)
FILTERS: dict[str, Callable[[ImageSummary], object]] = {
    "All": lambda image: True,
    "To do": lambda image: not image.done and not image.problem,
    "Done": lambda image: image.done,
    "Suggested": lambda image: image.pending,
    "Unreadable": lambda image: image.problem,
}
ORDERS: dict[str, Callable[[ImageSummary], Any]] = {
    "As added": lambda image: image.id,
    "By name": lambda image: image.name.casefold(),
    "Most to check": lambda image: -image.pending,
    "Most labels": lambda image: -image.labels,
}


class PhotoList(QAbstractListModel):
    def __init__(self) -> None:
        super().__init__()
        self.ids: list[int] = []

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.ids)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> int | None:
        return self.ids[index.row()] if role == Qt.ItemDataRole.UserRole else None


class Filmstrip(QFrame):
    refreshed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setProperty("role", "panel")
        self._session, self.photos, self.list = session, PhotoList(), QListView()
        self.summaries: dict[int, ImageSummary] = {}
        self._thumbnails: list[TileKey] = []
        self.filter, self.order = QComboBox(), QComboBox()
        for box, names in ((self.filter, FILTERS), (self.order, ORDERS)):
            box.addItems(list(names))
            box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            box.currentIndexChanged.connect(self._arrange)
        self.list.setModel(self.photos)
        self.list.setUniformItemSizes(True)
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setItemDelegate(PhotoDelegate(self))
        self.list.pressed.connect(lambda index: session.show_image(index.data(Qt.ItemDataRole.UserRole)))
        self.setLayout(column(row(self.filter, self.order, margin=6, spacing=4), self.list, spacing=0))
        self._stale = QTimer(self, singleShot=True, interval=50)
        self._stale.timeout.connect(self._reload)
        session.changed.connect(self._hear)
        session.threshold_changed.connect(self._stale.start)
        session.image_changed.connect(self._follow)
        session.tiles.arrived.connect(self._repaint)
        self._reload()

    def _repaint(self) -> None:
        self.list.viewport().update()

    def _summarise(self, ids: list[int] | None = None) -> dict[int, ImageSummary]:
        session = self._session
        return {s.id: s for s in summarise(session.project.database, session.model.card.id, session.min_score, ids)}

    def _hear(self, change: Change) -> None:
        if change.tables & {"images", "classes", "class_links"} or len(change.areas) > 100:
            if not self._stale.isActive():
                self._stale.start()
        elif change.areas:
            self.summaries |= self._summarise(list(change.areas))
            self._repaint()
            self.refreshed.emit()

    def _reload(self) -> None:
        self._session.run("", lambda _: self._summarise()).finished.connect(self._arrange)

    def _arrange(self, summaries: object = None) -> None:
        if isinstance(summaries, dict):
            self.summaries = summaries
        shown = filter(FILTERS[self.filter.currentText()], self.summaries.values())
        self.photos.beginResetModel()
        self.photos.ids = [image.id for image in sorted(shown, key=ORDERS[self.order.currentText()])]
        self.photos.endResetModel()
        self._follow()
        self.refreshed.emit()

    def _row(self) -> int:
        image = self._session.image
        return self.photos.ids.index(image.id) if image and image.id in self.photos.ids else -1

    def _follow(self) -> None:
        self.list.setCurrentIndex(self.photos.index(self._row()))

    def neighbour(self, step: int) -> int | None:
        place = self._row() + step
        return self.photos.ids[place] if 0 <= place < len(self.photos.ids) else None

    def step(self, step: int) -> None:
        if image_id := self.neighbour(step):
            self._session.show_image(image_id)

    def thumbnail(self, image_id: int) -> QImage | None:
        image = self._session.project.images.get(image_id)
        if not image or image.problem:
            return None
        key = TileKey(image.source, image.bounds, 2 * THUMBNAIL.width() / image.bounds.width)
        if not (tile := self._session.tiles.get(key)):
            self._thumbnails = [*self._thumbnails[-30:], key]
            self._session.tiles.want("thumbnails", self._thumbnails, priority=2)
        return tile


class PhotoDelegate(QStyledItemDelegate):
    def __init__(self, strip: Filmstrip) -> None:
        super().__init__(strip)
        self._strip = strip

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(100, THUMBNAIL.height() + 10)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        image, colours = self._strip.summaries[index.data(Qt.ItemDataRole.UserRole)], theme.current()
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(option.rect, QColor(colours.selection))
        slot = QRect(option.rect.left() + 6, option.rect.top() + 5, THUMBNAIL.width(), THUMBNAIL.height())
        painter.fillRect(slot, QColor(colours.canvas))
        if tile := self._strip.thumbnail(image.id):
            target = QRect(slot.topLeft(), tile.size().scaled(THUMBNAIL, Qt.AspectRatioMode.KeepAspectRatio))
            target.moveCenter(slot.center())
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(target, tile)
        state, colour = (
            ("Unreadable", colours.bad) if image.problem
            else (f"Done, {image.labels} labels", colours.good) if image.done
            else (f"{image.pending} to check", colours.warning) if image.pending
            else (f"{image.labels} labels", colours.muted)
        )  # fmt: skip
        words = option.rect.adjusted(THUMBNAIL.width() + 14, 11, -4, -11)
        name = option.fontMetrics.elidedText(image.name.rpartition("/")[2], Qt.TextElideMode.ElideLeft, words.width())
        painter.setPen(QColor(colours.text))
        painter.drawText(words, Qt.AlignmentFlag.AlignTop, name)
        painter.setPen(QColor(colour))
        painter.drawText(words, Qt.AlignmentFlag.AlignBottom, state)
