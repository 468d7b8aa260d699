"""Coordinate attention, and AC-YOLO's GCA on top of it."""

import torch
from torch import Tensor, nn
from ultralytics.nn.modules import Conv


class CoordinateAttention(nn.Module):
    """Scales the input by one gate for each row and one for each column."""

    def __init__(self, channels: int, ratio: int = 32) -> None:
        super().__init__()
        hidden = max(8, channels // ratio)
        self.squeeze = Conv(channels, hidden, 1, act=nn.Hardswish())
        self.row_gate, self.column_gate = nn.Conv2d(hidden, channels, 1), nn.Conv2d(hidden, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        rows = x.shape[2]
        strips = self.squeeze(torch.cat((x.mean(3), x.mean(2)), 2)[..., None])
        by_row, by_column = self.row_gate(strips[:, :, :rows]), self.column_gate(strips[:, :, rows:])
        return x * by_row.sigmoid() * by_column.sigmoid().transpose(2, 3)


class GCA(CoordinateAttention):
    """Coordinate attention times a gate from the whole map's mean, added to the input."""

    def __init__(self, channels: int, ratio: int = 32) -> None:
        super().__init__(channels, ratio)
        self.global_gate = nn.Conv2d(channels, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x) * self.global_gate(x.mean((2, 3), keepdim=True)).sigmoid()
