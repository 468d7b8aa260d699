"""Click to box, Find similar, doubtful labels, decks and the queue of useful photos."""

import cv2
import numpy as np
import pytest
from PIL import Image

from labelling import suggest
from skysift.assist.click import Click
from skysift.assist.clickers import DetectorClicker
from skysift.assist.decks import SETTLED, DoubtDeck, SuggestionDeck
from skysift.assist.doubts import Kind, find_doubts
from skysift.assist.likeness import likeness_order
from skysift.assist.similar import find_similar, similar_id
from skysift.assist.usefulness import most_useful
from skysift.core.boxes import Boxes
from skysift.core.errors import InputError
from skysift.core.overlap import iou
from skysift.core.progress import Notice, Progress
from skysift.demo.survey import SurveyPlan, render_survey
from skysift.evaluation.validation_set import planned_validation
from skysift.store.intake import add_imagery
from skysift.store.review import unfinished_photos
from support import add_noise_photos

VAN = 4


def class_id(project, name):
    return project.classes.named(name).id


def square(x, y, side=40):
    return x, y, x + side, y + side


@pytest.fixture(scope="module")
def photo(tmp_path_factory):
    return render_survey(tmp_path_factory.mktemp("survey"), SurveyPlan(strips=1, photos_a_strip=2)).photos[0]


def click_on(project, model, photo, point_px, **options):
    image = project.images.get(add_imagery(project, [photo.path])[0])
    project.classes.link(model.card, adopt=True)
    return Click(image.source, image.bounds, np.array(point_px), project.classes.map_for(model.card), **options)


def test_one_click_off_centre_gives_a_cars_box_and_class(project, model, photo):
    clicker, whole = DetectorClicker(model), photo.boxes[photo.boxes.areas_px > 0.9 * np.median(photo.boxes.areas_px)]
    for xyxy, middle in zip(whole.xyxy[:3], whole.centres_px, strict=False):
        box = clicker.box(click_on(project, model, photo, middle + 4))
        assert iou(box.xyxy[0], xyxy) > 0.7
        assert box.class_ids[0] == class_id(project, "car")


def test_a_click_does_not_box_a_labelled_object_again(project, model, photo):
    car = photo.boxes[[int(photo.boxes.areas_px.argmax())]]
    box = DetectorClicker(model).box(click_on(project, model, photo, car.centres_px[0], labels=car))
    assert iou(box.xyxy, car.xyxy[0]).max(initial=0) < 0.7


def add_buoy_photos(project, folder):
    """Orange rings among blue crosses of the same size, on mottled grass. Returns the rings by image id."""
    random, rings = np.random.default_rng(0), []
    for number in range(3):
        grass = cv2.resize(random.integers(-25, 25, (40, 50, 1)).astype(np.float32), (400, 320))[..., None]
        pixels = (grass + np.array((70, 110, 60))).astype(np.uint8)
        places = np.mgrid[50:400:100, 50:320:100].reshape(2, -1).T + random.integers(-25, 25, (12, 2))
        places = random.permutation(places)
        for x, y in places[:6].tolist():
            cv2.circle(pixels, (x, y), 10, (250, 110, 20), 4, cv2.LINE_AA)
        for x, y in places[6:].tolist():
            cv2.drawMarker(pixels, (x, y), (40, 80, 200), cv2.MARKER_TILTED_CROSS, 22, 4)
        Image.fromarray(pixels).save(folder / f"{number}.png")
        rings.append(np.hstack((places[:6] - 12, places[:6] + 13)))
    return dict(zip(add_imagery(project, sorted(folder.glob("*.png"))), rings, strict=True))


def test_find_similar_suggests_a_class_that_the_model_does_not_know_and_honours_a_rejection(project, tmp_path):
    rings, buoy = add_buoy_photos(project, tmp_path), project.classes.add("buoy")
    project.labels.add(1, Boxes.of(rings[1][:3], buoy))
    find_similar(project, buoy)
    deck = SuggestionDeck(project, [similar_id(buoy)], 0)
    best = np.argsort(-deck.boxes.scores)[:15]
    overlap = np.array([iou(rings[deck.image_ids[row]], deck.boxes.xyxy[row]) for row in best])
    assert len({(deck.image_ids[row], hit.argmax()) for row, hit in zip(best, overlap, strict=True)}) == 15
    assert overlap.max(1).min() > 0.5
    assert project.labels.count_by_class() == {buoy: 3}

    deck.reject(best[:1])
    for cached in sorted(project.cache_folder.glob("features/*/*.npz"))[:1]:
        cached.write_bytes(b"damaged")
    find_similar(project, buoy)
    again = project.suggestions.on(int(deck.image_ids[best[0]]), similar_id(buoy))
    assert len(again) and iou(again.xyxy, deck.boxes.xyxy[best[0]]).max() < 0.5


@pytest.mark.parametrize("tiny", [True, False])
def test_find_similar_warns_of_tiny_examples_that_the_model_cannot_see(project, tmp_path, tiny):
    rings, buoy, events = add_buoy_photos(project, tmp_path), project.classes.add("buoy"), []
    project.labels.add(1, Boxes.of([(x, 1, x + 4, 5) for x in (1, 11, 21)] if tiny else rings[1][:3], buoy))
    find_similar(project, buoy, progress=Progress(events.append))
    assert any("too small or faint" in event.message for event in events if isinstance(event, Notice)) == tiny


def test_find_similar_without_examples_says_what_to_do(project):
    with pytest.raises(InputError, match="Draw a box round a few"):
        find_similar(project, project.classes.add("buoy"))


def test_likeness_order_keeps_each_kind_in_one_run():
    random = np.random.default_rng(0)
    kinds = random.integers(0, 4, 400)
    order = likeness_order(
        random.normal(size=(4, 30))[kinds] * (1 + kinds[:, None]) + random.normal(0, 0.01, (400, 30))
    )
    assert sorted(order) == list(range(400))
    assert np.count_nonzero(np.diff(kinds[order])) == 3


def test_a_decision_on_an_object_settles_all_its_sightings_in_one_step(project, model):
    first, second = add_noise_photos(project, 2)
    suggest(project, first, [square(0, 0), square(100, 0)], [0.9, 0.8])
    suggest(project, second, [square(50, 50)], 0.4, VAN)
    ids = Boxes.join(project.suggestions.by_image(model.card.id, 0).values()).ids
    deck = SuggestionDeck(project, [model.card.id], 0.25, (np.sort(ids), np.array([7, 3, 7])))
    assert sorted(deck.sightings) == [1, 2]
    deck.accept(np.flatnonzero(deck.sightings == 2))
    assert project.labels.count_by_class() == {class_id(project, "car"): 2}
    assert (deck.classes_now(np.arange(2)) == SETTLED).tolist() == (deck.sightings == 2).tolist()
    project.database.undo()
    assert project.labels.count_by_class() == {}


def test_changing_a_suggestions_class_does_not_repeat_a_label(project, model):
    (image_id,) = add_noise_photos(project)
    suggest(project, image_id, [square(10, 0), square(200, 0)], 0.5, VAN)
    project.labels.add(image_id, Boxes.of(square(0, 0), car := class_id(project, "car")))
    SuggestionDeck(project, [model.card.id], 0.25).accept(np.arange(2), car)
    assert sorted(project.labels.on(image_id).xyxy[:, 0]) == [0, 200]
    assert not len(project.suggestions.on(image_id, model.card.id))


@pytest.fixture
def faulty(project):
    """The model sees five cars in a row. Their labels are right, missing, a bus, doubled and loose."""
    (image_id,) = add_noise_photos(project, width=600)
    suggest(project, image_id, [square(x, 50) for x in range(0, 500, 100)])
    car, bus = class_id(project, "car"), class_id(project, "bus")
    corners = square(0, 50), square(200, 50), square(300, 50), square(301, 50), square(390, 40, 60)
    project.labels.add(image_id, Boxes.of(corners, [car, bus, car, car, car]))
    return image_id


def test_each_kind_of_fault_is_listed_on_finished_ground_only(project, model, faulty):
    assert find_doubts(project, model) == []
    project.ground.mark_done([faulty])
    found = sorted((doubt.xyxy[0], doubt.kind) for doubt in find_doubts(project, model))
    assert found == [(100, Kind.MISS), (200, Kind.WRONG_CLASS), (301, Kind.DUPLICATE), (390, Kind.LOOSE)]


def test_mending_gives_the_true_labels_and_leaving_changes_none(project, model, faulty):
    project.ground.mark_done([faulty])
    before = project.labels.on(faulty)
    DoubtDeck(project, model).accept(np.arange(4))
    mended = project.labels.on(faulty)
    assert sorted(map(tuple, mended.xyxy)) == [square(x, 50) for x in range(0, 500, 100)]
    assert set(mended.class_ids) == {class_id(project, "car")}
    project.database.undo()
    DoubtDeck(project, model).reject(np.arange(4))
    assert find_doubts(project, model) == []
    assert np.array_equal(project.labels.on(faulty).xyxy, before.xyxy)


def test_only_searched_and_fully_decided_photos_are_ready_for_the_check(project, model):
    undecided, faint, done, _unsearched = add_noise_photos(project, 4)
    for image_id, score in ((undecided, 0.9), (faint, 0.1), (done, 0.1)):
        suggest(project, image_id, square(0, 0), score)
    project.ground.mark_done([done])
    assert unfinished_photos(project.database, decided_for=(model.card.id, 0.25)) == [faint]
    project.classes.add("buoy")
    assert unfinished_photos(project.database, decided_for=(model.card.id, 0.25)) == [faint, done]


def test_the_queue_goes_by_doubt_and_variety_and_asks_for_validation_early(project, model):
    ids = add_noise_photos(project, 20, 64, 64)
    validation = planned_validation(project)
    doubtful, its_twin, different, *_ = (id_ for id_ in ids if id_ not in validation)
    boxes = [square(x, 0, 8) for x in range(0, 50, 10)]
    for image_id in ids:
        suggest(project, image_id, boxes, 0.99)
    suggest(project, doubtful, boxes, 0.5)
    suggest(project, its_twin, boxes, 0.45)
    suggest(project, different, boxes[:3], 0.5, model_class=0)
    queue = most_useful(project, model)
    assert sorted(id_ for id_, _ in queue) == ids
    assert [id_ for id_, judging in queue if not judging][:2] == [doubtful, different]
    assert validation and {id_ for id_, _ in queue[1 : 2 * len(validation) : 2]} == validation
