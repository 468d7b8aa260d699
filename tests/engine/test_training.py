import json
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from shapes import add_shapes, tiny, trainer_for
from skysift.core.errors import InputError
from skysift.core.progress import Notice, Progress
from skysift.evaluation.comparison import compare
from skysift.store.project import Project
from skysift.training.events import Command, Result, Sampled
from skysift.training.hardware import Hardware, claim_hardware
from skysift.training.lanes import Lanes
from skysift.training.launch import execute, prepare, train
from skysift.training.learner import Objective
from skysift.training.muon import ITERATIONS, Muon
from skysift.training.readiness import assess
from skysift.training.recipe import PRESETS, Recipe, Settings
from skysift.training.runs import list_runs
from skysift.training.team import Order, announce, followers
from skysift.training.trainer import Trainer
from support import skysift

SMALL = ("--set", "chip_px=64", "--set", "batch=4", "--device", "cpu")


def weights_after(trainer, steps=2, position=0.5):
    for _ in range(steps):
        trainer.advance(position)
    return {name: value.clone() for name, value in trainer.learner.network.state_dict().items()}


def test_a_run_learns_new_classes_and_records_what_it_used(project, model):
    ids = add_shapes(project, 10, validation=2)
    result = train(project, tiny(70, name="shapes", seed=3))
    made = project.models.find("shapes")
    (evaluation,) = compare(project, [made]).evaluations
    exported = evaluation.figures(evaluation.class_ids)["mAP50"]
    assert exported > 70 and result.figures["mAP50"] == pytest.approx(exported, abs=10)
    assert result.gain > 50 and project.default_model.card.id == model.card.id

    card, trained_on = made.card, {project.images.get(id_).fingerprint for id_ in ids[2:]}
    assert (card.classes, card.parent, card.terms) == (["red", "green"], model.card.id, model.card.terms)
    assert set(card.training_fingerprints) == trained_on | set(model.card.training_fingerprints)
    (run,) = list_runs(project)
    assert (run.record.settings.seed, run.result(), run.interrupted) == (3, result, False)
    assert {"box", "class", "dfl", "rate", "chips_per_s", "mAP50"} <= {n for p in run.curves() for n in p.values}
    stored = {patch["image"]: patch["labels"]["xyxy"] for patch in json.loads(run.ground())}
    assert stored["004.png"] == project.labels.on(ids[4]).xyxy.tolist()

    project.set_default_model(made)
    project.close()
    said = skysift("train", project.folder, "--steps", 1, "--from", "none", "--use", *SMALL).stdout
    with Project(project.folder) as reopened:
        assert "shapes stays the default" in said and reopened.default_model.card.name == "shapes"


def test_steps_and_a_seed_repeat_a_run(project):
    add_shapes(project)
    first, again, other = (weights_after(trainer_for(project, tiny(seed=seed))) for seed in (1, 1, 2))
    assert all(torch.equal(first[name], again[name]) for name in first)
    assert not all(torch.equal(first[name], other[name]) for name in first)


def test_a_renamed_class_keeps_what_it_knew_beside_a_new_one(project, model):
    add_shapes(project)
    car = project.classes.add("car")
    project.classes.link(model.card)
    project.classes.rename(car, "automobile")
    layer = trainer_for(project, tiny()).learner.network.head.class_layers()[0]
    known = load_file(model.weights_path)["model.29.cv3.0.2.weight"][model.card.classes.index("car")]
    assert torch.equal(layer.weight[2], known.float())


@pytest.mark.parametrize(("names", "rate", "frozen"), [(("car", "bus"), 7e-4, True), (("tank", "pier"), 14e-4, False)])
def test_new_classes_are_learnt_more_boldly_than_known_ones(project, names, rate, frozen):
    add_shapes(project)
    for known, name in zip(project.classes.all(), names, strict=True):
        project.classes.rename(known.id, name)
    trainer, backbone = trainer_for(project, tiny()), "model.5.conv.weight"
    before = weights_after(trainer, 0)[backbone]
    assert trainer.advance(0.2).rate == pytest.approx(rate)
    assert torch.equal(weights_after(trainer, 0)[backbone], before) == frozen


@pytest.mark.parametrize(("minutes", "chips", "rate", "frozen"), [(0.1, 4, 14e-4, True), (600, 8, 7e-4, False)])
def test_a_short_time_takes_smaller_and_bolder_steps_on_a_frozen_backbone(project, minutes, chips, rate, frozen):
    add_shapes(project)
    for known, name in zip(project.classes.all(), ("car", "bus"), strict=True):
        project.classes.rename(known.id, name)
    trainer = trainer_for(project, Settings(minutes=minutes, device="cpu", recipe=Recipe(chip_px=64, frozen_steps=0)))
    before, stepped = weights_after(trainer, 0)["model.5.conv.weight"], trainer.advance(0.2)
    assert (stepped.chips, stepped.rate) == (chips, pytest.approx(rate))
    assert torch.equal(weights_after(trainer, 0)["model.5.conv.weight"], before) == frozen


def test_the_article_recipe_holds_the_backbone_at_first_and_can_penalise_the_gates(project):
    add_shapes(project)
    recipe = PRESETS["article"].model_copy(update={"chip_px": 64, "batch": 2, "accumulate": 2, "gate_penalty": 1.0})
    trainer = trainer_for(project, tiny().model_copy(update={"recipe": recipe}))
    start, frozen, thawed = weights_after(trainer, 0), weights_after(trainer, 1, 0.02), weights_after(trainer, 1, 0.5)
    backbone, neck = "model.5.conv.weight", "model.13.cv1.conv.weight"
    assert torch.equal(start[backbone], frozen[backbone]) and not torch.equal(start[neck], frozen[neck])
    assert not torch.equal(frozen[backbone], thawed[backbone])
    stepped = trainer.advance(0.5)
    assert stepped.chips == 4 and stepped.rate == pytest.approx(0.00505) and 0 < stepped.losses["gate"] <= 0.34


def test_running_out_of_memory_shrinks_the_batch_and_goes_on(project, monkeypatch):
    add_shapes(project)
    heard, sizes, forward = [], [], Objective.forward

    def greedy(objective, images, targets):
        torch.empty(2**60 if len(images) > 2 else 1, dtype=torch.uint8)
        sizes.append(len(images))
        return forward(objective, images, targets)

    monkeypatch.setattr(Objective, "forward", greedy)
    assert trainer_for(project, tiny(batch=8), heard).advance(0.5).chips == 8
    assert sizes == [2, 2, 2, 2] and "batches of 2" in heard[-1].message


def test_a_nan_rolls_back_to_the_last_good_state(project):
    add_shapes(project)
    heard = []
    trainer = trainer_for(project, tiny(), heard)
    rate, good = trainer.advance(0.5).rate, weights_after(trainer, 0)
    trainer.keep(1, 0.5)
    trainer.learner.network.model[13].cv1.conv.weight.data[0] = float("nan")
    assert trainer.advance(0.5) is None and isinstance(heard[-1], Notice)
    assert all(torch.equal(value, good[name]) for name, value in weights_after(trainer, 0).items())
    assert (trainer.advance(0.5).rate, trainer.step) == (rate / 2, 2)


def test_a_killed_run_lists_no_model_and_resumes_with_its_curves(tmp_path):
    path = tmp_path / "shapes.skysift"
    with Project(path, create=True) as project:
        add_shapes(project)
    process = subprocess.Popen([sys.executable, "-m", "skysift_app", "train", path, "--minutes", "2", *SMALL])
    try:
        while not list(path.glob("runs/*/checkpoint.safetensors")):
            assert process.poll() is None
            time.sleep(0.2)
    finally:
        process.kill()
        process.wait()
    with Project(path) as project:
        (run,) = list_runs(project)
        assert run.interrupted and not any(map(project.models.owns, project.models.all()))
        before = run.curves()

        def stop_after_a_step(event):
            if isinstance(event, Sampled):
                progress.inbox.put(Command.STOP_AND_KEEP)

        progress = Progress(stop_after_a_step)
        result = train(project, run.record.settings, progress=progress)
        assert list_runs(project) == [run] and project.models.find(result.model_id).card.name == run.name
    assert before and run.curves()[: len(before)] == before
    assert result.steps >= before[-1].step and run.curves()[-1].seconds > before[-1].seconds


def test_two_processes_learn_from_each_others_chips(project):
    add_shapes(project)
    job = prepare(project, tiny(processes=2, optimiser="sgd", fixed_statistics_from_step=0))
    hardware = claim_hardware(job.run.record.settings)
    with followers(job, hardware):
        trainer = Trainer(job, hardware, 0, Progress())
        announce(Order(0.5, step=True), hardware)
        assert trainer.advance(0.5).chips == 8
        announce(Order(stop=True), hardware)
    alone = trainer_for(project, tiny(optimiser="sgd", fixed_statistics_from_step=0))
    alone.advance(0.5)
    together, own = (each.learner.network.model[13].cv1.conv.weight.grad.flatten() for each in (trainer, alone))
    assert 0.2 < torch.cosine_similarity(together, own, 0) < 0.99


def test_two_lanes_teach_what_one_would(project):
    add_shapes(project)
    gradients = []
    for lanes in (1, 2):
        job = prepare(project, tiny(optimiser="sgd", frozen_steps=0, fixed_statistics_from_step=0))
        trainer = Trainer(job, Hardware(torch.device("cpu"), False, False, 1, 10**6, lanes), 0, Progress())
        trainer.advance(0.5)
        gradients.append(
            torch.cat([w.grad.flatten() for w in trainer.learner.network.parameters() if w.grad is not None])
        )
    assert torch.cosine_similarity(*gradients, 0) > 0.98 and not torch.equal(*gradients)


@pytest.mark.parametrize(("start", "renewed"), [("none", True), (None, False)])
def test_only_new_norms_are_measured_afresh_at_the_end(project, start, renewed):
    add_shapes(project)
    trainer = trainer_for(project, tiny(start=start))
    trainer.advance(0.5)
    first = trainer.learner.average.model[0]
    before = first.bn.running_var.clone()
    trainer.wind_up()
    (batch,) = trainer.feed.paint(trainer.feed.layouts(48, closing=True, repeatable=True), 48)
    true = first.conv(batch.images).var((0, 2, 3))
    assert (
        torch.allclose(first.bn.running_var, true if renewed else before, rtol=0.5 * renewed) and not first.bn.training
    )


def test_any_time_yields_a_model_even_from_nothing_and_unvalidated(tmp_path):
    with Project(tmp_path / "shapes", create=True) as project:
        add_shapes(project)
    said = skysift("train", project.folder, "--minutes", 0.001, "--from", "none", "--name", "bare", "--use", *SMALL)
    with Project(project.folder) as project:
        card = project.default_model.card
    assert "Nothing was validated" in said.stdout and (card.name, card.parent, card.terms) == ("bare", None, "")


def test_mistakes_are_refused_in_words(project):
    with pytest.raises(InputError, match="No photo is marked done"):
        prepare(project, tiny())
    add_shapes(project, 3)
    with pytest.raises(InputError, match="already a model"):
        prepare(project, tiny(name="yolo11n"))
    project.classes.add("boat")
    warnings = " ".join(assess(project).warnings)
    assert "Only 3 boxes of 'green'" in warnings and "'boat' was added after 3 of the images" in warnings
    refused = skysift("train", project.folder, "--minutes", 0, check=False)
    assert refused.returncode and "minutes cannot be" in refused.stderr and "Traceback" not in refused.stderr


def test_a_worse_model_is_called_worse():
    scores = {"figures": {"mAP50": 40}, "parent_figures": {"mAP50": 41.5}}
    result = Result(model_id="new", threshold=0.25, validated_share=0.5, **scores)
    assert result.worse
    assert (
        result.verdict
        == "It scores 40.0 mAP50 on 50% of the validation set, below the 41.5 of the model it started from."
    )


def test_muon_steps_as_torchs_does_on_the_flattened_convolution():
    generator = torch.Generator().manual_seed(0)
    ours, theirs = torch.zeros(32, 8, 3, 3, requires_grad=True), torch.zeros(32, 72, requires_grad=True)
    optimisers = (
        Muon([{"params": [ours], "lr": torch.tensor(0.01)}], 0.9, 0.1, torch.float32, Lanes()),
        torch.optim.Muon([theirs], 0.01, 0.1, 0.9, ns_steps=ITERATIONS, adjust_lr_fn="match_rms_adamw"),
    )
    for _ in range(3):
        ours.grad = torch.randn(ours.shape, generator=generator)
        theirs.grad = ours.grad.flatten(1).clone()
        for optimiser in optimisers:
            optimiser.step()
    assert np.linalg.norm((ours.flatten(1) - theirs).detach()) < 0.05 * np.linalg.norm(theirs.detach())


def test_a_class_renamed_during_a_run_is_still_the_new_models(project):
    add_shapes(project)
    card = prepare(project, tiny()).run.record.card
    red, green = (known.id for known in project.classes.all())
    project.classes.rename(red, "crimson")
    assert project.classes.map_for(card).tolist() == [red, green]


def test_a_run_that_cannot_begin_leaves_no_folder_and_can_be_retried(project, tmp_path):
    add_shapes(project)
    job = prepare(project, tiny())
    (tmp_path / "shapes").rename(tmp_path / "away")
    with pytest.raises(InputError, match="can be read"):
        execute(job)
    assert not list(project.runs_folder.iterdir())
    (tmp_path / "away").rename(tmp_path / "shapes")
    result = execute(job)
    assert [run.result() for run in list_runs(project)] == [result]
