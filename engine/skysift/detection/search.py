"""From an image to one box an object."""

from contextlib import closing
from functools import partial
from typing import Protocol

import numpy as np

from skysift.core.arrays import Floats, Pixels
from skysift.core.boxes import Detections, areas
from skysift.core.progress import Progress
from skysift.core.window import Window
from skysift.detection.merge import merge_tiles
from skysift.detection.pipeline import overlapped
from skysift.detection.second_look import WORTH_A_LOOK_SCORE, mended, plan_looks
from skysift.detection.suppression import suppression_for
from skysift.detection.tiles import STRIDE_PX, tiles_for
from skysift.imagery.source import Reader
from skysift.models.architecture import Choice
from skysift.models.card import Card

PADDING_GREY = 114
# One image gets every core through this many streams: more would cost memory and leave cores idle on its last tiles.
STREAMS_FOR_ONE_IMAGE = 2


def padded(pixels: Pixels) -> Pixels:
    rows, columns, _ = pixels.shape
    return np.pad(pixels, ((0, -rows % STRIDE_PX), (0, -columns % STRIDE_PX), (0, 0)), constant_values=PADDING_GREY)


class Network(Protocol):
    max_streams: int

    def run(self, pixels: Pixels, threshold: float, *, streams: int) -> list[Floats]:
        """The boxes and class scores of the cells at or above the threshold."""
        ...


class TileSearch:
    def __init__(self, card: Card, suppression: Choice, network: Network) -> None:
        self._card, self._suppress, self._network = card, suppression_for(suppression), network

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
        window, scale = window or reader.bounds, scale or self._card.pixel_scale
        origin, line = np.tile((window.x1, window.y1), 2), progress or Progress()
        scaled = Window(0, 0, *window.size_at(scale))
        tiles, streams = tiles_for(self._card, scaled.width, scaled.height), self._network.max_streams
        streams = streams if in_batch else min(streams, STREAMS_FOR_ONE_IMAGE, len(tiles))

        def search(part: Window) -> Detections:
            line.check()
            source = Window.around(np.array(part.xyxy) / scale + origin) & window
            if not reader.has_ground(source):
                return Detections(np.empty((0, 4)), np.empty((0, len(self._card.classes)), np.float32))
            # Whole source pixels can scale to one more than the tile has, which would pad it to another shape.
            pixels = padded(reader.read(source, scale)[: part.height, : part.width])
            boxes, scores = self._network.run(pixels, min_score, streams=streams)
            boxes = part.clip(boxes + (np.tile((source.x1, source.y1), 2) - origin) * scale)
            return self._suppress(Detections(boxes, scores)[areas(boxes) > 0], min_score)

        # One thread more than streams, so that a tile is read or suppressed while the network runs.
        search_all = partial(overlapped, search, threads=STREAMS_FOR_ONE_IMAGE + 1)
        with closing(search_all([tile.window for tile in tiles])) as results:
            found, cut = merge_tiles([(tile, next(results)) for tile in line.track("Detecting", tiles)])
        if looks := plan_looks(found.xyxy[cut & (found.scores >= WORTH_A_LOOK_SCORE)], tiles[0].window, scaled):
            found = mended(found, cut, list(zip(looks, search_all(looks), strict=True)), scaled)
        return Detections(window.clip(found.xyxy / scale + origin), found.class_scores)
