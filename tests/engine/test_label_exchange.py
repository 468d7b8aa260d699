import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from label_files import FOLDER_FORMATS, add_labelled, add_small_survey, labels_of, lay_out
from skysift.core.boxes import IGNORE, Boxes, Detections
from skysift.core.errors import Cancelled, InputError
from skysift.core.progress import Progress
from skysift.core.window import Window
from skysift.formats.cuts import Photos, Slicing
from skysift.formats.exporting import export_labels
from skysift.formats.importing import Existing, apply_labels, import_labels
from skysift.formats.reading import read_labels
from skysift.store.ground import Split
from skysift.store.project import Project
from skysift.store.suggestions import Search
from support import skysift

SET = {
    "a.jpg": (100, 50),
    "b.jpg": (100, 50),
    "x.csv": "image,xmin,ymin,xmax,ymax,label\na.jpg,10,5,30,25,Car\na.jpg,50,5,60,15,cow\nb.jpg,,,,,",
}
CAR, COW = ("Car", 10, 5, 30, 25), ("cow", 50, 5, 60, 15)


def test_an_import_is_one_undo_step_and_adds_nothing_when_repeated(project, tmp_path):
    lay_out(tmp_path / "in", SET)
    assert [import_labels(project, tmp_path / "in").labels for _ in range(2)] == [2, 0]
    assert import_labels(project, tmp_path / "in", existing=Existing.ADD).labels == 0
    assert import_labels(project, tmp_path / "in", existing=Existing.REPLACE).labels == 0
    assert labels_of(project) == {"a.jpg": [CAR, COW], "b.jpg": []}
    assert len(project.ground.done_ids()) == 2
    project.database.undo()
    assert (project.images.all(), project.classes.all(), project.database.undo()) == ([], [], None)


@pytest.mark.parametrize(
    ("existing", "expected"),
    [
        (Existing.KEEP, [("Car", 1, 1, 5, 5)]),
        (Existing.ADD, [("Car", 1, 1, 5, 5), CAR, COW]),
        (Existing.REPLACE, [CAR, COW]),
    ],
)
def test_labels_are_overwritten_only_when_asked(existing, expected, project, tmp_path):
    add_labelled(project, lay_out(tmp_path, SET) / "a.jpg", [1, 1, 5, 5], project.classes.add("Car"), done=False)
    import_labels(project, tmp_path / "x.csv", existing=existing)
    assert labels_of(project)["a.jpg"] == expected


def test_adding_skips_an_object_that_is_boxed_more_loosely_but_not_its_neighbour(project, tmp_path):
    lay_out(tmp_path, SET | {"x.csv": "image,xmin,ymin,xmax,ymax,label\na.jpg,15,5,35,25,Car\na.jpg,10,5,30,25,Car"})
    add_labelled(project, tmp_path / "a.jpg", [10, 4, 32, 26], project.classes.add("Car"), done=False)
    import_labels(project, tmp_path / "x.csv", existing=Existing.ADD)
    assert labels_of(project)["a.jpg"] == [("Car", 10, 4, 32, 26), ("Car", 15, 5, 35, 25)]


def test_a_cancelled_import_changes_nothing(project, tmp_path):
    progress = Progress(lambda event: event.stage == "Importing" and event.done and progress.cancelled.set())
    with pytest.raises(Cancelled):
        import_labels(project, lay_out(tmp_path / "in", SET), progress=progress)
    assert (project.images.all(), project.classes.all()) == ([], [])


def test_a_list_of_classes_sets_their_order_and_makes_the_others_ignore_regions(project, tmp_path):
    lay_out(tmp_path, SET | {"wanted.txt": "bus\ncar\n"})
    import_labels(project, tmp_path / "x.csv", classes_file=tmp_path / "wanted.txt")
    assert [known.name for known in project.classes.all()] == ["bus", "car"]
    assert labels_of(project)["a.jpg"] == [("(ignored)", *COW[1:]), ("car", *CAR[1:])]


def test_a_list_that_would_leave_no_labels_is_refused(project, tmp_path):
    lay_out(tmp_path, SET | {"wanted.txt": "bus\n"})
    with pytest.raises(InputError, match="none of the labels' classes, such as Car, cow"):
        import_labels(project, tmp_path / "x.csv", classes_file=tmp_path / "wanted.txt")


def test_classes_can_be_mapped_or_left_out(project, tmp_path):
    project.classes.add("vehicle")
    apply_labels(project, read_labels(lay_out(tmp_path / "in", SET)), {"Car": "Vehicle", "cow": None})
    assert labels_of(project)["a.jpg"] == [("vehicle", *CAR[1:])]
    assert len(project.classes.all()) == 1


def test_labels_alone_find_the_projects_own_photos_before_a_neighbours(project, tmp_path):
    lay_out(
        tmp_path, {"far/away/flight/a.jpg": (100, 50), "mail/other/a.jpg": (100, 50), "mail/new/x.csv": SET["x.csv"]}
    )
    add_labelled(project, tmp_path / "far/away/flight/a.jpg", done=False)
    import_labels(project, tmp_path / "mail/new/x.csv")
    assert labels_of(project) == {"far/away/flight/a.jpg": [CAR, COW]}


NAMES = st.lists(
    st.sampled_from(
        ["car", "pick up", "pick-up", "no", "007", "=1+1", "'a'", 'a,"b"', "<&>", "车", "#1", "a;b", "x: y"]
    ),
    min_size=1,
    max_size=13,
    unique=True,
)
EDGES = st.lists(st.integers(0, 8 * 40), min_size=2, max_size=2, unique=True).map(sorted)
BOX = st.tuples(EDGES, EDGES, st.integers(-1, 12), st.integers(-1, 2))
PHOTO = st.tuples(st.lists(BOX, max_size=4), st.sampled_from([None, *Split]), st.booleans())


def facts_of(project, format_name):
    places = {known.id: place for place, known in enumerate(project.classes.all())} | {IGNORE: IGNORE}
    facts, plain = {}, format_name in ("yolo", "dota")
    for image in project.images.all():
        boxes = project.labels.on(image.id).objects if plain else project.labels.on(image.id)
        occlusion = np.where((boxes.class_ids == IGNORE) | plain, -1, boxes.occlusion)
        found = {
            *zip(map(tuple, boxes.xyxy.round(3).tolist()), map(places.get, boxes.class_ids), occlusion, strict=True)
        }
        facts[image.fingerprint] = found, project.ground.splits().get(image.id), image.id in project.ground.done_ids()
    return [known.name for known in project.classes.all()], facts


@pytest.mark.parametrize("format_name", FOLDER_FORMATS)
@settings(max_examples=8, phases=[Phase.generate])
@given(names=NAMES, photos=st.lists(PHOTO, min_size=1, max_size=4))
def test_a_round_trip_keeps_boxes_classes_empty_photos_and_splits(format_name, tmp_path_factory, names, photos):
    folder = tmp_path_factory.mktemp("trip")
    with Project(folder / "a", create=True) as first, Project(folder / "b", create=True) as second:
        ids = [*map(first.classes.add, names), IGNORE]
        for number, (boxes, split, done) in enumerate(photos):
            name = f"flight {number}/DJI_0001.JPG"
            corners = np.reshape([(x[0], y[0], x[1], y[1]) for x, y, _, _ in boxes], (-1, 4))
            corners = corners if format_name == "visdrone" else corners / 8
            path = lay_out(folder, {name: (330, 320) if format_name == "visdrone" else (47, 40)}) / name
            classes = [ids[place % len(ids)] for _, _, place, _ in boxes]
            image_id = add_labelled(first, path, corners, classes, [box[3] for box in boxes], done=done)
            first.ground.set_splits({image_id: split} if split else {})
        export_labels(first, folder / "out", format_name, photos=Photos.ALL)
        import_labels(second, folder / "out")
        assert facts_of(second, format_name) == facts_of(first, format_name)
        assert import_labels(first, folder / "out", existing=Existing.ADD).labels == 0
        assert len(first.images.all()) == len(photos)


def add_marked_photos(project, folder):
    """A white box on black, stored with each EXIF orientation, and as an RGBA TIFF. It is labelled where it shows."""
    project.classes.add("unused")
    car, stored = project.classes.add("car"), Image.new("RGB", (96, 64))
    stored.paste("white", (8, 16, 32, 24))
    stored.convert("RGBA").save(folder / "0.tif")
    for tag in range(1, 9):
        (exif := Image.Exif())[0x0112] = tag
        stored.save(folder / f"{tag}.jpg", exif=exif, quality=95)
    for path in sorted(folder.glob("?.*")):
        shown = np.array(ImageOps.exif_transpose(Image.open(path)).convert("L"))
        image_id = add_labelled(project, path, white_box(shown), car)
        project.ground.set_splits({image_id: Split.VALIDATION if path.stem == "6" else Split.TRAIN})


def white_box(grey):
    return Image.fromarray(grey > 128).getbbox()


def test_ultralytics_finds_each_box_on_its_object(project, tmp_path):
    from ultralytics.data.dataset import YOLODataset
    from ultralytics.data.utils import check_det_dataset
    from ultralytics.utils.ops import xywhn2xyxy

    add_marked_photos(project, tmp_path)
    export_labels(project, tmp_path / "out", "yolo")
    data = check_det_dataset(str((tmp_path / "out").rename(tmp_path / "moved") / "data.yaml"), autodownload=False)
    assert data["names"] == {0: "unused", 1: "car"}
    for key, count in (("train", 8), ("val", 1)):
        dataset = YOLODataset(data[key], data=data, imgsz=96, augment=False)
        assert len(dataset) == count
        for place, label in enumerate(dataset.labels):
            pixels = dataset.load_image(place)[0]
            assert pixels.shape == (*label["shape"], 3) and label["cls"].tolist() == [[1]]
            box = xywhn2xyxy(label["bboxes"], *pixels.shape[1::-1])[0]
            assert box == pytest.approx(white_box(pixels[..., 0]), abs=0.01)


def test_pycocotools_finds_each_box_on_its_object_and_honours_ignore_regions(project, tmp_path):
    add_marked_photos(project, tmp_path)
    project.labels.add(project.images.ids()[0], Boxes.of([50, 30, 90, 60], IGNORE))
    export_labels(project, tmp_path / "out", "coco")
    truth, seen = COCO(tmp_path / "out/train/_annotations.coco.json"), []
    for image in truth.loadImgs(truth.getImgIds()):
        opened = Image.open(tmp_path / "out/train" / image["file_name"])
        assert opened.size == (image["width"], image["height"])
        x1, y1, x2, y2 = white_box(np.array(opened.convert("L")))
        seen.append({"image_id": image["id"], "category_id": 2, "bbox": [x1, y1, x2 - x1, y2 - y1], "score": 0.5})
    stray = {"image_id": 1, "category_id": 2, "bbox": [55, 35, 9, 9], "score": 0.9}
    run = COCOeval(truth, truth.loadRes([*seen, stray]), "bbox")
    run.evaluate(), run.accumulate(), run.summarize()
    assert (len(seen), run.stats[0]) == (8, pytest.approx(1))


def test_unfinished_photos_are_never_exported_as_finished_ground(project, tmp_path):
    project.ground.reopen(add_small_survey(project)[1:])
    add_labelled(project, lay_out(tmp_path, {"untouched.jpg": (100, 50)}) / "untouched.jpg", done=False)
    result = export_labels(project, tmp_path / "out", "yolo")
    written = {path.relative_to(tmp_path / "out/images").as_posix() for path in (tmp_path / "out").rglob("*.jpg")}
    assert written == {"unsplit/0.jpg", "unfinished/1.jpg"}
    assert "unfinished" not in (tmp_path / "out/data.yaml").read_text()
    assert "Photos that are not done, left out: 1" in result.notes


def test_suggestions_are_exported_only_when_asked_and_with_their_scores(project, model, tmp_path):
    (image_id,) = add_small_survey(project, 1)
    project.classes.link(model.card)
    scores = np.outer([0.75, 0.25], np.array(model.card.classes) == "car")
    project.suggestions.store(
        image_id, model.card, Detections(np.array([[40.0, 5, 50, 15], [60, 5, 70, 15]]), scores), Search(0.05, 1)
    )
    for min_score, expected in ((None, [None]), (0.5, [None, 0.75])):
        out = export_labels(project, tmp_path / f"out {min_score}", "coco", min_score=min_score).folder
        assert [
            row.get("score") for row in json.loads(next(out.rglob("*.json")).read_text())["annotations"]
        ] == expected


def test_slices_overlap_and_show_their_boxes(project, tmp_path):
    picture = Image.new("RGB", (160, 64))
    picture.paste("white", (60, 10, 80, 30))
    picture.save(tmp_path / "big.png")
    add_labelled(project, tmp_path / "big.png", [60, 10, 80, 30], project.classes.add("car"))
    out = export_labels(project, tmp_path / "out", "coco", slicing=Slicing(64, 0.25)).folder
    slices = {image.facts.path: image.boxes for image in read_labels(out).images}
    assert [path.stem for path in slices] == ["big_0_0_64_64", "big_48_0_112_64", "big_96_0_160_64"]
    assert [boxes.class_ids.tolist() for boxes in slices.values()] == [[IGNORE], [0], []]
    for path, boxes in [*slices.items()][:2]:
        assert boxes.xyxy.tolist() == [[*white_box(np.array(Image.open(path).convert("L")))]]


def test_slices_of_a_partly_finished_image_keep_to_finished_ground(project, tmp_path):
    image_id = add_labelled(project, lay_out(tmp_path, {"big.png": (300, 200)}) / "big.png", done=False)
    project.ground.mark_rectangle(image_id, Window(100, 50, 200, 114), Split.VALIDATION)
    out = export_labels(project, tmp_path / "out", "voc", slicing=Slicing(64)).folder
    assert {path.relative_to(out) for path in out.rglob("*.png")} == {
        Path(f"val/JPEGImages/big_{x}_50_{x + 64}_114.png") for x in (100, 136)
    }


def test_slices_of_a_swept_image_keep_their_splits_once_it_is_done(project, tmp_path):
    image_id = add_labelled(project, lay_out(tmp_path, {"big.png": (128, 64)}) / "big.png", done=False)
    for x, split in ((0, Split.TRAIN), (64, Split.VALIDATION)):
        project.ground.mark_rectangle(image_id, Window(x, 0, x + 64, 64), split)
    project.ground.mark_done([image_id])
    out = export_labels(project, tmp_path / "out", "voc", slicing=Slicing(64)).folder
    assert {path.relative_to(out).as_posix() for path in out.rglob("*.png")} == {
        "train/JPEGImages/big_0_0_64_64.png",
        "val/JPEGImages/big_64_0_128_64.png",
    }


def test_an_export_leaves_what_is_in_its_folder_alone(project, tmp_path):
    add_small_survey(project)
    lay_out(tmp_path, {"used/data.yaml": "mine", "empty/.hidden": "mine"})
    with pytest.raises(InputError, match="never overwrites"):
        export_labels(project, tmp_path / "used", "yolo")
    export_labels(project, tmp_path / "empty", "yolo")
    assert (tmp_path / "used/data.yaml").read_text() == (tmp_path / "empty/.hidden").read_text() == "mine"
    assert {path.name for path in (tmp_path / "empty").iterdir()} == {".hidden", "data.yaml", "images", "labels"}


def test_a_class_name_cannot_become_a_formula(project, tmp_path):
    add_small_survey(project, 1)
    project.classes.rename(project.classes.all()[0].id, "=1+1")
    assert ",'=1+1," in (export_labels(project, tmp_path / "out", "csv").folder / "labels.csv").read_text("utf-8")


def test_the_commands_import_and_export(tmp_path):
    refused = skysift("import", tmp_path / "p", lay_out(tmp_path / "in", SET), "--format", "voc", check=False)
    assert "holds no Pascal VOC labels" in refused.stderr and not (tmp_path / "p.skysift").exists()
    assert "2 labels on 2 photos" in skysift("import", tmp_path / "p", tmp_path / "in", "--split", "validation").stdout
    skysift("export", tmp_path / "p", tmp_path / "out", "--format", "dota")
    assert (
        tmp_path / "out/val/labelTxt/a.txt"
    ).read_text() == "10 5 30 5 30 25 10 25 Car 0\n50 5 60 5 60 15 50 15 cow 0\n"
