"""Reading an image's camera from its EXIF and XMP tags, in each maker's dialect."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from PIL import ExifTags, Image
from PIL.TiffImagePlugin import TiffImageFile

from skysift.core.errors import UnreadableImageError
from skysift.imagery.attitude import from_airframe
from skysift.imagery.camera import Camera, is_fix
from skysift.imagery.georeference import read_georeference
from skysift.imagery.reader import RASTER_SUFFIXES

Tag, Gps = ExifTags.Base, ExifTags.GPS
FULL_FRAME_DIAGONAL_MM = math.hypot(36, 24)
EXIF_TIME = "%Y:%m:%d %H:%M:%S"
MM_PER_RESOLUTION_UNIT = {2: 25.4, 3: 10.0, 4: 1.0, 5: 0.001}
CLOCKWISE_TURNS = {1: 0, 6: 1, 3: 2, 8: 3}
# Not an XML parser, because drones write packets with undeclared prefixes and stray bytes.
XMP_VALUE = re.compile(r"""([\w-]{1,40}:\w{1,60})(?:\s*=\s*["']([^"'<]*)["']|>([^<]+)</)""")
SENSORS = {"w": "wide", "v": "wide", "z": "zoom", "t": "thermal", "r": "thermal", "infrared": "thermal"}
SENSOR_IN_NAME = re.compile(r"^DJI_.*_([WVZTR]|MS_[A-Z]+)(?:_|$)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Maker:
    """The XMP names under which one maker records yaw, pitch and roll."""

    angles: tuple[str, str, str]
    of_airframe: bool = False
    """The angles are those of an aircraft with a camera fixed in its belly: pitch 0 looks straight down."""


MAKERS = {
    "DJI": Maker(("drone-dji:gimbalyawdegree", "drone-dji:gimbalpitchdegree", "drone-dji:gimbalrolldegree")),
    "Autel": Maker(("drone:gimbalyawdegree", "drone:gimbalpitchdegree", "drone:gimbalrolldegree")),
    "Parrot": Maker(
        ("drone-parrot:camerayawdegree", "drone-parrot:camerapitchdegree", "drone-parrot:camerarolldegree")
    ),
    "Pix4D": Maker(("camera:yaw", "camera:pitch", "camera:roll"), of_airframe=True),
    "senseFly": Maker(("sensefly:heading", "sensefly:pitchangle", "sensefly:rollangle"), of_airframe=True),
}
HEIGHTS = ("drone-dji:relativealtitude", "drone:relativealtitude", "camera:abovegroundaltitude", "sensefly:height")
LATITUDES = ("drone-dji:gpslatitude", "drone-dji:latitude", "sensefly:latitude")
LONGITUDES = ("drone-dji:gpslongitude", "drone-dji:gpslongtitude", "drone-dji:longitude", "sensefly:longitude")
GPS_ERRORS = ("drone-dji:rtkstdlat", "camera:gpsxyaccuracy")


def read_camera(path: Path, width_px: int, height_px: int) -> Camera:
    """Read the tags of an image whose size as displayed is given. A tag that makes no sense counts as absent."""
    from skysift.imagery.photo import read_header  # OpenCV is slow to import, and the window starts without it

    if placed := read_georeference(path):
        return Camera(transform=placed[0], crs=placed[1])
    try:
        with TiffImageFile(path) if path.suffix.lower() in RASTER_SUFFIXES else read_header(path) as image:
            # The base class's method, because the one for PNG decodes the whole picture.
            exif, packet = Image.Image.getexif(image), image.info.get("xmp", b"")
            tags, gps = {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}, exif.get_ifd(ExifTags.IFD.GPSInfo)
    except OSError, SyntaxError, ValueError, UnreadableImageError:
        return Camera()
    text = packet.decode(errors="replace") if isinstance(packet, bytes) else str(packet)
    xmp = {name.lower(): (attribute or element).strip() for name, attribute, element in XMP_VALUE.findall(text)}
    latitude, longitude = _position(gps, xmp)
    yaw_deg, pitch_deg, roll_deg = _attitude(xmp)
    altitude_m, height_m = _number(gps.get(Gps.GPSAltitude)), _first(xmp, HEIGHTS)
    camera = Camera(
        name=_text(tags.get(Tag.Model)),
        captured_at=_time(tags),
        latitude=latitude,
        longitude=longitude,
        altitude_m=-altitude_m if altitude_m and gps.get(Gps.GPSAltitudeRef) in (1, b"\1") else altitude_m,
        height_m=height_m if height_m and height_m > 0 else None,
        yaw_deg=yaw_deg,
        pitch_deg=pitch_deg,
        roll_deg=roll_deg,
        gps_error_m=_first(xmp, GPS_ERRORS) or None,
        serial=_text(tags.get(Tag.BodySerialNumber)) or xmp.get("sensefly:autopilotsn"),
        sensor=_sensor(path, xmp),
        **_lens(tags, xmp, max(width_px, height_px), min(width_px, height_px)),
    )
    return _as_displayed(camera, tags.get(Tag.Orientation))


def _number(value: Any) -> float | None:
    """A finite number from a rational, a decimal or a fraction such as 4012/100."""
    with suppress(TypeError, ValueError, ZeroDivisionError):
        above, _, below = value.partition("/") if isinstance(value, str) else (value, "", "")
        if math.isfinite(number := float(above) / float(below or 1)):
            return number
    return None


def _first(xmp: Mapping[str, str], names: tuple[str, ...]) -> float | None:
    return next((number for name in names if (number := _number(xmp.get(name))) is not None), None)


def _text(value: object) -> str | None:
    return value.split("\0")[0].strip() or None if isinstance(value, str) else None


def _time(tags: Mapping[int, Any]) -> str | None:
    for tag in (Tag.DateTimeOriginal, Tag.DateTimeDigitized, Tag.DateTime):
        with suppress(ValueError):
            return datetime.strptime(_text(tags.get(tag)) or "", EXIF_TIME).isoformat()
    return None


def _degrees(parts: Any, reference: object) -> float | None:
    numbers = [_number(part) for part in (parts if isinstance(parts, tuple) else (parts,))]
    if not numbers or None in numbers:
        return None
    value = sum((number or 0) / 60**place for place, number in enumerate(numbers))
    return -abs(value) if _text(reference) in ("S", "W") else value


def _position(gps: Mapping[int, Any], xmp: Mapping[str, str]) -> tuple[float | None, float | None]:
    for latitude, longitude in (
        (
            _degrees(gps.get(Gps.GPSLatitude), gps.get(Gps.GPSLatitudeRef)),
            _degrees(gps.get(Gps.GPSLongitude), gps.get(Gps.GPSLongitudeRef)),
        ),
        (_first(xmp, LATITUDES), _first(xmp, LONGITUDES)),
    ):
        if is_fix(latitude, longitude):
            return latitude, longitude
    return None, None


def _attitude(xmp: Mapping[str, str]) -> tuple[float | None, float | None, float | None]:
    for maker in MAKERS.values():
        yaw, pitch, roll = (_number(xmp.get(name)) for name in maker.angles)
        if yaw is None and pitch is None:
            continue
        if (yaw, pitch, roll) == (0, 0, 0) and _number(xmp.get("drone-dji:flightyawdegree")):
            break  # DJI's smallest drones write zeros whatever the gimbal does
        if pitch is None or not maker.of_airframe:
            return yaw, pitch, None if pitch is None else roll or 0.0
        turned = from_airframe(yaw or 0.0, pitch, roll or 0.0)
        return None if yaw is None else turned[0], turned[1], turned[2]
    return None, None, None


def _sensor(path: Path, xmp: Mapping[str, str]) -> str | None:
    named = SENSOR_IN_NAME.search(path.stem)
    word = xmp.get("camera:bandname") or xmp.get("drone-dji:imagesource") or (named[1] if named else "")
    word = word.lower().removesuffix("camera")
    return SENSORS.get(word, word) or None


def _lens(tags: Mapping[int, Any], xmp: Mapping[str, str], long_px: int, short_px: int) -> dict[str, Any]:
    """The lens from the best source there is, rescaled where the image was resized after it was taken."""
    taken_px = max(_number(tags.get(tag)) or 0 for tag in (Tag.ExifImageWidth, Tag.ExifImageHeight)) or long_px
    zoom = max(_number(tags.get(Tag.DigitalZoomRatio)) or 1, 1)
    by_diagonal_px = (_number(tags.get(Tag.FocalLengthIn35mmFilm)) or 0) * math.hypot(long_px, short_px)
    by_diagonal_px /= FULL_FRAME_DIAGONAL_MM
    # Some editors rewrite EXIF's size, but the calibrated centre still tells how wide the sensor is.
    centre_px = _number(xmp.get("drone-dji:calibratedopticalcenterx"))
    scale = long_px / (2 * centre_px if centre_px and abs(2 * centre_px / taken_px - 1) > 0.05 else taken_px)
    lenses = list[dict[str, Any]]()
    dewarp = [_number(part) or 0.0 for part in xmp.get("drone-dji:dewarpdata", "").rpartition(";")[2].split(",")]
    if len(dewarp) == 9:
        lenses.append({"focal_px": (dewarp[0] + dewarp[1]) / 2 * scale})
        if _number(xmp.get("drone-dji:dewarpflag")) != 1:
            lenses[0] |= {"centre_offset_px": [dewarp[2] * scale, dewarp[3] * scale], "distortion": dewarp[4:]}
    lenses.append({"focal_px": (_number(xmp.get("drone-dji:calibratedfocallength")) or 0) * scale})
    unit_mm = MM_PER_RESOLUTION_UNIT.get(tags.get(Tag.FocalPlaneResolutionUnit, 2), math.inf)
    px_per_mm = (_number(tags.get(Tag.FocalPlaneXResolution)) or 0) / unit_mm
    lenses.append({"focal_px": (_number(tags.get(Tag.FocalLength)) or 0) * px_per_mm * long_px / taken_px * zoom})
    for lens in lenses:
        # A figure in pixels that is far from the 35 mm equivalent belongs to a size that the image no longer has.
        if lens["focal_px"] > 0 and (by_diagonal_px <= 0 or 0.8 < lens["focal_px"] / by_diagonal_px < 1.25):
            return lens
    return {"focal_px": by_diagonal_px} if by_diagonal_px > 0 else {}


def _as_displayed(camera: Camera, orientation: Any) -> Camera:
    if orientation in (2, 4, 5, 7):
        return replace(camera, yaw_deg=None, centre_offset_px=None)  # no camera sees a mirror image
    for _ in range(CLOCKWISE_TURNS.get(orientation, 0)):
        offset, lens = camera.centre_offset_px, camera.distortion
        camera = replace(
            camera,
            roll_deg=None if camera.roll_deg is None else camera.roll_deg - 90,
            centre_offset_px=offset and [-offset[1], offset[0]],
            distortion=lens and [lens[0], lens[1], lens[3], -lens[2], lens[4]],
        )
    return camera
