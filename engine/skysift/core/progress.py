"""How a long job reports, and how it is stopped."""

import queue
import threading
import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from skysift.core.errors import Cancelled

REPORT_INTERVAL_S = 0.05


@dataclass(frozen=True, slots=True)
class Progressed:
    stage: str
    done: float
    total: float
    seconds_left: float | None
    in_percent: bool = False

    def __str__(self) -> str:
        if self.in_percent:
            return f"{self.stage} {self.done:.0f}%"
        if self.total:
            return f"{self.stage} {self.done:,.0f} of {self.total:,.0f}"
        return f"{self.stage} {self.done:,.0f}" if self.done else f"{self.stage}…"


@dataclass(frozen=True, slots=True)
class Notice:
    """Something that the user should hear of, though the job goes on."""

    message: str
    good: bool = False


@dataclass(frozen=True, slots=True)
class Hazard:
    """The job is about to run native code that it can do without.

    Should its process then crash, its Worker writes `message` to `marker`, which tells the next run to keep clear.
    """

    message: str
    marker: Path


class Progress:
    """A job's line to its caller. Every long function takes one as its `progress` keyword."""

    def __init__(self, listener: Callable[[object], None] | None = None) -> None:
        self._listener = listener
        self._stage, self._done_at_start, self._reported_s = "", 0.0, 0.0
        self._began_s: float | None = None
        self.cancelled = threading.Event()
        self.inbox: queue.Queue[object] = queue.Queue()

    def emit(self, event: object) -> None:
        if self._listener:
            self._listener(event)

    def notice(self, message: str, *, good: bool = False) -> None:
        self.emit(Notice(message, good))

    def check(self) -> None:
        if self.cancelled.is_set():
            raise Cancelled

    def update(self, stage: str, done: float, total: float) -> None:
        """Report a position, or raise Cancelled. A total of 0 means that the end is not known."""
        self.check()
        now_s = time.monotonic()
        gained, left_s = done - self._done_at_start, None
        if stage != self._stage or gained < 0:
            self._stage, self._began_s, self._done_at_start = stage, None, done
        elif gained and self._began_s is None:
            # The first item pays for starting up, so the pace is measured from its end.
            self._began_s, self._done_at_start = now_s, done
        elif gained and done != total and now_s - self._reported_s < REPORT_INTERVAL_S:
            return
        elif gained and total and self._began_s is not None:
            left_s = (now_s - self._began_s) * (total - done) / gained
        self._reported_s = now_s
        self.emit(Progressed(stage, done, total, left_s))

    def track[T](self, stage: str, items: Collection[T]) -> Iterator[T]:
        for done, item in enumerate(items):
            self.update(stage, done, len(items))
            yield item
        if items:  # a total of 0 would say that the stage goes on
            self.update(stage, len(items), len(items))
