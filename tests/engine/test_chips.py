from dataclasses import replace

import numpy as np
import pytest
import torch

from shapes import TINY, add_shapes
from skysift.core.boxes import IGNORE, Boxes
from skysift.core.overlap import overlapping_pairs
from skysift.core.progress import Notice, Progress
from skysift.core.window import Window
from skysift.networks.weights import load_network
from skysift.training.feed import Feed
from skysift.training.folding import Folding
from skysift.training.hardware import Hardware
from skysift.training.painting import gather, paint_on_device, paint_with_opencv
from skysift.training.recipe import Recipe
from skysift.training.sizing import choose_sizing
from skysift.training.sparse_boxes import runs_sparsely
from skysift.training.targets import Targets
from skysift.training.task_aligned import TaskAligned

PLAIN = {"hue": 0, "saturation": 0, "brightness": 0, "mosaic": 0, "pastes": 0, "mixup": 0, "zoom": 1}


def feed_of(project, patches=None, bank_px=10**8, listener=None, **changes):
    patches, recipe = patches or project.ground.patches(), TINY.model_copy(update=PLAIN | changes)
    hardware, class_ids = Hardware(torch.device("cpu"), False, False, 1, bank_px), [c.id for c in project.classes.all()]
    return Feed(patches, class_ids, choose_sizing(patches, recipe), recipe, hardware, [0], Progress(listener))


def draw(feed, count=60, closing=False):
    layouts = feed.layouts(count, closing=closing, repeatable=True)
    return layouts, feed.paint(layouts, count)[0]


@pytest.mark.parametrize("size_px", [5, 16, 300])
def test_objects_of_any_size_reach_the_network_at_a_size_that_it_can_learn(project, size_px):
    add_shapes(project, 1, size_px)
    sizing = choose_sizing(project.ground.patches(), Recipe())
    assert 8 <= size_px * sizing.scale <= min(100, sizing.chip_px / 1.5)
    assert (sizing.scale == 1) == (size_px == 16)


@pytest.mark.parametrize("scale", [0.6, 1.7])
def test_boxes_stay_on_their_objects_through_mosaic_zoom_and_turns(project, scale):
    add_shapes(project)
    layouts, batch = draw(feed_of(project, scale=scale, mosaic=0.7, zoom=1.3, turn_unknown_views=1))
    for layout, image in zip(layouts, batch.images.numpy(), strict=True):
        for box, channel in zip(layout.xyxy, layout.classes, strict=True):
            inner = Window(*np.ceil(box[:2] + 1).astype(int), *np.floor(box[2:] - 1).astype(int))
            assert (image[channel][inner.slices] > 0.5).all()
        if len(layout.layers) == 1:  # and they are tight: no more is boxed than is coloured
            assert (layout.xyxy[:, 2:] - layout.xyxy[:, :2]).prod(1).sum() <= 1.25 * (image[:2] > 0.5).sum()
    assert sum(len(layout.xyxy) for layout in layouts) > 50


def test_a_mosaic_shows_its_largest_object_whole(project):
    add_shapes(project, size_px=48)  # three quarters of a chip, which no quarter of an ordinary mosaic holds
    layouts, _ = draw(feed_of(project, mosaic=1, on_objects=1))
    assert all(len(layout.layers) == 4 for layout in layouts)
    assert all((layout.xyxy[:, 2:] - layout.xyxy[:, :2]).max() == pytest.approx(48) for layout in layouts)


def test_the_device_paints_what_opencv_paints(project):
    add_shapes(project)
    feed = feed_of(project, scale=0.4, mosaic=0.5, pastes=2, rotation_deg=10, hue=0.1, saturation=0.5, brightness=0.3)
    layouts = feed.layouts(12, closing=False, repeatable=True)
    difference = paint_with_opencv(feed.bank, layouts) - paint_on_device(feed.bank, layouts, 6, gather)
    assert difference.abs().mean() < 0.6 and difference.abs().max() < 10


def test_pasting_makes_occlusion_and_favours_the_rare_class(project):
    add_shapes(project)
    layouts, _ = draw(feed_of(project, pastes=1, favour_rare=1), 300)
    pasted = [layout for layout in layouts if len(layout.layers) == 2]
    assert 0.4 < np.mean([layout.classes[-1] for layout in pasted]) < 0.65  # a quarter of the labels are green
    assert np.mean([len(overlapping_pairs(each.xyxy[-1:], each.xyxy)[0]) > 1 for each in pasted]) > 0.7


def test_mixup_keeps_the_labels_of_both_chips_and_closing_ends_it(project):
    add_shapes(project)
    feed = feed_of(project, mixup=0.5, mosaic=1, pastes=1)
    (first, second), batch = draw(feed, 2)
    assert second.xyxy[-len(first.xyxy) :].tolist() == first.xyxy.tolist()
    unmixed = paint_with_opencv(feed.bank, [first, second]).permute(0, 3, 1, 2) / 255
    assert torch.allclose(batch.images[1], second.mix * unmixed[0] + (1 - second.mix) * unmixed[1], atol=1e-5)
    assert {(len(layout.layers), layout.mix) for layout in draw(feed, closing=True)[0]} == {(1, 0)}


def test_rejections_are_shown_as_hard_negatives_but_never_where_a_label_lies(project):
    add_shapes(project, 1, 64)
    (patch,) = project.ground.patches()
    rejected = Boxes.of([(0, 0, 20, 20), patch.labels.xyxy[0]], patch.labels.class_ids[-1])
    layouts, _ = draw(feed_of(project, [replace(patch, rejections=rejected)], on_objects=0, on_rejections=1))
    assert all((layout.layers[0].to_sheet @ (32, 32, 1) < 43).all() for layout in layouts)


def test_ignore_regions_and_a_class_added_later_are_not_taught_as_background(project):
    (image_id,) = add_shapes(project, 1)
    project.labels.add(image_id, Boxes.of([(0, 0, 64, 128)], IGNORE))
    project.classes.add("blue")
    _, batch = draw(feed_of(project, chip_px=128, turn_unknown_views=0), 4)
    known = batch.targets.known_at(torch.empty(4, 1, 16, 16))
    assert known.mean((0, 1)).tolist() == [0.5, 0.5, 0]


def test_what_is_not_known_gets_no_gradient(model):
    network, zones = load_network(model), torch.ones(1, 16, 16, dtype=torch.uint8)
    zones[..., :8] = 0
    known = torch.tensor([[0.0] * 10, [1.0] * 9 + [0.0]])
    levels = [level.detach().requires_grad_() for level in network(torch.rand(1, 3, 64, 64))]
    targets = Targets(torch.zeros(1, 1, 4), torch.full((1, 1), -1), zones, known, torch.ones(10))
    sum(TaskAligned()(network, levels, targets).values()).backward()
    assert not levels[0].grad[..., :6].any() and levels[0].grad[..., 8:].any()
    assert (network.head.class_layers()[0].bias.grad != 0).tolist() == [True] * 9 + [False]


def test_folded_norms_and_the_box_branch_at_assigned_cells_teach_what_the_plain_network_does(project, model):
    add_shapes(project)
    network, (_, batch) = load_network(model), draw(feed_of(project, mosaic=1), 3)
    targets = batch.targets._replace(known=torch.ones(2, 10), class_weights=torch.ones(10))

    def gradient():
        network.zero_grad()
        sum(TaskAligned()(network, network(batch.images), targets).values()).backward()
        return torch.cat([weight.grad.flatten() for weight in network.parameters() if weight.requires_grad])

    plain, network.inherited = gradient(), frozenset(network.state_dict())
    folding = Folding(network)
    folding.fix(network)
    folding.fold()
    assert runs_sparsely(network.head) and (gradient() - plain).norm() < 1e-3 * plain.norm()


def test_ground_that_does_not_fit_in_memory_takes_turns_and_an_unreadable_photo_is_named(project):
    add_shapes(project, 8)
    heard, patches = [], project.ground.patches()
    patches[0].image.path.unlink()
    feed, seen = feed_of(project, bank_px=3 * 128 * 128, listener=heard.append), set()
    for _ in range(20):
        layouts, batch = draw(feed, 1)
        seen |= {layer.sheet.patch.id for layer in layouts[0].layers}
        for box, channel in zip(layouts[0].xyxy, layouts[0].classes, strict=True):
            assert batch.images[0, channel][Window.around(box).slices].mean() > 0.5
    assert len(feed.bank.pixels) == 3 * 128 * 128 and len(seen) > 5
    assert ["000.png" in event.message for event in heard if isinstance(event, Notice)] == [True]
