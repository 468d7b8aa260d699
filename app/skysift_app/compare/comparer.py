"""The comparison that the page shows, kept up to date off the main thread."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Signal

from skysift.core.errors import InputError
from skysift.core.progress import Progress
from skysift.jobs.worker import Failed, Finished, Stopped
from skysift.models.card import Model
from skysift.store.ground import Patch
from skysift.store.history import Change
from skysift_app.shell.session import Session
from skysift_app.shell.tasks import Latest, Task

if TYPE_CHECKING:
    from skysift.evaluation.comparison import Comparison
    from skysift.evaluation.predictions import Request

JUDGED_BY = frozenset({"labels", "finished", "classes", "class_links", "images", "roots"})


class Comparer(QObject):
    """It works only while `watched`, so labelling never pays for it."""

    changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session, self._watched, self._stale = session, False, True
        self.models: list[Model] = []
        self.result: Comparison | None = None
        self.obstacle = ""
        """Why there can be no comparison."""
        self._step = Latest()
        self._unreadable: set[Path] = set()
        session.changed.connect(self._hear)
        session.threshold_changed.connect(self.refresh)

    @property
    def task(self) -> Task | None:
        return self._step.task if self._step.running else None

    def watch(self, watched: bool) -> None:
        self._watched = watched
        self._go_on()

    def choose(self, models: Sequence[Model]) -> None:
        if list(models) != self.models:
            if [model.card.id for model in models] != [model.card.id for model in self.models]:
                self.result = None
            self._step.drop()
            self.models = list(models)
            self.refresh()

    def refresh(self) -> None:
        self._stale = True
        self._go_on()

    def _hear(self, change: Change) -> None:
        if change.tables & {"images", "roots"}:
            self._unreadable.clear()
        if change.tables & JUDGED_BY:
            self.refresh()

    def _go_on(self) -> None:
        if self._stale and self._watched and self.models and not self.task:
            self._stale, self.obstacle, models = False, "", self.models
            self._follow(self._session.run("", lambda _: self._plan(models)), self._predict)
        self.changed.emit()

    def _follow(self, task: Task, then: Callable[[Any], object]) -> None:
        def finished(result: object) -> None:
            if isinstance(result, InputError):
                self.result, self.obstacle = None, str(result)
            else:
                then(result)

        def heard(event: object) -> None:
            if isinstance(event, Stopped | Failed):
                self.result = None  # it no longer describes the labels
            if not isinstance(event, Finished):  # the next step has yet to start
                self.changed.emit()

        self._step.take(task).finished.connect(finished)
        task.ended.connect(self._go_on)
        task.heard.connect(heard)

    def _plan(self, models: list[Model]) -> tuple[list[Patch], list[Request]] | InputError:
        from skysift.evaluation.comparison import validation_patches
        from skysift.evaluation.predictions import missing_requests
        from skysift.evaluation.validation_set import assign_splits

        project = self._session.project
        assign_splits(project)
        try:
            patches = validation_patches(project)
        except InputError as error:
            return error
        return patches, missing_requests(project, models, patches)

    def _predict(self, plan: tuple[list[Patch], list[Request]]) -> None:
        patches, missing = plan[0], [request for request in plan[1] if request.file not in self._unreadable]

        def predicted(_: object) -> None:
            self._unreadable.update(request.file for request in missing if not request.file.exists())
            self._score(patches)

        if missing:
            task = self._session.spawn("Running the models", "skysift.evaluation.predictions:predict", missing)
            self._follow(task, predicted)
            if self._session.detection.progressed:  # it would slow one model more than the other
                self._session.detection.cancel()
                task.ended.connect(lambda: self._session.detection.start())
        else:
            self._score(patches)

    def _score(self, patches: list[Patch]) -> None:
        def score(progress: Progress) -> Comparison | InputError:
            from skysift.evaluation.comparison import compare_cached

            try:
                return compare_cached(self._session.project, models, patches, progress=progress)
            except InputError as error:
                self._unreadable.clear()
                return error

        models = self.models
        self._follow(self._session.run("Comparing", score), lambda result: setattr(self, "result", result))
