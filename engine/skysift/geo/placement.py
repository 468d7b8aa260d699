"""How well one image is placed, and locating its boxes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from skysift.core.arrays import Floats
from skysift.core.boxes import centres
from skysift.geo.footprints import reach_m
from skysift.geo.frame import Frame
from skysift.geo.lens import ground_m_per_px
from skysift.geo.views import PhotoView, View
from skysift.imagery.attitude import angles_of
from skysift.store.images import ImageRecord

GPS_ERROR_M, RASTER_ERROR_M = 5.0, 3.0
"""Radii that hold about 19 in 20: of a drone's plain GPS, and of an orthomosaic made without ground control."""


class Basis(StrEnum):
    """What a position rests on, best first."""

    RASTER = "georeferenced image"
    REGISTERED = "registered photos"
    TAGS = "photo tags"
    CAMERA = "camera position only"
    HORIZON = "no position: too near the horizon"
    NO_CRS = "no position: the coordinate system is unknown"
    NO_GPS = "no position: the photo has no GPS"


@dataclass(frozen=True, slots=True, eq=False)
class Located:
    """A row for each box. NaN means unknown."""

    ground_m: Floats
    error_m: Floats
    size_m: Floats
    """The box's width and height on the ground."""
    basis: list[Basis]

    @classmethod
    def join(cls, parts: Sequence[Located]) -> Located:
        arrays = zip(*((part.ground_m, part.error_m, part.size_m) for part in parts), strict=True)
        ground_m, error_m, size_m = map(np.concatenate, arrays)
        return cls(ground_m, error_m, size_m, [basis for part in parts for basis in part.basis])


def box_axes_m(view: View, xyxy: Floats) -> Floats:
    """For each box, its width and its height as two vectors on the ground."""
    middles = centres(xyxy)
    steps = view.to_ground(middles[:, None] + np.eye(2)) - view.to_ground(middles)[:, None]
    return steps * (xyxy[:, 2:] - xyxy[:, :2])[..., None]


@dataclass(frozen=True, slots=True, eq=False)
class Placement:
    image: ImageRecord
    frame: Frame | None
    basis: Basis
    camera_m: Floats
    group: int
    """Photos that are registered to each other share a number."""
    view: View | None = None
    """How it lies on the Earth."""
    in_group: View | None = None
    """How it lies among its group, which is known even where the group has no place on the Earth."""
    position_error_m: float = GPS_ERROR_M
    turn_error: float = 0.0
    """Of heading in radians, and of scale as a share."""
    tilt_error_rad: float = 0.0

    @property
    def m_per_px(self) -> float | None:
        """The ground resolution; of an oblique photo, that of its farthest ground."""
        camera, view = self.image.camera, self.view
        if isinstance(view, PhotoView):
            _, pitch_deg, roll_deg = angles_of(view.rotation)
            height_m = view.height_m - float(view.terrain.rise_m(view.position_m) if view.terrain else 0)
            camera = replace(camera, focal_px=view.focal_px, height_m=height_m, pitch_deg=pitch_deg, roll_deg=roll_deg)
        return ground_m_per_px(camera, self.image.bounds)

    def locate(self, xyxy: Floats) -> Located:
        count, view = len(xyxy), self.view
        if not view:
            radius_m = self.position_error_m + reach_m(self.image.camera, self.image.bounds)
            error_m = np.full(count, radius_m if self.basis == Basis.CAMERA else np.nan)
            return Located(
                np.tile(self.camera_m, (count, 1)), error_m, np.full((count, 2), np.nan), [self.basis] * count
            )
        ground_m = view.to_ground(centres(xyxy))
        error_m = np.where(np.isnan(ground_m[:, 0]), np.nan, self.position_error_m)
        if isinstance(view, PhotoView):
            range_m = np.linalg.norm(ground_m - view.position_m, axis=1)
            above_m = np.maximum(view.height_m - (view.terrain.rise_m(ground_m) if view.terrain else 0), 1)
            by_tilt_m = self.tilt_error_rad * (above_m + range_m**2 / above_m)
            error_m = np.sqrt(error_m**2 + 2 * (range_m * self.turn_error) ** 2 + by_tilt_m**2)
        basis = [Basis.HORIZON if lost else self.basis for lost in np.isnan(error_m).tolist()]
        return Located(ground_m, error_m, np.linalg.norm(box_axes_m(view, xyxy), axis=2), basis)
