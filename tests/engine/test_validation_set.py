import itertools
from dataclasses import replace

import numpy as np
import pytest

from judging import add_unseen_images
from skysift.core.boxes import Boxes
from skysift.core.overlap import intersection
from skysift.core.window import Window
from skysift.evaluation.truth import Truth
from skysift.evaluation.validation_set import assign_splits, planned_patches, planned_validation
from skysift.imagery.camera import Camera
from skysift.store.ground import Split
from skysift.store.overview import finished_rectangles

METRES_A_DEGREE = 111_000


def fly(project, flight, places_m):
    """Photos at the equator that each show 40 m east by 30 m north."""
    cameras = [
        Camera(latitude=north / METRES_A_DEGREE, longitude=10 + east / METRES_A_DEGREE, height_m=40, focal_px=2000)
        for east, north in places_m
    ]
    cameras = [replace(camera, yaw_deg=0, pitch_deg=-90) for camera in cameras]
    ids = add_unseen_images(project, [f"{flight}/{n}.jpg" for n in range(len(cameras))], cameras=cameras)
    return dict(zip(ids, places_m, strict=True))


def sides(project):
    return [{patch.image.id for patch in project.ground.patches(split)} for split in Split]


def test_two_flights_over_one_field_share_no_ground_between_the_splits(project):
    grid = list(itertools.product(range(0, 300, 25), range(0, 160, 20)))
    places = fly(project, "may", grid) | fly(project, "june", [(east + 7, north + 4) for east, north in grid])
    planned = planned_validation(project)
    project.ground.mark_done(list(places))

    summary = assign_splits(project)
    train, validation = sides(project)
    assert "footprint" in summary.sentence and validation == planned
    assert 0.19 < len(validation) / len(places) < 0.3 and len(train) / len(places) > 0.55
    for a, b in itertools.product(train, validation):
        assert (np.abs(np.subtract(places[a], places[b])) > (40, 30)).any()


def test_the_set_only_grows_as_a_flight_is_labelled(project):
    places, before = fly(project, "strip", [(25 * step, 0) for step in range(60)]), {}
    for ids in np.split(np.array(list(places)), 20):
        project.ground.mark_done(ids)
        assign_splits(project)
        assert project.ground.splits().items() >= before.items()
        before = project.ground.splits()
    train, validation = sides(project)
    assert 8 <= len(validation) <= 18 and len(train) >= 30
    assert min(abs(places[a][0] - places[b][0]) for a in train for b in validation) > 40


@pytest.mark.parametrize("pattern", ["road{}_{:04}.jpg", "flight {}/DJI_{:04}.jpg"])
def test_photos_without_positions_are_split_by_sequence(project, pattern):
    keys = list(itertools.product(range(10), range(4)))
    sequence_of = dict(zip(add_unseen_images(project, [pattern.format(*key) for key in keys]), keys, strict=True))
    project.ground.mark_done(list(sequence_of))

    assert "sequence" in assign_splits(project).sentence
    train, validation = ({sequence_of[id_][0] for id_ in side} for side in sides(project))
    assert (len(train), len(validation), train & validation) == (8, 2, set())


@pytest.mark.parametrize("pattern", ["IMG_{0}.jpg", "DJI_202405011200{0:02}_{0:04}_D.jpg"])
def test_one_sequence_is_split_into_blocks_with_a_gap(project, pattern):
    project.ground.mark_done(add_unseen_images(project, [pattern.format(number) for number in range(50)]))

    assert "blocks" in assign_splits(project).sentence
    train, validation = sides(project)
    assert len(validation) == 10 and len(train) >= 36
    assert min(abs(a - b) for a in train for b in validation) == 2


def test_rectangles_that_overlap_are_never_on_both_sides(project):
    (mosaic,) = add_unseen_images(project, ["mosaic.tif"], 10_000, 1000)
    for left in range(0, 9000, 600):
        project.ground.mark_rectangle(mosaic, Window(left, 0, left + 700, 1000))
    project.ground.mark_done([mosaic])
    planned = [patch.split for patch in planned_patches(project)]
    assert not any(patch.split for patch in project.ground.patches())

    summary = assign_splits(project)
    assert [patch.split for patch in project.ground.patches()] == [*planned, None]
    assert summary.validation >= 3 and summary.train >= 9
    for a, b in itertools.product(*map(project.ground.patches, Split)):
        assert not (a.window & b.window).area


def test_a_project_with_everything_in_training_stays_so(project):
    ids = add_unseen_images(project, [f"{number}.jpg" for number in range(30)])
    project.ground.mark_done(ids)
    project.ground.set_splits(dict.fromkeys(ids, Split.TRAIN))

    assert "nothing is validated" in assign_splits(project).sentence
    assert sides(project) == [set(ids), set()]


def test_a_class_added_later_is_taught_once_a_swept_mosaic_is_done_again(project):
    (mosaic,) = add_unseen_images(project, ["mosaic.tif"], 10_000, 1000)
    project.classes.add("car")
    for left in range(0, 10_000, 1000):
        project.ground.mark_rectangle(mosaic, Window(left, 0, left + 1000, 1000))
    project.ground.mark_done([mosaic])
    assign_splits(project)
    boat = project.classes.add("boat")
    assert not len(finished_rectangles(project.database, mosaic, for_every_class=True))
    project.ground.mark_done([mosaic])
    assert len(finished_rectangles(project.database, mosaic, for_every_class=True)) == 11
    assert {patch.split for patch in project.ground.patches() if boat in patch.class_ids} >= set(Split)


def test_ground_that_was_trained_on_stays_out_of_validation_when_a_mosaic_is_swept_again(project):
    (mosaic,) = add_unseen_images(project, ["mosaic.tif"], 30_000, 1000)

    def sweep(side_px):
        for left in range(0, 30_000, side_px):
            project.ground.mark_rectangle(mosaic, Window(left, 0, left + side_px, 1000))
        assign_splits(project)
        return [[patch.window for patch in project.ground.patches(split)] for split in Split]

    trained, _ = sweep(1000)
    project.ground.reopen([mosaic])
    _, validation = sweep(500)
    assert validation
    assert not any((old & new).area for old, new in itertools.product(trained, validation))


def labelled_mosaic(project, name="mosaic.tif", camera=None):
    """800 cars of 60 px, all in one corner of a large orthomosaic."""
    (mosaic,) = add_unseen_images(project, [name], 20_000, 12_000, [camera])
    car = project.classes.named("car")
    corners = np.random.default_rng(mosaic).uniform(100, 6000, (800, 2))
    project.labels.add(
        mosaic, Boxes.of(np.hstack((corners, corners + 60)), car.id if car else project.classes.add("car"))
    )
    return mosaic


def windows(project):
    return [{patch.window for patch in project.ground.patches(split)} for split in Split]


@pytest.mark.parametrize("rectangle", [None, Window(50, 50, 7000, 7000)])
def test_part_of_a_mosaic_that_was_finished_in_one_piece_is_held_out(project, rectangle):
    mosaic = labelled_mosaic(project)
    project.ground.mark_rectangle(mosaic, rectangle) if rectangle else project.ground.mark_done([mosaic])
    planned = {(patch.window, patch.split) for patch in planned_patches(project)}
    assert len(project.ground.patches()) == 1

    summary = assign_splits(project)
    train, validation = map(project.ground.patches, Split)
    assert {(patch.window, patch.split) for patch in train + validation} == planned
    assert sum(patch.window.area for patch in train + validation) == (rectangle or train[0].image.bounds).area
    assert not summary.left_out and project.ground.done_ids() == (set() if rectangle else {mosaic})
    judged = Truth(validation).objects
    assert 0.12 < len(judged) / 800 < 0.25
    assert not intersection(judged.xyxy[:, None], np.array([patch.window.xyxy for patch in train])).any()
    assert assign_splits(project) == summary


def test_a_mosaic_keeps_its_blocks_when_it_is_corrected_and_marked_done_again(project):
    mosaic = labelled_mosaic(project)
    project.ground.mark_done([mosaic])
    assign_splits(project)
    before = windows(project)
    project.ground.reopen([mosaic])
    project.labels.delete(project.labels.on(mosaic).ids[:200])
    project.ground.mark_done([mosaic])
    assign_splits(project)
    assert windows(project) == before


def test_undoing_done_leaves_no_block_of_a_mosaic_finished(project):
    project.ground.mark_done([labelled_mosaic(project)])
    assign_splits(project)
    while project.database.undo()[0] != "Mark done":
        pass
    assert not project.ground.patches()


def test_two_mosaics_of_one_field_share_no_ground_between_the_splits(project):
    camera = Camera(transform=[0.05, 0, 500_000, 0, -0.05, 5_000_000], crs="EPSG:32633")
    project.ground.mark_done([labelled_mosaic(project, name, camera) for name in ("may.tif", "june.tif")])
    assign_splits(project)
    train, validation = windows(project)
    assert len(validation) >= 10 and len(train) >= 30
    assert all(min((a & b).width, (a & b).height) <= 2 for a, b in itertools.product(train, validation))


def test_a_mosaic_that_the_user_put_in_training_is_not_cut(project):
    project.ground.mark_done([mosaic := labelled_mosaic(project)])
    project.ground.set_splits({mosaic: Split.TRAIN})
    assert (assign_splits(project).train, len(project.ground.patches())) == (1, 1)


@pytest.mark.parametrize("undone", ["Divide ground for validation", "Mark done"])
def test_undo_does_not_move_ground_that_was_trained_on_to_validation(project, undone):
    project.ground.mark_done([mosaic := labelled_mosaic(project)])
    assign_splits(project)
    before = windows(project)
    while project.database.undo()[0] != undone:
        pass
    project.labels.delete(project.labels.on(mosaic).ids[:200])
    project.ground.mark_done([mosaic])
    assign_splits(project)
    assert windows(project) == before


def test_a_mosaic_is_cut_though_most_of_its_objects_are_by_its_edge(project):
    (mosaic,) = add_unseen_images(project, ["corner.tif"], 2048, 2048)
    rng = np.random.default_rng(0)
    corners = np.vstack((rng.uniform(0, 400, (60, 2)), rng.uniform(0, 2000, (40, 2))))
    project.labels.add(mosaic, Boxes.of(np.hstack((corners, corners + 40)), project.classes.add("car")))
    project.ground.mark_done([mosaic])
    assert assign_splits(project).validation
    assert all(min(window.width, window.height) >= 512 for side in windows(project) for window in side)
