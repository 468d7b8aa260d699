"""Flights, registration, and counting each object once."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import shapely
from PIL import Image

from flying import NADIR, add_labelled, count_spoiled, flooded, misses_m, write_water
from skysift.core.boxes import Boxes, Detections
from skysift.core.errors import Cancelled, InputError
from skysift.core.progress import Progress, Progressed
from skysift.demo.survey import FRAME, SurveyPlan, render_survey
from skysift.detection.batch import detect_project
from skysift.geo.areas import set_area
from skysift.geo.corrections import accept_objects, join_objects, reject_objects, split_object
from skysift.geo.counting import count_objects, sighting_groups
from skysift.geo.flights import find_flights, merge_flights, split_flight
from skysift.geo.mosaic import overview
from skysift.geo.statement import as_text, state
from skysift.geo.ties import pairs_nearby
from skysift.store.ground import Split
from skysift.store.intake import add_imagery
from skysift.store.project import Project
from skysift.store.suggestions import Search
from support import DATA, needs_shared

SMALL = SurveyPlan(2, 4, 512, 384, ground_m_per_px=0.125, gps_noise_m=1.5, heading_noise_deg=4)


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    return render_survey(tmp_path_factory.mktemp("survey"), SMALL)


@pytest.fixture(scope="module")
def cache(survey, tmp_path_factory):
    with Project(tmp_path_factory.mktemp("first") / "first", create=True) as first:
        add_imagery(first, [survey.folder])
        count_objects(first)
    return first.cache_folder


@pytest.fixture
def project(project, cache):
    """It starts with the survey's photos already matched."""
    shutil.copytree(cache, project.cache_folder, dirs_exist_ok=True)
    return project


def the_count(project, min_score=None):
    count = count_objects(project, min_score)
    (counted,) = count.flights
    return counted, state(count, counted)


def suggest(project, model, image_id, xyxy, names="car", scores=0.8):
    class_scores = np.zeros((len(xyxy), len(model.card.classes)), np.float32)
    columns = [model.card.classes.index(name) for name in np.broadcast_to(names, len(xyxy))]
    class_scores[np.arange(len(xyxy)), columns] = scores
    project.classes.link(model.card, adopt=True)
    project.suggestions.store(image_id, model.card, Detections(xyxy, class_scores), Search(0.05, 1))


def add_suggested(project, model, survey):
    ids = add_imagery(project, [survey.folder])
    for place, (id_, photo) in enumerate(zip(ids, survey.photos, strict=True)):
        suggest(project, model, id_, photo.boxes.xyxy, "van" if place == 2 else "car")
    return ids


def assert_same_objects(survey, counted):
    truth = np.concatenate([photo.boxes.ids for photo in survey.photos])
    assert len(counted.objects) == len(survey.car_ids()) == len(set(zip(truth, counted.numbers, strict=True)))


def test_every_sighting_goes_to_its_own_car(project, survey):
    add_labelled(project, survey)
    counted, said = the_count(project)
    assert_same_objects(survey, counted)
    assert (misses_m(survey, counted) < np.minimum(counted.objects.error_m, 3)).all()
    assert not counted.objects.may_have_moved.any() and not counted.objects.less_sure.any()
    assert said.heading == "Count" and not said.cautions


SPOILS = {
    "heading": lambda place, camera: {"yaw_deg": camera.yaw_deg + (180, 0, 70)[place % 3]},
    "height": lambda place, camera: {"height_m": 198.0},
    "tilt": lambda place, camera: {"pitch_deg": 0.0},
    "GPS position": lambda place, camera: {"latitude": camera.latitude + 0.003 * (place == 2)},
    None: lambda place, camera: dict.fromkeys(
        ["yaw_deg", "pitch_deg", "height_m", "focal_px", *["latitude"] * (place == 2)]
    ),
}


@pytest.mark.parametrize("tag", SPOILS)
def test_wrong_or_missing_tags_are_mended_from_the_pixels(project, survey, tag):
    add_labelled(project, survey)
    count, counted = count_spoiled(project, SPOILS[tag])
    assert_same_objects(survey, counted)
    assert (misses_m(survey, counted) < counted.objects.error_m).all() and np.median(misses_m(survey, counted)) < 3
    assert list(counted.registration.mended) == [tag] * bool(tag)
    if tag == "heading":
        assert "heading of 5 photos: DEMO_0001.jpg, DEMO_0003.jpg to DEMO_0004.jpg, DEMO_0006.jpg to" in as_text(count)


def test_photos_without_any_gps_are_counted_but_not_placed(project, survey):
    add_labelled(project, survey)
    _, counted = count_spoiled(project, lambda *_: {"latitude": None})
    assert_same_objects(survey, counted)
    assert np.isnan(counted.objects.lonlat).all()


def test_over_water_position_is_used_and_the_count_is_less_sure(project, survey, tmp_path):
    add_labelled(project, flooded(survey, tmp_path / "water"))
    counted, said = the_count(project)
    assert abs(len(counted.objects) - len(survey.car_ids())) <= 1
    assert counted.objects.less_sure[counted.objects.sightings > 1].all()
    assert "less sure" in said.cautions[0]


def test_car_called_van_once_is_one_car_and_suggestions_are_counted_only_when_asked(project, survey, model):
    add_suggested(project, model, survey)
    counted, said = the_count(project, 0.5)
    assert_same_objects(survey, counted)
    thrice = counted.objects[counted.objects.sightings > 2]
    assert set(thrice.class_ids) == {project.classes.named("car").id}
    assert said.basis.startswith(f"0 labelled, and {len(survey.car_ids())} from unreviewed suggestions")
    counted, said = the_count(project)
    assert not len(counted.objects) and said.partial
    ids, groups = sighting_groups(project, model, 0.5)
    assert (len(ids), len(set(groups))) == (sum(len(photo.boxes) for photo in survey.photos), len(survey.car_ids()))


def objects_of(counted, rows):
    return np.flatnonzero(np.isin(counted.objects.numbers, counted.numbers[rows])).tolist()


def middle_box(survey, place):
    boxes = survey.photos[place].boxes
    return boxes.xyxy[np.linalg.norm(boxes.centres_px - (256, 192), axis=1).argmin()]


def test_two_labels_in_one_photo_are_two_objects_but_a_detectors_second_box_is_not_counted(project, survey, model):
    ids, cars = add_suggested(project, model, survey), len(survey.car_ids())
    xyxy = np.vstack([survey.photos[1].boxes.xyxy, middle_box(survey, 1) + np.array([0, 0, -4, -12])])
    suggest(project, model, ids[1], xyxy, scores=[0.8] * (len(xyxy) - 1) + [0.3])
    counted, said = the_count(project, 0.25)
    assert len(counted.objects) == cars and "1 extra box" in said.cautions[0]
    project.suggestions.accept(project.suggestions.on(ids[1], model.card.id).ids)
    assert len(the_count(project, 0.25)[0].objects) == cars + 1


def test_object_missing_from_other_photos_of_its_spot_may_have_moved(project, survey):
    ids, cars = add_labelled(project, survey), len(survey.car_ids())
    project.labels.add(ids[1], Boxes.of([330, 190, 336, 196], project.classes.named("car").id))
    counted, said = the_count(project)
    assert counted.objects.may_have_moved.sum() == 1
    assert said.answer == f"{cars + 1} objects, or {cars} without those that may have moved"
    project.ground.reopen(ids[:1] + ids[2:])  # photos that nobody has looked at say nothing
    assert not the_count(project)[0].objects.may_have_moved.any()


def test_split_and_join_survive_detecting_again_and_can_be_undone(project, survey, model):
    add_suggested(project, model, survey)
    counted, cars = the_count(project, 0.5)[0], len(survey.car_ids())
    index = counted.objects.sightings.argmax()
    rows = counted.rows_of(index)
    split_object(project, counted, index, rows[:2])
    moved = [replace(photo, boxes=Boxes.of(photo.boxes.xyxy + 0.4)) for photo in survey.photos]
    add_suggested(project, model, replace(survey, photos=moved))
    counted = the_count(project, 0.5)[0]
    assert len(counted.objects) == cars + 1
    assert counted.numbers[rows[0]] == counted.numbers[rows[1]] != counted.numbers[rows[2]]
    with pytest.raises(InputError, match=r"separate boxes in DEMO_0001\.jpg"):
        join_objects(project, counted, objects_of(counted, [0, 1]))
    join_objects(project, counted, objects_of(counted, rows[1:3]))
    assert len(the_count(project, 0.5)[0].objects) == cars
    project.database.undo()
    assert len(the_count(project, 0.5)[0].objects) == cars + 1


def test_unexamined_ground_makes_a_count_partial(project, survey, model):
    ids = add_imagery(project, [survey.folder])
    for id_, photo in zip(ids[:4], survey.photos, strict=False):
        suggest(project, model, id_, photo.boxes.xyxy)
    project.ground.mark_done(ids[:1])
    counted, said = the_count(project, 0.5)
    truth = [shapely.Polygon(photo.view.outline_m()) for photo in survey.photos]
    areas = np.diff([0, *(shapely.union_all(truth[:end]).area for end in (1, 4, 8))])
    coverage = counted.coverage
    assert [coverage.reviewed.area, coverage.detected.area, coverage.not_examined.area] == pytest.approx(areas, rel=0.1)
    assert said.heading == "Partial count" and "is unknown" in said.recall


def test_unreadable_photo_is_a_named_gap(project, survey, tmp_path):
    folder = shutil.copytree(survey.folder, tmp_path / "card")
    (folder / "DEMO_0008.jpg").write_bytes(survey.photos[7].path.read_bytes()[:9000])
    (folder / "DEMO_0003.jpg").write_bytes(b"")
    project.ground.mark_done(add_imagery(project, [folder]))
    counted, said = the_count(project)
    assert said.partial and counted.coverage.not_examined.area > 200
    assert "Unreadable, and so gaps in the search: DEMO_0003.jpg, DEMO_0008.jpg." in said.cautions


def test_count_says_when_photos_that_have_gone_could_not_be_matched(project, survey, tmp_path):
    folder = shutil.copytree(survey.folder, tmp_path / "drive")
    add_labelled(project, replace(survey, folder=folder))
    assert "counted twice" not in as_text(count_objects(project))
    shutil.rmtree(project.cache_folder)
    shutil.rmtree(folder)
    assert "may be counted twice, since these photos cannot be read: DEMO_0001" in as_text(count_objects(project))


def test_class_added_after_review_makes_a_count_partial(project, survey):
    add_labelled(project, survey)
    project.classes.add("dog")
    assert the_count(project)[1].partial


def test_count_carries_the_validation_recall(project, survey, model):
    ids = add_labelled(project, survey)
    project.ground.set_splits(dict.fromkeys(ids, Split.VALIDATION))
    for id_, photo in zip(ids, survey.photos, strict=True):
        suggest(project, model, id_, photo.boxes.xyxy[::2])
    found = sum(len(photo.boxes[::2]) for photo in survey.photos) / sum(len(photo.boxes) for photo in survey.photos)
    assert f"at score 0.5 is {found:.0%}" in the_count(project, 0.5)[1].recall


def test_area_limits_the_count_and_its_unflown_part_is_a_gap(project, survey):
    add_labelled(project, survey)
    set_area(project, shapely.transform(shapely.box(0, -200, 100, 36), FRAME.to_lonlat))
    counted, said = the_count(project)
    assert 0 < len(counted.objects) == sum(survey.cars_m[id_][1] < 36 for id_ in survey.car_ids()) < len(survey.cars_m)
    assert said.partial and counted.coverage.not_examined.area > 100 * 190


def test_flights_are_found_by_time_and_sensor_and_can_be_edited(project, tmp_path):
    for number, minute in enumerate((0, 1, 2, 30, 31)):
        for lens in "WZT":
            camera = replace(NADIR, captured_at=f"2025-01-01T10:{minute:02}:00")
            write_water(tmp_path / "card" / f"DJI_{number:04}_{lens}.jpg", camera, (40, 30))
    Image.open(tmp_path / "card/DJI_0001_W.jpg").save(tmp_path / "card/DJI_0001_W.jpg")  # this strips its tags
    add_imagery(project, [tmp_path / "card"])
    flights = {flight.name: flight for flight in find_flights(project)}
    assert {name: len(flight.images) for name, flight in flights.items()} == {
        f"2025-01-01 10:{minute}, Test, {lens}": size
        for minute, size in (("00", 3), ("30", 2))
        for lens in ("wide", "zoom", "thermal")
    }
    merge_flights(project, [flight for name, flight in flights.items() if "wide" in name])
    merged = max(find_flights(project), key=lambda flight: len(flight.images))
    split_flight(project, merged, merged.images[1].id)
    assert sorted(len(flight.images) for flight in find_flights(project) if "wide" in flight.name) == [1, 4]


@pytest.mark.parametrize(
    ("minute", "steps", "flights"),
    [(4, range(5, 10), 1), (4, range(4, -1, -1), 2), (4, range(5), 2), (4, range(50, 55), 2), (40, range(5, 10), 2)],
    ids=["goes on", "flies back", "flies again", "elsewhere", "much later"],
)
def test_change_of_battery_does_not_end_a_flight(project, tmp_path, minute, steps, flights):
    for number, step in enumerate([*range(5), *steps]):
        time = f"2025-01-01T10:{minute * (number >= 5):02}:{2 * number:02}"
        write_water(
            tmp_path / f"card/{number}.jpg", replace(NADIR, captured_at=time, latitude=50 + step / 5000), (40, 30)
        )
    add_imagery(project, [tmp_path / "card"])
    assert len(find_flights(project)) == flights


def test_objects_are_accepted_and_rejected_in_every_photo(project, survey, model):
    add_suggested(project, model, survey)
    before = the_count(project, 0.5)[0]
    accept_objects(project, before, [0])
    reject_objects(project, before, [1])
    after = the_count(project, 0.5)[0]
    assert len(after.objects) == len(survey.car_ids()) - 1 and after.objects.reviewed.sum() == 1
    assert sum(project.labels.count_by_class().values()) == len(before.rows_of(0))


def test_sensors_that_fire_together_are_told_apart_without_names(project, tmp_path):
    for number in range(8):
        camera = replace(NADIR, captured_at=f"2025-01-01T10:00:0{number // 2}", focal_px=(40, 160)[number % 2])
        write_water(tmp_path / "card" / f"{number}.jpg", camera, (40, 30))
    add_imagery(project, [tmp_path / "card"])
    assert [{image.camera.focal_px for image in flight.images} for flight in find_flights(project)] == [{40}, {160}]


def test_oblique_photos_are_registered_and_keep_their_tilt(project, tmp_path):
    survey = render_survey(tmp_path / "oblique", replace(SMALL, photos_a_strip=3, pitch_deg=-60))
    add_labelled(project, survey)
    counted, said = the_count(project)
    assert_same_objects(survey, counted)
    assert not said.cautions and (misses_m(survey, counted) < counted.objects.error_m).all()


def test_detected_repeat_flight_stands_beside_the_first(project, tmp_path, model):
    plan = SurveyPlan(2, 2, seed=3, gps_noise_m=2, heading_noise_deg=8, flights=2)
    survey = render_survey(tmp_path / "twice", plan)
    add_imagery(project, [survey.folder])
    detect_project(project, model)
    count, car = count_objects(project, 0.5), project.classes.named("car").id
    found = [(counted.objects.class_ids == car).sum() for counted in count.flights]
    assert found == pytest.approx([len(survey.car_ids(0)), len(survey.car_ids(1))], abs=1)
    assert "do not add them up" in as_text(count)


def test_pairs_grow_with_the_number_of_photos_and_reach_the_next_strip():
    strips_m = np.array([(strip * 40.0, along * 2.0) for strip in range(20) for along in range(100)])
    pairs = pairs_nearby(strips_m, np.full(len(strips_m), 60))
    assert len(pairs) < 9 * len(strips_m)
    assert sum(a // 100 != b // 100 for a, b in pairs) > len(strips_m)


def test_cancelled_or_damaged_cache_costs_only_time(project, survey):
    add_labelled(project, survey)
    for path in project.cache_folder.rglob("*.npz"):
        path.write_bytes(path.read_bytes()[:100])
    stopping = Progress(lambda event: isinstance(event, Progressed) and stopping.cancelled.set())
    with pytest.raises(Cancelled):
        count_objects(project, progress=stopping)
    assert_same_objects(survey, the_count(project)[0])
    events = []
    count_objects(project, progress=Progress(events.append))
    assert "Matching photos" not in {event.stage for event in events}


def test_mosaic_shows_each_spot_as_the_photos_do(project, survey):
    add_labelled(project, survey)
    registration = the_count(project)[0].registration
    mosaic, points_px = overview(project, registration, Progress()), np.mgrid[20:500:30, 20:380:30].reshape(2, -1).T
    ground_m, (west, _, east, north) = registration.photos[5].view.to_ground(points_px + 0.5), mosaic.bounds_m
    x, y = ((ground_m - (west, north)) * (1, -1) * mosaic.rgba.shape[1] / (east - west)).astype(int).T
    seen = np.array(Image.open(survey.photos[5].path), int)[points_px[:, 1], points_px[:, 0]]
    assert np.abs(mosaic.rgba[y, x, :3] - seen).mean() < 8


@needs_shared
def test_each_row_of_three_real_cars_counts_as_three(project, tmp_path, model):
    for path in sorted((DATA / "brighton-beach").glob("*.JPG")):
        with Image.open(path) as photo:
            photo.draft("RGB", (1000, 562))
            photo.save(tmp_path / path.name, quality=95, exif=photo.info["exif"], xmp=photo.info["xmp"])
    add_imagery(project, sorted(tmp_path.glob("*.JPG")))
    project.classes.add("vehicle")
    detect_project(project, model)
    counted, said = the_count(project, model.card.threshold)
    for row in ((-91.99378, 46.84237), (-91.99340, 46.84251)):
        assert (
            np.linalg.norm(counted.objects.ground_m - counted.registration.frame.to_metres(row), axis=1) < 6
        ).sum() == 3
    assert "Mended the wrong heading of 6 photos: DJI_0024.JPG to DJI_0029.JPG." in said.cautions
