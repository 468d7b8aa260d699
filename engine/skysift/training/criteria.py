"""From the losses that an architecture names to its criterion."""

from collections.abc import Callable
from functools import partial
from typing import Literal

from pydantic import NonNegativeFloat, ValidationError, validate_call

from skysift.core.errors import InputError
from skysift.models.architecture import Architecture, faults_in
from skysift.networks.vocabulary import look_up
from skysift.training.anchored import Anchored
from skysift.training.box_losses import focal_eiou_loss
from skysift.training.score_losses import hard_sample_loss
from skysift.training.small_object_assignment import SmallObjectAssignment
from skysift.training.targets import Criterion
from skysift.training.task_aligned import Assignment, OverlapLoss, TaskAligned, ciou_loss, cross_entropy

SCORE_LOSSES = {"cross-entropy": cross_entropy, "hard-sample": hard_sample_loss}
ASSIGNMENTS = {"task-aligned": Assignment(), "small-object": SmallObjectAssignment()}


def _focal_eiou(gamma: NonNegativeFloat = 0.5) -> OverlapLoss:
    return partial(focal_eiou_loss, gamma=gamma)


def _task_aligned(
    box_loss: OverlapLoss,
    *,
    assignment: str = "task-aligned",
    class_loss: str = "cross-entropy",
    **gains: NonNegativeFloat,
) -> Criterion:
    return TaskAligned(
        overlap_loss=box_loss,
        assignment=look_up(ASSIGNMENTS, assignment),
        class_loss=look_up(SCORE_LOSSES, class_loss),
        **gains,
    )


def _anchored(
    box_loss: OverlapLoss,
    *,
    anchors: Literal["k-means", "k-means-t"] = "k-means",
    objectness_loss: str = "cross-entropy",
    **gains: NonNegativeFloat,
) -> Criterion:
    return Anchored(box_loss, look_up(SCORE_LOSSES, objectness_loss), anchors == "k-means-t", **gains)


BOX_LOSSES: dict[str, Callable[..., OverlapLoss]] = {"ciou": lambda: ciou_loss, "focal-eiou": _focal_eiou}
CRITERIA: dict[str, Callable[..., Criterion]] = {"task-aligned": _task_aligned, "anchored": _anchored}
CRITERION_OF_HEAD = {"CellHead": "task-aligned", "SharedHead": "task-aligned", "AnchorHead": "anchored"}


def criterion_for(architecture: Architecture) -> Criterion:
    criterion, box_loss, head = architecture.criterion, architecture.box_loss, architecture.layers[-1][2]
    try:
        make, needed = look_up(CRITERIA, criterion.name), look_up(CRITERION_OF_HEAD, head)
        if criterion.name != needed:
            raise ValueError(f"{head} needs the criterion {needed}, not {criterion.name}")
        overlap_loss = validate_call(look_up(BOX_LOSSES, box_loss.name))(**box_loss.options)
        return validate_call(make)(overlap_loss, **criterion.options)
    except (TypeError, ValueError) as error:
        fault = faults_in(error) if isinstance(error, ValidationError) else error
        raise InputError(f"Architecture {architecture.name}, criterion or box_loss: {fault}") from error
