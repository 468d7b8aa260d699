"""A dialog that shows what a job will do, and then does it."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFormLayout, QProgressBar, QScrollArea, QWidget

from skysift.core.progress import Progress, Progressed
from skysift.jobs.worker import Failed, Outcome
from skysift_app.shell.session import Session
from skysift_app.shell.tasks import Latest
from skysift_app.shell.widgets import STRETCH, button, column, frame, row, text


class JobDialog(QDialog):
    """One job at a time runs on a thread. A failure that the user can mend is shown here, next to the choices."""

    def __init__(self, session: Session, parent: QWidget, title: str, verb: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.session = session
        self._job = Latest()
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
        self.finished.connect(self._job.drop)
        self.finished.connect(self.deleteLater)

    def start(self) -> None:
        raise NotImplementedError

    def show_notes(self, lines: Sequence[str], otherwise: str = "") -> None:
        self.notes.setText("\n".join(f"•  {line}" for line in lines) or otherwise)

    def run(
        self, job: Callable[[Progress], object], then: Callable[[Any], None], otherwise: Callable[[], None]
    ) -> None:
        def hear(event: object) -> None:
            if isinstance(event, Progressed):
                self._stage.setText(event.stage)
                self._bar.setRange(0, int(event.total))
                self._bar.setValue(int(event.done))
            elif isinstance(event, Outcome):
                self._show_state(event.message if isinstance(event, Failed) else "")

        task = self._job.take(self.session.run("", job))
        task.explains_itself = True
        task.heard.connect(hear)
        task.finished.connect(then)
        task.failed.connect(lambda _: otherwise())
        self._show_state()

    def commit(self, job: Callable[[Progress], object], then: Callable[[Any], None]) -> None:
        """Run the job itself. If it fails, the choices can be changed and it can be tried again."""

        def unlock() -> None:
            self.choices.setEnabled(True)
            self.go.setEnabled(True)

        self.choices.setEnabled(False)
        self.run(job, then, unlock)

    def _show_state(self, problem: str = "") -> None:
        self.go.setEnabled(not (self._job.running or problem))
        self.problem.setText(problem)
        self.problem.setVisible(bool(problem))
        self._stage.clear()
        self._bar.setRange(0, 0)
        self._bar.setVisible(self._job.running)


def form(*rows: tuple[str, QWidget]) -> QFormLayout:
    layout = QFormLayout()
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setHorizontalSpacing(14)
    for words, widget in rows:
        layout.addRow(words, widget)
    return layout
