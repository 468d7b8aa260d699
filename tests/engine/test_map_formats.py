"""Counts as files, read back with GDAL, and `skysift count`."""

import csv
import json
import re
import select
import socket
import zipfile
from dataclasses import replace

import numpy as np
import pyogrio
import pytest
import shapely
from pyproj import Transformer

from flying import NADIR, write_water
from label_files import lay_out
from skysift.core.boxes import Boxes
from skysift.core.errors import InputError
from skysift.demo.survey import SurveyPlan, render_survey
from skysift.formats.maps import export_map
from skysift.geo.areas import read_area
from skysift.store.intake import add_imagery
from skysift.store.remarks import Remark, Remarks
from support import skysift

NAME, NOTE = '=1+<b>boat</b> & "é"', "<script>alert(1)</script>]]>"
BOAT = (8 + 25 / 71_696, 50 + 12.5 / 111_229)


@pytest.fixture
def boats(project, tmp_path):
    """One boat with a position and a note, and one in a later photo without GPS. Neither photo is done."""
    write_water(tmp_path / "photos/b.jpg", replace(NADIR, latitude=None, captured_at="2025-01-01T15:00:00"))
    ids = add_imagery(project, [write_water(tmp_path / "photos/a.jpg").parent])
    labels = project.labels.add(np.array(ids), Boxes.of([(290, 90, 310, 110)] * 2, project.classes.add(NAME)))
    Remarks(project.database).save(Remark(ids[0], int(labels[0]), note=NOTE))
    return project


def read_back(path, layer=None):
    meta, _, shapes, values = pyogrio.raw.read(path, layer=layer)
    return shapely.from_wkb(shapes), dict(zip(meta["fields"], values, strict=True))


@pytest.mark.parametrize(
    ("name", "layer", "class_field", "points"),
    [
        ("geojson", None, "class", 2),
        ("gpkg", "objects", "class", 2),
        ("kml", "objects", "class", 1),
        ("gpx", "waypoints", "type", 1),
    ],
)
def test_gdal_reads_back_the_position_and_the_class(boats, tmp_path, name, layer, class_field, points):
    export_map(boats, tmp_path / f"out.{name}", name)
    shapes, fields = read_back(tmp_path / f"out.{name}", layer)
    assert shapely.get_coordinates(shapes).ravel() == pytest.approx(BOAT, abs=1e-7)
    assert list(fields[class_field]) == [NAME] * points
    written = (tmp_path / f"out.{name}").read_bytes().decode(errors="ignore")
    assert "partial count" in written and "not examined: 7,500 m" in written and "is unknown" in written


def test_note_is_text_in_google_earths_balloon(boats, tmp_path):
    export_map(boats, tmp_path / "out.kml", "kml")
    assert read_back(tmp_path / "out.kml", "objects")[1]["description"][0].endswith("&lt;/script&gt;]]&gt;")


def test_class_name_is_no_formula_in_a_spreadsheet(boats, tmp_path):
    export_map(boats, tmp_path / "out", "points-csv")
    with (tmp_path / "out/test.csv").open(encoding="utf-8-sig") as file:
        placed, unplaced = csv.DictReader(file)
    assert (placed["class"], placed["note"], placed["search"]) == (f"'{NAME}", NOTE, "partial")
    assert (float(placed["longitude"]), unplaced["longitude"]) == (pytest.approx(BOAT[0], abs=1e-7), "")
    assert len(pyogrio.raw.read(tmp_path / "out/test.csv")[3][0]) == 2


def test_report_holds_its_pictures_and_keeps_words_as_text(boats, tmp_path):
    export_map(boats, tmp_path / "report.html", "report")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "<script" not in page and "<b>boat" not in page and "&lt;script&gt;" in page
    assert [link[:11] for link in re.findall(r'(?:src|href)="([^"]*)"', page)] == ["data:image/"] * 3
    for words in ("Partial survey report", "do not add them up", "7,500 m²", "is unknown", "Research use only"):
        assert words in page


@pytest.mark.parametrize("name", ["geojson", "gpkg", "kml", "gpx", "points-csv", "report"])
def test_count_of_nothing_can_be_exported(project, tmp_path, name):
    add_imagery(project, [write_water(tmp_path / "a.jpg")])
    assert "0 objects" in export_map(project, tmp_path / "out", name)
    assert next((tmp_path / "out").iterdir()).stat().st_size


def test_area_is_read_in_its_own_crs_and_a_bad_one_is_explained(tmp_path):
    x, y = Transformer.from_crs("EPSG:4326", "EPSG:32632", always_xy=True).transform(8, 50)
    square = shapely.to_wkb([shapely.box(x, y, x + 100, y + 100)])
    pyogrio.raw.write(str(tmp_path / "a.shp"), square, [], [], geometry_type="Polygon", crs="EPSG:32632")
    assert read_area(tmp_path / "a.shp").contains(shapely.Point(BOAT))
    (tmp_path / "a.prj").unlink()
    (tmp_path / "point.geojson").write_text('{"type": "Point", "coordinates": [8, 50]}')
    (tmp_path / "cut.kml").write_text("<kml")
    for name, cause in (
        ("a.shp", r"\.prj"),
        ("point.geojson", "no polygons"),
        ("cut.kml", "damaged"),
        ("x.gpkg", "missing"),
    ):
        with pytest.raises(InputError, match=cause):
            read_area(tmp_path / name)


SQUARE = {"type": "Polygon", "coordinates": [[[8, 50], [9, 50], [9, 51], [8, 51], [8, 50]]]}
KML = (
    '\ufeff<?xml version="1.0"?><kml xmlns="http://www.opengis.net/kml/2.2"><Placemark><Polygon><outerBoundaryIs>'
    "<LinearRing><coordinates>8,50,0 9,50,0 9,51,0 8,51,0 8,50,0</coordinates></LinearRing></outerBoundaryIs></Polygon>"
    "</Placemark></kml>"
)


def test_area_is_the_same_from_a_geometry_a_feature_or_google_earth(tmp_path):
    files = {
        "a.json": json.dumps(SQUARE),
        "b.geojson": json.dumps({"type": "Feature", "geometry": SQUARE}),
        "c.kml": KML,
    }
    with zipfile.ZipFile(lay_out(tmp_path, files) / "d.kmz", "w") as packed:
        packed.writestr("doc.kml", KML)
    for name in (*files, "d.kmz"):
        assert read_area(tmp_path / name).equals(shapely.box(8, 50, 9, 51))


def test_area_whose_crs_is_a_link_is_refused_without_following_it(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        link = {"type": "link", "properties": {"href": f"http://127.0.0.1:{server.getsockname()[1]}/crs"}}
        with pytest.raises(InputError, match="what its coordinates mean"):
            read_area(lay_out(tmp_path, {"a.geojson": json.dumps(SQUARE | {"crs": link})}) / "a.geojson")
        assert not select.select([server], [], [], 0)[0]


def test_command_detects_if_it_must_and_writes_one_point_an_object(project, tmp_path):
    survey = render_survey(tmp_path / "photos", SurveyPlan(strips=1, photos_a_strip=3))
    add_imagery(project, [survey.folder])
    project.close()
    result = skysift("count", project.folder, "--suggestions", 0.5, "--out", tmp_path / "cars.geojson")
    cars = [feature["properties"] for feature in json.loads((tmp_path / "cars.geojson").read_text("utf-8"))["features"]]
    assert "Detecting first" in result.stderr and f"{len(survey.car_ids())} objects" in result.stdout
    assert [car["class"] for car in cars] == ["car"] * len(survey.car_ids())
    assert sum(car["sightings"] for car in cars) > len(cars) and all(5 <= car["error_m"] < 15 for car in cars)
    refused = skysift("count", project.folder, "--out", tmp_path / "cars.docx", check=False)
    assert refused.returncode and ".geojson" in refused.stderr and "Traceback" not in refused.stderr
