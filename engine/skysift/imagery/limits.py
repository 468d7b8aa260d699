"""The largest images that Skysift opens. Both are checked from the header, before anything is decoded."""

from pathlib import Path

from skysift.core.errors import UnreadableImageError

MAX_PHOTO_PIXELS = 300_000_000
MAX_PHOTO_BYTES = 2**30
MAX_RASTER_SIDE_PX = 1_000_000


def check_photo(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PHOTO_PIXELS or path.stat().st_size > MAX_PHOTO_BYTES:
        raise UnreadableImageError(
            f"{path}: photos may have {MAX_PHOTO_PIXELS // 10**6} megapixels and {MAX_PHOTO_BYTES // 2**30} GB, "
            f"and this is {width:,} x {height:,} px. Save it as a GeoTIFF, which is read in parts"
        )


def check_raster(path: Path, width: int, height: int) -> None:
    if max(width, height) > MAX_RASTER_SIDE_PX:
        raise UnreadableImageError(
            f"{path}: {width:,} x {height:,} px is past the limit of {MAX_RASTER_SIDE_PX:,} px a side. Cut it up"
        )
