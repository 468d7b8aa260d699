"""Building a network from its architecture."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

import torch
from torch import Tensor, nn
from ultralytics.nn.modules import Conv
from ultralytics.utils.torch_utils import fuse_conv_and_bn

from skysift.core.errors import InputError
from skysift.models.architecture import Architecture
from skysift.networks.head import Head
from skysift.networks.vocabulary import BEFORE_HEAD, BLOCKS, HEADS, Row, look_up

STRIDES = (1, 2, 4, 8, 16, 32)
IMAGE = -1


class Network(nn.Module):
    """Calling it on RGB in 0..1, with sides a multiple of 32, gives the feature maps that its head takes."""

    def __init__(self, architecture: Architecture, classes: int) -> None:
        super().__init__()
        self.architecture = architecture
        self.model, self.after, self.before_head = nn.ModuleList(), nn.ModuleDict(), nn.Sequential()
        self.inputs: list[list[int]] = []
        self.inherited: frozenset[str] = frozenset()  # the keys of the state dict that came from a parent
        self._channels, self._strides = {IMAGE: 3}, {IMAGE: 1}
        for index, (inputs, repeats, name, arguments) in enumerate(architecture.layers):
            with self._blaming(index):
                sources = [i + index if i < 0 else i for i in ([inputs] if isinstance(inputs, int) else inputs)]
                if not sources or not self._channels.keys() >= set(sources):
                    raise ValueError(f"its inputs must be earlier layers, not {inputs}")
                self.inputs.append(sources)
                if index < len(architecture.layers) - 1:
                    self._add_layer(index, name, self._row(sources, arguments, repeats))
                else:
                    self._add_head(classes, name, self._row(sources, arguments))
        for module in self.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.eps = 1e-3  # Ultralytics' value, which trained weights depend on

    @property
    def head(self) -> Head:
        return cast(Head, self.model[-1])

    def forward(self, images: Tensor) -> list[Tensor]:
        outputs = {IMAGE: images}
        for index in range(len(self.model) - 1):
            outputs[index] = self._run_layer(index, outputs)
        return self.before_head([outputs[i] for i in self.inputs[-1]])

    def fuse(self) -> Network:
        """Fold each BatchNorm into its convolution, in place, for inference."""
        for module in list(self.eval().modules()):
            if isinstance(module, Conv) and isinstance(module.bn, nn.BatchNorm2d):
                module.conv, module.bn = fuse_conv_and_bn(module.conv, module.bn), nn.Identity()
        return self

    @torch.no_grad()
    def try_out(self) -> None:
        """Run a blank image through, so that layers which do not fit together are named before any training."""
        training, side = self.training, 2 * max(STRIDES)
        self.eval()
        outputs = {IMAGE: torch.zeros(1, 3, side, side)}
        for index in range(len(self.model) - 1):
            with self._blaming(index):
                outputs[index] = self._run_layer(index, outputs)
                if outputs[index].shape[3] * self._strides[index] != side:
                    raise ValueError("its kernel and padding change the size of the map")
        with self._blaming(len(self.model) - 1):
            self.head(self.before_head([outputs[i] for i in self.inputs[-1]]))
        self.train(training)

    def _run_layer(self, index: int, outputs: dict[int, Tensor]) -> Tensor:
        inputs = [outputs[i] for i in self.inputs[index]]
        x = self.model[index](inputs[0] if len(inputs) == 1 else inputs)
        return self.after[str(index)](x) if str(index) in self.after else x

    def _row(self, sources: list[int], arguments: list[object], repeats: int = 1) -> Row:
        channels, strides = [self._channels[i] for i in sources], [self._strides[i] for i in sources]
        repeats = max(round(repeats * self.architecture.depth), 1)
        return Row(channels, strides, repeats, arguments, self.architecture.width)

    def _add_layer(self, index: int, name: str, row: Row) -> None:
        self.model.append(self._block(index, name, row))
        if additions := self.architecture.after.get(index):
            blocks = [self._block(index, name, self._row([index], arguments)) for name, arguments in additions]
            self.after[str(index)] = nn.Sequential(*blocks)

    def _block(self, index: int, name: str, row: Row) -> nn.Module:
        block, self._channels[index], self._strides[index] = look_up(BLOCKS, name)(row)
        if self._strides[index] not in STRIDES:
            raise ValueError(f"its stride would be {self._strides[index]}, and must be one of {STRIDES}")
        return block

    def _add_head(self, classes: int, name: str, row: Row) -> None:
        if row.strides != sorted(set(row.strides)):
            raise ValueError(f"its levels must run from fine to coarse, but their strides are {row.strides}")
        channels = row.channels
        for addition, arguments in self.architecture.before_head:
            block, channels = look_up(BEFORE_HEAD, addition)(Row(channels, row.strides, 1, arguments, row.width))
            self.before_head.append(block)
        self.model.append(look_up(HEADS, name)(classes, channels, row.strides, *row.arguments))

    @contextmanager
    def _blaming(self, index: int) -> Iterator[None]:
        # A user's arguments go straight to torch's and Ultralytics' constructors, which fail in all these ways.
        try:
            yield
        except (ArithmeticError, AssertionError, LookupError, RuntimeError, TypeError, ValueError) as error:
            block = self.architecture.layers[index][2]
            raise InputError(f"Architecture {self.architecture.name}, layer {index} ({block}): {error}") from error
