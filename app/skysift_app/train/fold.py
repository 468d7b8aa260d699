"""Settings that fold away."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLayout, QToolButton, QWidget

from skysift_app.shell.theme import icon
from skysift_app.shell.widgets import column, frame


class Fold(QWidget):
    def __init__(self, title: str, contents: QLayout) -> None:
        super().__init__()
        self.toggle, self._body = QToolButton(), frame(contents)
        self.toggle.setText(title)
        self.toggle.setCheckable(True)
        self.toggle.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.toggle.toggled.connect(self._unfold)
        self.setLayout(column(self.toggle, self._body))
        self._unfold(False)

    def _unfold(self, shown: bool) -> None:
        self.toggle.setIcon(icon("chevron-down" if shown else "chevron-right"))
        self._body.setVisible(shown)
