"""The operator's splits and joins. They are tied to boxes' places in photos, so they outlast detecting again."""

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
