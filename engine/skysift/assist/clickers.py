"""The networks that answer clicks, and the worker that keeps one warm."""

import math
from functools import lru_cache
from pathlib import Path
from typing import cast

import numpy as np

from skysift.assist.cells import CellReader
from skysift.assist.click import Click, box_from_cells, choose_box
from skysift.core.arrays import Pixels
from skysift.core.boxes import Boxes, Detections
from skysift.core.errors import UnreadableImageError
from skysift.core.progress import Progress
from skysift.core.window import Window
from skysift.imagery.reader import open_image
from skysift.imagery.source import Reader, Source
from skysift.models.card import Model

BLOCK_PX, STEP_PX, BLOCKS_KEPT, TINY_PX = 512, 192, 48, 12
SAM_SCREEN_PX, SAM_SMALLEST_PX, SAM_BLOCKS_KEPT = 640, 128, 8


class _Clicker:
    def __init__(self) -> None:
        self._open: tuple[Source, Reader] | None = None

    def _pixels(self, source: Source, window: Window, scale: float) -> Pixels:
        if self._open is None or self._open[0] != source:
            if self._open:
                self._open[1].close()
            self._open = None
            self._open = source, open_image(source)
        return self._open[1].read(window, scale)


class DetectorClicker(_Clicker):
    """Boxes from the detector's own box branch."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self._reader, self._cells = CellReader(model), lru_cache(BLOCKS_KEPT)(self._read)

    def _read(self, source: Source, window: Window, scale: float) -> Detections:
        return self._reader.read(self._pixels(source, window, scale), window, scale).boxes

    def box(self, click: Click) -> Boxes:
        sizes_px = click.expected_sizes_px()
        # A photo is shrunk to suit the classes that the model knows, which may hide a smaller one.
        scale = max(click.scale, 1) if len(sizes_px) and sizes_px.max() * click.scale < TINY_PX else click.scale
        window = click.block(round(BLOCK_PX / scale), round(STEP_PX / scale))
        return box_from_cells(self._cells(click.source, window, scale), click)


class SamClicker(_Clicker):
    """Boxes round SAM 2.1's masks. It sees about as much ground as the operator does. The click must name a class."""

    def __init__(self, folder: Path) -> None:
        from skysift.networks.sam import SIDE_PX, Sam

        super().__init__()
        self._sam = Sam(folder)
        self._embedding = lru_cache(SAM_BLOCKS_KEPT)(
            lambda source, window: self._sam.embed(self._pixels(source, window, min(1, SIDE_PX / window.width)))
        )

    def box(self, click: Click) -> Boxes:
        side_px = max(SAM_SMALLEST_PX, 2 ** round(math.log2(SAM_SCREEN_PX / click.zoom)))
        window = click.block(side_px, side_px // 2)
        origin, size = np.array(window.xyxy[:2]), np.array(window.size_at(1))
        shares, scores = self._sam.boxes(self._embedding(click.source, window), (click.point_px - origin) / size)
        return choose_box(shares * np.tile(size, 2) + np.tile(origin, 2), scores, click)


def serve(network: Model | Path, *, progress: Progress) -> None:
    """Answer each Click in the inbox with Boxes, from a detector or from SAM's folder."""
    clicker = DetectorClicker(network) if isinstance(network, Model) else SamClicker(network)
    while True:
        try:
            progress.emit(clicker.box(cast(Click, progress.inbox.get())))
        except UnreadableImageError:
            progress.emit(Boxes.of())  # the view names the problem in place of the photo
