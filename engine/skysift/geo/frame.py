"""Flat metres around a place on the Earth."""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from numpy.typing import ArrayLike
from pyproj import Geod, Transformer
from pyproj.exceptions import ProjError

from skysift.core.arrays import Floats

WGS84 = "EPSG:4326"


@cache
def _earth() -> Geod:
    return Geod(ellps="WGS84")


@lru_cache(maxsize=32)
def transformer(source: str, target: str = WGS84) -> Transformer | None:
    """None where a CRS is unknown, or is not tied to the Earth."""
    try:
        return Transformer.from_crs(source, target, always_xy=True)
    except ProjError:
        return None


@dataclass(frozen=True, slots=True)
class Frame:
    """Ground metres east and north of an origin. Points are the last axis of an array; NaN stays NaN."""

    longitude: float
    latitude: float

    def _origins(self, points: Floats) -> tuple[Floats, Floats]:
        return np.full(points.shape[:-1], self.longitude), np.full(points.shape[:-1], self.latitude)

    def to_metres(self, lonlat: ArrayLike) -> Floats:
        points = np.asarray(lonlat, float)
        bearing, _, distance_m = _earth().inv(*self._origins(points), points[..., 0], points[..., 1])
        return np.stack([distance_m * np.sin(np.radians(bearing)), distance_m * np.cos(np.radians(bearing))], -1)

    def to_lonlat(self, east_north_m: ArrayLike) -> Floats:
        points = np.asarray(east_north_m, float)
        east, north = points[..., 0], points[..., 1]
        moved = _earth().fwd(*self._origins(points), np.degrees(np.arctan2(east, north)), np.hypot(east, north))
        return np.stack(moved[:2], -1)
