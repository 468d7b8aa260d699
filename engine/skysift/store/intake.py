"""Bringing imagery into a project."""

import filecmp
import itertools
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from skysift.core.errors import InputError, UnreadableImageError
from skysift.core.files import replacing
from skysift.core.progress import Progress
from skysift.core.wording import some
from skysift.imagery.cards import card_roots
from skysift.imagery.discovery import NO_IMAGERY, ImageFacts, find_files, find_images, is_video, probe
from skysift.imagery.fingerprint import check_unchanged, fingerprint
from skysift.store.images import ImageRecord
from skysift.store.project import Project

LARGEST_BATCH = 32
FRAME_INTERVAL_S = 2.0


def add_imagery(
    project: Project,
    paths: Sequence[Path | str],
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
    for path in map(Path, paths):
        root, files = _files_at(project, path, interval_s, progress)
        # Batches start at one image, so that the first is on screen at once.
        while batch := [probe(file) for file in itertools.islice(files, min(len(ids) + 1, LARGEST_BATCH))]:
            # Comparing whole files is slow, and every edit would wait for it inside the transaction.
            known = [(facts, _same_id(project, facts, copies)) for facts in batch]
            known = [(f, id_) for f, id_ in known if id_ or not (skip_removed and project.images.was_removed(f))]
            with project.database.writing():
                ids += [id_ or _same_id(project, facts, copies) or _take(project, root, facts) for facts, id_ in known]
            for problem in filter(None, (facts.problem for facts, _ in known)):
                progress.notice(f"Skipped {problem}")
            progress.update("Adding photos", len(ids), 0)
    if copies:
        left_out = some(len(copies), "exact copy", "exact copies")
        progress.notice(f"Left out {left_out} of photos in the project, such as {copies[0]}.")
    copy_from_cards(project, progress=progress)
    return list(dict.fromkeys(ids))


def _files_at(project: Project, path: Path, interval_s: float, progress: Progress) -> tuple[Path, Iterator[Path]]:
    if not is_video(path) and any(find_images(path)):
        return (path if path.is_dir() else path.parent).resolve(), find_images(path)
    if not (videos := list(find_files(path, is_video))):
        raise InputError(f"{path} {NO_IMAGERY}")
    from skysift.imagery.video import write_frames

    folders = {video: project.imagery_folder / f"{video.stem}-{fingerprint(video)[:6]}" for video in videos}
    frames = (write_frames(video, folder, interval_s, progress=progress) for video, folder in folders.items())
    return project.imagery_folder, itertools.chain.from_iterable(frames)


def _same_id(project: Project, facts: ImageFacts, copies: list[Path]) -> int | None:
    """The project's image that is this file, or that this file is a copy of."""
    for twin in sorted(_twins(project, facts), key=lambda twin: twin.path != facts.path):
        if twin.path == facts.path:
            return twin.id
        if twin.path.exists() and (twin.path.samefile(facts.path) or filecmp.cmp(twin.path, facts.path, shallow=False)):
            if not twin.path.is_relative_to(project.imagery_folder):  # the card's own, when it is put in again
                copies.append(facts.path)
            return twin.id
    return None


def _take(project: Project, root: Path, facts: ImageFacts) -> int:
    """Relink the image that this file used to be, or else add it."""
    if moved := next((twin for twin in _twins(project, facts) if not twin.path.exists()), None):
        project.images.relocate(root, {moved.id: facts.path})
        return moved.id
    return project.images.add(root, [facts])[0]


def _twins(project: Project, facts: ImageFacts) -> list[ImageRecord]:
    return project.images.with_fingerprint(facts.fingerprint) if facts.fingerprint else []


def copy_from_cards(project: Project, *, progress: Progress | None = None) -> None:
    """Copy imagery that lies on a memory card into the project, since cards get formatted."""
    for card in card_roots():
        if not project.folder.is_relative_to(card):
            _copy_card(project, card, progress or Progress())


def _copy_card(project: Project, card: Path, progress: Progress) -> None:
    images = [i for i in project.images.each() if i.path.is_relative_to(card) and i.fingerprint and i.path.exists()]
    if not images:
        return
    folder, problems = project.imagery_folder / f"card-{images[0].fingerprint[:6]}", []
    for image in progress.track("Copying from the card", images):
        try:
            check_unchanged(image.source)
        except UnreadableImageError as error:
            problems.append(error)
            continue
        target = folder / image.path.relative_to(card)
        with replacing(target) as draft:
            shutil.copyfile(image.path, draft)
        project.images.relocate(project.imagery_folder, {image.id: target})
    if problems:
        progress.notice(f"Not copied from the card: {len(problems):,} of {len(images):,} photos. {problems[0]}")
    else:
        progress.notice(
            f"All {len(images):,} photos are copied into the project. The card may be taken out.", good=True
        )
