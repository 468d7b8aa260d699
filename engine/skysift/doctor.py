"""What this installation has, and whether it works."""

import platform
import re
import sqlite3
from collections.abc import Iterator
from importlib import metadata

import numpy as np
import psutil

from skysift.core import environment
from skysift.core.errors import SkysiftError
from skysift.core.progress import Progress
from skysift.detection.backends.crashes import open_backend
from skysift.detection.backends.table import BACKENDS, OUTPUTS, Layout, installed_backends
from skysift.detection.backends.trial import cause
from skysift.detection.detector import Detector
from skysift.jobs.relay import events_of
from skysift.models.card import Model
from skysift.models.catalogue import DEFAULT_MODEL, Catalogue

Facts = Iterator[tuple[str, str]]


def _versions() -> Facts:
    yield "Skysift", metadata.version("skysift")
    yield "Python", platform.python_version()
    yield "SQLite", sqlite3.sqlite_version
    for requirement in metadata.requires("skysift") or ():
        if "extra ==" not in requirement:
            name = re.split(r"[^\w-]", requirement)[0]
            yield name, next((found.version for found in metadata.distributions(name=name)), "not installed")


def _devices() -> Facts:
    from skysift.networks.devices import gpu_names

    yield "System", platform.platform()
    yield "Processor", f"{environment.usable_cores()} cores"
    yield "Memory", f"{psutil.virtual_memory().total / 2**30:.0f} GB"
    yield "GPU", ", ".join(gpu_names()) or "none that torch can use"


def try_backend(name: str, model: Model, *, progress: Progress) -> None:
    """Not through a Detector, which would fall back to another back end."""
    try:
        open_backend(name, model, Layout(1, 1), progress).run(np.zeros((64, 64, 3), np.uint8), 0.5, OUTPUTS)
    except Exception as error:
        raise SkysiftError(cause(error)) from error


def _tried(name: str, model: Model) -> str:
    """In a process of its own, which it may crash."""
    try:
        list(events_of(f"{__name__}:try_backend", name, model, progress=Progress()))
    except SkysiftError as error:
        return f"does not work: {error}"
    return "works"


def _backends() -> Facts:
    model = Catalogue().find(DEFAULT_MODEL)
    installed = installed_backends(model)
    for name, kind in BACKENDS.items():
        yield kind.title, _tried(name, model) if name in installed else "not available"
    yield "In use", Detector(model).backend.name


def _folders() -> Facts:
    yield "Projects", str(environment.projects_folder())
    yield "Settings", str(environment.config_folder())
    yield "Cache", str(environment.cache_folder())
    yield "Logs", str(environment.log_folder())


SECTIONS = {"Versions": _versions, "Devices": _devices, "Back ends": _backends, "Folders": _folders}
