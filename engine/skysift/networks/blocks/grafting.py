"""Ways to add a block to a trained network without disturbing it."""

import torch
from torch import Tensor, nn


def zero_conv(in_channels: int, out_channels: int, kernel: int = 1, groups: int = 1) -> nn.Conv2d:
    """A convolution whose output starts at zero."""
    conv = nn.Conv2d(in_channels, out_channels, kernel, padding=kernel // 2, groups=groups)
    for parameter in conv.parameters():
        nn.init.zeros_(parameter)
    return conv


class Residual(nn.Module):
    """x + block(x)."""

    def __init__(self, block: nn.Module) -> None:
        super().__init__()
        self.block = block

    def forward(self, x: Tensor) -> Tensor:
        return x + self.block(x)


class FadeIn(nn.Module):
    """Each channel moves from x towards block(x) by a learnt share that starts at 0."""

    def __init__(self, block: nn.Module, channels: int) -> None:
        super().__init__()
        self.block, self.share = block, nn.Parameter(torch.zeros(channels))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.share.to(x.dtype)[:, None, None] * (self.block(x) - x)
