"""Building a network from its architecture."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

from torch import Tensor, nn
from ultralytics.nn.modules import C2PSA, SPPF, C3k2, Concat, Conv
from ultralytics.utils.torch_utils import fuse_conv_and_bn

from skysift.core.errors import InputError
from skysift.models.architecture import Architecture
from skysift.networks.blocks.saa import C2PSA_SAA
from skysift.networks.cell_head import CellHead
from skysift.networks.head import Head


@dataclass(frozen=True, slots=True)
class Row:
    """One layer of an architecture, with what is known of its inputs."""

    channels: list[int]
    strides: list[int]
    repeats: int
    arguments: list[Any]
    width: float

    @property
    def out_channels(self) -> int:
        return int(math.ceil(self.arguments[0] * self.width / 8) * 8)


Built = tuple[nn.Module, int, int]
"""A block, its output channels and its stride."""


def _conv(row: Row) -> Built:
    block = Conv(row.channels[0], row.out_channels, *row.arguments[1:])
    return block, row.out_channels, row.strides[0] * block.conv.stride[0]


def _stage(kind: Callable[..., nn.Module]) -> Callable[[Row], Built]:
    return lambda row: (
        kind(row.channels[0], row.out_channels, row.repeats, *row.arguments[1:]),
        row.out_channels,
        row.strides[0],
    )


def _sppf(row: Row) -> Built:
    block = SPPF(row.channels[0], row.out_channels, *row.arguments[1:])
    block.cv1.act = nn.SiLU()  # Ultralytics' parser adds this for YOLO11; the class itself is YOLO26's.
    return block, row.out_channels, row.strides[0]


BLOCKS: dict[str, Callable[[Row], Built]] = {
    "Conv": _conv,
    "C3k2": _stage(C3k2),
    "C2PSA": _stage(C2PSA),
    "C2PSA_SAA": _stage(C2PSA_SAA),
    "SPPF": _sppf,
    "Upsample": lambda row: (nn.Upsample(scale_factor=2), row.channels[0], row.strides[0] // 2),
    "Concat": lambda row: (Concat(), sum(row.channels), row.strides[0]),
}
HEADS: dict[str, Callable[..., Head]] = {"CellHead": CellHead}


class Network(nn.Module):
    """Calling it on RGB in 0..1, with sides a multiple of 32, gives the feature maps that its head takes."""

    def __init__(self, architecture: Architecture, classes: int) -> None:
        super().__init__()
        self.architecture, self.model = architecture, nn.ModuleList()
        self.inputs: list[list[int]] = []
        self.inherited: frozenset[str] = frozenset()  # the keys of the state dict that came from a parent
        channels, strides = {-1: 3}, {-1: 1}
        for index, (inputs, repeats, name, arguments) in enumerate(architecture.layers):
            sources = [i + index if i < 0 else i for i in ([inputs] if isinstance(inputs, int) else inputs)]
            repeats = max(round(repeats * architecture.depth), 1)
            row = Row(
                [channels[i] for i in sources], [strides[i] for i in sources], repeats, arguments, architecture.width
            )
            block: nn.Module
            if name in HEADS:
                block = HEADS[name](classes, row.channels, row.strides, *arguments)
            elif name in BLOCKS:
                block, channels[index], strides[index] = BLOCKS[name](row)
            else:
                raise InputError(f"{architecture.name}, layer {index}: there is no block '{name}'")
            self.model.append(block)
            self.inputs.append(sources)
        for module in self.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.eps, module.momentum = 1e-3, 0.03  # Ultralytics' values, which trained weights depend on

    @property
    def head(self) -> Head:
        return cast(Head, self.model[-1])

    def forward(self, images: Tensor) -> list[Tensor]:
        outputs = {-1: images}
        for index, sources in enumerate(self.inputs[:-1]):
            outputs[index] = self.model[index](
                outputs[sources[0]] if len(sources) == 1 else [outputs[i] for i in sources]
            )
        return [outputs[i] for i in self.inputs[-1]]

    def fuse(self) -> "Network":
        """Fold each BatchNorm into its convolution, in place, for inference."""
        for module in list(self.eval().modules()):
            if isinstance(module, Conv) and isinstance(module.bn, nn.BatchNorm2d):
                module.conv, module.bn = fuse_conv_and_bn(module.conv, module.bn), nn.Identity()
        return self
