"""What a photo says of the camera that took it."""

from dataclasses import dataclass
from pathlib import Path

from PIL import ExifTags, Image


@dataclass(frozen=True, slots=True)
class Camera:
    """Stored as JSON with the image, so every field is a plain value with a default. None means not recorded."""

    name: str | None = None
    captured_at: str | None = None
    latitude: float | None = None
    longitude: float | None = None


def read_camera(path: Path, width_px: int, height_px: int) -> Camera:
    try:
        with Image.open(path) as image:
            exif = image.getexif()
    except (OSError, Image.DecompressionBombError):
        return Camera()
    return Camera(name=exif.get(ExifTags.Base.Model))
