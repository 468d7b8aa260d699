"""How large a network is, and how much arithmetic it does."""

import copy

import torch
from torch.utils.flop_counter import FlopCounterMode

from skysift.networks.builder import Network

SIDE_PX = 640


def count_parameters(network: Network) -> int:
    return sum(parameter.numel() for parameter in network.parameters())


def count_gflops(network: Network) -> float:
    """In convolutions and matrix products, at 640 x 640 px, with the box branch run at every cell."""
    network = copy.deepcopy(network).cpu().float().eval()
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        network.head(network(torch.zeros(1, 3, SIDE_PX, SIDE_PX)))
    return round(counter.get_total_flops() / 1e9, 1)
