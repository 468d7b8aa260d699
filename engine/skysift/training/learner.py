"""A network with its optimisers and its running average: one step at a time."""

import copy
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from skysift.networks.blocks.saa import SAA
from skysift.networks.builder import Network
from skysift.networks.cell_head import CellHead
from skysift.training.feed import Batch
from skysift.training.folding import fix_statistics
from skysift.training.hardware import Hardware
from skysift.training.optimisers import Optimisers
from skysift.training.recipe import Recipe
from skysift.training.targets import Criterion, Targets

MAX_GRADIENT_NORM = 10.0
SGD_LOSS_GAIN = 64
"""SGD's published rates are for a loss that is summed over a nominal batch of this many images."""
STEPS_BEFORE_CAPTURE, SLOWEST_AVERAGING = 3, 1e-3


class Objective(nn.Module):
    """Network and criterion as one module, which is what DistributedDataParallel and the compiler work on."""

    def __init__(self, network: Network, criterion: Criterion, gate_penalty: float, hardware: Hardware) -> None:
        super().__init__()
        self.network, self._criterion, self._gate_penalty, self._hardware = network, criterion, gate_penalty, hardware
        self._gates: list[Tensor] = []
        for block in network.modules():
            if gate_penalty and isinstance(block, SAA):
                block.spatial_gate.register_forward_hook(lambda _gate, _inputs, output: self._gates.append(output))

    def forward(self, images: Tensor, targets: Targets) -> dict[str, Tensor]:
        self._gates.clear()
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
        self.network = network.to(hardware.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        self.average = copy.deepcopy(network).eval().requires_grad_(False)
        inherited = {weight for name, weight in network.named_parameters() if name in network.inherited}
        layers = network.model[: network.architecture.backbone_layers]
        self._backbone = {weight for weight in layers.parameters() if weight in inherited}
        if isinstance(network.head, CellHead) and set(network.head.cv2.parameters()) <= inherited:
            network.head.cv2.eval()  # with fixed statistics, the box branch need only run near objects
        self._optimisers = Optimisers(network, self._backbone, recipe, hardware)
        self._live, self._mean = ([*filter(torch.is_floating_point, n.state_dict().values())] for n in self._networks)
        self._averaging = torch.ones((), device=hardware.device)
        self._own_objective = Objective(network, criterion, recipe.gate_penalty, hardware)
        self._objective: nn.Module = self._own_objective
        if hardware.processes > 1:
            self._objective = DistributedDataParallel(
                self._objective, broadcast_buffers=False, find_unused_parameters=True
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
        self._averaging.fill_(max(1 / (1 + step * self._recipe.averaging), SLOWEST_AVERAGING))
        if self._hardware.device.type == "cpu" and self._hardware.processes == 1:
            for weight in self._backbone:  # elsewhere a rate of zero does it, since the graph must not change
                weight.requires_grad_(not backbone_frozen)
        if not self._settled and step >= (self._recipe.fixed_statistics_from_step or 0):
            self._settle()
        if not self._may_capture:
            return self._learn(batches)
        self._steps_taken += 1
        if self._steps_taken == STEPS_BEFORE_CAPTURE:
            self._replay = self._capture(batches)
        return self._replay(batches) if self._replay else self._learn(batches)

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
            fix_statistics(self.network)
        if self._hardware.compiled:
            self._own_objective.compile(dynamic=False)

    def _learn(self, batches: Sequence[Batch]) -> dict[str, Tensor]:
        self.network.zero_grad()
        means: dict[str, Tensor] = {}
        gain = SGD_LOSS_GAIN if self._recipe.optimiser == "sgd" else 1
        for batch in batches:
            shared = self._objective if isinstance(self._objective, DistributedDataParallel) else None
            with shared.no_sync() if shared and batch is not batches[-1] else nullcontext():
                losses = self._objective(*batch)
                (torch.stack(list(losses.values())).sum() * gain / len(batches)).backward()
            for name, loss in losses.items():
                means[name] = loss.detach() / len(batches) + means.get(name, 0)
        with torch.no_grad():
            norm = nn.utils.clip_grad_norm_(self.network.parameters(), MAX_GRADIENT_NORM, foreach=True)
            self._optimisers.step()
            changes = torch._foreach_sub(self._live, self._mean)
            torch._foreach_mul_(changes, self._averaging)
            torch._foreach_add_(self._mean, changes)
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
