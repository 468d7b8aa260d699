"""Adjusting all poses together, so that tied pixels fall on the same ground and the tags are broadly kept."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve
from scipy.spatial.transform import Rotation

from skysift.core.arrays import Floats, Ints
from skysift.core.progress import Progress
from skysift.geo.layout import STEEP, Layout
from skysift.geo.poses import Poses, wrapped
from skysift.geo.ties import Ties
from skysift.imagery.attitude import headings_rad

TIES_A_PAIR, ROUNDS, STEP = 20, 14, 1e-5
# Standard deviations. Those of heading and scale are for the error that all tags of a flight share.
TIE_RAD, GPS_M, TILT_RAD, HEADING_RAD, SCALE = 0.008, 1.5, 0.025, 0.07, 0.05
UNKNOWN_TILT_RAD = 0.15


def _moved(poses: Poses, steps: Floats) -> Poses:
    """Steps are east, north and up in units of 50 m, then a turn, so that all six are of a size."""
    turns = Rotation.from_rotvec(steps[..., 3:]).as_matrix()
    return Poses(poses.position_m + 50 * steps[..., :2], poses.height_m + 50 * steps[..., 2], turns @ poses.rotation)


def _slopes(misfit: Callable[[Poses], Floats], poses: Poses, base: Floats) -> Floats:
    return np.stack([(misfit(_moved(poses, step)) - base) / STEP for step in np.eye(6) * STEP], -1)


def _ground(poses: Poses, rays: Floats, rise_m: Floats) -> Floats:
    directions = rays @ poses.rotation.mT
    run = directions[..., 1::-1] / np.maximum(directions[..., 2:], STEEP)
    return poses.position_m[:, None] + run * np.maximum(poses.height_m[:, None] - rise_m, 1)[..., None]


def _misfit(poses: Poses, rays: Floats, ground_m: Floats, rise_m: Floats) -> Floats:
    """The angle between each ray and its ground point. A misfit in metres would reward shrinking the survey."""
    level = (ground_m - poses.position_m[:, None])[..., ::-1]
    directions = np.concatenate([level, (poses.height_m[:, None] - rise_m)[..., None]], -1) @ poses.rotation
    return (directions[..., 1:] / np.maximum(directions[..., :1], 1e-3) - rays[..., 1:]) / TIE_RAD


def _against_tags(poses: Poses, layout: Layout) -> Floats:
    tags, shared = layout.believed, np.sqrt(np.bincount(layout.groups)[layout.groups])
    tilt_rad = np.where(np.isnan(tags.has_tilt), UNKNOWN_TILT_RAD, TILT_RAD)
    columns = (
        (poses.position_m - tags.gps_m) / GPS_M * np.isfinite(layout.error)[:, None],
        (poses.rotation[:, 2] - tags.tilt[:, 2]) / tilt_rad[:, None],
        wrapped(headings_rad(poses.rotation) - tags.heading_rad) / (HEADING_RAD * shared),
        (poses.height_m - tags.scale_height_m) / np.maximum(tags.height_m - tags.rise_m, 1) / (SCALE * shared),
    )
    return np.nan_to_num(np.column_stack(columns))


def _normal_equations(
    slopes: Floats, misfit: Floats, weights: Floats, places: Ints, count: int
) -> tuple[sparse.csr_array, Floats]:
    """Each block of rows depends on the six unknowns of each of its photos."""
    unknowns = (places[..., None] * 6 + np.arange(6)).reshape(len(places), -1)
    weighted = (slopes * weights[..., None]).mT
    rows, columns = np.broadcast_arrays(unknowns[:, :, None], unknowns[:, None])
    matrix = sparse.csr_array(((weighted @ slopes).ravel(), (rows.ravel(), columns.ravel())), (6 * count, 6 * count))
    return matrix, np.bincount(unknowns.ravel(), (weighted @ misfit[..., None]).ravel(), 6 * count).astype(float)


def adjust(layout: Layout, ties: Ties, progress: Progress) -> tuple[Poses, dict[tuple[int, int], float]]:
    """The best poses, and for each pair the median angle in radians by which its ties still miss."""
    tags, poses, count = layout.believed, layout.poses, len(layout.groups)
    tied = [(a, b) for a, b in ties if layout.groups[a] == layout.groups[b]]
    if not tied:
        return poses, {}
    pairs, some = np.array(tied), [np.resize(ties[pair], (TIES_A_PAIR, 4)) for pair in tied]
    rays_a = np.array([tags.rays(a, rows[:, :2]) for (a, _), rows in zip(tied, some, strict=True)])
    rays_b = np.array([tags.rays(b, rows[:, 2:]) for (_, b), rows in zip(tied, some, strict=True)])
    rise_m = np.zeros((len(pairs), TIES_A_PAIR))
    for round_ in progress.track("Placing photos", range(ROUNDS)):
        a, b = poses[pairs[:, 0]], poses[pairs[:, 1]]
        for _ in range(3 if tags.terrain else 0):
            rise_m = (rise_m + tags.terrain.rise_m(_ground(a, rays_a, rise_m))) / 2 if tags.terrain else rise_m
        slopes, misfit = _linearised(a, b, rays_a, rays_b, rise_m)
        # Early rounds forgive more, since everything is still far from its place.
        patience, missed = 1 + 30 / 2**round_, np.linalg.norm(misfit, axis=-1)
        weights = np.repeat(1 / (1 + (missed / patience) ** 2), 2, axis=1)
        by_ties = _normal_equations(
            slopes.reshape(len(pairs), -1, 12), misfit.reshape(len(pairs), -1), weights, pairs, count
        )
        off = _against_tags(poses, layout)
        slopes = _slopes(lambda moved: _against_tags(moved, layout), poses, off)
        by_tags = _normal_equations(
            slopes, off, 1 / (1 + (off / (3 * patience)) ** 2), np.arange(count)[:, None], count
        )
        damped = by_ties[0] + by_tags[0] + sparse.eye_array(6 * count) * 2
        steps = spsolve(damped.tocsc(), -by_ties[1] - by_tags[1], permc_spec="MMD_AT_PLUS_A").reshape(count, 6)
        poses = _moved(poses, steps / max(1, np.abs(steps[:, 3:]).max() / 0.3))
    return poses, dict(zip(tied, (np.median(missed, axis=1) * TIE_RAD).tolist(), strict=True))


def _linearised(a: Poses, b: Poses, rays_a: Floats, rays_b: Floats, rise_m: Floats) -> tuple[Floats, Floats]:
    ground_m = _ground(a, rays_a, rise_m)
    misfit = _misfit(b, rays_b, ground_m, rise_m)
    by_a = _slopes(lambda moved: _misfit(b, rays_b, _ground(moved, rays_a, rise_m), rise_m), a, misfit)
    by_b = _slopes(lambda moved: _misfit(moved, rays_b, ground_m, rise_m), b, misfit)
    return np.concatenate([by_a, by_b], -1), misfit
