"""YOLO11's losses under task-aligned assignment, without its boxes x anchors tensors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, cast

import torch
import torch.nn.functional as F
from torch import Tensor
from ultralytics.utils.metrics import bbox_iou

from skysift.networks.builder import Network
from skysift.networks.cell_head import BINS, CellHead, distances
from skysift.training.sparse_boxes import box_bins_at, runs_sparsely
from skysift.training.targets import Criterion, Targets

WINDOW = 5
OverlapLoss = Callable[[Tensor, Tensor], Tensor]
"""Predicted and true corners (... x 4, which broadcast) to a loss for each pair (...)."""


def ciou_loss(predicted: Tensor, true: Tensor) -> Tensor:
    return 1 - bbox_iou(predicted, true, xywh=False, CIoU=True)[..., 0]


def cross_entropy(logits: Tensor, wanted: Tensor) -> Tensor:
    return F.softplus(logits) - wanted * logits


class Cells(NamedTuple):
    """The cells that each box may be given to, as chips x slots x cells."""

    numbers: Tensor
    """Counted through every level, finest first."""
    centres: Tensor
    """With a last axis of x and y, in pixels."""
    strides: Tensor
    """With a last axis of one."""


@dataclass(frozen=True)
class Assignment:
    """Which cells learn a box. In its methods, `boxes` is chips x slots x 1 x 4."""

    top: int = 10
    score_power: float = 0.5
    overlap_power: float = 6.0

    def eligible(self, cells: Cells, boxes: Tensor) -> Tensor:
        """Cells centred in the box, which counts as at least two of the finest cells wide."""
        reach = (boxes[..., 2:] - boxes[..., :2]).maximum(2 * cells.strides[..., :1, :]) / 2
        return ((cells.centres - (boxes[..., :2] + boxes[..., 2:]) / 2).abs() < reach).all(-1)

    def alignment(self, cells: Cells, boxes: Tensor, scores: Tensor, overlaps: Tensor) -> Tensor:
        """How well each cell suits its box; the best `top` learn it, in proportion."""
        return scores**self.score_power * overlaps**self.overlap_power


@dataclass(frozen=True)
class TaskAligned(Criterion):
    """For any head that, like CellHead, gives box bins and class logits."""

    overlap_loss: OverlapLoss = ciou_loss
    class_loss: Callable[[Tensor, Tensor], Tensor] = cross_entropy
    """Logits and the scores wanted of them to a loss for each."""
    assignment: Assignment = field(default_factory=Assignment)
    box_gain: float = 7.5
    class_gain: float = 0.8
    dfl_gain: float = 1.5
    class_weighting: float = 0.0
    static = True

    def __call__(self, network: Network, levels: Sequence[Tensor], targets: Targets) -> dict[str, Tensor]:
        head, boxes = cast(CellHead, network.head), targets.boxes[:, :, None]
        cells, on_map = _cells_around(targets.boxes, levels, head.strides)
        eligible = self.assignment.eligible(cells, boxes) & on_map & (targets.classes >= 0)[..., None]
        # A cell that cannot reach across half of the box would never win it, unless no coarser level exists.
        reaches = (boxes[..., 2:] - boxes[..., :2]).amax(-1) < 2 * BINS * cells.strides[..., 0]
        eligible &= reaches | (cells.strides[..., 0] == max(head.strides))
        bins, rows, logits = _predict(head, levels, cells.numbers, eligible)
        with torch.autocast(boxes.device.type, enabled=False):
            logits, classes = logits.float(), targets.classes.clamp(min=0)[..., None]
            with torch.no_grad():
                scores = at(logits.flatten(1), cells.numbers * head.classes + classes).sigmoid()
                predicted = _corners(cells, distances(bins)[rows])
                best, weights = self._assign(cells, boxes, eligible, scores, predicted, logits.shape[1])
                cells = Cells(*(_pick(column, best) for column in cells))
                # Cells that won nothing are given a harmless box, because an empty one has no finite gradient.
                boxes = torch.where(weights[..., None] > 0, boxes, _corners(cells, torch.ones_like(boxes)))
            chosen = bins.index_select(0, _pick(rows, best).flatten()).float().view(*best.shape, 4, BINS)
            overlap = self.overlap_loss(_corners(cells, distances(chosen).view(*best.shape, 4)), boxes)
            known = torch.cat([targets.known_at(level) for level in levels], 1).flatten(1)
            counts = targets.class_weights[classes] * weights
            places = cells.numbers * head.classes + classes
            class_loss = self._class_loss(logits.flatten(1), known, places, weights, targets.class_weights[classes])
            total = counts.sum().clamp(min=1)
            return {
                "box": self.box_gain * (overlap * counts).sum() / total,
                "class": self.class_gain * class_loss / total,
                "dfl": self.dfl_gain * (_distribution_loss(chosen, cells, boxes) * counts).sum() / total,
            }

    def _class_loss(self, logits: Tensor, known: Tensor, places: Tensor, wanted: Tensor, weights: Tensor) -> Tensor:
        """The loss against zero wherever a class is known, corrected at the places that should give `wanted`."""
        there, zero = at(logits, places), logits.new_zeros(())
        correction = weights * self.class_loss(there, wanted) - at(known, places) * self.class_loss(there, zero)
        return (self.class_loss(logits, zero) * known).sum() + (correction * (wanted > 0)).sum()

    def _assign(
        self, cells: Cells, boxes: Tensor, eligible: Tensor, scores: Tensor, predicted: Tensor, cell_count: int
    ) -> tuple[Tensor, Tensor]:
        """Each box's best cells, and the score that each should give; 0 where another box has the better claim."""
        overlaps = (1 - ciou_loss(predicted, boxes)).nan_to_num().clamp(min=1e-2) * eligible
        alignment, best = (self.assignment.alignment(cells, boxes, scores, overlaps) * eligible).topk(
            self.assignment.top
        )
        index, overlaps = _pick(cells.numbers, best), _pick(overlaps, best)
        claims = overlaps.new_zeros(len(index), cell_count)
        claims = claims.scatter_reduce(1, index.flatten(1), overlaps.flatten(1), "amax")
        won = (overlaps > 0) & (overlaps >= at(claims, index))
        alignment = alignment * won
        return best, alignment / (alignment.amax(-1, keepdim=True) + 1e-24) * (overlaps * won).amax(-1, keepdim=True)


def _cells_around(boxes: Tensor, levels: Sequence[Tensor], strides: Sequence[int]) -> tuple[Cells, Tensor]:
    """The window of cells round each box's centre on every level, and which of them lie on the map."""
    centres, taps = (boxes[..., None, :2] + boxes[..., None, 2:]) / 2, torch.arange(WINDOW**2, device=boxes.device)
    window = torch.stack((taps % WINDOW, taps // WINDOW), 1) - WINDOW // 2
    parts, first = [], 0
    for level, stride in zip(levels, strides, strict=True):
        height, width = level.shape[2:]
        places = (centres / stride).long() + window
        x, y = places[..., 0].clamp(0, width - 1), places[..., 1].clamp(0, height - 1)
        on_map = (x == places[..., 0]) & (y == places[..., 1])
        parts.append((first + y * width + x, (places + 0.5) * stride, boxes.new_full((*x.shape, 1), stride), on_map))
        first += height * width
    *columns, on_map = (torch.cat(column, 2) for column in zip(*parts, strict=True))
    return Cells(*columns), on_map


def _predict(head: CellHead, levels: Sequence[Tensor], index: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Rows of box bins, the row for each cell of `index` that is wanted, and class logits at every cell."""
    if index.device.type == "cpu" and runs_sparsely(head):
        maps = (branch(x) for branch, x in zip(head.cv3, levels, strict=True))
        logits = torch.cat([x.permute(0, 2, 3, 1).flatten(1, 2) for x in maps], 1)
        marks = index.new_zeros(logits.shape[:2]).scatter_add(1, index.flatten(1), wanted.flatten(1).long())
        bins, slots = box_bins_at(head, levels, marks > 0)
        return bins, at(slots, index), logits
    bins, logits = head(levels)
    first_rows = torch.arange(len(bins), device=bins.device) * bins.shape[1]
    return bins.flatten(0, 1), index + first_rows[:, None, None], logits


def at(values: Tensor, index: Tensor) -> Tensor:
    """Each chip's values at that chip's indices, in the shape of `index`."""
    return values.gather(1, index.flatten(1)).view(index.shape)


def _pick(values: Tensor, best: Tensor) -> Tensor:
    return values.gather(2, best if values.ndim == best.ndim else best[..., None].expand(*best.shape, values.shape[3]))


def _corners(cells: Cells, reach: Tensor) -> Tensor:
    reach = reach * cells.strides
    return torch.cat((cells.centres - reach[..., :2], cells.centres + reach[..., 2:]), -1)


def _distribution_loss(bins: Tensor, cells: Cells, boxes: Tensor) -> Tensor:
    edges = torch.cat((cells.centres - boxes[..., :2], boxes[..., 2:] - cells.centres), -1) / cells.strides
    shares = 1 - (edges.clamp(0, BINS - 1.01)[..., None] - torch.arange(BINS, device=bins.device)).abs()
    return -(shares.clamp(min=0) * bins.log_softmax(-1)).sum(-1).mean(-1)
