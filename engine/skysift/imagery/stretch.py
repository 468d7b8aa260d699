"""Turning a raster's values into 8-bit ones, the same way everywhere in it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skysift.core.arrays import Pixels

Values = NDArray[Any]
"""Bands x rows x columns, or bands x pixels, in the file's own type."""
# Close to the ends, because the objects sought may be the brightest thousandth of a thermal image.
KEPT_PERCENTILES = (0.1, 99.9)
TOP_OF_14_BITS = 16_383


@dataclass(frozen=True, slots=True)
class Stretch:
    """For each band, the values that become 0 and 255."""

    low: tuple[float, ...]
    high: tuple[float, ...]

    def apply(self, values: Values) -> Pixels:
        low, high = np.array((self.low, self.high), np.float32)[:, :, None, None]
        with np.errstate(over="ignore", invalid="ignore"):  # nodata is often NaN or the largest float
            scaled = (values.astype(np.float32) - low) * (255 / (high - low)) + 0.5
            return np.clip(scaled, 0, 255, out=scaled).astype(np.uint8)


def choose_stretch(sample: Values, *, colour: bool) -> Stretch | None:
    """The stretch for a sample of ground, or None for 16-bit values whose top byte is already a picture.

    The bands of a `colour` picture share one stretch, so that its hues stay true.
    """
    if not sample.size:
        return Stretch((0,) * len(sample), (1,) * len(sample))
    low, high = np.percentile(sample, KEPT_PERCENTILES, axis=1)
    if sample.dtype == np.uint16:
        widened_bytes = not (sample % 257).any() or not (sample % 256).any()
        if widened_bytes or (colour and high.max() > TOP_OF_14_BITS):
            return None
    # Nearly uniform ground, such as calm water, leaves only its few objects to set the range.
    flat = high <= low
    low, high = np.where(flat, sample.min(1), low), np.where(flat, sample.max(1), high)
    if colour:
        low, high = np.full_like(low, low.min()), np.full_like(high, high.max())
    return Stretch(tuple(low.tolist()), tuple(np.where(high > low, high, low + np.abs(low) + 1).tolist()))
