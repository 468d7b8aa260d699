"""A run from start to finish: its clock, its reports, its checkpoints and the operator's commands."""

import math
import queue
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress

import numpy as np

from skysift.core.progress import Progress, Progressed
from skysift.training.checkpoint import Checkpoint
from skysift.training.events import Command, Point, Result
from skysift.training.hardware import Hardware, claim_hardware
from skysift.training.judge import Judge
from skysift.training.launch import Job
from skysift.training.team import Order, announce, followers
from skysift.training.trainer import Stepped, Trainer

POINTS, LEAST_POINT_S, SAMPLE_EVERY_S = 150, 1.0, 8.0
CHECKPOINTS, CHECKPOINT_RANGE_S = 30, (5, 60)
LIVE_SCORES, LIVE_SCORING_SHARE = 12, 0.04
PAUSE_POLL_S = 0.2


def lead(job: Job, began_s: float, progress: Progress) -> Result:
    progress.update("Preparing", 0, 0)
    hardware = claim_hardware(job.run.record.settings)
    with followers(job, hardware):
        trainer = Trainer(job, hardware, 0, progress)
        with closing(trainer.feed.bank), ThreadPoolExecutor(1) as writer:
            leader = Leader(job, trainer, hardware, began_s, writer, progress)
            leader.train()
    return leader.finish()


class Leader:
    def __init__(
        self,
        job: Job,
        trainer: Trainer,
        hardware: Hardware,
        began_s: float,
        writer: ThreadPoolExecutor,
        progress: Progress,
    ) -> None:
        self._run, self._trainer, self._hardware, self._writer, self._progress = (
            job.run,
            trainer,
            hardware,
            writer,
            progress,
        )
        settings, start = job.run.record.settings, trainer.good
        # Monotonic from here on: the wall clock jumps when a laptop sleeps.
        self._origin_s = time.monotonic() - (time.time() - began_s) - start.seconds
        self._judge = Judge(job, trainer.learner.average, trainer.sizing, hardware, progress)
        self._budget_s = math.inf if settings.steps else settings.minutes * 60
        self._most_steps = settings.steps or _steps_in(settings.recipe.epochs, trainer, hardware)
        self._first_s, self._first_position, self._position = self._seconds, start.position, start.position
        self._points = [point for point in job.run.curves() if point.step <= start.step] if start.step else []
        for point in self._points:
            progress.emit(point)
        if not start.step:
            self._report(self._judge.parent_values())
        self._paused = False
        self._writing: Future[None] | None = None
        self._scoring_s, self._scored_position = 0.0, start.position
        self._recent: list[Stepped] = []
        self._recent_s = 0.0
        self._reported_s = self._kept_s = self._seconds
        self._sampled_s = -math.inf

    @property
    def _seconds(self) -> float:
        """Of the run's time, which leaves out pauses and the gap before resuming."""
        return time.monotonic() - self._origin_s

    @property
    def _expected_s(self) -> float:
        """When the run will end."""
        gained, spent_s = self._position - self._first_position, self._seconds - self._first_s
        left_s = spent_s / gained * (1 - self._position) if gained > 0 else 0
        by_steps = self._seconds + left_s + self._judge.reserve_s
        return self._budget_s if self._most_steps == math.inf else min(self._budget_s, by_steps)

    def train(self) -> None:
        trainer = self._trainer
        while self._hear() and (self._position < 1 or not trainer.step):
            due = self._seconds - self._kept_s > np.clip(self._expected_s / CHECKPOINTS, *CHECKPOINT_RANGE_S)
            announce(Order(self._position, step=True, keep=due), self._hardware)
            if due:
                self._checkpoint()
            before_s = self._seconds
            if stepped := trainer.advance(self._position):
                self._recent.append(stepped)
                self._recent_s += self._seconds - before_s
            self._tell()
            self._score_if_affordable()
            self._position = self._position_now()
        announce(Order(stop=True), self._hardware)
        self._report_steps()
        trainer.wind_up()
        if self._writing:
            self._writing.result()

    def finish(self) -> Result:
        self._progress.update("Checking and saving the model", 0, 0)
        self._trainer.keep(self._seconds, self._position)
        result, values = self._judge.conclude()
        self._report(values)
        self._run.save_curves(self._points)
        result = result.model_copy(update={"steps": self._trainer.step})
        self._run.save_result(result)  # first, so that no model is ever without its result
        self._judge.publish(result.threshold)
        self._run.checkpoint_path.unlink(missing_ok=True)
        return result

    def _position_now(self) -> float:
        by_steps = self._trainer.step / self._most_steps
        span_s = self._budget_s - self._judge.reserve_s - self._first_s
        if span_s == math.inf:
            return by_steps
        by_time = (self._seconds - self._first_s) / span_s if span_s > 0 else 1
        return min(1, max(by_steps, self._first_position + (1 - self._first_position) * by_time))

    def _hear(self) -> bool:
        """Obey the commands that have come, waiting here while paused. False once told to stop."""
        while True:
            self._progress.check()
            before_s = time.monotonic()
            command = None
            with suppress(queue.Empty):
                command = self._progress.inbox.get(self._paused, PAUSE_POLL_S)
            if self._paused:
                self._origin_s += time.monotonic() - before_s
            if command is Command.STOP_AND_KEEP:
                return False
            if command is not None:
                self._paused = command is Command.PAUSE
            elif not self._paused:
                return True
            # Also keeps the other processes from timing out.
            announce(Order(self._position, keep=command is Command.PAUSE), self._hardware)
            if command is Command.PAUSE:
                self._checkpoint()

    def _checkpoint(self) -> None:
        self._trainer.keep(self._seconds, self._position)
        self._kept_s = self._seconds
        if self._writing:
            self._writing.result()
        self._writing = self._writer.submit(self._write, self._trainer.good, list(self._points))

    def _write(self, checkpoint: Checkpoint, points: list[Point]) -> None:
        self._run.save_curves(points)
        checkpoint.save(self._run.checkpoint_path)

    def _tell(self) -> None:
        if self._seconds - self._sampled_s > SAMPLE_EVERY_S:
            self._sampled_s = self._seconds
            self._progress.emit(self._trainer.feed.sample(self._trainer.upcoming))
        if self._seconds - self._reported_s > LEAST_POINT_S:
            self._reported_s, end_s = self._seconds, max(self._expected_s, self._seconds)
            percent = round(100 * self._seconds / end_s)
            self._progress.emit(Progressed("Training", percent, 100, end_s - self._seconds, in_percent=True))
            if self._recent_s > self._expected_s / POINTS:
                self._report_steps()

    def _report_steps(self) -> None:
        if recent := self._recent:
            losses = {name: float(np.mean([step.losses[name] for step in recent])) for name in recent[0].losses}
            speed = sum(step.chips for step in recent) / self._recent_s
            self._report(losses | {"rate": recent[-1].rate, "chips_per_s": speed})
            self._recent, self._recent_s = [], 0.0

    def _score_if_affordable(self) -> None:
        allowed_s = LIVE_SCORING_SHARE * (self._seconds - self._first_s) - self._scoring_s
        due = self._scored_position + 1 / LIVE_SCORES < self._position < 1 - 1 / LIVE_SCORES
        if due and self._judge.live_cost_s < allowed_s:
            self._report(self._judge.live_values())
            self._scoring_s, self._scored_position = self._scoring_s + self._judge.live_cost_s, self._position

    def _report(self, values: dict[str, float]) -> None:
        if values:
            self._points.append(Point(step=self._trainer.step, seconds=self._seconds, values=values))
            self._progress.emit(self._points[-1])


def _steps_in(epochs: int | None, trainer: Trainer, hardware: Hardware) -> float:
    ground_px = sum(sheet.area * sheet.enlargement**2 for sheet in trainer.feed.sheets)
    step_px = trainer.chips_a_step * hardware.processes * trainer.sizing.chip_px**2
    return math.ceil(epochs * ground_px / step_px) if epochs else math.inf
