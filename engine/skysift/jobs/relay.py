"""Waiting on a worker as if its function ran here."""

import queue
from collections.abc import Iterator
from contextlib import suppress

from skysift.core.errors import SkysiftError
from skysift.core.progress import Notice, Progress, Progressed
from skysift.jobs.worker import Failed, Outcome, Worker

POLL_S = 0.1


def events_of(function: str, *arguments: object, progress: Progress) -> Iterator[object]:
    """Run a function in a Worker and yield its own events. Its progress, failure and cancelling are the caller's."""
    events: queue.Queue[object] = queue.Queue()
    worker, event = Worker(function, *arguments, listener=events.put), None
    try:
        while not isinstance(event, Outcome):
            progress.check()
            with suppress(queue.Empty):
                if isinstance(event := events.get(timeout=POLL_S), Progressed | Notice):
                    progress.emit(event)
                elif isinstance(event, Failed):
                    raise RuntimeError(event.details) if event.details else SkysiftError(event.message)
                elif not isinstance(event, Outcome):
                    yield event
    finally:
        worker.cancel()
        worker.wait()
