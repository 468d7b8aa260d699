"""Ranking this machine's back ends for a model, by trying them."""

import hashlib
import json
import platform
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import numpy as np

from skysift.core.arrays import Floats, Pixels
from skysift.core.environment import cache_folder
from skysift.core.files import save_text
from skysift.core.progress import Progress
from skysift.detection.backends.crashes import open_backend
from skysift.detection.backends.table import BACKENDS, OUTPUTS, REFERENCE, Backend, Layout, installed_backends
from skysift.imagery.fingerprint import fingerprint
from skysift.imagery.reader import open_image
from skysift.models.card import Model
from skysift_resources import MODELS

SAMPLE = MODELS / "sample.jpg"
"""A piece of the rendered demo survey."""
CELLS_COMPARED, SHARE_THAT_MUST_AGREE = 100, 0.95
SCORE_TOLERANCE, BOX_TOLERANCE_PX, BOX_TOLERANCE_SHARE = 0.05, 1.0, 0.03
TIMED_ROUNDS = 3
RETRY_AFTER_FAILURE_S = 3600


def remembered_ranking(model: Model, layout: Layout) -> list[str] | None:
    with suppress(OSError, ValueError, KeyError):
        record = json.loads(_record_path(model, layout).read_bytes())
        if not record["failed_at"] or time.time() - record["failed_at"] < RETRY_AFTER_FAILURE_S:
            return [name for name in record["ranking"] if name in BACKENDS]
    return None


def rank_backends(model: Model, layout: Layout, progress: Progress) -> list[str]:
    """Those that agree with float32, fastest first. The answer is remembered."""
    with open_image(SAMPLE) as reader:
        pixels = reader.read()
    if side := model.card.max_tile_px:
        pixels = np.ascontiguousarray(pixels[:side, :side])
    reference = BACKENDS[REFERENCE].open(model, layout)
    # A model for other imagery may see next to nothing here, and its faintest cells must agree all the same.
    for threshold in (1e-2, 1e-4, 0):
        expected = reference.run(pixels, threshold / 2, OUTPUTS)
        if (expected[1] >= threshold).any():
            break
    seconds, failed_at = {REFERENCE: _seconds(reference, pixels, layout)}, None
    for name in installed_backends(model):
        progress.check()
        if name == REFERENCE:
            continue
        try:
            backend = open_backend(name, model, layout, progress)
            found = backend.run(pixels, threshold / 2, OUTPUTS)
            if agrees(expected, found, threshold) and agrees(found, expected, threshold):
                seconds[name] = _seconds(backend, pixels, layout)
        except Exception as error:  # noqa: BLE001 - each runtime has exception types of its own
            failed_at = time.time()
            progress.notice(f"{BACKENDS[name].title} does not work here, so detection does without it: {cause(error)}")
    ranking = sorted(seconds, key=seconds.__getitem__)
    with suppress(OSError):  # a full disk only costs another trial
        save_text(
            _record_path(model, layout), json.dumps({"ranking": ranking, "seconds": seconds, "failed_at": failed_at})
        )
    return ranking


def agrees(expected: list[Floats], found: list[Floats], threshold: float) -> bool:
    """Whether nearly all of the best expected cells are found, with the same box and scores."""
    boxes, scores = expected
    best = np.argsort(-scores.max(1))[:CELLS_COMPARED]
    matched = []
    for row in best[~(scores[best].max(1) < threshold)]:  # NaN stays in, and matches nothing
        tolerance_px = max(BOX_TOLERANCE_PX, BOX_TOLERANCE_SHARE * (boxes[row, 2:] - boxes[row, :2]).max())
        near = np.abs(found[0] - boxes[row]).max(1) <= tolerance_px
        matched.append((np.abs(found[1][near] - scores[row]).max(1) <= SCORE_TOLERANCE).any())
    return bool(sum(matched) >= SHARE_THAT_MUST_AGREE * len(matched))


def cause(error: Exception) -> str:
    """One line of a runtime's message, which may run to pages."""
    return (str(error).strip().splitlines() or [type(error).__name__])[-1][:200]


def _seconds(backend: Backend, pixels: Pixels, layout: Layout) -> float:
    rounds = []
    with ThreadPoolExecutor(layout.streams) as pool:
        for _ in range(TIMED_ROUNDS):
            began_s = time.perf_counter()
            list(pool.map(lambda _: backend.run(pixels, 0.25, OUTPUTS), range(layout.streams)))
            rounds.append(time.perf_counter() - began_s)
    return min(rounds)


def _record_path(model: Model, layout: Layout) -> Path:
    """It names all that the ranking depends on, so another graph, machine or runtime gets a trial of its own."""
    facts = [fingerprint(model.graph_path), platform.node(), layout.streams * layout.threads, installed_backends(model)]
    for runtime in ("onnxruntime", "openvino", "torch"):
        facts += [found.version for found in metadata.distributions(name=runtime)]
    return cache_folder() / "backends" / f"{hashlib.blake2b(repr(facts).encode(), digest_size=12).hexdigest()}.json"
