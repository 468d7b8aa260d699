"""CellHead's box branch at chosen cells of a batch, with gradients. It is 40% of the arithmetic when run everywhere."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from skysift.networks.cell_head import CellHead


def runs_sparsely(head: Any) -> bool:
    """Only with fixed BatchNorm statistics is the result that of the dense branch."""
    return type(head).forward is CellHead.forward and hasattr(head.cv2[0][0], "folded")


def box_bins_at(head: CellHead, levels: Sequence[Tensor], wanted: Tensor) -> tuple[Tensor, Tensor]:
    """Rows of box bins for the `wanted` cells (chips x cells), and each cell's row. Other cells get row 0."""
    found, slots, first_row = [], [], 1
    for x, branch, here in zip(levels, head.cv2, wanted.split([x[0, 0].numel() for x in levels], 1), strict=True):
        found.append(_branch_at(x, branch, here.reshape(len(x), *x.shape[2:])))
        slots.append((here.flatten().cumsum(0).view_as(here) + first_row - 1) * here)
        first_row += len(found[-1])
    return F.pad(torch.cat(found), (0, 0, 1, 0)), torch.cat(slots, 1)


def _branch_at(x: Tensor, branch: Any, wanted: Tensor) -> Tensor:
    first, second, last = branch
    needed = _around(wanted)
    rows = x.permute(0, 2, 3, 1).flatten(0, 2).index_select(0, (used := _around(needed)).flatten().nonzero()[:, 0])
    hidden = _convolve(_convolve(rows, used, needed, first), needed, wanted, second)
    return F.linear(hidden, last.weight.flatten(1), last.bias)[: int(wanted.sum())]


def _around(cells: Tensor) -> Tensor:
    return F.max_pool2d(cells.float(), 3, 1, 1) > 0


def _convolve(rows: Tensor, held: Tensor, wanted: Tensor, layer: Any) -> Tensor:
    """A 3x3 Conv block at the `wanted` cells, from one row for each cell that is `held`. Spare rows may follow."""
    slots = F.pad(held.flatten().cumsum(0).view_as(held) * held, (1, 1, 1, 1))
    taps = slots.unfold(1, 3, 1).unfold(2, 3, 1)[wanted].flatten(1)
    # oneDNN compiles a kernel for each shape that it meets, so the rows are rounded up to a few sizes.
    taps = F.pad(taps, (0, 0, 0, -len(taps) % max(32, 2 ** (len(taps).bit_length() - 2))))
    patches = F.pad(rows, (0, 0, 1, 0)).index_select(0, taps.flatten()).view(len(taps), 9 * rows.shape[1])
    weight, bias = layer.folded
    return F.silu(F.linear(patches, weight.permute(0, 2, 3, 1).flatten(1), bias))
