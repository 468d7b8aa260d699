"""What a format's reader is given, and what it fills in."""

import cmath
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from skysift.core.boxes import Occlusion
from skysift.core.progress import Progress
from skysift.formats.class_lists import read_class_list
from skysift.formats.locating import ImageFinder, data_set_folder
from skysift.formats.naming import CLASS_LIST, IGNORE_NAME, tidy_name
from skysift.formats.tally import Tally
from skysift.store.ground import Split

Corners = tuple[float, float, float, float]
POLYGONS = "Polygons and other outlines that became their bounds"
ROTATED = "Rotated boxes that became their bounds"
NO_AREA = "Points, lines and tags left out"
SCORED = "Boxes with a model's score that were taken as labels"


@dataclass(slots=True)
class Sheet:
    """What one label file says of one image."""

    file: Path
    image_name: str | None
    """As the file gives it. None means the image that is named like the file."""
    size: tuple[float, float] | None = None
    """The width and height that the file takes the image to have."""
    image: Path | None = None
    """Set by a reader that has found the image itself."""
    relative: bool = False
    """Whether positions run from 0 to 1 across the image."""
    split: Split | None = None
    done: bool = True
    only_around_labels: bool = False
    """Whether the file says nothing of the ground beyond its labels, as a map layer does not."""
    corners: list[Corners] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    occlusion: list[int] = field(default_factory=list)

    def add(self, name: str, corners: Corners, occlusion: int = Occlusion.UNKNOWN) -> None:
        self.corners.append(corners)
        self.names.append(tidy_name(name))
        self.occlusion.append(occlusion)


@dataclass(slots=True)
class Reading:
    root: Path
    """The folder that the user chose, or that holds the file they chose."""
    files: list[Path]
    finder: ImageFinder
    progress: Progress
    given_classes: list[str] | None
    """From the user's own list, which names the classes of a format that only numbers them."""
    classes: list[str] = field(default_factory=list)
    """Those that the files declare, in order, used or not."""
    sheets: list[Sheet] = field(default_factory=list)
    notes: Tally = field(default_factory=Tally)
    no_file_means_empty: bool = False
    """Whether a photo with no label file has been looked at and holds nothing."""
    scratch: TemporaryDirectory[str] | None = None
    """Holds photos that were inside label files, for as long as anything refers to it."""

    def new_scratch_folder(self) -> Path:
        self.scratch = self.scratch or TemporaryDirectory(prefix="skysift-")
        return Path(mkdtemp(dir=self.scratch.name)).resolve()

    def each_file(self) -> Iterator[Path]:
        return self.progress.track("Reading labels", self.files)

    def declare(self, names: Iterable[str]) -> None:
        every = dict.fromkeys([*self.classes, *map(tidy_name, names)])
        self.classes = [name for name in every if name not in ("", IGNORE_NAME)]

    def sheet(self, file: Path, image_name: str | None = None, size: tuple[float, float] | None = None) -> Sheet:
        self.sheets.append(Sheet(file, (image_name or "").strip() or None, size if size and min(size) > 0 else None))
        return self.sheets[-1]

    def companions(self, *name_patterns: str, start: Path | None = None) -> Iterator[Path]:
        """Files that describe the labels in a folder, nearest first, up to the top of their data set."""
        start = start or (self.files[0].parent if self.files else self.root)
        top = data_set_folder(self.root)
        for folder in (folder for folder in (start, *start.parents) if folder.is_relative_to(top)):
            names = sorted(os.listdir(folder))  # noqa: PTH208 - a Path for each of 50,000 files would be slow
            found = (folder / name for pattern in name_patterns for name in names if fnmatchcase(name.lower(), pattern))
            yield from (path for path in found if path.is_file() and not path.name.startswith("."))

    def listed_classes(self) -> list[str]:
        """Those of a `classes.txt`, which keeps order and unused classes for formats that cannot."""
        return next(map(read_class_list, self.companions(CLASS_LIST)), [])


def bounds(xs: Sequence[float], ys: Sequence[float]) -> Corners:
    return min(xs), min(ys), max(xs), max(ys)


def rotated_bounds(corners: Corners, clockwise_degrees: float, about: tuple[float, float]) -> Corners:
    if not clockwise_degrees:
        return corners
    turn, pivot = cmath.rect(1, math.radians(clockwise_degrees)), complex(*about)
    points = [(complex(x, y) - pivot) * turn + pivot for x in corners[::2] for y in corners[1::2]]
    return bounds([point.real for point in points], [point.imag for point in points])
