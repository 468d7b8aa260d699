"""From an image to one box an object."""

import numpy as np

from skysift.core.arrays import Pixels
from skysift.core.boxes import Detections, areas
from skysift.core.progress import Progress
from skysift.core.window import Window
from skysift.detection.backend import Backend, OnnxRuntimeBackend
from skysift.detection.merge import merge_tiles
from skysift.detection.suppression import suppression_for
from skysift.detection.tiles import STRIDE_PX, plan_tiles
from skysift.imagery.source import Reader
from skysift.models.card import Model

PADDING_GREY = 114


def padded(pixels: Pixels) -> Pixels:
    rows, columns, _ = pixels.shape
    return np.pad(pixels, ((0, -rows % STRIDE_PX), (0, -columns % STRIDE_PX), (0, 0)), constant_values=PADDING_GREY)


class Detector:
    """A model, loaded once and kept warm."""

    def __init__(self, model: Model, backend: Backend | None = None) -> None:
        self.model, self.backend = model, backend or OnnxRuntimeBackend(model)
        self._suppress = suppression_for(model.architecture.suppression)

    def detect(
        self,
        reader: Reader,
        min_score: float,
        *,
        scale: float | None = None,
        window: Window | None = None,
        progress: Progress | None = None,
    ) -> Detections:
        """Objects in the image, or in one window of it, in the image's pixels. The scale is the card's unless given."""
        window, scale = window or reader.bounds, scale or self.model.card.pixel_scale
        origin = np.tile((window.x1, window.y1), 2)
        results = []
        for tile in (progress or Progress()).track("Detecting", plan_tiles(*window.size_at(scale))):
            source = Window.around(np.array(tile.window.xyxy) / scale + origin) & window
            if reader.has_ground(source):
                boxes, scores = self.backend.run(padded(reader.read(source, scale)), min_score)
                boxes = tile.window.clip(boxes + (np.tile((source.x1, source.y1), 2) - origin) * scale)
                results.append((tile, self._suppress(Detections(boxes, scores)[areas(boxes) > 0], min_score)))
        found = merge_tiles(results, len(self.model.card.classes))
        return Detections(window.clip(found.xyxy / scale + origin), found.class_scores)[found.scores >= min_score]
