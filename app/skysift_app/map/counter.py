"""Keeping the count current while the Map page is on screen."""

import time
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal

from skysift.core.progress import Progress
from skysift.store.history import Change
from skysift_app.shell.session import Session
from skysift_app.shell.tasks import Task

if TYPE_CHECKING:
    from skysift_app.map.scene import Scene

SETTING = "count/suggestions"
SOON_MS = 30
BY_MACHINE = frozenset({"suggestions", "images", "roots"})


class Counter(QObject):
    counted = Signal(object)
    """A scene for each flight."""
    state_changed = Signal()

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self._session, self._timer = session, QTimer(self, singleShot=True)
        self.with_suggestions = bool(session.project.setting(SETTING, True))
        self.task: Task | None = None
        self.stopped, self._stale, self._watched, self._pause_ms = False, True, False, 1000
        self._urgent = False
        self._timer.timeout.connect(self._start)
        session.changed.connect(self._hear)
        session.threshold_changed.connect(self._outdate)

    @property
    def min_score(self) -> float | None:
        return self._session.min_score if self.with_suggestions else None

    @property
    def is_current(self) -> bool:
        return not (self._stale or self.task)

    def include_suggestions(self, included: bool) -> None:
        self.with_suggestions = included
        self._session.project.set_setting(SETTING, included)
        self.restart()

    def watch(self, watched: bool) -> None:
        self._watched = watched
        self._schedule(SOON_MS)

    def restart(self) -> None:
        self.stopped = False
        self._outdate()

    def _hear(self, change: Change) -> None:
        if change.tables - {"settings"}:
            # While photos stream in, counting without a pause would take the processor from the detector.
            self._outdate(self._pause_ms if change.tables <= BY_MACHINE else SOON_MS)

    def _outdate(self, delay_ms: int = SOON_MS) -> None:
        self._stale, self._urgent = True, self._urgent or delay_ms == SOON_MS
        self._schedule(delay_ms)
        self.state_changed.emit()

    def _schedule(self, delay_ms: int) -> None:
        if not self._timer.isActive() or delay_ms < self._timer.remainingTime():
            self._timer.start(delay_ms)

    def _start(self) -> None:
        if self.task or self.stopped or self._session.closed or not (self._stale and self._watched):
            return
        project, model, min_score, began_s = (
            self._session.project,
            self._session.model,
            self.min_score,
            time.monotonic(),
        )

        def job(progress: Progress) -> list[Scene]:
            from skysift_app.map.scene import scenes_of

            return scenes_of(project, model, min_score, progress)

        def finished(scenes: list[Scene]) -> None:
            self.task, self.stopped = None, False
            self._pause_ms = round(min(1000 + 3000 * (time.monotonic() - began_s), 15_000))
            self.counted.emit(scenes)
            self._schedule(SOON_MS if self._urgent else self._pause_ms)

        self._stale = self._urgent = False
        self.task = self._session.run("Counting", job)
        self.task.finished.connect(finished)
        self.task.heard.connect(lambda _: self.state_changed.emit())
        self.task.ended.connect(self._ended)
        self.state_changed.emit()

    def _ended(self) -> None:
        if self.task:  # it was cancelled or it failed, and starting again by itself would be no help
            self.task, self.stopped, self._stale = None, True, True
        self.state_changed.emit()
