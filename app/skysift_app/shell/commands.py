"""The table of actions as Qt actions and menus, with the user's keys."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow

from skysift_app.shell.action import Action
from skysift_app.shell.actions import ACTION_GROUPS, MENUS, PAGES, WINDOW_ACTIONS
from skysift_app.shell.settings import settings
from skysift_app.shell.theme import icon


def keys_of(action: Action) -> list[QKeySequence]:
    chosen = settings().value(f"keys/{action.id}")
    return [QKeySequence(key) for key in (action.keys if chosen is None else filter(None, [str(chosen)]))]


class Commands(dict[str, QAction]):
    def __init__(self, window: QMainWindow, run: Callable[[Action], None]) -> None:
        super().__init__()
        self._menus = {name: window.menuBar().addMenu(f"&{name}") for name in MENUS}
        for actions in ACTION_GROUPS.values():
            for menu in self._menus.values():
                menu.addSeparator()
            for action in actions:
                self[action.id] = command = QAction(action.text, window)
                command.triggered.connect(partial(lambda chosen, *_: run(chosen), action))
                if action.icon:
                    command.setIcon(icon(action.icon))
                if action.in_view:
                    command.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
                else:
                    window.addAction(command)
                if action.starts_group:
                    self._menus[action.menu].addSeparator()
                if action.menu:
                    self._menus[action.menu].addAction(command)
        self.load_keys()

    def load_keys(self) -> None:
        for actions in ACTION_GROUPS.values():
            for action in actions:
                keys, title = keys_of(action), action.text.rstrip("…")
                self[action.id].setShortcuts(keys)
                self[action.id].setToolTip(f"{title} ({keys[0].toString()})" if keys else title)

    def offer(self, page_id: str | None) -> None:
        """Turn on the actions of one page, and those that need a project. None means that no project is open."""
        for action in WINDOW_ACTIONS:
            self[action.id].setEnabled(page_id is not None or not action.needs_project)
        for page in PAGES:
            for action in page.actions:
                self[action.id].setVisible(page.id == page_id)
        for menu in self._menus.values():
            menu.menuAction().setVisible(not menu.isEmpty())
