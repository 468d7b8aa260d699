"""The validation set: it only ever grows, and it shares no ground with training."""

import math
import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from skysift.core.arrays import Mask
from skysift.evaluation.blocks import plan_blocks, with_blocks, without_repeats
from skysift.evaluation.shared_ground import Method, SharedGround, View, is_orthomosaic, shared_ground
from skysift.store.ground import Patch, Split
from skysift.store.project import Project

SHARE, LARGEST_SHARE = 0.2, 0.4
FEWEST_TO_SPLIT = 4
VIEWS_A_STEP = 1000
"""Each turn takes one footprint more for this many in the survey, so that a large one takes no more turns."""
METHODS_SETTING = "validation/methods"


@dataclass(frozen=True, slots=True)
class SplitSummary:
    """Counts of finished photos and rectangles."""

    train: int
    validation: int
    left_out: int
    """These border the validation set, so training on them would give its answers away."""
    how: str

    @property
    def sentence(self) -> str:
        if not self.validation:
            return "All finished ground is in training, so nothing is validated."
        gap = f" {self.left_out} more border them and are used for neither." if self.left_out else ""
        return f"{self.validation} are kept for validation and {self.train} are for training, {self.how}.{gap}"


def assign_splits(project: Project) -> SplitSummary:
    """Give finished ground that has no split one. A split, once set, never changes.

    Ground that borders the validation set and cannot join it keeps no split: train on `patches(Split.TRAIN)` alone.
    """
    patches = project.ground.patches()
    for patch_id, windows in (blocks := plan_blocks(project, patches)).items():
        project.ground.cut(patch_id, windows)
    patches = without_repeats(project.ground.patches() if blocks else patches)
    if any(patch.split is None for patch in patches):
        survey = _Survey(project, patches)
        decided = survey.decisions()
        used = {survey.ground.methods[row].value for row, split in decided.items() if split == Split.VALIDATION}
        if decided:
            project.ground.set_splits(*survey.by_id(decided))
            if used:
                project.set_setting(METHODS_SETTING, sorted(used | set(project.setting(METHODS_SETTING, []))))
            patches = without_repeats(project.ground.patches())
    counts = Counter(patch.split for patch in patches)
    return SplitSummary(counts[Split.TRAIN], counts[Split.VALIDATION], counts[None], how_chosen(project))


def planned_patches(project: Project) -> list[Patch]:
    """All finished ground, cut and split as `assign_splits` would leave it. Writes nothing."""
    patches = with_blocks(project, project.ground.patches())
    if all(patch.split for patch in patches):
        return patches
    survey = _Survey(project, patches)
    photos, rectangles = survey.by_id(survey.decisions())
    return [replace(p, split=p.split or rectangles.get(p.id) or photos.get(p.image.id)) for p in patches]


def how_chosen(project: Project) -> str:
    methods = project.setting(METHODS_SETTING)
    return f"chosen {' and '.join(methods)}" if methods else "as imported"


def planned_validation(project: Project) -> set[int]:
    """The ids of the photos, finished or not, that are in the validation set or meant for it. Writes nothing."""
    survey = _Survey(project, with_blocks(project, project.ground.patches()))
    return {survey.views[row].image.id for row in survey.photo_rows if survey.plan[row]}


class _Survey:
    """Every photo and every finished rectangle, with the splits that they have."""

    def __init__(self, project: Project, patches: list[Patch]) -> None:
        done, known = {patch.image.id for patch in patches}, project.ground.splits()
        # A photo that was swept a screen at a time is still one photo.
        in_parts = {
            patch.image.id
            for patch in patches
            if not patch.is_whole and (is_orthomosaic(patch.image) or patch.split != known.get(patch.image.id))
        }
        parts = [patch for patch in patches if patch.image.id in in_parts]
        images, former = {image.id: image for image in project.images.all()}, project.ground.reopened_rectangles()
        photos = [image for image in images.values() if image.id not in in_parts and image.bounds.area]
        self.views = [View(patch.image, patch.window) for patch in parts] + [View(p, p.bounds) for p in photos]
        self.rectangles = {row: patch.id for row, patch in enumerate(parts)}
        self.photo_rows = range(len(parts), len(self.views))
        self.finished = np.array([view.image.id in done for view in self.views] + [False] * len(former), bool)
        self.views += [View(images[image_id], window) for image_id, window, _ in former]
        splits = [patch.split for patch in parts] + [known.get(photo.id) for photo in photos]
        splits += [split for *_, split in former]
        self.train = np.array([split == Split.TRAIN for split in splits], bool)
        self.validation = np.array([split == Split.VALIDATION for split in splits], bool)
        self.ground: SharedGround = shared_ground(self.views)
        self._by_sequence = self.ground.placed_by(Method.SEQUENCE)
        self._by_footprint = self.ground.placed_by(Method.FOOTPRINT)
        self._lots = np.array([zlib.crc32(f"{v.image.fingerprint}{v.window}".encode()) for v in self.views]) / 2**32

    @cached_property
    def plan(self) -> Mask:
        """The validation set as it would be if every photo were finished now."""
        return self.divide(np.ones(len(self.views), bool), preferred=lambda: self.validation)[1]

    def decisions(self) -> dict[int, Split]:
        """By row, a split for the finished views that have none and can be given one."""
        train, validation = self.divide(self.finished, preferred=lambda: self.plan)
        rows = np.flatnonzero((train | validation) & ~self.train & ~self.validation).tolist()
        return {row: Split.VALIDATION if validation[row] else Split.TRAIN for row in rows}

    def by_id(self, splits: dict[int, Split]) -> tuple[dict[int, Split], dict[int, Split]]:
        """Those of photos by image id, and those of rectangles by patch id."""
        return (
            {self.views[row].image.id: split for row, split in splits.items() if row not in self.rectangles},
            {self.rectangles[row]: split for row, split in splits.items() if row in self.rectangles},
        )

    def _near(self, views: Mask) -> Mask:
        """These views, and all that may show the same ground."""
        groups = self.ground.groups
        same_sequence = np.isin(groups, groups[views & self._by_sequence])
        return same_sequence | (self.ground.neighbours @ views)

    def divide(self, counted: Mask, preferred: Callable[[], Mask]) -> tuple[Mask, Mask]:
        """Training and validation, once the counted views that have no split have been given one."""
        validation, groups, total = self.validation.copy(), self.ground.groups, int(counted.sum())
        new = counted & ~self.train & ~validation
        wanted = min(round(SHARE * total), (validation & counted).sum() + math.ceil(new.sum() / 2))
        free = new & ~self._near(self.train) & (total >= FEWEST_TO_SPLIT)
        trainable = (new | self.train) & counted & ~self._near(validation)
        # Each turn takes the group that costs training least, so footprints make compact areas with short borders.
        while free.any() and (validation & counted).sum() < wanted:
            cost = np.where(self._by_footprint, self.ground.neighbours @ trainable.astype(np.int32), 1) + self._lots
            cheapest = np.argsort(np.where(free, cost - preferred() * len(groups), np.inf))[: 1 + total // VIEWS_A_STEP]
            together = self._by_footprint[cheapest].all()
            group = free & np.isin(groups, groups[cheapest if together else cheapest[:1]])
            free &= ~group
            left, grown = trainable & ~self._near(group), ((validation | group) & counted).sum()
            if grown <= LARGEST_SHARE * total and left.sum() > grown:
                validation, trainable = validation | group, left
        train = self.train | trainable
        # What borders validation but not training is better used there than nowhere.
        spare = new & ~train & ~validation & ~self._near(train)
        roomy = ((validation | spare) & counted).sum() <= LARGEST_SHARE * total
        return train, validation | (spare & (roomy | self._by_sequence))
