"""The head of YOLOv3 and YOLOv5: three anchor boxes a cell, each with an objectness."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from skysift.networks.head import Candidates, Head, by_cell, centres_px, joined, prior_logit, rows_above
from skysift.networks.sparse import rows_of

ANCHORS_PER_CELL = 3
LARGEST_RATIO = 4
"""A box's sides can be up to this many times its anchor's."""
# In cells. They stand in until anchors are fitted to the training boxes.
UNFITTED_ANCHORS = ((1.25, 1.6), (2.0, 3.75), (4.1, 2.9))


class AnchorHead(Head):
    anchors_px: Tensor
    """Levels x anchors x width and height."""

    def __init__(self, classes: int, channels: Sequence[int], strides: Sequence[int]) -> None:
        super().__init__()
        self.classes, self.strides, self.feature_count = classes, tuple(strides), max(channels)
        self.register_buffer("anchors_px", torch.tensor(UNFITTED_ANCHORS) * torch.tensor(strides)[:, None, None])
        self.box_layers: Any = nn.ModuleList(nn.Conv2d(c, ANCHORS_PER_CELL * 5, 1) for c in channels)
        self.score_layers: Any = nn.ModuleList(nn.Conv2d(c, ANCHORS_PER_CELL * classes, 1) for c in channels)
        layer: Any
        for layer, stride in zip(self.box_layers, strides, strict=True):
            nn.init.constant_(layer.bias[4::5], prior_logit(stride, ANCHORS_PER_CELL))

    def class_layers(self) -> list[nn.Conv2d]:
        return list(self.score_layers)

    def forward(self, levels: Sequence[Tensor]) -> list[tuple[Tensor, Tensor]]:
        """For each level, box and objectness logits, and class logits, as batch x (cells x anchors) x values."""
        layers = zip(levels, self.box_layers, self.score_layers, strict=True)
        return [(by_cell(box(x), 5), by_cell(score(x), self.classes)) for x, box, score in layers]

    def candidates(self, levels: Sequence[Tensor], threshold: Tensor) -> Candidates:
        found = []
        for index, (box_logits, class_logits) in enumerate(self(levels)):
            x, stride = levels[index], self.strides[index]
            scores = box_logits[0, :, 4:].sigmoid() * class_logits[0].sigmoid()
            rows = rows_above(scores, threshold)
            cells = rows // ANCHORS_PER_CELL
            centres, anchors = centres_px(cells, x, stride), self.anchors_px[index][rows % ANCHORS_PER_CELL]
            boxes = anchored_boxes(box_logits[0][rows], centres, anchors, stride)
            features = F.pad(rows_of(x)[cells], (0, self.feature_count - int(x.shape[1])))
            found.append(Candidates(boxes, scores[rows], F.pad(centres, (0, 1), value=stride), features))
        return joined(found)


def anchored_boxes(logits: Tensor, centres: Tensor, anchors: Tensor, stride: int) -> Tensor:
    """Corners in pixels. As in YOLOv5, a box's centre lies within one cell of its cell's."""
    shares = logits[..., :4].float().sigmoid()
    shift, half = (2 * shares[..., :2] - 1) * stride, LARGEST_RATIO / 2 * shares[..., 2:] ** 2 * anchors
    return torch.cat((centres + (shift - half), centres + (shift + half)), -1)
