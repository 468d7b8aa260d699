"""Is the new model better on this imagery, and where?"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import compress

from skysift.core.errors import InputError
from skysift.core.progress import Progress
from skysift.evaluation.bootstrap import FEWEST_GROUPS, Bootstrap, interval
from skysift.evaluation.evaluation import Evaluation
from skysift.evaluation.predictions import missing_requests, predict, requests_for
from skysift.evaluation.provenance import Provenance, provenance_of
from skysift.evaluation.scoring import FEWEST_OBJECTS, Figures
from skysift.evaluation.truth import Truth
from skysift.evaluation.validation_set import how_chosen
from skysift.models.card import Model
from skysift.store.ground import Patch, Split
from skysift.store.project import Project

DECIDING = "mAP50"


class Outcome(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    UNCLEAR = "too little data to tell"


@dataclass(frozen=True, slots=True)
class Change:
    """In points, with its 95% interval where one can be had."""

    points: float
    interval: tuple[float, float] | None

    @property
    def sign(self) -> int:
        """1 or -1 where the whole interval, as it is shown, is on that side of zero, else 0."""
        low, high = self.interval or (0, 0)
        return (round(low, 1) > 0) - (round(high, 1) < 0)

    def __str__(self) -> str:
        return f"{self.points:+z.1f}" + (" ({:+z.1f} to {:+z.1f})".format(*self.interval) if self.interval else "")


@dataclass(frozen=True, slots=True, eq=False)
class Difference:
    """A model against the baseline, on the classes that both know."""

    baseline: Evaluation
    other: Evaluation
    class_ids: frozenset[int]
    objects: int
    groups: int
    figures: tuple[Figures, Figures]
    changes: dict[str, Change]

    @property
    def outcome(self) -> Outcome:
        sign = self.changes[DECIDING].sign if self.objects >= FEWEST_OBJECTS else 0
        return (Outcome.UNCLEAR, Outcome.BETTER, Outcome.WORSE)[sign]

    @property
    def verdict(self) -> str:
        new, old = self.other.model.card.name, self.baseline.model.card.name
        unclear = f"There is too little data to tell whether {new} is better than {old}"
        if not self.objects:
            own = [each.figures()[DECIDING] for each in (self.baseline, self.other)]
            if own.count(None) == 1:
                name, score = (new, own[1]) if own[0] is None else (old, own[0])
                return f"Only {name} knows any class of the validation objects. It scores {score:.1f} {DECIDING}."
            return f"{unclear}: no validation object is of a class that both know."
        change = self.changes[DECIDING]
        if self.objects < FEWEST_OBJECTS:
            return f"{unclear}: it takes {FEWEST_OBJECTS} validation objects, not {self.objects}."
        if not change.interval:
            return f"{unclear}: it takes {FEWEST_GROUPS} separate stretches of validation ground, not {self.groups}."
        start = unclear if self.outcome == Outcome.UNCLEAR else f"{new} is {self.outcome} than {old}"
        low, high = change.interval
        return f"{start}: {change.points:+z.1f} points of {DECIDING} (95% interval {low:+z.1f} to {high:+z.1f})."


@dataclass(frozen=True, slots=True, eq=False)
class Comparison:
    """The first model is the baseline, and `differences` sets each of the others against it."""

    truth: Truth
    class_names: dict[int, str]
    evaluations: list[Evaluation]
    provenance: list[Provenance]
    differences: list[Difference]
    skipped: list[str]
    """Validation images that could not be read."""
    how_chosen: str

    @property
    def shared_class_ids(self) -> frozenset[int]:
        return self.truth.class_ids.intersection(*(each.class_ids for each in self.evaluations))

    @property
    def verdict(self) -> str | None:
        return " ".join(difference.verdict for difference in self.differences) or None

    def names_with_objects(self, class_ids: frozenset[int]) -> list[str]:
        present = class_ids.intersection(self.truth.objects.class_ids.tolist())
        return [name for class_id, name in self.class_names.items() if class_id in present]


def validation_patches(project: Project) -> list[Patch]:
    if patches := project.ground.patches(Split.VALIDATION):
        return patches
    if project.ground.patches(Split.TRAIN):
        raise InputError(
            f"All finished ground in {project.name} is in training, so there is nothing to judge a model on. Finish "
            "more photos of other ground, or import labels as validation."
        )
    raise InputError(f"{project.name} has no finished photos to judge a model on. Label some and mark them done.")


def compare(project: Project, models: Sequence[Model], *, progress: Progress | None = None) -> Comparison:
    """Judge models on the validation set. They are run, in this process, only where no prediction is cached."""
    patches = validation_patches(project)
    if missing := missing_requests(project, models, patches):
        predict(missing, progress=progress)
    return compare_cached(project, models, patches, progress=progress)


def compare_cached(
    project: Project, models: Sequence[Model], patches: Sequence[Patch], *, progress: Progress | None = None
) -> Comparison:
    """Judge models on the patches for which all have a cached prediction."""
    progress = progress or Progress()
    cached = [[request.cached() for request in requests_for(project, model, patches)] for model in models]
    usable = [all(predictions) for predictions in zip(*cached, strict=True)]
    skipped = sorted({patch.image.name for patch, use in zip(patches, usable, strict=True) if not use})
    if not any(usable):
        raise InputError(f"No validation image can be read, {skipped[0]} for one. Is their drive connected?")
    truth = Truth(list(compress(patches, usable)))
    evaluations = []
    for model, predictions in progress.track("Scoring", list(zip(models, cached, strict=True))):
        class_map, found = project.classes.map_for(model.card), list(filter(None, compress(predictions, usable)))
        evaluations.append(Evaluation.of(model, project.threshold(model), class_map, truth, found))
    differences = []
    if others := evaluations[1:]:
        bootstrap = Bootstrap(truth)
        for other in progress.track("Finding intervals", others):
            differences.append(_difference(evaluations[0], other, bootstrap))
    names = {known.id: known.name for known in project.classes.all() if known.id in truth.class_ids}
    provenance = [provenance_of(project, model, truth) for model in models]
    return Comparison(truth, names, evaluations, provenance, differences, skipped, how_chosen(project))


def _difference(baseline: Evaluation, other: Evaluation, bootstrap: Bootstrap) -> Difference:
    shared = baseline.class_ids & other.class_ids
    objects, groups = int(baseline.ranked.truth.of_classes(shared).sum()), bootstrap.groups_behind(DECIDING, shared)
    before, after, changes = baseline.figures(shared), other.figures(shared), {}
    if objects:
        old_draws, new_draws = bootstrap.draws(baseline, shared), bootstrap.draws(other, shared)
        for name, old in before.items():
            if old is not None and (new := after[name]) is not None:
                draws, behind = new_draws[name] - old_draws[name], bootstrap.groups_behind(name, shared)
                changes[name] = Change(new - old, interval(new - old, draws, behind))
    return Difference(baseline, other, shared, objects, groups, (before, after), changes)
