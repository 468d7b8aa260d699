"""What the File menu and a drop do to an open project."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from skysift_app.shell.session import Session


class Exchange:
    def __init__(self, session: Session, parent: QWidget) -> None:
        self._session, self._parent = session, parent

    def choose_imagery(self) -> None:
        if chosen := QFileDialog.getExistingDirectory(self._parent, "Add a folder of photos"):
            self.take([Path(chosen)])

    def take(self, paths: Sequence[Path]) -> None:
        self._session.add_imagery(paths)
