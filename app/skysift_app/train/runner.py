"""The window's side of training: a queue of runs, each in a process of its own."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import psutil
from PySide6.QtCore import QObject, Signal

from skysift.core.progress import Progress
from skysift.jobs.worker import Finished, Outcome, Stopped
from skysift.training.events import Command, Result
from skysift.training.recipe import Settings
from skysift.training.runs import Run
from skysift_app.shell.session import Session
from skysift_app.shell.tasks import ProcessTask

if TYPE_CHECKING:
    from skysift.training.launch import Job

LOW_PRIORITY = getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10)


class Runner(QObject):
    changed = Signal()
    began = Signal(object)
    """The Run."""
    heard = Signal(object)
    finished = Signal(object, object)
    """The Run and its Result."""
    ended = Signal(object)
    """The queue is empty. It comes with the ids of the models that it made."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self.waiting: list[Job] = []
        self.task: ProcessTask | None = None
        self.paused = self.stopping = self._preparing = self._was_detecting = False
        self._made: list[str] = []

    @property
    def busy(self) -> bool:
        return self._preparing or self.task is not None

    def start(self, runs: Sequence[Settings | Run]) -> None:
        """Queue new runs, which all get the labels as they are now, or interrupted ones."""
        project = self._session.project

        def prepare_all(progress: Progress) -> list[Job]:
            from skysift.training.launch import prepare, reopen

            return [reopen(project, r) if isinstance(r, Run) else prepare(project, r, progress=progress) for r in runs]

        if not self.busy:
            self._preparing = True
            task = self._session.run("Gathering the labels", prepare_all)
            task.finished.connect(self._queue)
            task.ended.connect(self._prepared)
            self.changed.emit()

    def toggle_pause(self) -> None:
        if self.task and not self.stopping:
            self.paused = not self.paused
            self._command(Command.PAUSE if self.paused else Command.CONTINUE)

    def stop_and_keep(self) -> None:
        self._drop_waiting()
        self.paused, self.stopping = False, True
        self._command(Command.STOP_AND_KEEP)

    def cancel(self) -> None:
        if self.task:
            self.task.cancel()

    def _command(self, command: Command) -> None:
        if task := self.task:
            task.paused = self.paused
            self._session.run("", lambda _: task.worker.send(command))  # sending waits for the process to start
        self.changed.emit()

    def _prepared(self) -> None:
        self._preparing = False
        self.changed.emit()

    def _queue(self, jobs: list[Job]) -> None:
        self.waiting += jobs
        if not self.task:
            self._next()

    def _next(self) -> None:
        from skysift.training.launch import EXECUTE

        job = self.waiting.pop(0)
        task = self._session.spawn("Starting to train", EXECUTE, job)
        task.heard.connect(lambda event: self._hear(task, job.run, event))
        self._adopt(task, job.run)

    def _adopt(self, task: ProcessTask, run: Run) -> None:
        self.task, self.paused, self.stopping = task, False, False
        task.paused = False
        with suppress(psutil.Error):  # so that labelling stays quick
            psutil.Process(task.worker.process.pid).nice(LOW_PRIORITY)
        if not self._session.detection.stopped:  # searching the whole project would take half of the run's cores
            self._was_detecting = True
            self._session.detection.cancel()
        self.began.emit(run)
        self.changed.emit()

    def _hear(self, task: ProcessTask, run: Run, event: object) -> None:
        if self.task is None and task.running:  # Retry has started it again
            self._adopt(task, run)
        if isinstance(event, Finished):
            self._keep(run, event.result)
        elif isinstance(event, Stopped):
            if not run.checkpoint_path.exists():  # else the page offers to resume it: Cancel is one stray click
                run.discard()
            self._drop_waiting()
        if task is not self.task:
            return
        if not isinstance(event, Outcome):
            self.heard.emit(event)
        elif self.waiting:
            self._next()
        else:
            self._end()

    def _keep(self, run: Run, result: Result) -> None:
        self._made.append(result.model_id)
        self._session.models_changed.emit()
        self.finished.emit(run, result)

    def _drop_waiting(self) -> None:
        while self.waiting:
            self.waiting.pop().run.discard()

    def _end(self) -> None:
        made, self._made, self.task = self._made, [], None
        if self._was_detecting:
            self._was_detecting = False
            self._session.detection.start()
        self.changed.emit()
        self.ended.emit(made)
