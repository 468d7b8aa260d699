"""What passes between those who ask for detection and the processes that do it."""

from dataclasses import dataclass

from skysift.core.boxes import Detections
from skysift.core.progress import Progressed
from skysift.core.window import Window
from skysift.imagery.source import Source

LARGE_PX = 60_000_000
"""An image with more pixels than this, after scaling, takes long enough to report its own progress."""


@dataclass(frozen=True, slots=True)
class Request:
    image_id: int
    source: Source
    bounds: Window
    scale: float

    @property
    def large(self) -> bool:
        return self.bounds.area * self.scale**2 > LARGE_PX


@dataclass(frozen=True, slots=True)
class Urgent:
    """Every other request waits for this one."""

    request: Request


@dataclass(frozen=True, slots=True)
class Dropped:
    """The request for this image is withdrawn."""

    image_id: int


@dataclass(frozen=True, slots=True)
class BackendChosen:
    name: str


@dataclass(frozen=True, slots=True)
class PartSearched:
    """The objects centred in one part of a large image, but for those that the part's edge cuts."""

    window: Window
    found: Detections


@dataclass(frozen=True, slots=True)
class Searching:
    """News of the search of a large image."""

    image_id: int
    event: Progressed | PartSearched


@dataclass(frozen=True, slots=True)
class Detected:
    request: Request
    found: Detections


@dataclass(frozen=True, slots=True)
class Unreadable:
    request: Request
    problem: str


Answer = Detected | Unreadable


@dataclass(frozen=True, slots=True)
class Idle:
    """Nothing is waiting to be detected."""
