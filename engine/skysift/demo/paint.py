"""Brushes for the rendered landscape. A canvas is float RGB; x runs east and y south, in metres."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from skysift.core.arrays import Floats

PX_PER_M = 20
SHADOW_M = np.array([0.30, 0.22])
"""How far a shadow falls for each metre of height."""
SUBPIXEL_BITS = 4


def noise(rng: np.random.Generator, shape: tuple[int, ...], *octaves: tuple[float, float]) -> Floats:
    """Smooth noise about zero, from pairs of grain size in metres and strength."""
    total = np.zeros(shape[:2], np.float32)
    for grain_m, strength in octaves:
        coarse = rng.standard_normal([int(side / grain_m / PX_PER_M) + 2 for side in shape[:2]], np.float32)
        total += cv2.resize(coarse * strength, shape[1::-1], interpolation=cv2.INTER_CUBIC)
    return total


def rectangle(x1: float, y1: float, x2: float, y2: float) -> Floats:
    return np.array([[x1, y1], [x2, y1], [x2, y2], [x1, y2]], float)


def coverage(shape: tuple[int, ...], outline_px: Floats) -> Floats:
    """How much of each pixel lies inside an outline."""
    mask = np.zeros(shape[:2], np.uint8)
    corners = np.round((outline_px - 0.5) * 2**SUBPIXEL_BITS).astype(np.int32)
    cv2.fillPoly(mask, [corners], 255, cv2.LINE_AA, SUBPIXEL_BITS)
    return mask.astype(np.float32) / 255


def patch_around(canvas: Floats, outline_m: Floats, margin_px: int = 8) -> tuple[Floats, Floats]:
    """The part of a canvas that holds an outline, and the outline in that part's pixels."""
    outline_px = outline_m * PX_PER_M
    x1, y1 = np.maximum(outline_px.min(0).astype(int) - margin_px, 0)
    x2, y2 = outline_px.max(0).astype(int) + margin_px
    return canvas[y1:y2, x1:x2], outline_px - (x1, y1)


def fill(
    canvas: Floats, outline_m: Floats, colour: ArrayLike, *, opacity: float = 1.0, blur_px: float = 0.0
) -> tuple[Floats, Floats]:
    """Paint a shape. Returns the patch that holds it and its mask there, for adding texture."""
    patch, outline_px = patch_around(canvas, outline_m)
    mask = coverage(patch.shape, outline_px)
    mask = np.asarray(cv2.GaussianBlur(mask, (0, 0), blur_px) if blur_px else mask, np.float32)[..., None]
    patch += (np.asarray(colour, np.float32) - patch) * (mask * opacity)
    return patch, mask


def surface(
    canvas: Floats, outline_m: Floats, colour: ArrayLike, rng: np.random.Generator, *octaves: tuple[float, float]
) -> None:
    patch, mask = fill(canvas, outline_m, colour)
    patch += noise(rng, patch.shape, *octaves)[..., None] * mask


def shadow(canvas: Floats, outline_m: Floats, height_m: float) -> None:
    swept = cv2.convexHull(np.vstack([outline_m, outline_m + SHADOW_M * height_m]).astype(np.float32))
    fill(canvas, swept.reshape(-1, 2).astype(float), (14, 20, 30), opacity=0.58, blur_px=1.6)
