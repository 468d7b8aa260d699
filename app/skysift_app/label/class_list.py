"""The list of classes, and changing them."""

import html
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QStringListModel, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QColorDialog, QCompleter, QMenu, QToolButton, QTreeWidgetItem, QWidget

from skysift.core.errors import InputError
from skysift.store.classes import ObjectClass
from skysift_app.label.actions import CLASS_KEYS
from skysift_app.label.editor import Editor
from skysift_app.label.line_edit import LineEdit
from skysift_app.shell import theme
from skysift_app.shell.session import Session
from skysift_app.shell.theme import icon, swatch
from skysift_app.shell.widgets import RIGHT, STRETCH, column, row, table, text


class ClassList(QWidget):
    def __init__(self, session: Session, editor: Editor) -> None:
        super().__init__()
        self._theme = theme.Follower(self._fill)
        self._session, self._editor, self._classes = session, editor, session.project.classes
        self._take_name: Callable[[str], None] = self._add
        self.tree, self.name = table("", "", "", "", grow=1), LineEdit(session, "Class")
        self.add, self.more = QToolButton(), QToolButton()
        self._names = QStringListModel(self)
        completer = QCompleter(self._names, self)
        completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        completer.setCompletionMode(QCompleter.CompletionMode.InlineCompletion)
        self.name.setCompleter(completer)
        self.tree.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.tree.setStyleSheet("QTreeView::item { padding: 3px 2px; }")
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
        self.add.clicked.connect(lambda: self._ask("New class, then Enter", self._add))
        self.more.clicked.connect(lambda: self._menu_at(self.tree.visualRect(self.tree.currentIndex()).center()))
        self.name.returnPressed.connect(lambda: self._take_name(self.name.text()))
        self.name.left.connect(self.name.hide)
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

    def changeEvent(self, event: QEvent) -> None:
        self._theme.hear(self, event)

    def _fill(self) -> None:
        self.tree.clear()
        for place, known in enumerate(self._session.classes):
            item = QTreeWidgetItem(self.tree, ["".join(CLASS_KEYS[place : place + 1]), known.name])
            item.setForeground(0, QColor(theme.current().muted))
            item.setIcon(1, swatch(known.colour))
            item.setForeground(3, QColor(theme.current().warning))
            for part, tip in enumerate((known.name, "Labels in this photo", "Suggestions to check"), 1):
                item.setToolTip(part, f"<p>{html.escape(tip)}</p>")
            for part in (2, 3):
                item.setTextAlignment(part, RIGHT)
        self._count()

    def _count(self) -> None:
        editor, chosen = self._editor, self._editor.class_id
        for place, known in enumerate(self._session.classes):
            if item := self.tree.topLevelItem(place):
                labels, pending = (np.count_nonzero(b.class_ids == known.id) for b in (editor.labels, editor.pending))
                item.setText(2, f"{labels:,}" if labels else "")
                item.setText(3, f"{pending:,}?" if pending else "")
                if known.id == chosen:
                    self.tree.setCurrentItem(item)

    def _ask(self, prompt: str, take: Callable[[str], None], start: str = "", offered: Sequence[str] = ()) -> None:
        self._take_name = take
        self._names.setStringList(offered)
        self.name.setPlaceholderText(prompt)
        self.name.setText(start)
        self.name.show()
        self.name.setFocus()
        self.name.selectAll()

    def choose_by_name(self) -> None:
        names = sorted((known.name for known in self._session.classes), key=str.casefold)
        self._ask("Type a class, then Enter", self._choose, offered=names)

    def _choose(self, name: str) -> None:
        if not (known := self._classes.named(name)):
            raise InputError(f"There is no class called '{name}'. Add it with the + button beside Classes.")
        self._editor.choose_class(known.id)

    def _add(self, name: str) -> None:
        self._editor.select(())
        self._editor.choose_class(self._classes.add(name))

    def move_chosen(self, step: int) -> None:
        if class_id := self._editor.class_id:
            self._move(class_id, step)

    def _move(self, class_id: int, step: int) -> None:
        ids = [known.id for known in self._session.classes]
        place = ids.index(class_id)
        ids.insert(max(place + step, 0), ids.pop(place))
        self._editor.class_id = class_id
        self._classes.reorder(ids)

    def _menu_at(self, point: QPoint) -> None:
        if not (item := self.tree.itemAt(point)):
            return
        known, menu = self._session.classes[self.tree.indexOfTopLevelItem(item)], QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Rename", lambda: self._ask("New name", partial(self._classes.rename, known.id), known.name))
        menu.addAction("Recolour…", partial(self._recolour, known))
        for words, step in (("Move up", -1), ("Move down", 1), ("Move to the top", -len(self._session.classes))):
            menu.addAction(words, partial(self._move, known.id, step))
        merge = menu.addMenu("Merge into")
        for other in self._session.classes:
            if other != known:
                merge.addAction(other.name.replace("&", "&&"), partial(self._classes.merge, known.id, other.id))
        if known.generation:
            menu.addAction("It is absent from earlier finished photos", partial(self._classes.declare_absent, known.id))
        menu.addAction("Delete with its labels", partial(self._delete, known))
        under_its_name = self.tree.visualItemRect(item).bottomLeft()
        menu.popup(self.tree.viewport().mapToGlobal(under_its_name))

    def _recolour(self, known: ObjectClass) -> None:
        dialog = QColorDialog(QColor(known.colour), self)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.colorSelected.connect(lambda colour: self._classes.recolour(known.id, colour.name()))
        dialog.show()

    def _delete(self, known: ObjectClass) -> None:
        count = self._session.project.labels.count_by_class().get(known.id, 0)
        self._classes.delete(known.id)
        self._session.tell(f"Deleted '{known.name}' and its {count:,} labels. Undo brings them back.", "good")
