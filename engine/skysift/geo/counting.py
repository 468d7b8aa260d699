"""How many, and where: every object of every flight, counted once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from skysift.core.arrays import Ints
from skysift.core.progress import Progress
from skysift.evaluation.recall import validation_recall
from skysift.geo.coverage import Coverage, Shape, examined, measure_coverage
from skysift.geo.doubles import settle_doubles
from skysift.geo.evidence import Evidence, gather_evidence
from skysift.geo.fallback import join_by_position
from skysift.geo.flights import Flight, find_flights
from skysift.geo.joining import as_the_operator_said, join_registered
from skysift.geo.objects import Objects, describe_objects
from skysift.geo.registration import Registration, register
from skysift.geo.sightings import Sightings, gather_sightings
from skysift.models.card import Model
from skysift.store.classes import ObjectClass
from skysift.store.project import Project
from skysift.store.remarks import Remark
from skysift.store.survey import SurveyEdits


@dataclass(frozen=True, slots=True, eq=False)
class FlightCount:
    registration: Registration
    sightings: Sightings
    numbers: Ints
    """For each sighting, its object's number."""
    objects: Objects
    """Class by class; only those inside the area, if there is one."""
    left_out: int
    """Objects with no position, which may or may not be inside the area."""
    doubles: int
    """Second boxes on one object, which are not counted."""
    coverage: Coverage
    area: Shape | None
    """In the flight's frame."""

    @property
    def flight(self) -> Flight:
        return self.registration.flight

    def rows_of(self, index: int) -> Ints:
        """The sightings of the object at this index."""
        return np.flatnonzero(self.numbers == self.objects.numbers[index])


@dataclass(frozen=True, slots=True, eq=False)
class Count:
    """Flights stand side by side. Two may show the same objects, so there is no total."""

    project_name: str
    flights: list[FlightCount]
    classes: dict[int, ObjectClass]
    model: Model
    threshold: float
    with_suggestions: bool
    recall: float | None
    """Of the model at that threshold, on the project's validation set."""
    unsought_class_ids: frozenset[int]
    """The project's classes that the model never suggests."""
    notes: list[Remark]


def _area_in(registration: Registration, area: Shape | None) -> Shape | None:
    if not (area and registration.frame):
        return None
    return shapely.make_valid(shapely.transform(area, registration.frame.to_metres), method="structure")


def count_flight(registration: Registration, evidence: Evidence, area: Shape | None, progress: Progress) -> FlightCount:
    sightings = gather_sightings(registration, evidence)
    clusters = join_registered(registration, sightings, progress)
    join_by_position(clusters, registration, sightings, progress)
    numbers = as_the_operator_said(clusters.numbers(), sightings)
    numbers, doubles = settle_doubles(registration, sightings, numbers, evidence.families)
    on_earth, counted = {}, {}
    for place, photo in enumerate(registration.photos):
        if photo.view:
            on_earth[place] = examined(photo, photo.view, evidence)
        if photo.in_group:
            same = photo.in_group is photo.view
            reviewed, searched = on_earth[place] if same else examined(photo, photo.in_group, evidence)
            counted[place] = searched if evidence.with_suggestions and not searched.is_empty else reviewed
    objects, left_out = describe_objects(registration, sightings, numbers, counted)[~doubles], 0
    objects = objects[np.lexsort((objects.may_have_moved, objects.class_ids))]
    if area_m := _area_in(registration, area):
        left_out = int(np.isnan(objects.ground_m[:, 0]).sum())
        objects = objects[shapely.intersects_xy(area_m, *objects.ground_m.T)]
    elif area:
        objects, left_out = objects[np.zeros(len(objects), bool)], len(objects)
    coverage = measure_coverage(registration, evidence, on_earth, area_m)
    return FlightCount(registration, sightings, numbers, objects, left_out, int(doubles.sum()), coverage, area_m)


def count_objects(
    project: Project,
    min_score: float | None = None,
    *,
    model: Model | None = None,
    flights: Sequence[Flight] | None = None,
    area: Shape | None = None,
    progress: Progress | None = None,
) -> Count:
    """Count the labels and, with `min_score`, the model's undecided suggestions too. It never runs the model.

    `area` is in longitude and latitude, and stands in for the project's own.
    """
    progress, model, edits = progress or Progress(), model or project.default_model, SurveyEdits(project.database)
    registrations = [
        register(project, flight, progress=progress)
        for flight in (find_flights(project) if flights is None else flights)
    ]
    if not area and (stored := edits.area()):
        area = shapely.geometry.shape(stored)
    evidence, threshold = (
        gather_evidence(project, model, min_score),
        project.threshold(model) if min_score is None else min_score,
    )
    classes = {known.id: known for known in project.classes.all()}
    return Count(
        project.name,
        [count_flight(registration, evidence, area, progress) for registration in registrations],
        classes,
        model,
        threshold,
        min_score is not None,
        validation_recall(project, model, threshold),
        frozenset(classes) - set(project.classes.map_for(model.card).tolist()),
        edits.notes(),
    )


def sighting_groups(
    project: Project, model: Model, min_score: float, progress: Progress | None = None
) -> tuple[Ints, Ints]:
    """The ids of undecided suggestions, and a number that the sightings of one object share.

    Sightings of an object that is less sure, or that may have moved, keep numbers of their own.
    """
    progress, ids, groups, first = progress or Progress(), [np.empty(0, int)], [np.empty(0, int)], 0
    registrations = [register(project, flight, progress=progress) for flight in find_flights(project)]
    evidence = gather_evidence(project, model, min_score)
    for registration in registrations:
        counted = count_flight(registration, evidence, None, progress)
        numbers, pending = counted.numbers, ~counted.sightings.is_label
        objects = counted.objects
        doubtful = ~np.isin(numbers, objects.numbers[~(objects.less_sure | objects.may_have_moved)])
        ids.append(counted.sightings.boxes.ids[pending])
        groups.append(first + np.where(doubtful, len(numbers) + np.arange(len(numbers)), numbers)[pending])
        first += 2 * len(numbers)
    return np.concatenate(ids), np.concatenate(groups)
