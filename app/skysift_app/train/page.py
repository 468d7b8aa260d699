"""The Train page."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAction, QShowEvent
from PySide6.QtWidgets import QScrollArea, QStackedWidget, QWidget

from skysift.models.card import Model
from skysift.store.project import Project
from skysift.training.events import Point, Result
from skysift.training.runs import Run, list_runs
from skysift_app.shell.page import Page
from skysift_app.shell.session import Session
from skysift_app.shell.widgets import STRETCH, EmptyState, button, column, duration, frame, row, text
from skysift_app.train.form import RunForm
from skysift_app.train.ground import GroundPanel
from skysift_app.train.monitor import Monitor
from skysift_app.train.runner import Runner

if TYPE_CHECKING:
    from skysift.training.readiness import Readiness

PANEL_PX, RECOUNT_MS, RUNS_SHOWN = 372, 300, 20


@dataclass(frozen=True, slots=True)
class PastRun:
    run: Run
    points: list[Point]
    made: tuple[Model, Result] | None
    interrupted: bool


def _past_runs(project: Project) -> list[PastRun]:
    """Newest first."""
    models, past = {model.card.id: model for model in project.models.all()}, []
    for run in list_runs(project)[::-1][:RUNS_SHOWN]:
        model, result = models.get(run.record.card.id), run.result()
        past.append(PastRun(run, run.curves(), (model, result) if model and result else None, run.interrupted))
    return [each for each in past if each.made or each.interrupted]


def _assess(project: Project) -> Readiness:
    from skysift.training.readiness import assess

    return assess(project)


class TrainPage(Page):
    def __init__(self, session: Session, commands: Mapping[str, QAction]) -> None:
        super().__init__(session, commands)
        self.runner, self.ground, self.form = Runner(session), GroundPanel(), RunForm(session)
        self._ready = False
        self._interrupted: Run | None = None

    def lay_out(self) -> Iterator[None]:
        yield
        session = self.session
        self.monitor = Monitor(session, self.runner)
        self.train = button("Train", self.start, "play", primary=True)
        self.empty = EmptyState(
            "chart-line",
            "Teach the detector your imagery",
            "Mark a few dozen photos done, choose how long you can wait, and press Train. "
            "It runs on this computer, and you can go on labelling meanwhile.",
        )
        self._stack = QStackedWidget()
        for view in (self.empty, self.monitor):
            self._stack.addWidget(view)
        self._offer_words = text(wrap=True)
        self.resume, self.discard = button("Resume", self._resume, primary=True), button("Discard", self._discard)
        offer = row(self._offer_words, self.discard, self.resume, margin=12, grow=self._offer_words)
        self._offer = frame(offer, "card")
        self._offer.hide()

        self._recount = QTimer(self, singleShot=True, interval=RECOUNT_MS)
        self._recount.timeout.connect(self._count)
        session.changed.connect(lambda _: self.isVisible() and not self._recount.isActive() and self._recount.start())
        session.models_changed.connect(self._list_runs)
        self.form.changed.connect(self._refresh)
        self.runner.changed.connect(self._refresh)
        self.runner.began.connect(self._list_runs)
        self.runner.finished.connect(self._announce)
        self.runner.ended.connect(self._end)
        yield
        right = column(self._offer, self._stack, margin=12, grow=self._stack)
        self.setLayout(row(self._panel(), right, spacing=0))
        self._list_runs()
        self._refresh()
        yield

    def _panel(self) -> QWidget:
        scroll = QScrollArea(widgetResizable=True)
        scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroll.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        scroll.setWidget(frame(column(self.ground, self.form, STRETCH, margin=14, spacing=12), "panel"))
        panel = frame(column(scroll, column(self.train, margin=14), spacing=0, grow=scroll), "panel")
        panel.setFixedWidth(PANEL_PX)
        return panel

    def start(self) -> None:
        if self.train.isEnabled():
            self.runner.start(self.form.settings())

    def close_reason(self) -> str | None:
        return "A model is being trained. It can be resumed from its last checkpoint." if self.runner.busy else None

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._count()

    def _count(self) -> None:
        self.session.run("", lambda _: _assess(self.session.project)).finished.connect(self._show_readiness)

    def _show_readiness(self, readiness: Readiness) -> None:
        self._ready = readiness.obstacle is None
        self.ground.show_readiness(readiness)
        self._refresh()

    def _list_runs(self) -> None:
        self.session.run("", lambda _: _past_runs(self.session.project)).finished.connect(self._show_runs)

    def _show_runs(self, past: list[PastRun]) -> None:
        if not self.runner.task:
            self.monitor.run = None
            if past:
                self.monitor.show_run(past[0].run, past[0].points, past[0].made)
            self._interrupted = next((each.run for each in past if each.interrupted), None)
        self.monitor.offer_overlays([(each.run, each.points) for each in past])
        self._refresh()

    def _refresh(self) -> None:
        runs, busy = self.form.settings(), self.runner.busy
        several = f"Train {len(runs)} models, {duration(60 * sum(run.minutes for run in runs))} in all"
        self.train.setText("Train" if len(runs) == 1 else several if runs else "Tick the architectures to try")
        self.train.setEnabled(self._ready and bool(runs) and not busy)
        self._stack.setCurrentWidget(self.monitor if self.monitor.run else self.empty)
        self._offer.setVisible(self._interrupted is not None and not busy)
        if self._interrupted:
            self._offer_words.setText(f"The training of {self._interrupted.name} was interrupted. It can go on.")

    def _resume(self) -> None:
        if self._interrupted:
            self.runner.start([self._interrupted])

    def _discard(self) -> None:
        if self._interrupted:
            self._interrupted.discard()
            self._list_runs()

    def _announce(self, run: Run, result: Result) -> None:
        if not self.isVisible():
            offer = "Show", lambda: self.session.page_wanted.emit("train", None)
            self.session.tell(f"{run.name} is ready. {result.verdict}", "warning" if result.worse else "good", offer)

    def _end(self, model_ids: list[str]) -> None:
        self._interrupted = None
        self._list_runs()
        if len(model_ids) > 1:
            self.session.page_wanted.emit("compare", model_ids)
