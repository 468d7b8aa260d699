"""The window: it opens and closes projects, and routes actions."""

import gc
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import attrgetter
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QFileDialog, QMainWindow, QMessageBox, QWidget

from skysift.core.environment import projects_folder
from skysift.core.errors import DamagedProjectError
from skysift.core.progress import Notice, Progress
from skysift.imagery.reader import PHOTO_SUFFIXES, RASTER_SUFFIXES
from skysift.jobs.worker import Failed
from skysift.store.opening import first_imagery, folder_kept_for, open_or_start
from skysift.store.project import Project, is_project, restore_backup
from skysift_app.shell import theme
from skysift_app.shell.action import Action
from skysift_app.shell.actions import PAGES, WINDOW_ACTIONS
from skysift_app.shell.banner import Banner
from skysift_app.shell.commands import Commands
from skysift_app.shell.files import file_filter
from skysift_app.shell.keys_dialog import KeysDialog
from skysift_app.shell.loading import load
from skysift_app.shell.pauses import in_turns
from skysift_app.shell.session import Message, Session
from skysift_app.shell.settings import remember_project, settings
from skysift_app.shell.status import JobStatus
from skysift_app.shell.tasks import ThreadTask
from skysift_app.shell.welcome import Welcome
from skysift_app.shell.widgets import column, frame, text
from skysift_app.shell.workspace import Workspace

NEWS_MS = 3000
Opened = tuple[Project, list[Path]]
"""With the paths in which to look for new imagery."""


def _add_demo_survey(project: Project, progress: Progress) -> None:
    from skysift.demo.project import add_demo_survey

    add_demo_survey(project, progress=progress)


def _started(folder: Path, _: Progress) -> Opened:
    return Project(folder, create=True), []


def _restored(folder: Path, progress: Progress) -> Opened:
    progress.notice(f"Restored the backup of {restore_backup(folder):%Y-%m-%d %H:%M}.")
    return Project(folder), []


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.commands, self.banner, self.status = Commands(self, self._run), Banner(), text()
        self.workspace: Workspace | None = None
        self.jobs: JobStatus | None = None
        self._opening: ThreadTask | None = None
        self._closing: ThreadTask | None = None
        self.body = QWidget()
        self._layout = column(self.banner, self.body, spacing=0)
        self.setCentralWidget(frame(self._layout))
        self.status.setMinimumWidth(1)
        self.statusBar().addWidget(self.status, 1)
        self.statusBar().setSizeGripEnabled(False)
        # With room for Cancel, or the photo would jump under the pointer whenever a job begins or ends.
        self.statusBar().setMinimumHeight(self.fontMetrics().height() + 10)
        self.setAcceptDrops(True)
        self.resize(1366, 740)
        if geometry := settings().value("geometry"):
            self.restoreGeometry(geometry)
        self._show_welcome()

    def _run(self, action: Action) -> None:
        target = self.workspace.page if self.workspace and action not in WINDOW_ACTIONS else self
        attrgetter(action.run)(target)(*action.arguments)

    def _set_body(self, body: QWidget, title: str) -> None:
        self.body.hide()
        self.body.deleteLater()
        self.body = body
        self._layout.addWidget(body, 1)
        body.show()  # now, or a window that has just become active gives the keyboard to its first button
        self.setWindowTitle(title)
        self.status.clear()

    def _show_welcome(self) -> None:
        self._set_body(Welcome(self.choose_folder, self.choose_image, self.open_demo, self.open_path), "Skysift")
        self.body.setFocus()
        self.commands.offer(None)

    def open_path(self, path: Path, more: Sequence[Path] = ()) -> None:
        """Open a project, or imagery in the project kept for it. `more` is imagery or labels to take in afterwards."""
        self._open(lambda _: open_or_start(path), lambda _: self._take(more))

    def _open(self, opener: Callable[[Progress], Opened], then: Callable[[Session], object] = lambda _: None) -> None:
        def prepare(progress: Progress) -> Opened:
            for name in (PAGES[0].factory, "numpy.ma"):  # NumPy would load that on its first `unique`
                load(name)
            if closing := self._closing:
                closing.wait()  # it may hold the lock of the same project
            opened = opener(progress)
            remember_project(opened[0].folder)
            return opened

        if self.close_project():
            self.banner.clear()
            self.status.setText("Opening…")
            self.setEnabled(False)
            task = self._opening = ThreadTask("", prepare)
            task.heard.connect(self._hear_opening)
            task.finished.connect(lambda opened: in_turns(self, self._show_project(opened, then)))
            task.start()

    def _hear_opening(self, event: object) -> None:
        if isinstance(event, Failed):
            self.setEnabled(True)
            self.status.clear()
        if isinstance(event, Failed) and isinstance(error := event.error, DamagedProjectError):
            offer = "Restore the last backup", partial(self._open, partial(_restored, error.folder))
            self.banner.post(Message(f"The database of {error.folder} is damaged.", "bad", offer))
        elif isinstance(event, Failed | Notice):
            self.banner.post(Message.of(event))

    def _take(self, paths: Sequence[Path]) -> None:
        if self.workspace and paths:
            self.workspace.exchange.take(paths)

    def _show_project(self, opened: Opened, then: Callable[[Session], object]) -> Iterator[None]:
        project, imagery = opened
        try:
            session = Session(project)
            session.told.connect(self.banner.post)
            workspace = Workspace(session, self.commands, adding=bool(imagery))
            workspace.status_changed.connect(self.status.setText)
            workspace.announced.connect(lambda words: self.statusBar().showMessage(words, NEWS_MS))
            self.jobs = JobStatus(session)
            self.statusBar().addPermanentWidget(self.jobs)
            yield
            yield from workspace.build(PAGES[0], load(PAGES[0].factory))
            session.show_image(project.setting("image"))
            workspace.show_page("label")
            yield
        finally:
            self.setEnabled(True)
        self.workspace = workspace
        self._set_body(workspace, f"{project.name} - Skysift")
        workspace.page.main_view().setFocus()
        if imagery:
            adding = session.add_imagery(imagery, skip_removed=True)
            adding.finished.connect(lambda _: workspace.exchange.offer_labels(imagery))
        then(session)
        yield  # for it to be painted

    def open_demo(self) -> None:
        self._open(
            partial(_started, projects_folder() / "Demo survey"),
            lambda session: session.run("Rendering the demo survey", partial(_add_demo_survey, session.project)),
        )

    def close_project(self) -> bool:
        if self.workspace and self.jobs:
            for reason in filter(None, (page.close_reason() for page in self.workspace.pages.values())):
                if QMessageBox.question(self, "Skysift", f"{reason} Close anyway?") != QMessageBox.StandardButton.Yes:
                    return False
            session, self.workspace = self.workspace.session, None
            self.jobs.deleteLater()
            self.jobs = None
            self.banner.clear()
            self._show_welcome()
            self._closing = session.close()
            session.destroyed.connect(lambda: QTimer.singleShot(0, gc.collect))  # quick, as the libraries are frozen
            self._closing.failed.connect(lambda failure: self.banner.post(Message.of(failure)))
            self._closing.ended.connect(self._forget_closing)
        return True

    def _forget_closing(self) -> None:
        """That task holds the closed project, with its jobs and their pages."""
        self._closing = None

    def choose_folder(self) -> None:
        if chosen := QFileDialog.getExistingDirectory(self, "Open a folder of photos, or a project"):
            self.open_path(Path(chosen))

    def choose_image(self) -> None:
        kinds = file_filter("Images", PHOTO_SUFFIXES | RASTER_SUFFIXES)
        if chosen := QFileDialog.getOpenFileName(self, "Open an image or an orthomosaic", filter=kinds)[0]:
            self.open_path(Path(chosen))

    def choose_new(self) -> None:
        chosen = QFileDialog.getSaveFileName(self, "New project", str(projects_folder() / "Survey"))[0]
        if chosen:
            self._open(partial(_started, Path(chosen)))

    def confirm_restore(self) -> None:
        question = (
            "Go back to the last backup? Later edits stay only in a copy of the database, in the project's folder."
        )
        if self.workspace and QMessageBox.question(self, "Skysift", question) == QMessageBox.StandardButton.Yes:
            self._open(partial(_restored, self.workspace.session.project.folder))

    def switch_theme(self) -> None:
        name = "light" if theme.current() is theme.THEMES["dark"] else "dark"
        settings().setValue("theme", name)
        theme.set_colours(name)
        # Replacing the application's own sheet would restyle each widget once for every ancestor that it has.
        QTimer.singleShot(1, self, lambda: self.setStyleSheet(theme.style_sheet()))

    def show_keys(self) -> None:
        KeysDialog(self, self.commands).show()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        if is_project(paths[0]) or (self.workspace is None and first_imagery(paths[0])):
            self.open_path(paths[0], paths[1:])
        elif self.workspace is None:  # labels, which bring their own images
            self._open(partial(_started, folder_kept_for(paths[0].parent)), lambda _: self._take(paths))
        else:
            self._take(paths)

    def closeEvent(self, event: QCloseEvent) -> None:
        settings().setValue("geometry", self.saveGeometry())
        event.setAccepted(self.close_project())
        if event.isAccepted():
            self.hide()  # the last writes are waited for out of sight
            for task in filter(None, (self._opening, self._closing)):
                task.close()
                task.wait()
