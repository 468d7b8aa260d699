"""What a batch of chips should teach, and what a criterion is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import torch.nn.functional as F
from torch import Tensor

from skysift.networks.builder import Network

ZONE_STRIDE = 4


class Targets(NamedTuple):
    boxes: Tensor
    """Chips x slots x 4: x1, y1, x2, y2 in chip pixels. There is at least one slot; empty ones hold zeros."""
    classes: Tensor
    """Chips x slots, and -1 in empty slots."""
    zones: Tensor
    """Chips x rows x columns, one for every ZONE_STRIDE pixels: the row of `known` that holds there."""
    known: Tensor
    """Zones x classes: 1 where the class is completely labelled, else 0. Row 0, all zeros, is for ignore regions."""
    class_weights: Tensor
    """For each class, how much one of its objects counts."""

    def known_at(self, level: Tensor) -> Tensor:
        """Chips x cells x classes for one feature map: 1 where a class may be taught as absent, else 0."""
        zones = F.interpolate(self.zones[:, None].float(), level.shape[2:], mode="nearest-exact")
        return F.embedding(zones.flatten(1).long(), self.known)


class Criterion(ABC):
    """Turns a network's feature maps into losses.

    It is called under autocast and runs the head itself. On a GPU the whole step is replayed as a CUDA graph when
    `static` is true, which needs fixed shapes, no tensor made from Python data and no value read back to the host.
    """

    static = False
    class_weighting: float = 0.0
    """The least power of its rarity by which a class is weighted, whatever the recipe says."""

    def prepare(self, network: Network, sizes_px: Tensor, chip_px: int) -> None:  # noqa: B027 - optional hook
        """Fit a head that has never been trained to the widths and heights of the training boxes."""

    @abstractmethod
    def __call__(self, network: Network, levels: Sequence[Tensor], targets: Targets) -> dict[str, Tensor]:
        """Named scalar losses with their gains applied; their sum is minimised."""
