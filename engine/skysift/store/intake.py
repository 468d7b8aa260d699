"""Bringing imagery into a project."""

import filecmp
import itertools
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from skysift.core.errors import InputError
from skysift.core.progress import Progress
from skysift.core.wording import some
from skysift.imagery.discovery import NO_IMAGERY, ImageFacts, find_files, find_images, is_video, probe
from skysift.imagery.fingerprint import fingerprint
from skysift.store.card_copies import copy_from_cards
from skysift.store.images import ImageRecord
from skysift.store.project import Project

LARGEST_BATCH, LONGEST_BATCH_S = 200, 0.3
FRAME_INTERVAL_S = 2.0


def add_imagery(
    project: Project,
    paths: Sequence[Path | str] | Path | str,
    interval_s: float = FRAME_INTERVAL_S,
    *,
    skip_removed: bool = False,
    progress: Progress | None = None,
) -> list[int]:
    """Add the images at or under each path, and return their ids.

    Unreadable images are named, and kept as gaps. Copies of an image are left out, and one that has moved is
    relinked. Frames are taken from a video that is named, or that lies in a folder with no images.
    With `skip_removed`, those that the operator took out of the project stay out.
    """
    progress, ids = progress or Progress(), list[int]()
    copies: list[Path] = []
    for path in map(Path, [paths] if isinstance(paths, str | Path) else paths):
        root, files = _files_at(project, path, interval_s, progress)
        for batch in _batches(files):
            twins = project.images.with_fingerprints([facts.fingerprint for facts in batch])
            # Comparing whole files is slow, and every edit would wait for it inside the transaction.
            found = {facts.path: id_ for facts in batch if (id_ := _same_id(project, facts, twins, copies))}
            removed = project.images.removed_among(batch) - found.keys() if skip_removed else set()
            batch = [facts for facts in batch if facts.path not in removed]
            found |= _take(project, root, [facts for facts in batch if facts.path not in found], twins)
            ids += [found[facts.path] for facts in batch]
            for problem in filter(None, (facts.problem for facts in batch)):
                progress.notice(f"Skipped {problem}")
            progress.update("Adding photos", len(ids), 0)
    if copies:
        left_out = some(len(copies), "exact copy", "exact copies")
        progress.notice(f"Left out {left_out} of photos in the project, such as {copies[0]}.")
    copy_from_cards(project, progress=progress)
    return list(dict.fromkeys(ids))


def _files_at(project: Project, path: Path, interval_s: float, progress: Progress) -> tuple[Path, Iterator[Path]]:
    if not is_video(path) and (first := next(images := find_images(path), None)):
        return (path if path.is_dir() else path.parent).resolve(), itertools.chain([first], images)
    if not (videos := list(find_files(path, is_video))):
        raise InputError(f"{path} {NO_IMAGERY}")
    from skysift.imagery.video import write_frames

    folders = {video: project.imagery_folder / f"{video.stem}-{fingerprint(video)[:6]}" for video in videos}
    frames = (write_frames(video, folder, interval_s, progress=progress) for video, folder in folders.items())
    return project.imagery_folder, itertools.chain.from_iterable(frames)


def _batches(files: Iterator[Path]) -> Iterator[list[ImageFacts]]:
    """The first is one image, to be on screen at once. A copy never shares a batch with its original."""
    batch, due_s = list[ImageFacts](), 0.0
    for facts in map(probe, files):
        if facts.fingerprint and any(other.fingerprint == facts.fingerprint for other in batch):
            yield batch
            batch = []
        batch.append(facts)
        if len(batch) == LARGEST_BATCH or time.monotonic() >= due_s:
            yield batch
            batch, due_s = [], time.monotonic() + LONGEST_BATCH_S
    if batch:
        yield batch


def _same_id(project: Project, facts: ImageFacts, twins: Sequence[ImageRecord], copies: list[Path]) -> int | None:
    """The project's image that is this file, or that this file is a copy of."""
    own = (twin for twin in twins if twin.fingerprint == facts.fingerprint)
    for twin in sorted(own, key=lambda twin: twin.path != facts.path):
        if twin.path == facts.path:
            return twin.id
        if twin.path.exists() and (twin.path.samefile(facts.path) or filecmp.cmp(twin.path, facts.path, shallow=False)):
            if not twin.path.is_relative_to(project.imagery_folder):  # the card's own, when it is put in again
                copies.append(facts.path)
            return twin.id
    return None


def _take(project: Project, root: Path, new: Sequence[ImageFacts], twins: Sequence[ImageRecord]) -> dict[Path, int]:
    """Relink the images that these files used to be, and add the others."""
    lost = {twin.fingerprint: twin.id for twin in reversed(twins) if not twin.path.exists()}
    with project.database.writing():
        if moved := {lost[facts.fingerprint]: facts.path for facts in new if facts.fingerprint in lost}:
            project.images.relocate(root, moved)
        return dict(zip((facts.path for facts in new), project.images.add(root, new), strict=True))
