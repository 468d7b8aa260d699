"""Finding the project that belongs to some imagery."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from skysift.core.environment import projects_folder
from skysift.core.errors import InputError, SkysiftError
from skysift.imagery.cards import is_on_card
from skysift.imagery.discovery import find_files, is_image, is_video
from skysift.imagery.fingerprint import fingerprint
from skysift.store.project import SUFFIX, Project, is_project


def open_or_start(path: Path) -> tuple[Project, list[Path]]:
    """Open a project, or the one kept for this imagery. Returns it with the paths to look for new images in."""
    if is_project(path):
        return Project(path), []
    first = next(find_files(path, lambda file: is_image(file) or is_video(file)), None)
    if first is None:
        raise InputError(f"{path} holds no imagery. Skysift reads JPEG, PNG, WebP, BMP, TIFF, MP4 and MOV.")
    path = path.resolve()
    # Every card is mounted at the same place, so there the content tells flights apart.
    place = fingerprint(first) if is_on_card(path) else hashlib.blake2b(os.fsencode(path)).hexdigest()
    folder = projects_folder() / f"{path.stem}-{place[:6]}{SUFFIX}"
    return Project(folder if folder.exists() else _project_that_lost(first) or folder, create=True), [path]


def _project_that_lost(image: Path) -> Path | None:
    for folder in sorted(projects_folder().glob(f"*{SUFFIX}")):
        with suppress(SkysiftError), Project(folder, read_only=True) as project:
            if any(not twin.path.exists() for twin in project.images.with_fingerprint(fingerprint(image))):
                return folder
    return None
