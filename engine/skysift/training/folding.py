"""Training with fixed BatchNorm statistics, which lets each norm be folded into its convolution."""

from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from ultralytics.nn.modules import Conv

from skysift.networks.builder import Network


class Folding:
    """Normalising feature maps is a large part of a step. A fixed block convolves with its `folded` weight and bias."""

    def __init__(self, network: Network) -> None:
        self._network, self._blocks = network, list[Any]()

    def fix(self, part: nn.Module) -> None:
        """Fix the statistics of every inherited Conv block in this part of the network."""
        within = set(part.modules()).difference(self._blocks)
        for name, block in self._network.named_modules():
            inherited = f"{name}.bn.running_var" in self._network.inherited
            if block in within and inherited and type(block).forward is Conv.forward:
                block.eval()
                block.forward = partial(_forward, block)
                self._blocks.append(block)

    def fold(self) -> None:
        """Before each pass. Gradients reach both the convolutions and the norms."""
        # Together, since block by block this is a thousand tiny operations; but no gradient need enter frozen ones.
        for learning in (False, True):
            if not (blocks := [block for block in self._blocks if block.conv.weight.requires_grad == learning]):
                continue
            scale, shift, mean, variance = (
                torch.cat([getattr(block.bn, name) for block in blocks])
                for name in ("weight", "bias", "running_mean", "running_var")
            )
            gain, sizes = scale * (variance + blocks[0].bn.eps).rsqrt(), [block.bn.num_features for block in blocks]
            weights = torch._foreach_mul([block.conv.weight for block in blocks], gain.view(-1, 1, 1, 1).split(sizes))
            for block, weight, bias in zip(blocks, weights, (shift - mean * gain).split(sizes), strict=True):
                block.folded = weight, bias


def _forward(block: Any, x: Tensor) -> Tensor:
    layer, (weight, bias) = block.conv, block.folded
    return block.act(F.conv2d(x, weight, bias, layer.stride, layer.padding, layer.dilation, layer.groups))
