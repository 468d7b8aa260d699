"""The rise of the ground about a flight, from a raster of elevations."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from skysift.core.arrays import Floats
from skysift.core.errors import InputError
from skysift.geo.frame import Frame

GRID_CELLS, RAY_STEPS = 768, 48


@dataclass(frozen=True, slots=True, eq=False)
class Terrain:
    """A square grid in a frame, from its north-west corner."""

    corner_m: Floats
    cell_m: float
    elevations_m: Floats
    level_m: float = 0.0
    """The elevation from which rises are measured."""

    def rise_m(self, ground_m: Floats) -> Floats:
        from scipy.ndimage import map_coordinates

        cells = np.nan_to_num((ground_m - self.corner_m) * (1, -1) / self.cell_m - 0.5).reshape(-1, 2)
        found = map_coordinates(self.elevations_m, cells.T[::-1], order=1, mode="nearest")
        return found.reshape(ground_m.shape[:-1]) - self.level_m

    def measured_from(self, level_m: float) -> Terrain:
        return replace(self, level_m=level_m)

    def drop_m(self, position_m: Floats, height_m: float, run: Floats) -> Floats:
        """How far rays fall before they first meet the ground. `run` is their travel for each metre down."""
        drops = np.linspace(0, max(height_m + self.level_m - float(self.elevations_m.min()), 0) + 1, RAY_STEPS)
        clearance = height_m - drops - self.rise_m(position_m + run[..., None, :] * drops[:, None])
        below = np.maximum((clearance <= 0).argmax(-1), 1)[..., None]
        before, after = (np.take_along_axis(clearance, step, -1)[..., 0] for step in (below - 1, below))
        return drops[below[..., 0] - 1] + drops[1] * np.clip(before / np.maximum(before - after, 1e-9), 0, 1)


def read_terrain(path: Path, frame: Frame, cameras_m: Floats, margin_m: float) -> Terrain:
    """Resample a GeoTIFF of elevations, in any CRS, to the ground round some camera positions."""
    import rasterio
    from rasterio.vrt import WarpedVRT
    from scipy.ndimage import distance_transform_edt

    low, high = cameras_m.min(0) - margin_m, cameras_m.max(0) + margin_m
    corner_m, cell_m = np.array([low[0], high[1]]), float((high - low).max() / GRID_CELLS)
    grid = {
        "crs": f"+proj=aeqd +lon_0={frame.longitude} +lat_0={frame.latitude} +datum=WGS84",
        "transform": rasterio.Affine(cell_m, 0, corner_m[0], 0, -cell_m, corner_m[1]),
        "width": GRID_CELLS,
        "height": GRID_CELLS,
    }
    advice = "Choose another terrain file in the flight's settings."
    try:
        with rasterio.open(path, driver="GTiff") as source:
            if not source.crs or source.count > 2:
                raise InputError(f"{path} is not a georeferenced raster of elevations. {advice}")
            bilinear = rasterio.enums.Resampling.bilinear
            with WarpedVRT(source, **grid, resampling=bilinear, dtype="float32", nodata=np.nan) as warped:
                elevations_m = warped.read(1) * source.scales[0] + source.offsets[0]
    except rasterio.errors.RasterioError as error:
        raise InputError(f"{path} is missing, or is not a GeoTIFF. {advice}") from error
    if np.isnan(Terrain(corner_m, cell_m, elevations_m).rise_m(cameras_m)).mean() > 0.5:
        raise InputError(f"{path} does not cover the ground under this flight. {advice}")
    nearest = distance_transform_edt(np.isnan(elevations_m), return_distances=False, return_indices=True)
    return Terrain(corner_m, cell_m, elevations_m[tuple(nearest)])
