"""Losses on the overlap of predicted and true corners."""

import torch
from torch import Tensor
from ultralytics.utils.metrics import bbox_iou

EPSILON = 1e-7


def focal_eiou_loss(predicted: Tensor, true: Tensor, gamma: float = 0.5) -> Tensor:
    """IoU^gamma x (1 - IoU + the errors of centre, width and height, each relative to the enclosing box)."""
    iou = bbox_iou(predicted, true, xywh=False)[..., 0]
    enclosing = torch.maximum(predicted[..., 2:], true[..., 2:]) - torch.minimum(predicted[..., :2], true[..., :2])
    enclosing = enclosing.square() + EPSILON
    near, far = (predicted - true).split(2, -1)
    centre_error = ((near + far) / 2).square().sum(-1) / enclosing.sum(-1)
    size_error = ((far - near).square() / enclosing).sum(-1)
    # The factor only weights a pair. With a gradient it would reward a box for missing its object altogether.
    return iou.detach() ** gamma * (1 - iou + centre_error + size_error)
