import json

import numpy as np
import pyogrio
import pyproj
import pytest
import shapely

from label_files import UTM, add_labelled, found_in, labels_of, lay_out, write_orthomosaic
from skysift.core.boxes import IGNORE
from skysift.core.errors import InputError
from skysift.core.window import Window
from skysift.formats.exporting import export_labels
from skysift.formats.importing import import_labels
from skysift.store.project import Project

TREE = ("tree", 20, 10, 60, 30)
ON_THE_GROUND = shapely.box(500_010, 5_999_985, 500_030, 5_999_995)


def write_layer(path, crs, *shapes):
    move = pyproj.Transformer.from_crs(UTM, crs, always_xy=True).transform
    moved = shapely.to_wkb(shapely.transform(shapes, move, interleaved=False))
    trees = [np.array(["tree"] * len(shapes), object)]
    pyogrio.raw.write(path, moved, trees, ["Species"], geometry_type="Polygon", crs=crs)
    return path


@pytest.mark.parametrize("suffix", [".geojson", ".gpkg", ".shp"])
@pytest.mark.parametrize("crs", [UTM, "EPSG:4326", "EPSG:3857"])
def test_a_layer_in_any_crs_lands_on_the_orthomosaic_under_it(suffix, crs, tmp_path):
    write_orthomosaic(tmp_path / "here.tif"), write_orthomosaic(tmp_path / "elsewhere.tif", east=510_000)
    assert found_in(write_layer(tmp_path / f"trees{suffix}", crs, ON_THE_GROUND)) == {"here.tif": [TREE]}


def test_a_layer_finishes_only_the_ground_that_it_spans(project, tmp_path):
    image_id = add_labelled(project, write_orthomosaic(tmp_path / "far/away/o.tif"), done=False)
    result = import_labels(project, write_layer(tmp_path / "trees.gpkg", UTM, ON_THE_GROUND, shapely.box(0, 0, 9, 9)))
    assert project.ground.rectangles(image_id) == [Window(*TREE[1:])]
    assert "Features that lie on no orthomosaic, left out: 1 (trees.gpkg)" in result.notes


def test_a_layer_over_two_orthomosaics_is_not_guessed(tmp_path):
    write_orthomosaic(tmp_path / "may.tif"), write_orthomosaic(tmp_path / "june.tif")
    with pytest.raises(InputError, match="lies on both"):
        found_in(write_layer(tmp_path / "trees.gpkg", UTM, ON_THE_GROUND))
    assert found_in(write_layer(tmp_path / "june.gpkg", UTM, ON_THE_GROUND)) == {"june.tif": [TREE]}


def test_a_map_file_cannot_point_at_another_source(tmp_path):
    write_orthomosaic(tmp_path / "o.tif")
    other = write_layer(tmp_path / "other.gpkg", UTM, ON_THE_GROUND)
    layer = f'<OGRVRTLayer name="other"><SrcDataSource>{other}</SrcDataSource></OGRVRTLayer>'
    pointer = f"<OGRVRTDataSource>{layer}</OGRVRTDataSource>"
    linked = {"type": "FeatureCollection", "features": [], "crs": {"type": "link", "properties": {"href": "x.prj"}}}
    lay_out(tmp_path, {"o.shp": pointer, "o.geojson": json.dumps(linked)})
    for name, message in (("o.shp", "not what its name says"), ("o.geojson", "CRS is unknown")):
        with pytest.raises(InputError, match=message):
            found_in(tmp_path / name)


@pytest.mark.parametrize("name", ["geojson-boxes", "gpkg-boxes", "shapefile-boxes"])
def test_a_round_trip_through_a_map_layer_keeps_everything(name, project, tmp_path):
    classes = [project.classes.add(name) for name in ("unused", "Bäume")]
    add_labelled(
        project, write_orthomosaic(tmp_path / "a.tif"), [TREE[1:], [1, 1, 9, 9]], [classes[1], IGNORE], [2, -1]
    )
    add_labelled(project, write_orthomosaic(tmp_path / "empty.tif", east=510_000))
    out = export_labels(project, tmp_path / "out", name).folder
    meta, _, shapes, _ = pyogrio.raw.read(
        next(p for p in out.rglob("a.*") if p.suffix in (".geojson", ".gpkg", ".shp"))
    )
    move = pyproj.Transformer.from_crs(meta["crs"], UTM, always_xy=True).transform
    assert shapely.transform(shapely.from_wkb(shapes[0]), move, interleaved=False).bounds == pytest.approx(
        ON_THE_GROUND.bounds, abs=1e-3
    )
    with Project(tmp_path / "second", create=True) as second:
        import_labels(second, out)
        assert labels_of(second) == labels_of(project)
        assert [known.name for known in second.classes.all()] == ["unused", "Bäume"]
        assert second.labels.on(1).objects.occlusion.tolist() == [2]
        assert len(second.ground.done_ids()) == 2
