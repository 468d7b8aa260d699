import base64
import json

import pytest
from PIL import Image

from label_files import found_in, labels_of, lay_out
from skysift.core.boxes import Occlusion
from skysift.core.errors import InputError
from skysift.formats.importing import import_labels
from skysift.formats.reading import read_labels
from support import DATA, needs_shared

PHOTO = (100, 50)
CAR = [("car", 10, 5, 30, 25)]
YOLO = "0 0.2 0.3 0.2 0.4\n"
VOC = (
    "<annotation><filename>a.jpg</filename><size><width>100</width><height>50</height></size><object><name>car</name>"
    "<difficult>1</difficult><bndbox><xmin>10</xmin><ymin>5</ymin><xmax>30</xmax><ymax>25</ymax></bndbox></object>"
    "</annotation>"
)


def coco(*boxes, name="a.jpg", size=PHOTO, **more):
    return json.dumps(
        {
            "images": [{"id": 7, "file_name": name, "width": size[0], "height": size[1]}],
            "categories": [{"id": 3, "name": "car"}],
            "annotations": [{"image_id": 7, "category_id": 3, "bbox": box, **more} for box in boxes],
        }
    )


def cvat(shape):
    return f'<annotations><image name="a.jpg" width="100" height="50">{shape}</image></annotations>'


def labelme(kind, *points, **more):
    return json.dumps({"shapes": [{"label": "car", "shape_type": kind, "points": points}], "imagePath": "a.jpg"} | more)


def label_studio(image="/data/upload/1/0a1b2c3d-a.jpg", **value):
    result = {"original_width": 100, "original_height": 50, "value": value | {"rectanglelabels": ["car"]}}
    return json.dumps([{"data": {"image": image}, "annotations": [{"result": [result]}]}])


ONE_CAR = {
    "coco": {"x.json": coco([10, 5, 20, 20], name="C:\\old\\A.JPG")},
    "coco, spaces round the name": {"x.json": coco([10, 5, 20, 20], name="\xa0a.jpg ")},
    "yolo, names in capitals": {"a.TXT": YOLO, "DATA.YAML": "names: [car]"},
    "coco, polygon only": {"x.json": coco([], segmentation=[[10, 5, 30, 9, 12, 25]])},
    "coco, photo since resized": {"x.json": coco([20, 10, 40, 40], size=(200, 100))},
    "yolo": {"a.txt": YOLO, "classes.txt": "car\n"},
    "yolo, polygon": {"a.txt": "0 0.1 0.1 0.3 0.2 0.2 0.5 0.1 0.4\n", "data.yaml": "names: {0: car}"},
    "yolo, keypoints": {"a.txt": "0 0.2 0.3 0.2 0.4 0.9 0.9 2\n", "d.yaml": "names: [car]\nkpt_shape: [1, 3]"},
    "yolo, from Windows": {"a.txt": "\ufeff\r\n0\t0,2\t0,3\t0,2\t0,4 \r\n", "obj.names": "\ufeffcar\r\n"},
    "voc": {"a.xml": VOC},
    "voc, renamed with its photo": {"a.xml": VOC.replace("a.jpg", "IMG_1.jpg")},
    "voc, corners swapped": {"a.xml": VOC.replace(">10<", ">x<").replace(">30<", ">10<").replace(">x<", ">30<")},
    "visdrone": {"a.txt": "10,5,20,20,1,4,0,0,\n"},
    "visdrone, from a spreadsheet": {"a.txt": '"10";"5";"20.0";"20";"1";"4";"0";"0"\r;;;;;;;\r'},
    "cvat": {"x.xml": cvat('<box label="car" xtl="10" ytl="5" xbr="30" ybr="25"/>')},
    "cvat, rotated": {"x.xml": cvat('<ellipse label="car" cx="20" cy="15" rx="10" ry="10" rotation="30"/>')},
    "cvat, mask": {"x.xml": cvat('<mask label="car" left="10" top="5" width="20" height="20" rle="0, 400"/>')},
    "labelme": {"a.json": labelme("rectangle", [30, 25], [10, 5])},
    "labelme, circle": {"a.json": labelme("circle", [20, 15], [26, 23])},
    "labelme, X-AnyLabeling": {"a.json": labelme("rotation", [20, 5], [30, 15], [20, 25], [10, 15])},
    "labelstudio": {"x.json": label_studio(x=10, y=10, width=20, height=40)},
    "labelstudio, rotated": {"x.json": label_studio(x=30, y=10, width=20, height=40, rotation=90)},
    "labelstudio, JSON-MIN": {
        "x.json": '[{"image": "a.jpg", "label": [{"x":10,"y":10,"width":20,"height":40,"rectanglelabels":["car"]}]}]'
    },
    "dota": {"a.txt": "imagesource:GoogleEarth\ngsd:null\n20 5 30 15 20 25 10 15 car 1\n"},
    "csv": {"x.csv": "filename,width,height,class,xmin,ymin,xmax,ymax\na.jpg,100,50,car,10,5,30,25\n"},
    "csv, from a spreadsheet": {
        "x.csv": "Survey;;\n\n Label ;Image Name;X;Y;Width;Height\ncar;a.jpg;10,0;5;20;20\n;;;;;\n"
    },
    "csv, centres as fractions": {"x.tsv": "image\tclass\tx_center\ty_center\tw\th\na\tcar\t.2\t.3\t.2\t.4"},
    "csv, stray characters": {"a.csv": 'xmin,ymin,xmax,ymax,label\n10,5,30,25,"car\0\n"'},
    "csv, corners from 0": {"a.csv": "x0,y0,x1,y1,label\n10,5,30,25,car"},
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("case", ONE_CAR)
def test_each_format_is_recognised_and_gives_the_same_box(case, encoding, tmp_path):
    saved = ONE_CAR[case].items()
    files = {name: (text if encoding == "utf-8" else text.lstrip("\ufeff")).encode(encoding) for name, text in saved}
    lay_out(tmp_path, {"a.jpg": PHOTO, "README.txt": "Made in 2024, by hand."} | files)
    assert read_labels(tmp_path).format.name == case.split(",")[0]
    assert found_in(tmp_path) == {"a.jpg": CAR}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.txt": "3 0.2 0.3 0.2 0.4", "classes.txt": "car"}, "a.txt, line 1: class 3 is not in classes.txt"),
        ({"a.txt": "0 20 15 20 20"}, "run from 0 to 1"),
        ({"a.txt": YOLO, "b.txt": "0 0.2 0.3", "b.jpg": PHOTO}, "b.txt, line 1"),
        ({"a.txt": "10,5,20,20,1,4,0,0\n10,5,nan,20,1,4,0,0"}, "line 2: expected a number"),
        ({"a.txt": "10,5,20,20,1,4,0,0\n#N/A,5,20,20,1,4,0,0"}, "line 2: expected a number"),
        ({"a.txt": "1.200;5;20;20;1;4;0;0"}, "thousands"),
        ({"a.xml": VOC, "b.xml": "", "b.jpg": PHOTO}, "b.xml: the XML is damaged"),
        ({"x.json": coco([1, 2, 3, 4])[:-9]}, "x.json: Invalid JSON"),
        ({"x.json": coco([1, 2, "wide", 4])}, r"annotations\[0\].bbox\[2\]"),
        ({"x.json": coco([1, 2, 3, 4], name="b.jpg")}, r"not found.*b\.jpg"),
        ({"x.json": coco([1, 2, 3, 4], size=(50, 50))}, "another shape"),
        ({"x.xml": "<annotations><track/></annotations>"}, "CVAT for images"),
        ({"x.csv": "image;xmin;ymin;xmax;ymax\na.jpg;1;1;1.024;9"}, "is 1.024 a fraction or thousands"),
        (
            {"x.csv": "image,xmin,ymin,xmax,ymax,label\na.jpg,1,1,9,9,Kühe".encode("cp1252")},
            "x.csv, line 2: .* not UTF-8",
        ),
        ({"notes.txt": "nothing"}, "no labels that Skysift recognises.*notes.txt"),
        ({"x.json": ""}, "x.json is empty"),
        (
            {"x.geojson": '{"type": "Feature", "geometry": {"type": "Point", "coordinates": [1e999, 2]}}'},
            "not a number",
        ),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_with_the_place_and_the_cause(files, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_labels(lay_out(tmp_path / "set", {"a.jpg": PHOTO} | files))


@pytest.mark.parametrize(
    ("name", "text", "first"),
    [
        ("names.txt", "# our classes\nbus\n\ncar\n", "bus"),
        ("names.txt", "0: bus\n1: car\n", "bus"),
        ("names.txt", "label\ncar\n", "label"),
        ("names.txt", "4 wheels\ncar\n", "4 wheels"),
        ("names.csv", "Class name\nbus\ncar\n", "bus"),
        ("names.csv", '"id";"name"\n"0";"bus"\n"1";"car"\n', "bus"),
    ],
)
def test_a_header_or_numbers_in_a_list_of_classes_do_not_shift_the_names(name, text, first, tmp_path):
    lay_out(tmp_path, {"set/a.jpg": PHOTO, "set/a.txt": f"1{YOLO[1:]}", name: text})
    assert read_labels(tmp_path / "set", classes_file=tmp_path / name).classes == [first, "car"]


@pytest.mark.parametrize("name", ["boxes.xlsx", "boxes.txt"])
def test_a_table_under_another_suffix_is_refused_with_the_way_out(name, tmp_path):
    with pytest.raises(InputError, match=r"save it as a \.csv"):
        read_labels(lay_out(tmp_path, {name: "image\txmin\tymin\txmax\tymax\n"}) / name)


@pytest.mark.parametrize("option", [{"split": "val"}, {"existing": "overwrite"}])
def test_a_scripts_misspelt_option_is_refused_before_anything_is_stored(option, project, tmp_path):
    with pytest.raises(InputError, match="Choose from"):
        import_labels(project, lay_out(tmp_path / "set", {"a.jpg": PHOTO, "a.xml": VOC}), **option)
    assert not project.images.ids()


def test_the_summary_counts_what_was_converted_clipped_or_left_out(tmp_path):
    shapes = (
        '<box label="a" xtl="90" ytl="5" xbr="130" ybr="25"/><box label="a" xtl="200" ytl="5" xbr="230" ybr="25"/>'
        '<box label="a" xtl="5" ytl="5" xbr="5" ybr="25"/><box label="a" xtl="10" ytl="20" xbr="40" ybr="30" '
        'rotation="90"/><polygon label="a" points="1,2;3,4;6,5"/><points label="a" points="1,2"/><tag label="a"/>'
    )
    lay_out(tmp_path, {"a.jpg": PHOTO, "x.xml": cvat(shapes)})
    assert found_in(tmp_path)["a.jpg"] == [("a", 1, 2, 6, 5), ("a", 20, 10, 30, 40), ("a", 90, 5, 100, 25)]
    assert read_labels(tmp_path).notes == {
        "Rotated boxes that became their bounds": 1,
        "Polygons and other outlines that became their bounds": 1,
        "Points, lines and tags left out": 2,
        "Boxes with no width or height left out": 1,
        "Boxes outside their photo left out": 1,
        "Boxes clipped to their photo": 1,
    }


def test_a_class_pasted_with_a_no_break_space_is_the_same_class(tmp_path):
    table = "xmin,ymin,xmax,ymax,label\n1,1,9,9,red deer\n11,1,19,9,red\xa0deer"
    assert read_labels(lay_out(tmp_path, {"a.jpg": PHOTO, "a.csv": table})).classes == ["red deer"]


def test_a_table_whose_class_column_is_not_found_says_so(tmp_path):
    found = read_labels(lay_out(tmp_path, {"a.jpg": PHOTO, "a.csv": "xmin,ymin,xmax,ymax,Tierart\n1,1,9,9,Reh"}))
    assert found.notes.lines() == ["Tables with no column for the class, read as 'object': 1 (a.csv)"]


def test_visdrone_keeps_occlusion_and_ignores_regions_and_others(tmp_path):
    text = "1,1,9,9,0,0,0,0\n2,2,9,9,0,11,0,1\n3,3,9,9,1,1,0,2\n"
    boxes = read_labels(lay_out(tmp_path, {"images/a.jpg": PHOTO, "annotations/a.txt": text})).images[0].boxes
    assert boxes.class_ids.tolist() == [-1, -1, 0]
    assert boxes.objects.occlusion.tolist() == [Occlusion.HEAVY]


@pytest.mark.parametrize("chosen", ["", "data.yaml", "labels", "labels/b", "labels/b/1.txt"])
def test_photos_of_one_name_are_found_in_the_folder_that_mirrors_their_labels(chosen, tmp_path):
    files = {"images/a/1.jpg": (60, 60), "images/b/1.jpg": PHOTO, "labels/a/1.txt": "", "labels/b/1.txt": YOLO}
    lay_out(tmp_path, files | {"data.yaml": "train: images/a\nval: images/b\nnames: [car]"})
    found = read_labels(tmp_path / chosen)
    (image,) = (image for image in found.images if len(image.boxes))
    assert (image.facts.path, image.split, found.classes) == (tmp_path / "images/b/1.jpg", "validation", ["car"])


def test_labels_of_a_missing_photo_do_not_land_on_its_namesake(tmp_path):
    found = read_labels(lay_out(tmp_path, {"one/a.jpg": PHOTO, "one/a.txt": "", "two/a.txt": YOLO}))
    assert [len(image.boxes) for image in found.images] == [0]
    assert found.notes["Photos that were not found, left out with their labels"] == 1


def test_labels_of_a_missing_photo_do_not_stray_to_another_flight(tmp_path):
    files = {"one/images/a.jpg": PHOTO, "one/labels/a.txt": "", "one/labels/b.txt": YOLO, "two/images/b.jpg": PHOTO}
    lay_out(tmp_path, files)
    assert found_in(tmp_path / "one") == found_in(tmp_path) == {"a.jpg": []}


@pytest.mark.parametrize(("listed", "name"), [("car", "car"), ("vehicle\nbus", "vehicle"), ("bus\ncar", "car")])
def test_a_list_of_classes_names_yolos_numbers_unless_it_only_picks_from_their_names(listed, name, tmp_path):
    lay_out(tmp_path, {"in/a.jpg": PHOTO, "in/a.txt": YOLO, "in/obj.names": "car\nbus", "list.txt": listed})
    assert found_in(tmp_path / "in", None, tmp_path / "list.txt")["a.jpg"][0][0] == name


def test_each_flight_is_read_with_its_own_list_of_classes(tmp_path):
    lay_out(tmp_path / "one", {"a.jpg": PHOTO, "a.txt": YOLO, "classes.txt": "car\nbus"})
    lay_out(tmp_path / "two", {"b.jpg": PHOTO, "b.txt": YOLO, "classes.txt": "bus\ncar"})
    assert [boxes[0][0] for boxes in found_in(tmp_path).values()] == ["car", "bus"]


@pytest.mark.parametrize(
    ("names", "done"), [({"classes.txt": "car"}, False), ({"d.yaml": "train: .\nnames: [car]"}, True)]
)
def test_a_photo_with_no_label_file_is_empty_only_in_an_ultralytics_set(names, done, tmp_path):
    lay_out(tmp_path, {"a.jpg": PHOTO, "a.txt": YOLO, "b.jpg": PHOTO} | names)
    assert [image.done for image in read_labels(tmp_path).images] == [True, done]


def test_a_name_that_fits_two_photos_is_not_guessed(tmp_path):
    with pytest.raises(InputError, match="could be"):
        read_labels(lay_out(tmp_path, {"one/a.jpg": PHOTO, "two/a.jpg": PHOTO, "x.json": coco([1, 1, 5, 5])}))


@pytest.mark.parametrize(
    ("tag", "expected"), [(5, (5, 10, 25, 30)), (6, (25, 10, 45, 30)), (7, (25, 70, 45, 90)), (8, (5, 70, 25, 90))]
)
def test_boxes_drawn_without_regard_to_exif_are_turned_with_the_photo(tag, expected, tmp_path):
    (exif := Image.Exif())[0x0112] = tag
    Image.new("RGB", PHOTO).save(tmp_path / "a.jpg", exif=exif)
    assert found_in(lay_out(tmp_path, {"a.xml": VOC})) == {"a.jpg": [("car", *expected)]}


def test_a_photo_inside_a_labelme_file_is_kept_in_the_project_whatever_path_it_claims(project, tmp_path):
    data = base64.b64encode((lay_out(tmp_path, {"x/y/source.png": PHOTO}) / "x/y/source.png").read_bytes()).decode()
    claimed = str(tmp_path / "planted.png")
    lay_out(tmp_path, {"in/a.json": labelme("rectangle", [10, 5], [30, 25], imageData=data, imagePath=claimed)})
    for _ in range(2):
        import_labels(project, tmp_path / "in")
    (image,) = project.images.all()
    assert image.path.is_relative_to(project.folder) and image.path.is_file()
    assert [*labels_of(project).values()] == [CAR]
    assert not list(tmp_path.rglob("planted*"))


@needs_shared
@pytest.mark.parametrize(
    ("path", "name", "photos", "labels", "splits"),
    [
        ("formats/coco/datumaro", "coco", 2, 2, "train validation"),
        ("formats/coco/datumaro/annotations/instances_train.json", "coco", 1, 1, "train"),
        ("formats/coco/datumaro-roboflow", "coco", 3, 3, "train validation"),
        ("formats/cvat/export_task", "cvat", 2, 1, "train"),
        ("formats/dota", "dota", 1, 64, ""),
        ("formats/labelme/demo.json", "labelme", 1, 51, ""),
        ("formats/labelme/primitives", "labelme", 1, 5, ""),
        ("formats/voc/datumaro", "voc", 2, 2, ""),
        ("formats/voc/datumaro-roboflow", "voc", 3, 4, "train validation"),
        ("formats/yolo/datumaro-darknet", "yolo", 1, 2, "train"),
        ("formats/yolo/datumaro-roboflow/data.yaml", "yolo", 3, 4, "train validation"),
        ("orthophotos/OSBS_029.csv", "csv", 1, 61, ""),
        ("orthophotos/OSBS_029.xml", "voc", 1, 61, ""),
        ("orthophotos/australia.shp", "shapefile-boxes", 1, 1, ""),
        ("hit-uav/train-60", "voc", 60, 651, ""),
    ],
)
def test_files_from_the_real_tools_are_read(path, name, photos, labels, splits):
    found = read_labels(DATA / path)
    assert (found.format.name, len(found.images)) == (name, photos)
    assert sum(len(image.boxes.objects) for image in found.images) == labels
    assert {image.split for image in found.images if image.split} == set(splits.split())
