"""Batches of augmented chips from finished ground."""

import math
from collections.abc import Callable, Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from skysift.core.boxes import Boxes
from skysift.core.progress import Progress
from skysift.store.ground import Patch
from skysift.training.bank import Bank
from skysift.training.events import Chip, Sampled
from skysift.training.hardware import Hardware
from skysift.training.layout import Composer, Layout
from skysift.training.painting import as_input, as_targets, gather, paint_on_device, paint_with_opencv
from skysift.training.recipe import Recipe
from skysift.training.sheets import cut_sheets
from skysift.training.sizing import Sizing
from skysift.training.targets import Targets

FIRST_READ_PX = 100e6
READ_PER_CHIP_PX = 4
"""Source pixels decoded for each pixel trained on, until all the ground is in memory."""
GPU_SLOTS, MOST_CLASS_WEIGHT, CHIPS_SHOWN = 384, 5.0, 6


class Batch(NamedTuple):
    images: Tensor
    targets: Targets


class Feed:
    def __init__(
        self,
        patches: Sequence[Patch],
        class_ids: Sequence[int],
        sizing: Sizing,
        recipe: Recipe,
        hardware: Hardware,
        seed: Sequence[int],
        progress: Progress,
    ) -> None:
        self._recipe, self._hardware, self._chip_px, self._class_ids = recipe, hardware, sizing.chip_px, class_ids
        self.sheets, known = cut_sheets(patches, sizing, class_ids)
        counts = np.bincount(np.concatenate([s.objects.class_ids for s in self.sheets]), minlength=len(class_ids))
        weights = np.maximum(counts, 1.0) ** -recipe.class_weighting
        weights = np.minimum(weights / np.average(weights, weights=counts), MOST_CLASS_WEIGHT)
        self._known, self._weights = (torch.tensor(a.astype("f4"), device=hardware.device) for a in (known, weights))
        self._random = np.random.default_rng(seed)
        self._sampler = torch.compile(gather, dynamic=False) if hardware.compiled else gather
        self.bank = Bank(self.sheets, hardware.bank_px, hardware.device, seed, progress)
        self._advance(FIRST_READ_PX, wait=True)

    def layouts(self, count: int, *, closing: bool, repeatable: bool) -> list[Layout]:
        """The next chips. Paint them before asking for more, as their sheets may then make room for others."""
        self._advance(READ_PER_CHIP_PX * count * self._chip_px**2, wait=repeatable)
        return self._composer.batch(count, closing=closing)

    def paint(self, layouts: Sequence[Layout], batch: int) -> list[Batch]:
        parts = list(batched(layouts, batch, strict=False))
        images = as_input(torch.cat([self._chips(part) for part in parts]), layouts).split(batch)
        slots = None if self._hardware.device.type == "cpu" else GPU_SLOTS
        targets = (as_targets(part, self._known, self._weights, slots) for part in parts)
        return [Batch(*pair) for pair in zip(images, targets, strict=True)]

    def sample(self, layouts: Sequence[Layout]) -> Sampled:
        layouts = layouts[:CHIPS_SHOWN]
        pixels = (as_input(self._chips(layouts, gather), layouts).permute(0, 2, 3, 1) * 255).byte().cpu().numpy()
        labels = (Boxes.of(layout.xyxy, np.take(self._class_ids, layout.classes)) for layout in layouts)
        return Sampled([Chip(*pair) for pair in zip(pixels, labels, strict=True)])

    def _chips(self, layouts: Sequence[Layout], sampler: Callable[..., Tensor] | None = None) -> Tensor:
        if self._hardware.device.type == "cpu":
            return paint_with_opencv(self.bank, layouts)
        return paint_on_device(self.bank, layouts, 4 + math.ceil(self._recipe.pastes), sampler or self._sampler)

    def _advance(self, source_px: float, *, wait: bool) -> None:
        if self.bank.advance(source_px, wait=wait):
            self._composer = Composer(list(self.bank.starts), self._recipe, self._chip_px, self._random)
