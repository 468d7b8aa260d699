"""Listing and remapping the keys."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QDialog, QKeySequenceEdit, QTreeWidget, QTreeWidgetItem, QWidget

from skysift_app.shell.action import Action
from skysift_app.shell.actions import ACTION_GROUPS, PAGES, WINDOW_ACTIONS
from skysift_app.shell.commands import Commands, keys_of
from skysift_app.shell.settings import settings
from skysift_app.shell.widgets import STRETCH, button, column, row, text


class KeysDialog(QDialog):
    def __init__(self, parent: QWidget, commands: Commands) -> None:
        super().__init__(parent)
        self.setWindowTitle("Keys")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._commands, self._rows = commands, dict[Action, QTreeWidgetItem]()
        self.tree, self.editor, self.verdict = QTreeWidget(), QKeySequenceEdit(), text("", "warning", wrap=True)
        self.tree.setHeaderLabels(["Action", "Keys"])
        self.tree.setColumnWidth(0, 380)
        on_screen = [entry.title for entry in PAGES if commands[entry.actions[0].id].isVisible()]
        for title in dict.fromkeys([*on_screen, *ACTION_GROUPS]):
            group = QTreeWidgetItem(self.tree, [title])
            self._rows |= {action: QTreeWidgetItem(group, [action.text.rstrip("…")]) for action in ACTION_GROUPS[title]}
        self.tree.expandAll()
        self.editor.setMaximumSequenceLength(1)
        self.editor.editingFinished.connect(self._remap)
        mouse = text("The wheel zooms at the cursor. The middle or right button pans.", "muted")
        controls = row(text("New key for the selected action"), self.editor, STRETCH, button("Reset all", self.reset))
        self.setLayout(column(mouse, self.tree, controls, self.verdict, margin=12))
        self.resize(640, 620)
        self._refresh()

    def _remap(self) -> None:
        action = next((action for action, item in self._rows.items() if item is self.tree.currentItem()), None)
        key = self.editor.keySequence()
        self.editor.clear()
        if action is None or key.isEmpty():
            return
        groups = [
            group
            for group in ACTION_GROUPS.values()
            if action in group or WINDOW_ACTIONS is group or action in WINDOW_ACTIONS
        ]
        taken = next((other for group in groups for other in group if other != action and key in keys_of(other)), None)
        self.verdict.setText(f"{key.toString()} is the key for '{taken.text}'. Change that first." if taken else "")
        if not taken:
            settings().setValue(f"keys/{action.id}", key.toString())
            self._refresh()

    def reset(self) -> None:
        settings().remove("keys")
        self._refresh()

    def _refresh(self) -> None:
        self._commands.load_keys()
        for action, item in self._rows.items():
            item.setText(1, "   ".join(key.toString(QKeySequence.SequenceFormat.NativeText) for key in keys_of(action)))
