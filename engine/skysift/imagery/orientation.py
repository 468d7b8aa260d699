"""A TIFF's orientation tag, which GDAL does not apply."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from skysift.core.arrays import Pixels
from skysift.core.window import Window

BIGTIFF_VERSION = 43


@dataclass(frozen=True, slots=True)
class Orientation:
    """Stored pixels are transposed, then mirrored, to give the image as displayed."""

    transposed: bool = False
    mirrored_x: bool = False
    mirrored_y: bool = False

    def stored(self, window: Window, bounds: Window) -> Window:
        """Where a window of the displayed image, whose `bounds` these are, lies in the file."""
        x1, x2 = (bounds.x2 - window.x2, bounds.x2 - window.x1) if self.mirrored_x else (window.x1, window.x2)
        y1, y2 = (bounds.y2 - window.y2, bounds.y2 - window.y1) if self.mirrored_y else (window.y1, window.y2)
        return Window(y1, x1, y2, x2) if self.transposed else Window(x1, y1, x2, y2)

    def size(self, width: int, height: int) -> tuple[int, int]:
        return (height, width) if self.transposed else (width, height)

    def displayed(self, pixels: Pixels) -> Pixels:
        turned = pixels.swapaxes(0, 1) if self.transposed else pixels
        return np.ascontiguousarray(turned[:: -1 if self.mirrored_y else 1, :: -1 if self.mirrored_x else 1])


BY_TAG = {
    2: Orientation(mirrored_x=True),
    3: Orientation(mirrored_x=True, mirrored_y=True),
    4: Orientation(mirrored_y=True),
    5: Orientation(transposed=True),
    6: Orientation(transposed=True, mirrored_x=True),
    7: Orientation(transposed=True, mirrored_x=True, mirrored_y=True),
    8: Orientation(transposed=True, mirrored_y=True),
}


def read_orientation(path: Path) -> Orientation:
    # Image.open would refuse the many kinds of TIFF that Pillow cannot decode.
    with path.open("rb") as file:
        header = file.read(16)
        if header[3] == BIGTIFF_VERSION:  # big-endian, whose tags Pillow misreads; no camera writes it
            return Orientation()
        tags = ImageFileDirectory_v2(header if header[2] == BIGTIFF_VERSION else header[:8])
        file.seek(tags.next)
        tags.load(file)
    return BY_TAG.get(tags.get(ExifTags.Base.Orientation, 1), Orientation())
