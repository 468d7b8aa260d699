"""LabelMe and X-AnyLabeling: one JSON file an image."""

import base64
import json
import math
import re
from pathlib import Path
from typing import Annotated, Any, NotRequired, TypedDict

from pydantic import FailFast, TypeAdapter, with_config

from skysift.core.boxes import Occlusion
from skysift.core.errors import InputError
from skysift.formats.incoming import NO_AREA, POLYGONS, ROTATED, SCORED, Corners, Reading, bounds
from skysift.formats.label_format import LabelFormat
from skysift.formats.naming import occlusion_named
from skysift.formats.outgoing import Writing
from skysift.formats.text import LENIENT, read_json, write_text

NO_AREA_SHAPES = ("point", "points", "line", "linestrip")
ROTATED_SHAPES = ("rotation", "oriented_rectangle")
FLAGS = {Occlusion.NONE: {"occluded": False}, Occlusion.PARTIAL: {"occluded": True}}
FLAGS |= {Occlusion.HEAVY: {"occluded": True, "heavily_occluded": True}, Occlusion.UNKNOWN: {}}


class _Shape(TypedDict):
    label: str | None
    points: Annotated[list[tuple[float, float]], FailFast()]
    shape_type: NotRequired[str | None]
    score: NotRequired[float | None]
    flags: NotRequired[dict[str, Any] | None]


@with_config(LENIENT)
class _File(TypedDict):
    shapes: Annotated[list[_Shape], FailFast()]
    imagePath: NotRequired[str | None]
    imageData: NotRequired[str | None]
    imageWidth: NotRequired[float | None]
    imageHeight: NotRequired[float | None]


_SHAPE = TypeAdapter(_File)


def _read(reading: Reading) -> None:
    reading.declare(reading.listed_classes())
    for file in reading.each_file():
        content = read_json(file, _SHAPE, "LabelMe")
        size = content.get("imageWidth") or 0, content.get("imageHeight") or 0
        sheet = reading.sheet(file, content.get("imagePath"), size)
        if (data := content.get("imageData")) and not reading.finder.find(file, sheet.image_name, or_like_file=True):
            sheet.image = _unpack(file, data, reading.new_scratch_folder())
        for shape in content["shapes"]:
            if corners := _corners(shape, reading):
                flags = shape.get("flags") or {}
                occlusion = Occlusion.HEAVY if flags.get("heavily_occluded") else occlusion_named(flags.get("occluded"))
                sheet.add(shape["label"] or "", corners, occlusion)
                reading.notes.add(SCORED, shape.get("score") is not None)
            else:
                reading.notes.add(NO_AREA)


def _unpack(file: Path, data: str, folder: Path) -> Path:
    """The photo inside a label file, named after that file and never after a path in it."""
    try:
        content = base64.b64decode(data)
    except ValueError:
        raise InputError(f"{file}: the photo in its imageData is damaged. Put the photo beside it.") from None
    path = folder / f"{file.stem}{'.png' if content[1:4] == b'PNG' else '.jpg'}"
    path.write_bytes(content)
    return path


def _corners(shape: _Shape, reading: Reading) -> Corners | None:
    kind, points = (shape.get("shape_type") or "polygon").strip().lower(), shape["points"]
    if kind in NO_AREA_SHAPES or len(points) < 2:
        return None
    reading.notes.add(ROTATED if kind in ROTATED_SHAPES else POLYGONS, kind != "rectangle")
    if kind == "circle":
        (x, y), radius = points[0], math.dist(*points[:2])
        return x - radius, y - radius, x + radius, y + radius
    x1, y1, x2, y2 = bounds(*zip(*points, strict=True))
    # A mask's points are its first and last pixels.
    return (x1, y1, x2 + 1, y2 + 1) if kind == "mask" else (x1, y1, x2, y2)


def _write(writing: Writing) -> None:
    writing.write_class_list()
    for part, picture in writing.each_picture():
        shapes = [
            {"label": name, "points": [corners[:2], corners[2:]], "group_id": None, "description": ""}
            | {"shape_type": "rectangle", "flags": FLAGS[Occlusion(occlusion)]}
            | ({"score": score} if score else {})
            for name, corners, occlusion, score in writing.rows(picture.boxes)
        ]
        content: dict[str, object] = {
            "version": "5.5.0",
            "flags": {},
            "shapes": shapes,
            "imagePath": picture.name,
            "imageData": None,
        }
        content |= {"imageHeight": picture.bounds.height, "imageWidth": picture.bounds.width}
        write_text(writing.folder / part / f"{picture.stem}.json", json.dumps(content))


FORMAT = LabelFormat(
    "labelme", "LabelMe", (".json",), re.compile(r'"(shapes|imageData)"\s*:'), _read, _write, file_per_image=True
)
