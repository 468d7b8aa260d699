"""A count as points for GIS programs, Google Earth, GPS units and spreadsheets."""

import html
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio
import shapely

from skysift.core.boxes import Boxes
from skysift.core.errors import InputError
from skysift.core.files import replacing
from skysift.core.progress import Progress
from skysift.core.wording import some
from skysift.formats.spreadsheet import write_csv
from skysift.geo import wording
from skysift.geo.counting import Count, FlightCount
from skysift.geo.frame import WGS84
from skysift.geo.statement import as_text, state
from skysift.store.project import Project

Columns = dict[str, Any]
NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def _words(values: list[str]) -> Any:
    return np.array([NOT_IN_XML.sub(" ", value) for value in values], object)


def object_columns(count: Count, counted: FlightCount) -> Columns:
    """A row an object. Each row repeats how complete the search was, so that no filter can lose that."""
    objects, sightings, coverage, size = counted.objects, counted.sightings, counted.coverage, len(counted.objects)
    notes = dict[int, dict[str, None]]()
    for remark in count.notes:
        rows = np.flatnonzero(sightings.image_ids == remark.image_id)
        for row in replace(remark, label_id=None).find_in(Boxes.of(sightings.boxes.xyxy[rows], ids=rows)).ids:
            notes.setdefault(counted.numbers[row], {})[remark.note] = None
    areas = {"reviewed": coverage.reviewed, "detected": coverage.detected, "not_examined": coverage.not_examined}
    has_area = coverage.photos_unplaced < len(counted.flight.images)
    return {
        "object": np.arange(1, size + 1, dtype=np.int32),
        "class": _words([count.classes[id_].name for id_ in objects.class_ids.tolist()]),
        "latitude": objects.lonlat[:, 1].round(7),
        "longitude": objects.lonlat[:, 0].round(7),
        "error_m": np.ceil(objects.error_m * 10) / 10,
        "sightings": objects.sightings.astype(np.int32),
        "status": _words(["labelled" if reviewed else "unreviewed suggestion" for reviewed in objects.reviewed]),
        "score": np.where(objects.reviewed, np.nan, sightings.boxes.scores[objects.best].round(3)),
        "may_have_moved": objects.may_have_moved,
        "missed_in": objects.missed_in.astype(np.int32),
        "less_sure": objects.less_sure,
        "length_m": objects.size_m[:, 0].round(2),
        "width_m": objects.size_m[:, 1].round(2),
        "located_by": _words([sightings.located.basis[row] for row in objects.best.tolist()]),
        "note": _words(["; ".join(notes.get(number, ())) for number in objects.numbers.tolist()]),
        "flight": _words([counted.flight.name] * size),
        "image": _words([counted.flight.images[place].name for place in sightings.places[objects.best].tolist()]),
        **dict(zip(("xmin", "ymin", "xmax", "ymax"), sightings.boxes.xyxy[objects.best].round(2).T, strict=True)),
        "search": _words(["partial" if state(count, counted).partial else "complete"] * size),
        **{
            f"{name}_m2": np.full(size, round(shape.area) if has_area else np.nan, float)
            for name, shape in areas.items()
        },
        # Not "model", which GDAL takes for a 3D model in KML.
        "detector": _words([count.model.card.name] * size),
        "validation_recall": _words(["unknown" if count.recall is None else f"{count.recall:.3f}"] * size),
    }


def _of_all_flights(count: Count) -> Columns:
    if not count.flights:
        raise InputError("The project has no imagery, so there is nothing to export.")
    parts = [object_columns(count, counted) for counted in count.flights]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _title(count: Count) -> str:
    partial = any(state(count, counted).partial for counted in count.flights)
    return NOT_IN_XML.sub(" ", f"{count.project_name}: {'partial count' if partial else 'count'}")


def _points(columns: Columns) -> Any:
    return np.where(np.isnan(columns["latitude"]), None, shapely.points(columns["longitude"], columns["latitude"]))


def _placed(columns: Columns, progress: Progress) -> Columns:
    known = np.isfinite(columns["latitude"])
    if not known.all():
        progress.notice(f"This format cannot hold objects with no position. Left out: {(~known).sum():,}.")
    return {name: values[known] for name, values in columns.items()}


@contextmanager
def _draft(path: Path) -> Iterator[Path]:
    try:
        with replacing(path) as draft:
            yield draft
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise InputError(f"{path} could not be written: {error}") from error


def _write(path: Path, shapes: Any, columns: Columns, kind: str = "Point", **options: Any) -> None:
    data = shapely.to_wkb(shapes), [np.ascontiguousarray(values) for values in columns.values()], list(columns)
    pyogrio.raw.write(str(path), *data, geometry_type=kind, crs=WGS84, **options)


def write_geojson(project: Project, count: Count, path: Path, progress: Progress) -> None:
    columns = _of_all_flights(count)
    members = json.dumps({"description": as_text(count)})
    options = {"RFC7946": "YES", "FOREIGN_MEMBERS_COLLECTION": members, "SIGNIFICANT_FIGURES": "12"}
    with _draft(path) as draft:
        _write(draft, _points(columns), columns, driver="GeoJSON", layer=_title(count), layer_options=options)


def write_geopackage(project: Project, count: Count, path: Path, progress: Progress) -> None:
    columns, ground = _of_all_flights(count), []
    for counted in count.flights:
        coverage, frame = counted.coverage, counted.registration.frame
        parts = {
            "reviewed": coverage.reviewed,
            "detected only": coverage.detected,
            "not examined": coverage.not_examined,
        }
        for name, shape in parts.items():
            if frame and shape.area:
                polygons = shapely.multipolygons([part for part in shapely.get_parts(shape) if part.area])
                ground.append((shapely.transform(polygons, frame.to_lonlat), counted.flight.name, name, shape.area))
    with _draft(path) as draft:
        options = {"IDENTIFIER": _title(count), "DESCRIPTION": as_text(count)}
        _write(draft, _points(columns), columns, driver="GPKG", layer="objects", layer_options=options)
        if ground:
            shapes, flights, names, areas = map(list, zip(*ground, strict=True))
            fields = {"flight": _words(flights), "ground": _words(names), "area_m2": np.round(areas)}
            _write(draft, shapes, fields, "MultiPolygon", driver="GPKG", layer="coverage")


def _descriptions(columns: Columns) -> list[str]:
    names = ("status", "sightings", "error_m", "may_have_moved", "less_sure", "search", "flight", "note")
    return [
        ", ".join(filter(None, (
            status, some(seen, "sighting"), wording.radius(error_m), "may have moved" * moved,
            "less sure" * less_sure, f"{search} search", flight, note,
        )))
        for status, seen, error_m, moved, less_sure, search, flight, note in zip(
            *(columns[name].tolist() for name in names), strict=True
        )
    ]  # fmt: skip


def _names(columns: Columns) -> Any:
    return _words([f"{name} {number}" for name, number in zip(columns["class"], columns["object"], strict=True)])


def write_kml(project: Project, count: Count, path: Path, progress: Progress) -> None:
    columns = _placed(_of_all_flights(count), progress)
    # Google Earth shows a description as HTML, so the text in one is escaped twice over.
    described = _words([html.escape(words) for words in _descriptions(columns)])
    fields = {"Name": _names(columns), "description": described} | {
        name: columns[name] for name in columns if name != "note"
    }
    summary = f"<pre>{html.escape(NOT_IN_XML.sub(' ', as_text(count)))}</pre>"
    options = {"NAME": _title(count), "DESCRIPTION": summary}
    with _draft(path) as draft:
        _write(draft, _points(columns), fields, driver="LIBKML", layer="objects", dataset_options=options)


def write_gpx(project: Project, count: Count, path: Path, progress: Progress) -> None:
    columns = _placed(_of_all_flights(count), progress)
    fields = {"name": _names(columns), "desc": _words(_descriptions(columns)), "type": columns["class"]}
    options = {"METADATA_NAME": _title(count), "METADATA_DESCRIPTION": NOT_IN_XML.sub(" ", as_text(count))}
    with _draft(path) as draft:
        _write(draft, _points(columns), fields, driver="GPX", layer="waypoints", dataset_options=options)


def write_points_csv(project: Project, count: Count, path: Path, progress: Progress) -> None:
    columns = _of_all_flights(count)
    rows = zip(*(values.tolist() for values in columns.values()), strict=True)
    write_csv(path, list(columns), ([None if cell != cell else cell for cell in row] for row in rows))
