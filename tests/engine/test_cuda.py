"""What only a real NVIDIA card can show: recorded steps, its own way of running out of memory, and float16."""

import gc

import numpy as np
import pytest
import torch

from shapes import add_shapes, tiny, trainer_for
from skysift.detection.backends.table import BACKENDS, OUTPUTS, REFERENCE, Layout
from skysift.evaluation.comparison import compare
from skysift.imagery.reader import open_image
from skysift.training.launch import train

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


def steps(trainer, count):
    return [trainer.advance(0.5) for _ in range(count)]


@pytest.mark.parametrize("name", ["yolo11n-saa-p2", "yolo11n-bd", "yolo11n-mfda"])
def test_a_run_learns_and_its_model_finds_the_same_in_float16(project, name):
    first, *_ = add_shapes(project, 10, validation=2)
    result = train(project, tiny(120, "cuda", architecture=name))
    made = project.models.find(result.model_id)
    (evaluation,) = compare(project, [made]).evaluations
    assert result.figures["mAP50"] > 70 and evaluation.figures(evaluation.class_ids)["mAP50"] > 70
    with open_image(project.images.get(first).source) as reader:
        pixels = reader.read()
    expected, found = (
        BACKENDS[kind].open(made, Layout(1, 1)).run(pixels, 0, OUTPUTS) for kind in (REFERENCE, "torch-cuda")
    )
    sure = expected[1].max(1) > 0.25
    assert sure.any() and np.allclose(found[1], expected[1], atol=0.05)
    assert np.allclose(found[0][sure], expected[0][sure], atol=1)


@pytest.mark.parametrize("steps_before", [0, 2, 5], ids=["at once", "while recording", "on recording again"])
def test_running_out_of_memory_shrinks_the_batch_and_goes_on(project, steps_before):
    add_shapes(project)
    heard = []
    trainer = trainer_for(project, tiny(device="cuda", chip_px=512, batch=32, fixed_statistics_from_step=6), heard)
    steps(trainer, steps_before)
    gc.collect()
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(2e9 / torch.cuda.mem_get_info()[1])
    try:
        stepped = steps(trainer, 30)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert "Memory ran short" in heard[-1].message and {step.chips for step in stepped} == {32}
    assert sum(stepped[-1].losses.values()) < sum(stepped[0].losses.values())


def test_a_nan_in_a_recorded_step_rolls_back(project):
    add_shapes(project)
    trainer = trainer_for(project, tiny(device="cuda", fixed_statistics_from_step=4))
    rate = steps(trainer, 8)[-1].rate
    trainer.keep(1, 0.5)
    trainer.learner.network.model[13].cv1.conv.weight.data[0] = float("nan")
    assert trainer.advance(0.5) is None
    assert (steps(trainer, 3)[-1].rate, trainer.step) == (rate / 2, 11)
