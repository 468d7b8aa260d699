"""YOLO, in the layouts of Ultralytics, Darknet and Roboflow: one text file an image, with numbered classes."""

import re
from pathlib import Path, PureWindowsPath

import numpy as np
import yaml

from skysift.core.errors import InputError
from skysift.formats.class_lists import read_class_list
from skysift.formats.incoming import POLYGONS, SCORED, Corners, Reading, bounds
from skysift.formats.label_format import LabelFormat
from skysift.formats.naming import CLASS_LIST, UNFINISHED, UNSPLIT, split_named
from skysift.formats.outgoing import Writing
from skysift.formats.text import head, number, read_lines, read_yaml, write_text
from skysift.store.ground import Split

NAME_FILES = ("data.yaml", "*.yaml", "*.yml", "*.names", CLASS_LIST, "*.labels", "labels.txt")
MAX_UNNAMED_CLASSES = 1000
# A box may hang over the edge, but a position beyond this is in pixels.
MAX_POSITION = 2.0


def _names_file(reading: Reading) -> Path | None:
    def lists_names(path: Path) -> bool:
        return path.suffix not in (".yaml", ".yml") or bool(re.search(r"\bnames\W? *:", head(path)))

    return next(filter(lists_names, reading.companions(*NAME_FILES)), None)


def _read(reading: Reading) -> None:
    names_file = _names_file(reading)
    settings = read_yaml(names_file) if names_file and names_file.suffix in (".yaml", ".yml") else None
    names = reading.given_classes or (read_class_list(names_file) if names_file else [])
    has_keypoints, listed, highest = isinstance(settings, dict) and "kpt_shape" in settings, _listed_splits(reading), -1
    for file in reading.each_file():
        sheet = reading.sheet(file)
        sheet.relative, sheet.split = True, listed.get((file.parent.name.replace("labels", "images"), file.stem))
        for place, line in read_lines(file):
            index, *values = (number(cell, place) for cell in line.split())
            if not index.is_integer() or not 0 <= index < (len(names) or MAX_UNNAMED_CLASSES):
                source = names_file.name if names_file and not reading.given_classes else "the list of classes"
                raise InputError(f"{place}: class {index:g} is not in {source}, which lists {len(names)} classes.")
            highest = max(highest, int(index))
            name = names[int(index)] if names else f"class {index:g}"
            sheet.add(name, _corners(values[:4] if has_keypoints else values, reading, place))
    reading.declare(names or (f"class {index}" for index in range(highest + 1)))
    reading.notes.add("Classes named by number, as no list of names was found", 0 if names else highest + 1)


def _listed_splits(reading: Reading) -> dict[tuple[str, str], Split]:
    """By folder name and stem, from lists of images such as Darknet's `train.txt`."""
    lists = set(reading.companions("*train*.txt", "*val*.txt", "*test*.txt")) - set(reading.files)
    rows = ((split_named(file.stem), PureWindowsPath(line)) for file in sorted(lists) for _, line in read_lines(file))
    return {(image.parent.name, image.stem): split for split, image in rows if split}


def _corners(values: list[float], reading: Reading, place: str) -> Corners:
    if len(values) < 4:
        raise InputError(f"{place}: a YOLO row is a class and 4 numbers with spaces between, but this is shorter.")
    if len(values) % 2:
        reading.notes.add(SCORED)
        values = values[:-1]
    if max(values) > MAX_POSITION:
        raise InputError(f"{place}: YOLO positions run from 0 to 1, but this row has {max(values):g}. Is it in pixels?")
    if len(values) > 4:
        reading.notes.add(POLYGONS)
        return bounds(values[::2], values[1::2])
    x, y, width, height = values
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def _write(writing: Writing) -> None:
    for part, picture in writing.each_picture():
        boxes, size = picture.boxes, picture.bounds.size_at(1)
        rows = zip(
            boxes.class_ids.tolist(), (np.hstack([boxes.centres_px, boxes.sizes_px]) / (size * 2)).tolist(), strict=True
        )
        text = "".join(f"{place} {x:.8f} {y:.8f} {w:.8f} {h:.8f}\n" for place, (x, y, w, h) in rows)
        write_text(writing.folder / "labels" / part / f"{picture.stem}.txt", text)
    finished = [part for part in writing.parts if not part.startswith(UNFINISHED)]
    train = [part for part in finished if part in ("train", UNSPLIT)] or finished or list(writing.parts)
    if "val" not in writing.parts:
        count = sum(len(writing.parts[part]) for part in train)
        writing.notes.add("Photos that data.yaml both trains and validates on, as none is in the validation set", count)
    folders = {"train": train, "val": ["val"] if "val" in writing.parts else train}
    # With no `path`, Ultralytics looks beside this file, wherever the folder is moved.
    settings = {
        key: f"images/{parts[0]}" if len(parts) == 1 else [f"images/{part}" for part in parts]
        for key, parts in folders.items()
    }
    content = {**settings, "nc": len(writing.classes), "names": dict(enumerate(writing.classes))}
    write_text(writing.folder / "data.yaml", yaml.safe_dump(content, allow_unicode=True, sort_keys=False))


FORMAT = LabelFormat(
    "yolo",
    "YOLO",
    (".txt",),
    re.compile(r"^[ \t]*\d+(\.0*)?([ \t]+-?\d*[.,]?\d++(e[-+]?\d+)?){4,}+\s*$", re.MULTILINE | re.IGNORECASE),
    _read,
    _write,
    images_folder="images/{part}",
    file_per_image=True,
    markers=("*.yaml", "*.yml", "*.names", "*.data"),
    holds_occlusion=False,
    holds_ignore_regions=False,
)
