"""Which photos make one flight of one sensor."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
from scipy.spatial import KDTree

from skysift.core.errors import InputError, UnreadableImageError
from skysift.geo.frame import Frame
from skysift.imagery.reader import open_image
from skysift.imagery.tags import read_camera
from skysift.store.images import ImageRecord
from skysift.store.project import Project
from skysift.store.survey import FlightSettings, SurveyEdits

PAUSE_IN_INTERVALS, LANDING_PAUSE_S = 30, (120, 300)
"""A flight ends at a pause of so many of its usual intervals, kept within these bounds."""
BATTERY_CHANGE_S, RESUMES_WITHIN_STEPS, MOST_RETRACED = 900, 3, 1 / 3


@dataclass(frozen=True, slots=True, eq=False)
class Flight:
    settings: FlightSettings
    images: list[ImageRecord]
    """In the order in which they were taken."""

    @property
    def name(self) -> str:
        return self.settings.name

    @property
    def image_ids(self) -> list[int]:
        return [image.id for image in self.images]


def _with_header(image: ImageRecord) -> ImageRecord:
    """A photo that is cut short still says where it was taken, and so where the gap is."""
    if image.problem and not image.bounds.area:
        with suppress(UnreadableImageError), open_image(image.path) as reader:
            return replace(image, bounds=reader.bounds, camera=read_camera(image.path, *reader.bounds.size_at(1)))
    return image


def _lens(image: ImageRecord) -> tuple[float, int]:
    """The shape of the frame, and its angle of view in coarse steps."""
    short_px, long_px = sorted(image.bounds.size_at(1))
    return round(long_px / short_px, 2), round(4 * math.log2((image.camera.focal_px or long_px) / long_px))


def _resumes(before: Sequence[ImageRecord], after: Sequence[ImageRecord]) -> bool:
    """Whether photos go on from where the others broke off, and over new ground, as after a change of battery."""
    lonlat = np.array([(image.camera.longitude, image.camera.latitude) for image in (*before, *after)], float)
    known = np.isfinite(lonlat).all(1)
    if (count := known[: len(before)].sum()) < 2 or count == known.sum():
        return False
    old_m, new_m = np.split(Frame(*lonlat[known][0]).to_metres(lonlat[known]), [count])
    step_m = np.median(np.linalg.norm(np.diff(old_m, axis=0), axis=1))
    retraced = np.mean(KDTree(old_m).query(new_m)[0] < 0.75 * step_m)
    return bool(np.linalg.norm(new_m[0] - old_m[-1]) < RESUMES_WITHIN_STEPS * step_m and retraced < MOST_RETRACED)


def _starts(images: Sequence[ImageRecord], times_s: Sequence[float]) -> list[int]:
    """The places, among one camera's photos in order of time, at which flights start."""
    pauses_s, starts = np.diff(times_s, prepend=times_s[0]), [0]
    landings = np.flatnonzero(pauses_s > np.clip(PAUSE_IN_INTERVALS * np.median(pauses_s), *LANDING_PAUSE_S)).tolist()
    for start, end in itertools.pairwise([*landings, len(images)]):
        if pauses_s[start] > BATTERY_CHANGE_S or not _resumes(images[starts[-1] : start], images[start:end]):
            starts.append(start)
    return starts


def _by_clock(images: Sequence[ImageRecord]) -> dict[int, object]:
    """A flight's key for each photo with a capture time: a pause, or another camera or sensor, starts a new one."""
    keys, cameras = dict[int, object](), defaultdict[object, list[tuple[float, ImageRecord]]](list)
    for image in images:
        if (camera := image.camera).captured_at:
            time_s = (datetime.fromisoformat(camera.captured_at).replace(tzinfo=None) - datetime.min).total_seconds()
            cameras[camera.name, camera.serial, camera.sensor].append((time_s, image))
    for shots in cameras.values():
        shots.sort(key=lambda shot: shot[0])
        starts = _starts([image for _, image in shots], [time_s for time_s, _ in shots])
        landings = np.searchsorted(starts, np.arange(len(shots)), "right")
        # Sensors that do not name themselves still show, by firing together.
        together = sum(a[0] == b[0] and _lens(a[1]) != _lens(b[1]) for a, b in itertools.pairwise(shots))
        for (_, image), landing in zip(shots, landings.tolist(), strict=True):
            keys[image.id] = shots[0][1].id, landing, together > len(shots) / 3 and _lens(image)
    return keys


def _adopt_strays(run: Sequence[ImageRecord], keys: dict[int, object]) -> None:
    """Photos of one folder and sensor, by name. One with a lost or wrong clock goes with those beside it."""
    sizes = Counter(keys.values())
    for before, image, after in zip(run, run[1:], run[2:], strict=False):
        same_camera = image.camera.name in (None, before.camera.name)
        alone = sizes[keys.get(image.id)] == 1
        if same_camera and alone and before.id in keys and keys[before.id] == keys.get(after.id):
            keys[image.id] = keys[before.id]
    for order in (run, run[::-1]):
        for beside, image in itertools.pairwise(order):
            if image.id not in keys and beside.id in keys and image.camera.name in (None, beside.camera.name):
                keys[image.id] = keys[beside.id]


def _found(images: Sequence[ImageRecord]) -> list[list[ImageRecord]]:
    photos = sorted((image for image in images if not image.camera.transform), key=lambda image: str(image.path))
    keys, runs = _by_clock(photos), defaultdict[object, list[ImageRecord]](list)
    for image in photos:
        runs[image.path.parent, image.camera.sensor].append(image)
    for run in runs.values():
        _adopt_strays(run, keys)
    groups = defaultdict[object, list[ImageRecord]](list)
    for image in photos:
        groups[keys.get(image.id, (image.path.parent, image.camera.name, image.camera.sensor))].append(image)
    return [*map(_in_order, groups.values()), *([image] for image in images if image.camera.transform)]


def _in_order(images: list[ImageRecord]) -> list[ImageRecord]:
    by_name = sorted(images, key=lambda image: str(image.path))
    times, latest = dict[int, str](), ""
    for image in by_name:
        times[image.id] = latest = image.camera.captured_at or latest
    return sorted(by_name, key=lambda image: times[image.id])


def _name(images: Sequence[ImageRecord]) -> str:
    first = next((image for image in images if image.camera.captured_at), images[0])
    if first.camera.transform:
        return first.path.name
    when = (first.camera.captured_at or "")[:16].replace("T", " ") or first.path.parent.name
    return ", ".join(filter(None, (when, first.camera.name, first.camera.sensor)))


def find_flights(project: Project) -> list[Flight]:
    """Every image is in exactly one. An orthomosaic is a flight of its own."""
    settings, chosen = SurveyEdits(project.database).flights()
    flights, edited = list[Flight](), defaultdict[int, list[ImageRecord]](list)
    for group in _found([_with_header(image) for image in project.images.all()]):
        flight_id = next((chosen[image.id] for image in group if image.id in chosen), None)
        if flight_id is None:
            flights.append(Flight(FlightSettings(_name(group)), group))
            continue
        for image in group:  # photos added since the edit go with the one before them
            flight_id = chosen.get(image.id, flight_id)
            edited[flight_id].append(image)
    flights += [Flight(settings[id_], _in_order(images)) for id_, images in edited.items()]
    flights.sort(key=lambda flight: (flight.images[0].camera.captured_at or "9", flight.images[0].id))
    uses = defaultdict[str, int](int)
    for place, flight in enumerate(flights):
        uses[flight.name] += 1
        if uses[flight.name] > 1:
            flights[place] = Flight(
                replace(flight.settings, name=f"{flight.name} ({uses[flight.name]})"), flight.images
            )
    return flights


def edit_flight(project: Project, flight: Flight, settings: FlightSettings) -> None:
    if not settings.name.strip():
        raise InputError("A flight needs a name.")
    if settings.height_m is not None and not 0 < settings.height_m < 20_000:
        raise InputError("A flight's height is in metres above the ground, and more than 0.")
    SurveyEdits(project.database).save_flight(settings, flight.image_ids)


def split_flight(project: Project, flight: Flight, image_id: int) -> None:
    """Start a new flight at this photo."""
    place, edits = flight.image_ids.index(image_id), SurveyEdits(project.database)
    if place == 0:
        raise InputError("The flight already starts at that photo.")
    with project.edit("Split flight"):
        edits.save_flight(flight.settings, flight.image_ids[:place])
        edits.save_flight(replace(flight.settings, name=_name(flight.images[place:])), flight.image_ids[place:])


def merge_flights(project: Project, flights: Sequence[Flight]) -> None:
    """Count these as one, under the first one's name and settings."""
    with project.edit("Merge flights"):
        ids = [id_ for flight in flights for id_ in flight.image_ids]
        SurveyEdits(project.database).save_flight(flights[0].settings, ids)
