"""What every head offers the detector and the trainer."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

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
