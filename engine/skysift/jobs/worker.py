"""Running an engine function in a process of its own."""

import atexit
import multiprocessing
import os
import pkgutil
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import Any

from skysift.core.errors import Cancelled, SkysiftError, explain
from skysift.core.files import save_text
from skysift.core.progress import Hazard, Progress

KILLED = (-9, -15)
"""The exit codes of a process that was ended from outside, as for want of memory."""


@dataclass(frozen=True, slots=True)
class Finished:
    result: Any


@dataclass(frozen=True, slots=True)
class Failed:
    message: str
    details: str = ""
    """A traceback, when the fault is ours."""
    error: SkysiftError | None = field(default=None, compare=False)
    """For a caller that knows a way out of some kinds. Other errors may not survive the trip between processes."""
    avoidable: bool = False
    """It crashed on a Hazard, which another run will keep clear of."""

    @classmethod
    def of(cls, error: BaseException) -> Failed:
        if message := explain(error):
            return cls(message, error=error if isinstance(error, SkysiftError) else None)
        return cls(f"Something went wrong: {error}", "".join(traceback.format_exception(error)))


@dataclass(frozen=True, slots=True)
class Stopped:
    """The job was cancelled."""


Outcome = Finished | Failed | Stopped


def outcome_of(job: Callable[[], object]) -> Outcome:
    try:
        return Finished(job())
    except Cancelled:
        return Stopped()
    except Exception as error:  # noqa: BLE001 - every failure has to reach the caller, as an event
        return Failed.of(error)


class Worker:
    """Calls `function(*arguments, progress=...)` in a new process, which ends when this one does.

    `function` is named as "module:name", so that this process never imports it. `listener` is called on another
    thread with each event that the function emits, and last with exactly one Outcome.
    """

    niceness = 0
    """How far every worker gives way to this process. Windows favours the process in front by itself."""

    def __init__(self, function: str, *arguments: object, listener: Callable[[object], None]) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._listener, self._cancelled, self._send_lock = listener, False, threading.Lock()
        self.process = context.Process(target=_serve, args=(far_end, function), name=function)
        self.process.start()
        if sys.platform != "win32" and self.niceness and self.process.pid:
            with suppress(OSError):  # it may be nicer already
                os.setpriority(os.PRIO_PROCESS, self.process.pid, self.niceness)
        far_end.close()
        atexit.register(self.process.kill)
        self._arguments_sent = threading.Event()
        self._relay = threading.Thread(target=self._relay_events, args=(arguments,), daemon=True)
        self._relay.start()

    def send(self, message: object) -> None:
        """Put a message in the function's `progress.inbox`."""
        self._arguments_sent.wait()
        with self._send_lock, suppress(OSError):  # a dead worker is reported by the relay
            self._pipe.send(message)

    def cancel(self) -> None:
        self._cancelled = True
        self.process.kill()

    def wait(self) -> None:
        self._relay.join()

    def _relay_events(self, arguments: tuple[object, ...]) -> None:
        outcome = hazard = None
        try:
            with suppress(EOFError, OSError):
                self._pipe.send(arguments)  # here, because a large message waits for the process to start
                self._arguments_sent.set()
                while not isinstance(event := self._pipe.recv(), Outcome):
                    if isinstance(event, Hazard):
                        hazard = event
                    else:
                        self._listener(event)
                outcome = event
        finally:
            self._arguments_sent.set()
            self.process.kill()
            self.process.join()
            atexit.unregister(self.process.kill)
            with self._send_lock:
                self._pipe.close()
            self._listener(outcome or (Stopped() if self._cancelled else _death(self.process.exitcode, hazard)))


def _death(exit_code: int | None, hazard: Hazard | None) -> Failed:
    if hazard and exit_code not in KILLED:
        with suppress(OSError):
            save_text(hazard.marker, hazard.message)
            return Failed(hazard.message, avoidable=True)
    return Failed(f"The background process stopped unexpectedly (code {exit_code}).")


def _serve(pipe: Connection, function: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to handle
    lock = threading.Lock()

    def emit(event: object) -> None:
        with lock, suppress(OSError):
            pipe.send(event)

    def listen() -> None:
        with suppress(EOFError, OSError):
            while True:
                progress.inbox.put(pipe.recv())
        os._exit(1)  # the parent has gone

    progress, arguments = Progress(emit), pipe.recv()
    threading.Thread(target=listen, daemon=True).start()
    emit(outcome_of(lambda: pkgutil.resolve_name(function)(*arguments, progress=progress)))
