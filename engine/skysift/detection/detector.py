"""A model on the best back end, for one image or many."""

import hashlib
import threading
from collections.abc import Generator, Sequence
from contextlib import nullcontext

from skysift.core.errors import Cancelled, UnreadableImageError
from skysift.core.progress import Progress
from skysift.detection.backends.runner import Runner
from skysift.detection.events import Answer, Detected, Request, Unreadable
from skysift.detection.journal import Journal
from skysift.detection.pipeline import ImageProgress, overlapped
from skysift.detection.search import STREAMS_FOR_ONE_IMAGE, TileSearch
from skysift.imagery.fingerprint import fingerprint
from skysift.imagery.reader import open_image
from skysift.models.card import Model


class Detector(TileSearch):
    """A model, loaded once and kept warm. Threads may share it.

    Unless a back end is named, the first detector for a model on a machine takes some seconds to find the fastest.
    With `hurry` that is left until `backend.choose()`. `progress` hears which is in use, and of any that fails.
    """

    def __init__(
        self,
        model: Model,
        backend: str | None = None,
        *,
        hurry: bool = False,
        cores: int | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.model, self.backend = model, Runner(model, backend, progress or Progress(), cores)
        super().__init__(model.card, model.suppression, self.backend)
        if not hurry:
            self.backend.choose()

    def answer(
        self, request: Request, min_score: float, progress: Progress | None = None, *, in_batch: bool = True
    ) -> Answer:
        """The work for one image, whether a command, the window's worker or a cluster's asks."""
        journal = self._journal(request, min_score)
        try:
            with open_image(request.source) as reader:
                found = self.detect(
                    reader,
                    min_score,
                    scale=request.scale,
                    progress=progress,
                    in_batch=in_batch and not request.large,
                    journal=journal,
                )
        except UnreadableImageError as error:
            return Unreadable(request, str(error))
        if journal:
            journal.discard()
        return Detected(request, found)

    def _journal(self, request: Request, min_score: float) -> Journal | None:
        if not request.large or not request.source.cache:
            return None
        depends_on = fingerprint(self.model.graph_path), request.source.bands, request.scale, min_score
        return Journal(request.source.cache / f"search-{hashlib.sha1(repr(depends_on).encode()).hexdigest()}")

    def answer_all(self, requests: Sequence[Request], min_score: float, progress: Progress) -> Generator[Answer]:
        """Answers in order, with a stream a core. Images are decoded while others are searched and stored."""
        abandoned, one_large = threading.Event(), threading.Lock()
        in_batch = len(requests) * STREAMS_FOR_ONE_IMAGE >= self.backend.max_streams and len(requests) > 1

        def gate() -> None:
            if abandoned.is_set() or progress.cancelled.is_set():
                raise Cancelled

        def answer(request: Request) -> Answer:
            with one_large if request.large else nullcontext():
                return self.answer(request, min_score, ImageProgress(request, progress.emit, gate), in_batch=in_batch)

        return overlapped(answer, requests, self.backend.max_streams + 1, abandoned.set)
