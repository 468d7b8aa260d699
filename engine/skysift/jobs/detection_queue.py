"""Feeding the detection worker and storing what it finds."""

import queue
import threading
import time
from collections.abc import Callable
from functools import partial

from skysift.core.environment import usable_cores
from skysift.core.progress import Progress
from skysift.detection.backlog import Backlog
from skysift.detection.events import Answer, Dropped, Idle, PartSearched, Request, Searching, Urgent
from skysift.jobs.worker import Failed, Outcome, Worker, outcome_of
from skysift.models.card import Model
from skysift.store.project import Project

SERVICE = "skysift.detection.service:serve"
# Adding thousands of photos asks for a new plan many times a second, and planning competes with the window.
PLANNING_SHARE = 0.1


class DetectionQueue:
    """Searches the image on screen first, then every image that the model has not seen. Only `wait` blocks.

    `listener` is called on another thread with Progressed, Notice, BackendChosen, Idle and Failed. Results reach
    the project, whose own listeners hear of them. After a back end crashes, a new worker goes on without it. After any
    other failure, the next request starts one.
    """

    def __init__(self, project: Project, model: Model, listener: Callable[[object], None]) -> None:
        self._project, self._model, self._progress = project, model, Progress(listener)
        self._backlog = Backlog(project, model)
        self._inbox: queue.Queue[object] = queue.Queue()
        self._shown_id: int | None = None
        self._waiting, self._total = list[int](), 0
        """The batch, last image first, and how many images the project has; 0 if no batch is running."""
        self._sent: dict[int, Request] = {}
        self._room = usable_cores() + 1
        self._plan_wanted, self._next_plan_s = threading.Event(), 0.0
        self.worker: Worker | None = None
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def show(self, image_id: int, *, again: bool = False) -> None:
        """Search this image at once, unless it has been searched and `again` is off."""
        self._inbox.put(partial(self._show, image_id, again))

    def search_all(self) -> None:
        if not self._plan_wanted.is_set():
            self._plan_wanted.set()
            self._inbox.put(self._plan)

    def cancel(self) -> None:
        """Stop everything but the search of an ordinary photo on screen, which is over in a moment."""
        self._plan_wanted.clear()
        self._inbox.put(self._cancel)

    def close(self) -> None:
        self._progress.cancelled.set()
        self._inbox.put(None)
        if worker := self.worker:
            worker.cancel()

    def wait(self) -> None:
        """After `close`, until the listener will not be called again."""
        self._thread.join()

    def _run(self) -> None:
        while (message := self._inbox.get()) is not None and not self._progress.cancelled.is_set():
            if isinstance(outcome := outcome_of(partial(self._handle, message)), Failed):
                self._cancel()
                self._progress.emit(outcome)
        self.close()

    def _handle(self, message: object) -> None:
        if isinstance(message, Failed) and message.avoidable:
            self._progress.notice(message.message)
            self.worker = None
            for request in list(self._sent.values()):
                self._send(request, urgent=request.image_id == self._shown_id)
        elif isinstance(message, Outcome):
            self.worker, self._sent, self._waiting, self._total = None, {}, [], 0
            self._progress.emit(message)
        elif isinstance(message, Searching):
            if isinstance(part := message.event, PartSearched):
                self._project.suggestions.store(message.image_id, self._model.card, part.found, part.window)
            elif message.image_id == self._large_id():
                self._progress.emit(message.event)
        elif isinstance(message, Answer):
            if self._sent.get(message.request.image_id) == message.request:
                del self._sent[message.request.image_id]
                self._backlog.keep(message, self._progress)
                self._advance()
        elif callable(message):
            message()
            self._advance()
        else:
            self._progress.emit(message)

    def _show(self, image_id: int, again: bool) -> None:
        # Leafing through photos must not pile them up in the worker.
        if self._shown_id in self._sent and self._shown_id != image_id and len(self._sent) > self._room:
            self._drop(self._shown_id)
            self._waiting += [self._shown_id] if self._total else []
        self._shown_id, image = image_id, self._project.images.get(image_id)
        if image and ((self._backlog.unsearched([image_id]) and not image.problem) or again):
            self._waiting = [id_ for id_ in self._waiting if id_ != image_id]
            self._send(self._backlog.request(image), urgent=True)

    def _plan(self) -> None:
        if not self._plan_wanted.is_set():
            return
        if (early_s := self._next_plan_s - (began_s := time.monotonic())) > 0:
            timer = threading.Timer(early_s, self._inbox.put, [self._plan])
            timer.daemon = True
            timer.start()
            return
        self._plan_wanted.clear()
        ids = self._project.images.ids()
        for removed in self._sent.keys() - ids:
            self._drop(removed)
        self._waiting = [id_ for id_ in reversed(self._backlog.unsearched(ids)) if id_ not in self._sent]
        self._total = len(ids)
        self._next_plan_s = began_s + (time.monotonic() - began_s) / PLANNING_SHARE

    def _cancel(self) -> None:
        self._waiting, self._total = [], 0
        for image_id, request in list(self._sent.items()):
            if image_id != self._shown_id or request.large:
                self._drop(image_id)

    def _advance(self) -> None:
        while self._waiting and len(self._sent) < self._room and self._large_id() is None:
            if (image := self._project.images.get(self._waiting.pop())) and not image.problem:
                self._send(self._backlog.request(image), urgent=False)
        if not self._sent and not self._plan_wanted.is_set():
            self._total = 0
            self._progress.emit(Idle())
        elif self._sent and self._large_id() is None:
            left = len(self._waiting) + len(self._sent)
            self._progress.update("Detecting", max(self._total - left, 0), self._total)

    def _large_id(self) -> int | None:
        """The large image being searched, whose progress is shown in place of the batch's."""
        large = [image_id for image_id, request in self._sent.items() if request.large]
        return self._shown_id if self._shown_id in large else next(iter(large), None)

    def _send(self, request: Request, *, urgent: bool) -> None:
        self._project.classes.link(self._model.card, adopt=True)
        self.worker = self.worker or Worker(SERVICE, self._model, self._backlog.min_score, listener=self._inbox.put)
        self._sent[request.image_id] = request
        self.worker.send(Urgent(request) if urgent else request)
        if request.large:
            self._progress.update("Detecting", 0, 0)

    def _drop(self, image_id: int) -> None:
        del self._sent[image_id]
        if self.worker:
            self.worker.send(Dropped(image_id))
