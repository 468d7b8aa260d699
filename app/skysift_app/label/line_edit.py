"""A text field for use in the middle of labelling."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent
from PySide6.QtWidgets import QLineEdit

from skysift_app.shell.session import Session


class LineEdit(QLineEdit):
    """Enter and Esc give the keyboard back to the photo."""

    left = Signal()

    def __init__(self, session: Session, prompt: str) -> None:
        super().__init__()
        self._session = session
        self.setPlaceholderText(prompt)
        self.setAccessibleName(prompt)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        super().keyPressEvent(event)
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Escape):
            event.accept()
            self._session.page_wanted.emit("label", None)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if event.reason() != Qt.FocusReason.PopupFocusReason:
            self.left.emit()
