"""Joining the sightings of one object, where photos are registered to each other."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from skysift.core.arrays import Floats, Ints
from skysift.core.progress import Progress
from skysift.geo.registration import Registration
from skysift.geo.sightings import Sightings
from skysift.geo.views import PhotoView

CANDIDATES, NEAREST_TIES = 4, 5
OBJECT_HEIGHT_M = 1.2
"""Of the middle of a box above the ground, which shifts it between two viewpoints."""
UNTIED_SLACK_M = 0.7
OTHER_CLASS_COST = 0.6
LARGEST_SIZE_RATIO = {True: 3.0, False: 1.9}
"""Between two sightings of one object, by whether they were given the same class."""


class Clusters:
    """Sets of sightings that refuse to hold two from one photo."""

    def __init__(self, places: Ints) -> None:
        self._parents, self._places = list(range(len(places))), [{place} for place in places.tolist()]

    def _root(self, row: int) -> int:
        while (parent := self._parents[row]) != row:
            self._parents[row] = self._parents[parent]
            row = parent
        return row

    def join(self, a: int, b: int) -> None:
        a, b = self._root(a), self._root(b)
        if self._places[a].isdisjoint(self._places[b]):
            self._places[a] |= self._places[b]
            self._parents[b] = a

    def join_cheapest(self, a: Ints, b: Ints, costs: Floats) -> None:
        order = np.argsort(costs, kind="stable")[: np.isfinite(costs).sum()]
        for first, second in zip(a[order].tolist(), b[order].tolist(), strict=True):
            self.join(first, second)

    def numbers(self) -> Ints:
        """For each sighting, its set, counting from 0."""
        return np.unique(np.array([self._root(row) for row in range(len(self._parents))], int), return_inverse=True)[1]


def best_rows(numbers: Ints, weights: Floats) -> Ints:
    """For each number, the row with the most weight."""
    order = np.lexsort((-weights, numbers))
    return order[np.flatnonzero(np.diff(numbers[order], prepend=-1))]


def means(numbers: Ints, values: Floats, weights: Floats) -> Floats:
    """For each number, the weighted mean of its finite rows."""
    weights = np.where(np.isfinite(values).all(1), weights, 0)
    sums = np.stack([np.bincount(numbers, column * weights) for column in np.nan_to_num(values).T], 1)
    total = np.bincount(numbers, weights)[:, None]
    return sums / np.where(total > 0, total, np.nan)


def unlikeness(sightings: Sightings, a: Ints, b: Ints) -> Floats:
    """A cost for differing in class and size. Infinite where two boxes cannot show one object."""
    size_a, size_b = (np.linalg.norm(sightings.radii_m[rows], axis=(-2, -1)) for rows in (a, b))
    same_class = sightings.boxes.class_ids[a] == sightings.boxes.class_ids[b]
    ratio = np.nan_to_num(np.maximum(size_a, size_b) / np.minimum(size_a, size_b), nan=1)
    smaller_is_cut = np.where(size_a < size_b, sightings.is_cut[a], sightings.is_cut[b])
    ratio = np.where(smaller_is_cut, np.sqrt(ratio), ratio)
    possible = ratio < np.where(same_class, LARGEST_SIZE_RATIO[True], LARGEST_SIZE_RATIO[False])
    return np.where(possible, np.log(ratio) + OTHER_CLASS_COST * ~same_class, np.inf)


def _costs(sightings: Sightings, a: Ints, b: Ints, apart_m: Floats, lean_m: Floats, slack_m: Floats) -> Floats:
    """Two sightings may be one object if the middle of one lies well inside the other, allowing for some lean."""
    along = np.clip((apart_m * lean_m).sum(1) / np.maximum((lean_m**2).sum(1), 1e-9), -1, 1)
    rest_m = apart_m - along[:, None] * lean_m
    distance_m = np.maximum(np.linalg.norm(rest_m, axis=1), 1e-9)
    direction = (rest_m / distance_m[:, None])[..., None]
    radius_m = np.maximum(*(np.linalg.norm(sightings.radii_m[rows] @ direction, axis=(1, 2)) for rows in (a, b)))
    limit_m = slack_m + radius_m * np.where(sightings.is_cut[a] | sightings.is_cut[b], 1, 0.7)
    nearness = np.linalg.norm(apart_m, axis=1) / (slack_m + np.linalg.norm(sightings.radii_m[a], axis=(1, 2)) / 2)
    return np.where(distance_m < limit_m, nearness + unlikeness(sightings, a, b), np.inf)


def _across_ties(registration: Registration, sightings: Sightings, progress: Progress) -> Iterator[Floats]:
    """Rows of two sightings, the step between them, the lean and the slack."""
    starts = np.searchsorted(sightings.places, np.arange(len(registration.photos) + 1))

    @cache
    def seen_in(place: int) -> tuple[Ints, KDTree]:
        rows = np.arange(starts[place], starts[place + 1])
        rows = rows[np.isfinite(sightings.in_group_m[rows, 0])]
        return rows, KDTree(sightings.in_group_m[rows])

    for (a, b), ties in progress.track("Joining sightings", registration.ties.items()):
        (rows_a, _), (rows_b, tree) = seen_in(a), seen_in(b)
        view_a, view_b = registration.photos[a].in_group, registration.photos[b].in_group
        if not (len(rows_a) and len(rows_b) and isinstance(view_a, PhotoView) and isinstance(view_b, PhotoView)):
            continue
        tied_m = view_a.to_ground(ties[:, :2])
        steps_m = view_b.to_ground(ties[:, 2:]) - tied_m
        usable = np.isfinite(steps_m[:, 0])
        if usable.sum() <= NEAREST_TIES:
            continue
        # The ties beside a box share its ground's height and its part of the lens, so they cancel both errors.
        beside = cdist(sightings.in_group_m[rows_a], tied_m[usable]).argpartition(NEAREST_TIES)[:, :NEAREST_TIES]
        expected_m = sightings.in_group_m[rows_a] + np.sort(steps_m[usable][beside], axis=1)[:, NEAREST_TIES // 2]
        count = min(CANDIDATES, len(rows_b))
        partners = rows_b[tree.query(expected_m, count)[1].ravel()]
        apart_m = sightings.in_group_m[partners] - np.repeat(expected_m, count, axis=0)
        height_m = (view_a.height_m + view_b.height_m) / 2
        lean_m = (view_b.position_m - view_a.position_m) * OBJECT_HEIGHT_M / height_m
        shared = np.broadcast_to((*lean_m, 0.005 * height_m), (len(partners), 3))
        yield np.column_stack([np.repeat(rows_a, count), partners, apart_m, shared])


def join_registered(registration: Registration, sightings: Sightings, progress: Progress) -> Clusters:
    clusters = Clusters(sightings.places)
    found = np.concatenate([np.empty((0, 7)), *_across_ties(registration, sightings, progress)])
    a, b = found[:, :2].astype(int).T
    clusters.join_cheapest(a, b, _costs(sightings, a, b, found[:, 2:4], found[:, 4:6], found[:, 6]))
    # Photos of one group may overlap without having been compared. Their poses alone place them nearly as well.
    numbers, groups = clusters.numbers(), np.array([photo.group for photo in registration.photos])
    best, middles_m = best_rows(numbers, sightings.weights), means(numbers, sightings.in_group_m, sightings.weights)
    group = groups[sightings.places[best]]
    usable = np.isfinite(middles_m[:, 0]) & (np.bincount(groups)[group] > 1)
    best, points_m = best[usable], np.column_stack([middles_m, group * 1e7])[usable]
    if len(best) > 1:
        count = min(2 * CANDIDATES, len(best))
        distances_m, near = KDTree(points_m).query(points_m, count)
        a, b = (rows[distances_m.ravel() < 1e6] for rows in (np.repeat(np.arange(len(best)), count), near.ravel()))
        apart_m, slack_m = (points_m[b] - points_m[a])[:, :2], np.full(len(a), UNTIED_SLACK_M)
        clusters.join_cheapest(best[a], best[b], _costs(sightings, best[a], best[b], apart_m, 0 * apart_m, slack_m))
    return clusters


def as_the_operator_said(numbers: Ints, sightings: Sightings) -> Ints:
    """Regroup by the operator's splits and joins. Other sightings follow most of those that they were joined to."""
    said = np.flatnonzero(sightings.identities)
    votes, occupied = defaultdict[int, Counter[int]](Counter), set[tuple[int, int]]()
    for row in said.tolist():
        votes[numbers[row]][sightings.identities[row]] += 1
        occupied.add((sightings.identities[row], sightings.places[row]))
    final = np.where(sightings.identities > 0, -sightings.identities, numbers)
    for row in np.flatnonzero(np.isin(numbers, list(votes)) & (sightings.identities == 0)).tolist():
        identity = votes[numbers[row]].most_common(1)[0][0]
        if (identity, sightings.places[row]) not in occupied:
            occupied.add((identity, sightings.places[row]))
            final[row] = -identity
    return np.unique(final, return_inverse=True)[1]
