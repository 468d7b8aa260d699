"""The losses of an anchor head, under YOLOv5's assignment."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor
from ultralytics.utils.metrics import bbox_iou

from skysift.networks.anchor_head import ANCHORS_PER_CELL, LARGEST_RATIO, AnchorHead, anchored_boxes
from skysift.networks.builder import Network
from skysift.training.anchors import k_means, k_means_t
from skysift.training.targets import Criterion, Targets
from skysift.training.task_aligned import OverlapLoss, ciou_loss, cross_entropy


@dataclass(frozen=True)
class Anchored(Criterion):
    """Each loss is a sum divided by the number of matches, so that it does not grow with the chip."""

    overlap_loss: OverlapLoss = ciou_loss
    objectness_loss: Callable[[Tensor, Tensor], Tensor] = cross_entropy
    stretch_anchors: bool = False
    box_gain: float = 5.0
    objectness_gain: float = 1.0
    class_gain: float = 1.0
    static = True

    def prepare(self, network: Network, sizes_px: Tensor, chip_px: int) -> None:
        anchors, sizes_px = cast(AnchorHead, network.head).anchors_px, sizes_px.cpu()
        if count := anchors.shape[:2].numel() if len(sizes_px) else 0:
            fitted = k_means_t(sizes_px, count, chip_px) if self.stretch_anchors else k_means(sizes_px, count)
            anchors.copy_(fitted.view_as(anchors))

    def __call__(self, network: Network, levels: Sequence[Tensor], targets: Targets) -> dict[str, Tensor]:
        head = cast(AnchorHead, network.head)
        predictions, suited = head(levels), suited_anchors(targets, head.anchors_px)
        with torch.autocast(targets.boxes.device.type, enabled=False):
            parts = zip(levels, head.strides, head.anchors_px, suited.unbind(2), predictions, strict=True)
            box, objectness, classes, matches = torch.stack([self._sums(targets, *part) for part in parts]).sum(0)
            matches = matches.clamp(min=1)
            return {
                "box": self.box_gain * box / matches,
                "objectness": self.objectness_gain * objectness / matches,
                "class": self.class_gain * classes / matches,
            }

    def _sums(
        self,
        targets: Targets,
        level: Tensor,
        stride: int,
        anchors: Tensor,
        suited: Tensor,
        prediction: tuple[Tensor, Tensor],
    ) -> Tensor:
        """One level's three losses and its matches. Matches are laid out as chips x slots x cells x anchors."""
        box_logits, class_logits = (logits.float() for logits in prediction)
        cells, centres, on_map = nearest_cells(targets.boxes, level, stride)
        matched = suited[:, :, None] & on_map[..., None]
        rows = cells[..., None] * ANCHORS_PER_CELL + torch.arange(ANCHORS_PER_CELL, device=cells.device)
        classes = targets.classes.clamp(min=0)[..., None, None]
        counts = matched * targets.class_weights[classes]

        predicted = anchored_boxes(_rows(box_logits, rows), centres[..., None, :], anchors, stride)
        # An empty slot's box has no finite gradient, so what is not matched is compared with itself.
        true = torch.where(matched[..., None], targets.boxes[:, :, None, None], predicted.detach())
        box = self.overlap_loss(predicted, true) * counts

        known = targets.known_at(level)
        overlaps = bbox_iou(predicted.detach(), true, xywh=False)[..., 0] * matched
        wanted = torch.zeros_like(box_logits[..., 4]).scatter_reduce(1, rows.flatten(1), overlaps.flatten(1), "amax")
        # Where any class is not completely labelled, an anchor without a box may still hold an object.
        taught = torch.maximum(known.amin(2).repeat_interleave(ANCHORS_PER_CELL, 1), wanted > 0)
        objectness = self.objectness_loss(box_logits[..., 4], wanted) * taught

        own = (classes[..., None] == torch.arange(known.shape[2], device=known.device)).float()
        by_class = cross_entropy(_rows(class_logits, rows), own) * torch.maximum(_rows(known, cells[..., None]), own)
        return torch.stack((box.sum(), objectness.sum(), (by_class.sum(-1) * counts).sum(), counts.sum()))


def suited_anchors(targets: Targets, anchors_px: Tensor) -> Tensor:
    """Chips x slots x levels x anchors: those whose sides are near enough the box's, and always the nearest."""
    ratios = (targets.boxes[..., 2:] - targets.boxes[..., :2])[:, :, None, None] / anchors_px
    misfit = torch.maximum(ratios, 1 / ratios).amax(-1)
    suited = (misfit < LARGEST_RATIO) | (misfit == misfit.amin((2, 3), keepdim=True))
    return suited & (targets.classes >= 0)[..., None, None]


def nearest_cells(boxes: Tensor, level: Tensor, stride: int) -> tuple[Tensor, Tensor, Tensor]:
    """The cell at each box's centre and the two next nearest: their indices, centres, and which are on the map."""
    rows, columns = level.shape[2:]
    middle = (boxes[..., None, :2] + boxes[..., None, 2:]) / 2 / stride
    steps = torch.eye(3, device=boxes.device)[:, 1:]
    places = middle.floor() + steps * torch.where(middle % 1 < 0.5, -1, 1)
    x, y = places[..., 0].clamp(0, columns - 1), places[..., 1].clamp(0, rows - 1)
    return y.long() * columns + x.long(), (places + 0.5) * stride, (x == places[..., 0]) & (y == places[..., 1])


def _rows(values: Tensor, index: Tensor) -> Tensor:
    return values.gather(1, index.flatten(1)[..., None].expand(-1, -1, values.shape[2])).view(*index.shape, -1)
