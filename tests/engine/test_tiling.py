"""Tiles, suppression, merging and scale, against geometry that is known exactly."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from skysift.core.boxes import Detections
from skysift.core.errors import Cancelled, InputError
from skysift.core.overlap import iou, overlapping_pairs
from skysift.core.progress import Progress
from skysift.core.window import Window
from skysift.detection.events import PartSearched
from skysift.detection.journal import Journal
from skysift.detection.scale import AutoScale
from skysift.detection.search import TileSearch
from skysift.detection.suppression import nms, soft_nms, suppression_for
from skysift.detection.tiles import tiles_for
from skysift.imagery.camera import Camera
from skysift.imagery.reader import open_image
from skysift.models.architecture import Choice
from skysift.models.card import Card

CARD = Card(name="shapes", architecture="none", classes=["shape"], parameters=1)
SMALL_TILES = CARD.model_copy(update={"max_tile_px": 512})


class ShapeFinder:
    """A perfect network for white rectangles on black, which misses those that it sees too little of."""

    max_streams = 2

    def __init__(self, least_px=1):
        self.least_px = least_px

    def run(self, pixels, threshold, *, streams):
        stats = cv2.connectedComponentsWithStats((pixels[..., 0] > 200).astype(np.uint8), connectivity=4)[2][1:]
        stats = stats[stats[:, 2:4].min(1) >= self.least_px]
        return np.c_[stats[:, :2], stats[:, :2] + stats[:, 2:4]].astype(float), np.full((len(stats), 1), 0.9)


def search(folder, size, boxes, least_px=1, **options):
    pixels = np.zeros((size[1], size[0], 3), np.uint8)
    for box in boxes:
        pixels[Window(*box).slices] = 255
    Image.fromarray(pixels).save(folder / "shapes.bmp")
    with open_image(folder / "shapes.bmp") as reader:
        found = TileSearch(SMALL_TILES, Choice(name="nms"), ShapeFinder(least_px)).detect(reader, 0.25, **options)
    return sorted(found.xyxy.round().astype(int).tolist())


@given(st.integers(1, 45_000), st.integers(1, 9000), st.sampled_from([None, 64, 320, 640]))
def test_tiles_have_one_shape_and_their_owned_parts_partition_the_image(width, height, limit):
    width, height = (width, height) if limit is None else (width // 20 + 1, height // 10 + 1)
    tiles = tiles_for(CARD.model_copy(update={"max_tile_px": limit}), width, height)
    bounds = Window(0, 0, width, height)
    assert sum(tile.owned.area for tile in tiles) == bounds.area
    (shape,) = {(-(-tile.window.width // 32) * 32, -(-tile.window.height // 32) * 32) for tile in tiles}
    assert max(shape) <= (limit or 2304) and shape[0] * shape[1] <= 1920 * 1088
    for tile in tiles:
        assert tile.window.x1 % 32 == tile.window.y1 % 32 == 0
        context = tile.owned.grown(min(64, (limit or 512) // 8)) & bounds
        assert context & tile.window == context


@pytest.mark.parametrize(("width", "height", "most"), [(1920, 1080, 1.01), (4000, 2250, 1.17), (5472, 3648, 1.19)])
def test_tiles_waste_few_pixels(width, height, most):
    assert sum(tile.window.area for tile in tiles_for(CARD, width, height)) <= most * width * height


@given(st.integers(0, 700), st.integers(0, 700), st.integers(3, 900), st.integers(3, 900))
def test_object_of_any_size_comes_out_whole_and_once(tmp_path_factory, x, y, width, height):
    box = [x, y, min(x + width, 1280), min(y + height, 896)]
    assert search(tmp_path_factory.mktemp("whole"), (1280, 896), [box]) == [box]


def test_object_whose_far_end_a_tile_misses_is_completed_by_a_second_look(tmp_path):
    # The left tile ends at 512. The right one starts at 384, and sees too little to report.
    box = [250, 100, 530, 300]
    assert search(tmp_path, (896, 512), [box], least_px=160) == [box]


def test_no_neighbour_in_a_crowd_is_merged_lost_or_doubled(tmp_path):
    crowd = [[x, y, x + 9, y + 12] for x in range(3, 1260, 10) for y in range(2, 880, 13)]
    assert len(crowd) > 8000
    assert search(tmp_path, (1280, 896), crowd) == crowd


def test_large_neighbours_on_a_seam_stay_apart(tmp_path):
    cars = [[300, 20, 620, 150], [310, 152, 640, 280], [200, 300, 447, 450], [449, 300, 700, 450]]
    assert search(tmp_path, (896, 512), cars) == sorted(cars)


@pytest.mark.parametrize("scale", [0.5, 2])
def test_boxes_come_back_in_the_images_pixels(tmp_path, scale):
    boxes = [[100, 200, 160, 240], [700, 400, 1100, 560]]
    found = search(tmp_path, (1400, 900), [[0, 0, 20, 20], *boxes], scale=scale, window=Window(50, 100, 1350, 800))
    assert np.allclose(found, boxes, atol=1)


def test_stopped_search_of_a_large_image_shows_its_finished_rows_and_resumes_after_them(tmp_path):
    boxes, heard, journal = (
        [[20, 20, 60, 60], [300, 300, 600, 600], [700, 1100, 740, 1150]],
        [],
        Journal(tmp_path / "j"),
    )

    def stop_after_a_row(event):
        if isinstance(event, PartSearched):
            heard.append(event)
            progress.cancelled.set()

    with pytest.raises(Cancelled):
        search(tmp_path, (896, 1280), boxes, journal=journal, progress=(progress := Progress(stop_after_a_row)))
    assert [(part.window, part.found.xyxy.tolist()) for part in heard] == [(Window(0, 0, 896, 448), boxes[:1])]
    # The first box is no longer in the picture, so it can only come from the journal.
    assert search(tmp_path, (896, 1280), boxes[1:], journal=journal) == boxes
    (journal.folder / "0.npz").write_bytes(b"damaged")
    assert search(tmp_path, (896, 1280), boxes[1:], journal=journal) == boxes[1:]


@pytest.mark.parametrize("min_iou", [0, 0.2, 0.34, 0.5, 0.7])
def test_overlapping_pairs_are_those_that_trying_every_pair_finds(min_iou):
    random = np.random.default_rng(0)
    corners = random.uniform(0, 300, (4400, 2))
    a = np.c_[corners, corners + random.uniform(0, 60, (4400, 2))]
    rows, others, _ = overlapping_pairs(a, a[:100], min_iou)
    assert sorted(zip(rows, others, strict=True)) == list(map(tuple, np.argwhere(iou(a[:, None], a[:100]) > min_iou)))
    assert (np.diff(rows) >= 0).all()
    assert not len(overlapping_pairs(a[:0], a, min_iou)[0]) and not len(overlapping_pairs(a, a[:0], min_iou)[0])


def cells(*rows):
    return Detections(np.array([row[0] for row in rows], float), np.array([row[1] for row in rows], np.float32))


def test_suppression_keeps_what_opencvs_greedy_suppression_keeps():
    random = np.random.default_rng(0)
    corners, sizes, scores = random.uniform(0, 150, (900, 2)), random.uniform(20, 40, (900, 2)), random.random(900)
    expected = cv2.dnn.NMSBoxes(np.c_[corners, sizes], scores.astype(np.float32), 0.1, 0.6)
    kept = nms(Detections(np.c_[corners, corners + sizes], scores[:, None]), 0.1)
    assert sorted(kept.scores) == sorted(scores[expected])


def test_one_object_of_doubtful_class_is_one_suggestion_with_a_runner_up():
    found = nms(cells(([0, 0, 100, 100], [0.8, 0.1]), ([2, 0, 102, 100], [0.3, 0.6])), 0.25)
    assert found.xyxy.tolist() == [[0, 0, 100, 100]]
    assert found.class_scores[0] == pytest.approx([0.8, 0.6])


def test_rider_and_motorbike_stay_two():
    rider, motorbike = [0, 0, 20, 40], [0, 8, 20, 48]
    assert iou(np.array(rider), np.array(motorbike)) == pytest.approx(2 / 3)
    assert len(nms(cells((rider, [0.8, 0.01]), (motorbike, [0.01, 0.7])), 0.25)) == 2


def test_soft_suppression_lowers_scores_in_the_order_that_they_then_have():
    # The second has an IoU of 2/3 with the first, and so falls behind the third, with which it has 1/9.
    found = soft_nms(cells(([0, 0, 10, 10], [0.9]), ([2, 0, 12, 10], [0.8]), ([10, 0, 20, 10], [0.5])), 0.05)
    assert found.scores == pytest.approx([0.9, 0.8 * np.exp(-((2 / 3) ** 2 + (1 / 9) ** 2) / 0.5), 0.5])


@pytest.mark.parametrize("choice", [{"name": "gentle"}, {"name": "nms", "sigma": 1}, {"name": "soft-nms", "sigma": 0}])
def test_unknown_suppression_or_option_is_refused(choice):
    with pytest.raises(InputError, match=choice["name"]):
        suppression_for(Choice(**choice))


def camera(m_per_px, pitch_deg=-90):
    return Camera(height_m=3000 * m_per_px, focal_px=3000, pitch_deg=pitch_deg, roll_deg=0)


VEHICLES = ["car", "van", "truck", "bus"]


@pytest.mark.parametrize(
    ("wanted", "trained_m_per_px", "tags", "expected"),
    [
        (["car", "pedestrian"], None, camera(0.01), 1),
        ([*VEHICLES, "motor"], None, camera(0.01), 1),
        ([], None, camera(0.01), 1),
        (VEHICLES, None, camera(0.0125), 0.25),
        (VEHICLES, None, camera(0.08), 1),
        (VEHICLES, None, Camera(), 1),
        # The top edge looks 45 - atan(1 / 3) degrees down, so ground there is 2.12 times as far along the axis.
        (VEHICLES, None, camera(0.0125, pitch_deg=-45), 0.53),
        (["pedestrian"], 0.02, camera(0.04), 2),
        (["pedestrian"], 0.02, camera(0.01), 0.5),
        (["pedestrian"], 0.02, Camera(), 1),
    ],
)
def test_automatic_scale_never_shrinks_a_wanted_class_too_far(model, wanted, trained_m_per_px, tags, expected):
    card = model.card.model_copy(update={"ground_m_per_px": trained_m_per_px})
    scale = AutoScale.of(card, np.isin(card.classes, wanted)).for_image(tags, Window(0, 0, 3000, 2000))
    assert expected <= scale <= expected * 1.045
