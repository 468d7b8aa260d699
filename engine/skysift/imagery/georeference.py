"""Where a raster lies: from a GeoTIFF's own tags, or from a world file beside any image."""

import warnings
from pathlib import Path

DRIVERS = {".tif": "GTiff", ".tiff": "GTiff", ".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG", ".bmp": "BMP"}


def _beside(path: Path, *suffixes: str) -> Path | None:
    spellings = (path.with_suffix(spelt) for suffix in suffixes for spelt in (suffix, suffix.upper()))
    return next((file for file in spellings if file.is_file()), None)


def read_georeference(path: Path) -> tuple[list[float], str | None] | None:
    """The affine transform from pixel edges, and the CRS if one is stated. None for an image that is not placed."""
    suffix = path.suffix.lower()
    sidecars = (f"{suffix[:2]}{suffix[-1:]}w", f"{suffix}w", ".wld", f"{path.suffix}.aux.xml")
    if suffix not in DRIVERS or (DRIVERS[suffix] != "GTiff" and not _beside(path, *sidecars)):
        return None
    # GDAL is slow to import, and a flight of plain photos never needs it.
    import rasterio

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
            with rasterio.open(path, driver=DRIVERS[suffix]) as dataset:
                transform, crs = dataset.transform, dataset.crs
    except rasterio.errors.RasterioError:
        return None
    if transform.is_identity or transform.is_degenerate:
        return None
    if not crs and (projection := _beside(path, ".prj")):
        try:
            crs = rasterio.crs.CRS.from_wkt(projection.read_text("utf-8-sig", errors="replace"))
        except rasterio.errors.CRSError:
            crs = None
    return list(transform[:6]), crs.to_wkt() if crs else None
