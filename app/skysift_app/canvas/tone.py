"""Brightness, contrast and gamma, which change the view and never the pixels that a model sees."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PySide6.QtGui import QImage

from skysift.core.arrays import Pixels


@dataclass(frozen=True)
class Tone:
    """Each runs from -1 to 1, and 0 changes nothing."""

    brightness: float = 0.0
    contrast: float = 0.0
    gamma: float = 0.0

    @cached_property
    def _table(self) -> Pixels:
        levels = np.linspace(0, 1, 256) ** (4**-self.gamma)
        levels = np.clip((levels - 0.5 + self.brightness / 2) * 4**self.contrast + 0.5, 0, 1)
        return np.dstack([np.rint(255 * levels)] * 3 + [np.full(256, 255)]).astype(np.uint8)

    def apply(self, tile: QImage) -> QImage:
        if self == Tone():
            return tile
        import cv2  # already loaded by whatever decoded the tile

        toned, shape = QImage(tile.size(), tile.format()), (tile.height(), tile.width(), 4)
        source, target = (np.frombuffer(bits, np.uint8).reshape(shape) for bits in (tile.constBits(), toned.bits()))
        cv2.LUT(source, self._table, target)
        return toned
