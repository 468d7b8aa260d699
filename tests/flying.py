"""Surveys with known truth, in projects, for tests and benchmarks of counting."""

from dataclasses import replace

import numpy as np

from skysift.core.boxes import Boxes
from skysift.demo.survey import FRAME
from skysift.geo.counting import count_objects
from skysift.geo.flights import Flight, find_flights
from skysift.imagery.camera import Camera
from skysift.imagery.tagging import save_jpeg
from skysift.store.intake import add_imagery

NADIR = Camera(
    "Test", "2025-01-01T10:00:00", 50.0, 8.0, height_m=100, yaw_deg=0, pitch_deg=-90, roll_deg=0, focal_px=400
)


def add_labelled(project, survey, *, done=True):
    """Add a rendered survey with its true boxes as labels. Returns the images' ids."""
    ids = add_imagery(project, [survey.folder])
    car = (project.classes.named("car") and project.classes.named("car").id) or project.classes.add("car")
    with project.edit("Label"):
        for id_, photo in zip(ids, survey.photos, strict=True):
            project.labels.add(id_, Boxes.of(photo.boxes.xyxy, car))
        project.ground.mark_done(ids if done else [])
    return ids


def write_water(path, camera=NADIR, size=(400, 300)):
    """A photo with ripples that no other photo shares."""
    ripples = np.random.default_rng(list(path.name.encode())).integers(0, 12, (size[1], size[0], 1))
    path.parent.mkdir(parents=True, exist_ok=True)
    save_jpeg(path, (ripples + np.array([30, 80, 110])).astype(np.uint8), camera)
    return path


def flooded(survey, folder):
    """The same flight and boxes, over ground with no texture."""
    for photo in survey.photos:
        write_water(folder / photo.path.name, photo.view.camera, photo.view.bounds.size_at(1))
    return replace(survey, folder=folder)


def count_spoiled(project, spoil, min_score=None):
    """Count the first flight as if `spoil(place, camera)` gave other values for its photos' tags."""
    flight = find_flights(project)[0]
    images = [
        replace(image, camera=replace(image.camera, **spoil(place, image.camera)))
        for place, image in enumerate(flight.images)
    ]
    count = count_objects(project, min_score, flights=[Flight(flight.settings, images)])
    return count, count.flights[0]


def misses_m(survey, counted, flight=0):
    """How far each counted object is from the nearest true car."""
    truth_m = np.array([survey.cars_m[id_] for id_ in survey.car_ids(flight)])
    return np.linalg.norm(FRAME.to_metres(counted.objects.lonlat)[:, None] - truth_m, axis=2).min(1)
