"""YOLO, in the layouts of Ultralytics, Darknet and Roboflow: one text file an image, with numbered classes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath, PureWindowsPath

import numpy as np
import yaml

from skysift.core.errors import InputError
from skysift.core.wording import some
from skysift.formats.class_lists import YAML_SUFFIXES, read_class_list
from skysift.formats.incoming import POLYGONS, SCORED, Corners, Reading, bounds
from skysift.formats.label_format import LabelFormat
from skysift.formats.naming import CLASS_LIST, UNFINISHED, UNSPLIT, split_named
from skysift.formats.outgoing import Writing
from skysift.formats.text import head, number, read_lines, read_yaml, write_text
from skysift.store.ground import Split

NAME_FILES = ("data.yaml", "*.yaml", "*.yml", "*.names", CLASS_LIST, "*.labels", "labels.txt")
NUMBER = r"-?[\d.,]++(e[-+]?\d+)?+"
MAX_UNNAMED_CLASSES = 1000
# A box may hang over the edge, but a position beyond this is in pixels.
MAX_POSITION = 2.0
Splits = dict[tuple[str, str | None], Split | None]
"""By folder and stem, or by folder alone."""


@dataclass(frozen=True, slots=True)
class _Context:
    """What the files round one folder of labels say of it. Each flight may have a list of classes of its own."""

    names: list[str]
    source: str
    settings: Mapping[str, object]
    splits: Splits


def _context(reading: Reading, folder: Path) -> _Context:
    def lists_names(path: Path) -> bool:
        return path.suffix.lower() not in YAML_SUFFIXES or bool(re.search(r"\bnames\W? *:", head(path)))

    file = next(filter(lists_names, reading.companions(*NAME_FILES, start=folder)), None)
    names, source = (read_class_list(file), file.name) if file else ([], "")
    settings = read_yaml(file) if file and file.suffix.lower() in YAML_SUFFIXES else {}
    # A list of some of a set's own names only picks from them.
    if (given := reading.given_classes) and not {*map(str.casefold, given)} <= {*map(str.casefold, names)}:
        names, source = given, "the list that was given"
    return _Context(names, source, settings, _folder_splits(settings) | _listed_splits(reading, folder))


def _read(reading: Reading) -> None:
    folders = dict.fromkeys(file.parent for file in reading.files) or {reading.root: None}
    contexts, highest = {folder: _context(reading, folder) for folder in folders}, -1
    if not reading.files and isinstance(elsewhere := contexts[reading.root].settings.get("path"), str):
        raise InputError(
            f"{reading.root} holds no labels, and {contexts[reading.root].source} says that they are in {elsewhere}. "
            "Import that folder, with this file as the list of classes."
        )
    # Ultralytics trains on such photos as background.
    reading.no_file_means_empty = all("train" in context.settings for context in contexts.values())
    for file in reading.each_file():
        sheet, context, folder = reading.sheet(file), contexts[file.parent], _folder_key(file.parent)
        sheet.relative, names = True, context.names
        sheet.split = context.splits.get((folder, file.stem)) or context.splits.get((folder, None))
        for place, line in read_lines(file):
            index, *values = (number(cell, place) for cell in line.split())
            if not index.is_integer() or not 0 <= index < (len(names) or MAX_UNNAMED_CLASSES):
                listed = f"in {context.source}, which lists {some(len(names), 'class', 'classes')}"
                known = listed if names else "a class's number"
                raise InputError(f"{place}: class {line.split()[0][:20]} is not {known}.")
            highest = highest if names else max(highest, int(index))
            corners = _corners(values[:4] if "kpt_shape" in context.settings else values, reading, place)
            sheet.add(names[int(index)] if names else f"class {index:g}", corners)
    reading.declare(name for context in contexts.values() for name in context.names)
    reading.declare(f"class {index}" for index in range(highest + 1))
    reading.notes.add("Classes named by number, as no list of names was found", highest + 1)


def _folder_key(folder: PurePath) -> str:
    """The name that the folders of a part's images and of its labels share, as `images/a` and `a/labels` share `a`."""
    return next((name for name in reversed(folder.parts) if name.lower() not in ("images", "labels")), "")


def _folder_splits(settings: Mapping[str, object]) -> Splits:
    """From the YAML file. A folder that it both trains and validates on is in neither set."""
    splits: Splits = {}
    for key in ("train", "val", "test"):
        entries = listed if isinstance(listed := settings.get(key), list) else [listed]
        for folder in (_folder_key(PureWindowsPath(entry)) for entry in entries if isinstance(entry, str)):
            agreed = splits.get((folder, None), split_named(key)) == split_named(key)
            splits[folder, None] = split_named(key) if agreed and not folder.startswith((UNSPLIT, UNFINISHED)) else None
    return splits


def _listed_splits(reading: Reading, folder: Path) -> Splits:
    """From lists of images such as Darknet's `train.txt`."""
    splits: Splits = {}
    for file in {*reading.companions("*train*.txt", "*val*.txt", "*test*.txt", start=folder)} - {*reading.files}:
        for _, line in read_lines(file) if (split := split_named(file.stem)) else ():
            image = PureWindowsPath(line)
            if splits.get(key := (_folder_key(image.parent), image.stem)) is not Split.VALIDATION:
                splits[key] = split
    return splits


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
    finished = [part for part in writing.parts if part != "val" and not part.startswith(UNFINISHED)]
    # Beside a validation set, photos in neither set may show its ground.
    train = ["train"] if writing.parts.keys() >= {"train", "val"} else finished
    train = (
        train or [part for part in writing.parts if split_named(part) is not Split.VALIDATION] or [*writing.parts][-1:]
    )
    for part, pictures in writing.parts.items():
        if part in train and "val" not in writing.parts:
            writing.notes.add(
                "Images that data.yaml both trains and validates on, for want of a validation set", len(pictures)
            )
        writing.notes.add(
            f"Images in images/{part}, which data.yaml does not use", len(pictures) * (part not in (*train, "val"))
        )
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
    re.compile(
        rf"^[ \t]*+\d[\d.e+]*+(([ \t]++{NUMBER}){{4,5}}|([ \t]++-?[0-2]?([.,]\d++)?(?<=\d)(e-\d+)?){{6,}}+)[ \t]*+$",
        re.MULTILINE,
    ),
    _read,
    _write,
    images_folder="images/{part}",
    file_per_image=True,
    markers=("*.yaml", "*.yml", "*.names", "*.data"),
    holds_occlusion=False,
    holds_ignore_regions=False,
    plain_pixels=True,
)
