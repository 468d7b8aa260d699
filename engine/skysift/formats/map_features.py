"""Reading the features of a map file."""

import codecs
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NotRequired, TypedDict

import numpy as np
import pyogrio
import shapely
from numpy.typing import NDArray
from pydantic import BeforeValidator, FailFast, TypeAdapter

from skysift.core.errors import InputError
from skysift.formats.text import HEAD_BYTES, check_size, read_json

# GDAL picks its driver by content, and some drivers follow links. Nothing else reaches it under these suffixes.
MAGIC = {".gpkg": b"SQLite format 3\0", ".shp": b"\0\0\x27\x0a", ".kmz": b"PK", ".zip": b"PK", ".kml": b"<"}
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


def _as_collection(content: Any) -> Any:
    """A file may hold one feature, or only a geometry."""
    if not isinstance(content, dict) or "features" in content or content.get("type") in (None, "FeatureCollection"):
        return content
    return content | {"features": [content if content["type"] == "Feature" else {"geometry": content}]}


_SHAPE: TypeAdapter[_Collection] = TypeAdapter(Annotated[_Collection, BeforeValidator(_as_collection)])


def read_features(path: Path) -> list[Layer]:
    magic = MAGIC.get(path.suffix.lower())
    if not magic:
        return [_geojson(path)]
    check_size(path)
    with path.open("rb") as file:
        if not file.read(HEAD_BYTES).lstrip(codecs.BOM_UTF8 + b" \t\r\n").startswith(magic):
            raise InputError(f"{path} is not what its name says, or it is damaged. Save the layer again.")
    try:
        return [
            _layer(path.resolve(), name)
            for name, kind in pyogrio.list_layers(path.resolve())
            if kind and name != COVERAGE
        ]
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, shapely.GEOSException, ValueError) as error:
        cause = "its .shx file is missing" if "SHAPE_RESTORE_SHX" in str(error) else error
        raise InputError(f"{path} is damaged ({cause}). Save the layer again, with all its files.") from None


def _layer(path: Path, name: str) -> Layer:
    meta, _, shapes, columns = pyogrio.raw.read(path, layer=name, force_2d=True)
    fields = {field.lower(): column.tolist() for field, column in zip(meta["fields"], columns, strict=True)}
    properties = [{field: values[row] for field, values in fields.items()} for row in range(len(shapes))]
    return Layer(shapely.from_wkb(shapes, on_invalid="fix"), properties, meta["crs"])


def _geojson(path: Path) -> Layer:
    """Not through GDAL, which would fetch a `crs` that is given as a link."""
    content = read_json(path, _SHAPE, "GeoJSON")
    features, shapes = content["features"], np.empty(len(content["features"]), object)
    for place, feature in enumerate(features):
        try:
            shapes[place] = shapely.geometry.shape(feature["geometry"]) if feature["geometry"] else None
        except shapely.errors.ShapelyError, AttributeError, LookupError, OverflowError, TypeError, ValueError:
            raise InputError(f"{path}, at features[{place}]: the geometry is damaged. Save the layer again.") from None
    if not np.isfinite(points := shapely.get_coordinates(shapes)).all():
        raise InputError(f"{path} has a coordinate that is not a number. Save the layer again.")
    properties = [{key.lower(): value for key, value in (one.get("properties") or {}).items()} for one in features]
    if named := content.get("crs"):
        return Layer(shapes, properties, str(named["properties"].get("name") or json.dumps(named)))
    in_degrees = (abs(points) <= (180, 90)).all()
    return Layer(shapes, properties, WGS84 if in_degrees else None)
