"""What has been found so far in a large image, on disk, so that a stopped search resumes where it was."""

import shutil
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from skysift.core.boxes import Detections
from skysift.core.files import replacing
from skysift.detection.merge import joined


@dataclass(frozen=True, slots=True)
class Journal:
    """A file for each finished row of tiles. It is only a cache: a row that cannot be kept is searched again."""

    folder: Path

    def row(self, number: int) -> list[Detections] | None:
        with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            with np.load(self.folder / f"{number}.npz") as stored:
                found, ends = Detections(stored["xyxy"], stored["scores"]), stored["ends"]
            return [found[start:end] for start, end in pairwise([0, *ends])]
        return None

    def keep(self, number: int, tiles: Sequence[Detections]) -> None:
        found = joined(tiles)
        with suppress(OSError), replacing(self.folder / f"{number}.npz") as draft:
            np.savez(draft, xyxy=found.xyxy, scores=found.class_scores, ends=np.cumsum([len(tile) for tile in tiles]))

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
