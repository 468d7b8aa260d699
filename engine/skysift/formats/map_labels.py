"""Between features on the map and boxes on an orthomosaic."""

import itertools
import math
from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import pyogrio
import pyproj
import shapely
from numpy.typing import NDArray

from skysift.core.arrays import Floats, Mask
from skysift.core.boxes import areas
from skysift.core.errors import InputError
from skysift.formats.incoming import NO_AREA, POLYGONS, Reading
from skysift.formats.locating import PART_FOLDER
from skysift.formats.map_features import WGS84, Layer, read_features
from skysift.formats.naming import CLASS_FIELDS, UNNAMED_CLASS, occlusion_name, occlusion_named
from skysift.formats.outgoing import Writing
from skysift.formats.text import number
from skysift.imagery.camera import Camera
from skysift.imagery.discovery import ImageFacts, probe

Placed = tuple[ImageFacts, NDArray[Any], Mask]
"""A raster, all the shapes of a layer in its pixels, and which of them lie on it."""
PIXEL_FIELDS = ("xmin", "ymin", "xmax", "ymax")
OPTIONS: dict[str, dict[str, Any]] = {".geojson": {"COORDINATE_PRECISION": 12}, ".shp": {"encoding": "UTF-8"}}


def _moved(shapes: NDArray[Any], camera: Camera, crs: str | None, *, to_map: bool) -> NDArray[Any]:
    """Shapes from pixels to the map, or back. Without a CRS, the map is the raster's own."""
    matrix = np.reshape([*(camera.transform or ()), 0, 0, 1], (3, 3))
    matrix = (
        matrix if to_map else np.linalg.pinv(matrix[:2, :2]) @ np.array([[1, 0, -matrix[0, 2]], [0, 1, -matrix[1, 2]]])
    )
    ends = (camera.crs, crs) if to_map else (crs, camera.crs)
    transformer = pyproj.Transformer.from_crs(*ends, always_xy=True) if crs and camera.crs else None

    def project(points: Floats) -> Floats:
        moved = np.column_stack(transformer.transform(*points.T.tolist())) if transformer else points
        return np.nan_to_num(moved).clip(-1e12, 1e12)

    def place(points: Floats) -> Floats:
        return points @ matrix[:2, :2].T + matrix[:2, 2]

    return shapely.transform(shapes, lambda points: project(place(points)) if to_map else place(project(points)))


def _image_named(properties: Mapping[str, Any]) -> str | None:
    name = properties.get("image") or properties.get("image_path")
    return PureWindowsPath(name).name if isinstance(name, str) else None


def read_layers(reading: Reading) -> None:
    reading.declare(reading.listed_classes())
    for file in reading.each_file():
        for layer in read_features(file):
            try:
                placed = _place(layer, file, reading)
            except pyproj.exceptions.ProjError:
                raise InputError(f"{file}: its CRS is unknown, or cannot be related to the orthomosaic's.") from None
            reading.notes.add("Layers with no CRS, taken to be in their orthomosaic's", not layer.crs, file.name)
            _add_sheets(layer, file, placed, reading)


def _place(layer: Layer, file: Path, reading: Reading) -> list[Placed]:
    names = dict.fromkeys(map(_image_named, layer.properties)) or {None: None}
    named = [found[1] for name in names if (found := reading.finder.find(file, name))]
    for paths in itertools.chain([named], reading.finder.rasters()):
        placed: list[Placed] = []
        for facts in (facts for facts in map(probe, dict.fromkeys(paths)) if facts.camera.transform):
            shapes = _moved(layer.shapes, facts.camera, layer.crs, to_map=False)
            on = shapely.intersects(shapes, shapely.box(0, 0, facts.width, facts.height))
            if paths is named:
                on &= np.array(
                    [_image_named(one) in (None, facts.path.name) or len(named) == 1 for one in layer.properties], bool
                )
            if twin := next((other for other, _, same in placed if on.any() and (on == same).all()), None):
                raise InputError(
                    f"{file} lies on both {twin.path} and {facts.path}. Name it like the one it belongs to."
                )
            if on.any() or (paths is named and not len(on)):
                placed.append((facts, shapes, on))
        if placed:
            return placed
    if len(layer.shapes) and len(reading.files) == 1:
        raise InputError(
            f"{file} lies on no orthomosaic in the project or beside it. Add that first, or check the CRS."
        )
    return []


def _add_sheets(layer: Layer, file: Path, placed: Sequence[Placed], reading: Reading) -> None:
    filled = {field for one in layer.properties for field, value in one.items() if _text(value)}
    field = next((field for field in CLASS_FIELDS if field in filled), None)
    if len(filled & {*CLASS_FIELDS}) > 1:
        reading.notes.add(f"Layers with several fields that could be the class, read by '{field}'", example=file.name)
    anywhere = np.any([np.zeros(len(layer.shapes), bool), *(on for _, _, on in placed)], axis=0)
    reading.notes.add("Features that lie on no orthomosaic, left out", int((~anywhere).sum()), file.name)
    for facts, shapes, on in placed:
        sheet = reading.sheet(file, facts.path.name)
        sheet.image, sheet.only_around_labels = facts.path, not PART_FOLDER.fullmatch(file.parent.name)
        for row, corners, area in zip(
            np.flatnonzero(on), shapely.bounds(shapes[on]), shapely.area(shapes[on]), strict=True
        ):
            properties = layer.properties[row]
            if properties.get("status") == "unreviewed suggestion":
                reading.notes.add("Unreviewed suggestions left out")
                continue
            if area:
                reading.notes.add(POLYGONS, not math.isclose(area, areas(corners), rel_tol=0.01))
            elif _image_named(properties) == facts.path.name and all(_text(properties.get(f)) for f in PIXEL_FIELDS):
                corners = np.array([number(str(properties[side]), file) for side in PIXEL_FIELDS])
            else:
                reading.notes.add(NO_AREA)
                continue
            name = _text(properties.get(field)) if field else UNNAMED_CLASS
            sheet.add(name, tuple(corners.round(3).tolist()), occlusion_named(properties.get("occlusion")))


def _text(value: object) -> str:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:g}"
    return str(value) if isinstance(value, str | int) else ""


def write_layers(writing: Writing, suffix: str) -> None:
    """A layer an orthomosaic, in its own CRS; GeoJSON is in longitude and latitude, as its standard asks."""
    writing.write_class_list()
    for part, picture in writing.each_picture():
        rows, camera = list(writing.rows(picture.boxes)), picture.camera
        crs = WGS84 if suffix == ".geojson" else None
        columns = {
            "class": np.array([name for name, *_ in rows], object),
            "occlusion": np.array([occlusion_name(level) for _, _, level, _ in rows], object),
            "score": np.array([score for *_, score in rows], float),
        }
        shapes = shapely.to_wkb(_moved(shapely.box(*picture.boxes.xyxy.T), camera, crs, to_map=True))
        path = writing.folder / part / f"{picture.stem}{suffix}"
        try:
            options = {"geometry_type": "Polygon", "crs": crs or camera.crs, **OPTIONS.get(suffix, {})}
            pyogrio.raw.write(path, shapes, list(columns.values()), list(columns), **options)
        except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
            raise InputError(f"{path.name} could not be written ({error}). Nothing was exported.") from None
