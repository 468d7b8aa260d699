"""AC-YOLO's multi-scale dilated separable convolution module."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from ultralytics.nn.modules import Conv

DILATIONS = (1, 2, 3, 5)


class MDSCM(nn.Module):
    """Widens the field of view in place of a downsampling."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = channels // 4
        self.branches = nn.ModuleList([Conv(channels, hidden)])
        for dilation in DILATIONS:
            self.branches.append(nn.Sequential(Conv(channels, hidden), _pair(hidden, 1), _pair(hidden, dilation)))
        self.join = nn.Conv2d(len(self.branches) * hidden, channels, 1, bias=False)
        self.norm = nn.BatchNorm2d(channels)

    def forward(self, x: Tensor) -> Tensor:
        return F.silu(self.norm(x + self.join(torch.cat([branch(x) for branch in self.branches], 1))))


def _pair(channels: int, dilation: int) -> nn.Sequential:
    """Depthwise 3x1 and 1x3 convolutions, then a pointwise one."""
    return nn.Sequential(
        nn.Conv2d(channels, channels, (3, 1), 1, (dilation, 0), (dilation, 1), channels, bias=False),
        nn.Conv2d(channels, channels, (1, 3), 1, (0, dilation), (1, dilation), channels, bias=False),
        Conv(channels, channels),
    )
