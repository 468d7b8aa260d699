"""Overlapping the stages of detection, in bounded memory."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

from skysift.core.progress import Progress, Progressed
from skysift.detection.events import PartSearched, Request

T = TypeVar("T")
R = TypeVar("R")


def overlapped(
    function: Callable[[T], R], items: Iterable[T], threads: int, stop: Callable[[], None] = lambda: None
) -> Generator[R]:
    """`map` on several threads, which never runs far ahead of its reader. `stop` cuts short the calls under way."""
    pool, running = ThreadPoolExecutor(threads), deque[Future[R]]()
    try:
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > 2 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        stop()
        pool.shutdown(cancel_futures=True)


class ImageProgress(Progress):
    """One image's line to a job of many. Only a large image is heard. `gate` may wait or raise, before each tile."""

    def __init__(
        self, request: Request, listener: Callable[[Progressed | PartSearched], None], gate: Callable[[], None]
    ) -> None:
        super().__init__()
        self._request, self._hear, self._gate = request, listener, gate

    def emit(self, event: object) -> None:
        if isinstance(event, Progressed) and self._request.large:
            self._hear(replace(event, stage=f"Searching {self._request.source.path.name}"))
        elif isinstance(event, PartSearched):
            self._hear(event)

    def check(self) -> None:
        self._gate()
        super().check()
