"""From an image to one box an object, tile by tile."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import groupby, takewhile
from typing import Protocol

import numpy as np

from skysift.core.arrays import Floats, Pixels
from skysift.core.boxes import Detections, areas, centres
from skysift.core.progress import Progress
from skysift.core.window import Window
from skysift.detection.events import PartSearched
from skysift.detection.journal import Journal
from skysift.detection.merge import cut_edges, merge_tiles
from skysift.detection.pipeline import overlapped
from skysift.detection.second_look import WORTH_A_LOOK_SCORE, mended, plan_looks
from skysift.detection.suppression import suppression_for
from skysift.detection.tiles import STRIDE_PX, Tile, tiles_for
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
        journal: Journal | None = None,
    ) -> Detections:
        """Objects in the image, or in one window of it, in the image's pixels.

        The scale is the card's pixel scale unless given. It takes every core, unless it is one image `in_batch`.
        With a `journal` it resumes from there, and `progress` hears a PartSearched for each row of tiles.
        """
        window, scale = window or reader.bounds, scale or self._card.pixel_scale
        view, line = _View(window, scale), progress or Progress()
        tiles, streams = tiles_for(self._card, *window.size_at(scale)), self._network.max_streams
        streams = streams if in_batch else min(streams, STREAMS_FOR_ONE_IMAGE, len(tiles))

        def search(part: Window) -> Detections:
            line.check()
            source = Window.around(view.to_image(np.array(part.xyxy, float)))
            if not reader.has_ground(source):
                return Detections(np.empty((0, 4)), np.empty((0, len(self._card.classes)), np.float32))
            # Whole source pixels can scale to one more than the tile has, which would pad it to another shape.
            pixels = padded(reader.read(source, scale)[: part.height, : part.width])
            boxes, scores = self._network.run(pixels, min_score, streams=streams)
            boxes = part.clip(boxes + np.tile((source.x1 - window.x1, source.y1 - window.y1), 2) * scale)
            return self._suppress(Detections(boxes, scores)[areas(boxes) > 0], min_score)

        # One thread more than streams, so that a tile is read or suppressed while the network runs.
        search_all = partial(overlapped, search, threads=STREAMS_FOR_ONE_IMAGE + 1)
        found, cut = merge_tiles(_search_rows(tiles, search_all, view, journal, line))
        if looks := plan_looks(found.xyxy[cut & (found.scores >= WORTH_A_LOOK_SCORE)], tiles[0].window, view.bounds):
            found = mended(found, cut, list(zip(looks, search_all(looks), strict=True)), view.bounds)
        return Detections(view.to_image(found.xyxy), found.class_scores)


@dataclass(frozen=True, slots=True)
class _View:
    """A window of the image after scaling, which is what the tiles cover."""

    window: Window
    scale: float

    @property
    def bounds(self) -> Window:
        return Window(0, 0, *self.window.size_at(self.scale))

    def to_image(self, xyxy: Floats) -> Floats:
        return self.window.clip(xyxy / self.scale + np.tile((self.window.x1, self.window.y1), 2))


def _search_rows(
    tiles: list[Tile],
    search_all: Callable[[list[Window]], Generator[Detections]],
    view: _View,
    journal: Journal | None,
    progress: Progress,
) -> list[tuple[Tile, Detections]]:
    rows = [list(row) for _, row in groupby(tiles, lambda tile: tile.window.y1)]
    kept = list(takewhile(bool, map(journal.row, range(len(rows))))) if journal else []
    found = [part for row in kept for part in row or ()]
    with closing(search_all([tile.window for tile in tiles[len(found) :]])) as results:
        for number, row in enumerate(rows):
            for _ in row if number >= len(kept) else ():
                progress.update("Detecting", len(found), len(tiles))
                found.append(next(results))
            if journal:
                parts = found[number * len(row) : (number + 1) * len(row)]
                if number >= len(kept):
                    journal.keep(number, parts)
                progress.emit(_preview(row, parts, view))
    progress.update("Detecting", len(tiles), len(tiles))
    return list(zip(tiles, found, strict=True))


def _preview(row: list[Tile], parts: list[Detections], view: _View) -> PartSearched:
    seen, owned = row[0].window | row[-1].window, row[0].owned | row[-1].owned
    found, cut = merge_tiles(list(zip(row, parts, strict=True)))
    cut |= cut_edges(found.xyxy, np.array(seen.xyxy), view.bounds).any(1)
    found = found[~cut & owned.contains(centres(found.xyxy))]
    window = Window(*view.to_image(np.array(owned.xyxy, float)).round().astype(int).tolist())
    return PartSearched(window, Detections(view.to_image(found.xyxy), found.class_scores))
