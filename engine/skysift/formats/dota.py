"""DOTA: one text file an image, with rows of four corners, a class and a `difficult` flag."""

import re
from collections.abc import Sequence

from skysift.core.errors import InputError
from skysift.formats.class_lists import read_class_list
from skysift.formats.incoming import ROTATED, Reading, bounds
from skysift.formats.label_format import LabelFormat
from skysift.formats.naming import distinct
from skysift.formats.outgoing import Writing
from skysift.formats.text import figure, number, read_lines, write_text

CLASS_LIST = "dota-classes.txt"
HEADER = re.compile(r"[A-Za-z][\w ]*:")


def _tokens(classes: Sequence[str]) -> list[str]:
    """The classes as single words, since a space ends the field."""
    return distinct(re.sub(r"\s", "-", name) for name in classes)


def _read(reading: Reading) -> None:
    classes = next(map(read_class_list, reading.companions(CLASS_LIST)), [])
    reading.declare(classes)
    names = dict(zip(_tokens(classes), classes, strict=True))
    for file in reading.each_file():
        sheet = reading.sheet(file)
        for place, line in read_lines(file):
            if HEADER.match(line):
                continue
            if len(cells := line.split()) < 9:
                raise InputError(f"{place}: a DOTA row is 8 numbers and a class, but this has {len(cells)} parts.")
            values = [number(cell, place) for cell in cells[:8]]
            name = " ".join(cells[8:-1] if len(cells) > 9 and cells[-1] in ("0", "1", "2") else cells[8:])
            reading.notes.add(ROTATED, len({*values[::2]}) > 2 or len({*values[1::2]}) > 2)
            sheet.add(names.get(name, name), bounds(values[::2], values[1::2]))


def _write(writing: Writing) -> None:
    writing.write_class_list(CLASS_LIST)
    tokens = dict(zip(writing.classes, _tokens(writing.classes), strict=True))
    for part, picture in writing.each_picture():
        lines = (
            f"{' '.join(map(figure, (x1, y1, x2, y1, x2, y2, x1, y2)))} {tokens[name]} 0\n"
            for name, (x1, y1, x2, y2), _, _ in writing.rows(picture.boxes)
        )
        write_text(writing.folder / part / "labelTxt" / f"{picture.stem}.txt", "".join(lines))


FORMAT = LabelFormat(
    "dota",
    "DOTA",
    (".txt",),
    re.compile(r"^imagesource:|^[ \t]*+(-?[\d.,]++[ \t]++){8}\S", re.MULTILINE),
    _read,
    _write,
    images_folder="{part}/images",
    file_per_image=True,
    markers=(CLASS_LIST,),
    holds_occlusion=False,
    holds_ignore_regions=False,
)
