"""What goes where in a chip, and the labels that result. No pixel is touched here."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skysift.core.arrays import Floats, Ints
from skysift.core.boxes import IGNORE, areas, centres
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
    needs_px: Floats
    """`size` in the chip."""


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
        """Whatever can be is worked out for all chips at once, since a GPU would otherwise wait for this."""
        zones = np.zeros((count, *(self._chip.width // ZONE_STRIDE,) * 2), np.uint8)
        layouts = [Layout(*parts) for parts in zip(zones, self._colours(count), strict=True)]
        shown = [(layout, window, view) for layout in layouts for window, view in self._divide(closing) if window.area]
        self._lay_ground(*zip(*shown, strict=True))
        for layout in layouts if self._pasteable and not closing else ():
            for _ in range(int(self._recipe.pastes + self._random.random())):
                self._paste(layout)
        for before, layout in zip(layouts[::2], layouts[1::2], strict=False):
            if not closing and self._random.random() < 2 * self._recipe.mixup:
                layout.mix, layout.zones = self._random.beta(32, 32), np.minimum(layout.zones, before.zones)
                layout.add(before.xyxy, before.classes)
        return layouts

    def _divide(self, closing: bool) -> Iterable[tuple[Window, _View]]:
        """A chip's windows, and what each shows."""
        if closing or self._random.random() >= self._recipe.mosaic:
            return [(self._chip, self._view())]
        views, side = sorted((self._view() for _ in range(4)), key=lambda view: -max(view.needs_px)), self._chip.width
        # The first window is widened to hold the largest object, which would otherwise never be seen whole.
        split = np.maximum(self._random.uniform(0.3, 0.7, 2) * side, views[0].needs_px * ROOM)
        x, y = (min(ZONE_STRIDE * math.ceil(place / ZONE_STRIDE), side) for place in split)
        windows = Window(0, 0, x, y), Window(x, 0, side, y), Window(0, y, x, side), Window(x, y, side, side)
        return zip(windows, views, strict=True)

    def _view(self) -> _View:
        sheet, point, size = self._place()
        turn = self._turn(sheet, self._recipe.rotation_deg)
        return _View(sheet, point, size, turn, _size_in_chip(size, turn))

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

    def _lay_ground(self, layouts: Sequence[Layout], windows: Sequence[Window], views: Sequence[_View]) -> None:
        """Each layout, window and view make one layer."""
        sheets, *columns = zip(*views, strict=True)
        points, sizes, turns, _ = map(np.array, columns)
        corners, ends = np.array([window.xyxy for window in windows], float), np.array([s.size for s in sheets])
        half = _turned(np.abs(turns), corners[:, 2:] - corners[:, :2]) / 2
        middles = points + np.maximum(half - sizes / 2, 0) * self._random.uniform(-1, 1, half.shape)
        middles = middles.clip(np.minimum(half, ends - half), np.maximum(half, ends - half))
        maps = _to_sheet(turns, middles, corners)
        in_view = np.concatenate((middles - half, middles + half), 1).astype(int).tolist()
        found = _labels_in(sheets, [Window(*xyxy).grown(1) for xyxy in in_view], maps, corners)
        for layout, sheet, window, to_sheet, labels in zip(layouts, sheets, windows, maps, found, strict=True):
            layout.layers.append(Layer(sheet, window, to_sheet))
            layout.zones[Window(*(edge // ZONE_STRIDE for edge in window.xyxy)).slices] = sheet.zone
            xyxy, classes, ignored = labels
            layout.add(xyxy, classes)
            layout.ignore(ignored)

    def _paste(self, layout: Layout) -> None:
        """Lay an object partly over one that is there, unless that would hide too much of any."""
        sheet, row = self._pasteable.draw(self._random)
        box, turn = sheet.objects.xyxy[row], self._turn(sheet, 0)
        size, middle = _size_in_chip(box[2:] - box[:2], turn), self._random.random(2) * self._chip.width
        if len(layout.xyxy):
            under = layout.xyxy[self._random.integers(len(layout.xyxy))]
            middle = centres(under) + (size + under[2:] - under[:2]) / 2 * self._random.uniform(-1, 1, 2)
        xyxy = np.concatenate((middle - size / 2, middle + size / 2)).round()
        window = Window.around(xyxy)
        hidden = intersection(layout.xyxy, xyxy) > MOST_COVERED * areas(layout.xyxy)
        if window & self._chip == window and size.min() >= LEAST_SIDE_PX and not hidden.any():
            layout.layers.append(Layer(sheet, window, _to_sheet(turn, centres(box), xyxy)))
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

    def _colours(self, count: int) -> Floats:
        hue, saturation, gain, contrast = self._random.uniform(-1, 1, (4, count, 1, 1))
        recipe, grey = self._recipe, np.full((3, 3), 1 / 3)
        angle, around_grey = 2 * math.pi * hue * recipe.hue, np.array(((0, -1, 1), (1, 0, -1), (-1, 1, 0))) / 3**0.5
        tint = np.cos(angle) * (np.eye(3) - grey) + np.sin(angle) * around_grey
        gain, contrast = 1 + gain * recipe.brightness, 1 + contrast * recipe.brightness / 2
        matrices = (grey + tint * (1 + saturation * recipe.saturation)) * contrast
        return gain * np.concatenate((matrices, np.full((3, 1), 114) * (1 - contrast)), 2)


def _turned(turns: Floats, steps: Floats) -> Floats:
    return (turns @ steps[..., None])[..., 0]


def _size_in_chip(size: Floats, turn: Floats) -> Floats:
    return size @ np.abs(turn) / (turn[0] @ turn[0])  # a turn's inverse is its transpose over its zoom squared


def _to_sheet(turns: Floats, middles: Floats, corners: Floats) -> Floats:
    """The maps that bring the middle of each window to these points of the sheets."""
    return np.concatenate((turns, (middles - _turned(turns, centres(corners)))[..., None]), -1)


def _labels_in(
    sheets: Sequence[Sheet], in_view: Sequence[Window], maps: Floats, corners: Floats
) -> Iterator[tuple[Floats, Ints, Floats]]:
    """For each layer, in chip pixels: the objects of which enough shows, their classes, and the ignore regions."""
    near = [(s.labels, view.touches(s.labels.xyxy).nonzero()[0]) for s, view in zip(sheets, in_view, strict=True)]
    labels = np.concatenate([boxes.xyxy.take(rows, 0) for boxes, rows in near])
    classes = np.concatenate([boxes.class_ids[rows] for boxes, rows in near])
    layer = np.repeat(np.arange(len(near)), [len(rows) for _, rows in near])
    to_chip, windows = np.linalg.inv(maps[..., :2])[layer], corners[layer]
    on_sheet = labels.clip(0, np.array([sheet.size * 2 for sheet in sheets])[layer])
    places = _turned(to_chip, centres(on_sheet) - maps[layer, :, 2])
    reach = _turned(np.abs(to_chip), on_sheet[:, 2:] - on_sheet[:, :2]) / 2
    xyxy = np.concatenate([edges.clip(windows[:, :2], windows[:, 2:]) for edges in (places - reach, places + reach)], 1)
    whole = _turned(np.abs(to_chip), labels[:, 2:] - labels[:, :2]).prod(1)
    seen = (areas(xyxy) >= LEAST_VISIBLE * whole) & ((xyxy[:, 2:] - xyxy[:, :2]).min(1) >= LEAST_SIDE_PX)
    objects, ignored = seen & (classes != IGNORE), (areas(xyxy) > 0) & (classes == IGNORE)
    for first, end in pairwise(layer.searchsorted(range(len(near) + 1)).tolist()):
        here = slice(first, end)
        yield xyxy[here][objects[here]], classes[here][objects[here]], xyxy[here][ignored[here]]
