"""What has been found so far in a large image, on disk, so that a stopped search resumes where it was."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from skysift.core.boxes import Detections
from skysift.core.cache import recall, remember
from skysift.detection.merge import joined


@dataclass(frozen=True, slots=True)
class Journal:
    """A file for each finished row of tiles. It is only a cache: a row that cannot be kept is searched again."""

    folder: Path

    def row(self, number: int) -> list[Detections] | None:
        if not (stored := recall(self.folder / f"{number}.npz")):
            return None
        found = Detections(stored["xyxy"], stored["scores"])
        return [found[start:end] for start, end in pairwise([0, *stored["ends"]])]

    def keep(self, number: int, tiles: Sequence[Detections]) -> None:
        found, ends = joined(tiles), np.cumsum([len(tile) for tile in tiles])
        remember(self.folder / f"{number}.npz", xyxy=found.xyxy, scores=found.class_scores, ends=ends)

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
