"""The window's side of background detection."""

from PySide6.QtCore import Signal

from skysift.detection.events import BackendChosen, Idle
from skysift.jobs.detection_queue import DetectionQueue
from skysift.jobs.worker import Failed
from skysift.models.card import Model
from skysift.store.project import Project
from skysift_app.shell.tasks import Task


class DetectionTask(Task):
    """Lasts as long as its model is in use. `progressed` is None while there is nothing to search."""

    backend_chosen = Signal(str)

    def __init__(self, project: Project, model: Model) -> None:
        super().__init__("Detecting")
        self._project, self.stopped, self.running = project, False, True
        self.queue = DetectionQueue(project, model, self._relayed.emit)

    def start(self) -> None:
        """Search every image that is left."""
        self.stopped = False
        self.queue.search_all()

    def cancel(self) -> None:
        self.stopped = True
        self.queue.cancel()

    def close(self) -> None:
        super().close()
        self.queue.close()

    def wait(self) -> None:
        """It must not be deleted before this returns, since its queue may still speak."""
        self.queue.wait()

    def _hear(self, event: object) -> None:
        if not self.running:
            return
        if isinstance(event, Idle | Failed):
            self.progressed = None
        if isinstance(event, Failed):
            self.stopped = True
            self.heard.emit(event)
            self.failed.emit(event)
        else:
            super()._hear(event)
        if isinstance(event, BackendChosen):
            self.backend_chosen.emit(event.name)
