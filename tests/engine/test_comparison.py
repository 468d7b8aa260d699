import csv
import json
from dataclasses import replace

import numpy as np
import pytest

from judging import BUS, CAR, add_unseen_images, cache_predictions, finish, guessed, scattered, seen
from skysift.core.boxes import Boxes, Occlusion
from skysift.core.errors import InputError
from skysift.demo.survey import SurveyPlan, render_survey
from skysift.evaluation import curves, findings, summary
from skysift.evaluation.comparison import Outcome, compare, validation_patches
from skysift.evaluation.export import as_data, writer_for
from skysift.evaluation.heat import Overlay, heat_maps
from skysift.evaluation.predictions import missing_requests, requests_for
from skysift.evaluation.recall import validation_recall
from skysift.evaluation.scoring import score
from skysift.imagery.camera import Camera
from skysift.store.ground import Split
from skysift.store.intake import add_imagery
from support import skysift


@pytest.fixture
def models(project):
    return [project.models.find(name) for name in ("yolo11n", "yolo11n-saa-p2")]


def label(project, sequences, objects=15, names=("car",)):
    rng, class_ids = np.random.default_rng(0), [project.classes.add(name) for name in names]
    ids = add_unseen_images(project, [f"road{number // 2}_{number}.jpg" for number in range(2 * sequences)])
    finish(project, {id_: scattered(rng, objects, class_ids) for id_ in ids})


def guess(project, models, *skills):
    rng = np.random.default_rng(1)
    for model, skill in zip(models, skills, strict=True):

        def predict(patch, skill=skill):
            boxes = guessed(rng, patch.labels, skill, 20)
            return seen(boxes.xyxy, boxes.scores)

        cache_predictions(project, model, predict)


@pytest.mark.parametrize(
    ("sequences", "skills", "outcome"),
    [
        (12, (0.5, 0.9), Outcome.BETTER),
        (12, (0.9, 0.5), Outcome.WORSE),
        (12, (0.7, 0.7), Outcome.UNCLEAR),
        (2, (0.2, 1.0), Outcome.UNCLEAR),
    ],
)
def test_the_verdict_follows_the_truth_where_there_is_enough_data(project, models, sequences, skills, outcome):
    label(project, sequences)
    guess(project, models, *skills)
    (difference,) = compare(project, models).differences
    assert difference.outcome == outcome and outcome in difference.verdict


def test_intervals_match_a_plain_bootstrap_over_sequences(project, models):
    label(project, 30, objects=8)
    guess(project, models, 0.6, 0.8)
    patches = validation_patches(project)
    found = [
        [
            r.cached().found.boxes(0.01, class_map=project.classes.map_for(m.card))
            for r in requests_for(project, m, patches)
        ]
        for m in models
    ]
    rng, draws = np.random.default_rng(5), []
    for _ in range(60):
        rows = np.add.outer(2 * rng.integers(30, size=30), (0, 1)).ravel()
        drawn = [replace(patches[row], image=replace(patches[row].image, id=n)) for n, row in enumerate(rows)]
        draws.append([score(drawn, [own[row] for row in rows]) for own in found])

    changes = compare(project, models).differences[0].changes
    for name in ("mAP50", "mAP50_95", "AP_small", "AR_small", "occlusion_recall"):
        spread = np.std([new[name] - old[name] for old, new in draws])
        assert np.ptp(changes[name].interval) == pytest.approx(2 * 1.96 * spread, rel=0.3), name


def test_the_verdict_rests_on_shared_classes_and_lists_the_rest(project, models):
    label(project, 8, names=("car", "boat"))
    guess(project, models, 0.7, 0.7)
    car, boat = (known.id for known in project.classes.all())
    project.classes.set_link(models[1].card, BUS, boat)
    for model in models:
        cache_predictions(
            project, model, lambda p: seen(p.labels.xyxy, 0.9, np.where(p.labels.class_ids == car, CAR, BUS))
        )

    data = as_data(compare(project, models))
    (difference,) = data["differences"]
    assert (difference["classes"], difference["classes_left_out"]) == (["car"], ["boat"])
    assert difference["figures"]["recall"]["points"] == 0
    assert data["models"]["yolo11n-saa-p2"]["classes"]["boat"]["mAP50"] == 100
    assert "yolo11n does not know them: boat" in data["notes"][0]


def test_a_model_that_knows_no_class_is_not_measurable(project, models):
    label(project, 3, names=("albatross",))
    guess(project, models, 1, 1)
    result = compare(project, models)
    assert result.evaluations[0].figures()["mAP50"] is None and "too little data" in result.verdict
    assert summary.figure_tables(result)[0].rows[0][1].text == "not measurable"


def test_a_model_that_alone_knows_the_classes_is_said_to_and_shown_first(project, models):
    label(project, 3, names=("albatross",))
    project.classes.set_link(models[1].card, CAR, project.classes.all()[0].id)
    for model in models:
        cache_predictions(project, model, lambda patch: seen(patch.labels.xyxy, 0.9))
    result = compare(project, models)
    assert result.verdict.startswith("Only yolo11n-saa-p2 knows any class of the validation objects. It scores 100.0")
    assert [table.rows[0][1].text for table in summary.figure_tables(result)] == ["100.0"]


def test_training_photos_and_suggested_labels_are_disclosed(project, models):
    label(project, 2, objects=3)
    project.labels.add(1, Boxes.of([(0, 0, 9, 9)] * 4, 1), proposed_by=models[0].card.id)
    card = models[1].card.model_copy(update={"training_fingerprints": [project.images.get(2).fingerprint]})
    models[1] = replace(models[1], card=card)
    guess(project, models, 1, 1)

    said = " ".join(note.text for note in summary.notes(compare(project, models)))
    assert "yolo11n-saa-p2 was trained on 1 of these photos" in said and "yolo11n was trained" not in said
    assert "25% by yolo11n, 0% by yolo11n-saa-p2" in said


def test_findings_and_confusions_name_the_right_objects(project, models):
    car, bus = project.classes.add("car"), project.classes.add("bus")
    boxes = np.array([(100 * place, 0, 100 * place + side, side) for place, side in enumerate((20, 20, 40, 20, 20))])
    levels = [Occlusion.NONE, Occlusion.NONE, Occlusion.HEAVY, Occlusion.NONE]
    finish(project, {add_unseen_images(project, ["a.jpg"])[0]: Boxes.of(boxes[:4], car, occlusion=levels)})
    cache_predictions(project, models[0], lambda _: seen(boxes[[0, 1, 3, 4]], 0.9, [CAR, CAR, BUS, CAR]))
    cache_predictions(project, models[1], lambda _: seen(boxes[[0, 2, 3]], [0.9, 0.9, 0.1]))

    a, b = compare(project, models).evaluations
    kinds = findings.found_only_by(a, b), findings.found_only_by(b, a), findings.missed_by(a, b)
    assert [kind.boxes.xyxy[:, 0].tolist() for kind in kinds] == [[100], [200], [300]]
    assert len(kinds[1].where(car, "medium", Occlusion.HEAVY).boxes) == 1
    assert len(kinds[1].where(None, "small", None).boxes) == 0
    assert sorted(findings.false_alarms_of(a).boxes.xyxy[:, 0]) == [300, 400]
    assert curves.confusion(a, [car, bus]).tolist() == [[2, 1, 1], [0, 0, 0], [1, 0, 0]]
    assert [b.figures()[name] for name in ("precision", "recall", "count_error")] == [100, 50, -50]


def test_exports_hold_the_figures_and_keep_names_as_text(project, models, tmp_path):
    label(project, 6)
    project.classes.link(models[0].card)
    project.classes.link(models[1].card)
    project.classes.rename(1, "=<script>car")
    guess(project, models, 0.3, 1)
    result = compare(project, models)
    for suffix in ("json", "csv", "html"):
        writer_for(tmp_path / f"out.{suffix}")(result)

    map50 = json.loads((tmp_path / "out.json").read_text())["models"]["yolo11n"]["mAP50"]
    rows = list(csv.reader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert ["yolo11n", "", "'=<script>car", "mAP50", str(map50), "", ""] in rows
    page = (tmp_path / "out.html").read_text("utf-8")
    assert result.verdict in page and f">{map50:.1f}<" in page and "&lt;script&gt;car" in page
    assert not any(outside in page for outside in ("<script", "src=", "href=", "url("))


def test_with_everything_in_training_the_way_out_is_named(project, models):
    finish(project, {add_unseen_images(project, ["a.jpg"])[0]: Boxes.of()}, Split.TRAIN)
    with pytest.raises(InputError, match="import labels as validation"):
        compare(project, models)


def test_recall_is_known_only_once_a_model_has_been_run(project, model):
    label(project, 2, objects=10)
    assert validation_recall(project, model, 0.25) is None
    cache_predictions(project, model, lambda patch: seen(patch.labels.xyxy, [0.9] * 7 + [0.2] * 3))
    assert [validation_recall(project, model, threshold) for threshold in (0.25, 0.1)] == [0.7, 1]


@pytest.fixture
def survey(project, tmp_path):
    photos = render_survey(tmp_path / "survey", SurveyPlan(strips=1, photos_a_strip=3)).photos
    car, ids = project.classes.add("car"), add_imagery(project, [photo.path for photo in photos])
    finish(project, {id_: Boxes.of(photo.boxes.xyxy, car) for id_, photo in zip(ids, photos, strict=True)})
    return photos


def test_the_command_runs_a_model_once_and_names_what_it_cannot_read(project, model, survey):
    survey[2].path.unlink()

    result = skysift("compare", project.folder, model.card.id, "--json")
    figures = json.loads(result.stdout)["models"][model.card.id]
    assert figures["mAP50"] > 85 and figures["parameters"] > 2e6 and figures["occlusion_recall"] is None
    assert figures["objects"]["all"] == len(survey[0].boxes) + len(survey[1].boxes)
    assert survey[2].path.name in result.stderr
    (left,) = missing_requests(project, [model], validation_patches(project))
    assert left.source.path.name == survey[2].path.name


def test_heat_lies_on_the_objects_and_only_saa_has_a_gate(project, models, survey):
    requests = [requests_for(project, model, validation_patches(project))[0] for model in models]
    (response,) = heat_maps(Overlay.RESPONSE, requests[1:], (0, 0))
    columns, rows = (survey[0].boxes.centres_px * response.values.shape[1] / response.window.width).astype(int).T
    assert np.median(response.values[rows, columns]) > 0.4 and response.values.mean() < 0.03

    stock, saa = heat_maps(Overlay.GATE, requests, (0, 0))
    assert stock is None and saa.values.shape == response.values.shape and np.ptp(saa.values) > 0


def test_a_model_is_judged_at_the_scale_at_which_it_suggests(project, model):
    camera = Camera(latitude=46.8, longitude=-92.0, height_m=40, pitch_deg=-90, focal_px=2000)  # 2 cm a pixel
    ids = add_unseen_images(project, ["a.jpg"], cameras=[camera])
    finish(project, {ids[0]: Boxes.of((10, 10, 90, 50), project.classes.add("car"))})
    (request,) = requests_for(project, model, validation_patches(project))
    assert request.scale == pytest.approx(0.02 / model.card.coarsest_m_per_px["car"], rel=0.05)
