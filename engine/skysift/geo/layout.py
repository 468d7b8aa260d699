"""A first layout of tied photos, which needs no tag to be right.

Ground points are complex numbers, east + i north. A photo's own points are those that it would see from a height of 1
with a heading of 0, and it lies on the ground by one multiplication and one shift.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, connected_components, minimum_spanning_tree
from scipy.sparse.linalg import spsolve

from skysift.core.arrays import Floats, Ints
from skysift.geo.poses import STRAIGHT_DOWN, Poses, Tags, turned, wrapped
from skysift.geo.ties import Ties

Points = NDArray[np.complexfloating[Any, Any]]
ASSUMED_HEIGHT_M, HIGHEST_M = 50.0, 5000.0
GPS_SCATTER_M = 3.0
"""How far GPS fixes of one flight may be out from each other."""
TAG_ERROR, LARGEST_ERROR = 0.17, 0.45
"""Errors of heading, in radians, and of scale, as a share: of a tag, and the most that still places a photo."""
STEEP = 0.1
"""The sine of the shallowest ray that is used."""


@dataclass(frozen=True, slots=True, eq=False)
class Layout:
    poses: Poses
    groups: Ints
    """Photos that are tied to each other, directly or not, share a number."""
    error: Floats
    """Of each photo's heading and scale. Infinite where its group cannot be laid on the Earth."""
    believed: Tags
    """The tags, without those that the pixels contradict."""


def _own_points(rays: Floats, tilt: Floats) -> Points:
    north, east, down = (rays @ tilt.T).T
    return (east + 1j * north) * (1 / np.where(down > STEEP * np.linalg.norm(rays, axis=1), down, np.nan))


def _similarity(a: Points, b: Points) -> tuple[complex, complex, float]:
    """The factor and shift that take b to a, and the misfit as a share of the points' spread."""
    usable = np.isfinite(a + b)
    a, b, weights = a[usable], b[usable], np.ones(usable.sum())
    if len(a) < 6:
        return 1, 0, np.inf
    for _ in range(2):
        mean_a, mean_b = a @ weights / weights.sum(), b @ weights / weights.sum()
        factor = (a - mean_a) * np.conj(b - mean_b) @ weights / (np.abs(b - mean_b) ** 2 @ weights)
        misfit = np.abs(a - mean_a - factor * (b - mean_b))
        weights = 1 / (misfit.mean() + misfit + 1e-9) ** 2
    return factor, mean_a - factor * mean_b, float(misfit.mean() / np.abs(a - mean_a).mean())


def _without_false_tilts(tags: Tags, rays: dict[tuple[int, int], tuple[Floats, Floats]]) -> Tags:
    """A photo whose tags say that it looks ahead, but which fits its neighbours far better looking down, looks down."""
    oblique, votes = tags.tilt[:, 2, 0] < np.cos(np.radians(12)), np.zeros(len(tags.images))
    for (a, b), (rays_a, rays_b) in rays.items():
        if oblique[a] or oblique[b]:
            misfits = {}
            for down_a in {False, bool(oblique[a])}:
                for down_b in {False, bool(oblique[b])}:
                    points_a = _own_points(rays_a, STRAIGHT_DOWN if down_a else tags.tilt[a])
                    points_b = _own_points(rays_b, STRAIGHT_DOWN if down_b else tags.tilt[b])
                    misfit = _similarity(points_a, points_b)[2] + 0.01
                    misfits[down_a, down_b] = misfit * (1.5 if down_a or down_b else 1)
            votes[[a, b]] += np.where(min(misfits, key=misfits.__getitem__), 1, -1)
    false = oblique & (votes > 0)
    tilt = np.where(false[:, None, None], STRAIGHT_DOWN, tags.tilt)
    return replace(tags, tilt=tilt, has_tilt=np.where(false, np.nan, tags.has_tilt))


def _solve(pairs: Ints, steps: Points | Floats, anchors: Points | Floats, pull: Floats | float) -> Any:
    """Values for which value[b] - value[a] is each pair's step, drawn towards anchors. Wild steps count for little."""
    count, rows = len(anchors), np.repeat(np.arange(len(pairs)), 2)
    incidence = sparse.csr_array((np.tile([-1.0, 1.0], len(pairs)), (rows, pairs.ravel())), (len(pairs), count))
    weights, pulls = np.ones(len(pairs)), np.broadcast_to(pull, count)
    for _ in range(4):
        normal = incidence.T @ sparse.diags_array(weights) @ incidence + sparse.diags_array(pulls)
        values = spsolve(normal.tocsc().astype(steps.dtype), incidence.T @ (weights * steps) + pulls * anchors)
        misfit = np.abs(incidence @ values - steps)
        weights = 1 / (1 + (misfit / (3 * np.median(misfit) + 1e-9)) ** 2)
    return values


def _members(groups: Ints) -> Iterator[Ints]:
    order = np.argsort(groups, kind="stable")
    return (places for places in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if len(places) > 1)


def _turns(pairs: Ints, steps_rad: Floats, graph: Any, groups: Ints) -> Floats:
    """Angles cannot be averaged until a tree of the best pairs has settled which turn of the circle each is in."""
    turns, tree = np.zeros(len(groups)), minimum_spanning_tree(graph)
    step = {(a, b): angle for (a, b), angle in zip(pairs.tolist(), steps_rad.tolist(), strict=True)}
    for places in _members(groups):
        order, parents = breadth_first_order(tree, places[0], directed=False)
        for place, parent in zip(order[1:].tolist(), parents[order[1:]].tolist(), strict=True):
            turns[place] = turns[parent] + (step[parent, place] if parent < place else -step[place, parent])
    along_tree = turns[pairs[:, 1]] - turns[pairs[:, 0]]
    return _solve(pairs, along_tree + wrapped(steps_rad - along_tree), turns, 1e-6)


def _commonest_angle(angles_rad: Floats) -> float:
    sample = angles_rad[:: len(angles_rad) // 300 + 1]
    middle = sample[np.abs(wrapped(sample[:, None] - sample)).sum(1).argmin()]
    return float(middle + np.median(wrapped(angles_rad - middle)))


def _by_gps(laid: Points, gps: Points) -> tuple[complex, float]:
    """The factor that takes a layout to its GPS fixes, and its error."""
    laid, gps = laid[np.isfinite(gps)], gps[np.isfinite(gps)]
    if len(gps) < 2:
        return 1, np.inf
    a, b = np.random.default_rng(0).integers(len(gps), size=(2, 600))
    spans = np.abs(laid[a] - laid[b])
    far = spans >= max(np.median(spans[a != b]), 1e-9)
    baseline_m = float(np.median(np.abs(gps[a] - gps[b])[far])) if far.any() else 0
    # A camera that hovered while its GPS wandered says nothing of heading or scale.
    if baseline_m < GPS_SCATTER_M or np.median(spans[far]) < 0.03:
        return 1, np.inf
    ratios = (gps[a] - gps[b])[far] / (laid[a] - laid[b])[far]
    factor = np.median(np.abs(ratios)) * np.exp(1j * _commonest_angle(np.angle(ratios)))
    if abs(factor) > HIGHEST_M:  # one of a few fixes is wild
        return 1, np.inf
    scatter_m = np.median(np.abs(ratios - factor) * spans[far])
    return complex(factor), float(max(GPS_SCATTER_M, 2 * scatter_m) / baseline_m)


def _agreeing(by_tags: Floats, by_gps: float, gps_error: float, usual: float) -> tuple[float, float, Floats]:
    """Settle a turn or a log scale: its value, its error, and 1 for each tag that agrees or else NaN."""
    value = by_gps if gps_error < LARGEST_ERROR else usual
    agrees = np.abs(wrapped(by_tags - value)) < max(0.26, 1.5 * gps_error if gps_error < LARGEST_ERROR else 0)
    error = gps_error if gps_error < LARGEST_ERROR else np.inf
    return value, min(error, TAG_ERROR) if agrees.any() else error, np.where(agrees, 1, np.nan)


def lay_out(tags: Tags, ties: Ties) -> Layout:
    count = len(tags.images)
    rays = {(a, b): (tags.rays(a, rows[:60, :2]), tags.rays(b, rows[:60, 2:])) for (a, b), rows in ties.items()}
    tags = _without_false_tilts(tags, rays)
    fits = {
        (a, b): fit
        for (a, b), (rays_a, rays_b) in rays.items()
        if np.isfinite((fit := _similarity(_own_points(rays_a, tags.tilt[a]), _own_points(rays_b, tags.tilt[b])))[2])
    }
    gps, clearance_m = tags.gps_m @ (1, 1j), np.maximum(tags.scale_height_m - tags.rise_m, 1)
    if not fits:
        poses = Poses(np.zeros((count, 2)), np.full(count, ASSUMED_HEIGHT_M), tags.tilt)
        return Layout(poses, np.arange(count), np.full(count, np.inf), tags)
    pairs, (factors, shifts, _) = np.array(list(fits)), np.array(list(fits.values())).T
    graph = sparse.csr_array(([1 / len(ties[pair]) for pair in fits], tuple(pairs.T)), (count, count))
    groups = connected_components(graph, directed=False)[1]
    # A slight pull towards one height stops a small error of tilt from compounding along a strip.
    sizes = _solve(pairs, np.log(np.abs(factors)), np.zeros(count), 0.02)
    scales = np.exp(sizes + 1j * _turns(pairs, np.angle(factors), graph, groups))
    laid = _solve(pairs, scales[pairs[:, 0]] * shifts, np.zeros(count, complex), 1e-9)
    error, gps_m, heading_rad, height_m = (
        np.full(count, np.inf),
        tags.gps_m.copy(),
        tags.heading_rad.copy(),
        tags.height_m.copy(),
    )
    for places in _members(groups):
        factor, gps_error = _by_gps(laid[places], gps[places])
        turns, logs = -tags.heading_rad[places] - np.angle(scales[places]), np.log(clearance_m[places]) - sizes[places]
        usual_turn = _commonest_angle(turns[np.isfinite(turns)]) if np.isfinite(turns).any() else 0
        usual_log = float(np.nanmedian(logs)) if np.isfinite(logs).any() else np.log(ASSUMED_HEIGHT_M)
        turn, turn_error, right_heading = _agreeing(turns, float(np.angle(factor)), gps_error, usual_turn)
        log, log_error, right_height = _agreeing(logs, np.log(abs(factor)), gps_error, usual_log)
        heading_rad[places] *= right_heading
        height_m[places] *= right_height
        scales[places] *= np.exp(log + 1j * turn)
        laid[places] *= np.exp(log + 1j * turn)
        if len(offsets := (gps - laid)[places][np.isfinite(gps[places])]):
            laid[places] += np.median(offsets.real) + 1j * np.median(offsets.imag)
            error[places] = max(turn_error, log_error)
    position_m = np.stack([laid.real, laid.imag], 1)
    rise_m = tags.terrain.rise_m(position_m) if tags.terrain else 0
    poses = Poses(position_m, np.abs(scales) + rise_m, turned(tags.tilt, -np.angle(scales)))
    return Layout(poses, groups, error, replace(tags, gps_m=gps_m, heading_rad=heading_rad, height_m=height_m))
