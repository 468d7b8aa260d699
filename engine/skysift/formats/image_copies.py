"""The images of an export. Every reader must see the pixels that the boxes describe."""

import itertools
import shutil
from collections.abc import Mapping
from pathlib import Path

from PIL import ExifTags, Image

from skysift.core.errors import InputError
from skysift.core.progress import Progress
from skysift.formats.cuts import Cut
from skysift.formats.fitting import orientation
from skysift.formats.label_format import LabelFormat
from skysift.formats.tally import Tally
from skysift.imagery.discovery import fingerprint
from skysift.imagery.reader import open_image
from skysift.store.images import ImageRecord

JPEG_SUFFIXES = (".jpg", ".jpeg")
OPTIONS = {".png": {"compress_level": 1}, ".webp": {"lossless": True}}
JPEG_OPTIONS = {"quality": 95, "subsampling": 0}


def suffix_for(cut: Cut, chosen: LabelFormat) -> str:
    suffix = cut.image.path.suffix
    return suffix if cut.is_whole or suffix.lower() in JPEG_SUFFIXES else ".png"


def write_images(folder: Path, targets: Mapping[Path, Cut], notes: Tally, progress: Progress) -> None:
    tracked = progress.track("Copying photos", targets.items())
    for image, group in itertools.groupby(tracked, lambda item: item[1].image):
        _check(image)
        # Some readers turn a photo by its EXIF tag and some do not, so a turned photo is written upright.
        turned = orientation(image.path) != 1
        notes.add("Photos written upright, as their EXIF tag turns them", turned)
        with open_image(image.source) as reader:
            for name, cut in group:
                (target := folder / name).parent.mkdir(parents=True, exist_ok=True)
                if cut.is_whole and not turned and target.suffix == image.path.suffix:
                    shutil.copyfile(image.path, target)
                else:
                    options = OPTIONS.get(target.suffix.lower(), JPEG_OPTIONS)
                    tags = _upright_tags(image.path) if cut.is_whole and turned else {}
                    Image.fromarray(reader.read(cut.window)).save(target, None, **options, **tags)


def _check(image: ImageRecord) -> None:
    if not image.path.is_file():
        raise InputError(f"{image.path} is missing, so nothing was exported. Plug its drive in, or relink the photos.")
    if fingerprint(image.path) != image.fingerprint:
        raise InputError(
            f"{image.path} has changed since it was labelled, so nothing was exported. "
            "Put the original back, or remove the photo from the project."
        )


def _upright_tags(path: Path) -> dict[str, bytes]:
    with Image.open(path) as image:
        exif = image.getexif()
        del exif[ExifTags.Base.Orientation]
        return {"exif": exif.tobytes()}
