"""Doing without the faster back ends after one has taken its process down, which no `except` can catch."""

import time
from contextlib import suppress
from pathlib import Path

from skysift.core.environment import cache_folder
from skysift.core.progress import Hazard, Progress
from skysift.detection.backends.table import BACKENDS, REFERENCE, Backend, Layout
from skysift.models.card import Model

# Not for good, since the fault may have been another library's.
SET_ASIDE_S = 24 * 3600


def open_backend(name: str, model: Model, layout: Layout, progress: Progress) -> Backend:
    if name != REFERENCE:
        message = f"{BACKENDS[name].title} crashed, so detection will use {BACKENDS[REFERENCE].title} for a day."
        progress.emit(Hazard(message, _marker()))
    return BACKENDS[name].open(model, layout)


def crashed_lately() -> bool:
    with suppress(OSError):
        return time.time() - _marker().stat().st_mtime < SET_ASIDE_S
    return False


def _marker() -> Path:
    return cache_folder() / "backends" / "crashed"
