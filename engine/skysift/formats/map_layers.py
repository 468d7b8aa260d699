"""Labels on an orthomosaic as polygons on the map: GeoJSON, GeoPackage and Shapefile, in any CRS."""

import re
from functools import partial

from skysift.formats.incoming import Reading
from skysift.formats.label_format import LabelFormat
from skysift.formats.outgoing import Writing


# GDAL and PROJ are slow to import, and most label files need neither.
def _read(reading: Reading) -> None:
    from skysift.formats.map_labels import read_layers

    read_layers(reading)


def _write(suffix: str, writing: Writing) -> None:
    from skysift.formats.map_labels import write_layers

    write_layers(writing, suffix)


FORMATS = tuple(
    LabelFormat(f"{name}-boxes", title, suffixes, re.compile(mark), _read, partial(_write, suffixes[0]), on_map=True)
    for name, title, suffixes, mark in (
        ("geojson", "GeoJSON", (".geojson", ".json"), r'"type"\s*:\s*"Feature(Collection)?"'),
        ("gpkg", "GeoPackage", (".gpkg",), r"\ASQLite format 3"),
        ("shapefile", "Shapefile", (".shp",), r""),
    )
)
