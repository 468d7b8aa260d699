"""Fitting anchor boxes to the sizes of the training boxes."""

import torch
from torch import Tensor

ROUNDS = 100
SMALL_SHARE_OF_CHIP = 0.01


def k_means(sizes_px: Tensor, count: int) -> Tensor:
    """Widths and heights, from small to large, of `count` clusters under the distance 1 - IoU."""
    sizes_px = _by_area(sizes_px.float().clamp(min=1))
    # Starting from evenly spread ranks needs no seed, and works with fewer boxes than anchors.
    anchors = sizes_px[((torch.arange(count) + 0.5) / count * len(sizes_px)).long()]
    for _ in range(ROUNDS):
        shared = torch.minimum(sizes_px[:, None], anchors).prod(2)
        nearest = (shared / (sizes_px.prod(1, keepdim=True) + anchors.prod(1) - shared)).argmax(1)
        moved = anchors.scatter_reduce(0, nearest[:, None].expand(-1, 2), sizes_px, "mean", include_self=False)
        if torch.equal(moved, anchors):
            break
        anchors = moved
    return _by_area(anchors)


def k_means_t(sizes_px: Tensor, count: int, chip_px: int) -> Tensor:
    """K-means, then stretched about one anchor until the narrowest is halved and the widest is doubled.

    The greater the share of small boxes, the larger the anchor that stays put. Aspect ratios are kept.
    """
    anchors = k_means(sizes_px, count)
    small_share = (sizes_px.prod(1) < SMALL_SHARE_OF_CHIP * chip_px**2).float().mean().item()
    widths = anchors[:, 0]
    pivot = widths[max(round(count * small_share), 1) - 1]
    end = torch.where(widths < pivot, widths.min(), widths.max())
    stretched_end = torch.where(widths < pivot, end / 2, end * 2)
    stretched = torch.where(widths == pivot, pivot, pivot + (widths - pivot) / (end - pivot) * (stretched_end - pivot))
    return _by_area(anchors * (stretched / widths)[:, None])


def _by_area(sizes_px: Tensor) -> Tensor:
    return sizes_px[sizes_px.prod(1).argsort(stable=True)]
