"""Joining sightings by position, where photos have too little texture to be registered."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from skysift.core.arrays import Floats, Ints
from skysift.core.progress import Progress
from skysift.geo.joining import Clusters, best_rows, means, unlikeness
from skysift.geo.placement import Basis
from skysift.geo.registration import Registration
from skysift.geo.sightings import Sightings

PATTERN_M, FEWEST_IN_PATTERN, MOST_TRIALS = 2.0, 3, 300
ALIGNED_LIMIT_M = 2.0
RASTER_LIMIT_M = 0.8
FOLLOWED = 0.75
"""The share of a pattern's shift that is kept. The rest holds a long chain of photos to its GPS."""


def _aligned(new_m: Floats, known_m: Floats, limits_m: Floats) -> Floats | None:
    """A photo's error moves all its objects alike, so their pattern can show it. None if too few fit one."""
    rows, columns = np.nonzero(cdist(new_m, known_m) < limits_m)
    if len(rows) < FEWEST_IN_PATTERN:
        return None
    tree, trials = KDTree(known_m), slice(None, None, len(rows) // MOST_TRIALS + 1)
    shifts_m = (known_m[columns] - new_m[rows])[trials]
    closeness = np.maximum(1 - (tree.query(new_m + shifts_m[:, None])[0] / PATTERN_M) ** 2, 0).sum(1)
    moved_m = new_m + shifts_m[np.argmax(closeness - 2 * (shifts_m**2).sum(1) / limits_m[rows, columns][trials] ** 2)]
    for _ in range(3):
        distances_m, partners = tree.query(moved_m)
        fitting = distances_m < PATTERN_M
        if len(set(partners[fitting].tolist())) < FEWEST_IN_PATTERN:
            return None
        points, targets = moved_m @ (1, 1j), known_m[partners[fitting]] @ (1, 1j)
        points, middle = points - points[fitting].mean(), targets.mean()
        # The constant keeps a tight bunch of objects from turning the whole photo.
        factor = (np.vdot(points[fitting], targets - middle) + 100) / (np.vdot(points[fitting], points[fitting]) + 100)
        points = points * factor + middle
        moved_m = np.column_stack([points.real, points.imag])
    return moved_m


def _assigned(costs: Floats) -> tuple[Ints, Ints]:
    """The cheapest one-to-one pairs, where leaving one unpaired costs 2."""
    rows, columns = linear_sum_assignment(np.minimum(costs, 2))
    paired = costs[rows, columns] < 2
    return rows[paired], columns[paired]


def join_by_position(clusters: Clusters, registration: Registration, sightings: Sightings, progress: Progress) -> None:
    """Take each group of photos in turn, and pair its objects one to one with those seen so far."""
    numbers, located = clusters.numbers(), sightings.located
    best, at_m = best_rows(numbers, sightings.weights), means(numbers, located.ground_m, sightings.weights)
    photos = [registration.photos[place] for place in sightings.places[best].tolist()]
    groups = np.where(np.isfinite(at_m[:, 0] + located.error_m[best]), [photo.group for photo in photos], -1)
    errors_m = np.where([photo.basis == Basis.RASTER for photo in photos], RASTER_LIMIT_M, located.error_m[best])
    has_view, known = np.array([photo.view is not None for photo in photos], bool), np.zeros(len(best), bool)
    for group in progress.track("Joining by position", np.unique(groups[groups >= 0]).tolist()):
        new, margin_m = np.flatnonzero(groups == group), 1.5 * errors_m[groups >= 0].max()
        old = np.flatnonzero(
            known & (at_m > at_m[new].min(0) - margin_m).all(1) & (at_m < at_m[new].max(0) + margin_m).all(1)
        )
        known[new] = True
        if not len(old):
            continue
        # Only the fringes of two large groups can meet.
        old = old[KDTree(at_m[new]).query(at_m[old])[0] < margin_m]
        new = new[KDTree(at_m[old]).query(at_m[new])[0] < margin_m]
        limits_m, new_m = np.hypot(errors_m[new, None], errors_m[old]), at_m[new]
        if has_view[new].all() and (moved_m := _aligned(new_m, at_m[old], limits_m)) is not None:
            at_m[new] += FOLLOWED * (moved_m - new_m)
            new_m, limits_m = moved_m, np.where(has_view[old], np.minimum(limits_m, ALIGNED_LIMIT_M), limits_m)
        apart = cdist(new_m, at_m[old]) / limits_m
        rows, columns = np.nonzero(apart < 1)
        costs = np.full(apart.shape, np.inf)
        costs[rows, columns] = apart[rows, columns] ** 2 + unlikeness(sightings, best[new[rows]], best[old[columns]])
        pairs = _assigned(costs)
        for mine, theirs in zip(new[pairs[0]].tolist(), old[pairs[1]].tolist(), strict=True):
            clusters.join(best[theirs], best[mine])
            # The better placed of the two stands for both from now on; between equals, the newer.
            known[theirs if errors_m[mine] < 2 * errors_m[theirs] else mine] = False
