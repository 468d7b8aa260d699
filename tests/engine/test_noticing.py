import json

import pytest

from label_files import lay_out, write_orthomosaic
from skysift.formats.importing import import_labels
from skysift.formats.noticing import labels_with


def layer(east):
    ring = [[east + x, 5_999_980 + y] for x, y in ((0, 0), (5, 0), (5, 5), (0, 5), (0, 0))]
    feature = {"type": "Feature", "geometry": {"type": "Polygon", "coordinates": [ring]}}
    return json.dumps(
        {"type": "FeatureCollection", "crs": {"properties": {"name": "EPSG:32633"}}, "features": [feature]}
    )


OF_OTHERS = {
    "elsewhere.geojson": layer(900_000),
    "other.txt": "0 0.2 0.3 0.2 0.4",
    "other.csv": "image,xmin,ymin,xmax,ymax\nother.tif,1,1,9,9",
    "cut.geojson": layer(500_010)[:-9],
}


@pytest.mark.parametrize(
    ("name", "text", "title"),
    [
        ("site.txt", "0 0.2 0.3 0.2 0.4", "YOLO"),
        ("trees.csv", "image,xmin,ymin,xmax,ymax\nsite.tif,1,1,9,9", "CSV"),
        ("trees.geojson", layer(500_010), "GeoJSON"),
    ],
)
def test_the_labels_of_one_image_are_found_among_those_beside_it(project, tmp_path, name, text, title):
    image = write_orthomosaic(lay_out(tmp_path / "in", OF_OTHERS) / "site.tif")
    assert labels_with(image) is None

    kind, file = labels_with(lay_out(image.parent, {name: text}) / image.name)
    assert (kind.title, file.name) == (title, name)
    assert import_labels(project, file).labels == 1


def test_a_folder_is_offered_whole_in_its_commonest_format(tmp_path):
    kind, path = labels_with(lay_out(tmp_path, OF_OTHERS))
    assert (kind.title, path) == ("GeoJSON", tmp_path)
