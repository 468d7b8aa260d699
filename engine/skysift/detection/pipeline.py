"""Overlapping the stages of detection, in bounded memory."""

from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from skysift.core.progress import Progress, Progressed
from skysift.detection.events import PartSearched, Request


def overlapped[T, R](
    function: Callable[[T], R], items: Iterable[T], threads: int, stop: Callable[[], None] = lambda: None
) -> Generator[R]:
    """`map` on several threads, which never runs far ahead of its reader. `stop` cuts short the calls under way."""
    pool = ThreadPoolExecutor(threads)
    try:
        yield from pool.map(function, items, buffersize=2 * threads)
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
