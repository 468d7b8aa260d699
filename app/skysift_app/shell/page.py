"""What the window asks of a page."""

from collections.abc import Iterator, Mapping

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QToolButton, QWidget

from skysift_app.shell.session import Session


class Page(QWidget):
    """Built when first shown. `commands` holds the QAction for each id in the table of actions."""

    status_changed = Signal(str)

    def __init__(self, session: Session, commands: Mapping[str, QAction]) -> None:
        super().__init__()
        self.session, self.commands = session, commands

    def lay_out(self) -> Iterator[None]:
        """The rest of a page that is too large to build in one turn of the event loop."""
        yield

    def main_view(self) -> QWidget:
        """The widget that takes the keyboard when the page is shown."""
        return self

    def receive(self, request: object) -> None:
        """Act on what came with Session.page_wanted."""

    def close_reason(self) -> str | None:
        """Why the operator should think twice before closing the project now, if at all."""
        return None

    def tool_button(self, action_id: str, *, with_text: bool = False) -> QToolButton:
        made = QToolButton()
        made.setDefaultAction(self.commands[action_id])
        made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        if with_text:
            made.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        return made
