"""Engine jobs, run off the main thread and heard on it."""

import threading
from collections.abc import Callable

from PySide6.QtCore import QObject, Qt, Signal

from skysift.core.progress import Progress, Progressed
from skysift.jobs.worker import Failed, Finished, Outcome, Stopped, Worker, outcome_of
from skysift_app.shell.pauses import give_way


class Task(QObject):
    """A job and its signals, which all arrive on the main thread. Made by Session.run and Session.spawn."""

    heard = Signal(object)
    """Every event, the Outcome included."""
    finished = Signal(object)
    failed = Signal(object)
    ended = Signal()
    """The only signal of a task that has been dropped."""
    _relayed = Signal(object)

    def __init__(self, title: str) -> None:
        super().__init__()
        self.title, self.running, self.paused, self.dropped = title, False, False, False
        self.explains_itself = False
        """Whoever started it shows a failure that the user can mend, so the banner does not."""
        self.progressed: Progressed | None = None
        self._relayed.connect(self._hear, Qt.ConnectionType.QueuedConnection)

    def start(self) -> None:
        raise NotImplementedError

    def cancel(self) -> None:
        raise NotImplementedError

    def wait(self) -> None:
        """Block until the job is over. Not for the main thread."""

    def close(self) -> None:
        """Stop, and say nothing more."""
        self.running = False
        self.cancel()

    def _hear(self, event: object) -> None:
        # Python's collector cannot see what Qt's connections hold, so they would keep the task and its job for good.
        if isinstance(event, Finished | Stopped):  # a failed task can be retried
            self.deleteLater()
        if not self.running:
            return
        self.running = not isinstance(event, Outcome)
        if isinstance(event, Progressed):
            self.progressed = event
        if not self.dropped:
            self.heard.emit(event)
            if isinstance(event, Finished):
                self.finished.emit(event.result)
            elif isinstance(event, Failed):
                self.failed.emit(event)
        if isinstance(event, Outcome):
            self.ended.emit()


class ThreadTask(Task):
    def __init__(self, title: str, job: Callable[[Progress], object]) -> None:
        super().__init__(title)
        self._job = job

    def start(self) -> None:
        self.running, self._progress = True, Progress(self._relayed.emit)
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def _work(self) -> None:
        give_way()
        self._relayed.emit(outcome_of(lambda: self._job(self._progress)))

    def cancel(self) -> None:
        self._progress.cancelled.set()

    def wait(self) -> None:
        self._thread.join()


class ProcessTask(Task):
    def __init__(self, title: str, function: str, *arguments: object) -> None:
        super().__init__(title)
        self._function, self._arguments = function, arguments

    def start(self) -> None:
        self.running, self.worker = True, Worker(self._function, *self._arguments, listener=self._relayed.emit)

    def cancel(self) -> None:
        self.worker.cancel()

    def wait(self) -> None:
        self.worker.wait()


class Latest:
    """A place for one task, where only the newest counts: the one before it is cancelled and its result ignored."""

    def __init__(self) -> None:
        self.task: Task | None = None

    @property
    def running(self) -> bool:
        return bool(self.task and self.task.running)

    def take[T: Task](self, task: T) -> T:
        self.drop()
        self.task = task
        return task

    def drop(self) -> None:
        if task := self.task:
            task.dropped, self.task = True, None
            if task.running:
                task.cancel()
