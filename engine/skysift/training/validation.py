"""Scoring a network while it is still in torch, on as much ground as there is time for."""

import itertools
import threading
import time
from collections.abc import Sequence

import numpy as np
import torch

from skysift.core.arrays import Floats, Mask, Pixels
from skysift.core.boxes import Boxes, Detections
from skysift.core.errors import UnreadableImageError
from skysift.core.progress import Progress
from skysift.core.window import Window
from skysift.detection.scale import AutoScale
from skysift.detection.search import TileSearch
from skysift.detection.tiles import plan_tiles
from skysift.evaluation.matching import MIN_SCORE
from skysift.evaluation.predictions import MARGIN_PX
from skysift.evaluation.scoring import choose_threshold, score
from skysift.imagery.reader import open_image
from skysift.models.card import Card
from skysift.networks.builder import Network
from skysift.networks.export import Inference
from skysift.store.ground import Patch
from skysift.training.events import Figures
from skysift.training.hardware import Hardware

PIECE_PX = 2560


class TorchBackend:
    max_streams = 1

    def __init__(self, network: Network, hardware: Hardware) -> None:
        self._hardware, self._lock = hardware, threading.Lock()
        self._inference = Inference(network).to(memory_format=torch.channels_last).to(hardware.device)

    def run(self, pixels: Pixels, threshold: float, *, streams: int = 1) -> list[Floats]:
        with self._lock, torch.no_grad(), self._hardware.autocast():
            inputs = (torch.tensor(value, device=self._hardware.device) for value in (pixels[None], threshold))
            found = self._inference(*inputs)
        return [found.boxes.float().cpu().numpy(), found.scores.float().cpu().numpy()]


class Sample:
    """Ground in a fixed, shuffled order and in pieces, so that any first part of it is a fair sample."""

    def __init__(self, patches: Sequence[Patch], scale: float, hardware: Hardware, progress: Progress) -> None:
        self._hardware, self._progress = hardware, progress
        shuffled = (patches[index] for index in np.random.default_rng(0).permutation(len(patches)))
        self.pieces = [piece for patch in shuffled for piece in _pieces(patch, round(PIECE_PX / scale))]

    def search(
        self, card: Card, network: Network, seconds: float, most: int | None = None, wanted: Mask | None = None
    ) -> list[Detections]:
        """What the network finds on the first pieces: at least one, then more until the time is up."""
        if not self.pieces:
            return []
        end_s, found = time.monotonic() + seconds, list[Detections]()
        detector = TileSearch(card, network.architecture.suppression, TorchBackend(network, self._hardware))
        for _, group in itertools.groupby(self.pieces[:most], lambda piece: piece.image.id):
            pieces = list(group)
            scale = AutoScale.of(card, wanted).for_image(pieces[0].image.camera, pieces[0].image.bounds)
            try:
                with open_image(pieces[0].image.source) as reader, self._hardware.as_one_lane():
                    for piece in pieces:
                        self._progress.check()
                        window = piece.window.grown(round(MARGIN_PX / scale)) & reader.bounds
                        found.append(detector.detect(reader, MIN_SCORE, scale=scale, window=window))
                        if time.monotonic() > end_s:
                            return found
            except UnreadableImageError as error:
                self._progress.notice(f"Left out of scoring: {error}")
                first = next(row for row, piece in enumerate(self.pieces) if piece is pieces[0])
                del self.pieces[first : first + len(pieces)], found[first:]
        return found

    def figures(self, found: Sequence[Detections], class_ids: Sequence[int]) -> Figures:
        return score(self.pieces[: len(found)], _boxes(found, class_ids, runners_up=True)) if found else {}

    def threshold(self, found: Sequence[Detections], class_ids: Sequence[int]) -> float | None:
        return choose_threshold(self.pieces[: len(found)], _boxes(found, class_ids, runners_up=False))

    def share(self, count: int) -> float | None:
        areas_px = [piece.window.area for piece in self.pieces]
        return sum(areas_px[:count]) / sum(areas_px) if areas_px else None


def _boxes(found: Sequence[Detections], class_ids: Sequence[int], *, runners_up: bool) -> list[Boxes]:
    return [part.boxes(MIN_SCORE, runners_up=runners_up, class_map=np.array(class_ids)) for part in found]


def _pieces(patch: Patch, side_px: int) -> list[Patch]:
    whole = patch.window
    tiles = plan_tiles(whole.width, whole.height, side_px, 0)
    return [patch.part(Window.around(np.add(tile.owned.xyxy, whole.xyxy[:2] * 2))) for tile in tiles]
