"""Selective aggregation attention, alone and inside C2PSA."""

import torch
from torch import Tensor, nn
from ultralytics.nn.modules import C2PSA, Conv


class SAA(nn.Module):
    """Context, spatial and channel gates reweight the input. Its output starts at zero."""

    def __init__(self, channels: int, ratio: int = 8) -> None:
        super().__init__()
        hidden = max(8, channels // ratio)
        self.rows = nn.Conv2d(channels, hidden, (3, 1), padding=(1, 0), bias=False)
        self.columns = nn.Conv2d(channels, hidden, (1, 3), padding=(0, 1), bias=False)
        self.whole = nn.Conv2d(channels, hidden, 1, bias=False)
        # GroupNorm, because BatchNorm gives NaN here under mixed precision.
        self.context_gate = nn.Sequential(nn.Conv2d(hidden, channels, 1, bias=False), nn.GroupNorm(8, channels))
        self.spatial_gate = nn.Conv2d(channels, 1, 7, bias=False)
        self.channel_gate = nn.Sequential(
            nn.Conv2d(channels, hidden, 1, bias=False), nn.ReLU(), nn.Conv2d(hidden, channels, 1, bias=False)
        )
        self.norm = nn.GroupNorm(8, channels)
        nn.init.zeros_(self.norm.weight)

    def forward(self, x: Tensor) -> Tensor:
        mean = x.mean((2, 3), keepdim=True)
        context = self.rows(x.mean(3, keepdim=True)) + self.columns(x.mean(2, keepdim=True)) + self.whole(mean)
        # Padded here, because in bf16 on a CPU the convolution's own padding gives NaN on a map of 2 x 2 cells.
        spatial = self.spatial_gate(nn.functional.pad(x, (3, 3, 3, 3)))
        gate = self.context_gate(context).sigmoid() * spatial.sigmoid() * self.channel_gate(mean).sigmoid()
        return nn.functional.silu(self.norm(x * gate + x))


class SAABottleneck(nn.Module):
    """A residual bottleneck that ends in SAA, and so starts as a no-op."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.cv1, self.cv2, self.saa = Conv(channels, channels // 2, 1), Conv(channels // 2, channels, 3), SAA(channels)

    def forward(self, x: Tensor) -> Tensor:
        return torch.add(x, self.saa(self.cv2(self.cv1(x))))


class C2PSA_SAA(C2PSA):
    """C2PSA with an SAA bottleneck after each attention block."""

    def __init__(self, in_channels: int, out_channels: int, repeats: int = 1) -> None:
        super().__init__(in_channels, out_channels, repeats)
        self.saa = nn.ModuleList(SAABottleneck(self.c) for _ in range(repeats))

    def forward(self, x: Tensor) -> Tensor:
        passed, attended = self.cv1(x).split((self.c, self.c), dim=1)
        for attention, saa in zip(self.m, self.saa, strict=True):
            attended = saa(attention(attended))
        joined: Tensor = self.cv2(torch.cat((passed, attended), 1))
        return joined
