"""Taking frames from a video."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np

from skysift.core.errors import InputError
from skysift.core.files import replacing
from skysift.core.progress import Progress
from skysift.imagery.tagging import save_jpeg
from skysift.imagery.telemetry import Telemetry

SEEK_FROM_S = 1.5
"""Key frames are about a second apart, so past this gap seeking is quicker than decoding every frame."""


def write_frames(video: Path, folder: Path, interval_s: float, *, progress: Progress) -> Iterator[Path]:
    """Save a frame every `interval_s` as a JPEG, tagged from the .SRT file beside the video."""
    telemetry, time_s, located = Telemetry(video), None, False
    try:
        # Naming the format keeps FFmpeg from following a playlist that only pretends to be a video.
        with video.open("rb") as file, av.open(file, format="mov") as container:
            for time_s, frame in _frames(container, interval_s):
                progress.check()
                path, camera = folder / f"{video.stem}_{time_s:08.2f}s.jpg", telemetry.at(time_s)
                located |= camera.latitude is not None
                if not path.exists():
                    with replacing(path) as draft:
                        save_jpeg(
                            draft, np.rot90(frame.to_ndarray(format="rgb24"), frame.rotation // 90), camera, quality=95
                        )
                yield path
    except av.FFmpegError as error:
        if time_s is not None:
            progress.notice(f"{video} is damaged after {time_s:.0f} s ({error.strerror}). Earlier frames were added.")
    if time_s is None:
        raise InputError(f"{video}: this is not an MP4 or MOV video, or it is cut short or damaged.")
    if not located:
        progress.notice(f"{video} has no .SRT file with positions beside it, so its frames cannot be put on the map.")


def _frames(container: Any, interval_s: float) -> Iterator[tuple[float, Any]]:
    for stream in container.streams.video[:1]:
        stream.codec_context.thread_type = "AUTO"
        start, wanted_s = stream.start_time or 0, 0.0
        frames = container.decode(stream)
        while frame := next(frames, None):
            time_s = float((frame.pts - start) * stream.time_base)
            if time_s >= wanted_s - 1e-6:
                yield time_s, frame
                wanted_s = (math.floor(time_s / interval_s + 1e-6) + 1) * interval_s
                if interval_s > SEEK_FROM_S:
                    container.seek(start + int(wanted_s / stream.time_base), stream=stream)
                    frames = container.decode(stream)
