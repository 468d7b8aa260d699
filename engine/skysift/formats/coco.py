"""COCO: one JSON file for many images. A crowd box is an ignore region."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, NotRequired, TypedDict

import numpy as np
from pydantic import AfterValidator, FailFast, TypeAdapter, with_config

from skysift.core.boxes import IGNORE, Occlusion
from skysift.core.errors import InputError
from skysift.core.files import save_text
from skysift.formats.incoming import NO_AREA, POLYGONS, ROTATED, SCORED, Corners, Reading, bounds, rotated_bounds
from skysift.formats.label_format import LabelFormat
from skysift.formats.naming import IGNORE_NAME, occlusion_named
from skysift.formats.outgoing import Picture, Writing
from skysift.formats.text import LENIENT, json_list, read_json


class _Image(TypedDict):
    id: str
    file_name: str
    width: NotRequired[float | None]
    height: NotRequired[float | None]


class _Category(TypedDict):
    id: str
    name: str


class _Annotation(TypedDict):
    image_id: str
    category_id: NotRequired[str]
    bbox: NotRequired[list[float] | None]
    segmentation: NotRequired[Any]
    iscrowd: NotRequired[bool | None]
    ignore: NotRequired[bool | None]
    score: NotRequired[float | None]
    occlusion: NotRequired[Any]
    attributes: NotRequired[Any]


_PAUSE = AfterValidator(lambda row: row)
"""Python code between rows lets other threads run, which pydantic's compiled loop never does."""


@with_config(LENIENT)
class _File(TypedDict):
    images: Annotated[list[_Image], FailFast()]
    categories: NotRequired[Annotated[list[_Category], FailFast()]]
    annotations: NotRequired[Annotated[list[Annotated[_Annotation, _PAUSE]], FailFast()]]


_SHAPE = TypeAdapter(_File)


def _read(reading: Reading) -> None:
    for file in reading.each_file():
        content = read_json(file, _SHAPE, "COCO")
        names = {category["id"]: category["name"] for category in content.get("categories", ())}
        reading.declare(names.values())
        sheets = {}
        for image in content["images"]:
            if image["id"] in sheets:
                raise InputError(f"{file}: two images have the id {image['id']}. Give each its own.")
            sheet = reading.sheet(file, image["file_name"], (image.get("width") or 0, image.get("height") or 0))
            sheet.done, sheets[image["id"]] = "annotations" in content, sheet
        crowds = set[tuple[str, Corners]]()
        for place, row in enumerate(content.get("annotations", ())):
            if row["image_id"] not in sheets:
                raise InputError(f"{file}, at annotations[{place}]: image {row['image_id']} is not among the images.")
            if not (corners := _corners(row, reading, f"{file}, at annotations[{place}]")):
                reading.notes.add(NO_AREA)
            elif row.get("iscrowd") or row.get("ignore"):
                if (row["image_id"], corners) not in crowds:
                    crowds.add((row["image_id"], corners))
                    sheets[row["image_id"]].add(IGNORE_NAME, corners)
                    reading.notes.add("Crowd boxes that became ignore regions")
            elif (category := row.get("category_id", "none")) in names:
                sheets[row["image_id"]].add(names[category], corners, _occlusion(row))
                reading.notes.add(SCORED, row.get("score") is not None)
            else:
                raise InputError(f"{file}, at annotations[{place}]: category {category} is not among the categories.")


def _attribute(row: _Annotation, name: str) -> Any:
    return attributes.get(name) if isinstance(attributes := row.get("attributes"), dict) else None


def _occlusion(row: _Annotation) -> Occlusion:
    return occlusion_named(row.get("occlusion", _attribute(row, "occluded")))


def _corners(row: _Annotation, reading: Reading, place: str) -> Corners | None:
    outlines = row.get("segmentation")
    if box := row.get("bbox"):
        if len(box) != 4:
            raise InputError(f"{place}: a bbox is x, y, width and height, but this has {len(box)} numbers.")
        x, y, width, height = box
        if (degrees := _attribute(row, "rotation")) and isinstance(degrees, float | int) and abs(degrees) <= 360:
            reading.notes.add(ROTATED)
            return rotated_bounds((x, y, x + width, y + height), degrees, (x + width / 2, y + height / 2))
        reading.notes.add(POLYGONS, bool(outlines))
        return x, y, x + width, y + height
    if not outlines or not isinstance(outlines, list):
        return None
    try:
        xs, ys = np.concatenate(outlines).astype(float).reshape(-1, 2).T.tolist()
        corners = bounds(xs, ys)
    except ValueError, TypeError, OverflowError:
        raise InputError(f"{place}: the segmentation is not a list of polygons.") from None
    reading.notes.add(POLYGONS)
    return corners


def write_coco(path: Path, classes: Sequence[str], pictures: Iterable[Picture], *, scored: bool = False) -> None:
    """Write one COCO file, whole or not at all. Suggestions carry their score; with `scored`, every box does."""
    images, rows = [], list[dict[str, object]]()
    for image_id, picture in enumerate(pictures, 1):
        width, height, boxes = picture.bounds.width, picture.bounds.height, picture.boxes
        images.append({"id": image_id, "file_name": picture.name, "width": width, "height": height})
        sized = np.hstack([boxes.xyxy[:, :2], boxes.sizes_px]).round(3).tolist()
        columns = sized, boxes.class_ids.tolist(), boxes.occlusion.tolist(), boxes.scores.round(5).tolist()
        for box, place, occlusion, score in zip(*columns, strict=True):
            row = {
                "image_id": image_id,
                "bbox": box,
                "area": round(box[2] * box[3], 3),
                "iscrowd": int(place == IGNORE),
            }
            if occlusion != Occlusion.UNKNOWN:
                row["occlusion"] = occlusion
            if scored or score < 1:
                row["score"] = score
            # COCO ignores a crowd box for its own class only, so a region is repeated for each.
            for category in range(len(classes)) if place == IGNORE else [place]:
                rows.append({"id": len(rows) + 1, "category_id": category + 1, **row})
    categories = [{"id": id_, "name": name, "supercategory": ""} for id_, name in enumerate(classes, 1)]
    lists: dict[str, Sequence[object]] = {
        "licenses": [],
        "categories": categories,
        "images": images,
        "annotations": rows,
    }
    members = ", ".join(f'"{name}": {json_list(each)}' for name, each in lists.items())
    save_text(path, f'{{"info": {{}}, {members}}}')


def _write(writing: Writing) -> None:
    for part, pictures in writing.parts.items():
        write_coco(writing.folder / part / "_annotations.coco.json", writing.classes, pictures)


FORMAT = LabelFormat(
    "coco",
    "COCO",
    (".json",),
    re.compile(r'\A\s*\{.*?"(images|annotations|categories)"\s*:\s*\[', re.DOTALL),
    _read,
    _write,
)
