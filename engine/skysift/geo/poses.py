"""A flight's camera poses as parallel arrays, and what the tags say of them."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from skysift.core.arrays import Floats, Ints
from skysift.core.errors import InputError
from skysift.geo import lens
from skysift.geo.flights import Flight
from skysift.geo.footprints import WIDE_FOCAL_BY_DIAGONAL, reach_m
from skysift.geo.frame import Frame
from skysift.geo.terrain import Terrain, read_terrain
from skysift.geo.views import frame_at
from skysift.imagery.attitude import headings_rad, rotation
from skysift.imagery.camera import Camera
from skysift.store.images import ImageRecord

STRAIGHT_DOWN = rotation(0, -90, 0)


def wrapped(angle_rad: Floats) -> Floats:
    return (angle_rad + np.pi) % (2 * np.pi) - np.pi


def turned(rotations: Floats, by_rad: Floats) -> Floats:
    """Turned clockwise about the vertical."""
    return np.reshape([rotation(math.degrees(angle), 0, 0) for angle in by_rad], (-1, 3, 3)) @ rotations


@dataclass(frozen=True, slots=True, eq=False)
class Poses:
    position_m: Floats
    height_m: Floats
    rotation: Floats

    def __getitem__(self, index: Ints) -> Poses:
        return Poses(self.position_m[index], self.height_m[index], self.rotation[index])


@dataclass(frozen=True, slots=True, eq=False)
class Tags:
    """A row for each photo of a flight, with the operator's settings applied. NaN means not recorded."""

    images: list[ImageRecord]
    frame: Frame | None
    terrain: Terrain | None
    terrain_problem: str | None
    gps_m: Floats
    height_m: Floats
    heading_rad: Floats
    tilt: Floats
    """The rotation with the heading taken out; straight down where the pitch is not recorded."""
    has_tilt: Floats
    """1 or NaN."""
    focal_px: Floats
    """A guess where the camera has none."""

    @property
    def rise_m(self) -> Floats:
        """Of the ground under each camera."""
        return self.terrain.rise_m(self.gps_m) if self.terrain else np.zeros(len(self.images))

    @property
    def scale_height_m(self) -> Floats:
        """The height where it tells the scale, which it does only with a known lens."""
        return np.where([bool(image.camera.focal_px) for image in self.images], self.height_m, np.nan)

    def rays(self, place: int, points_px: Floats) -> Floats:
        image = self.images[place]
        return lens.rays(image.camera, image.bounds, points_px, self.focal_px[place])


def _with_settings(camera: Camera, flight: Flight) -> Camera:
    if camera.transform:
        return camera
    camera = replace(camera, height_m=flight.settings.height_m or camera.height_m)
    if flight.settings.heading_deg is None:
        return camera
    pitch_deg, roll_deg = -90.0 if camera.pitch_deg is None else camera.pitch_deg, camera.roll_deg or 0.0
    yaw_deg = flight.settings.heading_deg - math.degrees(headings_rad(rotation(0, pitch_deg, roll_deg)))
    return replace(camera, yaw_deg=yaw_deg, pitch_deg=pitch_deg, roll_deg=roll_deg)


def _terrain(flight: Flight, frame: Frame, gps_m: Floats) -> Terrain:
    known = gps_m[np.isfinite(gps_m[:, 0])]
    margin_m = 2 * max(reach_m(image.camera, image.bounds) for image in flight.images if image.bounds.area)
    terrain = read_terrain(Path(flight.settings.terrain or ""), frame, known, margin_m)
    level_m = flight.settings.take_off_m
    return terrain.measured_from(float(terrain.rise_m(known[0])) if level_m is None else level_m)


def read_tags(flight: Flight) -> Tags:
    images = [replace(image, camera=_with_settings(image.camera, flight)) for image in flight.images]
    origins = [frame_at(image.camera, image.bounds) for image in images]
    lonlat = np.array([(at.longitude, at.latitude) if at else (np.nan, np.nan) for at in origins])
    # The middle one by latitude, since the first may be a wild fix.
    fixes = sorted(filter(None, origins), key=lambda at: at.latitude)
    frame = fixes[len(fixes) // 2] if fixes else None
    gps_m = frame.to_metres(lonlat) if frame else lonlat
    terrain, terrain_problem = None, None
    try:
        terrain = _terrain(flight, frame, gps_m) if frame and flight.settings.terrain else None
    except InputError as error:
        terrain_problem = str(error)
    if terrain:  # then an altitude above the sea can stand in for a missing height
        for place, image in enumerate(images):
            if not image.camera.height_m and image.camera.altitude_m is not None:
                images[place] = replace(
                    image, camera=replace(image.camera, height_m=image.camera.altitude_m - terrain.level_m)
                )
    cameras = [image.camera for image in images]
    tilted = np.array(
        [
            STRAIGHT_DOWN if c.pitch_deg is None else rotation(c.yaw_deg or 0, c.pitch_deg, c.roll_deg or 0)
            for c in cameras
        ]
    )
    heading_rad = headings_rad(tilted)
    diagonals_px = np.array([max(math.hypot(*image.bounds.size_at(1)), 1) for image in images])
    focal_px = np.array([camera.focal_px for camera in cameras], float)
    known = (focal_px / diagonals_px)[np.isfinite(focal_px)]
    return Tags(
        images,
        frame,
        terrain,
        terrain_problem,
        gps_m,
        np.array([camera.height_m for camera in cameras], float),
        np.array(
            [
                np.nan if c.yaw_deg is None else math.radians(c.yaw_deg) if c.pitch_deg is None else heading
                for c, heading in zip(cameras, heading_rad, strict=True)
            ]
        ),
        turned(tilted, -heading_rad),
        np.array([np.nan if camera.pitch_deg is None else 1 for camera in cameras]),
        np.where(
            np.isnan(focal_px), diagonals_px * (np.median(known) if len(known) else WIDE_FOCAL_BY_DIAGONAL), focal_px
        ),
    )


def check_terrain(flight: Flight) -> None:
    if problem := read_tags(flight).terrain_problem:
        raise InputError(problem)
