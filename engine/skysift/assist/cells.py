"""What the detector makes of every cell of a window, however low its score."""

from dataclasses import dataclass

import numpy as np

from skysift.core.arrays import Floats, Pixels
from skysift.core.boxes import Detections, areas
from skysift.core.window import Window
from skysift.detection.detector import Detector
from skysift.detection.search import padded
from skysift.models.card import Model


@dataclass(frozen=True, slots=True, eq=False)
class Cells:
    found: Detections
    """The box branch's answer at each cell, in the image's pixels."""
    places: Floats
    """Each cell's centre x and y, and its stride, in the pixels that the network saw."""
    features: Floats

    @property
    def boxes(self) -> Detections:
        return self.found[areas(self.found.xyxy) > 1]


class CellReader:
    def __init__(self, model: Model) -> None:
        self._backend = Detector(model, "onnxruntime").backend  # it needs no compiling for each size of window

    def read(self, pixels: Pixels, window: Window, scale: float) -> Cells:
        """`pixels` show `window` at `scale`."""
        boxes, scores, places, features = self._backend.run(
            padded(pixels), 0.0, ("boxes", "scores", "cells", "features")
        )
        return Cells(Detections(window.clip(boxes / scale + np.array(window.xyxy[:2] * 2)), scores), places, features)
