"""Editing which of the project's classes each of a model's stands for."""

from functools import partial

from PySide6.QtWidgets import QHeaderView, QMenu, QTreeWidget, QTreeWidgetItem

from skysift.models.card import Card
from skysift.store.history import Change
from skysift_app.shell import theme
from skysift_app.shell.session import Session

NOT_USED = "Not suggested"


class ClassMap(QTreeWidget):
    """A click or Enter on a row offers the project's classes. Each choice is one undo step."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._card: Card | None = None
        self.setHeaderLabels(["The model's class", "In this project"])
        self.setRootIsDecorated(False)
        self.setAccessibleName("Class map")
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.itemClicked.connect(self._offer)
        self.itemActivated.connect(self._offer)
        self.menu = QMenu(self)
        session.changed.connect(self._hear)

    def show_card(self, card: Card) -> None:
        current = self.currentIndex().row() if card == self._card else -1
        self._card, names = card, {known.id: known.name for known in self._session.classes}
        self.clear()
        for name, class_id in zip(card.classes, self._session.project.classes.map_for(card).tolist(), strict=True):
            item = QTreeWidgetItem(self, [name, names.get(class_id, NOT_USED)])
            item.setIcon(1, theme.icon("menu-down", "text" if class_id in names else "muted"))
        self.setCurrentIndex(self.model().index(current, 0))

    def _hear(self, change: Change) -> None:
        if self._card and change.tables & {"classes", "class_links"}:
            self.show_card(self._card)

    def _offer(self, item: QTreeWidgetItem) -> None:
        assert self._card
        classes, place = self._session.project.classes, self.indexOfTopLevelItem(item)
        self.menu.clear()
        for class_id, name in ({known.id: known.name for known in self._session.classes} | {None: NOT_USED}).items():
            self.menu.addAction(name.replace("&", "&&"), partial(classes.set_link, self._card, place, class_id))
        if not classes.named(self._card.classes[place]):
            self.menu.addAction("Add it to the project", partial(self._adopt, self._card, place))
        self.menu.popup(self.viewport().mapToGlobal(self.visualRect(self.model().index(place, 1)).bottomLeft()))

    def _adopt(self, card: Card, place: int) -> None:
        project = self._session.project
        with project.edit(f"Add class {card.classes[place]}"):
            project.classes.set_link(card, place, project.classes.add(card.classes[place]))
