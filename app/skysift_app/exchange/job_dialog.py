"""A dialog that shows what a job will do, and then does it."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QDialog, QFormLayout, QProgressBar, QScrollArea, QWidget

from skysift.core.errors import explain
from skysift.core.progress import Progress, Progressed
from skysift_app.shell.session import Session
from skysift_app.shell.tasks import Task
from skysift_app.shell.widgets import STRETCH, button, column, frame, row, text


class JobDialog(QDialog):
    """One job at a time runs on a thread. A failure that the user can mend is shown here, next to the choices."""

    def __init__(self, session: Session, parent: QWidget, title: str, verb: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.session = session
        self._task: Task | None = None
        self.headline, self.notes, self.problem = (
            text("", "title", wrap=True),
            text(wrap=True),
            text("", "bad", wrap=True),
        )
        self._stage, self._bar = text("", "muted"), QProgressBar(textVisible=False)
        self.choices = QWidget()
        self.go, cancel = button(verb, self.start, primary=True), button("Cancel", self.reject)
        self.go.setDefault(True)
        for label in (self.notes, self.problem):
            label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        report = QScrollArea(widgetResizable=True)
        report.setWidget(frame(column(self.problem, self.notes, STRETCH, margin=10), "card"))
        report.setFixedHeight(132)
        footer = row(self._stage, self._bar, STRETCH, cancel, self.go)
        self.setLayout(column(self.headline, self.choices, report, footer, margin=18, spacing=12, grow=self.choices))
        self._bar.setFixedWidth(160)
        self.finished.connect(self._stop)
        self.finished.connect(self.deleteLater)

    def start(self) -> None:
        raise NotImplementedError

    def show_notes(self, lines: Sequence[str], otherwise: str = "") -> None:
        self.notes.setText("\n".join(f"•  {line}" for line in lines) or otherwise)

    def run(
        self, job: Callable[[Progress], object], then: Callable[[Any], None], otherwise: Callable[[], None]
    ) -> None:
        def guarded(progress: Progress) -> tuple[object, str | None]:
            try:
                return job(progress), None
            except Exception as error:
                if (message := explain(error)) is None:
                    raise
                return None, message

        def hear(event: object) -> None:
            if task is self._task and isinstance(event, Progressed):
                self._stage.setText(event.stage)
                self._bar.setRange(0, int(event.total))
                self._bar.setValue(int(event.done))

        def end(result: object, problem: str | None) -> None:
            if task is self._task:
                self._set_busy(None, problem)
                otherwise() if problem else then(result)

        self._stop()
        task = self.session.run("", guarded)
        self._set_busy(task, None)
        task.heard.connect(hear)
        task.finished.connect(lambda outcome: end(*outcome))
        task.failed.connect(lambda failure: end(None, failure.message))

    def commit(self, job: Callable[[Progress], object], then: Callable[[Any], None]) -> None:
        """Run the job itself. If it fails, the choices can be changed and it can be tried again."""

        def unlock() -> None:
            self.choices.setEnabled(True)
            self.go.setEnabled(True)

        self.choices.setEnabled(False)
        self.run(job, then, unlock)

    def _set_busy(self, task: Task | None, problem: str | None) -> None:
        self._task = task
        self.go.setEnabled(not (task or problem))
        self.problem.setText(problem or "")
        self.problem.setVisible(bool(problem))
        self._stage.clear()
        self._bar.setRange(0, 0)
        self._bar.setVisible(bool(task))

    def _stop(self) -> None:
        if self._task:
            self._task.cancel()
        self._task = None


def choice(*options: tuple[str, object]) -> QComboBox:
    box = QComboBox()
    for words, value in options:
        box.addItem(words, value)
    return box


def form(*rows: tuple[str, QWidget]) -> QFormLayout:
    layout = QFormLayout()
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setHorizontalSpacing(14)
    for words, widget in rows:
        layout.addRow(words, widget)
    return layout
