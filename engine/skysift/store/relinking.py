"""Imagery that has moved, gone or changed."""

import os
from dataclasses import dataclass
from pathlib import Path

from skysift.core.errors import UnreadableImageError
from skysift.core.progress import Progress
from skysift.imagery.discovery import find_images, probe
from skysift.imagery.fingerprint import check_unchanged, fingerprint
from skysift.store.images import ImageRecord
from skysift.store.project import Project


@dataclass(frozen=True, slots=True)
class Astray:
    missing: list[ImageRecord]
    changed: list[ImageRecord]


def check_imagery(project: Project, *, thorough: bool = False, progress: Progress | None = None) -> Astray:
    """Find what is missing or changed, and try again the images that could not be read before.

    Unless `thorough`, a file of the expected size is not read: that would take hours for a survey on a USB disk.
    """
    progress, astray = progress or Progress(), Astray([], [])
    for image in project.images.each():
        progress.check()
        if not os.access(image.path, os.F_OK):
            astray.missing.extend([image] if image.fingerprint else [])
            continue
        if not (thorough or image.problem) and image.path.stat().st_size == image.file_bytes:
            continue
        try:
            check_unchanged(image.source)
        except UnreadableImageError:
            astray.changed.append(image)
            continue
        if image.problem and not (facts := probe(image.path)).problem:
            project.images.refresh(image.id, facts)
    return astray


def relink(project: Project, folder: Path, *, progress: Progress | None = None) -> tuple[int, int]:
    """Look under a folder for the missing images, by content. Returns how many were found and are still missing."""
    progress, wanted = progress or Progress(), dict[str, list[ImageRecord]]()
    astray = check_imagery(project, thorough=True, progress=progress)
    for image in astray.missing + astray.changed:
        wanted.setdefault(image.fingerprint, []).append(image)
    moves, folder = {}, folder.resolve()
    for path in progress.track("Looking for photos", list(find_images(folder))):
        if same := wanted.get(fingerprint(path)):
            image = max(same, key=lambda image: path.match(image.name))
            same.remove(image)
            moves[image.id] = path
    found = project.images.relocate(folder, moves)
    return len(found), sum(image.id not in found for image in astray.missing)


def accept_changed(project: Project, *, progress: Progress | None = None) -> int:
    """Use changed files as they are now, keeping their labels. One whose size in pixels differs stays refused."""
    accepted = 0
    for image in check_imagery(project, thorough=True, progress=progress).changed:
        facts = probe(image.path)
        if (facts.width, facts.height) == image.bounds.size_at(1):
            project.images.refresh(image.id, facts)
            project.suggestions.forget(image_ids=[image.id])
            accepted += 1
    return accepted
