"""The images of an export. Every reader must see the pixels that the boxes describe."""

import itertools
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from PIL import ExifTags, Image

from skysift.core.progress import Progress
from skysift.formats.cuts import Cut
from skysift.formats.label_format import LabelFormat
from skysift.formats.tally import Tally
from skysift.imagery.orientation import Orientation
from skysift.imagery.photo import read_header
from skysift.imagery.reader import RASTER_SUFFIXES, open_image
from skysift.store.images import ImageRecord

MAX_CONVERTED_PIXELS = 100_000_000
JPEG_SUFFIXES = (".jpg", ".jpeg")
OPTIONS: dict[str, dict[str, Any]] = {".png": {"compress_level": 1}, ".webp": {"lossless": True}}
JPEG_OPTIONS = {"quality": 95, "subsampling": 0}


def suffix_for(cut: Cut, chosen: LabelFormat) -> str:
    suffix = cut.image.path.suffix
    if not cut.is_whole:
        return suffix if suffix.lower() in JPEG_SUFFIXES else ".png"
    convertible = suffix.lower() in RASTER_SUFFIXES and cut.window.area <= MAX_CONVERTED_PIXELS
    return ".png" if chosen.plain_pixels and convertible and not _is_plain_tiff(cut.image) else suffix


def _is_plain_tiff(image: ImageRecord) -> bool:
    import rasterio

    with open_image(image.source), rasterio.open(image.path, driver="GTiff") as raster:
        return raster.dtypes == ("uint8",) * 3 and image.source.bands in (None, (1, 2, 3))


def write_images(folder: Path, targets: Mapping[Path, Cut], notes: Tally, progress: Progress) -> None:
    tracked = progress.track("Copying photos", targets.items())
    for image, group in itertools.groupby(tracked, lambda item: item[1].image):
        with open_image(image.source) as reader:
            # Some readers turn a photo by its EXIF tag and some do not, so a turned photo is written upright.
            turned = reader.orientation != Orientation()
            notes.add("Photos written upright, as their EXIF tag turns them", turned)
            for name, cut in group:
                (target := folder / name).parent.mkdir(parents=True, exist_ok=True)
                if cut.is_whole and not turned and target.suffix == image.path.suffix:
                    shutil.copyfile(image.path, target)
                else:
                    is_jpeg = target.suffix.lower() in JPEG_SUFFIXES
                    options = JPEG_OPTIONS if is_jpeg else OPTIONS.get(target.suffix.lower(), {})
                    tags = _upright_tags(image.path) if cut.is_whole and is_jpeg else {}
                    Image.fromarray(reader.read(cut.window)).save(target, None, **options, **tags)


def _upright_tags(path: Path) -> dict[str, bytes]:
    with read_header(path) as image:
        exif = image.getexif()
        del exif[ExifTags.Base.Orientation]
        packet = re.sub(rb'(tiff:Orientation(="|>))\d', rb"\g<1>1", image.info.get("xmp", b""))
        return {"exif": exif.tobytes(), "xmp": packet}
