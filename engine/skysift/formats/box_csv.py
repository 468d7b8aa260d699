"""A table with a row a box, whose columns are found by name."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from skysift.core.errors import InputError
from skysift.formats.incoming import SCORED, Corners, Reading, Sheet
from skysift.formats.label_format import LabelFormat
from skysift.formats.naming import CLASS_FIELDS, UNFINISHED, UNNAMED_CLASS, occlusion_name, occlusion_named, split_named
from skysift.formats.outgoing import Writing
from skysift.formats.spreadsheet import unguarded, write_csv
from skysift.formats.text import GROUPED, HEAD_BYTES, number, read_text

# Each column's names, best first, in lower case and without punctuation.
COLUMNS = {
    "image": "imagepath filepath path filename imagename imagefile image photo file imgpath imgname img imageid name",
    "class": " ".join(CLASS_FIELDS).replace("_", ""),
    "left": "xmin x1 left minx xtl bboxx bboxxmin bboxleft x0 x",
    "top": "ymin y1 top miny ytl bboxy bboxymin bboxtop y0 y",
    "right": "xmax x2 right maxx xbr bboxxmax x1",
    "bottom": "ymax y2 bottom maxy ybr bboxymax y1",
    "centre x": "xcenter xcentre centerx centrex cx xc",
    "centre y": "ycenter ycentre centery centrey cy yc",
    "box width": "bboxwidth boxwidth bboxw w width",
    "box height": "bboxheight boxheight bboxh h height",
    "image width": "imagewidth imgwidth width",
    "image height": "imageheight imgheight height",
    "occlusion": "occlusion occluded isoccluded",
    "score": "score",
    "split": "split subset set",
}
LAYOUTS: dict[tuple[str, ...], Callable[[float, float, float, float], Corners]] = {
    ("left", "top", "right", "bottom"): lambda x1, y1, x2, y2: (x1, y1, x2, y2),
    ("centre x", "centre y", "box width", "box height"): lambda x, y, w, h: (
        x - w / 2,
        y - h / 2,
        x + w / 2,
        y + h / 2,
    ),
    ("left", "top", "box width", "box height"): lambda x, y, w, h: (x, y, x + w, y + h),
}
HEADER_ROWS = 20
Row = tuple[int, dict[str, str]]


def _columns(header: Sequence[str]) -> tuple[tuple[str, ...], dict[str, int]] | None:
    """The layout of the boxes and the place of each column, if this row is a header."""
    names = [re.sub(r"\((px|pixels)\)|[\W_]", "", cell.lower()) for cell in header]
    zero_based = "x0" in names and "x1" in names
    for layout in LAYOUTS:
        free = {name: place for place, name in reversed([*enumerate(names)])}
        found = {}
        for column in (*layout, "image", "class", "image width", "image height", "occlusion", "score", "split"):
            known = COLUMNS[column].split()[:: -1 if zero_based and column in ("left", "top") else 1]
            if name := next((name for name in known if name in free), None):
                found[column] = free.pop(name)
        if found.keys() >= set(layout):
            return layout, found
    return None


def _table(file: Path) -> tuple[tuple[str, ...], str, list[Row]]:
    text = read_text(file)
    for delimiter in ",;\t|":
        start = csv.reader(text[:HEAD_BYTES].splitlines(), delimiter=delimiter, skipinitialspace=True)
        for header in itertools.islice(start, HEADER_ROWS):
            if found := _columns(header):
                return found[0], delimiter, list(_rows(file, text, delimiter, header, found[1]))
    raise InputError(f"{file} has no header that names its columns. Use image, xmin, ymin, xmax, ymax and label.")


def _rows(file: Path, text: str, delimiter: str, header: list[str], places: dict[str, int]) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in itertools.dropwhile(lambda cells: not _columns(cells), reader):
            if cells == header or not "".join(cells).strip() or (cells[0].startswith("#") and not any(cells[1:])):
                continue
            if any(map(str.strip, cells[len(header) :])):
                raise InputError(
                    f"{file}, line {reader.line_num}: more cells than columns. Quote text with '{delimiter}'."
                )
            cells += [""] * (len(header) - len(cells))
            yield reader.line_num, {column: cells[place].strip() for column, place in places.items()}
    except csv.Error as error:
        raise InputError(f"{file}, line {reader.line_num}: {error}. Look for a quote that is not closed.") from None


def _thousands_mark(file: Path, delimiter: str, cells: Sequence[str]) -> str:
    """Which of point and comma groups the digits, judged from the whole table, as one cell such as 1,024 cannot say."""
    marked = [cell for cell in cells if "," in cell or "." in cell]
    if plain := next((cell for cell in marked if not GROUPED.fullmatch(cell)), None):
        return "." if plain.rfind(",") > plain.rfind(".") else ","
    if marked and ("," in marked[0], delimiter) in ((False, ";"), (True, "\t"), (True, "|")):
        raise InputError(f"{file}: is {marked[0]} a fraction or thousands? Save it without thousands separators.")
    return "." if delimiter == ";" else ","


def _read(reading: Reading) -> None:
    reading.declare(reading.listed_classes())
    for file in reading.each_file():
        layout, delimiter, rows = _table(file)
        mark = _thousands_mark(file, delimiter, [row[column] for _, row in rows for column in layout])
        separators = re.compile(rf"(?<=\d)[{mark}'’\s](?=\d{{3}}(?!\d))")  # noqa: RUF001
        sheets: dict[str | None, Sheet] = {}
        for line, row in rows:
            place, image = f"{file}, line {line}", row.get("image")
            if image == "":
                raise InputError(f"{place}: the row names no image. Fill it in, or delete the row.")
            if image not in sheets:
                width, height = (separators.sub("", row.get(f"image {side}") or "0") for side in ("width", "height"))
                size = number(width, place), number(height, place)
                sheets[image] = reading.sheet(file, image and unguarded(image), size)
                sheets[image].split = split_named(row.get("split", ""))
            if any(row[column] for column in layout):
                corners = LAYOUTS[layout](*(number(separators.sub("", row[c]), f"{place}, {c}") for c in layout))
                name = unguarded(row.get("class", UNNAMED_CLASS))
                sheets[image].add(name, corners, occlusion_named(row.get("occlusion")))
                reading.notes.add(SCORED, bool(row.get("score")))
        unnamed = bool(rows) and "class" not in rows[0][1]
        reading.notes.add(f"Tables with no column for the class, read as '{UNNAMED_CLASS}'", unnamed, file.name)
        if 0 < max((max(corners) for sheet in sheets.values() for corners in sheet.corners), default=0) < 1.5:
            for sheet in sheets.values():
                sheet.relative = True
            reading.notes.add("Tables whose positions were read as fractions of the photo")


def _write(writing: Writing) -> None:
    def rows() -> Iterator[Sequence[object]]:
        for part, picture in writing.each_picture():
            path = f"images/{part}/{picture.name}"
            facts = *picture.bounds.size_at(1), split_named(part), "no" if part.startswith(UNFINISHED) else "yes"
            for name, corners, occlusion, score in writing.rows(picture.boxes):
                yield path, *(round(value, 3) for value in corners), name, occlusion_name(occlusion), score, *facts
            if not len(picture.boxes):
                yield path, *[None] * 7, *facts

    writing.write_class_list()
    header = "image_path xmin ymin xmax ymax label occlusion score image_width image_height split done"
    write_csv(writing.folder / "labels.csv", header.split(), rows())


FORMAT = LabelFormat(
    "csv",
    "CSV",
    (".csv", ".tsv"),
    re.compile(r"(?<![a-z])(x[\W_]?(min|1|cent|tl)|min[\W_]?x|left|bbox|cent(er|re)[\W_]?x|c?x\W+c?y)", re.IGNORECASE),
    _read,
    _write,
    images_folder="images/{part}",
)
