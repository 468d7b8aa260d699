"""Training with fixed BatchNorm statistics, which lets each norm be folded into its convolution."""

from functools import partial
from typing import Any

import torch.nn.functional as F
from torch import Tensor, nn
from ultralytics.nn.modules import Conv

from skysift.networks.builder import Network


def folded(block: Any) -> tuple[Tensor, Tensor]:
    """The weight and bias that do the work of a Conv block's convolution and norm. Gradients reach both."""
    gain = block.bn.weight * (block.bn.running_var + block.bn.eps).rsqrt()
    return block.conv.weight * gain.view(-1, 1, 1, 1), block.bn.bias - block.bn.running_mean * gain


def fix_statistics(network: Network) -> None:
    """For every inherited Conv block. Normalising feature maps is a large part of a step."""
    for name, block in network.named_modules():
        if f"{name}.bn.running_var" in network.inherited and type(block).forward is Conv.forward:
            block.eval()
            block.forward = partial(_forward, block)


def _forward(block: Any, x: Tensor) -> Tensor:
    layer: nn.Conv2d = block.conv
    return block.act(F.conv2d(x, *folded(block), layer.stride, layer.padding, layer.dilation, layer.groups))
