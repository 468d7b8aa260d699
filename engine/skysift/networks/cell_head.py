"""YOLO11's anchor-free head, with a box branch that runs only at the cells that are asked for."""

import math
from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from ultralytics.nn.modules import DFL, Conv, DWConv

from skysift.networks.head import Candidates, Head

BINS, BOX_CHANNELS = 16, 64


class CellHead(Head):
    """Parameter names are those of Ultralytics' Detect: `cv2` is the box branch and `cv3` the class branch."""

    def __init__(self, classes: int, channels: Sequence[int], strides: Sequence[int], hidden: int = 0) -> None:
        super().__init__()
        self.classes, self.strides = classes, tuple(strides)
        # Ultralytics widens this with the number of classes, so that adding one can cost the whole branch.
        hidden = hidden or channels[0]
        self.cv2: Any = nn.ModuleList(
            nn.Sequential(
                Conv(c, BOX_CHANNELS, 3), Conv(BOX_CHANNELS, BOX_CHANNELS, 3), nn.Conv2d(BOX_CHANNELS, 4 * BINS, 1)
            )
            for c in channels
        )
        self.cv3: Any = nn.ModuleList(
            nn.Sequential(
                nn.Sequential(DWConv(c, c, 3), Conv(c, hidden, 1)),
                nn.Sequential(DWConv(hidden, hidden, 3), Conv(hidden, hidden, 1)),
                nn.Conv2d(hidden, classes, 1),
            )
            for c in channels
        )
        self.dfl = DFL(BINS)
        box_branch: Any
        class_branch: Any
        for box_branch, class_branch, stride in zip(self.cv2, self.cv3, strides, strict=True):
            nn.init.constant_(box_branch[-1].bias, 2.0)
            # A prior of five objects in 640 x 640 px.
            nn.init.constant_(class_branch[-1].bias, math.log(5 / classes / (640 / stride) ** 2))

    def class_layers(self) -> list[nn.Conv2d]:
        return [branch[-1] for branch in self.cv3]

    def forward(self, levels: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """Box bins and class logits at every cell, as batch x cells x values, finest level first."""
        bins, logits = (
            torch.cat([branch(x).permute(0, 2, 3, 1).flatten(1, 2) for branch, x in zip(side, levels, strict=True)], 1)
            for side in (self.cv2, self.cv3)
        )
        return bins, logits

    def candidates(self, levels: Sequence[Tensor], threshold: Tensor) -> Candidates:
        """Needs fused convolutions."""
        found = []
        for x, box_branch, class_branch, stride in zip(levels, self.cv2, self.cv3, self.strides, strict=True):
            features = class_branch[1](class_branch[0](x))
            logits = class_branch[2](features)
            wanted = logits.amax(1, keepdim=True).sigmoid() >= threshold
            places = wanted[0, 0].nonzero()
            flat = places[:, 0] * x.shape[3] + places[:, 1]
            centres = (torch.stack((places[:, 1], places[:, 0]), 1) + 0.5) * stride
            reach = distances(_box_bins_at(x, box_branch, wanted, places)) * stride
            found.append(
                Candidates(
                    torch.cat((centres - reach[:, :2], centres + reach[:, 2:]), 1),
                    logits[0].flatten(1).index_select(1, flat).T.sigmoid(),
                    F.pad(centres, (0, 1), value=stride),
                    features[0].flatten(1).index_select(1, flat).T,
                )
            )
        return Candidates(*(torch.cat(column) for column in zip(*found, strict=True)))


def distances(bins: Tensor) -> Tensor:
    """Left, top, right and bottom distances, in cells, from rows of box bins."""
    return (bins.float().reshape(-1, 4, BINS).softmax(2) * torch.arange(BINS, device=bins.device)).sum(2)


def _box_bins_at(x: Tensor, branch: Any, wanted: Tensor, places: Tensor) -> Tensor:
    """The dense branch's result at `places`: its first convolution runs at their neighbours, the rest at them alone."""
    first, second, last = branch
    needed = F.max_pool2d(wanted.float(), 3, 1, 1)
    rows = F.pad(x, (1, 1, 1, 1))[0].permute(1, 2, 0).flatten(0, 1)
    hidden = _convolve_rows(rows, _neighbours(needed[0, 0].nonzero(), x.shape[3]), first)
    # Each needed cell's row in `hidden`, counted from 1. Row 0 is the zero padding round the map.
    marks = F.pad(needed, (1, 1, 1, 1)).flatten().long()
    slots = marks.cumsum(0) * marks
    hidden = _convolve_rows(F.pad(hidden, (0, 0, 1, 0)), slots[_neighbours(places, x.shape[3])], second)
    return hidden @ last.weight.flatten(1).T + last.bias


def _neighbours(places: Tensor, width: int) -> Tensor:
    """Flat indices of the 3x3 cells round each place, in the map padded by one cell."""
    taps = torch.arange(9, device=places.device)
    return (places[:, :1] + taps // 3) * (width + 2) + places[:, 1:] + taps % 3


def _convolve_rows(rows: Tensor, neighbours: Tensor, layer: Any) -> Tensor:
    weight = layer.conv.weight.permute(2, 3, 1, 0).flatten(0, 2)
    return F.silu(rows[neighbours].reshape(-1, int(weight.shape[0])) @ weight + layer.conv.bias)
