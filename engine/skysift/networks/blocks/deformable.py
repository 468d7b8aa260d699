"""Deformable convolution, from operations that ONNX Runtime and OpenVINO both run."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

TAPS = 9


class DeformableConv(nn.Module):
    """A 3x3 convolution whose taps are moved, and may be weighted, at each cell.

    As in torchvision's `deform_conv2d`, offsets are in cells, a y and an x for each tap, and outside the map is zero.
    """

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(in_channels, out_channels, 3, bias=False)

    def forward(self, x: Tensor, offsets: Tensor, weights: Tensor | None = None) -> Tensor:
        batch, _, rows, columns = x.shape
        taps = torch.arange(TAPS, device=x.device)[:, None, None]
        # Half precision cannot place a sample within a cell of a large map.
        offsets = offsets.float()
        down = offsets[:, 0::2] + (taps // 3 - 0.5) + torch.arange(rows, device=x.device)[:, None]
        across = offsets[:, 1::2] + (taps % 3 - 0.5) + torch.arange(columns, device=x.device)
        grid = torch.stack((across * 2 / columns - 1, down * 2 / rows - 1), -1).flatten(1, 2)
        samples = F.grid_sample(x.float(), grid, align_corners=False)
        if weights is not None:
            samples = samples * weights.flatten(1, 2)[:, None]
        samples = samples.reshape(batch, self.conv.in_channels * TAPS, rows, columns)
        return F.conv2d(samples.to(self.conv.weight.dtype), self.conv.weight.flatten(1)[..., None, None])
