"""What every head offers the detector and the trainer."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn


class Candidates(NamedTuple):
    """A row for each cell of one image that scores at or above the threshold. These are the graph's outputs."""

    boxes: Tensor
    scores: Tensor
    cells: Tensor
    """The cell's centre x and y, and its stride, in pixels."""
    features: Tensor


class Head(nn.Module, ABC):
    strides: tuple[int, ...]
    classes: int

    @abstractmethod
    def candidates(self, levels: Sequence[Tensor], threshold: Tensor) -> Candidates:
        """Decode the feature maps of a batch of one."""

    @abstractmethod
    def class_layers(self) -> list[nn.Conv2d]:
        """The convolutions whose output rows belong to classes."""


def by_cell(x: Tensor, values: int) -> Tensor:
    """A map as batch x rows x `values`, in reading order. A cell with more channels than that gives several rows."""
    return x.permute(0, 2, 3, 1).reshape(x.shape[0], -1, values)


def rows_above(scores: Tensor, threshold: Tensor) -> Tensor:
    return (scores.amax(1) >= threshold).nonzero()[:, 0]


def centres_px(cells: Tensor, level: Tensor, stride: int) -> Tensor:
    """The x and y of cells that are counted in reading order."""
    return (torch.stack((cells % level.shape[3], cells // level.shape[3]), 1) + 0.5) * stride


def prior_logit(stride: int, outputs: int) -> float:
    """Where a score starts, among `outputs` to a cell, so that 640 x 640 px hold five objects."""
    return math.log(5 / outputs / (640 / stride) ** 2)


def joined(parts: Sequence[Candidates]) -> Candidates:
    return Candidates(*(torch.cat(column) for column in zip(*parts, strict=True)))
