"""The flight log that a DJI drone writes beside a video, as subtitles."""

import bisect
import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import av

from skysift.core.errors import InputError
from skysift.imagery.camera import Camera, is_fix

NUMBER = r"\s*[:\s]\s*([-+]?\d+(?:\.\d+)?)"
FIELDS = {
    "latitude": re.compile("latitude" + NUMBER),
    "longitude": re.compile("longt?itude" + NUMBER),
    "height_m": re.compile(r"(?:rel_alt|BAROMETER|\bH)" + NUMBER),
    "altitude_m": re.compile("abs_alt" + NUMBER),
    "yaw_deg": re.compile("gb_yaw" + NUMBER),
    "pitch_deg": re.compile("gb_pitch" + NUMBER),
    "roll_deg": re.compile("gb_roll" + NUMBER),
}
GPS = re.compile(r"(?:GPS|RTK)\s*\(\s*(-?\d+\.\d+),\s*(-?\d+\.\d+),\s*-?[\d.]+(M?)")
TIME = re.compile(r"(\d{4})[-.](\d\d?)[-.](\d\d?) (\d\d?):(\d\d):(\d\d)")
STALE_S = 2.0


def _camera(words: str) -> Camera:
    values = {name: float(found[1]) for name, pattern in FIELDS.items() if (found := pattern.search(words))}
    if found := GPS.search(words):
        # Phantoms and Mavics put the longitude first. The Matrice, which ends with an altitude in "M", does not.
        names = ("latitude", "longitude") if found[3] else ("longitude", "latitude")
        values |= zip(names, map(float, found.groups()[:2]), strict=True)
    fixed, captured_at = is_fix(values.get("latitude"), values.get("longitude")), None
    if found := TIME.search(words):
        with suppress(ValueError):
            captured_at = datetime.strptime(" ".join(found.groups()), "%Y %m %d %H %M %S").isoformat()
    return Camera(captured_at=captured_at, **values) if fixed else Camera(captured_at=captured_at)  # type: ignore[arg-type]


class Telemetry:
    """Empty where the video has no .SRT file."""

    def __init__(self, video: Path) -> None:
        self._entries: list[tuple[float, str]] = []
        if path := next(filter(Path.exists, (video.with_suffix(".SRT"), video.with_suffix(".srt"))), None):
            try:
                with path.open("rb") as file, av.open(file, format="srt") as subtitles:
                    packets = (packet for packet in subtitles.demux() if packet.size)
                    self._entries = [(float(p.pts * p.time_base), bytes(p).decode("latin-1")) for p in packets]
            except av.FFmpegError as error:
                raise InputError(f"{path} is damaged. Mend or remove it, and add the video again.") from error

    def at(self, time_s: float) -> Camera:
        # Subtitles are timed to the millisecond, so a frame's own may start just after it.
        place = bisect.bisect_right(self._entries, time_s + 0.002, key=lambda entry: entry[0]) - 1
        return (
            _camera(self._entries[place][1]) if place >= 0 and time_s - self._entries[place][0] < STALE_S else Camera()
        )
