"""What a run would be trained on, and what stands in its way."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from skysift.core.boxes import Boxes
from skysift.core.wording import some
from skysift.evaluation.truth import Truth
from skysift.evaluation.validation_set import planned_patches
from skysift.store.classes import ObjectClass
from skysift.store.ground import Patch, Split
from skysift.store.project import Project

FEW_BOXES, NAMES_SHOWN = 20, 4


@dataclass(frozen=True, slots=True)
class Readiness:
    classes: list[ObjectClass]
    train_boxes: Counter[int]
    validation_boxes: Counter[int]
    """Both by class id."""
    train_images: int
    validation_images: int
    obstacle: str | None
    warnings: list[str]


def assess(project: Project) -> Readiness:
    """Writes nothing: ground with no split yet is counted where it is meant to go."""
    return assess_ground(project, planned_patches(project))


def assess_ground(project: Project, patches: Sequence[Patch]) -> Readiness:
    train, validation, bordering = ([p for p in patches if p.split == s] for s in (Split.TRAIN, Split.VALIDATION, None))
    classes, boxes, held = project.classes.all(), _count(train), _count(validation)
    warnings = [
        f"Only {some(boxes[c.id], 'box', 'boxes')} of '{c.name}'. Label {FEW_BOXES} or more."
        for c in classes
        if 0 < boxes[c.id] < FEW_BOXES
    ]
    if unseen := [f"'{c.name}'" for c in classes if not boxes[c.id]]:
        more = f" and {len(unseen) - NAMES_SHOWN} more" * (len(unseen) > NAMES_SHOWN)
        warnings.append(f"No boxes of {', '.join(unseen[:NAMES_SHOWN])}{more}, so there is nothing to learn them from.")
    warnings += [
        f"'{c.name}' was added after {older} of the images were marked done, so they do not teach it. "
        "Check them and mark them done again."
        for c in classes
        if (older := len({patch.image.id for patch in train if c.id not in patch.class_ids}))
    ]
    if left_out := len({patch.image.id for patch in bordering}):
        warnings.append(f"Left out, because they show the same ground as validation photos: {left_out} of the images.")
    finished = {patch.image.id for patch in patches}
    if unfinished := sum(id_ not in finished for id_ in project.labels.by_image(project.images.ids())):
        warnings.append(f"Left out, because they have labels but are not marked done: {unfinished} of the images.")
    images = [len({patch.image.id for patch in side}) for side in (train, validation)]
    return Readiness(classes, boxes, held, images[0], images[1], _obstacle(train, validation, boxes), warnings)


def _count(patches: Sequence[Patch]) -> Counter[int]:
    objects = Truth(patches).objects if patches else Boxes.of()
    return Counter(objects.class_ids.tolist())


def _obstacle(train: Sequence[Patch], validation: Sequence[Patch], boxes: Counter[int]) -> str | None:
    if not train and validation:
        return (
            "All finished ground is kept for validation, or shows the same ground as validation photos. "
            "Finish some photos of another part of the survey, or import labels for training."
        )
    if not train:
        return "No photo is marked done yet. Label every object in a few photos, and press Space on each."
    if not boxes:
        return "The finished training ground holds no labelled object. Finish some photos that show what you look for."
    return None
