"""Looking after an open project: backups, and imagery that has moved or changed."""

from pathlib import Path

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QFileDialog, QWidget

from skysift.core.wording import some
from skysift.imagery.fingerprint import CHANGED
from skysift.store import backups, relinking
from skysift.store.card_copies import copy_from_cards
from skysift_app.shell.session import Session

SETTLING_MS = 2000


class Upkeep(QObject):
    def __init__(self, session: Session, parent: QWidget, *, adding: bool) -> None:
        """With `adding`, imagery is on its way in, which copies from cards by itself."""
        super().__init__(parent)
        self._session, self._project, self._parent, self._adding = session, session.project, parent, adding
        self._unsaved = False
        session.changed.connect(self._note_change)
        timer = QTimer(self, interval=60_000)
        timer.timeout.connect(self._back_up)
        timer.start()
        QTimer.singleShot(SETTLING_MS, self, self._start)  # after the first photo is on screen

    def _start(self) -> None:
        self._note_change()
        self._back_up()
        self.check_imagery()
        if not self._adding:
            self._session.run("", lambda progress: copy_from_cards(self._project, progress=progress))

    def _note_change(self) -> None:
        self._unsaved = True

    def _back_up(self) -> None:
        if self._unsaved and backups.is_due(self._project.database.path):
            self._unsaved = False
            self._session.run("", lambda progress: backups.back_up(self._project.database.path, progress=progress))

    def check_imagery(self) -> None:
        task = self._session.run("", lambda progress: relinking.check_imagery(self._project, progress=progress))
        task.finished.connect(self._report)

    def _report(self, astray: relinking.Astray) -> None:
        if changed := astray.changed:
            words = f"{changed[0].path}: {CHANGED}. Changed photos: {len(changed):,}. Their labels are safe."
            self._session.tell(words, offer=("Use them as they are now", self._accept_changed))
        if missing := astray.missing:
            words = f"Photos missing: {len(missing):,}, such as {missing[0].path}. Their labels are safe."
            self._session.tell(
                f"{words} Was a drive unplugged, or a folder moved?", offer=("Find the folder…", self.choose_folder)
            )

    def _accept_changed(self) -> None:
        task = self._session.run(
            "Reading photos", lambda progress: relinking.accept_changed(self._project, progress=progress)
        )
        task.finished.connect(
            lambda count: self._session.tell(f"Took {some(count, 'photo')}. Any of another size stay refused.", "good")
        )

    def choose_folder(self) -> None:
        if chosen := QFileDialog.getExistingDirectory(self._parent, "Choose the folder that holds the photos now"):
            self.relink(Path(chosen))

    def relink(self, folder: Path) -> None:
        task = self._session.run(
            "Looking for photos", lambda progress: relinking.relink(self._project, folder, progress=progress)
        )
        task.finished.connect(self._relinked)

    def _relinked(self, counts: tuple[int, int]) -> None:
        found, missing = counts
        if missing:
            words = f"Found {some(found, 'photo')} in that folder. Still missing: {missing:,}."
            self._session.tell(words, offer=("Try another folder…", self.choose_folder))
        else:
            self._session.tell(f"Found {some(found, 'photo')}. " * bool(found) + "No photo is missing.", "good")
