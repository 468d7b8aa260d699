"""The objects of a flight: what each is, where, and how sure that is."""

from dataclasses import dataclass, fields

import numpy as np
import shapely

from skysift.core.arrays import Floats, Ints, Mask
from skysift.geo.coverage import Shape
from skysift.geo.joining import best_rows, means
from skysift.geo.registration import Registration
from skysift.geo.sightings import Sightings

REGISTERED_MARGIN_M = 0.7


@dataclass(frozen=True, slots=True, eq=False)
class Objects:
    """Parallel arrays. NaN means unknown."""

    numbers: Ints
    """What its sightings carry in `FlightCount.numbers`."""
    class_ids: Ints
    best: Ints
    """The row of its clearest sighting."""
    sightings: Ints
    missed_in: Ints
    """How many examined photos show its spot without it."""
    ground_m: Floats
    lonlat: Floats
    error_m: Floats
    size_m: Floats
    """The longer and the shorter side of its box."""
    reviewed: Mask
    """At least one sighting is a label. The others are unreviewed suggestions."""
    may_have_moved: Mask
    less_sure: Mask

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: Ints | Mask) -> Objects:
        return Objects(*(getattr(self, field.name)[index] for field in fields(self)))


def _extreme(numbers: Ints, values: Floats | Ints, count: int, pick: np.ufunc) -> Floats:
    found = np.full(count, np.nan)
    pick.at(found, numbers, values)
    return found


def _other_photos(
    registration: Registration, sightings: Sightings, numbers: Ints, best: Ints, examined: dict[int, Shape]
) -> tuple[Ints, Ints, Mask, Mask]:
    """Objects, examined photos that show their spot without them, whether clearly, and whether registered to it."""
    middles_m = sightings.in_group_m[best]
    points, known = shapely.points(np.nan_to_num(middles_m)), np.isfinite(middles_m[:, 0])
    places, shapes = np.array(list(examined), int), np.array(list(examined.values()), object)
    objects, hits = shapely.STRtree(shapes).query(np.where(known, points, None), "within")
    groups = np.array([photo.group for photo in registration.photos])
    on_earth = np.array([photo.view is not None for photo in registration.photos])
    own, other = sightings.places[best][objects], places[hits]
    registered = groups[own] == groups[other]
    seen = np.isin(objects * len(groups) + other, numbers * len(groups) + sightings.places)
    kept = ~seen & (registered | (on_earth[own] & on_earth[other]))
    objects, hits, other, registered = objects[kept], hits[kept], other[kept], registered[kept]
    margin_m = np.linalg.norm(sightings.radii_m[best], axis=(1, 2))[objects]
    margin_m += np.where(registered, REGISTERED_MARGIN_M, sightings.located.error_m[best][objects])
    edges = shapely.boundary(shapely.buffer(shapes, 0))
    return objects, other, shapely.distance(edges[hits], points[objects]) > margin_m, registered


def describe_objects(
    registration: Registration, sightings: Sightings, numbers: Ints, examined: dict[int, Shape]
) -> Objects:
    """`examined` holds, by place, the ground of each photo that is in the count, as it lies among its group."""
    weights, located, places = sightings.weights, sightings.located, sightings.places
    seen = np.bincount(numbers)
    count = len(seen)
    _, ballots = np.unique(np.column_stack([numbers, sightings.boxes.class_ids]), axis=0, return_inverse=True)
    class_ids = sightings.boxes.class_ids[best_rows(numbers, np.bincount(ballots, weights).astype(float)[ballots])]
    in_class = np.where(sightings.boxes.class_ids == class_ids[numbers], 1, 1e-3)
    best = best_rows(numbers, weights * in_class * np.where(np.isnan(located.size_m[:, 0]), 1e-3, 1))
    precision = np.where(sightings.is_cut, 0.02, 1) / np.nan_to_num(located.error_m, nan=1) ** 4
    ground_m = means(numbers, located.ground_m, precision)
    # Photos of one flight share their errors, so more sightings do not make the radius smaller than the best one's.
    reach_m = located.error_m + np.linalg.norm(located.ground_m - ground_m[numbers], axis=1)
    objects, other, clearly, registered = _other_photos(registration, sightings, numbers, best, examined)
    missed_in = np.bincount(objects[clearly], minlength=count)
    first, last = (_extreme(numbers, places, count, pick) for pick in (np.fmin, np.fmax))
    between = np.bincount(objects[clearly & (other > first[objects]) & (other < last[objects])], minlength=count)
    groups = np.array([photo.group for photo in registration.photos])
    unregistered = np.bincount(numbers, groups[places] != groups[places[best]][numbers], count) > 0
    unregistered |= np.bincount(objects[~registered], minlength=count) > 0
    adrift = np.isnan(located.size_m[best, 0]) & (len(set(groups.tolist())) > 1)
    adrift |= np.isnan(sightings.in_group_m[best, 0]) & (len(groups) > 1)
    return Objects(
        np.arange(count),
        class_ids,
        best,
        seen,
        missed_in,
        ground_m,
        registration.frame.to_lonlat(ground_m) if registration.frame else ground_m,
        _extreme(numbers, reach_m, count, np.fmin),
        means(numbers, -np.sort(-located.size_m, axis=1), precision),
        np.bincount(numbers, sightings.is_label, count) > 0,
        # A detector misses a standing object now and then. One that came or went is missed in a run of photos.
        (missed_in >= seen) | ((missed_in >= 2) & (between == 0)),
        unregistered | adrift,
    )
