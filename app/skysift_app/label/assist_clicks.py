"""The window's side of the worker that answers clicks."""

from collections import deque
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from skysift.assist.click import Click
from skysift.core.boxes import Boxes
from skysift.models.card import Model
from skysift_app.shell.session import Session
from skysift_app.shell.tasks import Latest, ProcessTask

Question = tuple[Click, Callable[[Boxes], None]]


class ClickClient(QObject):
    """Asks one question at a time. Every click is answered, in order; of the pointer's places, only the latest."""

    failed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self.network: Model | Path | None = None
        self._serving = Latest()
        self._clicks = deque[Question]()
        self._hover: Question | None = None
        self._asked: Question | None = None

    @property
    def busy(self) -> bool:
        return self._asked is not None

    def use(self, network: Model | Path) -> None:
        """Warm up a detector, or SAM from its folder, unless it is warm."""
        if network != self.network or not self._serving.running:
            self._forget()
            self.network = network
            task = self._serving.take(self._session.spawn("", "skysift.assist.clickers:serve", network))
            task.heard.connect(self._hear)
            task.failed.connect(self._forget)
            task.failed.connect(self.failed)

    def _forget(self) -> None:
        self._clicks.clear()
        self._hover = self._asked = None

    def ask(self, click: Click, answer: Callable[[Boxes], None], *, hover: bool) -> None:
        if hover:
            self._hover = click, answer
        else:
            self._clicks.append((click, answer))
        self._ask_next()

    def _ask_next(self) -> None:
        if isinstance(task := self._serving.task, ProcessTask) and not self._asked:
            if self._clicks:
                self._asked = self._clicks.popleft()
            else:
                self._asked, self._hover = self._hover, None
            if self._asked:
                task.worker.send(self._asked[0])

    def _hear(self, event: object) -> None:
        if isinstance(event, Boxes) and self._asked:
            answer, self._asked = self._asked[1], None
            self._ask_next()
            answer(event)
