"""The table of what each incoming class becomes."""

from collections.abc import Sequence
from typing import cast

from PySide6.QtCore import QAbstractItemModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtWidgets import (
    QHeaderView,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from skysift.formats.importing import default_class_map
from skysift.formats.naming import IGNORE_NAME
from skysift.formats.reading import LabelSet
from skysift_app.shell.widgets import Choices

Index = QModelIndex | QPersistentModelIndex
TARGET_COLUMN, TARGET = 2, Qt.ItemDataRole.UserRole
# Further rows get their list when they are clicked, so that a thousand classes open at once.
ROWS_WITH_LISTS = 30


class _Targets(QStyledItemDelegate):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.words: dict[str, str] = {}
        """By target: a class's name, IGNORE_NAME, or nothing."""

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: Index) -> QWidget:
        box = Choices("Becomes", self.words, narrow=True)
        box.setParent(parent)
        box.activated.connect(lambda: self.commitData.emit(box))
        return box

    def setEditorData(self, editor: QWidget, index: Index) -> None:
        cast(Choices, editor).choose(index.data(TARGET))

    def setModelData(self, editor: QWidget, model: QAbstractItemModel, index: Index) -> None:
        target = cast(Choices, editor).value
        model.setData(index, target, TARGET)
        model.setData(index, self.words[target])


class ClassTable(QTableWidget):
    def __init__(self) -> None:
        super().__init__(0, 3)
        self._targets, self._rows = _Targets(self), dict[str, QTableWidgetItem]()
        self.setHorizontalHeaderLabels(["Class in the files", "Boxes", "Becomes"])
        self.setItemDelegateForColumn(TARGET_COLUMN, self._targets)
        self.setEditTriggers(QTableWidget.EditTrigger.AllEditTriggers)
        self.setSelectionMode(QTableWidget.SelectionMode.NoSelection)
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(32)
        self.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.horizontalHeader().setSectionResizeMode(1, QHeaderView.ResizeMode.Fixed)

    def fill(self, found: LabelSet, project_classes: Sequence[str]) -> None:
        spelling = {name.casefold(): name for name in project_classes}
        targets = {name: spelling.get(target.casefold(), target) for name, target in default_class_map(found).items()}
        new = {
            name: f"New class: {name}"
            for name in (*targets.values(), *found.classes)
            if name.casefold() not in spelling
        }
        self._targets.words = {"": "Leave out", IGNORE_NAME: "", **{name: name for name in project_classes}, **new}
        self._targets.words[IGNORE_NAME] = "Ignore regions"
        counts, self._rows = found.count_by_class(), {}
        self.setRowCount(0)
        self.setRowCount(len(targets))
        for place, (name, target) in enumerate(targets.items()):
            cells = [QTableWidgetItem(words) for words in (name, f"{counts[place]:,}", self._targets.words[target])]
            for number, cell in enumerate(cells):
                if number != TARGET_COLUMN:
                    cell.setFlags(Qt.ItemFlag.ItemIsEnabled)
                self.setItem(place, number, cell)
            self._rows[name] = cells[TARGET_COLUMN]
            self._rows[name].setData(TARGET, target)
            if place < ROWS_WITH_LISTS:
                self.openPersistentEditor(self._rows[name])

    def class_map(self) -> dict[str, str | None]:
        return {name: cell.data(TARGET) or None for name, cell in self._rows.items()}
