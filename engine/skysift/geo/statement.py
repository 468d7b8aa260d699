"""A flight's count in words. The page, the command, every export and the report all say the same."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from skysift.core.wording import some
from skysift.geo import wording
from skysift.geo.counting import Count, FlightCount
from skysift.geo.placement import Basis
from skysift.store.classes import ObjectClass

COLUMNS = ("Class", "Objects", "Without those that may have moved", "Unreviewed", "Less sure")
SIDE_BY_SIDE = "Each flight is counted by itself. They may show the same objects, so do not add them up."
UNPLACED = {
    Basis.CAMERA: "only the camera's position, since the photos lack a height, a heading or a focal length",
    Basis.HORIZON: "no position, being too near the horizon",
    Basis.NO_CRS: "no position, since the coordinate system is unknown. Add the image again with its .prj file",
    Basis.NO_GPS: "no position, since the photos have no GPS",
}


@dataclass(frozen=True, slots=True)
class Tally:
    object_class: ObjectClass
    figures: tuple[int, int, int, int]
    """In the order of COLUMNS."""


@dataclass(frozen=True, slots=True)
class Statement:
    heading: str
    partial: bool
    answer: str
    basis: str
    tallies: list[Tally]
    ground: dict[str, str]
    """How much was reviewed, detected only, and not examined."""
    recall: str
    cautions: list[str]

    @property
    def sentences(self) -> list[str]:
        ground = "; ".join(f"{name.lower()}: {amount}" for name, amount in self.ground.items())
        return [f"{self.answer}.", self.basis, f"Area {ground}.", self.recall, *self.cautions]


def _ground(counted: FlightCount) -> dict[str, str]:
    coverage = counted.coverage
    unknown = coverage.photos_unplaced == len(counted.flight.images) and not counted.area
    several = len(counted.flight.images) > 1
    parts = {
        "Reviewed": (coverage.reviewed, coverage.photos_reviewed),
        "Detected only": (coverage.detected, coverage.photos_detected),
        "Not examined": (coverage.not_examined, coverage.photos_not_examined + coverage.photos_unreadable),
    }
    return {
        name: ("unknown" if unknown else wording.area(shape.area))
        + f" ({some(photos, 'photo')})" * (photos > 0 and several)
        for name, (shape, photos) in parts.items()
    }


def _recall(count: Count) -> str:
    if count.recall is None:
        return "How many objects the model misses is unknown until it has searched labelled validation photos."
    subject = f"The validation recall of {count.model.card.name} at score {count.threshold:g}"
    missed = f"it missed {1 - count.recall:.0%} of the objects labelled in the validation set"
    return f"{subject} is {count.recall:.0%}: {missed}. Objects that nobody labelled are not in that figure."


def _of_the_search(count: Count, counted: FlightCount, names: list[str], most: int | None) -> Iterator[str]:
    coverage, registration = counted.coverage, counted.registration
    if not count.with_suggestions and not coverage.complete and (coverage.detected.area or coverage.photos_detected):
        yield "Ground that is detected only has not been counted, since suggestions are left out."
    if counted.area:
        yield f"Limited to a chosen area of {wording.area(counted.area.area)}."
    if counted.left_out:
        yield f"Left out, having no position to test against the area: {some(counted.left_out, 'object')}."
    if coverage.photos_unreadable:
        yield f"Unreadable, and so gaps in the search: {wording.runs(sorted(registration.unreadable), names, most)}."
    if 0 < coverage.photos_unplaced < len(names):
        yield f"The areas leave out {some(coverage.photos_unplaced, 'photo')} of unknown ground."
    searched = count.with_suggestions and coverage.photos_detected
    for class_ids, words in (
        (coverage.late_class_ids, "Some ground was reviewed before these classes were added"),
        (count.unsought_class_ids if searched else (), "The model does not look for"),
    ):
        if class_ids:
            yield f"{words}: {', '.join(known.name for known in count.classes.values() if known.id in class_ids)}."


def _of_the_objects(counted: FlightCount, names: list[str], most: int | None) -> Iterator[str]:
    registration, objects = counted.registration, counted.objects
    for tag, places in registration.mended.items():
        yield f"Mended the wrong {tag} of {some(len(places), 'photo')}: {wording.runs(places, names, most)}."
    if registration.terrain_problem:
        yield f"The ground was taken as level. {registration.terrain_problem}"
    if less_sure := int(objects.less_sure.sum()):
        yield f"The count is less sure for {some(less_sure, 'object')} in photos that could not be registered."
    lost = sorted(
        registration.unreadable.intersection(counted.sightings.places.tolist()).difference(*registration.ties)
    )
    if lost and len(names) > 1:
        yield (
            f"Objects may be counted twice, since these photos cannot be read: {wording.runs(lost, names, most)}. "
            "Plug their drive back in, or find the moved folder."
        )
    bases = Counter(counted.sightings.located.basis[row] for row in objects.best.tolist())
    for basis, words in UNPLACED.items():
        if bases[basis]:
            yield f"{some(bases[basis], 'object has', 'objects have')} {words}."
    if counted.doubles:
        yield f"Not counted: {some(counted.doubles, 'extra box', 'extra boxes')} on objects that already have one."


def state(count: Count, counted: FlightCount, *, in_full: bool = False) -> Statement:
    """Long lists of photos are cut short unless wanted `in_full`."""
    objects, partial = counted.objects, not counted.coverage.complete or bool(counted.left_out)
    columns = np.column_stack(
        [np.ones(len(objects), bool), ~objects.may_have_moved, ~objects.reviewed, objects.less_sure]
    )
    tallies = [
        Tally(known, tuple(columns[objects.class_ids == known.id].sum(0).tolist()))
        for known in count.classes.values()
        if known.id in objects.class_ids
    ]
    total, standing, unreviewed, _ = columns.sum(0).tolist()
    answer = some(total, "object")
    if standing < total:
        answer += f", or {standing:,} without those that may have moved"
    basis = "Labels only: unreviewed suggestions are not counted."
    if count.with_suggestions:
        suggested = f"{unreviewed:,} from unreviewed suggestions that score {count.threshold:g} or more"
        basis = f"{total - unreviewed:,} labelled, and {suggested}."
    names, most = [image.path.name for image in counted.flight.images], None if in_full else wording.MOST_RUNS
    cautions = [*_of_the_search(count, counted, names, most), *_of_the_objects(counted, names, most)]
    if partial:
        cautions.insert(0, "The search is partial, so there may be more objects than this.")
    heading = "Partial count" if partial else "Count"
    return Statement(heading, partial, answer, basis, tallies, _ground(counted), _recall(count), cautions)


def as_text(count: Count) -> str:
    """Every flight's statement, for a terminal or a file's description."""
    blocks = [SIDE_BY_SIDE] if len(count.flights) > 1 else []
    for counted in count.flights:
        said = state(count, counted, in_full=True)
        lines = [f"{said.heading}: {counted.flight.name}"]
        if said.tallies:
            width = max(len(COLUMNS[0]), *(len(tally.object_class.name) for tally in said.tallies))
            for name, *figures in (COLUMNS, *((tally.object_class.name, *tally.figures) for tally in said.tallies)):
                cells = (f"{figure:>{len(title)}}" for figure, title in zip(figures, COLUMNS[1:], strict=True))
                lines.append(f"  {name:<{width}}  {'  '.join(cells)}")
        blocks.append("\n".join([*lines, *said.sentences]))
    return "\n\n".join(blocks) or "The project has no imagery to count in."
