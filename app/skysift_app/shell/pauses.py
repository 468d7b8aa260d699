"""Keeping the main thread's pauses shorter than an operator notices."""

import gc
import os
import sys
import threading
from collections.abc import Iterator

from PySide6.QtCore import QObject, QTimer

from skysift.jobs.worker import Worker

LONGEST_HOLD_S = 0.5
_no_turns = threading.Event()
_no_turns.set()


def in_turns(owner: QObject, steps: Iterator[None]) -> None:
    """Run a generator on the main thread, letting the event loop turn at each `yield`. It ends with its owner."""
    _no_turns.clear()
    for _ in steps:
        return QTimer.singleShot(1, owner, lambda: in_turns(owner, steps))
    _no_turns.set()


def give_way() -> None:
    """Hold back a new thread while `in_turns` is at work, since a busy one halves the main thread's speed."""
    if sys.platform == "linux" and Worker.niceness:  # where each thread has a priority, which its own threads inherit
        os.nice(Worker.niceness)
    if not _no_turns.wait(LONGEST_HOLD_S):
        _no_turns.set()  # the generator failed, or its owner has gone


def shorten_pauses() -> None:
    # A frame lets go of the GIL hundreds of times, and each time waits this long for a busy thread to hand it back.
    sys.setswitchinterval(0.0001)
    Worker.niceness = 5  # a detector keeps every core busy
    # Counting a large flight would otherwise set off several full collections, of 40 ms each.
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    modules = 0

    def set_libraries_aside(phase: str, _: object) -> None:
        # A full collection spends 0.1 s walking the libraries' objects, which never die. Whatever else is alive while
        # a library loads is frozen with it, and each library loads only once, so that loss does not grow.
        nonlocal modules
        if phase == "stop" and len(sys.modules) != modules:
            modules = len(sys.modules)
            gc.freeze()

    gc.callbacks.append(set_libraries_aside)
