"""The recipe's optimisers, and their rates over a run."""

import math
from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

from skysift.networks.builder import Network
from skysift.training.hardware import Hardware
from skysift.training.lanes import Lanes
from skysift.training.muon import Muon, suits_muon
from skysift.training.recipe import Recipe

FINAL_RATE, LINEAR_DECAY_SHARE = 0.01, 0.7


def rate_at(recipe: Recipe, position: float) -> float:
    """The learning rate at a share of the schedule."""
    if recipe.decay == "cosine":
        height = (1 + math.cos(math.pi * position)) / 2
    else:
        height = min(1, (1 - position) / LINEAR_DECAY_SHARE)
    warmth = min(1, 0.1 + position / recipe.warm_up) if recipe.warm_up else 1
    return recipe.rate * warmth * (FINAL_RATE + (1 - FINAL_RATE) * height)


class Optimisers:
    """Their rates and state are tensors that are only ever changed in place, as a CUDA graph needs."""

    def __init__(
        self, network: Network, backbone: set[nn.Parameter], recipe: Recipe, hardware: Hardware, lanes: Lanes
    ) -> None:
        class_rows = {weight for layer in network.head.class_layers() for weight in layer.parameters()}
        members: dict[tuple[bool, bool, float, bool], list[Tensor]] = defaultdict(list)
        weights = [weight for weight in network.parameters() if weight.requires_grad]
        for weight in weights:
            dense = suits_muon(weight) and weight not in class_rows
            gain = recipe.class_rate_gain if weight in class_rows else 1 if dense else recipe.vector_rate_gain
            members[dense and recipe.optimiser == "muon", weight.ndim > 1, gain, weight in backbone].append(weight)
        on_cuda = hardware.device.type == "cuda"
        for_muon: list[dict[str, Any]] = []
        others: list[dict[str, Any]] = []
        for (by_muon, decays, gain, in_backbone), params in members.items():
            rate = torch.zeros((), device=hardware.device if on_cuda else "cpu")
            group = {"params": params, "lr": rate, "weight_decay": recipe.weight_decay * decays}
            (for_muon if by_muon else others).append(group | {"gain": gain, "in_backbone": in_backbone})
        self._all: list[torch.optim.Optimizer] = [
            torch.optim.SGD(others, momentum=recipe.momentum, nesterov=True, fused=True)
            if recipe.optimiser == "sgd"
            else torch.optim.AdamW(others, betas=(0.9, 0.98), fused=True, capturable=on_cuda)
        ]
        if for_muon:
            dtype = torch.bfloat16 if hardware.bf16 else torch.float32
            self._all.append(Muon(for_muon, recipe.momentum, recipe.weight_decay, dtype, lanes))
        # A step at a rate of zero makes the state, so that a checkpoint can be copied into it.
        for weight in weights:
            weight.grad = torch.zeros_like(weight)
        self.step()
        network.zero_grad()
        for value in self.state().values():
            value.zero_()

    def set_rate(self, rate: float, *, backbone_frozen: bool) -> None:
        for optimiser in self._all:
            for group in optimiser.param_groups:
                group["lr"].fill_(0 if backbone_frozen and group["in_backbone"] else rate * group["gain"])

    def step(self) -> None:
        for optimiser in self._all:
            optimiser.step()

    def state(self) -> dict[str, Tensor]:
        return {
            f"{number}.{weight}.{name}": value
            for number, optimiser in enumerate(self._all)
            for weight, state in optimiser.state_dict()["state"].items()
            for name, value in state.items()
        }
