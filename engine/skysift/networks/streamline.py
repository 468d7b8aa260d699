"""Exact rewrites of a fused network that spare inference some arithmetic and copying."""

from collections import Counter
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from ultralytics.nn.modules import C2f, Concat

from skysift.networks.builder import Network


class _Stage(nn.Module):
    """A C2f or C3k2 that computes the halves of its first convolution apart, so that nothing has to be split.

    Given a coarse and a fine map, it acts on their upsampled concatenation. A 1x1 convolution commutes with nearest
    upsampling, so the coarse map's share is computed at a quarter of the cells.
    """

    def __init__(self, stage: Any) -> None:
        super().__init__()
        self.stage: Any = stage

    def forward(self, x: Tensor | list[Tensor]) -> Tensor:
        first, parts = self.stage.cv1, []
        for half in (slice(self.stage.c), slice(self.stage.c, None)):
            weight, bias = first.conv.weight[half], first.conv.bias[half]
            if isinstance(x, list):
                channels = int(x[0].shape[1])
                coarse = F.interpolate(F.conv2d(x[0], weight[:, :channels]), scale_factor=2)
                parts.append(first.act(F.conv2d(x[1], weight[:, channels:], bias) + coarse))
            else:
                parts.append(first.act(F.conv2d(x, weight, bias)))
        for bottleneck in self.stage.m:
            parts.append(bottleneck(parts[-1]))
        return self.stage.cv2(torch.cat(parts, 1))


def streamline(network: Network) -> Network:
    """In place. The result is only for inference: its parameters no longer have their names."""
    for index, layer in enumerate(network.model):
        if type(layer).forward is C2f.forward:
            if _follows_upsampled_join(network, index):
                network.model[index - 2], network.model[index - 1] = nn.Identity(), nn.Identity()
            network.model[index] = _Stage(layer)
    return network


def _follows_upsampled_join(network: Network, index: int) -> bool:
    readers = Counter(source for sources in network.inputs for source in sources)
    return (
        index > 1
        and network.inputs[index] == [index - 1]
        and network.inputs[index - 1][:-1] == [index - 2]
        and type(network.model[index - 1]) is Concat
        and type(network.model[index - 2]) is nn.Upsample
        and all(readers[i] == 1 and str(i) not in network.after for i in (index - 2, index - 1))
    )
