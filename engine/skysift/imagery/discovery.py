"""Finding image files, and the facts about each that a project keeps."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from skysift.core.errors import InputError, UnreadableImageError, explain
from skysift.imagery.camera import Camera, read_camera
from skysift.imagery.reader import PHOTO_SUFFIXES, RASTER_SUFFIXES, open_image

SAMPLE_BYTES, SAMPLES = 32_768, 8


@dataclass(frozen=True, slots=True)
class ImageFacts:
    path: Path
    width: int = 0
    height: int = 0
    fingerprint: str = ""
    camera: Camera = field(default_factory=Camera)
    problem: str | None = None


def is_image(path: Path) -> bool:
    return path.suffix.lower() in PHOTO_SUFFIXES | RASTER_SUFFIXES and not path.name.startswith(".")


def find_images(path: Path) -> Iterator[Path]:
    """The image at `path`, or those under it in order of name. Hidden folders and projects are passed over."""
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder")
    if path.is_file():
        if not is_image(path):
            raise InputError(f"{path}: Skysift reads JPEG, PNG, WebP, BMP and TIFF images")
        yield path
    for folder, folders, names in os.walk(path):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and not name.endswith(".skysift"))
        yield from filter(is_image, (Path(folder, name) for name in sorted(names)))


def fingerprint(path: Path) -> str:
    """A hash of the file's size and of samples spread through it, so that a huge raster costs no more than a photo."""
    size = path.stat().st_size
    digest = hashlib.blake2b(str(size).encode(), digest_size=16)
    with path.open("rb") as file:
        for sample in range(SAMPLES):
            file.seek(max(size - SAMPLE_BYTES, 0) * sample // (SAMPLES - 1))
            digest.update(file.read(SAMPLE_BYTES))
    return digest.hexdigest()


def probe(path: Path) -> ImageFacts:
    """Read an image's header. An unreadable file comes back with its `problem`."""
    path = path.resolve()
    try:
        with open_image(path) as reader:
            width, height = reader.bounds.width, reader.bounds.height
        return ImageFacts(path, width, height, fingerprint(path), read_camera(path, width, height))
    except (UnreadableImageError, OSError) as error:
        return ImageFacts(path, problem=explain(error))
