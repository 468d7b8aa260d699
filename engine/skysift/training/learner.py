"""A network with its optimisers and its running average: one step at a time."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from itertools import batched
from typing import cast

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from skysift.networks.blocks.saa import SAA
from skysift.networks.builder import Network
from skysift.networks.cell_head import CellHead
from skysift.training.feed import Batch
from skysift.training.folding import Folding
from skysift.training.hardware import Hardware
from skysift.training.lanes import Lanes, twin_of
from skysift.training.optimisers import Optimisers
from skysift.training.recipe import Recipe
from skysift.training.targets import Criterion, Targets

MAX_GRADIENT_NORM, LEFT_OF_OLD_STATISTICS = 10.0, 0.25
SGD_LOSS_GAIN = 64
"""SGD's published rates are for a loss that is summed over a nominal batch of this many images."""
STEPS_BEFORE_CAPTURE, SLOWEST_AVERAGING = 3, 1e-3


def _inherited(network: Network) -> set[nn.Parameter]:
    return {weight for name, weight in network.named_parameters() if name in network.inherited}


class Objective(nn.Module):
    """Network and criterion as one module, which is what DistributedDataParallel and the compiler work on."""

    def __init__(self, network: Network, criterion: Criterion, gate_penalty: float, hardware: Hardware) -> None:
        super().__init__()
        self.network, self._criterion, self._gate_penalty, self._hardware = network, criterion, gate_penalty, hardware
        self.folding = Folding(network)
        if isinstance(network.head, CellHead) and set(network.head.cv2.parameters()) <= _inherited(network):
            self.folding.fix(network.head.cv2)  # with fixed statistics, the box branch need only run near objects
        self._gates: list[Tensor] = []
        for block in network.modules():
            if gate_penalty and isinstance(block, SAA):
                block.spatial_gate.register_forward_hook(lambda _gate, _inputs, output: self._gates.append(output))

    def forward(self, images: Tensor, targets: Targets) -> dict[str, Tensor]:
        self._gates.clear()
        self.folding.fold()
        with self._hardware.autocast():
            losses = self._criterion(self.network, self.network(images), targets)
        if self._gates:
            variances = [gate.float().sigmoid().var((2, 3)).mean() for gate in self._gates]
            losses["gate"] = self._gate_penalty * torch.stack(variances).mean()
            self._gates.clear()
        return losses


class Learner:
    def __init__(self, network: Network, criterion: Criterion, recipe: Recipe, hardware: Hardware) -> None:
        self._recipe, self._hardware = recipe, hardware
        self._gain = SGD_LOSS_GAIN if recipe.optimiser == "sgd" else 1
        self.network = network.to(hardware.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        self.average = copy.deepcopy(network).eval().requires_grad_(False)
        layers = network.model[: network.architecture.backbone_layers]
        self._backbone = _inherited(network).intersection(layers.parameters())
        for name, norm in network.named_modules():
            if (steps := recipe.fixed_statistics_from_step) and f"{name}.running_mean" in network.inherited:
                cast(nn.BatchNorm2d, norm).momentum = 1 - LEFT_OF_OLD_STATISTICS ** (1 / steps)
        self._lanes, self._weights = Lanes(hardware.lanes), list(network.parameters())
        self._optimisers = Optimisers(network, self._backbone, recipe, hardware, self._lanes)
        self._live, self._mean = ([*filter(torch.is_floating_point, n.state_dict().values())] for n in self._networks)
        twins = [twin_of(network) for _ in range(hardware.lanes - 1)]
        self._objectives = [Objective(each, criterion, recipe.gate_penalty, hardware) for each in (network, *twins)]
        self._shared = None
        if hardware.processes > 1:
            self._shared = DistributedDataParallel(
                self._objectives[0], broadcast_buffers=False, find_unused_parameters=True
            )
        self._may_capture = hardware.device.type == "cuda" and criterion.static and hardware.processes == 1
        self._replay: Callable[[Sequence[Batch]], dict[str, Tensor]] | None = None
        self._steps_taken = 0
        self._settled = False

    @property
    def _networks(self) -> tuple[Network, Network]:
        return self.network, self.average

    def step(self, batches: Sequence[Batch], step: int, rate: float, *, backbone_frozen: bool) -> dict[str, Tensor]:
        """Learn from the batches together. On a GPU this returns before the losses are ready."""
        self._optimisers.set_rate(rate, backbone_frozen=backbone_frozen)
        if self._hardware.device.type == "cpu" and self._hardware.processes == 1:
            for weight in self._backbone:  # elsewhere a rate of zero does it, since the graph must not change
                weight.requires_grad_(not backbone_frozen)
        if not self._settled and step >= (self._recipe.fixed_statistics_from_step or 0):
            self._settle()
        self._steps_taken += 1
        if self._may_capture and self._steps_taken == STEPS_BEFORE_CAPTURE:
            self._replay = self._capture(batches)
        losses = self._replay(batches) if self._replay else self._learn(batches)
        torch._foreach_lerp_(self._mean, self._live, max(1 / (1 + step * self._recipe.averaging), SLOWEST_AVERAGING))
        return losses

    @torch.no_grad()
    def renew_statistics(self, batches: Iterable[Batch]) -> None:
        """Measure the average's new BatchNorms afresh. Stale statistics can give sure boxes of nothing."""
        norms = [
            module
            for name, module in self.average.named_modules()
            if isinstance(module, nn.BatchNorm2d) and f"{name}.running_var" not in self.network.inherited
        ]
        for norm in norms:
            norm.reset_running_stats()
            norm.train().momentum = None
        for batch in batches if norms else ():
            with self._hardware.autocast():
                self.average.head(self.average(batch.images))
        self.average.eval()

    def forget_graph(self) -> None:
        """Free what depends on the size of a batch."""
        self._replay, self._steps_taken = None, 0
        self.network.zero_grad()

    def state(self) -> dict[str, Tensor]:
        """Everything that changes, by reference."""
        parts = self.network.state_dict(), self.average.state_dict(), self._optimisers.state()
        return {f"{number}.{name}": value for number, part in enumerate(parts) for name, value in part.items()}

    def restore(self, state: Mapping[str, Tensor]) -> None:
        for name, value in self.state().items():
            value.copy_(state[name])

    def _settle(self) -> None:
        """Give the network the form that it keeps from here on, which is then worth compiling."""
        self._settled = True
        self.forget_graph()
        if self._recipe.fixed_statistics_from_step is not None:
            if self._hardware.processes > 1:
                for statistic in self.network.buffers():
                    dist.broadcast(statistic, 0)
            for objective in self._objectives:
                objective.folding.fix(objective.network)
        if self._hardware.compiled:
            self._objectives[0].compile(dynamic=False)

    def _learn(self, batches: Sequence[Batch]) -> dict[str, Tensor]:
        for weight in self._weights:
            weight.grad = None
        weights, lanes = [weight for weight in self._weights if weight.requires_grad], self._hardware.lanes
        # Each loss is a mean over objects, so this is near what one batch of all the chips would give.
        objects = torch.stack([(batch.targets.classes >= 0).sum() + 1 for batch in batches])
        shares, means = objects / objects.sum(), dict[str, Tensor]()

        def backward(number: int) -> tuple[dict[str, Tensor], Sequence[Tensor]]:
            shared, lane = self._shared, number % lanes
            with shared.no_sync() if shared and number < len(batches) - 1 else nullcontext():
                losses = (shared or self._objectives[lane])(*batches[number])
                total = torch.stack(list(losses.values())).sum() * shares[number] * self._gain
                if lane:  # added afterwards, since a run repeats only if its sums keep their order
                    return losses, torch.autograd.grad(total, weights, allow_unused=True)
                total.backward()
                return losses, ()

        for numbers in batched(range(len(batches)), lanes, strict=False):
            for number, (losses, gradients) in zip(numbers, self._lanes.map(backward, numbers), strict=True):
                for weight, gradient in zip(weights, gradients, strict=False):
                    if gradient is not None:
                        weight.grad = gradient if weight.grad is None else weight.grad.add_(gradient)
                for name, loss in losses.items():
                    means[name] = loss.detach() * shares[number] + means.get(name, 0)
        norm = nn.utils.clip_grad_norm_(weights, MAX_GRADIENT_NORM, foreach=True)
        self._optimisers.step()
        # A gradient that is not finite must show at once, though the loss that it came from is.
        return {name: loss + 0 * norm for name, loss in means.items()}

    def _capture(self, batches: Sequence[Batch]) -> Callable[[Sequence[Batch]], dict[str, Tensor]]:
        """A small network's step is thousands of short kernels; a CUDA graph launches them as one."""
        held = [Batch(batch.images.clone(), Targets(*(value.clone() for value in batch.targets))) for batch in batches]
        graph = torch.cuda.CUDAGraph()
        self.network.zero_grad()
        with torch.cuda.graph(graph, stream=torch.cuda.current_stream(), capture_error_mode="thread_local"):
            losses = self._learn(held)

        def replay(batches: Sequence[Batch]) -> dict[str, Tensor]:
            for place, batch in zip(held, batches, strict=True):
                for old, new in zip((place.images, *place.targets), (batch.images, *batch.targets), strict=True):
                    old.copy_(new)
            graph.replay()
            return losses

        return replay
