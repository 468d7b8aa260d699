"""The detection back end for NVIDIA cards, on torch alone."""

import threading
from collections.abc import Callable, Sequence
from functools import lru_cache

import torch
from torch import Tensor

from skysift.core.arrays import Floats, Pixels
from skysift.detection.backends.table import OUTPUTS, Layout
from skysift.models.card import Model
from skysift.networks.cell_head import CellHead, distances
from skysift.networks.weights import load_network

SHAPES_KEPT = 4
# Tiles take turns: one fills the card, and a recording fails if another thread uses the card meanwhile.
_CARD = threading.Lock()

Step = Callable[[Tensor], Sequence[Tensor]]


class CudaBackend:
    """Runs in float16. Launching a small network's kernels takes longer than running them, so they are recorded."""

    def __init__(self, model: Model, layout: Layout) -> None:
        if not torch.cuda.is_available():
            raise RuntimeError("this build of torch cannot use the graphics card or its driver")
        network = load_network(model).fuse()
        with _CARD:
            self._network = network.to("cuda", torch.float16).to(memory_format=torch.channels_last)
        self._steps = lru_cache(SHAPES_KEPT)(self._step_for)

    def run(self, pixels: Pixels, threshold: float, outputs: tuple[str, ...]) -> list[Floats]:
        head = self._network.head
        dense = type(head) is CellHead and outputs == OUTPUTS
        with _CARD, torch.inference_mode():
            results = self._steps(pixels.shape, dense)(torch.from_numpy(pixels))
            if dense:
                rows, best = results
                found = rows[best >= threshold].cpu().numpy()
                return [found[:, :4], found[:, 4:]]
            candidates = head.candidates(results, torch.tensor(threshold, device="cuda"))
            return [getattr(candidates, name).float().cpu().numpy() for name in outputs]

    def _step_for(self, shape: tuple[int, ...], dense: bool) -> Step:
        def step(pixels: Tensor) -> Sequence[Tensor]:
            levels = self._network(pixels[None].permute(0, 3, 1, 2).half() / 255)
            head = self._network.head
            return every_cell(head, levels) if dense and isinstance(head, CellHead) else levels

        return _recorded(step, torch.zeros(shape, dtype=torch.uint8, device="cuda"))


def every_cell(head: CellHead, levels: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """A row of box and class scores for every cell, and each row's best score. On a GPU that beats choosing cells."""
    bins, logits = head(levels)
    grids = []
    for x, stride in zip(levels, head.strides, strict=True):
        down, across = torch.meshgrid(*(torch.arange(n, device=x.device) + 0.5 for n in x.shape[2:]), indexing="ij")
        grids.append(torch.stack((across, down, torch.ones_like(down)), 2).flatten(0, 1) * stride)
    cells, scores = torch.cat(grids), logits[0].float().sigmoid()
    reach = distances(bins[0]) * cells[:, 2:]
    return torch.cat((cells[:, :2] - reach[:, :2], cells[:, :2] + reach[:, 2:], scores), 1), scores.amax(1)


def _recorded(step: Step, given: Tensor) -> Step:
    """`step` as one launch, for inputs like `given`. Each call overwrites the results of the last."""
    graph = torch.cuda.CUDAGraph()
    step(given)  # libraries set themselves up on the first call, which cannot be recorded
    with torch.cuda.graph(graph):
        results = step(given)

    def replay(pixels: Tensor) -> Sequence[Tensor]:
        given.copy_(pixels)
        graph.replay()
        return results

    return replay
