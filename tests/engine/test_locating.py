"""Tags, and from a pixel to the ground."""

from dataclasses import replace

import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image
from pyproj import CRS, Transformer

from flying import NADIR, write_water
from skysift.core.boxes import Boxes
from skysift.core.window import Window
from skysift.geo.counting import count_objects
from skysift.geo.flights import edit_flight, find_flights
from skysift.geo.frame import Frame
from skysift.geo.lens import ground_m_per_px
from skysift.geo.statement import as_text
from skysift.geo.views import tagged_view
from skysift.imagery.attitude import headings_rad, rotation
from skysift.imagery.camera import Camera
from skysift.imagery.discovery import probe
from skysift.store.intake import add_imagery
from support import DATA, needs_shared, write_noise

BOUNDS, HERE, Tag = Window(0, 0, 400, 300), Frame(8.0, 50.0), ExifTags.Base
GIMBAL = 'drone-dji:GimbalYawDegree="{}" drone-dji:GimbalPitchDegree="{}" drone-dji:GimbalRollDegree="{}"'
DEWARP = 'drone-dji:DewarpData="2020-01-01;3000,3000,20,-10,-0.2,0.1,0.001,0.002,-0.03"'


def tagged(folder, xmp="", orientation=1, **details):
    exif = Image.Exif()
    exif[Tag.Orientation] = orientation
    exif.get_ifd(ExifTags.IFD.Exif).update({Tag[name]: value for name, value in details.items()})
    Image.new("RGB", (400, 300)).save(folder / "a.jpg", exif=exif, xmp=f"<rdf:Description {xmp}/>".encode())
    return probe(folder / "a.jpg").camera


def count_box(project, path, xyxy=(290, 90, 310, 110), **settings):
    (id_,) = add_imagery(project, [path])
    project.labels.add(id_, Boxes.of(xyxy, project.classes.add("boat")))
    if settings:
        (flight,) = find_flights(project)
        edit_flight(project, flight, replace(flight.settings, **settings))
    count = count_objects(project)
    return count.flights[0].objects, as_text(count)


@pytest.mark.parametrize(
    ("angles", "north_east_m"),
    [
        ((0, -90, 0), (12.5, 25)),
        ((180, -90, 180), (12.5, 25)),
        ((90, -90, 0), (-25, 12.5)),
        ((0, -45, 0), (128.571, 40.406)),
        ((0, -60, 5), (72.297, 31.908)),
    ],
)
def test_pixel_lands_where_the_geometry_says(angles, north_east_m):
    view = tagged_view(replace(NADIR, yaw_deg=angles[0], pitch_deg=angles[1], roll_deg=angles[2]), BOUNDS, HERE)
    assert view.to_ground(np.array([300.0, 100.0]))[::-1] == pytest.approx(north_east_m, abs=1e-3)


@given(st.floats(-180, 180), st.floats(-100, -45), st.floats(-20, 20), st.floats(0, 400), st.floats(0, 300))
def test_pixel_comes_back_from_the_ground_through_a_distorting_lens(yaw, pitch, roll, x, y):
    lens = {"distortion": [-0.2, 0.1, 0.001, 0.002, -0.03], "centre_offset_px": [4, -3]}
    view = tagged_view(replace(NADIR, yaw_deg=yaw, pitch_deg=pitch, roll_deg=roll, **lens), BOUNDS, HERE)
    assert view.to_pixels(view.to_ground(np.array([x, y]))) == pytest.approx((x, y), abs=0.01)


@pytest.mark.parametrize(
    ("xmp", "heading", "pitch"),
    [
        (GIMBAL.format("+30.00", "-80.00", "+0.00"), 30, -80),
        (GIMBAL.format(210, -90, 180), 30, -90),
        ('drone-parrot:CameraYawDegree="30" drone-parrot:CameraPitchDegree="-80"', 30, -80),
        ('Camera:Yaw="30" Camera:Pitch="10" Camera:Roll="0"', 30, -80),
        ("><sensefly:Heading>30</sensefly:Heading><sensefly:PitchAngle>0</sensefly:PitchAngle><a", 30, -90),
    ],
)
def test_each_makers_angles_are_read(tmp_path, xmp, heading, pitch):
    camera = tagged(tmp_path, xmp)
    assert np.degrees(headings_rad(rotation(camera.yaw_deg, camera.pitch_deg, camera.roll_deg))) % 360 == pytest.approx(
        heading
    )
    assert camera.pitch_deg == pytest.approx(pitch)


def test_values_that_mean_not_recorded_are_not_believed(tmp_path):
    xmp = GIMBAL.format(0, 0, 0) + ' drone-dji:FlightYawDegree="41" drone-dji:AbsoluteAltitude="198"'
    camera = tagged(tmp_path, xmp + ' drone-dji:GpsLatitude="0" drone-dji:GpsLongitude="0"', DateTimeOriginal="0000")
    assert camera == Camera()
    assert tagged(tmp_path, 'drone-dji:GpsLatitude="1.5" drone-dji:GpsLongtitude="-2.5"').longitude == -2.5


@pytest.mark.parametrize(
    ("xmp", "details", "focal_px"),
    [
        (DEWARP + ' drone-dji:CalibratedFocalLength="2900"', {}, 300),
        ('drone-dji:CalibratedFocalLength="2900"', {}, 290),
        ("", {"FocalLength": 4.0, "FocalPlaneXResolution": 7000.0, "FocalPlaneResolutionUnit": 3}, 280),
        ("", {}, 26 * 500 / 43.267),
        ('drone-dji:CalibratedFocalLength="2900"', {"ExifImageWidth": 400, "ExifImageHeight": 300}, 26 * 500 / 43.267),
    ],
)
def test_focal_length_comes_from_the_best_tag_and_follows_resizing(tmp_path, xmp, details, focal_px):
    details = {"ExifImageWidth": 4000, "ExifImageHeight": 3000, "FocalLengthIn35mmFilm": 26} | details
    assert tagged(tmp_path, xmp, **details).focal_px == pytest.approx(focal_px, abs=0.01)


def test_photo_shown_sideways_sees_the_same_ground(tmp_path):
    def view(orientation, bounds):
        camera = tagged(tmp_path, f"{GIMBAL.format(20, -70, 0)} {DEWARP}", orientation, ExifImageWidth=4000)
        return tagged_view(replace(camera, latitude=50, longitude=8, height_m=100), bounds, HERE)

    upright, turned = view(1, BOUNDS), view(6, Window(0, 0, 300, 400))
    assert turned.to_ground(np.array([300.0 - 40, 350])) == pytest.approx(upright.to_ground(np.array([350.0, 40])))


def test_oblique_photo_has_the_resolution_of_its_farthest_ground():
    assert ground_m_per_px(NADIR, BOUNDS) == pytest.approx(0.25)
    assert ground_m_per_px(replace(NADIR, pitch_deg=-45), BOUNDS) == pytest.approx(0.25 * 2**0.5 / (1 - 150 / 400))
    assert ground_m_per_px(replace(NADIR, height_m=None), BOUNDS) is None


def test_box_gets_a_position_a_size_and_a_radius(project, tmp_path):
    objects, _ = count_box(project, write_water(tmp_path / "a.jpg"), (280, 90, 320, 110))
    assert objects.lonlat[0] == pytest.approx((8 + 25 / 71_696, 50 + 12.5 / 111_229), abs=1e-7)
    assert objects.size_m[0] == pytest.approx((10, 5))
    assert 5 < objects.error_m[0] < 15


def test_without_attitude_the_position_is_the_cameras_and_the_radius_covers_the_photo(project, tmp_path):
    objects, words = count_box(project, write_water(tmp_path / "a.jpg", replace(NADIR, yaw_deg=None, pitch_deg=None)))
    assert objects.lonlat[0] == pytest.approx((8, 50))
    assert objects.error_m[0] > np.hypot(50, 37.5)
    assert "only the camera's position" in words


@pytest.mark.parametrize(("change", "reason"), [({"latitude": None}, "no GPS"), ({"pitch_deg": -10}, "horizon")])
def test_no_position_is_invented(project, tmp_path, change, reason):
    objects, words = count_box(project, write_water(tmp_path / "a.jpg", replace(NADIR, **change)))
    assert len(objects) == 1 and np.isnan(objects.lonlat).all()
    assert reason in words


def test_flights_height_and_heading_stand_in_for_missing_tags(project, tmp_path):
    path = write_water(tmp_path / "a.jpg", replace(NADIR, yaw_deg=None, pitch_deg=None, height_m=None))
    objects, _ = count_box(project, path, height_m=200, heading_deg=90)
    assert HERE.to_metres(objects.lonlat[0]) == pytest.approx((25, -50), abs=0.01)


def write_raster(path, values, crs, transform):
    with rasterio.open(path, "w", "GTiff", *values.shape[:0:-1], len(values), crs, transform, values.dtype) as file:
        file.write(values)
    return path


def test_terrain_moves_a_box_to_where_its_ray_meets_the_slope(project, tmp_path):
    metres_east = (np.arange(200) - 99.5) * 1e-4 * 71_696
    slope = np.tile(500 + 0.4 * metres_east, (1, 200, 1)).astype(np.float32)
    terrain = write_raster(tmp_path / "t.tif", slope, "EPSG:4326", rasterio.Affine(1e-4, 0, 7.99, 0, -1e-4, 50.01))
    objects, _ = count_box(project, write_water(tmp_path / "a.jpg"), terrain=str(terrain))
    assert HERE.to_metres(objects.lonlat[0]) == pytest.approx((25 / 1.1, 12.5 / 1.1), abs=0.1)
    terrain.unlink()
    assert "taken as level" in as_text(count_objects(project))


@pytest.mark.parametrize(("crs", "unit_m"), [("EPSG:32632", 1), ("EPSG:3857", 0.6434), ("EPSG:2263", 0.3048)])
def test_geotiff_is_placed_and_measured_in_ground_metres(project, tmp_path, crs, unit_m):
    lonlat = (-74.0, 40.7) if crs == "EPSG:2263" else (8.0, 50.0)
    x, y = Transformer.from_crs("EPSG:4326", crs, always_xy=True).transform(*lonlat)
    transform = rasterio.Affine(1, 0, x - 300, 0, -1, y + 100)
    objects, _ = count_box(project, write_raster(tmp_path / "o.tif", np.ones((3, 300, 400), np.uint8), crs, transform))
    assert objects.lonlat[0] == pytest.approx(lonlat, abs=1e-7)
    assert objects.size_m[0] == pytest.approx(20 * unit_m, rel=0.005)


@pytest.mark.parametrize("has_projection", [True, False])
def test_world_file_places_an_image_only_with_its_projection(project, tmp_path, has_projection):
    (tmp_path / "o.pgw").write_text(f"1\n0\n0\n-1\n{500_000 - 299.5}\n{99.5}\n")
    if has_projection:
        (tmp_path / "o.prj").write_text(CRS("EPSG:32632").to_wkt("WKT1_ESRI"))
    objects, words = count_box(project, write_noise(tmp_path / "o.png", 400, 300))
    assert objects.lonlat[0] == pytest.approx((9, 0) if has_projection else (np.nan, np.nan), abs=1e-7, nan_ok=True)
    assert ("coordinate system is unknown" in words) != has_projection


@needs_shared
def test_real_senseflys_tags_agree_with_its_pixels(project):
    add_imagery(project, [DATA / "seneca"])
    registration = count_objects(project).flights[0].registration
    assert {photo.basis for photo in registration.photos} == {"registered photos"}
    assert "heading" not in registration.mended and "height" not in registration.mended
