"""The area to which a count is limited, in longitude and latitude."""

from pathlib import Path

import numpy as np
import shapely

from skysift.core.arrays import Floats
from skysift.core.errors import InputError
from skysift.formats.map_features import Layer, read_features
from skysift.geo.coverage import Shape
from skysift.geo.frame import WGS84, transformer
from skysift.store.project import Project
from skysift.store.survey import SurveyEdits

AREA_SUFFIXES = (".geojson", ".json", ".kml", ".kmz", ".gpkg", ".shp", ".zip")


def _polygons(shapes: list[Shape]) -> Shape:
    valid = shapely.make_valid(shapely.force_2d(shapes), method="structure", keep_collapsed=False)
    return shapely.union_all([part for part in shapely.get_parts(shapely.get_parts(valid)) if part.area > 0])


def _in_degrees(path: Path, layer: Layer) -> Shape:
    shape = _polygons(list(layer.shapes))
    if shape.is_empty:
        return shape
    if not (convert := layer.crs and transformer(layer.crs, WGS84)):
        raise InputError(
            f"{path} does not say what its coordinates mean. Save it in longitude and latitude or, if it is a "
            "Shapefile, put its .prj file beside it."
        )
    return shapely.transform(shape, lambda points: np.column_stack(convert.transform(*points.T)))


def read_area(path: Path) -> Shape:
    """All the polygons of a map file, in any CRS."""
    advice = "Choose a GeoJSON, KML, GeoPackage or Shapefile that holds polygons."
    if not path.is_file() or path.suffix.lower() not in AREA_SUFFIXES:
        raise InputError(f"{path} is missing, or is not a map file. {advice}")
    area = _polygons([_in_degrees(path, layer) for layer in read_features(path)])
    if area.is_empty:
        raise InputError(f"{path} holds no polygons. {advice}")
    if not shapely.box(-360, -90, 360, 90).contains(area):
        raise InputError(f"{path}: the coordinates do not fit the system that the file names. Save it again.")
    return area


def set_area(project: Project, area: Shape | None) -> None:
    """Limit the project's counts to an area. None lifts the limit."""
    if area is not None and (area := _polygons([area])).is_empty:
        raise InputError("An area needs at least three corners that are not in a line.")
    SurveyEdits(project.database).set_area(shapely.geometry.mapping(area) if area else None)


def set_drawn_area(project: Project, corners: Floats) -> None:
    set_area(project, shapely.Polygon(corners))
