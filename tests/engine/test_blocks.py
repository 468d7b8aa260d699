"""Each block against a value worked out another way."""

import itertools
import math

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torchvision.ops import deform_conv2d

from skysift.networks.anchor_head import AnchorHead
from skysift.networks.blocks.attention import RoutingAttention, WindowAttention
from skysift.networks.blocks.coordinate import GCA, CoordinateAttention
from skysift.networks.blocks.deformable import DeformableConv
from skysift.networks.blocks.dyhead import DyHeadBlock, DynamicReLU
from skysift.networks.blocks.fusion import AlignedSum, Alignment, Modulation, WeightedConcat
from skysift.networks.blocks.grafting import FadeIn
from skysift.networks.blocks.mdscm import MDSCM
from skysift.networks.blocks.saa import SAA
from skysift.networks.shared_head import SharedHead

close = torch.testing.assert_close
LN3 = math.log(3)  # the logit of 0.75


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def filled(block, value=None):
    """The block with every parameter set to a value, or to noise, so that nothing in it is a no-op."""
    for parameter in block.parameters():
        parameter.data = torch.randn_like(parameter) * 0.3 if value is None else torch.full_like(parameter, value)
    return block.eval()


def dense_attention(queries, keys, values, allowed):
    """Two heads over every pair of cells of one map, where `allowed` says which pairs."""
    q, k, v = (x.reshape(2, 32, -1) for x in (queries, keys, values))
    logits = torch.einsum("hcq,hck->hqk", q, k) / math.sqrt(32)
    return torch.einsum("hqk,hck->hcq", logits.masked_fill(~allowed, -math.inf).softmax(2), v).reshape(queries.shape)


def region_of_each_cell(rows, columns, side):
    return torch.tensor(
        [y // side * math.ceil(columns / side) + x // side for y in range(rows) for x in range(columns)]
    )


@pytest.mark.parametrize("weighted", [False, True])
def test_deformable_convolution_and_its_gradients_equal_torchvisions(weighted):
    conv = DeformableConv(5, 7)
    x, offsets = torch.randn(2, 5, 6, 9, requires_grad=True), (3 * torch.randn(2, 18, 6, 9)).requires_grad_()
    weights = torch.rand(2, 9, 6, 9) if weighted else None
    ours, theirs = conv(x, offsets, weights), deform_conv2d(x, offsets, conv.conv.weight, padding=1, mask=weights)
    close(ours, theirs)
    close(*(torch.autograd.grad(y.square().sum(), (x, offsets)) for y in (ours, theirs)), atol=1e-4, rtol=1e-4)


def test_window_attention_is_dense_attention_within_each_window_and_never_sees_padding():
    maps, regions = torch.randn(3, 2, 64, 6, 9), region_of_each_cell(6, 9, 4)
    expected = [dense_attention(*maps[:, image], regions[:, None] == regions) for image in range(2)]
    close(WindowAttention(64, side=4).mix(*maps), torch.stack(expected))


def test_routing_attention_with_all_regions_is_dense_attention_plus_a_convolution_of_the_values():
    block, maps = RoutingAttention(64, side=4, top=99), torch.randn(3, 1, 64, 6, 9)
    local = F.conv2d(maps[2], block.local.weight, block.local.bias, padding=2, groups=64)
    close(block.mix(*maps), dense_attention(*maps, torch.tensor(True)) + local)


def test_routing_attention_sees_only_the_regions_whose_mean_keys_suit_best():
    block, maps = RoutingAttention(64, side=4, top=2), torch.randn(3, 2, 64, 6, 9)
    regions, mixed = region_of_each_cell(6, 9, 4), block.mix(*maps) - block.local(maps[2])
    for image in range(2):
        queries, keys = (
            torch.stack([x.flatten(1)[:, regions == r].mean(1) for r in range(6)]) for x in maps[:2, image]
        )
        chosen = (queries @ keys.T).topk(2).indices
        close(mixed[image], dense_attention(*maps[:, image], (chosen[regions][:, None] == regions[:, None]).any(2)))


def test_coordinate_attention_gates_each_cell_by_its_row_and_its_column():
    block, x = filled(CoordinateAttention(16)), torch.randn(1, 16, 3, 5)

    def gate(layer, strip):
        return layer(block.squeeze(strip.mean(2)[..., None, None])).sigmoid().flatten()

    for row, column in itertools.product(range(3), range(5)):
        gates = gate(block.row_gate, x[:, :, row]) * gate(block.column_gate, x[:, :, :, column])
        close(block(x)[0, :, row, column], x[0, :, row, column] * gates)


def test_gca_adds_the_input_to_coordinate_attention_times_a_global_gate():
    block, x = filled(GCA(8), 0), torch.randn(1, 8, 3, 5)
    block.global_gate.weight.data = torch.eye(8)[..., None, None]
    close(block(x), x + 0.5 * 0.5 * x * x.mean((2, 3), keepdim=True).sigmoid())


def test_saa_multiplies_three_gates_and_adds_its_input_before_normalising():
    block, x = filled(SAA(16), 0), torch.randn(1, 16, 4, 5)
    block.spatial_gate.weight.data[0, 0, 3, 3] = 1
    block.context_gate[1].bias.data += LN3
    block.norm.weight.data += 1
    close(block(x), F.silu(F.group_norm(x + x * 0.75 * x[:, :1].sigmoid() * 0.5, 8)))


def test_mdscm_branches_reach_as_far_as_their_dilations_say():
    block, x = filled(MDSCM(8), 0.1), torch.zeros(1, 8, 15, 15, requires_grad=True)
    reached = []
    for branch in block.branches:
        (gradient,) = torch.autograd.grad(branch(x)[0, 0, 7, 7], x)
        close(gradient[0, 0], gradient[0, 0].T)
        reached.append([column - 7 for column in range(7, 15) if gradient[0, 0, 7, column]])
    assert reached == [[0], [0, 1, 2], [0, 1, 2, 3], [0, 1, 2, 3, 4], [0, 1, 4, 5, 6]]


def test_mdscm_adds_its_input_before_batch_norm_and_silu():
    block, x = MDSCM(8).eval(), torch.randn(1, 8, 4, 4)
    nn.init.zeros_(block.join.weight)
    block.norm.running_mean += 1
    close(block(x), F.silu(x - 1), atol=1e-4, rtol=0)


def test_alignment_starts_as_a_plain_convolution_and_never_moves_further_than_its_reach():
    block, high, low = Alignment(8, 4), torch.randn(1, 8, 9, 9), torch.randn(1, 4, 9, 9)
    plain = F.conv2d(low, block.resample.conv.weight, padding=1)
    close(block(high, low), plain)
    block.reach.data += 2
    block.offsets.bias.data += 1000
    close(block(high, low)[..., :-2, :-2], plain[..., 2:, 2:])


def test_modulation_scales_the_low_map_by_a_gate_from_the_high_one():
    block, high, low = filled(Modulation(8, 4), 0), torch.randn(1, 8, 3, 3), torch.randn(1, 4, 3, 3)
    block.gate[0].weight.data[0, 0], block.gate[2].weight.data[:, 0] = 1, 1
    block.plain_weight.data += 2
    block.gated_weight.data += 3
    close(block(high, low), 2 * low + 3 * F.silu(high[0, 0].mean()).sigmoid() * low)


def test_aligned_sum_starts_as_plain_addition_of_the_convolved_low_map():
    block, (high, low) = AlignedSum(8, 8).eval(), torch.randn(2, 1, 8, 5, 5)
    close(block([high, low]), block.conv(high + F.conv2d(low, block.align.resample.conv.weight, padding=1)))


def test_weighted_concat_weights_average_one():
    block = WeightedConcat(2)
    block.logits.data[0] = LN3
    assert block([torch.ones(1, 1, 1, 1)] * 2).flatten().tolist() == pytest.approx([1.5, 0.5])


def test_fade_in_moves_each_channel_by_its_own_share():
    block = FadeIn(nn.ReLU(), 3)
    block.share.data = torch.tensor([0, 0.25, 1])
    assert block(torch.full((1, 3, 1, 1), -4.0)).flatten().tolist() == [-4, -3, 0]


def test_dynamic_relu_starts_as_relu_and_then_takes_the_greater_of_two_lines():
    block, x = DynamicReLU(1), torch.tensor([-4.0, 0, 4]).view(1, 1, 1, 3)
    close(block(x), x.relu())
    block.coefficients[2].bias.data = torch.tensor([3, -3, -1.5, 1.5])  # 2x - 0.5 and -0.5x + 0.25
    assert block(x).flatten().tolist() == [2.25, 0.25, 7.5]


def test_dyhead_mixes_each_level_with_its_gated_neighbours():
    block = filled(DyHeadBlock(8), 0)
    block.scale_gate[0].weight.data[0, 0] = 1  # so that a level of value v has the gate v / 6 + 1/2
    levels = [torch.full((1, 8, side, side), value) for side, value in ((4, 0.6), (2, 1.2), (1, 3.0))]
    gated = 0.6 * 0.6, 1.2 * 0.7, 3.0
    for mixed, level, parts in zip(block.across_scales(levels), levels, (gated[:2], gated, gated[1:]), strict=True):
        close(mixed, torch.full_like(level, sum(parts) / len(parts)))


def test_dyhead_samples_with_a_modulated_deformable_convolution():
    block, x = filled(DyHeadBlock(8)), torch.randn(1, 8, 5, 7)
    predicted = block.offsets_and_weights(x)
    expected = deform_conv2d(
        x, predicted[:, :18], block.resample.conv.weight, padding=1, mask=predicted[:, 18:].sigmoid()
    )
    close(block.across_places(x), expected)


def test_anchor_head_decodes_as_yolov5_does():
    head, level = filled(AnchorHead(2, [1], [8]), 0), torch.zeros(1, 1, 2, 3)
    level[0, 0, 1, 2] = 1
    head.anchors_px[0, 1] = torch.tensor([10.0, 20])
    head.box_layers[0].weight.data[5:10, 0, 0, 0] = torch.tensor([LN3, 0, 0, LN3, LN3])
    head.score_layers[0].weight.data[3] = LN3
    found = head.candidates([level], torch.tensor(0.5))
    # x = (2 + 2 * 0.75 - 0.5) * 8, y = (1 + 0.5) * 8, width = 10, height = (2 * 0.75)^2 * 20
    close(found.boxes, torch.tensor([[24 - 5, 12 - 22.5, 24 + 5, 12 + 22.5]]))
    close(found.scores, torch.tensor([[0.75 * 0.5, 0.75 * 0.75]]))
    assert found.cells.tolist() == [[20, 12, 8]]


def test_shared_head_gives_every_level_the_same_answer_and_bounds_the_centre():
    head, level = SharedHead(1, [8, 8], [4, 8]).eval(), torch.randn(1, 8, 1, 1)
    head.narrow[1] = head.narrow[0]
    filled(head.box_layer, 0).bias.data[[1, 16 + 1, 32 + 11, 48 + 3]] = 50  # cells to the left, top, right and bottom
    found = head.candidates([level, level], torch.tensor(0.0))
    assert found.scores[0] == found.scores[1]
    # 12 x 4 cells, whose centre would be 5 cells to the right and 1 down.
    close(
        found.boxes, torch.tensor([0.5 + 2.5 - 6, 0.5 + 1 - 2, 0.5 + 2.5 + 6, 0.5 + 1 + 2]) * torch.tensor([[4], [8]])
    )
