"""Finding image files, and the facts about each that a project keeps."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from skysift.core.errors import InputError, UnreadableImageError, explain
from skysift.imagery.camera import Camera
from skysift.imagery.fingerprint import fingerprint
from skysift.imagery.reader import PHOTO_SUFFIXES, RASTER_SUFFIXES, open_image
from skysift.imagery.tags import read_camera

VIDEO_SUFFIXES = frozenset({".mp4", ".mov"})
NO_IMAGERY = "holds no imagery. Skysift reads JPEG, PNG, WebP, BMP, TIFF, MP4 and MOV."
PASSED_OVER_FOLDERS = re.compile(r"\..*|.*\.skysift|__MACOSX|@eaDir|\$RECYCLE\.BIN|thm|thumbs?|thumbnails?", re.I)
PASSED_OVER_STEMS = re.compile(r"\..*|(.*[._-])?thumb(nail)?|thumb(nail)?_.*", re.I)


@dataclass(frozen=True, slots=True)
class ImageFacts:
    path: Path
    width: int = 0
    height: int = 0
    fingerprint: str = ""
    camera: Camera = field(default_factory=Camera)
    problem: str | None = None
    file_bytes: int = 0


def is_image(path: Path) -> bool:
    return path.suffix.lower() in PHOTO_SUFFIXES | RASTER_SUFFIXES and not PASSED_OVER_STEMS.fullmatch(path.stem)


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES and not PASSED_OVER_STEMS.fullmatch(path.stem)


def find_files(path: Path, wanted: Callable[[Path], bool]) -> Iterator[Path]:
    """The file at `path`, or those under it in order of name. Hidden files, thumbnails and projects are passed over."""
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder")
    if path.is_file() and wanted(path):
        yield path
    for folder, folders, names in os.walk(path):
        folders[:] = sorted(name for name in folders if not PASSED_OVER_FOLDERS.fullmatch(name))
        yield from filter(wanted, (Path(folder, name) for name in sorted(names)))


def find_images(path: Path) -> Iterator[Path]:
    if path.is_file() and not is_image(path):
        raise InputError(f"{path}: Skysift reads JPEG, PNG, WebP, BMP and TIFF images")
    return find_files(path, is_image)


def probe(path: Path) -> ImageFacts:
    """Read an image's header and check that it is whole. An unreadable file comes back with its `problem`."""
    path = path.parent.resolve() / path.name  # a linked file keeps its own name
    try:
        with open_image(path) as reader:
            reader.verify()
            width, height = reader.bounds.width, reader.bounds.height
        camera = read_camera(path, width, height)
        return ImageFacts(path, width, height, fingerprint(path), camera, file_bytes=path.stat().st_size)
    except (UnreadableImageError, OSError) as error:
        return ImageFacts(path, problem=explain(error))
