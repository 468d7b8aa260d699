"""Between pixels and rays, and how much ground a pixel covers. Light enough for any process."""

import math

import numpy as np

from skysift.core.arrays import Floats
from skysift.core.window import Window
from skysift.imagery.attitude import rotation
from skysift.imagery.camera import Camera

MIN_DEPRESSION_DEG = 10.0
"""Nearer the horizon, a degree of error moves a point by more than half the camera's height."""


def outline_px(bounds: Window, points_a_side: int = 1) -> Floats:
    """Points round an image's edge, clockwise from the top left corner."""
    corners = np.array(bounds.xyxy, float)[[[0, 1], [2, 1], [2, 3], [0, 3], [0, 1]]]
    return np.linspace(corners[:-1], corners[1:], points_a_side, endpoint=False, axis=1).reshape(-1, 2)


def _centre_px(camera: Camera, bounds: Window) -> Floats:
    return np.array([bounds.width, bounds.height]) / 2 + (camera.centre_offset_px or 0)


def _distorted(camera: Camera, ideal: Floats) -> Floats:
    if not camera.distortion:
        return ideal
    k1, k2, p1, p2, k3 = camera.distortion
    x, y, r2 = ideal[..., 0], ideal[..., 1], (ideal**2).sum(-1)
    tangential = np.stack([2 * p1 * x * y + p2 * (r2 + 2 * x * x), 2 * p2 * x * y + p1 * (r2 + 2 * y * y)], -1)
    return ideal * (1 + r2 * (k1 + r2 * (k2 + r2 * k3)))[..., None] + tangential


def rays(camera: Camera, bounds: Window, points_px: Floats, focal_px: float) -> Floats:
    """For each pixel, the direction 1, x, y in the camera's forward, right and down."""
    ideal = seen = (points_px - _centre_px(camera, bounds)) / focal_px
    for _ in range(20 if camera.distortion else 0):
        ideal = np.clip(ideal + seen - _distorted(camera, ideal), -2, 2)
    return np.concatenate([np.ones_like(ideal[..., :1]), ideal], -1)


def pixels(camera: Camera, bounds: Window, directions: Floats, focal_px: float) -> Floats:
    """The inverse of `rays`. NaN behind the camera."""
    ideal = directions[..., 1:] / np.where(directions[..., :1] > 1e-9, directions[..., :1], np.nan)
    # Far outside the frame the polynomial folds back into it.
    inside = np.hypot(ideal[..., :1], ideal[..., 1:]) < math.hypot(bounds.width, bounds.height) * 0.7 / focal_px
    return np.where(inside, _distorted(camera, ideal), ideal) * focal_px + _centre_px(camera, bounds)


def ground_m_per_px(camera: Camera, bounds: Window) -> float | None:
    """The ground resolution; of an oblique photo, that of its farthest ground. None where the tags do not tell."""
    if camera.transform:
        from skysift.geo.views import raster_m_per_px  # PROJ is slow to import

        return raster_m_per_px(camera, bounds)
    if not camera.focal_px or not camera.height_m or camera.pitch_deg is None:
        return None
    corners = rays(camera, bounds, outline_px(bounds), camera.focal_px)
    down = corners @ rotation(0, camera.pitch_deg, camera.roll_deg or 0)[2]
    lowest = np.linalg.norm(corners, axis=1) * math.sin(math.radians(MIN_DEPRESSION_DEG))
    return float(camera.height_m / np.maximum(down, lowest).min() / camera.focal_px)
