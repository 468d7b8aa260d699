"""Threads that each take part of a step, on their own share of a CPU's cores.

A small network's step is thousands of short operations. Dividing each among all the cores leaves them waiting for one
another, and for far longer whenever another program has taken one of them.
"""

import copy
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait

from torch import nn

from skysift.networks.builder import Network


class Lanes:
    """The calling thread is the first of them."""

    def __init__(self, count: int = 1) -> None:
        self._others, self._pool = range(count - 1), ThreadPoolExecutor(count)

    def map[Item, Outcome](self, work: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
        """In the items' order. Nothing is still at work when this returns or raises."""
        left, outcomes = enumerate(items), {}

        def drain() -> None:
            for number, item in left:
                outcomes[number] = work(item)

        others = [self._pool.submit(drain) for _ in self._others]
        try:
            drain()
        finally:
            wait(others)
        for other in others:
            other.result()
        return [outcomes[number] for number in range(len(items))]


def twin_of(network: Network) -> Network:
    """For another lane: it shares every weight and statistic, and leaves the statistics to the original to update."""
    twin = copy.deepcopy(network, {id(value): value for value in (*network.parameters(), *network.buffers())})
    for module in twin.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.track_running_stats = False
    return twin
