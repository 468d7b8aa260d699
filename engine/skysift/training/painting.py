"""From layouts to pixels and targets: with OpenCV on the CPU, and in the device's own memory on a GPU."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
import torch
from torch import Tensor

from skysift.training.bank import Bank
from skysift.training.layout import Layout
from skysift.training.targets import ZONE_STRIDE, Targets

GREY = 114


def paint_with_opencv(bank: Bank, layouts: Sequence[Layout]) -> Tensor:
    """Chips x rows x columns x RGB, in 0..255."""
    side, pixels = len(layouts[0].zones) * ZONE_STRIDE, bank.pixels.numpy()
    chips = np.empty((len(layouts), side, side, 3), np.uint8)
    for chip, layout in zip(chips, layouts, strict=True):
        for layer in layout.layers:
            start, window, turn = bank.starts[layer.sheet], layer.window, layer.to_sheet[:, :2]
            shift = layer.to_sheet @ (window.x1 + 0.5, window.y1 + 0.5, 1) - 0.5  # OpenCV counts from pixel centres
            chip[window.slices] = cv2.warpAffine(
                pixels[start : start + layer.sheet.area].reshape(*layer.sheet.size[::-1], 3),
                np.column_stack((turn, shift)),
                window.size_at(1),
                flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
                borderValue=(GREY,) * 3,
            )
        chip[:] = cv2.transform(chip, layout.colour)
    return torch.from_numpy(chips).float()


def gather(pixels: Tensor, places: Tensor, maps: Tensor, colours: Tensor, side: int) -> Tensor:
    """Bilinear sampling for every chip at once. `places` and `maps` have a row for each layer of each chip."""
    axis = torch.arange(side, device=pixels.device)
    x, y = axis[None, None], axis[None, :, None]
    layer = torch.zeros(len(places), side, side, dtype=torch.long, device=pixels.device)
    for number in range(1, places.shape[1]):
        x1, y1, x2, y2 = places[:, number, :4, None, None].unbind(1)
        layer = layer.masked_fill(((x >= x1) & (x < x2)) & ((y >= y1) & (y < y2)), number)

    def of_layer(table: Tensor) -> list[Tensor]:
        return [column.gather(1, layer.flatten(1)).view_as(layer) for column in table.unbind(2)]

    (start, width, height), (a, b, c, d, e, f) = of_layer(places[..., 4:]), of_layer(maps)
    u, v = a * (x + 0.5) + b * (y + 0.5) + c - 0.5, d * (x + 0.5) + e * (y + 0.5) + f - 0.5
    total = torch.full((*layer.shape, 3), float(GREY), device=pixels.device)
    for column in (u.floor(), u.floor() + 1):
        for row in (v.floor(), v.floor() + 1):
            inside = (column >= 0) & (column < width) & (row >= 0) & (row < height)
            weight = (1 - (u - column).abs()) * (1 - (v - row).abs()) * inside
            found = pixels[(start + row.long() * width + column.long()) * inside]
            total = total + (found.float() - GREY) * weight[..., None]
    tinted = [total[..., channel, None] * colours[:, None, None, :, channel] for channel in range(3)]
    return sum(tinted, colours[:, None, None, :, 3]).clamp(0, 255)


def paint_on_device(bank: Bank, layouts: Sequence[Layout], most_layers: int, sampler: Callable[..., Tensor]) -> Tensor:
    """The same chips as `paint_with_opencv`."""
    places, maps = np.zeros((len(layouts), most_layers, 7), np.int64), np.zeros((len(layouts), most_layers, 6), "f4")
    for chip, layout in enumerate(layouts):
        for number, layer in enumerate(layout.layers):
            places[chip, number] = *layer.window.xyxy, bank.starts[layer.sheet], *layer.sheet.size
            maps[chip, number] = layer.to_sheet.ravel()
    colours = np.array([layout.colour for layout in layouts], "f4")
    tables = (torch.from_numpy(table).to(bank.pixels.device) for table in (places, maps, colours))
    return sampler(bank.pixels, *tables, len(layouts[0].zones) * ZONE_STRIDE)


def as_input(chips: Tensor, layouts: Sequence[Layout]) -> Tensor:
    """Blend the chips that are mixed up, and give the network's channels-last RGB in 0..1."""
    for number, layout in enumerate(layouts):
        if layout.mix:
            chips[number].lerp_(chips[number - 1], layout.mix)
    return chips.div_(255).permute(0, 3, 1, 2)


def as_targets(layouts: Sequence[Layout], known: Tensor, class_weights: Tensor, slots: int | None) -> Targets:
    """With a fixed number of `slots`, the objects that find none become ignore regions."""
    slots = slots or max(1, *(len(layout.xyxy) for layout in layouts))
    boxes, classes = np.zeros((len(layouts), slots, 4), "f4"), np.full((len(layouts), slots), -1, np.int64)
    for chip, layout in enumerate(layouts):
        count = min(slots, len(layout.xyxy))
        boxes[chip, :count], classes[chip, :count] = layout.xyxy[:count], layout.classes[:count]
        layout.ignore(layout.xyxy[count:])
    arrays = boxes, classes, np.stack([layout.zones for layout in layouts])
    on_device = [torch.from_numpy(array).to(known.device) for array in arrays]
    return Targets(on_device[0], on_device[1], on_device[2], known, class_weights)
