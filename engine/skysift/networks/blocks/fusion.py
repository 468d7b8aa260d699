"""MFDA-YOLO's joins between two maps of one size: `high` comes from the coarser level, `low` from the finer."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from ultralytics.nn.modules import Conv

from skysift.networks.blocks.deformable import TAPS, DeformableConv
from skysift.networks.blocks.grafting import zero_conv


class Alignment(nn.Module):
    """Resamples `low` by offsets predicted from `high`. They are bounded by a learnt reach that starts at 0."""

    def __init__(self, high_channels: int, low_channels: int) -> None:
        super().__init__()
        self.offsets = nn.Conv2d(high_channels, 2 * TAPS, 3, padding=1, groups=math.gcd(high_channels, 2 * TAPS))
        self.reach = nn.Parameter(torch.zeros(()))
        self.resample = DeformableConv(low_channels, low_channels)

    def forward(self, high: Tensor, low: Tensor) -> Tensor:
        return self.resample(low, self.reach * self.offsets(high).tanh())


class Modulation(nn.Module):
    """w_r low + w_s gate(high) low, which starts as `low`."""

    def __init__(self, high_channels: int, low_channels: int, ratio: int = 4) -> None:
        super().__init__()
        hidden = max(8, high_channels // ratio)
        self.gate = nn.Sequential(nn.Conv2d(high_channels, hidden, 1), nn.SiLU(), nn.Conv2d(hidden, low_channels, 1))
        self.plain_weight, self.gated_weight = nn.Parameter(torch.ones(())), nn.Parameter(torch.zeros(()))

    def forward(self, high: Tensor, low: Tensor) -> Tensor:
        gate = self.gate(high.mean((2, 3), keepdim=True)).sigmoid()
        return low * (self.plain_weight + self.gated_weight * gate)


class AlignedSum(nn.Module):
    """The article's top-down join: `low` is aligned and modulated, `high` is added, and a convolution follows."""

    def __init__(self, high_channels: int, low_channels: int) -> None:
        super().__init__()
        self.align, self.modulate = Alignment(high_channels, low_channels), Modulation(high_channels, low_channels)
        self.conv = Conv(low_channels, low_channels, 3)

    def forward(self, maps: Sequence[Tensor]) -> Tensor:
        high, low = maps
        return self.conv(high + self.modulate(high, self.align(high, low)))


class AlignedConcat(nn.Module):
    """The top-down join for a graft, which starts as Concat. Only `hidden` channels are aligned, to spare a CPU."""

    def __init__(self, high_channels: int, low_channels: int, hidden: int = 16) -> None:
        super().__init__()
        self.narrow, self.widen = Conv(low_channels, hidden), zero_conv(hidden, low_channels)
        self.align, self.modulate = Alignment(high_channels, hidden), Modulation(high_channels, low_channels)

    def forward(self, maps: Sequence[Tensor]) -> Tensor:
        high, low = maps
        aligned = low + self.widen(self.align(high, self.narrow(low)))
        return torch.cat((high, self.modulate(high, aligned)), 1)


class WeightedConcat(nn.Module):
    """Concat with a learnt weight for each input. The weights average 1, and start equal."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.logits = nn.Parameter(torch.zeros(inputs))

    def forward(self, maps: Sequence[Tensor]) -> Tensor:
        weights = self.logits.softmax(0) * len(maps)
        return torch.cat([x * weights[index] for index, x in enumerate(maps)], 1)
