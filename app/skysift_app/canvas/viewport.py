"""Which part of an image a widget shows."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from skysift.core.arrays import Floats
from skysift.core.window import Window

MAX_ZOOM = 40.0


@dataclass(frozen=True, slots=True)
class Viewport:
    """Maps image pixels to the widget's logical pixels. Arrays hold x, y pairs along their last axis."""

    size: tuple[int, int] = (1, 1)
    centre_px: tuple[float, float] = (0, 0)
    zoom: float = 1.0

    def _origin(self, pairs: int) -> Floats:
        return np.tile(np.subtract(self.centre_px, np.divide(self.size, 2 * self.zoom)), pairs)

    def to_screen(self, points_px: ArrayLike) -> Floats:
        points = np.asarray(points_px, float)
        return (points - self._origin(points.shape[-1] // 2)) * self.zoom

    def to_image(self, points: ArrayLike) -> Floats:
        on_screen = np.asarray(points, float)
        return on_screen / self.zoom + self._origin(on_screen.shape[-1] // 2)

    @property
    def visible(self) -> Window:
        return Window.around(self.to_image((0, 0, *self.size)))

    def centred(self, point_px: Floats) -> Viewport:
        return replace(self, centre_px=(float(point_px[0]), float(point_px[1])))

    def panned(self, screen_shift: Floats) -> Viewport:
        return self.centred(self.centre_px - screen_shift / self.zoom)

    def zoomed(self, zoom: float, about: Floats) -> Viewport:
        """Zoom while the image stays put under a point of the widget."""
        zoomed = replace(self, zoom=min(zoom, MAX_ZOOM))
        return zoomed.panned(about - zoomed.to_screen(self.to_image(about)))

    def fitted(self, xyxy: ArrayLike, share: float = 1.0, max_zoom: float = MAX_ZOOM) -> Viewport:
        """Centre a rectangle, and let it take that share of the widget."""
        low, high = np.reshape(xyxy, (2, 2))
        zoom = float(np.min(share * np.divide(self.size, np.maximum(high - low, 1e-6))))
        return replace(self, zoom=min(zoom, max_zoom)).centred((low + high) / 2)
