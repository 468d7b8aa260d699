"""The operator's word on objects. It is tied to boxes' places in photos, so it outlasts detecting again."""

import numpy as np

from skysift.core.arrays import Ints
from skysift.core.errors import InputError
from skysift.geo.counting import FlightCount
from skysift.geo.sightings import Sightings
from skysift.store.project import Project
from skysift.store.survey import SurveyEdits


def _identify(project: Project, sightings: Sightings, rows: Ints, absorbed: Ints) -> None:
    boxes = sightings.image_ids[rows], sightings.boxes.xyxy[rows]
    SurveyEdits(project.database).identify(*boxes, sightings.identity_ids[rows], absorbed)


def accept_objects(project: Project, counted: FlightCount, indices: list[int]) -> None:
    """Make every suggested sighting of these objects a label, of its object's class."""
    sightings = counted.sightings
    with project.edit("Accept objects"):
        for index in indices:
            rows = counted.rows_of(index)
            suggested = sightings.boxes.ids[rows[~sightings.is_label[rows]]]
            project.suggestions.accept(suggested, int(counted.objects.class_ids[index]))


def reject_objects(project: Project, counted: FlightCount, indices: list[int]) -> None:
    """Reject or delete every sighting of these objects."""
    rows = np.concatenate([counted.rows_of(index) for index in indices])
    ids, is_label = counted.sightings.boxes.ids[rows], counted.sightings.is_label[rows]
    with project.edit("Reject objects"):
        project.suggestions.reject(ids[~is_label])
        project.labels.delete(ids[is_label])


def join_objects(project: Project, counted: FlightCount, indices: list[int]) -> None:
    """Make the objects at these indices one."""
    rows, sightings = np.concatenate([counted.rows_of(index) for index in indices]), counted.sightings
    places, repeats = np.unique(sightings.places[rows], return_counts=True)
    if repeats.max() > 1:
        name = counted.flight.images[places[repeats.argmax()]].name
        raise InputError(f"These are separate boxes in {name}, so they cannot be one object. If they are, delete one.")
    with project.edit("Join objects"):
        _identify(project, sightings, rows, sightings.identities[rows])


def split_object(project: Project, counted: FlightCount, index: int, rows: Ints) -> None:
    """Make some of an object's sightings an object of their own."""
    rest = np.setdiff1d(counted.rows_of(index), rows)
    if not len(rows) or not len(rest):
        raise InputError("Select the sightings that show another object, and leave at least one.")
    with project.edit("Split object"):
        for part in (rest, rows):
            _identify(project, counted.sightings, part, np.empty(0, int))
