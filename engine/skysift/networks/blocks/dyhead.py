"""DyHead: attention over levels, places and channels in turn, on all of a head's levels together."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from ultralytics.nn.modules import Conv

from skysift.networks.blocks.deformable import TAPS, DeformableConv
from skysift.networks.blocks.grafting import zero_conv


class DynamicReLU(nn.Module):
    """max(a1 x + b1, a2 x + b2), with coefficients for each channel from the map's mean. It starts as ReLU."""

    def __init__(self, channels: int, ratio: int = 4) -> None:
        super().__init__()
        self.channels, hidden = channels, max(8, channels // ratio)
        self.coefficients = nn.Sequential(nn.Conv2d(channels, hidden, 1), nn.ReLU(), zero_conv(hidden, 4 * channels))

    def forward(self, x: Tensor) -> Tensor:
        changes = F.hardsigmoid(self.coefficients(x.mean((2, 3), keepdim=True))) - 0.5
        a1, b1, a2, b2 = changes.split(self.channels, 1)
        return torch.maximum((1 + 2 * a1) * x + b1, 2 * a2 * x + b2)


class DyHeadBlock(nn.Module):
    """One set of weights serves every level. Each level is half the size of the one before."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.scale_gate = nn.Sequential(nn.Conv2d(channels, 1, 1), nn.ReLU(), nn.Hardsigmoid())
        self.offsets_and_weights = zero_conv(channels, 3 * TAPS, 3)
        self.resample, self.norm = DeformableConv(channels, channels), nn.GroupNorm(8, channels)
        self.task = DynamicReLU(channels)

    def forward(self, levels: Sequence[Tensor]) -> list[Tensor]:
        return [self.task(self.norm(self.across_places(x))) for x in self.across_scales(levels)]

    def across_scales(self, levels: Sequence[Tensor]) -> list[Tensor]:
        """Each level becomes the mean of itself and its neighbours, each weighted by its own gate."""
        gated = [x * self.scale_gate(x.mean((2, 3), keepdim=True)) for x in levels]
        mixed = []
        for index, x in enumerate(gated):
            finer = [F.avg_pool2d(other, 2) for other in gated[:index][-1:]]
            coarser = [F.interpolate(other, scale_factor=2.0) for other in gated[index + 1 : index + 2]]
            mixed.append(sum(finer + coarser, x) / (1 + len(finer + coarser)))
        return mixed

    def across_places(self, x: Tensor) -> Tensor:
        offsets, weights = self.offsets_and_weights(x).split((2 * TAPS, TAPS), 1)
        return self.resample(x, offsets, weights.sigmoid())


class DyHead(nn.Module):
    """Brings every level to `hidden` channels and runs the blocks."""

    def __init__(self, channels: Sequence[int], hidden: int, blocks: int = 4) -> None:
        super().__init__()
        self.narrow = nn.ModuleList(Conv(c, hidden) for c in channels)
        self.blocks = nn.Sequential(*(DyHeadBlock(hidden) for _ in range(blocks)))

    def forward(self, levels: Sequence[Tensor]) -> list[Tensor]:
        return self.blocks([narrow(x) for narrow, x in zip(self.narrow, levels, strict=True)])


class ResidualDyHead(nn.Module):
    """DyHead for a graft: its output, which starts at zero, is added to the `coarsest` levels."""

    def __init__(self, channels: Sequence[int], hidden: int, blocks: int = 4, coarsest: int = 3) -> None:
        super().__init__()
        self.dyhead = DyHead(channels[-coarsest:], hidden, blocks)
        self.widen = nn.ModuleList(zero_conv(hidden, c) for c in channels[-coarsest:])

    def forward(self, levels: Sequence[Tensor]) -> list[Tensor]:
        passed, attended = levels[: -len(self.widen)], levels[-len(self.widen) :]
        changes = zip(attended, self.widen, self.dyhead(attended), strict=True)
        return [*passed, *(x + widen(change) for x, widen, change in changes)]
