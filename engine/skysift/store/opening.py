"""Finding the project that belongs to some imagery."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from skysift.core.environment import projects_folder
from skysift.core.errors import InputError, SkysiftError
from skysift.imagery.cards import is_on_card
from skysift.imagery.discovery import NO_IMAGERY, find_files, is_image, is_video
from skysift.imagery.fingerprint import fingerprint
from skysift.store.project import SUFFIX, Project, is_project


def first_imagery(path: Path) -> Path | None:
    return next(find_files(path, lambda file: is_image(file) or is_video(file)), None)


def open_or_start(path: Path) -> tuple[Project, list[Path]]:
    """Open a project, or the one kept for this imagery. Returns it with the paths to look for new images in."""
    if is_project(path):
        return Project(path), []
    if not (first := first_imagery(path)):
        raise InputError(f"{path} {NO_IMAGERY}")
    # Every card is mounted at the same place, so there the content tells flights apart.
    folder = folder_kept_for(path, fingerprint(first) if is_on_card(path.resolve()) else "")
    return Project(folder if folder.exists() else _project_that_lost(first) or folder, create=True), [path.resolve()]


def folder_kept_for(path: Path, key: str = "") -> Path:
    path = path.resolve()
    return projects_folder() / f"{path.stem}~{(key or hashlib.blake2b(os.fsencode(path)).hexdigest())[:6]}{SUFFIX}"


def _project_that_lost(image: Path) -> Path | None:
    for folder in sorted(projects_folder().glob(f"*{SUFFIX}")):
        with suppress(SkysiftError), Project(folder, read_only=True) as project:
            if any(not twin.path.exists() for twin in project.images.with_fingerprints([fingerprint(image)])):
                return folder
    return None
