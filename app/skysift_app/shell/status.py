"""The status bar's account of running jobs."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QWidget

from skysift_app.shell.session import Session
from skysift_app.shell.tasks import Task
from skysift_app.shell.widgets import button, duration, row, text

REFRESH_MS = 30


def _describe(task: Task) -> str:
    if not (at := task.progressed):
        return f"{task.title}…"
    if task.paused:
        return f"{at}, paused"
    return str(at) + (f", {duration(at.seconds_left)} left" if at.seconds_left else "")


class JobStatus(QWidget):
    """Shows the newest job that has a title."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.words, self.backend, self._bar = text(), text(), QProgressBar()
        self._bar.setFixedWidth(120)
        self._bar.setTextVisible(False)
        self.cancel = button("Cancel", self._cancel)
        self.resume = button("Resume detection", lambda: session.detection.start())
        self.setLayout(row(self.words, self._bar, self.cancel, self.resume, self.backend))
        # A progress bar paints the window there and then, in the middle of whatever started the job.
        self._soon = QTimer(self, singleShot=True, interval=REFRESH_MS)
        self._soon.timeout.connect(self._refresh)
        session.tasks_changed.connect(self._refresh_soon)
        session.backend_chosen.connect(lambda name: self.backend.setText(f"Detector: {name}"))
        self._refresh()

    def _shown(self) -> list[Task]:
        detection = self._session.detection
        busy = [detection] if detection.progressed and not detection.stopped else []
        return busy + [task for task in self._session.tasks if task.title and task is not detection]

    def _cancel(self) -> None:
        if tasks := self._shown():
            tasks[-1].cancel()

    def _refresh_soon(self) -> None:
        if not self._soon.isActive():
            self._soon.start()

    def _refresh(self) -> None:
        tasks = self._shown()
        for widget in (self.words, self._bar, self.cancel):
            widget.setVisible(bool(tasks))
        self.resume.setVisible(self._session.detection.stopped and not tasks)
        if tasks:
            at = tasks[-1].progressed
            self.words.setText(_describe(tasks[-1]))
            self._bar.setMaximum(1000 if at and at.total else 0)
            self._bar.setValue(round(1000 * at.done / at.total) if at and at.total else 0)
