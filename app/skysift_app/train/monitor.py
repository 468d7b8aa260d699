"""The right-hand side of the Train page: the run that is going on, or the last one."""

import itertools

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QProgressBar, QWidget

from skysift.core.progress import Progressed
from skysift.models.card import Model
from skysift.training.events import Point, Result, Sampled
from skysift.training.runs import Run
from skysift_app.shell.session import Session
from skysift_app.shell.theme import swatch
from skysift_app.shell.widgets import STRETCH, button, column, duration, frame, row, text
from skysift_app.train.chips import ChipStrip
from skysift_app.train.curves import OVERLAY_COLOURS, Curves
from skysift_app.train.outcome import OutcomePanel
from skysift_app.train.runner import Runner


class Monitor(QWidget):
    def __init__(self, session: Session, runner: Runner) -> None:
        super().__init__()
        self._session, self._runner = session, runner
        self.run: Run | None = None
        self._overlays: dict[str, tuple[str, list[Point]]] = {}
        self._at: Progressed | None = None
        self.title, self.words, self._bar = text("", "title"), text("", "muted"), QProgressBar(textVisible=False)
        self.pause = button("Pause", runner.toggle_pause)
        self.stop = button("Stop and keep", runner.stop_and_keep)
        self.cancel = button("Cancel", runner.cancel)
        controls = row(self.title, STRETCH, self.pause, self.stop, self.cancel)
        self.live = frame(column(controls, self._bar, self.words, margin=14), "card")
        self.outcome, self.curves, self.chips = OutcomePanel(session), Curves(), ChipStrip()
        self.done = frame(column(self.outcome, margin=14), "card")
        self._sample = frame(column(text("What the network is being shown", "muted"), self.chips, spacing=4))
        self.earlier, self.earlier_menu = button("Lay over earlier runs", lambda: None, "layers-outline"), QMenu(self)
        self.earlier.setMenu(self.earlier_menu)
        self.earlier_menu.triggered.connect(self._lay_over)
        self._legend = text("", "muted")
        heading = row(self._legend, STRETCH, self.earlier)
        self.setLayout(column(self.live, self.done, heading, self.curves, self._sample, grow=self.curves))
        runner.began.connect(self._begin)
        runner.heard.connect(self._hear)
        runner.changed.connect(self._refresh)

    def show_run(self, run: Run, points: list[Point], made: tuple[Model, Result] | None) -> None:
        self.run = run
        self.curves.show_points(points)
        self.done.setVisible(made is not None)
        self._sample.hide()
        if made:
            self.outcome.show_result(*made)
        self._refresh()

    def offer_overlays(self, runs: list[tuple[Run, list[Point]]]) -> None:
        chosen = {action.objectName() for action in self.earlier_menu.actions() if action.isChecked()}
        self.earlier_menu.clear()
        for (run, points), colour in zip(runs, itertools.cycle(OVERLAY_COLOURS), strict=False):
            if run != self.run:
                action = QAction(swatch(colour), run.name.replace("&", "&&"), self.earlier_menu, checkable=True)
                action.setObjectName(run.record.card.id)
                action.setChecked(run.record.card.id in chosen)
                self._overlays[run.record.card.id] = colour, points
                self.earlier_menu.addAction(action)
        self.earlier.setVisible(not self.earlier_menu.isEmpty())
        self._lay_over()

    def _lay_over(self) -> None:
        chosen = [action for action in self.earlier_menu.actions() if action.isChecked()]
        self.curves.lay_over([self._overlays[action.objectName()] for action in chosen])
        over = f", with {', '.join(action.iconText() for action in chosen)} laid over" * bool(chosen)
        self._legend.setVisible(bool(chosen))
        self._legend.setText(f"{self.run.name} in blue{over}" if self.run and chosen else "")

    def _begin(self, run: Run) -> None:
        self._at = None
        self.show_run(run, [], None)

    def _hear(self, event: object) -> None:
        if isinstance(event, Point):
            self.curves.add(event)
        elif isinstance(event, Sampled):
            self.chips.show_chips(event.chips, {known.id: known.colour for known in self._session.classes})
            self._sample.show()
        elif isinstance(event, Progressed):
            self._at = event
            self._refresh()

    def _refresh(self) -> None:
        runner, at = self._runner, self._at
        self.live.setVisible(runner.task is not None)
        self.title.setText(f"{'Paused:' if runner.paused else 'Training'} {self.run.name if self.run else ''}")
        self.pause.setText("Continue" if runner.paused else "Pause")
        training = bool(at and at.total) and not runner.stopping
        self.pause.setEnabled(training)
        self.stop.setEnabled(training)
        self._bar.setMaximum(round(at.total) if at else 0)
        self._bar.setValue(round(at.done) if at else 0)
        words = f"{at.stage if at else 'Starting'}…"
        if at and at.seconds_left is not None:
            words = f"{duration(at.seconds_left)} left. You can go on labelling meanwhile."
        self.words.setText(words + f" {len(runner.waiting)} more to come after this one." * bool(runner.waiting))
