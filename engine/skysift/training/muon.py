"""Muon for convolutions. torch's takes only matrices, one at a time, and always in bf16, which most CPUs emulate."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor

from skysift.training.lanes import Lanes

NEWTON_SCHULZ, ITERATIONS = (3.4445, -4.775, 2.0315), 3


def suits_muon(weight: Tensor) -> bool:
    """Dense layers. The first layer, depthwise ones and thin outputs have too few rows or columns to gain."""
    return weight.ndim in (2, 4) and weight.shape[1] > 3 and weight.shape[0] >= 16


class Muon(torch.optim.Optimizer):
    """Nesterov momentum, made orthogonal and scaled to the size of an AdamW step."""

    def __init__(
        self, groups: list[dict[str, Any]], momentum: float, weight_decay: float, dtype: torch.dtype, lanes: Lanes
    ) -> None:
        super().__init__(groups, {})
        self._momentum, self._weight_decay, self._dtype, self._lanes = momentum, weight_decay, dtype, lanes
        for group in groups:
            self.state.update({weight: {"momentum": torch.zeros_like(weight)} for weight in group["params"]})

    def step(self) -> None:  # type: ignore[override]
        alike = defaultdict(list)
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None:
                    alike[weight.shape, group["lr"]].append(weight)
        self._lanes.map(lambda key: self._update(alike[key], key[1]), list(alike))

    @torch.no_grad()
    def _update(self, weights: list[Any], rate: Tensor) -> None:
        gradients, momenta = [w.grad for w in weights], [self.state[w]["momentum"] for w in weights]
        torch._foreach_lerp_(momenta, gradients, 1 - self._momentum)
        torch._foreach_lerp_(gradients, momenta, self._momentum)
        # Channels last, which is how the weights lie in memory.
        stacked = torch.stack([gradient.movedim(1, -1) for gradient in gradients])
        update = _orthogonal(stacked.flatten(2).to(self._dtype))
        update = update.float() * (rate * (0.2 * max(update.shape[1:]) ** 0.5))
        if self._weight_decay:
            torch._foreach_mul_(weights, 1 - rate * self._weight_decay)
        torch._foreach_sub_(weights, list(update.reshape(stacked.shape).movedim(-1, 2)))


def _orthogonal(matrices: Tensor) -> Tensor:
    tall, (a, b, c) = matrices.shape[1] > matrices.shape[2], NEWTON_SCHULZ
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    x = x.mT if tall else x
    for _ in range(ITERATIONS):
        square = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(square, square, square, beta=b, alpha=c), x, beta=a)
    return x.mT if tall else x
