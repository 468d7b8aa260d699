"""How far figures would move on other photos: the same groups are drawn again, with replacement, for every model."""

from collections.abc import Collection

import numpy as np
from scipy.special import ndtr, stdtrit

from skysift.core.arrays import Floats, Ints, Mask
from skysift.core.boxes import Boxes
from skysift.evaluation.evaluation import AT_THRESHOLD, Evaluation
from skysift.evaluation.matching import Matches
from skysift.evaluation.scoring import AVERAGES, EQUAL_PRECISION
from skysift.evaluation.shared_ground import Method, View, is_orthomosaic, shared_ground
from skysift.evaluation.truth import Truth

DRAWS, FEWEST_GROUPS, MOST_GROUPS = 1000, 5, 100
CURVE_STEPS, CUT_OFF_STEPS = 48, 400
MOSAIC_BLOCK_PX = 1024

Draws = dict[str, Floats]
"""For each figure, its value on the set as it is, then in each draw."""


class Bootstrap:
    """Curves are followed in steps, so that all draws come from one product of matrices."""

    def __init__(self, truth: Truth) -> None:
        self._truth, self._photo_groups = truth, _photo_groups(truth)
        self._images = np.array([patch.image.id if is_orthomosaic(patch.image) else 0 for patch in truth.patches])
        # Ground with no objects matters too, for its false alarms.
        middles = Boxes.of([patch.window.xyxy for patch in truth.patches])
        places = self._places(middles, np.arange(len(middles))), self._places(truth.objects, truth.patch_of)
        self._known = np.unique(np.concatenate(places))
        self._count = min(len(self._known), MOST_GROUPS)
        self._object_groups = self._groups(truth.objects, truth.patch_of)
        drawn = np.random.default_rng(0).multinomial(self._count, np.full(self._count, 1 / self._count), DRAWS)
        self._weights = np.vstack((np.ones(self._count), drawn)).astype(np.float32)

    def _places(self, boxes: Boxes, patch_of: Ints) -> Ints:
        """A photo's group, or a block of an orthomosaic."""
        block = (boxes.centres_px.clip(0) // MOSAIC_BLOCK_PX).astype(np.int64)
        image = self._images[patch_of]
        return np.where(image, image << 32 | block[:, 1] << 16 | block[:, 0], self._photo_groups[patch_of])

    def _groups(self, boxes: Boxes, patch_of: Ints) -> Ints:
        place = np.searchsorted(self._known, self._places(boxes, patch_of)).clip(max=len(self._known) - 1)
        return place * self._count // len(self._known)

    def groups_behind(self, figure: str, class_ids: Collection[int]) -> int:
        """How many groups hold the objects that a figure is about."""
        size = AVERAGES[figure][1] if figure in AVERAGES else 0
        kind = self._truth.hard_objects.get(figure.removesuffix(AT_THRESHOLD), self._truth.in_sizes[size])
        return len(np.unique(self._object_groups[kind & self._truth.of_classes(class_ids)]))

    def _sum(self, groups: Ints) -> Floats:
        return self._weights @ np.bincount(groups, minlength=self._count).astype(np.float32)

    def _running_sums(self, groups: Ints, steps: Ints, masks: Mask) -> Floats:
        """Steps x masks x draws: how many boxes each mask has down to each step."""
        length = int(steps.max(initial=0)) + 1
        cells = steps * self._count + groups
        counts = np.stack([np.bincount(cells[mask], minlength=length * self._count) for mask in masks])
        counts = counts.reshape(len(masks), length, -1).transpose(1, 0, 2).cumsum(0).astype(np.float32)
        return (counts.reshape(-1, self._count) @ self._weights.T).reshape(length, len(masks), -1)

    @np.errstate(invalid="ignore", divide="ignore")
    def draws(self, evaluation: Evaluation, class_ids: Collection[int]) -> Draws:
        ranked, counted = evaluation.ranked, self._truth.of_classes(class_ids)
        groups = self._groups(ranked.found, ranked.patch_of)
        present = np.unique(self._truth.objects.class_ids[counted]).tolist()
        tables = np.array([self._class_table(ranked, groups, class_id) for class_id in present])
        draws: Draws = {}
        for name, (kind, size, ious) in AVERAGES.items():
            cells = tables[:, kind, size, ious].mean(1)
            draws[name] = np.nansum(cells, 0) / np.isfinite(cells).sum(0)
        draws |= self._at_equal_precision(ranked, groups, class_ids) | self._at_threshold(evaluation, class_ids)
        return {name: 100 * values for name, values in draws.items()}

    def _class_table(self, matches: Matches, groups: Ints, class_id: int) -> Floats:
        """As scoring.class_table, with draws as a last axis."""
        rows, truth = matches.rows_of(class_id), self._truth
        sizes, ious = matches.hits.shape[:2]
        steps = _steps(matches.hits[0, 0, rows], CURVE_STEPS)
        hits, false_alarms = (
            self._running_sums(groups[rows], steps, masks[..., rows].reshape(sizes * ious, -1))
            for masks in (matches.hits, matches.false_alarms)
        )
        envelope, area = np.zeros_like(hits[0]), np.zeros_like(hits[0])
        for step in reversed(range(len(hits))):
            envelope = np.maximum(envelope, hits[step] / np.maximum(hits[step] + false_alarms[step], 1))
            area += envelope * (hits[step] - hits[step - 1] if step else hits[0])
        own = truth.objects.class_ids == class_id
        totals = np.array([self._sum(self._object_groups[own & size]) for size in truth.in_sizes])
        return np.stack((area, hits[-1])).reshape(2, sizes, ious, -1) / totals[:, None]

    def _at_equal_precision(self, matches: Matches, groups: Ints, class_ids: Collection[int]) -> Draws:
        rows, kinds = matches.ranking(class_ids), self._truth.hard_objects
        hit, counted = matches.hits[0, 0, rows], self._truth.of_classes(class_ids)
        masks = np.array([hit, ~hit, *(hit & kind[matches.object_of[rows].clip(0)] for kind in kinds.values())])
        hits, false_alarms, *found = self._running_sums(groups[rows], _steps(hit, CUT_OFF_STEPS), masks).swapaxes(0, 1)
        precise = hits / (hits + false_alarms) >= EQUAL_PRECISION
        return {
            name: (sums * precise).max(0) / self._sum(self._object_groups[kind & counted])
            for (name, kind), sums in zip(kinds.items(), found, strict=True)
        }

    def _at_threshold(self, evaluation: Evaluation, class_ids: Collection[int]) -> Draws:
        shown, counted, found = evaluation.shown, self._truth.of_classes(class_ids), evaluation.found
        wrong = evaluation.false_alarms & np.isin(shown.found.class_ids, list(class_ids))
        false_alarms = self._sum(self._groups(shown.found[wrong], shown.patch_of[wrong]))

        def among(objects: Mask) -> Floats:
            return self._sum(self._object_groups[objects & counted])

        hits, objects = among(found), among(counted)
        return {
            "precision": hits / (hits + false_alarms),
            "recall": hits / objects,
            "count_error": (hits + false_alarms) / objects - 1,
        } | {name + AT_THRESHOLD: among(found & kind) / among(kind) for name, kind in self._truth.hard_objects.items()}


def interval(difference: float, draws: Floats, groups: int) -> tuple[float, float] | None:
    """The 95% interval of a difference, or None where it rests on too few groups."""
    shifts = draws[1:] - draws[0]
    if groups < FEWEST_GROUPS or np.isfinite(shifts).mean() < 0.95:
        return None
    # Plain percentiles are too narrow with few groups: this is Hesterberg's expanded percentile interval.
    tail = ndtr(np.sqrt(groups / (groups - 1)) * stdtrit(groups - 1, 0.025))
    low, high = difference + np.nanquantile(shifts, (tail, 1 - tail))
    return float(low), float(high)


def _steps(hit: Mask, most: int) -> Ints:
    """For boxes in falling order of score, steps that each end with a hit and hold equally many."""
    places = np.flatnonzero(hit)
    ends = places[np.linspace(0, len(places) - 1, min(most, len(places))).round().astype(int)]
    return np.searchsorted(ends, np.arange(len(hit)))


def _photo_groups(truth: Truth) -> Ints:
    """Sequences and blocks as they are. Photos with footprints gather round one that they overlap."""
    ground = shared_ground([View(patch.image, patch.window) for patch in truth.patches], FEWEST_GROUPS)
    groups, free = ground.groups.copy(), ground.placed_by(Method.FOOTPRINT)
    for row in np.flatnonzero(free):
        if free[row]:
            near = ground.neighbours.indices[ground.neighbours.indptr[row] : ground.neighbours.indptr[row + 1]]
            groups[near[free[near]]], free[near] = groups[row], False
    return groups
