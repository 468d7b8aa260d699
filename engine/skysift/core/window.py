"""A rectangle of whole pixels."""

import math
from dataclasses import dataclass

import numpy as np

from skysift.core.arrays import Floats, Mask


@dataclass(frozen=True, slots=True)
class Window:
    """Edges in the pixels of the image as displayed; x2 and y2 lie just outside."""

    x1: int
    y1: int
    x2: int
    y2: int

    @classmethod
    def around(cls, xyxy: Floats) -> Window:
        """The smallest window that holds one box, or all of several."""
        boxes = np.reshape(xyxy, (-1, 4))
        (x1, y1), (x2, y2) = boxes[:, :2].min(0), boxes[:, 2:].max(0)
        return cls(math.floor(x1), math.floor(y1), math.ceil(x2), math.ceil(y2))

    @property
    def width(self) -> int:
        return self.x2 - self.x1

    @property
    def height(self) -> int:
        return self.y2 - self.y1

    @property
    def area(self) -> int:
        return max(self.width, 0) * max(self.height, 0)

    @property
    def xyxy(self) -> tuple[int, int, int, int]:
        return self.x1, self.y1, self.x2, self.y2

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.y1, self.y2), slice(self.x1, self.x2)

    def grown(self, margin_px: int) -> Window:
        return Window(self.x1 - margin_px, self.y1 - margin_px, self.x2 + margin_px, self.y2 + margin_px)

    def __and__(self, other: Window) -> Window:
        x1, y1 = max(self.x1, other.x1), max(self.y1, other.y1)
        return Window(x1, y1, max(x1, min(self.x2, other.x2)), max(y1, min(self.y2, other.y2)))

    def __or__(self, other: Window) -> Window:
        return Window(min(self.x1, other.x1), min(self.y1, other.y1), max(self.x2, other.x2), max(self.y2, other.y2))

    def contains(self, points_px: Floats) -> Mask:
        x, y = points_px[..., 0], points_px[..., 1]
        return (x >= self.x1) & (x < self.x2) & (y >= self.y1) & (y < self.y2)

    def touches(self, xyxy: Floats) -> Mask:
        return (xyxy[:, 2] >= self.x1) & (xyxy[:, 0] <= self.x2) & (xyxy[:, 3] >= self.y1) & (xyxy[:, 1] <= self.y2)

    def clip(self, xyxy: Floats) -> Floats:
        return np.clip(xyxy, (self.x1, self.y1) * 2, (self.x2, self.y2) * 2)

    def size_at(self, scale: float) -> tuple[int, int]:
        """Width and height after scaling."""
        return max(1, round(self.width * scale)), max(1, round(self.height * scale))
