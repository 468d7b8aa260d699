"""An endless village, a block at a time: streets, car parks, houses, fields and trees."""

from collections.abc import Callable

import cv2
import numpy as np

from skysift.core.arrays import Floats, Pixels
from skysift.demo.cars import Car, draw_car
from skysift.demo.paint import PX_PER_M, SHADOW_M, fill, noise, patch_around, rectangle, shadow, surface

BLOCK_M, STREET_M, PLOT_M, BAY_M = 64, 8, 26, 2.75
BLOCK_PX = BLOCK_M * PX_PER_M
PLOTS = ((10.0, 10.0), (36.5, 10.0), (10.0, 36.5), (36.5, 36.5))
BAY_ROWS = ((6.5, 90), (18.0, 270))
BAYS = 8
ROOFS = ((158, 88, 66), (112, 110, 114), (142, 104, 84), (88, 96, 108))
ASPHALT, CONCRETE, WHITE = (104, 105, 108), (172, 168, 160), (226, 226, 220)
GRAIN = ((6, 3.5), (1.2, 2.5), (0.3, 2), (0.08, 3))
Rng = np.random.Generator
Block = tuple[int, int]


def _rng(seed: int, block: Block, purpose: int) -> Rng:
    return np.random.default_rng([seed, block[0] + 2**20, block[1] + 2**20, purpose])


def _tree(canvas: Floats, rng: Rng, x: float, y: float) -> None:
    radius_m, turn = rng.uniform(1.7, 3.0), np.linspace(0, 2 * np.pi, 40, endpoint=False)
    lumps = 1 + 0.07 * np.sin(5 * turn + rng.uniform(0, 6)) + rng.normal(0, 0.05, len(turn))
    crown = np.stack([np.cos(turn), np.sin(turn)], 1) * (radius_m * lumps)[:, None] + (x, y)
    fill(canvas, crown + SHADOW_M * 3.5, (14, 24, 24), opacity=0.6, blur_px=2.5)
    patch, mask = fill(canvas, crown, rng.normal((62, 90, 44), (8, 6, 4)), blur_px=1)
    middle_px = patch_around(canvas, crown)[1].mean(0)
    rows, columns = np.indices(patch.shape[:2], np.float32)
    away = (columns - middle_px[0] + rows - middle_px[1]) / (radius_m * PX_PER_M)
    leaves = noise(rng, patch.shape, (0.7, 0.17), (0.25, 0.16), (0.1, 0.1)) - 0.22 * away
    patch *= 1 + leaves[..., None] * mask


def _car_park(canvas: Floats, rng: Rng, x: float, y: float) -> None:
    surface(canvas, rectangle(x + 0.7, y + 3.2, x + 25.3, y + 21.3), CONCRETE, rng, *GRAIN)
    surface(canvas, rectangle(x + 1, y + 3.5, x + 25, y + 21), (112, 112, 114), rng, *GRAIN)
    west = x < BLOCK_M / 2
    ends = (STREET_M - 0.2, x + 1.2) if west else (x + 24.8, BLOCK_M)
    surface(canvas, rectangle(ends[0], y + 9.7, ends[1], y + 14.8), (112, 112, 114), rng, *GRAIN)
    for row_m, _ in BAY_ROWS:
        for left in x + 2 + BAY_M * np.arange(BAYS + 1):
            fill(canvas, rectangle(left, y + row_m - 2.6, left + 0.07, y + row_m + 2.6), WHITE, opacity=0.7)


def _house(canvas: Floats, rng: Rng, x: float, y: float) -> None:
    x1, y1 = x + rng.uniform(2, 6), y + rng.uniform(3, 6)
    x2, y2 = x1 + rng.uniform(13, 17), y1 + rng.uniform(8.5, 10.5)
    surface(canvas, rectangle(x1 - 1, y1 - 1, x2 + 1, y2 + 3), CONCRETE, rng, *GRAIN)
    corners, half = rectangle(x1, y1, x2, y2), (y2 - y1) / 2
    shadow(canvas, corners, 5)
    west, east, colour = (x1 + half, y1 + half), (x2 - half, y1 + half), np.array(ROOFS[rng.integers(len(ROOFS))])
    fill(canvas, corners, colour * 0.6)
    for side, (ridge, light) in enumerate((([east, west], 1.14), ([east], 0.8), ([west, east], 0.88), ([west], 1.24))):
        patch, mask = fill(canvas, np.array([corners[side], corners[(side + 1) % 4], *ridge]), colour * light)
        tiles = 5 * np.sin(np.indices(patch.shape[:2], np.float32)[side % 2] * 1.1)
        patch += (tiles + noise(rng, patch.shape, (1.5, 3), (0.2, 4)))[..., None] * mask
    for left in x + 3.5 + 6 * np.flatnonzero(rng.random(4) < 0.7):
        _tree(canvas, rng, left, y + rng.uniform(21, 22.5))


def _field(canvas: Floats, rng: Rng, x: float, y: float) -> None:
    patch, mask = fill(canvas, rectangle(x + 1, y + 1, x + 25, y + 25), (134, 114, 88), blur_px=2)
    furrows = np.sin(np.indices(patch.shape[:2], np.float32)[rng.integers(2)] * 0.36)
    crop = np.clip(furrows + noise(rng, patch.shape, (5, 0.35), (0.3, 0.5)), 0, 1)[..., None]
    patch += (crop * np.array((-62, -6, -38), np.float32) + noise(rng, patch.shape, *GRAIN)[..., None] * 1.6) * mask


def _wood(canvas: Floats, rng: Rng, x: float, y: float) -> None:
    for left, top in sorted(rng.uniform(3.5, PLOT_M - 4, (16, 2)).tolist(), key=sum, reverse=True):
        _tree(canvas, rng, x + left, y + top)


def _plots(seed: int, block: Block) -> list[Callable[[Floats, Rng, float, float], None]]:
    rng = _rng(seed, block, 0)
    kinds = [_car_park, _house, _wood, (_field, _house)[rng.integers(2)]]
    return [kinds[index] for index in rng.permutation(len(kinds))]


def parked_cars(seed: int, block: Block, visit: int) -> list[Car]:
    """In the block's own metres. Between visits, about one space in six changes hands."""
    x, y = PLOTS[_plots(seed, block).index(_car_park)]
    spaces = [(x + 2 + BAY_M * (bay + 0.5), y + row, angle, 0.7) for row, angle in BAY_ROWS for bay in range(BAYS)]
    spaces += [(along, 6.7, 0, 0.4) for along in range(14, 60, 7)]
    cars = []
    for number, (left, top, angle_deg, chance) in enumerate(spaces):
        changes = _rng(seed, block, 100 + number).random(visit) < 1 / 6
        rng = _rng(seed, block, 1000 * (1 + int(changes.sum())) + number)
        if rng.random() < chance:
            cars.append(Car.any(rng, left, top, angle_deg))
    return cars


def _streets(canvas: Floats, rng: Rng) -> None:
    for margin_m, colour in ((1.4, CONCRETE), (0, ASPHALT)):
        surface(canvas, rectangle(-1, -1, BLOCK_M + 1, STREET_M + margin_m), colour, rng, *GRAIN)
        surface(canvas, rectangle(-1, STREET_M - 0.2, STREET_M + margin_m, BLOCK_M + 1), colour, rng, *GRAIN)
    for turned in (1, -1):
        surface(canvas, rectangle(STREET_M, BLOCK_M - 1, BLOCK_M + 1, BLOCK_M + 1)[:, ::turned], CONCRETE, rng, *GRAIN)
        for along in range(14, 62, 6):
            fill(canvas, rectangle(along, 3.9, along + 2.5, 4.02)[:, ::turned], WHITE, opacity=0.8)
    for across in np.arange(0.7, 7.5, 1.0):
        fill(canvas, rectangle(across, 9.5, across + 0.45, 12.5), WHITE, opacity=0.8)


def draw_block(seed: int, block: Block, visit: int) -> Pixels:
    rng, shape = _rng(seed, block, 1), (BLOCK_PX, BLOCK_PX)
    dryness = noise(rng, shape, (9, 0.22), (2, 0.13), (0.5, 0.1))
    blades = noise(rng, shape, (0.25, 3.5), (0.08, 5))
    channels = [dryness * dry + blades + green for green, dry in ((104, 44), (124, 20), (70, 24))]
    canvas = np.asarray(cv2.merge(channels), np.float32)
    _streets(canvas, rng)
    for draw, (x, y) in zip(_plots(seed, block), PLOTS, strict=True):
        draw(canvas, rng, x, y)
    for car in parked_cars(seed, block, visit):
        draw_car(canvas, car)
    return canvas.clip(0, 255).astype(np.uint8)
