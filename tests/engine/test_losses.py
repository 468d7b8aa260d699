"""The articles' losses, assignments and anchors against values worked out by hand."""

import math
from types import SimpleNamespace

import pytest
import torch

from skysift.models.architecture import load_architecture
from skysift.networks.anchor_head import AnchorHead
from skysift.training.anchored import Anchored, nearest_cells, suited_anchors
from skysift.training.anchors import k_means, k_means_t
from skysift.training.box_losses import focal_eiou_loss
from skysift.training.criteria import criterion_for
from skysift.training.score_losses import hard_sample_loss
from skysift.training.small_object_assignment import SmallObjectAssignment
from skysift.training.targets import Targets
from skysift.training.task_aligned import Assignment, Cells

close = torch.testing.assert_close


def floats(*values):
    return torch.tensor(values, dtype=torch.float32)


def targets_of(boxes, classes, known=(1, 1)):
    """One chip of 16 x 16 px and two classes."""
    zones = torch.ones(1, 4, 4, dtype=torch.long)
    return Targets(floats(boxes), torch.tensor([classes]), zones, floats((0, 0), known), torch.ones(2))


def row_of_cells(*xs, stride=4):
    return Cells(torch.arange(len(xs)), floats(*((x, 50) for x in xs)), torch.full((len(xs), 1), float(stride)))


def test_focal_eiou_by_hand():
    # The IoU is 6 / 22, the enclosing box is 7 x 4, the centres differ by 2 and 1, and both sides by 2.
    predicted, true = floats(0, 0, 4, 4), floats(1, 2, 7, 4)
    expected = (6 / 22) ** 0.5 * (1 - 6 / 22 + (2**2 + 1**2) / (7**2 + 4**2) + 2**2 / 7**2 + 2**2 / 4**2)
    assert focal_eiou_loss(predicted, true).item() == pytest.approx(expected)
    assert focal_eiou_loss(true, true).item() == pytest.approx(0, abs=1e-6)


def test_focal_eiou_pulls_a_barely_overlapping_box_closer_and_is_finite_for_a_miss():
    predicted = floats((0, 0, 4, 4), (20, 20, 24, 24)).requires_grad_()
    focal_eiou_loss(predicted, floats(3.9, 0, 7.9, 4)).sum().backward()
    assert predicted.grad.isfinite().all()
    assert predicted.grad[0, 0] + predicted.grad[0, 2] < 0


def test_any_architecture_can_choose_focal_eiou():
    predicted, true = floats(0, 0, 4, 4), floats(1, 2, 7, 4)
    for name in ("yolo11n", "yolov3-akt"):
        criterion = criterion_for(load_architecture(name).choosing(box_loss="focal-eiou"))
        assert criterion.overlap_loss(predicted, true) == focal_eiou_loss(predicted, true)


@pytest.mark.parametrize(
    ("score", "wanted", "expected"),
    [
        (0.75, 1, -math.log(0.75) * 0.25 / 1.75),
        (0.75, 0, -math.log(0.25) * 0.75 / 1.25),
        (1e-6, 1, -math.log(1e-6)),
        (0.75, 0.75, 0),
    ],
)
def test_hard_sample_loss_by_hand(score, wanted, expected):
    assert hard_sample_loss(floats(score).logit(), floats(wanted)).item() == pytest.approx(expected, abs=1e-4)


def test_k_means_clusters_by_iou_and_not_by_distance():
    # 12 is nearer to the small boxes in pixels, and to the large ones in IoU.
    sizes = floats(*[(4, 4)] * 5, (12, 12), *[(24, 24)] * 5)
    close(k_means(sizes, 2), floats((4, 4), (22, 22)))


def test_k_means_gives_nine_anchors_for_one_box():
    close(k_means_t(floats((10, 20)), 9, 256), floats((10, 20)).expand(9, 2))


@pytest.mark.parametrize(
    ("chip_px", "widths"),
    [
        (700, [5, 50 / 3, 85 / 3, 40, 68, 96, 124, 152, 180]),  # four of the nine are under 1% of the chip
        (10, [10, 31.25, 52.5, 73.75, 95, 116.25, 137.5, 158.75, 180]),  # none is
        (9999, [5, 15.625, 26.25, 36.875, 47.5, 58.125, 68.75, 79.375, 90]),  # all are
    ],
)
def test_k_means_t_stretches_about_the_anchor_that_the_share_of_small_boxes_names(chip_px, widths):
    sizes = floats(*((width, 2 * width) for width in range(90, 0, -10)))
    close(k_means_t(sizes, 9, chip_px), floats(*((width, 2 * width) for width in widths)))


def test_anchors_go_to_the_levels_in_order_of_size():
    network = SimpleNamespace(head=AnchorHead(1, [8, 8, 8], [8, 16, 32]))
    Anchored().prepare(network, floats(*((side, side) for side in range(90, 0, -10))), 640)
    assert network.head.anchors_px[..., 0].tolist() == [[10, 20, 30], [40, 50, 60], [70, 80, 90]]


def test_a_box_goes_to_anchors_within_four_times_its_sides_or_else_to_the_nearest():
    targets = targets_of([(0, 0, 10, 10), (0, 0, 900, 900), (0, 0, 0, 0)], [0, 0, -1])
    suited = suited_anchors(targets, floats(((3, 10), (10, 41), (39, 39))))
    assert suited[0, :, 0].tolist() == [[True, False, True], [False, False, True], [False] * 3]


def test_a_box_goes_to_its_own_cell_and_the_two_next_nearest():
    cells, centres, on_map = nearest_cells(floats(((0, 0, 18, 28), (0, 0, 2, 2))), torch.zeros(1, 1, 3, 4), 8)
    assert cells[0, 0].tolist() == [5, 4, 9]
    assert centres[0, 0].tolist() == [[12, 12], [4, 12], [12, 20]]
    assert on_map[0].tolist() == [[True] * 3, [True, False, False]]


@pytest.mark.parametrize(("known", "taught_anchors", "taught_classes"), [((1, 1), 12, 2), ((1, 0), 1, 1)])
def test_anchored_losses_by_hand(known, taught_anchors, taught_classes):
    """Every logit is 0, so the one match predicts its anchor, 8 x 8 px, centred on the first of four cells."""
    head = AnchorHead(2, [1], [8])
    for parameter in head.parameters():
        parameter.data.zero_()
    head.anchors_px[0] = floats((8, 8), (99, 99), (200, 200))
    targets = targets_of([(0, 0, 6, 6), (0, 0, 0, 0)], [0, -1], known)
    losses = Anchored()(SimpleNamespace(head=head), [torch.zeros(1, 1, 2, 2)], targets)
    assert {name: loss.item() for name, loss in losses.items()} == pytest.approx(
        {
            "box": 5 * (1 - 36 / 64 + 2 / 128),
            "objectness": taught_anchors * math.log(2),
            "class": taught_classes * math.log(2),
        }
    )
    sum(losses.values()).backward()
    # Cross-entropy's slope is the score less its target, which is the IoU at the match and 0 in the other cells.
    slope = 0.5 - 36 / 64 + (3 * 0.5 if all(known) else 0)
    assert head.box_layers[0].bias.grad[4].item() == pytest.approx(slope)
    assert head.box_layers[0].bias.grad.isfinite().all()


def test_small_boxes_also_get_the_cells_that_they_touch_and_none_gets_a_far_one():
    cells, small, large = row_of_cells(50, 54, 57, 62), floats((44, 44, 56, 56)), floats((20, 20, 80, 80))
    assert Assignment().eligible(cells, small).tolist() == [True, True, False, False]
    assert SmallObjectAssignment().eligible(cells, small).tolist() == [True, True, True, False]
    assert SmallObjectAssignment().eligible(cells, large).tolist() == [True, True, True, False]


def test_small_boxes_rank_cells_with_a_centre_prior_and_a_gentler_power_of_iou():
    cells, scores, overlaps = row_of_cells(50, 56), floats(0.25, 0.25), floats(0.5, 0.5)
    small, large = (
        SmallObjectAssignment().alignment(cells, floats(box), scores, overlaps)
        for box in ((44, 44, 56, 56), (34, 34, 66, 66))
    )
    close(small, 0.5 * 0.5**2 * floats(1, math.exp(-0.5)))
    close(large, 0.5 * 0.5**6 * floats(1, 1))
