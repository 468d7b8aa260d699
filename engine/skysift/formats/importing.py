"""Putting labels that were read into a project: all or nothing, as one undo step."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

import numpy as np

from skysift.core.boxes import IGNORE, Boxes
from skysift.core.choices import one_of
from skysift.core.files import replacing
from skysift.core.overlap import overlapping_pairs
from skysift.core.progress import Progress
from skysift.core.window import Window
from skysift.core.wording import some
from skysift.formats.naming import IGNORE_NAME, common_folder
from skysift.formats.reading import LabelledImage, LabelSet, read_labels
from skysift.formats.tally import Tally
from skysift.imagery.discovery import ImageFacts
from skysift.store.card_copies import copy_from_cards
from skysift.store.ground import Split
from skysift.store.images import ImageRecord
from skysift.store.project import Project

SAME_OBJECT_IOU, SAME_BOX_IOU = 0.5, 0.999
LEFT_OUT = -2
ClassMap = Mapping[str, str | None]
"""For a class of the label files: the project's class, new or not; IGNORE_NAME; or None to leave its boxes out."""


class Existing(StrEnum):
    """What becomes of a photo that already has labels, or is done."""

    KEEP = "keep"
    ADD = "add"
    REPLACE = "replace"


@dataclass(frozen=True, slots=True)
class Imported:
    format_title: str
    photos: int
    untouched: int
    labels: int
    new_classes: list[str]
    notes: list[str]

    @property
    def headline(self) -> str:
        if not self.photos:
            return "Nothing was imported: the project already has these photos, with labels."
        return f"Imported {some(self.labels, 'label')} on {some(self.photos, 'photo')} from {self.format_title}."


def import_labels(
    project: Project,
    path: Path | str,
    format_name: str | None = None,
    *,
    classes_file: Path | str | None = None,
    split: Split | None = None,
    existing: Existing = Existing.KEEP,
    progress: Progress | None = None,
) -> Imported:
    """Read the labels at `path` and import them with their images."""
    split, existing = one_of(Split, split) if split else None, one_of(Existing, existing)
    known = [image.path for image in project.images.all()]
    names = Path(classes_file) if classes_file else None
    found = read_labels(Path(path), format_name, names, project_images=known, progress=progress)
    return apply_labels(project, found, split=split, existing=existing, progress=progress)


def default_class_map(found: LabelSet) -> dict[str, str]:
    """Each class keeps its name. Objects of a class missing from the user's list must not be learnt as background."""
    wanted = {name.casefold(): name for name in reversed(found.wanted_classes or found.classes)}
    return {name: wanted.get(name.casefold(), IGNORE_NAME) for name in found.classes}


def known_images(project: Project, found: LabelSet) -> list[ImageRecord | None]:
    """The project's record of each image: the same file, or else a copy of it such as an export makes."""
    records, paths = project.images.all(), {image.facts.path for image in found.images}
    by_path, copies = {record.path: record for record in records}, dict[str, list[ImageRecord]]()
    for record in sorted(records, key=lambda record: -len(record.path.name)):
        if record.path not in paths:
            copies.setdefault(record.fingerprint, []).append(record)

    def original(image: LabelledImage) -> ImageRecord | None:
        same, name = copies.get(image.facts.fingerprint, []), image.facts.path.name
        place = next((place for place, record in enumerate(same) if name.endswith(record.path.name)), None)
        return None if place is None else same.pop(place)

    return [by_path.get(image.facts.path) or original(image) for image in found.images]


def worked_on(project: Project) -> set[int]:
    """The images that hold the operator's decisions."""
    return project.ground.done_ids() | project.labels.by_image().keys()


def apply_labels(
    project: Project,
    found: LabelSet,
    class_map: ClassMap | None = None,
    *,
    split: Split | None = None,
    existing: Existing = Existing.KEEP,
    mark_done: bool = True,
    progress: Progress | None = None,
) -> Imported:
    """`split` overrides the files' own splits; theirs never move a photo that is already in one."""
    progress, notes = progress or Progress(), Tally()
    with project.edit(f"Import {found.format.title} labels"):
        pairs = list(zip(found.images, known_images(project, found), strict=True))
        untouchable = worked_on(project) if existing == Existing.KEEP else set()
        if split:
            before_splits = project.ground.splits()
            moved = {record.id: split for _, record in pairs if record and before_splits.get(record.id) != split}
            project.ground.set_splits(moved)
            notes.add(f"Photos put in the {split} set", len(moved))
        pairs = [(image, record) for image, record in pairs if not record or image.done or len(image.boxes)]
        taken = [(image, record) for image, record in pairs if not record or record.id not in untouchable]
        notes.add("Photos left as they were, because they already have labels or are done", len(pairs) - len(taken))
        before = len(project.classes.all())
        new = [_kept(project, found, image.facts) for image, record in taken if not record]
        if taken:
            class_ids = _class_ids(project, found, {**default_class_map(found), **(class_map or {})})
            new_ids = iter(project.images.add(common_folder([facts.path for facts in new]), new))
            images = {record.id if record else next(new_ids): image for image, record in taken}
            added = _store_boxes(project, images, class_ids, existing, notes, progress)
            _store_ground(project, images, split, mark_done, notes)
        progress.check()
        new_classes = [known.name for known in project.classes.all()[before:]]
    copy_from_cards(project, progress=progress)
    lines = found.notes.lines() + notes.lines()
    return Imported(found.format.title, len(taken), len(pairs) - len(taken), added if taken else 0, new_classes, lines)


def _kept(project: Project, found: LabelSet, facts: ImageFacts) -> ImageFacts:
    """A photo that was inside a label file is copied into the project."""
    if not (found.scratch and facts.path.is_relative_to(Path(found.scratch.name).resolve())):
        return facts
    target = project.imagery_folder / facts.fingerprint[:8] / facts.path.name
    with replacing(target) as draft:
        shutil.copyfile(facts.path, draft)
    return replace(facts, path=target)


def _class_ids(project: Project, found: LabelSet, class_map: ClassMap) -> list[int]:
    ids = {known.name.casefold(): known.id for known in project.classes.all()} | {IGNORE_NAME: IGNORE, "": LEFT_OUT}
    targets = [(class_map[name] or "").strip() for name in found.classes]
    unused = [name for name in found.wanted_classes or () if name in targets or name not in found.classes]
    for name in (*unused, *targets):
        if name.casefold() not in ids:
            ids[name.casefold()] = project.classes.add(name)
    return [ids[name.casefold()] for name in targets]


def _store_boxes(
    project: Project,
    images: Mapping[int, LabelledImage],
    class_ids: Sequence[int],
    existing: Existing,
    notes: Tally,
    progress: Progress,
) -> int:
    # IGNORE is -1, so the last entry keeps ignore regions as they are.
    lookup, stored = np.array([*class_ids, IGNORE]), project.labels.by_image(list(images))
    parts, stale = [], []
    for image_id, image in progress.track("Importing", images.items()):
        boxes = replace(image.boxes, class_ids=lookup[image.boxes.class_ids])
        notes.add("Boxes left out by their class", int((boxes.class_ids == LEFT_OUT).sum()))
        turned = len(boxes.ignore_regions) - len(image.boxes.ignore_regions)
        notes.add("Boxes that became ignore regions by their class", turned)
        boxes = boxes[boxes.class_ids != LEFT_OUT]
        if old := stored.get(image_id):
            mine, theirs = _already_there(boxes, old, exactly=existing == Existing.REPLACE)
            if existing == Existing.REPLACE:
                stale += np.delete(old.ids, theirs).tolist()
            notes.add("Boxes that were already there", len(mine))
            boxes = boxes[np.delete(np.arange(len(boxes)), mine)]
        parts.append(boxes)
    every = Boxes.join(parts)
    project.labels.delete(stale)
    project.labels.add(np.repeat(list(images), [len(part) for part in parts]), every)
    notes.add("Earlier labels replaced", len(stale))
    notes.add("Ignore regions imported", len(every.ignore_regions))
    return len(every.objects)


def _already_there(new: Boxes, old: Boxes, *, exactly: bool) -> tuple[list[int], list[int]]:
    """Rows of each that are one object. The closest pair off first, so a neighbour in a crowd is still new."""
    mine, theirs, overlaps = overlapping_pairs(new.xyxy, old.xyxy, SAME_BOX_IOU if exactly else SAME_OBJECT_IOU)
    alike = new.class_ids[mine] == old.class_ids[theirs]
    if exactly:
        alike &= new.occlusion[mine] == old.occlusion[theirs]
    partners, taken = dict[int, int](), set[int]()
    for own, other in np.column_stack((mine, theirs))[alike][np.argsort(-overlaps[alike], kind="stable")].tolist():
        if own not in partners and other not in taken:
            partners[own] = other
            taken.add(other)
    return list(partners), list(taken)


def _store_ground(
    project: Project, images: Mapping[int, LabelledImage], split: Split | None, mark_done: bool, notes: Tally
) -> None:
    done = {image_id: image for image_id, image in images.items() if image.done and mark_done}
    project.ground.mark_done([image_id for image_id, image in done.items() if not image.only_around_labels])
    for image_id, image in done.items():
        if image.only_around_labels and len(image.boxes):
            window = Window.around(image.boxes.xyxy)
            if window not in project.ground.rectangles(image_id):
                project.ground.mark_rectangle(image_id, window)
    frozen = project.ground.splits()
    given = {image_id: split or image.split for image_id, image in images.items() if image_id not in frozen}
    project.ground.set_splits({image_id: own for image_id, own in given.items() if own})
    for own in Split:
        notes.add(f"Photos put in the {own} set", [*given.values()].count(own))
