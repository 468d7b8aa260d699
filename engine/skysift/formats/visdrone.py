"""VisDrone: one text file an image, with rows of x, y, width, height, score, category, truncation, occlusion."""

import itertools
import re
from pathlib import Path

import numpy as np

from skysift.core.errors import InputError
from skysift.formats.incoming import Reading
from skysift.formats.label_format import LabelFormat
from skysift.formats.naming import IGNORE_NAME, occlusion_named
from skysift.formats.outgoing import Writing
from skysift.formats.text import GROUPED, number, read_lines, write_text

CLASSES = ("pedestrian", "people", "bicycle", "car", "van", "truck", "tricycle", "awning-tricycle", "bus", "motor")
REGION, OTHERS = 0, 11
CATEGORY_LIST = "visdrone-categories.txt"
"""Rows of number and name, for a data set whose classes are not just VisDrone's own."""


def _categories(reading: Reading, folder: Path) -> dict[float, str]:
    names: dict[float, str] = dict(enumerate(CLASSES, 1))
    if file := next(reading.companions(CATEGORY_LIST, start=folder), None):
        rows = ((place, *line.partition(",")) for place, line in read_lines(file))
        names = {number(category, place): name for place, category, _, name in rows}
    reading.declare(names.values())
    return names | {REGION: IGNORE_NAME, OTHERS: IGNORE_NAME}


def _read(reading: Reading) -> None:
    categories = {folder: _categories(reading, folder) for folder in dict.fromkeys(f.parent for f in reading.files)}
    for file in reading.each_file():
        sheet, names = reading.sheet(file), categories[file.parent]
        for place, line in read_lines(file):
            cells = re.split(r"\s*[,;\t]\s*| +", line.replace('"', "").rstrip(",; \t"))
            if cells == [""]:
                continue
            if ";" in line and any(map(GROUPED.fullmatch, cells)):
                raise InputError(f"{place}: save the file without thousands separators.")
            if len(cells) not in (6, 8):
                raise InputError(f"{place}: a VisDrone row has 8 numbers, but this has {len(cells)}.")
            x, y, width, height, score, category = (number(cell, place) for cell in cells[:6])
            if category not in names:
                raise InputError(f"{place}: {category:g} is not one of VisDrone's categories, which are 0 to 11.")
            name = names[category] if score else IGNORE_NAME
            occlusion = occlusion_named(cells[7] if len(cells) == 8 and name != IGNORE_NAME else None)
            sheet.add(name, (x, y, x + width, y + height), occlusion)


def _write(writing: Writing) -> None:
    own = {name: category for category, name in enumerate(CLASSES, 1)}
    if not own.keys() >= set(writing.classes):
        own = dict(zip(writing.classes, (n for n in itertools.count(1) if n != OTHERS), strict=False))
    write_text(writing.folder / CATEGORY_LIST, "".join(f"{own[name]},{name}\n" for name in writing.classes))
    for part, picture in writing.each_picture():
        whole = picture.boxes.xyxy.round()
        writing.notes.add("Boxes rounded to whole pixels", int((whole != picture.boxes.xyxy).any(1).sum()))
        starts = np.minimum(whole[:, :2], (picture.bounds.width - 1, picture.bounds.height - 1))
        sized = np.hstack([starts, np.maximum(whole[:, 2:] - starts, 1)]).astype(int).tolist()
        lines = []
        for (x, y, width, height), (name, _, occlusion, score) in zip(sized, writing.rows(picture.boxes), strict=True):
            rest = "0,0,0,0" if name == IGNORE_NAME else f"{score or 1},{own[name]},0,{occlusion}"
            lines.append(f"{x},{y},{width},{height},{rest}\n")
        write_text(writing.folder / part / "annotations" / f"{picture.stem}.txt", "".join(lines))


FORMAT = LabelFormat(
    "visdrone",
    "VisDrone",
    (".txt",),
    re.compile(r'^[ "]*+(-?\d[\d.eE+]*+[ "]*+[,;\t][ "]*+){5}[-\d.]++[-\d.,; \t"]*+$', re.MULTILINE),
    _read,
    _write,
    images_folder="{part}/images",
    file_per_image=True,
    markers=(CATEGORY_LIST,),
)
