"""Between features on the map and boxes on an orthomosaic."""

import itertools
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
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
FAR = 1e12
PIXEL_FIELDS = ("xmin", "ymin", "xmax", "ymax")
OPTIONS: dict[str, dict[str, Any]] = {".geojson": {"COORDINATE_PRECISION": 12}, ".shp": {"encoding": "UTF-8"}}


def _reprojected(shapes: NDArray[Any], source: str | None, target: str | None) -> NDArray[Any]:
    """Where either CRS is not stated, they are taken to be the same."""
    if not (source and target):
        return shapes
    transformer = pyproj.Transformer.from_crs(source, target, always_xy=True)
    # A point that the target cannot show comes back infinite.
    return shapely.transform(
        shapes, lambda points: np.nan_to_num(np.column_stack(transformer.transform(*points.T.tolist()))).clip(-FAR, FAR)
    )


def _to_pixels(layer: Layer, camera: Camera) -> NDArray[Any]:
    matrix = np.reshape(camera.transform or (), (2, 3))
    shapes, inverse = _reprojected(layer.shapes, layer.crs, camera.crs), np.linalg.pinv(matrix[:, :2])
    return shapely.transform(shapes, lambda points: (points - matrix[:, 2]) @ inverse.T)


def _to_map(xyxy: Floats, camera: Camera, crs: str | None) -> NDArray[Any]:
    matrix = np.reshape(camera.transform or (), (2, 3))
    shapes = shapely.transform(shapely.box(*xyxy.T), lambda points: points @ matrix[:, :2].T + matrix[:, 2])
    return _reprojected(shapes, camera.crs, crs)


def _image_named(properties: Mapping[str, Any]) -> str | None:
    name = properties.get("image") or properties.get("image_path")
    return PureWindowsPath(name).name if isinstance(name, str) else None


def lies_on(file: Path, raster: Path) -> bool:
    """Whether a map file that can be read has some polygon on a raster."""
    with suppress(InputError, pyproj.exceptions.ProjError):
        if (facts := probe(raster)).camera.transform:
            bounds = shapely.box(0, 0, facts.width, facts.height)
            layers = (_to_pixels(layer, facts.camera) for layer in read_features(file))
            return any(shapely.intersects(shapes[shapely.area(shapes) > 0], bounds).any() for shapes in layers)
    return False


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
    if reading.files and not reading.sheets:
        raise InputError(
            f"{reading.files[0]} has nothing on an orthomosaic in the project or beside it. "
            "Add the orthomosaic first, or check the layer's CRS."
        )


def _place(layer: Layer, file: Path, reading: Reading) -> list[Placed]:
    """The rasters that the features or the file's name point to, or failing those, the likeliest under the layer."""
    names = dict.fromkeys(map(_image_named, layer.properties)) or {None: None}
    named = [found[1] for name in names if (found := reading.finder.find(file, name))]
    for paths in itertools.chain([named], reading.finder.rasters()):
        placed: list[Placed] = []
        for facts in (facts for facts in map(probe, dict.fromkeys(paths)) if facts.camera.transform):
            shapes = _to_pixels(layer, facts.camera)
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
    return []


def _add_sheets(layer: Layer, file: Path, placed: Sequence[Placed], reading: Reading) -> None:
    filled = {field for one in layer.properties for field, value in one.items() if _text(value)}
    field = next((field for field in CLASS_FIELDS if field in filled), None)
    if len(filled & {*CLASS_FIELDS}) > 1:
        reading.notes.add(f"Layers with several fields that could be the class, read by '{field}'", example=file.name)
    reading.notes.add(
        f"Layers with no field for the class, read as '{UNNAMED_CLASS}'", not field and len(layer.shapes) > 0
    )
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
        shapes = shapely.to_wkb(_to_map(picture.boxes.xyxy, camera, crs))
        path = writing.folder / part / f"{picture.stem}{suffix}"
        try:
            options = {"geometry_type": "Polygon", "crs": crs or camera.crs, **OPTIONS.get(suffix, {})}
            pyogrio.raw.write(path, shapes, list(columns.values()), list(columns), **options)
        except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
            raise InputError(f"{path.name} could not be written ({error}). Nothing was exported.") from None
