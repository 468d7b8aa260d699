"""Pascal VOC: one XML file an image. Positions are pixel edges, as today's tools write them."""

import math
import re
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

from skysift.core.boxes import Occlusion
from skysift.formats.incoming import NO_AREA, POLYGONS, ROTATED, Corners, Reading, bounds, rotated_bounds
from skysift.formats.label_format import LabelFormat
from skysift.formats.naming import IGNORE_NAME, occlusion_name, occlusion_named, split_named
from skysift.formats.outgoing import Writing
from skysift.formats.text import add_children, figure, number, read_lines, read_xml, write_text, write_xml
from skysift.store.ground import Split

SIDES = ("xmin", "ymin", "xmax", "ymax")
# Not an <object>, so that other readers pass over it.
IGNORE_TAG = "ignore_region"


def _read(reading: Reading) -> None:
    reading.declare(reading.listed_classes())
    listed = {folder: _listed_splits(folder) for folder in {file.parent.parent for file in reading.files}}
    for file in reading.each_file():
        root = read_xml(file, "annotation")
        width, height = (number(root.findtext(f"size/{side}") or "0", file) for side in ("width", "height"))
        sheet = reading.sheet(file, root.findtext("filename"), (width, height))
        sheet.split = listed[file.parent.parent].get(file.stem)
        for count, item in enumerate([*root.iterfind("object"), *root.iterfind(IGNORE_TAG)], 1):
            name = IGNORE_NAME if item.tag == IGNORE_TAG else item.findtext("name", "")
            if corners := _corners(item, reading, f"{file}, object {count}"):
                sheet.add(name, corners, occlusion_named(item.findtext("occlusion") or item.findtext("occluded")))
            else:
                reading.notes.add(NO_AREA)


def _listed_splits(folder: Path) -> dict[str, Split]:
    lists = (file for file in sorted(folder.glob("ImageSets/Main/*.txt")) if "_" not in file.stem)
    return {stem: split for file in lists if (split := split_named(file.stem)) for _, stem in read_lines(file)}


def _corners(item: Element, reading: Reading, place: str) -> Corners | None:
    if (box := item.find("bndbox")) is not None and box.find("x0") is None:
        x1, y1, x2, y2 = (number(box.findtext(side), f"{place}, {side}") for side in SIDES)
        return x1, y1, x2, y2
    if (turned := item.find("robndbox")) is not None:
        x, y, w, h, angle = (number(turned.findtext(tag), f"{place}, {tag}") for tag in ("cx", "cy", "w", "h", "angle"))
        reading.notes.add(ROTATED)
        return rotated_bounds((x - w / 2, y - h / 2, x + w / 2, y + h / 2), math.degrees(angle % math.tau), (x, y))
    outline = [*item.iterfind("polygon//*"), *item.iterfind("bndbox/*")]
    xs, ys = ([number(node.text, place) for node in outline if re.fullmatch(rf"{axis}\d*", node.tag)] for axis in "xy")
    reading.notes.add(POLYGONS, bool(xs and ys))
    return bounds(xs, ys) if xs and ys else None


def _write(writing: Writing) -> None:
    writing.write_class_list()
    for part, picture in writing.each_picture():
        root = add_children(Element("annotation"), folder="JPEGImages", filename=picture.name)
        add_children(SubElement(root, "size"), width=picture.bounds.width, height=picture.bounds.height, depth=3)
        for name, corners, occlusion, score in writing.rows(picture.boxes):
            item = SubElement(root, IGNORE_TAG if name == IGNORE_NAME else "object")
            if name != IGNORE_NAME:
                add_children(item, name=name, pose="Unspecified", truncated=0, difficult=0)
            if occlusion != Occlusion.UNKNOWN:
                add_children(item, occluded=int(occlusion > 0), occlusion=occlusion_name(occlusion))
            if score:
                add_children(item, score=score)
            add_children(SubElement(item, "bndbox"), **dict(zip(SIDES, map(figure, corners), strict=True)))
        write_xml(writing.folder / part / "Annotations" / f"{picture.stem}.xml", root)
    for part, pictures in writing.parts.items():
        write_text(writing.folder / part / f"ImageSets/Main/{part}.txt", "".join(f"{p.stem}\n" for p in pictures))


FORMAT = LabelFormat(
    "voc",
    "Pascal VOC",
    (".xml",),
    re.compile(r"<annotation[\s>]"),
    _read,
    _write,
    images_folder="{part}/JPEGImages",
    file_per_image=True,
)
