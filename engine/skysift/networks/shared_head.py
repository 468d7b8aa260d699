"""MFDA-YOLO's head: one set of convolutions for every level."""

from collections.abc import Sequence
from typing import Any, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from ultralytics.nn.modules import Conv

from skysift.networks.cell_head import BINS, distances
from skysift.networks.head import Candidates, Head, by_cell, centres_px, joined, prior_logit, rows_above
from skysift.networks.sparse import rows_of

CENTRE_REACH_CELLS = 2.5
"""How far a box's centre may lie from its cell's, in training and in detection."""


class _Tower(nn.Module):
    """Two shared 3x3 convolutions. Each level has its own BatchNorm, because their statistics differ."""

    def __init__(self, channels: int, levels: int) -> None:
        super().__init__()
        self.convs = nn.ModuleList(nn.Conv2d(channels, channels, 3, padding=1, bias=False) for _ in range(2))
        self.norms: Any = nn.ModuleList(
            nn.ModuleList(nn.BatchNorm2d(channels) for _ in self.convs) for _ in range(levels)
        )

    def forward(self, x: Tensor, level: int) -> Tensor:
        for conv, norm in zip(self.convs, self.norms[level], strict=True):
            x = F.silu(norm(conv(x)))
        return x


class SharedHead(Head):
    def __init__(self, classes: int, channels: Sequence[int], strides: Sequence[int], hidden: int = 64) -> None:
        super().__init__()
        self.classes, self.strides = classes, tuple(strides)
        self.narrow = nn.ModuleList(Conv(c, hidden) for c in channels)
        self.box_tower, self.class_tower = _Tower(hidden, len(channels)), _Tower(hidden, len(channels))
        self.box_layer = nn.Conv2d(hidden, 4 * BINS, 1)
        self.class_layer = nn.Conv2d(hidden, classes, 1)
        nn.init.constant_(cast(Tensor, self.class_layer.bias), prior_logit(min(strides), classes))

    def class_layers(self) -> list[nn.Conv2d]:
        return [self.class_layer]

    def forward(self, levels: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """Box bins and class logits at every cell, as CellHead gives them."""
        bins, logits, _ = zip(*(self._predict(x, index) for index, x in enumerate(levels)), strict=True)
        return torch.cat(bins, 1), torch.cat(logits, 1)

    def candidates(self, levels: Sequence[Tensor], threshold: Tensor) -> Candidates:
        found = []
        for index, (x, stride) in enumerate(zip(levels, self.strides, strict=True)):
            bins, logits, features = self._predict(x, index)
            scores = logits[0].sigmoid()
            cells = rows_above(scores, threshold)
            centres, reach = centres_px(cells, x, stride), distances(bins[0][cells])
            half = (reach[:, 2:] + reach[:, :2]) / 2
            shift = ((reach[:, 2:] - reach[:, :2]) / 2).clamp(-CENTRE_REACH_CELLS, CENTRE_REACH_CELLS)
            boxes = torch.cat((centres + (shift - half) * stride, centres + (shift + half) * stride), 1)
            features = rows_of(features)[cells]
            found.append(Candidates(boxes, scores[cells], F.pad(centres, (0, 1), value=stride), features))
        return joined(found)

    def _predict(self, x: Tensor, level: int) -> tuple[Tensor, Tensor, Tensor]:
        x = self.narrow[level](x)
        bins, features = self.box_layer(self.box_tower(x, level)), self.class_tower(x, level)
        return by_cell(bins, 4 * BINS), by_cell(self.class_layer(features), self.classes), features
