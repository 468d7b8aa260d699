"""The Review page's side panel: the classes, and the current crop in its surroundings."""

from collections.abc import Mapping

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QFrame, QTreeWidgetItem, QWidget

from skysift.core.boxes import Boxes
from skysift_app.canvas.box_layer import BoxLayer
from skysift_app.canvas.image_view import ImageView
from skysift_app.shell.session import Session
from skysift_app.shell.theme import swatch
from skysift_app.shell.widgets import RIGHT, column, table, text

WIDTH, PREVIEW_HEIGHT = 250, 190


class Side(QFrame):
    class_changed = Signal()

    def __init__(self, session: Session, *buttons: QWidget) -> None:
        super().__init__()
        self.setProperty("role", "panel")
        self.setFixedWidth(WIDTH)
        self._session, self.classes = session, table("", "")
        self.classes.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.classes.currentItemChanged.connect(self.class_changed)
        self.preview, self._box, self._words = ImageView(session.tiles), BoxLayer(), text("", "muted", wrap=True)
        self.preview.layers.append(self._box)
        self.preview.setFixedHeight(PREVIEW_HEIGHT)
        self.preview.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        parts = text("Classes", "heading"), self.classes, self.preview, self._words, *buttons
        self.setLayout(column(*parts, margin=10, grow=self.classes))
        session.classes_changed.connect(self._fill)
        self._fill()

    @property
    def class_id(self) -> int | None:
        """None stands for every class."""
        item = self.classes.currentItem()
        return item.data(0, Qt.ItemDataRole.UserRole) if item else None

    def _items(self) -> dict[int | None, QTreeWidgetItem]:
        items = self.classes.findItems("", Qt.MatchFlag.MatchContains)
        return {item.data(0, Qt.ItemDataRole.UserRole): item for item in items}

    def choose(self, class_id: int | None) -> None:
        items = self._items()
        self.classes.setCurrentItem(items.get(class_id, items[None]))

    def _fill(self) -> None:
        chosen = self.class_id
        with QSignalBlocker(self.classes):
            self.classes.clear()
            QTreeWidgetItem(self.classes, ["All classes"])
            for number, known in enumerate(self._session.classes, 1):
                item = QTreeWidgetItem(self.classes, [f"{number % 10}  {known.name}" if number <= 10 else known.name])
                item.setIcon(0, swatch(known.colour))
                item.setData(0, Qt.ItemDataRole.UserRole, known.id)
            self.choose(chosen)

    def show_counts(self, counts: Mapping[int, int]) -> None:
        for class_id, item in self._items().items():
            count = sum(counts.values()) if class_id is None else counts.get(class_id, 0)
            item.setText(1, f"{count:,}" if count else "")
            item.setTextAlignment(1, RIGHT)

    def show_crop(self, image_id: int | None, box: Boxes, words: str = "") -> None:
        image = self._session.project.images.get(image_id) if image_id else None
        self.preview.setVisible(image is not None)
        self._words.setText(words)
        if image:
            self._box.boxes, self._box.colours = box, {known.id: known.colour for known in self._session.classes}
            self.preview.show_image(image)
            self.preview.zoom_to(box.xyxy[0])
