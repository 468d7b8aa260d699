"""An open project: the state that pages share, and its running jobs."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QCoreApplication, QObject, Qt, Signal

from skysift.core.arrays import Floats
from skysift.core.progress import Notice, Progress
from skysift.jobs.worker import Failed
from skysift.models.card import Model
from skysift.store.history import Change
from skysift.store.images import ImageRecord
from skysift.store.intake import FRAME_INTERVAL_S, add_imagery
from skysift.store.project import Project
from skysift_app.canvas.tile_store import TileStore
from skysift_app.shell.detecting import DetectionTask
from skysift_app.shell.tasks import ProcessTask, Task, ThreadTask


@dataclass(frozen=True, slots=True)
class Message:
    """Shown in the banner, never in a modal dialog. The role is good, warning or bad."""

    text: str
    role: str = "warning"
    offer: tuple[str, Callable[[], object]] | None = None
    details: str = ""

    @classmethod
    def of(cls, event: Notice | Failed, offer: tuple[str, Callable[[], object]] | None = None) -> Message:
        if isinstance(event, Failed):
            return cls(event.message, "bad", offer, event.details)
        return cls(event.message, "good" if event.good else "warning")


class Session(QObject):
    changed = Signal(object)
    """A Change, soon after each commit, whichever thread made it."""
    classes_changed = Signal()
    image_changed = Signal()
    model_changed = Signal()
    """Another model is in use."""
    models_changed = Signal()
    """Emit it after adding, renaming or deleting a model."""
    threshold_changed = Signal()
    tasks_changed = Signal()
    backend_chosen = Signal(str)
    told = Signal(object)
    page_wanted = Signal(str, object)
    """A page's id, and a request for that page's `receive`."""
    closing = Signal()
    """Give back large buffers now, since the collector may never free their owners: see pauses.py."""
    _committed = Signal(object)

    def __init__(self, project: Project) -> None:
        super().__init__()
        self.project, self.tiles, self.closed = project, TileStore(), False
        self.classes = project.classes.all()
        self.image: ImageRecord | None = None
        self.tasks: list[Task] = []
        self._last_edit: ThreadTask | None = None
        self._committed.connect(self._hear, Qt.ConnectionType.QueuedConnection)
        project.database.listeners.append(self._committed.emit)
        self._start_model(project.default_model)

    def _hear(self, change: Change) -> None:
        if self.closed:
            return
        if "classes" in change.tables:
            self.classes = self.project.classes.all()
            self.run("", lambda _: self.project.classes.link(self.model.card))
            self.classes_changed.emit()
        if "images" in change.tables:
            self.show_image(self.image.id if self.image else None)
        # Other classes can call for another scale, and so for searching again.
        if change.tables & {"images", "classes", "class_links"}:
            self._go_on_detecting()
        self.changed.emit(change)

    def show_image(self, image_id: int | None) -> None:
        """Make an image the current one; failing that, the first."""
        images = self.project.images
        image = (images.get(image_id) if image_id else None) or images.first()
        if image != self.image:
            self.image = image
            if image:
                self.detection.queue.show(image.id)
            self.image_changed.emit()

    def edit_at(self, image_id: int, xyxy: Floats | None = None) -> None:
        """Open an image on the Label page, with the box at `xyxy` selected and zoomed to."""
        self.show_image(image_id)
        self.page_wanted.emit("label", xyxy)

    def use_model(self, model: Model) -> None:
        """Make a model the project's default, and suggest with it."""
        self.project.set_default_model(model)
        self.tasks.remove(old := self.detection)
        old.close()
        self.run("", lambda _: old.wait()).finished.connect(lambda _: old.deleteLater())
        self._start_model(model)
        self.model_changed.emit()
        self.threshold_changed.emit()

    def _start_model(self, model: Model) -> None:
        self.model, self.min_score = model, self.project.threshold(model)
        self.detection = self._watch(DetectionTask(self.project, model))
        self.detection.backend_chosen.connect(self.backend_chosen)
        if self.image:
            self.detection.queue.show(self.image.id)
        self.tasks.append(self.detection)
        self.run("", lambda _: self.project.classes.link(model.card)).finished.connect(self._go_on_detecting)

    def _go_on_detecting(self) -> None:
        if not self.detection.stopped:
            self.detection.start()

    def set_min_score(self, score: float, *, keep: bool = True) -> None:
        self.min_score = score
        if keep:
            self.project.set_threshold(self.model, score)
        self.threshold_changed.emit()

    def add_imagery(
        self, paths: Sequence[Path], interval_s: float = FRAME_INTERVAL_S, *, skip_removed: bool = False
    ) -> Task:
        return self.run(
            "Adding photos",
            lambda progress: add_imagery(self.project, paths, interval_s, skip_removed=skip_removed, progress=progress),
        )

    def run(self, title: str, job: Callable[[Progress], object]) -> ThreadTask:
        """Start a job on a thread. With a title it shows in the status bar. A failure offers Retry."""
        return self._start(self._watch(ThreadTask(title, job)))

    @property
    def editing(self) -> ThreadTask | None:
        """The last of the edits that are still being written."""
        return self._last_edit if self._last_edit and self._last_edit.running else None

    def edit(self, title: str, job: Callable[[], object]) -> ThreadTask:
        """`run` for an undo step. It waits for earlier ones, so that the history is in the operator's order."""
        earlier = self.editing

        def in_turn(_: Progress) -> object:
            if earlier:
                earlier.wait()
            return job()

        self._last_edit = self.run(title, in_turn)
        return self._last_edit

    def spawn(self, title: str, function: str, *arguments: object) -> ProcessTask:
        """The same, in a process of its own: see Worker."""
        return self._start(self._watch(ProcessTask(title, function, *arguments)))

    def tell(self, text: str, role: str = "warning", offer: tuple[str, Callable[[], object]] | None = None) -> None:
        self.told.emit(Message(text, role, offer))

    def _start[T: Task](self, task: T) -> T:
        if not self.closed:
            task.start()
            self.tasks = list(dict.fromkeys([*self.tasks, task]))
            self.tasks_changed.emit()
        return task

    def _watch[T: Task](self, task: T) -> T:
        def hear(event: object) -> None:
            if isinstance(event, Notice):
                self.told.emit(Message.of(event))
            elif isinstance(event, Failed) and (event.details or not task.explains_itself):
                self.told.emit(Message.of(event, ("Retry", lambda: self._start(task))))
            self._list_tasks()

        # Without an owner, its connections could keep the project for good, or a worker thread could destroy it.
        task.setParent(self)
        task.heard.connect(hear)
        task.ended.connect(self._list_tasks)
        return task

    def _list_tasks(self) -> None:
        self.tasks = [task for task in self.tasks if task.running]
        self.tasks_changed.emit()

    def close(self) -> ThreadTask:
        """Stop every job. Returns the task that waits for them, and then lets go of the project."""

        def let_go(_: Progress) -> None:
            for task in tasks:
                task.wait()
            self.tiles.close()
            with closing(self.project):
                self.project.set_setting("image", self.image and self.image.id)

        self.closed, tasks, last = True, self.tasks, ThreadTask("", let_go)
        for task in tasks:
            task.close()
        self.closing.emit()
        # With it go the connections and the children that would keep the pages alive.
        last.ended.connect(self.deleteLater)
        last.setParent(QCoreApplication.instance())  # so that it, and the session with it, end on the main thread
        last.failed.connect(lambda _: last.deleteLater())
        last.start()
        return last
