"""The one way to open an image."""

from pathlib import Path

from skysift.imagery.fingerprint import check_unchanged
from skysift.imagery.source import Reader, Source

RASTER_SUFFIXES = frozenset({".tif", ".tiff"})
PHOTO_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".webp", ".bmp"})


def open_image(source: Source | Path | str) -> Reader:
    """Open a photo or an orthomosaic without decoding it. Opening and reading raise UnreadableImageError."""
    source = source if isinstance(source, Source) else Source(Path(source))
    check_unchanged(source)
    # GDAL and OpenCV are slow to import, and most projects need only one of them.
    if source.path.suffix.lower() in RASTER_SUFFIXES:
        from skysift.imagery.raster import RasterReader

        return RasterReader(source)
    from skysift.imagery.photo import PhotoReader

    return PhotoReader(source.path)
