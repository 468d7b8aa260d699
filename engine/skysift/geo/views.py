"""How an image lies on the ground: between its pixels and metres east and north in a frame."""

import math
from dataclasses import dataclass

import numpy as np
from pyproj.enums import TransformDirection

from skysift.core.arrays import Floats
from skysift.core.window import Window
from skysift.geo import lens
from skysift.geo.frame import Frame, transformer
from skysift.geo.terrain import Terrain
from skysift.imagery.attitude import rotation
from skysift.imagery.camera import Camera

OUTLINE_POINTS_A_SIDE = 4
LOWEST_SLOPE = math.tan(math.radians(lens.MIN_DEPRESSION_DEG))


@dataclass(frozen=True, slots=True, eq=False)
class PhotoView:
    """A camera above level ground or, with a terrain, above the level of its take-off point."""

    camera: Camera
    bounds: Window
    focal_px: float
    position_m: Floats
    height_m: float
    rotation: Floats
    terrain: Terrain | None = None

    def _directions(self, points_px: Floats) -> tuple[Floats, Floats]:
        """East and north, and down."""
        directions = lens.rays(self.camera, self.bounds, points_px, self.focal_px) @ self.rotation.T
        return directions[..., 1::-1], directions[..., 2:]

    def _landing(self, run: Floats) -> Floats:
        """Where rays meet the ground, given how far they go east and north for each metre down."""
        drop_m = self.terrain.drop_m(self.position_m, self.height_m, run)[..., None] if self.terrain else self.height_m
        return self.position_m + run * drop_m

    def to_ground(self, points_px: Floats) -> Floats:
        """NaN for a ray near or above the horizon."""
        level, down = self._directions(points_px)
        steep = down >= LOWEST_SLOPE * np.linalg.norm(level, axis=-1, keepdims=True)
        return self._landing(level / np.where(steep, down, np.nan))

    def to_pixels(self, ground_m: Floats) -> Floats:
        level = (ground_m - self.position_m)[..., ::-1]
        rise_m = self.terrain.rise_m(ground_m) if self.terrain else np.zeros(level.shape[:-1])
        directions = np.concatenate([level, self.height_m - rise_m[..., None]], -1) @ self.rotation
        return lens.pixels(self.camera, self.bounds, directions, self.focal_px)

    def outline_m(self, window: Window | None = None) -> Floats:
        """The edge of the ground that is seen, cut off short of the horizon."""
        level, down = self._directions(lens.outline_px(window or self.bounds, OUTLINE_POINTS_A_SIDE))
        lowest = LOWEST_SLOPE * np.linalg.norm(level, axis=-1, keepdims=True)
        return self._landing(level / np.maximum(down, lowest))


@dataclass(frozen=True, slots=True, eq=False)
class RasterView:
    """A georeferenced raster in any CRS."""

    bounds: Window
    affine: Floats
    crs: str
    frame: Frame

    def _convert(self, points: Floats, direction: TransformDirection) -> Floats:
        convert = transformer(self.crs)
        assert convert
        return np.stack(convert.transform(points[..., 0], points[..., 1], direction=direction), -1)

    def to_lonlat(self, points_px: Floats) -> Floats:
        return self._convert(points_px @ self.affine[:, :2].T + self.affine[:, 2], TransformDirection.FORWARD)

    def to_ground(self, points_px: Floats) -> Floats:
        return self.frame.to_metres(self.to_lonlat(points_px))

    def to_pixels(self, ground_m: Floats) -> Floats:
        placed = self._convert(self.frame.to_lonlat(ground_m), TransformDirection.INVERSE)
        return (placed - self.affine[:, 2]) @ np.linalg.inv(self.affine[:, :2]).T

    def outline_m(self, window: Window | None = None) -> Floats:
        return self.to_ground(lens.outline_px(window or self.bounds, OUTLINE_POINTS_A_SIDE))


View = PhotoView | RasterView


def _raster_view(camera: Camera, bounds: Window, frame: Frame) -> RasterView | None:
    if not camera.transform or not camera.crs or not transformer(camera.crs):
        return None
    return RasterView(bounds, np.reshape(camera.transform, (2, 3)), camera.crs, frame)


def frame_at(camera: Camera, bounds: Window) -> Frame | None:
    """The frame whose origin is under the camera, or in the middle of a raster. None for an image with no position."""
    if raster := _raster_view(camera, bounds, Frame(0, 0)):
        longitude, latitude = raster.to_lonlat(np.array([bounds.width, bounds.height]) / 2).tolist()
        return Frame(longitude, latitude) if abs(latitude) <= 90 and abs(longitude) <= 360 else None
    return None if camera.longitude is None or camera.latitude is None else Frame(camera.longitude, camera.latitude)


def tagged_view(camera: Camera, bounds: Window, frame: Frame) -> View | None:
    """The view that an image's own tags give, if they are complete."""
    if not (own := frame_at(camera, bounds)):
        return None
    if camera.transform:
        return _raster_view(camera, bounds, frame)
    if not camera.focal_px or not camera.height_m or camera.yaw_deg is None or camera.pitch_deg is None:
        return None
    attitude = rotation(camera.yaw_deg, camera.pitch_deg, camera.roll_deg or 0)
    position_m = frame.to_metres((own.longitude, own.latitude))
    return PhotoView(camera, bounds, camera.focal_px, position_m, camera.height_m, attitude)


def view_m_per_px(view: View, points_px: Floats) -> Floats:
    """The side of a square as large as the ground under each pixel."""
    here, right, below = (view.to_ground(points_px + step) for step in np.array([[0, 0], [1, 0], [0, 1]]))
    across, down = right - here, below - here
    return np.sqrt(np.abs(across[..., 0] * down[..., 1] - across[..., 1] * down[..., 0]))


def raster_m_per_px(camera: Camera, bounds: Window) -> float | None:
    """In true ground metres, which those of a Mercator CRS are not."""
    frame = frame_at(camera, bounds)
    view = frame and _raster_view(camera, bounds, frame)
    return float(view_m_per_px(view, np.array([bounds.width, bounds.height]) / 2)) if view else None
