"""Bringing the boxes of a label file into the pixels of the image as displayed."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from skysift.core.arrays import Floats, Mask
from skysift.core.boxes import IGNORE, Boxes
from skysift.core.window import Window
from skysift.formats.incoming import Sheet
from skysift.formats.tally import Tally
from skysift.imagery.discovery import ImageFacts
from skysift.imagery.orientation import Orientation
from skysift.imagery.reader import open_image

ASPECT_TOLERANCE = 0.01
ROUNDING_PX = 0.01


def fitted_boxes(sheets: Sequence[Sheet], facts: ImageFacts, places: Mapping[str, int], notes: Tally) -> Boxes | None:
    """The boxes that can be labels, with the rest counted. None if the sheets describe some other image."""
    parts, name = [], facts.path.name
    for sheet in sheets:
        if (xyxy := _in_pixels(sheet, facts, notes)) is None:
            notes.add("Photos of another shape than their label file says, left out with their labels", example=name)
            return None
        notes.add("Shapes with no class that became ignore regions", sheet.names.count(""), name)
        parts.append(Boxes.of(xyxy, [places.get(label, IGNORE) for label in sheet.names], occlusion=sheet.occlusion))
    boxes = Boxes.join(parts)
    clipped = Window(0, 0, facts.width, facts.height).clip(boxes.xyxy)
    sized, kept = (boxes.sizes_px > 0).all(1), np.min(clipped[:, 2:] - clipped[:, :2], axis=1) >= ROUNDING_PX
    notes.add("Boxes with no width or height left out", int((~sized).sum()), name)
    notes.add("Boxes outside their photo left out", int((sized & ~kept).sum()), name)
    notes.add("Boxes clipped to their photo", int((abs(clipped - boxes.xyxy)[kept] > ROUNDING_PX).any(1).sum()), name)
    boxes = Boxes.of(clipped, boxes.class_ids, occlusion=boxes.occlusion)[kept]
    if len(sheets) > 1:
        fresh = _firsts(boxes)
        notes.add("Boxes given twice, taken once", int((~fresh).sum()), name)
        return boxes[fresh]
    return boxes


def _firsts(boxes: Boxes) -> Mask:
    """Which boxes do not repeat an earlier one."""
    _, rows = np.unique(np.column_stack([boxes.xyxy.round(2), boxes.class_ids]), axis=0, return_index=True)
    return np.isin(np.arange(len(boxes)), rows)


def _in_pixels(sheet: Sheet, facts: ImageFacts, notes: Tally) -> Floats | None:
    # Far beyond any image, yet safe to multiply.
    points = np.nan_to_num(np.array(sheet.corners, float)).clip(-1e12, 1e12).reshape(-1, 2, 2)
    shown = (facts.width, facts.height)
    if sheet.relative:
        points *= shown
    elif sheet.size and sheet.size != shown:
        if sheet.size == shown[::-1] and (turn := _orientation(facts.path)).transposed:
            backwards = turn.mirrored_x, turn.mirrored_y
            points = np.where(backwards, shown - points[..., ::-1], points[..., ::-1])
            notes.add("Photos whose boxes were turned to match their EXIF orientation", example=facts.path.name)
        elif min(sheet.size) >= 1 and _alike(sheet.size[0] / sheet.size[1], shown[0] / shown[1]):
            points *= np.divide(shown, sheet.size)
            notes.add("Resized photos whose boxes were scaled to fit", example=facts.path.name)
        else:
            return None
    return np.sort(points, axis=1).reshape(-1, 4)


def _orientation(path: Path) -> Orientation:
    with open_image(path) as reader:
        return reader.orientation


def _alike(ratio: float, other: float) -> bool:
    return abs(ratio / other - 1) <= ASPECT_TOLERANCE
