"""Saving pixels as a JPEG that carries its camera, as a DJI drone would write it."""

from datetime import datetime
from pathlib import Path

from PIL import ExifTags, Image

from skysift.core.arrays import Pixels
from skysift.imagery.camera import Camera
from skysift.imagery.tags import EXIF_TIME, Gps, Tag

XMP = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description rdf:about="" xmlns:drone-dji="http://www.dji.com/drone-dji/1.0/" {}/></rdf:RDF></x:xmpmeta>'
)


def _sexagesimal(degrees: float) -> tuple[int, int, float]:
    minutes, seconds = divmod(abs(degrees) * 3600, 60)
    return int(minutes // 60), int(minutes % 60), round(seconds, 6)


def save_jpeg(path: Path, pixels: Pixels, camera: Camera, quality: int = 92) -> None:
    """Write a new file from which `read_camera` reads the name, time, position, height, attitude and focal length."""
    exif = Image.Exif()
    if camera.name:
        exif[Tag.Model] = camera.name
    details = exif.get_ifd(ExifTags.IFD.Exif)
    details[Tag.ExifImageHeight], details[Tag.ExifImageWidth] = pixels.shape[:2]
    if camera.captured_at:
        details[Tag.DateTimeOriginal] = datetime.fromisoformat(camera.captured_at).strftime(EXIF_TIME)
    if camera.latitude is not None and camera.longitude is not None:
        gps = exif.get_ifd(ExifTags.IFD.GPSInfo)
        gps[Gps.GPSLatitudeRef], gps[Gps.GPSLatitude] = "NS"[int(camera.latitude < 0)], _sexagesimal(camera.latitude)
        gps[Gps.GPSLongitudeRef] = "EW"[int(camera.longitude < 0)]
        gps[Gps.GPSLongitude] = _sexagesimal(camera.longitude)
        if camera.altitude_m is not None:
            gps[Gps.GPSAltitudeRef], gps[Gps.GPSAltitude] = int(camera.altitude_m < 0), abs(float(camera.altitude_m))
    values = {
        "RelativeAltitude": camera.height_m,
        "GimbalYawDegree": camera.yaw_deg,
        "GimbalPitchDegree": camera.pitch_deg,
        "GimbalRollDegree": camera.roll_deg,
        "CalibratedFocalLength": camera.focal_px,
    }
    attributes = " ".join(f'drone-dji:{name}="{value:+.3f}"' for name, value in values.items() if value is not None)
    Image.fromarray(pixels).save(path, "JPEG", quality=quality, exif=exif, xmp=XMP.format(attributes).encode())
