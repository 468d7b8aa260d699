"""Cars, drawn from above."""

from dataclasses import dataclass

import cv2
import numpy as np

from skysift.core.arrays import Floats
from skysift.demo.paint import PX_PER_M, coverage, patch_around, rectangle, shadow

PAINTS = (
    (238, 238, 240), (232, 233, 236), (226, 226, 222), (186, 190, 196), (160, 165, 172), (112, 118, 126),
    (176, 36, 40), (140, 32, 44), (44, 82, 156), (96, 140, 186), (62, 66, 76), (196, 178, 146),
)  # fmt: skip
SPRITE_PX = (180, 76)
GLASS = np.array([26, 34, 44], np.float32)


@dataclass(frozen=True, slots=True)
class Car:
    x_m: float
    y_m: float
    angle_deg: float
    """Of the nose, from east towards south."""
    length_m: float
    paint: int
    hatchback: bool

    @classmethod
    def any(cls, rng: np.random.Generator, x_m: float, y_m: float, angle_deg: float) -> Car:
        x_m, y_m, angle_deg = rng.normal((x_m, y_m, angle_deg), (0.1, 0.1, 1.5)).tolist()
        return cls(x_m, y_m, angle_deg, rng.uniform(4.2, 4.75), int(rng.integers(len(PAINTS))), rng.random() < 0.45)

    def place(self, shares: Floats) -> Floats:
        """From shares of the length and width, each -1 to 1, to the ground."""
        cos, sin = np.cos(np.radians(self.angle_deg)), np.sin(np.radians(self.angle_deg))
        sized = shares * (self.length_m / 2, self.length_m * 0.21)
        return sized @ np.array([[cos, sin], [-sin, cos]]) + (self.x_m, self.y_m)

    @property
    def outline_m(self) -> Floats:
        return self.place(_body())


def _body() -> Floats:
    turn = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    along, across = np.cos(turn), np.sin(turn)
    return np.stack([np.sign(along) * np.abs(along) ** 0.26, 0.95 * np.sign(across) * np.abs(across) ** 0.42], 1)


def _mirrored(*half: tuple[float, float]) -> Floats:
    return np.array([*half, *((along, -across) for along, across in reversed(half))])


def _sprite(car: Car) -> Floats:
    """RGBA, with the nose to the right."""
    size = np.array(SPRITE_PX)
    along, across = np.meshgrid(*(np.linspace(-1, 1, side, dtype=np.float32) for side in SPRITE_PX))
    paint = np.array(PAINTS[car.paint], np.float32)
    light = 1 - 0.42 * np.abs(across) ** 5 - 0.3 * np.abs(along) ** 12 - 0.05 * across
    colour = paint * light[..., None] + 22 * np.exp(-(((np.abs(across) - 0.55) / 0.1) ** 2))[..., None]

    def part(outline: Floats, tone: Floats | tuple[int, int, int]) -> Floats:
        mask = coverage(colour.shape, (outline + 1) / 2 * size)[..., None]
        colour[:] += (np.asarray(tone, np.float32) - colour) * mask
        return mask

    tail, roof_end = (-0.88, -0.70) if car.hatchback else (-0.72, -0.44)
    glass = GLASS + 34 * np.clip(along * 1.2 - across * 0.5, 0, 1)[..., None]
    part(_mirrored((0.53, 0), (0.51, 0.4), (0.43, 0.74), (0.16, 0.59), (0.19, 0.3), (0.2, 0)), glass)
    part(_mirrored((tail, 0), (tail + 0.02, 0.4), (tail + 0.07, 0.66), (roof_end, 0.55), (roof_end - 0.02, 0)), glass)
    if car.length_m > 4.45:
        part(rectangle(-0.1, -0.36, 0.08, 0.36), GLASS + 10)
    alpha = coverage(colour.shape, (_body() + 1) / 2 * size)[..., None]
    for side in np.array([[1, 1], [1, -1]]):
        part(np.array([(0.36, 0.83), (0.12, 0.68), (roof_end + 0.04, 0.66), (tail + 0.16, 0.81)]) * side, GLASS)
        part(np.array([(0.96, 0.42), (0.91, 0.72), (0.8, 0.82), (0.88, 0.5)]) * side, (196, 204, 212))
        part(np.array([(-0.98, 0.36), (-0.94, 0.72), (-0.86, 0.82), (-0.93, 0.44)]) * side, (140, 24, 28))
        alpha = np.maximum(alpha, part(rectangle(0.29, 0.86, 0.36, 1.0) * side, paint * 0.85))
    return np.concatenate([colour, alpha], 2)


def draw_car(canvas: Floats, car: Car) -> None:
    shadow(canvas, car.outline_m, 1.3)
    patch, corners_px = patch_around(canvas, car.place(rectangle(-1, -1, 1, 1)))
    size = (round(car.length_m * PX_PER_M), round(car.length_m * 0.42 * PX_PER_M))
    sprite = cv2.resize(_sprite(car), size, interpolation=cv2.INTER_AREA)
    ends = (rectangle(0, 0, *size), corners_px)
    matrix = cv2.getAffineTransform(*((points[:3] - 0.5).astype(np.float32) for points in ends))
    placed = cv2.warpAffine(sprite, matrix, patch.shape[1::-1], flags=cv2.INTER_CUBIC)
    patch += (placed[..., :3] - patch) * placed[..., 3:].clip(0, 1)
