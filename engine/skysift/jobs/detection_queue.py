"""Feeding the detection worker and storing what it finds."""

import queue
import threading
from collections.abc import Callable

from skysift.core.progress import Progress
from skysift.detection.events import Detected, Idle, Unreadable
from skysift.jobs.worker import Failed, Outcome, Worker, outcome_of
from skysift.models.card import Model
from skysift.store.project import Project
from skysift.store.suggestions import STORED_MIN_SCORE, Search


class DetectionQueue:
    """Searches the image on screen first, then every image that the model has not seen. No method blocks but `close`.

    `listener` is called on another thread with Progressed, Notice, BackendChosen, Idle and Failed. Results reach
    the project, whose own listeners hear of them. After a failure, the next request starts a new worker.
    """

    def __init__(self, project: Project, model: Model, listener: Callable[[object], None]) -> None:
        self._project, self._model, self._progress = project, model, Progress(listener)
        self._inbox: queue.Queue[object] = queue.Queue()
        self._shown: tuple[int, bool] | None = None
        self._batch, self._batch_size = list[int](), 0
        self._busy = False
        self.worker: Worker | None = None
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def show(self, image_id: int, *, again: bool = False) -> None:
        """Search this image next, unless it has been searched and `again` is off."""
        self._inbox.put(lambda: setattr(self, "_shown", (image_id, again)))

    def search_all(self) -> None:
        self._inbox.put(self._plan)

    def cancel(self) -> None:
        self._inbox.put(self._batch.clear)

    def close(self) -> None:
        self._inbox.put(None)
        self._thread.join()
        if self.worker:
            self.worker.cancel()
            self.worker.wait()

    def _plan(self) -> None:
        searched, ids = self._project.suggestions.searches(self._model.card.id), self._project.images.ids()
        self._batch[:], self._batch_size = [id_ for id_ in reversed(ids) if id_ not in searched], len(ids)

    def _run(self) -> None:
        while (message := self._inbox.get()) is not None:
            if isinstance(outcome := outcome_of(lambda: self._handle(message)), Failed):
                self._batch.clear()
                self._progress.emit(outcome)

    def _handle(self, message: object) -> None:
        if isinstance(message, Detected):
            self._busy, search = False, Search(STORED_MIN_SCORE, message.scale)
            self._project.suggestions.store(message.image_id, self._model.card, message.found, search)
        elif isinstance(message, Unreadable):
            self._busy = False
            self._project.images.set_problem(message.image_id, message.problem)
            self._progress.notice(f"Skipped {message.problem}")
        elif isinstance(message, Outcome):
            self.worker, self._busy, self._shown = None, False, None
            self._batch.clear()
            self._progress.emit(message)
            return
        elif callable(message):
            message()
        else:
            self._progress.emit(message)
        if not self._busy:
            self._dispatch()

    def _dispatch(self) -> None:
        searched = self._project.suggestions.searches(self._model.card.id)
        while self._shown or self._batch:
            (image_id, again), self._shown = self._shown or (self._batch.pop(), False), None
            image = self._project.images.get(image_id)
            if image and (again or not (image.problem or image_id in searched)):
                self._project.classes.link(self._model.card, adopt=True)
                service = "skysift.detection.service:serve"
                self.worker = self.worker or Worker(service, self._model, STORED_MIN_SCORE, listener=self._inbox.put)
                self.worker.send((image_id, image.source))
                self._busy = True
                self._progress.update("Detecting", *((len(searched), self._batch_size) if self._batch else (0, 0)))
                return
        self._progress.emit(Idle())
