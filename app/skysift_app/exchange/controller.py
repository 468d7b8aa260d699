"""What the File menu and a drop do to an open project."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QDialog, QFileDialog, QInputDialog, QWidget

from skysift.core.progress import Progress
from skysift.core.wording import some
from skysift.imagery.discovery import VIDEO_SUFFIXES
from skysift.store.intake import FRAME_INTERVAL_S
from skysift.store.opening import first_imagery
from skysift_app.shell.files import file_filter
from skysift_app.shell.loading import when_loaded
from skysift_app.shell.session import Session

IMPORT_DIALOG = "skysift_app.exchange.import_dialog:ImportDialog"
EXPORT_DIALOG = "skysift_app.exchange.export_dialog:ExportDialog"


class Exchange:
    def __init__(self, session: Session, parent: QWidget) -> None:
        self._session, self._parent = session, parent
        self.dialog: QDialog | None = None

    def choose_imagery(self) -> None:
        if chosen := QFileDialog.getExistingDirectory(self._parent, "Add a folder of photos"):
            self.take([Path(chosen)])

    def choose_photos(self) -> None:
        if chosen := QFileDialog.getOpenFileNames(self._parent, "Add photos or orthomosaics")[0]:
            self._session.add_imagery([Path(name) for name in chosen])

    def choose_video(self) -> None:
        def show_frames(image_ids: list[int]) -> None:
            self._session.tell(f"Took {some(len(image_ids), 'frame')} from {Path(chosen).name}.", "good")
            if image_ids:
                self._session.edit_at(image_ids[0])

        title, question = "Add frames from a video", "Seconds between the frames that are taken"
        if chosen := QFileDialog.getOpenFileName(self._parent, title, filter=file_filter("Video", VIDEO_SUFFIXES))[0]:
            interval_s, agreed = QInputDialog.getDouble(self._parent, title, question, FRAME_INTERVAL_S, 0.1, 3600)
            if agreed:
                self._session.add_imagery([Path(chosen)], interval_s).finished.connect(show_frames)

    def choose_label_folder(self) -> None:
        if chosen := QFileDialog.getExistingDirectory(self._parent, "Import a folder of labels"):
            self.import_labels([Path(chosen)])

    def choose_label_files(self) -> None:
        if chosen := QFileDialog.getOpenFileNames(self._parent, "Import label files")[0]:
            self.import_labels([Path(name) for name in chosen])

    def import_labels(self, paths: Sequence[Path]) -> None:
        self._show(IMPORT_DIALOG, paths)

    def export(self) -> None:
        self._show(EXPORT_DIALOG)

    def take(self, paths: Sequence[Path]) -> None:
        """Add what is imagery, and then offer to import what is not."""

        def taken(imagery: list[Path]) -> None:
            others = [path for path in paths if path not in imagery]
            if not imagery:
                self.import_labels(others)
                return
            adding = self._session.add_imagery(imagery)
            adding.finished.connect(lambda _: self.offer_labels(paths, always=True))

        self._session.run("", lambda _: [path for path in paths if first_imagery(path)]).finished.connect(taken)

    def offer_labels(self, paths: Sequence[Path], *, always: bool = False) -> None:
        """Say so if there are labels at these paths. Unless `always`, only to a project that has none yet."""

        def look(progress: Progress) -> tuple[str, list[Path]] | None:
            from skysift.formats.noticing import labels_with

            if not always and self._session.project.labels.count_by_class():
                return None
            found = [each for path in paths if (each := labels_with(path, progress=progress))]
            return (found[0][0].title, list(dict.fromkeys(file for _, file in found))) if found else None

        def offer(found: tuple[str, list[Path]] | None) -> None:
            if found:
                action = "Import them…", partial(self.import_labels, found[1])
                self._session.tell(f"There are {found[0]} labels with these photos.", "good", action)

        self._session.run("", look).finished.connect(offer)

    def _show(self, factory: str, *arguments: object) -> None:
        def show(dialog_type: type) -> None:
            self.dialog = dialog = dialog_type(self._session, self._parent, *arguments)
            dialog.open()

        when_loaded(self._session, factory, show)
