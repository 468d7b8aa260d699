"""What is needed to read an image, and what every reader offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from skysift.core.arrays import Pixels
from skysift.core.progress import Progress
from skysift.core.window import Window
from skysift.imagery.orientation import Orientation


@dataclass(frozen=True, slots=True)
class Source:
    """A file with the project's choices for it, so that viewing, detection and training see the same pixels."""

    path: Path
    bands: tuple[int, ...] | None = None
    cache: Path | None = None
    """A disposable folder of this image's own, which may not exist yet."""
    fingerprint: str = ""
    """If given, a file with another is refused."""


class Reader(ABC):
    """Windows of one image, as displayed. Safe to share between threads."""

    bounds: Window
    orientation: Orientation

    @abstractmethod
    def read(self, window: Window | None = None, scale: float = 1.0) -> Pixels:
        """The pixels of a window inside the image, at `window.size_at(scale)`. May be a view: do not write to it."""

    @abstractmethod
    def verify(self) -> None:
        """Raise if the file is cut short, at little cost."""

    def has_ground(self, window: Window) -> bool:
        """False where the window holds only nodata or transparent pixels."""
        return True

    def is_quick(self, window: Window, scale: float) -> bool:
        """False where this read would take many seconds until `build_overviews` has run."""
        return True

    def build_overviews(self, progress: Progress) -> None:  # noqa: B027 - most readers need none
        """Put reduced copies of a huge image in its cache, if it has none."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
