"""The formats in which a count leaves Skysift. Light to import: a writer is loaded when it is used."""

import pkgutil
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from skysift.core.errors import InputError
from skysift.core.progress import Progress
from skysift.store.project import Project

if TYPE_CHECKING:
    from skysift.geo.counting import Count


@dataclass(frozen=True, slots=True)
class MapFormat:
    title: str
    suffix: str
    writer: str
    """As "module:name", called with the project, the count, a path and a Progress."""


MAP_FORMATS = {
    "geojson": MapFormat("GeoJSON", ".geojson", "skysift.formats.points:write_geojson"),
    "gpkg": MapFormat("GeoPackage", ".gpkg", "skysift.formats.points:write_geopackage"),
    "kml": MapFormat("KML, for Google Earth", ".kml", "skysift.formats.points:write_kml"),
    "gpx": MapFormat("GPX, for a GPS unit", ".gpx", "skysift.formats.points:write_gpx"),
    "points-csv": MapFormat("CSV, for a spreadsheet", ".csv", "skysift.formats.points:write_points_csv"),
    "report": MapFormat("Survey report", ".html", "skysift.formats.report:write_report"),
}
OTHER_SUFFIXES = {".json": ".geojson", ".htm": ".html"}


def map_format_of(path: Path) -> MapFormat:
    suffix = OTHER_SUFFIXES.get(path.suffix.lower(), path.suffix.lower())
    if found := next((known for known in MAP_FORMATS.values() if known.suffix == suffix), None):
        return found
    raise InputError(f"{path}: end the name with one of {', '.join(known.suffix for known in MAP_FORMATS.values())}")


def write_count(project: Project, count: Count, path: Path | str, *, progress: Progress | None = None) -> None:
    """Write a file in the format that its suffix names."""
    if (path := Path(path)).is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    pkgutil.resolve_name(map_format_of(path).writer)(project, count, path, progress or Progress())


def export_map(
    project: Project, out: Path, format_name: str, *, min_score: float | None = None, progress: Progress | None = None
) -> str:
    """Count, write, and return what to tell the user. `out` is the file, or else a folder to put it in."""
    from skysift.geo.counting import count_objects
    from skysift.geo.statement import as_text

    chosen = MAP_FORMATS[format_name]
    path = out / f"{project.name}{chosen.suffix}" if out.is_dir() or not out.suffix else out
    if map_format_of(path) != chosen:
        raise InputError(f"{path}: a file in the format {format_name} ends with {chosen.suffix}")
    count = count_objects(project, min_score, progress=progress)
    write_count(project, count, path, progress=progress)
    return f"{as_text(count)}\n\nWrote {path}"
