"""The scale at which a model is run on an image. Nothing here imports a runtime."""

import math
from dataclasses import dataclass
from itertools import compress

from skysift.core.arrays import Mask
from skysift.core.window import Window
from skysift.geo.lens import ground_m_per_px
from skysift.imagery.camera import Camera
from skysift.models.card import Card

# A height tag counts from the take-off point, not the ground, so a result far from the card's is not believed.
MAX_SHRINKING, MAX_ENLARGING = 8, 4


@dataclass(frozen=True, slots=True)
class AutoScale:
    """Never makes a wanted class smaller than the model was trained to see it."""

    pixel_scale: float
    trained_m_per_px: float | None
    coarsest_m_per_px: float | None
    """The resolution down to which every wanted class is still found."""

    @classmethod
    def of(cls, card: Card, wanted: Mask | None = None) -> AutoScale:
        """`wanted` marks classes of the model's; by default all are."""
        names = card.classes if wanted is None else compress(card.classes, wanted)
        coarsest = min((card.coarsest_m_per_px.get(name, 0) for name in names), default=0)
        return cls(card.pixel_scale, card.ground_m_per_px, coarsest or None)

    @property
    def follows_ground(self) -> bool:
        return bool(self.trained_m_per_px or self.coarsest_m_per_px)

    def for_image(self, camera: Camera, bounds: Window) -> float:
        if not self.follows_ground or not (ground := ground_m_per_px(camera, bounds)):
            return self.pixel_scale
        scale = ground / self.trained_m_per_px if self.trained_m_per_px else self.pixel_scale
        if self.coarsest_m_per_px:
            scale = min(scale, ground / self.coarsest_m_per_px)
        scale = min(max(scale, self.pixel_scale / MAX_SHRINKING), self.pixel_scale * MAX_ENLARGING)
        # Up to a step of 4%, so that a flight's photos share a tile shape although its height wavers.
        return self.pixel_scale * 2 ** (math.ceil(16 * math.log2(scale / self.pixel_scale) - 1e-6) / 16)
