"""What passes between the detection worker and its queue."""

from dataclasses import dataclass

from skysift.core.boxes import Detections


@dataclass(frozen=True, slots=True)
class BackendChosen:
    name: str


@dataclass(frozen=True, slots=True)
class Detected:
    image_id: int
    found: Detections
    scale: float


@dataclass(frozen=True, slots=True)
class Unreadable:
    image_id: int
    problem: str


@dataclass(frozen=True, slots=True)
class Idle:
    """Nothing is waiting to be detected."""
