"""Answering requests on a Dask cluster. Workers only read imagery and return boxes."""

import itertools
import logging
import uuid
from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import distributed

from skysift.core.errors import InputError, SkysiftError
from skysift.core.progress import Progress
from skysift.detection.detector import Detector
from skysift.detection.events import Answer, Request
from skysift.models.card import Model

CONNECT_TIMEOUT_S = 15
IN_FLIGHT_A_THREAD = 3

logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # it prints tracebacks of what is reported here


class _WarmModel(distributed.WorkerPlugin):
    """Carries the model to every worker, those that join or restart later too."""

    def __init__(self, model: Model, backend: str | None) -> None:
        self.name, self._backend = f"skysift-{uuid.uuid4().hex}", backend
        self._files = {path.name: path.read_bytes() for path in model.folder.iterdir() if path.is_file()}

    def setup(self, worker: distributed.Worker) -> None:
        self._folder = TemporaryDirectory(dir=worker.local_directory)
        for name, content in self._files.items():
            Path(self._folder.name, name).write_bytes(content)
        model = Model.load(Path(self._folder.name))
        self.detector = Detector(model, self._backend, hurry=True, cores=worker.state.nthreads)

    def teardown(self, worker: distributed.Worker) -> None:
        self._folder.cleanup()


def _answer(plugin: str, request: Request, min_score: float, readable_at_home: bool) -> Answer:
    worker = distributed.get_worker()
    if readable_at_home and not request.source.path.exists():
        raise InputError(f"{worker.address} cannot see {request.source.path}. Put the imagery where all workers can.")
    detector: Detector = worker.plugins[plugin].detector
    detector.backend.choose()
    # The cache lies in the project, which only one process writes.
    return detector.answer(replace(request, source=replace(request.source, cache=None)), min_score)


def answer_on_cluster(
    address: str, requests: Sequence[Request], model: Model, min_score: float, backend: str | None, progress: Progress
) -> Generator[Answer]:
    """One answer a request, as they come. The scheduler gives a lost worker's requests to the others."""
    try:
        client = distributed.Client(address, timeout=CONNECT_TIMEOUT_S)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}. Give it as tcp://HOST:PORT.") from error
    plugin, waiting, running = _WarmModel(model, backend), iter(requests), dict[distributed.Future, Request]()
    with client:
        try:
            client.register_plugin(plugin)
            if not client.nthreads():
                progress.notice(f"Waiting for a worker to join {address}")
            while True:
                room = IN_FLIGHT_A_THREAD * max(1, sum(client.nthreads().values())) - len(running)
                for request in itertools.islice(waiting, max(room, 0)):
                    arguments = plugin.name, request, min_score, request.source.path.exists()
                    running[client.submit(_answer, *arguments, pure=False)] = request
                if not running:
                    return
                with suppress(TimeoutError):
                    distributed.wait(list(running), timeout=0.5, return_when="FIRST_COMPLETED")
                progress.check()
                for future in [future for future in running if future.done()]:
                    yield _result(future, running.pop(future))
        except (OSError, distributed.CancelledError) as error:
            raise SkysiftError(f"The cluster at {address} was lost. Run the command again to go on.") from error
        finally:
            with suppress(OSError, RuntimeError, ValueError):
                client.unregister_worker_plugin(plugin.name)


def _result(future: distributed.Future, request: Request) -> Answer:
    try:
        return future.result()
    except distributed.KilledWorker as error:
        raise SkysiftError(
            f"{request.source.path}: one worker after another died while searching it. Give them more memory and run "
            "the command again to go on."
        ) from error
