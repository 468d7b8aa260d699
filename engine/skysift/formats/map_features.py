"""Reading the features of a map file."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NotRequired

import numpy as np
import pyogrio
import shapely
from numpy.typing import NDArray
from pydantic import FailFast, TypeAdapter
from typing_extensions import TypedDict

from skysift.core.errors import InputError
from skysift.formats.text import check_size, read_json

# GDAL picks its driver by content, and some drivers follow links. Nothing else reaches it under these suffixes.
MAGIC = {".gpkg": b"SQLite format 3\0", ".shp": b"\0\0\x27\x0a"}
COVERAGE = "coverage"
"""The layer of our own maps that shows the ground flown, not objects."""
WGS84 = "OGC:CRS84"


@dataclass(frozen=True, slots=True)
class Layer:
    shapes: NDArray[Any]
    properties: list[dict[str, Any]]
    """Their names are in lower case."""
    crs: str | None


class _Feature(TypedDict):
    geometry: dict[str, Any] | None
    properties: NotRequired[dict[str, Any] | None]


class _Crs(TypedDict):
    properties: dict[str, Any]


class _Collection(TypedDict):
    features: Annotated[list[_Feature], FailFast()]
    crs: NotRequired[_Crs | None]


_SHAPE = TypeAdapter(_Collection)


def read_features(path: Path) -> list[Layer]:
    magic = MAGIC.get(path.suffix.lower())
    if not magic:
        return [_geojson(path)]
    check_size(path)
    with path.open("rb") as file:
        if file.read(len(magic)) != magic:
            raise InputError(f"{path} is not what its name says, or it is damaged. Save the layer again.")
    try:
        layers = [_layer(path, name) for name, kind in pyogrio.list_layers(path) if kind and name != COVERAGE]
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, shapely.GEOSException, ValueError) as error:
        cause = "its .shx file is missing" if "SHAPE_RESTORE_SHX" in str(error) else error
        raise InputError(f"{path} cannot be read ({cause}). Save the layer again, with all its files.") from None
    return layers


def _layer(path: Path, name: str) -> Layer:
    meta, _, shapes, columns = pyogrio.raw.read(path, layer=name, force_2d=True)
    fields = {field.lower(): column.tolist() for field, column in zip(meta["fields"], columns, strict=True)}
    properties = [{field: values[row] for field, values in fields.items()} for row in range(len(shapes))]
    return Layer(shapely.from_wkb(shapes), properties, meta["crs"])


def _geojson(path: Path) -> Layer:
    """Not through GDAL, which would fetch a `crs` that is given as a link."""
    content = read_json(path, _SHAPE, "GeoJSON")
    features, shapes = content["features"], np.empty(len(content["features"]), object)
    for place, feature in enumerate(features):
        try:
            shapes[place] = shapely.geometry.shape(feature["geometry"]) if feature["geometry"] else None
        except (shapely.errors.ShapelyError, AttributeError, LookupError, OverflowError, TypeError, ValueError):
            raise InputError(f"{path}, at features[{place}]: the geometry is damaged. Save the layer again.") from None
    properties = [{key.lower(): value for key, value in (one.get("properties") or {}).items()} for one in features]
    if named := content.get("crs"):
        return Layer(shapes, properties, str(named["properties"].get("name") or json.dumps(named)))
    in_degrees = (abs(shapely.get_coordinates(shapes)) <= (180, 90)).all()
    return Layer(shapes, properties, WGS84 if in_degrees else None)
