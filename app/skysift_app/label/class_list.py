"""The list of classes, and changing them."""

from functools import partial

import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QColor, QIcon, QPixmap
from PySide6.QtWidgets import (
    QColorDialog,
    QHeaderView,
    QLineEdit,
    QMenu,
    QToolButton,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from skysift.store.classes import ObjectClass
from skysift_app.label.editor import Editor
from skysift_app.shell.session import Session
from skysift_app.shell.theme import icon
from skysift_app.shell.widgets import STRETCH, column, row, text


class ClassList(QWidget):
    def __init__(self, session: Session, editor: Editor) -> None:
        super().__init__()
        self._session, self._editor, self._classes = session, editor, session.project.classes
        self._renaming: int | None = None
        self.tree, self.name, self.add, self.more = QTreeWidget(), QLineEdit(), QToolButton(), QToolButton()
        self.tree.setColumnCount(3)
        self.tree.setHeaderHidden(True)
        self.tree.setRootIsDecorated(False)
        self.tree.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.tree.setStyleSheet("QTreeView::item { padding: 3px 2px; }")
        self.tree.header().setStretchLastSection(False)
        self.tree.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.tree.header().setSectionResizeMode(1, QHeaderView.ResizeMode.Stretch)
        self.tree.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.tree.customContextMenuRequested.connect(self._menu_at)
        self.tree.itemClicked.connect(lambda item: editor.choose_class_at(self.tree.indexOfTopLevelItem(item)))
        for tool, icon_name, tip in (
            (self.add, "plus", "Add a class"),
            (self.more, "dots-horizontal", "Change this class"),
        ):
            tool.setIcon(icon(icon_name))
            tool.setToolTip(tip)
            tool.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.add.clicked.connect(lambda: self._ask_name(None))
        self.more.clicked.connect(lambda: self._menu_at(self.tree.visualRect(self.tree.currentIndex()).center()))
        self.name.setPlaceholderText("Class name, then Enter")
        self.name.returnPressed.connect(self._take_name)
        self.name.editingFinished.connect(self.name.hide)
        self.setLayout(
            column(
                row(text("Classes", "heading"), STRETCH, self.add, self.more, spacing=0),
                self.name,
                self.tree,
                spacing=4,
            )
        )
        self.name.hide()
        session.classes_changed.connect(self._fill)
        editor.boxes_changed.connect(self._count)
        editor.class_chosen.connect(self._count)
        self._fill()

    def _fill(self) -> None:
        self.tree.clear()
        for number, known in enumerate(self._session.classes, 1):
            swatch = QPixmap(12, 12)
            swatch.fill(QColor(known.colour))
            item = QTreeWidgetItem(self.tree, [str(number % 10) if number <= 10 else "", known.name])
            item.setIcon(1, QIcon(swatch))
            item.setTextAlignment(2, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._count()

    def _count(self) -> None:
        boxes = self._editor.boxes
        for place, known in enumerate(self._session.classes):
            if item := self.tree.topLevelItem(place):
                ids = boxes.ids[boxes.class_ids == known.id]
                labels, pending = int(np.sum(ids > 0)), int(np.sum(ids < 0))
                item.setText(2, "  ".join([f"{labels}"] * bool(labels) + [f"{pending}?"] * bool(pending)))
                if known.id == self._editor.class_id:
                    self.tree.setCurrentItem(item)

    def _ask_name(self, known: ObjectClass | None) -> None:
        self._renaming = known.id if known else None
        self.name.setText(known.name if known else "")
        self.name.show()
        self.name.setFocus()
        self.name.selectAll()

    def _take_name(self) -> None:
        if self._renaming:
            self._classes.rename(self._renaming, self.name.text())
        else:
            self._editor.select(())
            self._editor.choose_class(self._classes.add(self.name.text()))
        self._session.page_wanted.emit("label", None)

    def _menu_at(self, point: QPoint) -> None:
        if not (item := self.tree.itemAt(point)):
            return
        known, menu = self._session.classes[self.tree.indexOfTopLevelItem(item)], QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Rename", partial(self._ask_name, known))
        menu.addAction("Recolour…", partial(self._recolour, known))
        merge = menu.addMenu("Merge into")
        for other in self._session.classes:
            if other != known:
                merge.addAction(other.name.replace("&", "&&"), partial(self._classes.merge, known.id, other.id))
        if known.generation:
            menu.addAction("It is absent from earlier finished photos", partial(self._classes.declare_absent, known.id))
        menu.addAction("Delete with its labels", partial(self._delete, known))
        menu.popup(self.tree.viewport().mapToGlobal(point))

    def _recolour(self, known: ObjectClass) -> None:
        dialog = QColorDialog(QColor(known.colour), self)
        dialog.colorSelected.connect(lambda colour: self._classes.recolour(known.id, colour.name()))
        dialog.show()

    def _delete(self, known: ObjectClass) -> None:
        count = self._session.project.labels.count_by_class().get(known.id, 0)
        self._classes.delete(known.id)
        self._session.tell(f"Deleted '{known.name}' and its {count:,} labels. Undo brings them back.", "good")
