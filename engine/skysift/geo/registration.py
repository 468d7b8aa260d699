"""Placing every image of a flight: from the pixels where photos overlap, and from the tags elsewhere."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from skysift.core.arrays import Floats
from skysift.core.cache import recall, remember
from skysift.core.progress import Progress
from skysift.geo.adjustment import adjust
from skysift.geo.flights import Flight, find_flights
from skysift.geo.footprints import reach_m
from skysift.geo.frame import Frame
from skysift.geo.layout import TAG_ERROR, Layout, lay_out
from skysift.geo.placement import GPS_ERROR_M, RASTER_ERROR_M, Basis, Placement
from skysift.geo.poses import Tags, read_tags, turned, wrapped
from skysift.geo.ties import Matcher, Pair, Ties, pairs_in_sequence, pairs_nearby
from skysift.geo.views import PhotoView, tagged_view
from skysift.imagery.attitude import headings_rad
from skysift.store.project import Project

VERSION = 1
FALSE_TIE_RAD = 0.15
WRONG_HEADING_RAD, WRONG_HEIGHT, WRONG_TILT_RAD, WRONG_GPS_M = np.radians(15), 1.4, np.radians(12), 25.0
NEIGHBOURHOOD = 7
Solution = dict[str, Any]
"""The outcome of matching and adjusting, as arrays that can be cached."""


@dataclass(frozen=True, slots=True, eq=False)
class Registration:
    flight: Flight
    frame: Frame | None
    photos: list[Placement]
    """In the flight's order."""
    ties: Ties
    mended: dict[str, list[int]]
    """For "heading", "height", "tilt" and "GPS position", the places of photos whose tag the pixels overruled."""
    unreadable: set[int]
    terrain_problem: str | None


def _pairs_by_layout(layout: Layout) -> set[Pair]:
    """Neighbours that the GPS missed: those of photos without it, and of cameras that look ahead."""
    poses, forward = layout.poses, layout.poses.rotation[:, :, 0]
    aims_m = poses.position_m + forward[:, 1::-1] / np.maximum(forward[:, 2:], 0.3) * poses.height_m[:, None]
    unsure = np.isnan(layout.believed.gps_m[:, 0]) | (np.linalg.norm(aims_m - layout.believed.gps_m, axis=1) > 10)
    pairs = set[Pair]()
    for group in np.flatnonzero(np.bincount(layout.groups) > 1):
        inside = layout.groups == group
        if unsure[inside].any():
            placed = np.isfinite(layout.error) if np.isfinite(layout.error[inside][0]) else inside
            pairs |= pairs_nearby(np.where(placed[:, None], aims_m, np.nan), poses.height_m)
    return {(a, b) for a, b in pairs if unsure[a] or unsure[b]}


def _solve(tags: Tags, progress: Progress) -> Solution:
    matcher = Matcher(tags.images, tags.gps_m, progress)
    # Heights can be wrong too, so the reach is generous. The number of pairs is bounded anyway.
    reach = np.array([max(reach_m(image.camera, image.bounds), 40) for image in tags.images])
    matcher.tie(pairs_in_sequence(len(reach)) | pairs_nearby(tags.gps_m, reach))
    layout = lay_out(tags, matcher.ties)
    if matcher.tie(_pairs_by_layout(layout)):
        layout = lay_out(tags, matcher.ties)
    poses, missed_rad = adjust(layout, matcher.ties, progress)
    ties = {pair: matcher.ties[pair] for pair, missed in missed_rad.items() if missed < FALSE_TIE_RAD}
    if len(ties) < len(missed_rad):
        layout = lay_out(tags, ties)
        poses, _ = adjust(layout, ties, progress)
    for problem in matcher.unreadable.values():
        progress.notice(f"Skipped {problem}")
    return {
        "position_m": poses.position_m,
        "height_m": poses.height_m,
        "rotation": poses.rotation,
        "groups": layout.groups,
        "error": layout.error,
        "pairs": np.array([(*pair, len(rows)) for pair, rows in ties.items()], int).reshape(-1, 3),
        "ties": np.concatenate([np.empty((0, 4)), *ties.values()], dtype=np.float32),
        "unreadable": np.array(list(matcher.unreadable), int),
    }


def _wrong_tags(tags: Tags, solution: Solution) -> dict[str, list[int]]:
    tilt_cosine = (solution["rotation"][:, 2] * tags.tilt[:, 2]).sum(1) * tags.has_tilt
    heights = np.maximum(solution["height_m"] - tags.rise_m, 1) / np.maximum(tags.scale_height_m - tags.rise_m, 1)
    wrong = {
        "heading": np.abs(wrapped(headings_rad(solution["rotation"]) - tags.heading_rad)) > WRONG_HEADING_RAD,
        "height": np.abs(np.log(heights)) > np.log(WRONG_HEIGHT),
        "tilt": tilt_cosine < np.cos(WRONG_TILT_RAD),
        "GPS position": np.linalg.norm(solution["position_m"] - tags.gps_m, axis=1) > WRONG_GPS_M,
    }
    placed = np.isfinite(solution["error"])
    return {tag: np.flatnonzero(mask & placed).tolist() for tag, mask in wrong.items() if (mask & placed).any()}


def _by_tags(tags: Tags, place: int, group: int) -> Placement:
    image, camera_m = tags.images[place], tags.gps_m[place]
    error_m = max(2.5 * image.camera.gps_error_m, 0.1) if image.camera.gps_error_m else GPS_ERROR_M
    view = tagged_view(image.camera, image.bounds, tags.frame) if tags.frame else None
    if image.camera.transform:
        basis = Basis.RASTER if view else Basis.NO_CRS
        return Placement(image, tags.frame, basis, camera_m, group, view, view, RASTER_ERROR_M)
    if isinstance(view, PhotoView):
        view = replace(view, terrain=tags.terrain)
        return Placement(image, tags.frame, Basis.TAGS, camera_m, group, view, view, error_m, TAG_ERROR, 0.05)
    basis = Basis.NO_GPS if np.isnan(camera_m[0]) else Basis.CAMERA
    return Placement(image, tags.frame, basis, camera_m, group, position_error_m=error_m)


def _by_pixels(tags: Tags, solution: Solution, place: int, tagged: Placement, *, mend: bool) -> Placement:
    image, position_m, error = tagged.image, solution["position_m"][place], float(solution["error"][place])
    pose = position_m, float(solution["height_m"][place]), solution["rotation"][place]
    view = PhotoView(image.camera, image.bounds, tags.focal_px[place], *pose, tags.terrain)
    fixes_m: Floats = tags.gps_m[(solution["groups"] == tagged.group) & np.isfinite(tags.gps_m[:, 0])]
    if not mend or not np.isfinite(error):
        return replace(tagged, in_group=view)
    error = max(error, 0.03)
    beyond_gps_m = np.linalg.norm(fixes_m - position_m, axis=1).min()
    error_m = float(np.hypot(tagged.position_error_m, min(beyond_gps_m, GPS_ERROR_M) + beyond_gps_m * error))
    return Placement(image, tags.frame, Basis.REGISTERED, position_m, tagged.group, view, view, error_m, error, 0.02)


def _mend_by_neighbours(tags: Tags, photos: list[Placement], mended: list[int], solution: Solution) -> None:
    """A photo that could not be registered takes the correction of the nearest one that has its heading tag."""
    registered = np.flatnonzero(np.isfinite(solution["error"] + tags.heading_rad))
    corrections_rad = wrapped(headings_rad(solution["rotation"]) - tags.heading_rad)
    for place, photo in enumerate(photos):
        if photo.basis == Basis.TAGS and isinstance(view := photo.view, PhotoView):
            alike = registered[np.abs(wrapped(tags.heading_rad[registered] - tags.heading_rad[place])) < 0.35]
            if len(alike) and (nearest := alike[np.abs(alike - place).argmin()]) in mended:
                view = replace(view, rotation=turned(view.rotation, corrections_rad[[nearest]])[0])
                photos[place] = replace(photo, view=view, in_group=view, turn_error=2 * TAG_ERROR)
                mended.append(place)
    mended.sort()


def _registration(flight: Flight, tags: Tags, solution: Solution) -> Registration:
    groups, mend = solution["groups"], flight.settings.mend_tags
    photos = [_by_tags(tags, place, group) for place, group in enumerate(groups.tolist())]
    for place in np.flatnonzero(np.bincount(groups)[groups] > 1).tolist():
        photos[place] = _by_pixels(tags, solution, place, photos[place], mend=mend)
    mended = _wrong_tags(tags, solution) if mend else {}
    if "heading" in mended:
        _mend_by_neighbours(tags, photos, mended["heading"], solution)
    pairs = solution["pairs"]
    rows = np.split(solution["ties"].astype(float), np.cumsum(pairs[:, 2]))
    ties = {(a, b): tied for (a, b, _), tied in zip(pairs.tolist(), rows, strict=False)}
    unreadable = {place for place, image in enumerate(flight.images) if image.problem} | {
        *solution["unreadable"].tolist()
    }
    return Registration(flight, tags.frame, photos, ties, mended, unreadable, tags.terrain_problem)


def _cached(project: Project, flight: Flight, tags: Tags) -> tuple[Path, str, Solution | None]:
    """Where a flight's solution is kept, the digest of all that it depends on, and the solution if it is current."""
    facts = VERSION, [(image.fingerprint, image.camera, bool(image.problem)) for image in tags.images]
    digest = hashlib.blake2b(repr(facts).encode())
    if tags.terrain:
        digest.update((tags.terrain.elevations_m - tags.terrain.level_m).tobytes())
    path = project.cache_folder / "flights" / f"{flight.images[0].id}.npz"
    kept = recall(path)
    return path, digest.hexdigest(), kept if kept and kept["digest"] == digest.hexdigest() else None


def register(project: Project, flight: Flight, *, progress: Progress | None = None) -> Registration:
    """Slow the first time; after that the project's cache has the answer."""
    tags = read_tags(flight)
    path, digest, solution = _cached(project, flight, tags)
    if not solution:
        solution = _solve(tags, progress or Progress())
        if not len(solution["unreadable"]):  # their drive may come back
            remember(path, digest=digest, **solution)
    return _registration(flight, tags, solution)


def place_image(project: Project, image_id: int, *, progress: Progress | None = None) -> Placement | None:
    """One image's placement, without waiting for its whole flight: failing the cache, its neighbours are enough."""
    flight = next((flight for flight in find_flights(project) if image_id in flight.image_ids), None)
    if not flight:
        return None
    tags, place = read_tags(flight), flight.image_ids.index(image_id)
    if not (solution := _cached(project, flight, tags)[2]):
        near = sorted(sorted(range(len(flight.images)), key=lambda other: abs(other - place))[:NEIGHBOURHOOD])
        level_m = tags.terrain.level_m if tags.terrain else None
        flight = Flight(replace(flight.settings, take_off_m=level_m), [flight.images[other] for other in near])
        tags, place = read_tags(flight), near.index(place)
        solution = _solve(tags, progress or Progress())
    return _registration(flight, tags, solution).photos[place]
