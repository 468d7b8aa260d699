"""The label formats, and telling which one some files are in."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from skysift.core.errors import InputError
from skysift.core.progress import Progress
from skysift.formats import box_csv, coco, cvat, dota, labelme, labelstudio, map_layers, visdrone, voc, yolo
from skysift.formats.label_format import LabelFormat
from skysift.formats.text import head

_MODULES = (coco, yolo, voc, visdrone, cvat, labelme, labelstudio, dota, box_csv)
FORMATS = {known.name: known for known in (*(module.FORMAT for module in _MODULES), *map_layers.FORMATS)}
OTHER_NAMES = {"geojson": "geojson-boxes", "x-anylabeling": "labelme", "label-studio": "labelstudio"}
OTHER_NAMES |= dict.fromkeys(("gpkg", "geopackage"), "gpkg-boxes") | dict.fromkeys(
    ("shp", "shapefile"), "shapefile-boxes"
)
SUFFIXES = frozenset(suffix for known in FORMATS.values() for suffix in known.suffixes)


def format_named(name: str, others: Iterable[str] = ()) -> LabelFormat:
    """`others` are the names that the caller also takes, for the message."""
    if (known := OTHER_NAMES.get(name.lower(), name.lower())) not in FORMATS:
        raise InputError(f"There is no format called '{name}'. Choose from {', '.join([*FORMATS, *others])}.")
    return FORMATS[known]


def marked_by(path: Path) -> LabelFormat | None:
    name = path.name.lower()
    return next((known for known in FORMATS.values() if any(fnmatchcase(name, mark) for mark in known.markers)), None)


def recognise(files: Sequence[Path], progress: Progress) -> dict[Path, LabelFormat | None]:
    """The format of each file that might hold labels, or None where its start does not show one."""
    found = {}
    for path in progress.track("Looking for labels", [path for path in files if path.suffix.lower() in SUFFIXES]):
        if path.is_file() and not marked_by(path):
            start, fitting = head(path), (known for known in FORMATS.values() if path.suffix.lower() in known.suffixes)
            found[path] = next((known for known in fitting if known.signature.search(start)), None)
    return found
