"""MFDA-YOLO's assignment: by IoU, and for small boxes more loosely and with a prior on the centre."""

from dataclasses import dataclass

import torch
from torch import Tensor

from skysift.networks.shared_head import CENTRE_REACH_CELLS
from skysift.training.task_aligned import Assignment, Cells

SMALL_AREA_PX = 32 * 32


@dataclass(frozen=True)
class SmallObjectAssignment(Assignment):
    small_overlap_power: float = 2.0
    """Lower than for other boxes, since one pixel's error costs a small box much of its IoU."""

    def eligible(self, cells: Cells, boxes: Tensor) -> Tensor:
        """A small box may also have the cells that it touches. No cell is far from the centre."""
        offsets = _offsets_px(cells, boxes).abs()
        touching = (offsets < (_sizes_px(boxes) + cells.strides) / 2).all(-1)
        near = (offsets <= CENTRE_REACH_CELLS * cells.strides).all(-1)
        return near & (super().eligible(cells, boxes) | (touching & _small(boxes)))

    def alignment(self, cells: Cells, boxes: Tensor, scores: Tensor, overlaps: Tensor) -> Tensor:
        spread_px = torch.maximum(_sizes_px(boxes), cells.strides) / 2
        prior = (-(_offsets_px(cells, boxes) / spread_px).square().sum(-1) / 2).exp()
        loose = scores**self.score_power * overlaps**self.small_overlap_power * prior
        return torch.where(_small(boxes), loose, super().alignment(cells, boxes, scores, overlaps))


def _sizes_px(boxes: Tensor) -> Tensor:
    return boxes[..., 2:] - boxes[..., :2]


def _small(boxes: Tensor) -> Tensor:
    return _sizes_px(boxes).prod(-1) < SMALL_AREA_PX


def _offsets_px(cells: Cells, boxes: Tensor) -> Tensor:
    return cells.centres - (boxes[..., :2] + boxes[..., 2:]) / 2
