"""Convolutions run only at chosen cells, in operations that export to ONNX.

Runtimes keep feature maps channels-last, so a map is only ever read as rows of cells: any other view would copy it.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor


def rows_of(x: Tensor) -> Tensor:
    """A batch of one feature map as cells x channels."""
    return x.permute(0, 2, 3, 1).reshape(-1, int(x.shape[1]))


def branch_at(x: Tensor, branch: Any, wanted: Tensor, places: Tensor) -> Tensor:
    """What two fused 3x3 Convs and a 1x1 convolution give at `places`, the row and column of each `wanted` cell.

    The first runs at the places' neighbours, and the rest at the places alone.
    """
    first, second, last = branch
    needed = F.max_pool2d(wanted.float(), 3, 1, 1)
    cells, inside = _neighbours(needed[0, 0].nonzero(), x)
    hidden = _convolve(rows_of(x)[cells], inside, first)
    row_in_hidden = needed.flatten().long().cumsum(0) - 1
    cells, inside = _neighbours(places, x)
    return _convolve(hidden[row_in_hidden[cells]], inside, second) @ last.weight.flatten(1).T + last.bias


def _neighbours(places: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
    """Flat indices of the 3x3 cells round each place, and which lie inside the map. The others point at the place."""
    taps = torch.arange(9, device=places.device)
    down, across = taps // 3 - 1, taps % 3 - 1
    rows, columns = places[:, :1] + down, places[:, 1:] + across
    inside = (rows >= 0) & (rows < x.shape[2]) & (columns >= 0) & (columns < x.shape[3])
    return torch.where(inside, rows * x.shape[3] + columns, places[:, :1] * x.shape[3] + places[:, 1:]), inside


def _convolve(patches: Tensor, inside: Tensor, layer: Any) -> Tensor:
    weight = layer.conv.weight.permute(2, 3, 1, 0).flatten(0, 2)
    patches = patches * inside[:, :, None].to(patches.dtype)
    return F.silu(patches.reshape(-1, int(weight.shape[0])) @ weight + layer.conv.bias)
