"""Heat maps of where a model responds. Making them runs the model, so the window does it in another process."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

import cv2
import numpy as np
from scipy.special import expit

from skysift.core.arrays import Floats, Pixels
from skysift.core.progress import Progress
from skysift.core.window import Window
from skysift.evaluation.matching import MIN_SCORE
from skysift.evaluation.predictions import Request
from skysift.imagery.reader import open_image
from skysift.models.card import Model

CELL_PX, LONGEST_SIDE_PX = 4, 4096
"""As the network sees them."""

TileMapper = Callable[[Pixels], Floats]
"""From a tile's padded pixels to a value for each of its cells."""


class Overlay(Enum):
    RESPONSE = auto()
    GATE = auto()


@dataclass(frozen=True, slots=True, eq=False)
class HeatMap:
    window: Window
    values: Floats
    rgba: Pixels
    legend: str


def heat_maps(
    overlay: Overlay, requests: Sequence[Request], centre_px: tuple[float, float], *, progress: Progress | None = None
) -> list[HeatMap | None]:
    """None for a gate that the model lacks. Of a very large window, only the part round `centre_px` is mapped."""
    return [_heat_map(overlay, request, centre_px) for request in (progress or Progress()).track("Heat map", requests)]


def _heat_map(overlay: Overlay, request: Request, centre_px: tuple[float, float]) -> HeatMap | None:
    from skysift.detection.search import padded
    from skysift.detection.tiles import tiles_for

    mapper = _response(request.model) if overlay == Overlay.RESPONSE else _gate(request.model)
    if mapper is None:
        return None
    whole, reach_px = request.window, LONGEST_SIDE_PX / request.scale / 2
    centre = np.maximum(np.minimum(centre_px, np.subtract(whole.xyxy[2:], reach_px)), np.add(whole.xyxy[:2], reach_px))
    window = Window.around(np.concatenate((centre - reach_px, centre + reach_px))) & whole
    with open_image(request.source) as reader:
        pixels = reader.read(window, request.scale)
    values = np.zeros(pixels.shape[:2], np.float32)
    for tile in tiles_for(request.model.card, *window.size_at(request.scale)):
        seen, own = padded(pixels[tile.window.slices]), tile.owned
        spread = cv2.resize(mapper(seen), seen.shape[1::-1], interpolation=cv2.INTER_LINEAR)
        values[own.slices] = spread[own.y1 - tile.window.y1 :, own.x1 - tile.window.x1 :][: own.height, : own.width]
    values = np.ascontiguousarray(values[CELL_PX // 2 :: CELL_PX, CELL_PX // 2 :: CELL_PX])
    return HeatMap(window, values, *_painted(overlay, values))


def _painted(overlay: Overlay, values: Floats) -> tuple[Pixels, str]:
    if overlay == Overlay.RESPONSE:
        level = np.sqrt(values)
        opacity, legend = np.minimum(0.45 + level, 0.85), "Bright where the model gives a high score to any class."
    else:
        level = (values - values.min()) / max(float(np.ptp(values)), 1e-6)
        opacity = np.full_like(level, 0.6)
        low, high = expit((values.min(), values.max()))
        # A trained gate is often saturated, and then only what goes into its sigmoid has any shape.
        state = "is fully open all over this photo" if low > 0.995 else f"lets {low:.0%} to {high:.0%} through"
        legend = f"Bright where the gate is driven hardest. It {state}."
    colours = cv2.applyColorMap((255 * level).astype(np.uint8), cv2.COLORMAP_INFERNO)[..., ::-1]
    return np.ascontiguousarray(np.dstack((colours, 255 * opacity)), np.uint8), legend


def _response(model: Model) -> TileMapper:
    from skysift.detection.detector import Detector

    backend = Detector(model, "onnxruntime").backend

    def respond(pixels: Pixels) -> Floats:
        scores, cells = backend.run(pixels, MIN_SCORE, ("scores", "cells"))
        values = np.zeros(np.array(pixels.shape[:2]) // CELL_PX, np.float32)
        for score, (x, y, stride) in zip(scores.max(1, initial=0), cells / CELL_PX, strict=True):
            reach = stride / 2 + 1
            spot = values[max(round(y - reach), 0) : round(y + reach), max(round(x - reach), 0) : round(x + reach)]
            np.maximum(spot, score, out=spot)
        return np.asarray(cv2.GaussianBlur(values, (0, 0), 1), np.float32)

    return respond


def _gate(model: Model) -> TileMapper | None:
    if not model.trainable:
        return None
    from skysift.networks.gate import gate_reader

    return gate_reader(model)
