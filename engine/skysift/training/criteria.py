"""From the criterion that an architecture names to the criterion itself."""

from collections.abc import Callable

from skysift.core.errors import InputError
from skysift.models.architecture import Architecture
from skysift.training.targets import Criterion
from skysift.training.task_aligned import TaskAligned

CRITERIA: dict[str, Callable[..., Criterion]] = {"task-aligned": TaskAligned}


def criterion_for(architecture: Architecture) -> Criterion:
    choice = architecture.criterion
    if choice.name not in CRITERIA:
        raise InputError(f"{architecture.name}: there is no criterion '{choice.name}'. There are: {', '.join(CRITERIA)}")
    return CRITERIA[choice.name](**choice.options)
