"""CVAT for images 1.1: one XML file for many images."""

import math
import re
from xml.etree.ElementTree import Element, SubElement

from skysift.core.boxes import Occlusion
from skysift.core.errors import InputError
from skysift.formats.incoming import NO_AREA, POLYGONS, ROTATED, Corners, Reading, bounds, rotated_bounds
from skysift.formats.label_format import LabelFormat
from skysift.formats.naming import IGNORE_NAME, occlusion_name, occlusion_named, split_named
from skysift.formats.outgoing import Writing
from skysift.formats.text import add_children, figure, number, read_xml, write_xml

SIDES = ("xtl", "ytl", "xbr", "ybr")


def _read(reading: Reading) -> None:
    for file in reading.each_file():
        root = read_xml(file, "annotations")
        if root.find("track") is not None:
            raise InputError(f"{file} holds tracks through a video. Export it again as 'CVAT for images 1.1'.")
        reading.declare(name.text or "" for name in root.iterfind("meta//labels/label/name"))
        for image in root.iterfind("image"):
            name = image.get("name", "")
            width, height = (number(image.get(side) or "0", f"{file}, image {name}") for side in ("width", "height"))
            sheet = reading.sheet(file, name, (width, height))
            sheet.split = split_named(image.get("subset", ""))
            for shape in image:
                if corners := _corners(shape, reading, f"{file}, image {name}"):
                    occlusion = shape.findtext("attribute[@name='occlusion']")
                    sheet.add(shape.get("label", ""), corners, _occlusion(occlusion, shape.get("occluded")))
                else:
                    reading.notes.add(NO_AREA)


def _occlusion(attribute: str | None, flag: str | None) -> Occlusion:
    """CVAT's own flag wins, since someone may have changed it there and left the attribute."""
    level, flagged = occlusion_named(attribute or flag), occlusion_named(flag)
    return flagged if flag and (level > Occlusion.NONE) != (flagged > Occlusion.NONE) else level


def _corners(shape: Element, reading: Reading, place: str) -> Corners | None:
    def values(*names: str) -> list[float]:
        return [number(shape.get(name), f"{place}, {name}") for name in names]

    degrees = number(shape.get("rotation") or "0", place) % 360
    if shape.tag == "box":
        x1, y1, x2, y2 = values(*SIDES)
        reading.notes.add(ROTATED, bool(degrees))
        return rotated_bounds((x1, y1, x2, y2), degrees, ((x1 + x2) / 2, (y1 + y2) / 2))
    reading.notes.add(POLYGONS, shape.tag in ("polygon", "ellipse", "mask"))
    if shape.tag == "polygon":
        points = [number(value, place) for value in re.split("[,;]", shape.get("points", ""))]
        return bounds(points[::2], points[1::2] or [0])
    if shape.tag == "ellipse":
        (x, y, a, b), cos, sin = (
            values("cx", "cy", "rx", "ry"),
            math.cos(math.radians(degrees)),
            math.sin(math.radians(degrees)),
        )
        across, down = math.hypot(a * cos, b * sin), math.hypot(a * sin, b * cos)
        return x - across, y - down, x + across, y + down
    if shape.tag == "mask":
        x, y, width, height = values("left", "top", "width", "height")
        return x, y, x + width, y + height
    return None


def _write(writing: Writing) -> None:
    for part, pictures in writing.parts.items():
        root = add_children(Element("annotations"), version="1.1")
        task = add_children(SubElement(SubElement(root, "meta"), "task"), size=len(pictures), mode="annotation")
        labels = SubElement(task, "labels")
        for name in writing.classes + [IGNORE_NAME] * any(len(p.boxes.ignore_regions) for p in pictures):
            attribute = SubElement(
                SubElement(add_children(SubElement(labels, "label"), name=name), "attributes"), "attribute"
            )
            levels = "\n".join(map(occlusion_name, Occlusion))
            add_children(
                attribute, name="occlusion", mutable=False, input_type="select", default_value="unknown", values=levels
            )
        for frame, picture in enumerate(pictures):
            size = {"width": str(picture.bounds.width), "height": str(picture.bounds.height)}
            image = SubElement(root, "image", {"id": str(frame), "name": picture.name, **size})
            for name, corners, occlusion, score in writing.rows(picture.boxes):
                sides = dict(zip(SIDES, map(figure, corners), strict=True))
                facts = {"label": name, "source": "auto" if score else "manual", "occluded": str(int(occlusion > 0))}
                box = SubElement(image, "box", facts | sides, z_order="0")
                SubElement(box, "attribute", name="occlusion").text = occlusion_name(occlusion)
        write_xml(writing.folder / part / "annotations.xml", root)


FORMAT = LabelFormat(
    "cvat", "CVAT", (".xml",), re.compile(r"<annotations[\s>]"), _read, _write, images_folder="{part}/images"
)
