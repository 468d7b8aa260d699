"""What goes where in a chip, and the labels that result. No pixel is touched here."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skysift.core.arrays import Floats, Ints
from skysift.core.boxes import IGNORE, Boxes, areas, centres
from skysift.core.overlap import intersection
from skysift.core.window import Window
from skysift.training.recipe import Recipe
from skysift.training.sheets import Sheet
from skysift.training.sizing import rarity
from skysift.training.targets import ZONE_STRIDE

LEAST_VISIBLE, LEAST_SIDE_PX, MOST_COVERED = 0.3, 2, 0.6
ROOM = 1.15


@dataclass(frozen=True, slots=True)
class Layer:
    """Part of a sheet, laid over a window of the chip."""

    sheet: Sheet
    window: Window
    to_sheet: Floats
    """2 x 3, from the chip's pixel edges to the sheet's."""


@dataclass(slots=True)
class Layout:
    zones: NDArray[np.uint8]
    colour: Floats
    """3 x 4, from RGB in 0..255 and a one."""
    layers: list[Layer] = field(default_factory=list)
    xyxy: Floats = field(default_factory=lambda: np.empty((0, 4)))
    classes: Ints = field(default_factory=lambda: np.empty(0, int))
    mix: float = 0.0
    """How much of the chip before it in the batch is blended in."""

    def add(self, xyxy: Floats, classes: Ints) -> None:
        self.xyxy, self.classes = np.concatenate((self.xyxy, xyxy)), np.concatenate((self.classes, classes))

    def ignore(self, regions: Floats) -> None:
        for region in regions:
            self.zones[Window.around(region / ZONE_STRIDE).slices] = 0


class _View(NamedTuple):
    """What a window is to show, and the turn from steps in the chip to steps in the sheet."""

    sheet: Sheet
    point: Floats
    size: Floats
    turn: Floats

    @property
    def needs_px(self) -> Floats:
        return np.abs(np.linalg.inv(self.turn)) @ self.size


class _Lottery:
    """Draws one of the things that sheets hold, by weight."""

    def __init__(self, sheets: Sequence[Sheet], counts: Sequence[int], weights: Floats) -> None:
        self._sheets, self._firsts, self._totals = sheets, np.cumsum([0, *counts]), np.cumsum(weights)

    def __bool__(self) -> bool:
        return bool(self._totals.any())

    def draw(self, random: np.random.Generator) -> tuple[Sheet, int]:
        row = int(self._totals.searchsorted(random.random() * self._totals[-1], "right"))
        sheet = int(self._firsts.searchsorted(row, "right")) - 1
        return self._sheets[sheet], row - int(self._firsts[sheet])


class Composer:
    """Lays out random chips from the sheets that are at hand."""

    def __init__(self, sheets: Sequence[Sheet], recipe: Recipe, chip_px: int, random: np.random.Generator) -> None:
        self._recipe, self._chip, self._random = recipe, Window(0, 0, chip_px, chip_px), random
        counts, rejected = [len(sheet.objects) for sheet in sheets], [len(sheet.rejected_px) for sheet in sheets]
        weights = rarity(np.concatenate([sheet.objects.class_ids for sheet in sheets])) ** recipe.favour_rare
        weights /= np.repeat(counts, counts) ** recipe.favour_sparse
        self._objects = _Lottery(sheets, counts, weights)
        self._rejections = _Lottery(sheets, rejected, np.ones(sum(rejected)))
        self._ground = _Lottery(sheets, [1] * len(sheets), np.array([float(sheet.area) for sheet in sheets]))
        pasteable = np.concatenate([sheet.pasteable for sheet in sheets]) if recipe.pastes else 0
        self._pasteable = _Lottery(sheets, counts, weights * pasteable)

    def batch(self, count: int, *, closing: bool) -> list[Layout]:
        layouts = [self._layout(closing) for _ in range(count)]
        for before, layout in zip(layouts[::2], layouts[1::2], strict=False):
            if not closing and self._random.random() < 2 * self._recipe.mixup:
                layout.mix, layout.zones = self._random.beta(32, 32), np.minimum(layout.zones, before.zones)
                layout.add(before.xyxy, before.classes)
        return layouts

    def _layout(self, closing: bool) -> Layout:
        random, side = self._random, self._chip.width
        layout, windows = Layout(np.zeros((side // ZONE_STRIDE,) * 2, np.uint8), self._colour()), [self._chip]
        mosaic = not closing and random.random() < self._recipe.mosaic
        views = sorted((self._view() for _ in range(4 if mosaic else 1)), key=lambda view: -view.needs_px.max())
        if mosaic:
            # The first window is widened to hold the largest object, which would otherwise never be seen whole.
            split = np.maximum(random.uniform(0.3, 0.7, 2) * side, views[0].needs_px * ROOM)
            x, y = (min(ZONE_STRIDE * math.ceil(place / ZONE_STRIDE), side) for place in split)
            windows = [Window(0, 0, x, y), Window(x, 0, side, y), Window(0, y, x, side), Window(x, y, side, side)]
        for window, view in zip(windows, views, strict=True):
            if window.area:
                self._lay_ground(layout, window, view)
        if self._pasteable and not closing:
            for _ in range(int(self._recipe.pastes + random.random())):
                self._paste(layout)
        return layout

    def _view(self) -> _View:
        sheet, point, size = self._place()
        return _View(sheet, point, size, self._turn(sheet, self._recipe.rotation_deg))

    def _place(self) -> tuple[Sheet, Floats, Floats]:
        """A sheet, a point on it that should be in view, and the size of what lies there."""
        luck, recipe = self._random.random(), self._recipe
        if luck < recipe.on_objects:
            sheet, row = self._objects.draw(self._random)
            box = sheet.objects.xyxy[row]
            return sheet, centres(box), box[2:] - box[:2]
        if luck > 1 - recipe.on_rejections and self._rejections:
            sheet, row = self._rejections.draw(self._random)
            return sheet, sheet.rejected_px[row], np.zeros(2)
        sheet, _ = self._ground.draw(self._random)
        return sheet, self._random.random(2) * sheet.size, np.zeros(2)

    def _lay_ground(self, layout: Layout, window: Window, view: _View) -> None:
        sheet, point, size, turn = view
        half = np.abs(turn) @ (window.width / 2, window.height / 2)
        middle = point + np.maximum(half - size / 2, 0) * self._random.uniform(-1, 1, 2)
        middle = np.minimum(
            np.maximum(middle, np.minimum(half, sheet.size - half)), np.maximum(half, sheet.size - half)
        )
        corners = np.array(window.xyxy, float)
        layout.layers.append(_layer(sheet, window, turn, middle))
        layout.zones[Window.around(corners / ZONE_STRIDE).slices] = sheet.zone

        labels = _near(sheet.labels, middle, half)
        to_chip = np.linalg.inv(turn)
        on_sheet = Window(0, 0, *sheet.size).clip(labels.xyxy)
        places = (centres(on_sheet) - middle) @ to_chip.T + centres(corners)
        reach = (on_sheet[:, 2:] - on_sheet[:, :2]) / 2 @ np.abs(to_chip.T)
        xyxy = window.clip(np.concatenate((places - reach, places + reach), 1))
        whole = (labels.sizes_px @ np.abs(to_chip.T)).prod(1)
        seen = (areas(xyxy) >= LEAST_VISIBLE * whole) & ((xyxy[:, 2:] - xyxy[:, :2]).min(1) >= LEAST_SIDE_PX)
        ignored = labels.class_ids == IGNORE
        layout.add(xyxy[seen & ~ignored], labels.class_ids[seen & ~ignored])
        layout.ignore(xyxy[ignored & (areas(xyxy) > 0)])

    def _paste(self, layout: Layout) -> None:
        """Lay an object partly over one that is there, unless that would hide too much of any."""
        sheet, row = self._pasteable.draw(self._random)
        box, turn = sheet.objects.xyxy[row], self._turn(sheet, 0)
        size, middle = np.abs(np.linalg.inv(turn)) @ (box[2:] - box[:2]), self._random.random(2) * self._chip.width
        if len(layout.xyxy):
            under = layout.xyxy[self._random.integers(len(layout.xyxy))]
            middle = centres(under) + (size + under[2:] - under[:2]) / 2 * self._random.uniform(-1, 1, 2)
        xyxy = np.concatenate((middle - size / 2, middle + size / 2)).round()
        window = Window.around(xyxy)
        hidden = intersection(layout.xyxy, xyxy) > MOST_COVERED * areas(layout.xyxy)
        if window & self._chip == window and size.min() >= LEAST_SIDE_PX and not hidden.any():
            layout.layers.append(_layer(sheet, window, turn, centres(box)))
            layout.add(xyxy[None], sheet.objects.class_ids[row : row + 1])

    def _turn(self, sheet: Sheet, rotation_deg: float) -> Floats:
        """A random zoom, flip and rotation, from steps in the chip to steps in the sheet."""
        zoom, tilt, mirror, quarter, luck = self._random.uniform(-1, 1, 5).tolist()
        angle, nadir = math.radians(tilt * rotation_deg), sheet.nadir
        if nadir or (nadir is None and abs(luck) < self._recipe.turn_unknown_views):
            angle += math.floor(2 * quarter) * math.pi / 2
        step, sign = self._recipe.zoom**zoom / sheet.enlargement, math.copysign(1, mirror)
        cos, sin = step * math.cos(angle), step * math.sin(angle)
        return np.array(((sign * cos, -sin), (sign * sin, cos)))

    def _colour(self) -> Floats:
        hue, saturation, gain, contrast = self._random.uniform(-1, 1, 4).tolist()
        recipe, grey = self._recipe, np.full((3, 3), 1 / 3)
        angle, around_grey = 2 * math.pi * hue * recipe.hue, np.array(((0, -1, 1), (1, 0, -1), (-1, 1, 0))) / 3**0.5
        tint = math.cos(angle) * (np.eye(3) - grey) + math.sin(angle) * around_grey
        gain, contrast = 1 + gain * recipe.brightness, 1 + contrast * recipe.brightness / 2
        matrix = (grey + tint * (1 + saturation * recipe.saturation)) * contrast
        return gain * np.column_stack((matrix, np.full(3, 114 * (1 - contrast))))


def _layer(sheet: Sheet, window: Window, turn: Floats, middle: Floats) -> Layer:
    return Layer(sheet, window, np.column_stack((turn, middle - turn @ centres(np.array(window.xyxy, float)))))


def _near(labels: Boxes, middle: Floats, half: Floats) -> Boxes:
    return labels[Window.around(np.concatenate((middle - half, middle + half))).touches(labels.xyxy)]
