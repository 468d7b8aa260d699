"""YOLO11's anchor-free head, with a box branch that runs only at the cells that are asked for."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from ultralytics.nn.modules import DFL, Conv, DWConv

from skysift.networks.head import Candidates, Head, by_cell, joined, prior_logit
from skysift.networks.sparse import branch_at, rows_of

BINS = 16


class CellHead(Head):
    """Parameter names are those of Ultralytics' Detect: `cv2` is the box branch and `cv3` the class branch."""

    def __init__(
        self, classes: int, channels: Sequence[int], strides: Sequence[int], hidden: int = 0, box_hidden: int = 64
    ) -> None:
        super().__init__()
        self.classes, self.strides = classes, tuple(strides)
        # Ultralytics widens this with the number of classes, so that adding one can cost the whole branch.
        hidden = hidden or channels[0]
        self.cv2: Any = nn.ModuleList(
            nn.Sequential(Conv(c, box_hidden, 3), Conv(box_hidden, box_hidden, 3), nn.Conv2d(box_hidden, 4 * BINS, 1))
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
            nn.init.constant_(class_branch[-1].bias, prior_logit(stride, classes))

    def class_layers(self) -> list[nn.Conv2d]:
        return [branch[-1] for branch in self.cv3]

    def forward(self, levels: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """Box bins and class logits at every cell, as batch x cells x values, finest level first."""
        bins, logits = (
            torch.cat([by_cell(branch(x), values) for branch, x in zip(side, levels, strict=True)], 1)
            for side, values in ((self.cv2, 4 * BINS), (self.cv3, self.classes))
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
            reach = distances(branch_at(x, box_branch, wanted, places)) * stride
            found.append(
                Candidates(
                    torch.cat((centres - reach[:, :2], centres + reach[:, 2:]), 1),
                    rows_of(logits)[flat].sigmoid(),
                    F.pad(centres, (0, 1), value=stride),
                    rows_of(features)[flat],
                )
            )
        return joined(found)


def distances(bins: Tensor) -> Tensor:
    """Left, top, right and bottom distances, in cells, from rows of box bins."""
    return (bins.float().reshape(-1, 4, BINS).softmax(2) * torch.arange(BINS, device=bins.device)).sum(2)
