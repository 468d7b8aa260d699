"""Which bands of a raster make its picture, and which of its pixels are ground."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.enums import ColorInterp, MaskFlags

from skysift.core.arrays import Mask, Pixels
from skysift.core.errors import UnreadableImageError
from skysift.core.window import Window
from skysift.imagery.stretch import Stretch, Values, choose_stretch

Dataset = Any
"""An open rasterio dataset."""
RGB = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)
SAMPLE_SIDE_PX, SAMPLED_WHOLE_PX = 512, 16_000_000
PATCH_PX, PATCH_GRIDS, ENOUGH_PATCHES = 64, (8, 24, 72), 16
# Training and the grids of crops open one raster again and again.
_STRETCHES: dict[object, Stretch | None] = {}


def band_names(dataset: Dataset) -> dict[int, str]:
    """The bands that can be shown, by number from 1."""
    return {
        number: description or (kind.name if kind in RGB else "")
        for number, description, kind in zip(dataset.indexes, dataset.descriptions, dataset.colorinterp, strict=True)
        if kind != ColorInterp.alpha or number == 1
    }


def natural_bands(dataset: Dataset) -> tuple[int, ...]:
    """Red, green and blue where the file names them, else its first three bands, else its first."""
    names = band_names(dataset)
    numbers = {name.strip().casefold(): number for number, name in reversed(names.items())}
    if all(kind.name in numbers for kind in RGB):
        return tuple(numbers[kind.name] for kind in RGB)
    return tuple(names)[: 3 if len(names) >= 3 else 1]


def ranges(window: Window) -> tuple[tuple[int, int], tuple[int, int]]:
    """A window as rasterio takes it."""
    return (window.y1, window.y2), (window.x1, window.x2)


class Bands:
    """Renders windows of a raster, or of any of its own overviews."""

    def __init__(self, dataset: Dataset, chosen: tuple[int, ...] | None) -> None:
        self._dataset, numbers = dataset, chosen or natural_bands(dataset)
        if not set(numbers) <= set(dataset.indexes):
            raise UnreadableImageError(f"{Path(dataset.name)} has {dataset.count} bands. Choose its bands again.")
        self.numbers = numbers[:1] if len(set(numbers)) == 1 else numbers
        self.names, kinds = band_names(dataset), dataset.colorinterp
        # GDAL makes a mask of alpha only in rasters of two or four bands, and only where there is no nodata value.
        self._alpha = kinds.index(ColorInterp.alpha, 1) + 1 if ColorInterp.alpha in kinds[1:] else None
        self._masked = dataset.mask_flag_enums[0] == [MaskFlags.per_dataset]
        self._paletted = kinds[self.numbers[0] - 1] == ColorInterp.palette
        self._type = np.dtype(dataset.dtypes[0].replace("complex_int16", "complex64"))
        if self._type.kind == "c":
            raise UnreadableImageError(f"{Path(dataset.name)} holds complex numbers. Export their amplitude instead.")
        self.has_gaps = bool(self._alpha or self._masked or dataset.nodata is not None or self._type.kind == "f")

    @cached_property
    def _palette(self) -> Pixels:
        colours = self._dataset.colormap(self.numbers[0])
        return np.array([colours[index] for index in range(len(colours))], np.uint8)[:, :3]

    @cached_property
    def stretch(self) -> Stretch | None:
        """One for the whole raster, from a sample that depends on the file alone."""
        if self._type == np.uint8 or self._paletted:
            return None
        named = {self.names.get(number, "").casefold() for number in self.numbers}
        colour = len(self.numbers) == 3 and (self._dataset.count <= 4 or named == {kind.name for kind in RGB})
        file = Path(self._dataset.name).stat()
        if (key := (self._dataset.name, file.st_mtime_ns, file.st_size, self.numbers)) not in _STRETCHES:
            _STRETCHES[key] = choose_stretch(self._sample(), colour=colour)
        return _STRETCHES[key]

    def _sample(self) -> Values:
        dataset = self._dataset
        whole = Window(0, 0, dataset.width, dataset.height)
        if whole.area <= SAMPLED_WHOLE_PX * max(dataset.overviews(1), default=1) ** 2:
            size = whole.size_at(min(1, SAMPLE_SIDE_PX / whole.area**0.5))
            return self._ground_values(whole, out_shape=size[::-1])
        for grid in PATCH_GRIDS:  # finer only where the ground is a narrow corridor
            patches = [self._ground_values(patch) for patch in _patches(whole, grid)]
            if sum(patch.size > 0 for patch in patches) >= ENOUGH_PATCHES:
                break
        return np.concatenate(patches, axis=1)

    def _ground_values(self, window: Window, **options: object) -> Values:
        values = self._dataset.read(self.numbers, window=ranges(window), **options)
        ground = self._opaque(self._dataset, window, **options) & self._measured(values).all(0)
        return values[:, ground]

    def _opaque(self, dataset: Dataset, window: Window, **options: object) -> Mask | np.bool_:
        if self._alpha:
            return dataset.read(self._alpha, window=ranges(window), **options) > 0
        return dataset.read_masks(1, window=ranges(window), **options) > 0 if self._masked else np.True_

    def _measured(self, values: Values) -> Mask:
        nodata = self._dataset.nodata
        return np.isfinite(values) if nodata is None else np.isfinite(values) & (values != self._type.type(nodata))

    def any_ground(self, window: Window) -> bool:
        opaque = self._opaque(self._dataset, window)
        return bool(
            opaque.any() and (opaque & self._measured(self._dataset.read(self.numbers, window=ranges(window)))).any()
        )

    def render(self, dataset: Dataset, window: Window) -> Pixels:
        values = dataset.read(self.numbers, window=ranges(window))
        if self._paletted:
            planes = np.moveaxis(self._palette.take(values[0], axis=0, mode="clip"), 2, 0)
        elif self.stretch:
            planes = self.stretch.apply(values) * self._measured(values)
        else:
            # Nodata keeps its colour here: where that is 255, so are the pixels of a white car.
            planes = values if self._type == np.uint8 else (values >> 8).astype(np.uint8)
        if not (opaque := self._opaque(dataset, window)).all():
            planes = planes * opaque
        return np.dstack(tuple(planes) * (3 // len(planes)))


def _patches(whole: Window, grid: int) -> Iterator[Window]:
    for row, column in np.ndindex(grid, grid):
        x, y = (int((place + 0.5) * side / grid) for place, side in ((column, whole.width), (row, whole.height)))
        x, y = x - x % PATCH_PX, y - y % PATCH_PX  # so that a patch decodes one block and not four
        yield Window(x, y, x + PATCH_PX, y + PATCH_PX) & whole
