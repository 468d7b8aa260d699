"""The detection worker's side: a warm model that answers requests, the urgent one first."""

import threading
from functools import partial

from skysift.core.errors import Cancelled
from skysift.core.progress import Progress
from skysift.detection.detector import Detector
from skysift.detection.events import Dropped, Request, Searching, Urgent
from skysift.detection.pipeline import ImageProgress
from skysift.models.card import Model


def serve(model: Model, min_score: float, *, progress: Progress) -> None:
    """Every request gets a thread at once, so it is for the sender to keep them few."""
    service = _Service(Detector(model, hurry=True, progress=progress), min_score, progress)
    while True:
        match progress.inbox.get():
            case Request() as request:
                service.begin(request, urgent=False)
            case Urgent(request):
                service.begin(request, urgent=True)
            case Dropped(image_id):
                service.end(image_id)
            case Exception() as error:
                raise error


class _Service:
    def __init__(self, detector: Detector, min_score: float, progress: Progress) -> None:
        self._detector, self._min_score, self._progress = detector, min_score, progress
        self._running: dict[int, Request] = {}
        self._urgent_id: int | None = None
        self._changed = threading.Condition()

    def begin(self, request: Request, *, urgent: bool) -> None:
        with self._changed:
            if urgent:
                self._urgent_id = request.image_id
            if self._running.get(request.image_id) != request:
                self._running[request.image_id] = request
                threading.Thread(target=self._work, args=(request,), daemon=True).start()
            self._changed.notify_all()

    def end(self, image_id: int) -> None:
        with self._changed:
            self._running.pop(image_id, None)
            self._changed.notify_all()

    def _wait_for_turn(self, request: Request) -> None:
        with self._changed:
            while self._running.get(request.image_id) is request:
                if self._urgent_id == request.image_id or self._urgent_id not in self._running:
                    return
                self._changed.wait()
        raise Cancelled

    def _work(self, request: Request) -> None:
        turn = partial(self._wait_for_turn, request)
        line = ImageProgress(request, lambda at: self._progress.emit(Searching(request.image_id, at)), turn)
        try:
            turn()
            in_batch = self._urgent_id != request.image_id
            if in_batch or request.large:  # the photo on screen never waits for the trial of back ends
                self._detector.backend.choose()
            answer = self._detector.answer(request, self._min_score, line, in_batch=in_batch)
            with self._changed:
                if self._running.get(request.image_id) is request:
                    self.end(request.image_id)
                    self._progress.emit(answer)
        except Cancelled:
            pass
        except Exception as error:  # noqa: BLE001 - raised again by `serve`, which ends the worker and tells its parent
            self._progress.inbox.put(error)
