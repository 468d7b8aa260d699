"""Losses on scores, element by element."""

from torch import Tensor

from skysift.training.task_aligned import cross_entropy


def hard_sample_loss(logits: Tensor, wanted: Tensor) -> Tensor:
    """Cross-entropy times (1 - p) / (1 + p), where p is the probability given to the true answer.

    Where the wanted score lies between 0 and 1, p is one less the distance from it.
    """
    p = 1 - (logits.sigmoid() - wanted).abs()
    return cross_entropy(logits, wanted) * (1 - p) / (1 + p)
