"""Where and how an image was taken."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Camera:
    """Stored as JSON with the image, so every field is a plain value with a default. None means not recorded.

    Angles are DJI's gimbal angles (pitch -90 looks straight down) and, like the lens, hold for the image as displayed.
    """

    name: str | None = None
    captured_at: str | None = None
    """ISO 8601, by the camera's own clock."""
    latitude: float | None = None
    longitude: float | None = None
    altitude_m: float | None = None
    """Above the sea, roughly. Never a height above the ground."""
    height_m: float | None = None
    """Above the take-off point."""
    yaw_deg: float | None = None
    pitch_deg: float | None = None
    roll_deg: float | None = None
    focal_px: float | None = None
    centre_offset_px: list[float] | None = None
    distortion: list[float] | None = None
    """k1, k2, p1, p2, k3."""
    gps_error_m: float | None = None
    serial: str | None = None
    sensor: str | None = None
    """Which lens or band, of a camera that has several."""
    transform: list[float] | None = None
    """Of a georeferenced raster: a to f, where x = a * column + b * row + c and y = d * column + e * row + f."""
    crs: str | None = None


def is_fix(latitude: float | None, longitude: float | None) -> bool:
    """Whether these are a real position. A receiver without a fix writes 0, 0."""
    if latitude is None or longitude is None:
        return False
    return bool(latitude or longitude) and abs(latitude) <= 90 and abs(longitude) <= 180
