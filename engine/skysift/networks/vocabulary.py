"""The blocks and heads that an architecture may name. A name is only ever a key of these tables."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from torch import nn
from ultralytics.nn.modules import C2PSA, C3, SPPF, Bottleneck, C2f, C3k2, Concat, Conv

from skysift.networks.anchor_head import AnchorHead
from skysift.networks.blocks.attention import RoutingAttention, WindowAttention
from skysift.networks.blocks.coordinate import GCA, CoordinateAttention
from skysift.networks.blocks.dyhead import DyHead, ResidualDyHead
from skysift.networks.blocks.fusion import AlignedConcat, AlignedSum, WeightedConcat
from skysift.networks.blocks.grafting import FadeIn, Residual
from skysift.networks.blocks.mdscm import MDSCM
from skysift.networks.blocks.saa import C2PSA_SAA, SAA
from skysift.networks.cell_head import CellHead
from skysift.networks.head import Head
from skysift.networks.shared_head import SharedHead

MOST_CHANNELS = 4096


@dataclass(frozen=True, slots=True)
class Row:
    """One layer of an architecture, with what is known of its inputs."""

    channels: list[int]
    strides: list[int]
    repeats: int
    arguments: list[Any]
    width: float

    @property
    def in_channels(self) -> int:
        if len(self.channels) != 1:
            raise ValueError(f"it takes one input, not {len(self.channels)}")
        return self.channels[0]

    @property
    def out_channels(self) -> int:
        wanted = next(iter(self.arguments), None)
        if not isinstance(wanted, int) or not 0 < wanted <= MOST_CHANNELS:
            raise ValueError(f"its first argument must be a number of channels, up to {MOST_CHANNELS}")
        return math.ceil(wanted * self.width / 8) * 8

    @property
    def stride(self) -> int:
        if len(set(self.strides)) != 1:
            raise ValueError(f"its inputs must be of one size, but their strides are {self.strides}")
        return self.strides[0]


Built = tuple[nn.Module, int, int]
"""A block, its output channels and its stride."""
Kind = Callable[..., nn.Module]


def look_up[T](table: Mapping[str, T], name: object) -> T:
    if not isinstance(name, str) or name not in table:
        raise ValueError(f"'{name}' is not one of {', '.join(table)}")
    return table[name]


def _conv(row: Row) -> Built:
    block = Conv(row.in_channels, row.out_channels, *row.arguments[1:])
    return block, row.out_channels, row.stride * block.conv.stride[0]


def _stage(kind: Kind) -> Callable[[Row], Built]:
    return lambda row: (
        kind(row.in_channels, row.out_channels, row.repeats, *row.arguments[1:]),
        row.out_channels,
        row.stride,
    )


def _bottlenecks(in_channels: int, out_channels: int, repeats: int, shortcut: bool = True) -> nn.Module:
    return nn.Sequential(
        *(
            Bottleneck(out_channels if index else in_channels, out_channels, shortcut, k=(1, 3))
            for index in range(repeats)
        )
    )


def _sppf(row: Row) -> Built:
    block = SPPF(row.in_channels, row.out_channels, *row.arguments[1:])
    block.cv1.act = nn.SiLU()  # Ultralytics' parser adds this for YOLO11; the class itself is YOLO26's.
    return block, row.out_channels, row.stride


def _same_shape(kind: Kind) -> Callable[[Row], Built]:
    return lambda row: (kind(row.in_channels, *row.arguments), row.in_channels, row.stride)


def _wrapping(wrap: Callable[[nn.Module, int], nn.Module]) -> Callable[[Row], Built]:
    """The arguments are another block's name and then its own."""

    def build(row: Row) -> Built:
        name, *arguments = row.arguments
        block, channels, stride = look_up(BLOCKS, name)(replace(row, arguments=arguments))
        return wrap(block, channels), channels, stride

    return build


BLOCKS: dict[str, Callable[[Row], Built]] = {
    "Conv": _conv,
    "Bottleneck": _stage(_bottlenecks),
    "C3": _stage(C3),
    "C2f": _stage(C2f),
    "C3k2": _stage(C3k2),
    "C2PSA": _stage(C2PSA),
    "C2PSA_SAA": _stage(C2PSA_SAA),
    "SPPF": _sppf,
    "Upsample": lambda row: (nn.Upsample(scale_factor=2), row.in_channels, row.stride // 2),
    "Concat": lambda row: (Concat(), sum(row.channels), row.stride),
    "WeightedConcat": lambda row: (WeightedConcat(len(row.channels)), sum(row.channels), row.stride),
    "AlignedConcat": lambda row: (AlignedConcat(*row.channels, *row.arguments), sum(row.channels), row.stride),
    "AlignedSum": lambda row: (AlignedSum(*row.channels), row.channels[1], row.stride),
    "SAA": _same_shape(SAA),
    "WindowAttention": _same_shape(WindowAttention),
    "RoutingAttention": _same_shape(RoutingAttention),
    "CoordinateAttention": _same_shape(CoordinateAttention),
    "GCA": _same_shape(GCA),
    "MDSCM": _same_shape(MDSCM),
    "Residual": _wrapping(lambda block, _: Residual(block)),
    "FadeIn": _wrapping(FadeIn),
}
BEFORE_HEAD: dict[str, Callable[[Row], tuple[nn.Module, list[int]]]] = {
    "DyHead": lambda row: (
        DyHead(row.channels, row.out_channels, *row.arguments[1:]),
        [row.out_channels] * len(row.channels),
    ),
    "ResidualDyHead": lambda row: (ResidualDyHead(row.channels, row.out_channels, *row.arguments[1:]), row.channels),
}
"""Each gives its block and the channels of the levels that come out."""
HEADS: dict[str, Callable[..., Head]] = {"CellHead": CellHead, "SharedHead": SharedHead, "AnchorHead": AnchorHead}
