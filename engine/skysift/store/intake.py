"""Bringing imagery into a project, and finding the project that belongs to some imagery."""

import hashlib
import itertools
import os
from collections.abc import Sequence
from pathlib import Path

from skysift.core.environment import projects_folder
from skysift.core.errors import InputError
from skysift.core.progress import Progress
from skysift.imagery.discovery import find_images, probe
from skysift.store.project import SUFFIX, Project, is_project

LARGEST_BATCH = 32


def add_imagery(project: Project, paths: Sequence[Path], *, progress: Progress | None = None) -> list[int]:
    """Add the images at or under each path and return their ids. Unreadable ones are named, and kept as gaps."""
    progress, ids = progress or Progress(), list[int]()
    for path in paths:
        files = find_images(path)
        # Batches start at one image, so that the first is on screen at once.
        while batch := [probe(file) for file in itertools.islice(files, min(len(ids) + 1, LARGEST_BATCH))]:
            ids += project.images.add(path if path.is_dir() else path.parent, batch)
            for problem in filter(None, (facts.problem for facts in batch)):
                progress.notice(f"Skipped {problem}")
            progress.update("Adding photos", len(ids), 0)
    return ids


def open_or_start(path: Path) -> tuple[Project, list[Path]]:
    """Open a project, or the one kept for this imagery. Returns it with the paths to look for new images in."""
    if is_project(path):
        return Project(path), []
    if not any(find_images(path)):
        raise InputError(f"{path} holds no images. Skysift reads JPEG, PNG, WebP, BMP and TIFF.")
    path = path.resolve()
    place = hashlib.blake2b(os.fsencode(path), digest_size=3).hexdigest()
    return Project(projects_folder() / f"{path.stem}-{place}{SUFFIX}", create=True), [path]
