"""Running a model on the best back end that works."""

import threading

import psutil

from skysift.core.arrays import Floats, Pixels
from skysift.core.environment import usable_cores
from skysift.core.errors import InputError, SkysiftError
from skysift.core.progress import Progress
from skysift.detection.backends.crashes import crashed_lately, open_backend
from skysift.detection.backends.table import BACKENDS, OUTPUTS, REFERENCE, Backend, Layout, installed_backends
from skysift.detection.backends.trial import cause, rank_backends, remembered_ranking
from skysift.detection.events import BackendChosen
from skysift.models.card import Model

BYTES_A_STREAM = 800 * 2**20


class Runner:
    """Uses the back end named, else the one remembered for this model, else ONNX Runtime until `choose` is called.

    `progress` hears a BackendChosen for each back end used, and a Notice when one fails and the next takes over.
    """

    def __init__(self, model: Model, name: str | None, progress: Progress, cores: int | None = None) -> None:
        if name and name not in (installed := installed_backends(model)):
            raise InputError(f"There is no back end '{name}' here for {model.card.name}: use {', '.join(installed)}")
        self._model, self._progress, self._cores = model, progress, cores or usable_cores()
        self.max_streams = max(1, min(self._cores, psutil.virtual_memory().available // BYTES_A_STREAM))
        """A stream a core, as far as memory allows."""
        self._lock, self._trial = threading.RLock(), threading.Lock()
        if not name and crashed_lately():
            name = REFERENCE
        ranking = [name] if name else remembered_ranking(model, self._layout(self.max_streams))
        self._chosen = ranking is not None
        self._use(ranking or [])

    @property
    def name(self) -> str:
        return BACKENDS[self._ranking[0]].title

    def choose(self) -> None:
        """Try the back ends, unless that has been done. It takes some seconds, during which `run` still answers."""
        with self._trial:
            if not self._chosen:
                try:
                    self._use(rank_backends(self._model, self._layout(self.max_streams), self._progress))
                except Exception as error:
                    self._progress.check()
                    raise self._broken(error) from error
                self._chosen = True

    def run(
        self, pixels: Pixels, threshold: float, outputs: tuple[str, ...] = OUTPUTS, *, streams: int = 1
    ) -> list[Floats]:
        """See Backend.run. The cores are shared among `streams` calls at once, and further calls wait."""
        while True:
            ranking = self._ranking
            try:
                backend, slots = self._open(streams)
                with slots:
                    return backend.run(pixels, threshold, outputs)
            except Exception as error:  # noqa: BLE001 - each runtime has exception types of its own
                self._fall_back(ranking, error)

    def _layout(self, streams: int) -> Layout:
        return Layout(streams, max(1, self._cores // streams))

    def _use(self, ranking: list[str]) -> None:
        with self._lock:
            self._ranking = ranking if REFERENCE in ranking else [*ranking, REFERENCE]
            self._opened: dict[int, tuple[Backend, threading.Semaphore]] = {}
            self._progress.emit(BackendChosen(self.name))

    def _open(self, streams: int) -> tuple[Backend, threading.Semaphore]:
        with self._lock:
            if streams not in self._opened:
                backend = open_backend(self._ranking[0], self._model, self._layout(streams), self._progress)
                self._opened[streams] = backend, threading.Semaphore(streams)
            return self._opened[streams]

    def _fall_back(self, ranking: list[str], error: Exception) -> None:
        with self._lock:
            if ranking is not self._ranking:
                return  # another stream has met the same failure
            if ranking[0] == REFERENCE:
                raise self._broken(error) from error
            failed = self.name
            self._use(ranking[1:])
            self._progress.notice(f"{failed} failed, so detection goes on with {self.name}: {cause(error)}")

    def _broken(self, error: Exception) -> SkysiftError:
        return SkysiftError(f"{self._model.graph_path} cannot be run. Try another model. The cause: {cause(error)}")
