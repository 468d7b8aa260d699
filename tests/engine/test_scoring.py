import contextlib
import io

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from judging import add_unseen_images, finish, guessed, scattered
from skysift.core.boxes import IGNORE, Boxes, Occlusion
from skysift.core.window import Window
from skysift.evaluation.scoring import choose_threshold, score


def in_a_row(count, side=20, y=0):
    return np.array([(50 * place, y, 50 * place + side, y + side) for place in range(count)], float)


def one_photo(project, labels):
    finish(project, {add_unseen_images(project, ["a.jpg"], 5000, 5000)[0]: labels})
    return project.ground.patches()


def by_pycocotools(patches, found, class_ids):
    def as_coco(parts):
        rows = [
            {"image_id": image, "category_id": each, "bbox": [*box[:2], *size], "area": size.prod(), "score": value}
            | {"iscrowd": class_id == IGNORE}
            for image, boxes in enumerate(parts)
            for box, size, class_id, value in zip(
                boxes.xyxy, boxes.sizes_px, boxes.class_ids, boxes.scores, strict=True
            )
            for each in (class_ids if class_id == IGNORE else [class_id])
        ]
        coco = COCO()
        coco.dataset = {
            "images": [{"id": image} for image in range(len(parts))],
            "categories": [{"id": class_id} for class_id in class_ids],
            "annotations": [row | {"id": id_} for id_, row in enumerate(rows, 1)],
        }
        coco.createIndex()
        return coco

    with contextlib.redirect_stdout(io.StringIO()):
        run = COCOeval(as_coco([patch.labels for patch in patches]), as_coco(found), "bbox")
        run.params.maxDets = [500]
        run.evaluate()
        run.accumulate()
    precision, recall = run.eval["precision"], run.eval["recall"]
    cells = {"mAP50": precision[0, ..., 0, 0], "AR_small": recall[..., 1, 0]} | {
        name: precision[..., size, 0] for size, name in enumerate(("mAP50_95", "AP_small", "AP_medium", "AP_large"))
    }
    return {name: 100 * values[values >= 0].mean() for name, values in cells.items()}


@pytest.mark.parametrize("seed", range(3))
def test_figures_agree_with_pycocotools_in_crowds_with_ignore_regions(project, seed):
    rng, class_ids = np.random.default_rng(seed), [project.classes.add(name) for name in "ab"]
    region = Boxes.of([(0, 0, 90, 110)], IGNORE)
    ids = add_unseen_images(project, ["1.jpg", "2.jpg", "3.jpg"], 300, 300)
    finish(project, {id_: Boxes.join([scattered(rng, 70, class_ids, 300, 300), region]) for id_ in ids})
    patches = project.ground.patches()
    found = [
        guessed(rng, patch.labels.objects, 0.8, clutter) for patch, clutter in zip(patches, (0, 90, 1300), strict=True)
    ]

    expected = by_pycocotools(patches, found, class_ids)
    assert {name: score(patches, found)[name] for name in expected} == pytest.approx(expected, abs=1e-9)


def test_a_colony_is_not_cut_off_at_500_boxes(project):
    bird = project.classes.add("bird")
    colony = Boxes.of(np.vstack([in_a_row(50, y=50 * line) for line in range(40)]), bird)
    assert score(one_photo(project, colony), [colony])["mAP50_95"] == 100


def test_occlusion_recall_stops_where_precision_falls_under_70_percent(project):
    car = project.classes.add("car")
    levels = [Occlusion.NONE, Occlusion.PARTIAL, Occlusion.PARTIAL, Occlusion.HEAVY]
    patches = one_photo(project, Boxes.of(in_a_row(4), car, occlusion=levels))
    # Three hits, two false alarms, then the heavily occluded car at a precision of 4 in 6.
    found = Boxes.of(np.vstack((in_a_row(4), in_a_row(2, y=500))), car, [0.9, 0.8, 0.7, 0.1, 0.5, 0.4])

    figures = score(patches, [found])
    assert figures["occlusion_recall"] == pytest.approx(200 / 3)
    assert (figures["partial_occlusion_recall"], figures["heavy_occlusion_recall"]) == (100, 0)
    assert "overlap_recall" not in figures


def test_what_cannot_be_measured_is_none_and_overlap_stands_in_for_occlusion(project):
    car = project.classes.add("car")
    cars = Boxes.of([(0, 0, 20, 20), (10, 0, 30, 20), (100, 0, 120, 20)], car)
    figures = score(one_photo(project, cars), [cars[[0, 2]]])
    assert (figures["occlusion_recall"], figures["AP_large"], figures["overlap_recall"]) == (None, None, 50)


def test_a_class_added_after_a_photo_was_finished_is_not_scored_there(project):
    cars = Boxes.of(in_a_row(3), project.classes.add("car"))
    old, new = add_unseen_images(project, ["old.jpg", "new.jpg"])
    finish(project, {old: cars})
    boats = Boxes.of(in_a_row(3, y=100), project.classes.add("boat"), 0.5)
    finish(project, {new: boats})
    unlabelled_boats = Boxes.of(boats.xyxy, boats.class_ids, 0.9)
    assert score(project.ground.patches(), [Boxes.join([cars, unlabelled_boats]), boats])["mAP50"] == 100


def test_overlapping_rectangles_count_an_object_once_and_nothing_outside_them(project):
    car, (mosaic,) = project.classes.add("car"), add_unseen_images(project, ["mosaic.tif"])
    project.labels.add(mosaic, Boxes.of(in_a_row(4), car))
    project.ground.mark_rectangle(mosaic, Window(0, 0, 130, 100))
    project.ground.mark_rectangle(mosaic, Window(40, 0, 190, 100))
    # The two cars in the overlap are found, and so is one on unfinished ground.
    found = Boxes.of(in_a_row(6)[[1, 2, 5]], car, [0.5, 0.5, 0.9])
    figures = score(project.ground.patches(), [found, found])
    assert (figures["AR_small"], figures["mAP50"]) == (50, pytest.approx(100 * 51 / 101))


def test_the_chosen_threshold_parts_hits_from_false_alarms(project):
    car = project.classes.add("car")
    patches = one_photo(project, Boxes.of(in_a_row(30), car))
    found = Boxes.join([Boxes.of(in_a_row(30), car, 0.7), Boxes.of(in_a_row(30, y=500), car, 0.49)])
    assert choose_threshold(patches, [found]) == 0.6
    assert choose_threshold(patches, [Boxes.of()]) is None
