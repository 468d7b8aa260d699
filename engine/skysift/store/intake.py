"""Bringing imagery into a project."""

import filecmp
import itertools
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from skysift.core.errors import InputError
from skysift.core.files import replacing
from skysift.core.progress import Progress
from skysift.imagery.cards import card_roots
from skysift.imagery.discovery import NO_IMAGERY, ImageFacts, find_files, find_images, is_video, probe
from skysift.imagery.fingerprint import check_unchanged, fingerprint
from skysift.store.project import Project

LARGEST_BATCH = 32
FRAME_INTERVAL_S = 2.0


def add_imagery(
    project: Project, paths: Sequence[Path], interval_s: float = FRAME_INTERVAL_S, *, progress: Progress | None = None
) -> list[int]:
    """Add the images at or under each path, and return their ids.

    Unreadable images are named, and kept as gaps. Copies of an image are left out, and one that has moved is
    relinked. Frames are taken from a video that is named, or that lies in a folder with no images.
    """
    progress, ids = progress or Progress(), list[int]()
    copies: list[Path] = []
    for path in paths:
        root, files = _files_at(project, path, interval_s, progress)
        # Batches start at one image, so that the first is on screen at once.
        while batch := [probe(file) for file in itertools.islice(files, min(len(ids) + 1, LARGEST_BATCH))]:
            with project.database.writing():
                for facts in batch:
                    ids.append(_known_id(project, root, facts, copies) or project.images.add(root, [facts])[0])
            for problem in filter(None, (facts.problem for facts in batch)):
                progress.notice(f"Skipped {problem}")
            progress.update("Adding photos", len(ids), 0)
    if copies:
        progress.notice(f"Left out {len(copies):,} exact copies of photos in the project, such as {copies[0]}.")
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


def _known_id(project: Project, root: Path, facts: ImageFacts, copies: list[Path]) -> int | None:
    twins = project.images.with_fingerprint(facts.fingerprint) if facts.fingerprint else []
    for twin in sorted(twins, key=lambda twin: twin.path != facts.path):
        if twin.path == facts.path:
            return twin.id
        if not twin.path.exists():
            project.images.relocate(root, {twin.id: facts.path})
            return twin.id
        if twin.path.samefile(facts.path) or filecmp.cmp(twin.path, facts.path, shallow=False):
            if not twin.path.is_relative_to(project.imagery_folder):  # the card's own, when it is put in again
                copies.append(facts.path)
            return twin.id
    return None


def copy_from_cards(project: Project, *, progress: Progress | None = None) -> None:
    """Copy imagery that lies on a memory card into the project, since cards get formatted."""
    progress = progress or Progress()
    cards = [card for card in card_roots() if not project.folder.is_relative_to(card)]
    images = [i for i in project.images.all() if any(map(i.path.is_relative_to, cards))] if cards else []
    images = [image for image in images if image.fingerprint and image.path.exists()]
    if not images:
        return
    folder = project.imagery_folder / f"card-{images[0].fingerprint[:6]}"
    for image in progress.track("Copying from the card", images):
        check_unchanged(image.source)
        card = next(filter(image.path.is_relative_to, cards))
        target = folder / image.path.relative_to(card)
        with replacing(target) as draft:
            shutil.copyfile(image.path, draft)
        project.images.relocate(project.imagery_folder, {image.id: target})
    progress.notice(f"All {len(images):,} photos are copied into the project. The card may be taken out.", good=True)
