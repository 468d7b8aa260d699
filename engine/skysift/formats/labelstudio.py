"""Label Studio: a JSON list of tasks, in full or as JSON-MIN. Positions are percentages."""

import re
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, NotRequired, TypedDict
from urllib.parse import quote, unquote
from xml.etree.ElementTree import Element, SubElement

from pydantic import FailFast, TypeAdapter, with_config

from skysift.core.boxes import Occlusion
from skysift.formats.incoming import NO_AREA, POLYGONS, ROTATED, Corners, Reading, Sheet, bounds, rotated_bounds
from skysift.formats.label_format import LabelFormat
from skysift.formats.naming import IGNORE_NAME, UNFINISHED, occlusion_name, occlusion_named
from skysift.formats.outgoing import Picture, Writing
from skysift.formats.text import LENIENT, checked, json_list, read_json, write_text, write_xml
from skysift.imagery.discovery import is_image

LOCAL_FILES = "/data/local-files/?d="


class _Value(TypedDict, total=False):
    x: float
    y: float
    width: float
    height: float
    rotation: float
    points: list[tuple[float, float]]
    rectanglelabels: list[str]
    polygonlabels: list[str]
    labels: list[str]
    choices: list[str]


class _Result(TypedDict, total=False):
    id: str
    from_name: str
    original_width: float | None
    original_height: float | None
    value: _Value


class _Annotation(TypedDict):
    result: Annotated[list[_Result], FailFast()]
    was_cancelled: NotRequired[bool]
    ground_truth: NotRequired[bool]


@with_config(LENIENT)
class _Task(TypedDict):
    data: dict[str, Any]
    annotations: NotRequired[Annotated[list[_Annotation], FailFast()]]
    predictions: NotRequired[list[Any]]


_FILE: TypeAdapter[list[dict[str, Any]]] = TypeAdapter(Annotated[list[dict[str, Any]], FailFast()])
_TASK = TypeAdapter(_Task)


def _read(reading: Reading) -> None:
    reading.declare(reading.listed_classes())
    for file in reading.each_file():
        for count, entry in enumerate(read_json(file, _FILE, "Label Studio"), 1):
            task = checked(entry if "data" in entry else _in_full(entry), _TASK, f"{file}, task {count}")
            sheet = reading.sheet(file, _image_name(task["data"], file, reading) or f"task {count}")
            finished = [one for one in task.get("annotations", ()) if not one.get("was_cancelled")]
            reading.notes.add("Predictions left out", len(task.get("predictions", ())))
            reading.notes.add(
                "Further annotations of a photo left out, for its ground truth or latest", len(finished[1:])
            )
            sheet.done = bool(finished)
            if finished:
                _add_regions(sheet, max(reversed(finished), key=lambda one: one.get("ground_truth", False)), reading)


def _in_full(entry: dict[str, Any]) -> dict[str, Any]:
    """A row of JSON-MIN as the task that it was made from."""
    lists = (value for value in entry.values() if isinstance(value, list))
    results = [region | {"value": region} for regions in lists for region in regions if isinstance(region, dict)]
    return {"data": entry, "annotations": [{"result": results}] if results or entry.get("annotation_id") else []}


def _image_name(data: dict[str, Any], file: Path, reading: Reading) -> str | None:
    texts = (value for value in (data.get("image"), *data.values()) if isinstance(value, str))
    names = [unquote(text.split("?d=")[-1].split("?")[0]) for text in texts]
    name = next((name for name in names if is_image(Path(PureWindowsPath(name).name))), next(iter(names), None))
    # Label Studio puts eight hex digits before the name of an uploaded file.
    if name and (plain := re.sub(r"(^|/)[0-9a-f]{8}-(?=[^/]+$)", r"\1", name)) != name:
        return name if reading.finder.find(file, name) else plain
    return name


def _add_regions(sheet: Sheet, annotation: _Annotation, reading: Reading) -> None:
    regions: dict[object, list[_Result]] = {}
    sheet.relative, aspect = True, 1.0
    for count, result in enumerate(annotation["result"]):
        regions.setdefault(result.get("id", count), []).append(result)
        if (width := result.get("original_width") or 0) >= 1 and (height := result.get("original_height") or 0) >= 1:
            aspect = width / height
    for results in regions.values():
        # A region's shape, class and choices can be separate results that share an id.
        value = _Value()
        for result in results:
            value.update(result.get("value", {}))
        names = value.get("rectanglelabels") or value.get("polygonlabels") or value.get("labels") or [""]
        choices = (one.get("value", {}).get("choices", ()) for one in results if one.get("from_name") == "occlusion")
        if corners := _corners(value, aspect, reading):
            sheet.add(names[0], corners, occlusion_named(next((choice for some in choices for choice in some), None)))
            reading.notes.add("Boxes with several classes that took the first", len(names) > 1)
        else:
            reading.notes.add(NO_AREA)


def _corners(value: _Value, aspect: float, reading: Reading) -> Corners | None:
    if points := value.get("points"):
        reading.notes.add(POLYGONS)
        return bounds([x / 100 for x, _ in points], [y / 100 for _, y in points])
    if not value.keys() >= {"x", "y", "width", "height"}:
        return None
    # A box turns about its first corner, on axes of one scale.
    x, y, degrees = value["x"] * aspect, value["y"], value.get("rotation", 0) % 360
    x1, y1, x2, y2 = rotated_bounds((x, y, x + value["width"] * aspect, y + value["height"]), degrees, (x, y))
    reading.notes.add(ROTATED, bool(degrees))
    return x1 / aspect / 100, y1 / 100, x2 / aspect / 100, y2 / 100


def _results(writing: Writing, picture: Picture) -> Iterator[dict[str, object]]:
    width, height = picture.bounds.width, picture.bounds.height
    for count, (name, (x1, y1, x2, y2), occlusion, score) in enumerate(writing.rows(picture.boxes), 1):
        value = {"x": 100 * x1 / width, "y": 100 * y1 / height, "rotation": 0}
        value |= {"width": 100 * (x2 - x1) / width, "height": 100 * (y2 - y1) / height}
        region = {"id": f"box{count}", "to_name": "image", "original_width": width, "original_height": height}
        box = {"type": "rectanglelabels", "from_name": "label", "value": value | {"rectanglelabels": [name]}}
        yield region | box | ({"score": score} if score else {})
        if occlusion != Occlusion.UNKNOWN:
            choice = value | {"choices": [occlusion_name(occlusion)]}
            yield region | {"type": "choices", "from_name": "occlusion", "value": choice}


def _write(writing: Writing) -> None:
    writing.write_class_list()
    tasks = [
        {
            "data": {"image": LOCAL_FILES + quote(f"images/{part}/{picture.name}")},
            "annotations": [{"result": [*_results(writing, picture)]}]
            if len(picture.boxes) or not part.startswith(UNFINISHED)
            else [],
        }
        for part, picture in writing.each_picture()
    ]
    write_text(writing.folder / "tasks.json", json_list(tasks))
    view = Element("View")
    SubElement(view, "Image", name="image", value="$image", zoom="true")
    labels = SubElement(view, "RectangleLabels", name="label", toName="image")
    labels.extend([Element("Label", value=name) for name in (*writing.classes, IGNORE_NAME)])
    choices = SubElement(view, "Choices", name="occlusion", toName="image", perRegion="true")
    choices.extend([Element("Choice", value=occlusion_name(level)) for level in Occlusion if level >= Occlusion.NONE])
    write_xml(writing.folder / "labeling-interface.xml", view)


FORMAT = LabelFormat(
    "labelstudio",
    "Label Studio",
    (".json",),
    re.compile(r'\A\s*\[\s*\{.*?"(result|annotations|annotation_id|rectanglelabels|polygonlabels)"\s*:', re.DOTALL),
    _read,
    _write,
    images_folder="images/{part}",
    plain_pixels=True,
)
