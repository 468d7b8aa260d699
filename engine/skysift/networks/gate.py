"""Looking at SAA's spatial gate."""

from collections.abc import Callable

import torch
from torch import Tensor

from skysift.core.arrays import Floats, Pixels
from skysift.models.card import Model
from skysift.networks.blocks.saa import SAA
from skysift.networks.weights import load_network


def gate_reader(model: Model) -> Callable[[Pixels], Floats] | None:
    """What gives the last SAA block's gate, before its sigmoid, for padded pixels. None for a network without one."""
    network, gates = load_network(model), list[Tensor]()
    blocks = [module for module in network.modules() if isinstance(module, SAA)]
    if not blocks:
        return None
    blocks[-1].spatial_gate.register_forward_hook(lambda _module, _inputs, logits: gates.append(logits))

    @torch.no_grad()
    def read(pixels: Pixels) -> Floats:
        network(torch.tensor(pixels).permute(2, 0, 1)[None] / 255)
        return gates.pop()[0, 0].numpy()

    return read
