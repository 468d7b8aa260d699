"""Copying a project's imagery off memory cards."""

import shutil
from pathlib import Path

from skysift.core.errors import UnreadableImageError
from skysift.core.files import replacing
from skysift.core.progress import Progress
from skysift.imagery.cards import card_roots
from skysift.imagery.fingerprint import check_unchanged
from skysift.store.project import Project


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
