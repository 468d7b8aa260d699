"""Joining sightings by position, where photos have too little texture to be registered."""

import numpy as np
import shapely
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree

from skysift.core.arrays import Floats, Ints
from skysift.core.progress import Progress
from skysift.geo.coverage import footprint
from skysift.geo.joining import Clusters, best_rows, means, unlikeness
from skysift.geo.layout import Points
from skysift.geo.patterns import as_rows, best_motion, line_up
from skysift.geo.placement import Basis
from skysift.geo.registration import Registration
from skysift.geo.sightings import Sightings

LINED_UP_LIMIT_M, RASTER_LIMIT_M = 2.2, 0.8


def _near(points: Points, rows: Ints, others: Ints, margin_m: float) -> Ints:
    return rows[
        KDTree(as_rows(points[others])).query(as_rows(points[rows]), distance_upper_bound=margin_m)[0] < margin_m
    ]


def _paired(sightings: Sightings, new_rows: Ints, old_rows: Ints, apart: Floats) -> list[tuple[int, int]]:
    """The cheapest one-to-one pairs, where `apart` is in units of the farthest that is believed."""
    rows, columns = np.nonzero(apart < 1)
    costs = np.full(apart.shape, np.inf)
    costs[rows, columns] = apart[rows, columns] ** 2 + unlikeness(sightings, new_rows[rows], old_rows[columns])
    return [pair for pair in zip(*linear_sum_assignment(np.minimum(costs, 2)), strict=True) if costs[pair] < 2]


def join_by_position(clusters: Clusters, registration: Registration, sightings: Sightings, progress: Progress) -> None:
    """Take each group of photos in turn, and pair its objects one to one with those seen so far."""
    numbers, located = clusters.numbers(), sightings.located
    best, tagged = best_rows(numbers, sightings.weights), means(numbers, located.ground_m, sightings.weights) @ (1, 1j)
    photos = [registration.photos[place] for place in sightings.places[best].tolist()]
    groups = np.where(np.isfinite(tagged + located.error_m[best]), [photo.group for photo in photos], -1)
    errors_m = np.where([photo.basis == Basis.RASTER for photo in photos], RASTER_LIMIT_M, located.error_m[best])
    from_photo = np.array([photo.basis in (Basis.TAGS, Basis.REGISTERED) for photo in photos], bool)
    doubt = errors_m * np.where(sightings.is_cut[best], 3, 1)
    at, known, taken = tagged.copy(), np.zeros(len(best), bool), np.zeros(len(best), bool)
    for group in progress.track("Joining by position", np.unique(groups[groups >= 0]).tolist()):
        members, margin_m = np.flatnonzero(groups == group), 2 * errors_m[groups >= 0].max()
        # Only the fringes of two large groups can meet.
        old = _near(at, np.flatnonzero(known), members, margin_m)
        known[members] = taken[members] = True
        if not len(old):
            continue
        new = _near(at, members, old, margin_m)
        limits_m = np.hypot(errors_m[new, None], errors_m[old])
        if from_photo[new].all() and from_photo[old].all():
            ground = shapely.union_all(
                [footprint(photo, photo.view) for photo in {photos[i] for i in new} if photo.view]
            )
            if motion := line_up(at[new], at[old], limits_m, ground):
                at[members], limits_m = at[members] * motion[0] + motion[1], np.minimum(limits_m, LINED_UP_LIMIT_M)
        for row, column in _paired(sightings, best[new], best[old], np.abs(at[new, None] - at[old]) / limits_m):
            mine, theirs = new[row], old[column]
            clusters.join(best[theirs], best[mine])
            # The better placed of the two stands for both from now on; between equals, the newer.
            known[theirs if doubt[mine] < 2 * doubt[theirs] else mine] = False
        # Otherwise the error of the first photo would carry the whole chain away from its GPS.
        factor, shift = best_motion(at[taken], tagged[taken])
        at[taken] = at[taken] * factor + shift
