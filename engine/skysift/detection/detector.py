"""From an image to one box an object."""

import threading
from collections.abc import Generator, Sequence
from contextlib import closing, nullcontext

import numpy as np

from skysift.core.arrays import Pixels
from skysift.core.boxes import Detections, areas
from skysift.core.errors import Cancelled, UnreadableImageError
from skysift.core.progress import Progress
from skysift.core.window import Window
from skysift.detection.backends.runner import Runner
from skysift.detection.events import Answer, Detected, Request, Unreadable
from skysift.detection.merge import merge_tiles
from skysift.detection.pipeline import ImageProgress, overlapped
from skysift.detection.suppression import suppression_for
from skysift.detection.tiles import STRIDE_PX, Tile, tiles_for
from skysift.imagery.reader import open_image
from skysift.imagery.source import Reader
from skysift.models.card import Model

PADDING_GREY = 114
# One image gets every core through this many streams: more would cost memory and leave cores idle on its last tiles.
STREAMS_FOR_ONE_IMAGE = 2


def padded(pixels: Pixels) -> Pixels:
    rows, columns, _ = pixels.shape
    return np.pad(pixels, ((0, -rows % STRIDE_PX), (0, -columns % STRIDE_PX), (0, 0)), constant_values=PADDING_GREY)


class Detector:
    """A model, loaded once and kept warm. Threads may share it.

    Unless a back end is named, the first detector for a model on a machine takes some seconds to find the fastest.
    With `hurry` that is left until `backend.choose()`. `progress` hears which is in use, and of any that fails.
    """

    def __init__(
        self,
        model: Model,
        backend: str | None = None,
        *,
        hurry: bool = False,
        cores: int | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.model, self._suppress = model, suppression_for(model.suppression)
        self.backend = Runner(model, backend, progress or Progress(), cores)
        if not hurry:
            self.backend.choose()

    def detect(
        self,
        reader: Reader,
        min_score: float,
        *,
        scale: float | None = None,
        window: Window | None = None,
        progress: Progress | None = None,
        in_batch: bool = False,
    ) -> Detections:
        """Objects in the image, or in one window of it, in the image's pixels.

        The scale is the card's pixel scale unless given. It takes every core, unless it is one image `in_batch`.
        """
        window, scale = window or reader.bounds, scale or self.model.card.pixel_scale
        origin, line = np.tile((window.x1, window.y1), 2), progress or Progress()
        tiles = tiles_for(self.model.card, *window.size_at(scale))
        streams = self.backend.max_streams
        streams = streams if in_batch else min(streams, STREAMS_FOR_ONE_IMAGE, len(tiles))

        def search(tile: Tile) -> Detections:
            line.check()
            source = Window.around(np.array(tile.window.xyxy) / scale + origin) & window
            if not reader.has_ground(source):
                return Detections(np.empty((0, 4)), np.empty((0, len(self.model.card.classes)), np.float32))
            # Whole source pixels can scale to one more than the tile has, which would pad it to another shape.
            pixels = padded(reader.read(source, scale)[: tile.window.height, : tile.window.width])
            boxes, scores = self.backend.run(pixels, min_score, streams=streams)
            boxes = tile.window.clip(boxes + (np.tile((source.x1, source.y1), 2) - origin) * scale)
            return self._suppress(Detections(boxes, scores)[areas(boxes) > 0], min_score)

        # One thread more than streams, so that a tile is read and another suppressed while the network runs.
        with closing(overlapped(search, tiles, STREAMS_FOR_ONE_IMAGE + 1)) as results:
            found = merge_tiles([(tile, next(results)) for tile in line.track("Detecting", tiles)])
        return Detections(window.clip(found.xyxy / scale + origin), found.class_scores)

    def answer(
        self, request: Request, min_score: float, progress: Progress | None = None, *, in_batch: bool = True
    ) -> Answer:
        """The work for one image, whether a command, the window's worker or a cluster's asks."""
        try:
            with open_image(request.source) as reader:
                in_batch = in_batch and not request.large
                return Detected(
                    request, self.detect(reader, min_score, scale=request.scale, progress=progress, in_batch=in_batch)
                )
        except UnreadableImageError as error:
            return Unreadable(request, str(error))

    def answer_all(self, requests: Sequence[Request], min_score: float, progress: Progress) -> Generator[Answer]:
        """Answers in order, with a stream a core. Images are decoded while others are searched and stored."""
        abandoned, one_large = threading.Event(), threading.Lock()
        in_batch = len(requests) * STREAMS_FOR_ONE_IMAGE >= self.backend.max_streams and len(requests) > 1

        def gate() -> None:
            if abandoned.is_set() or progress.cancelled.is_set():
                raise Cancelled

        def answer(request: Request) -> Answer:
            with one_large if request.large else nullcontext():
                return self.answer(request, min_score, ImageProgress(request, progress.emit, gate), in_batch=in_batch)

        return overlapped(answer, requests, self.backend.max_streams + 1, abandoned.set)
