"""Recognising an image file by its content."""

import hashlib
from pathlib import Path

from skysift.core.errors import UnreadableImageError, explain
from skysift.imagery.source import Source

SAMPLE_BYTES, SAMPLES = 32_768, 8
MISSING = "the file is missing. Plug its drive back in, or find the moved folder (File menu, or `skysift relink`)"
CHANGED = "the file has changed since it was added, so its boxes may no longer fit"


def fingerprint(path: Path) -> str:
    """A hash of the file's size and of samples spread through it, so that a huge raster costs no more than a photo."""
    size = path.stat().st_size
    digest = hashlib.blake2b(str(size).encode(), digest_size=16)
    with path.open("rb") as file:
        for sample in range(SAMPLES):
            file.seek(max(size - SAMPLE_BYTES, 0) * sample // (SAMPLES - 1))
            digest.update(file.read(SAMPLE_BYTES))
    return digest.hexdigest()


def check_unchanged(source: Source) -> None:
    """Refuse a project's image that is gone, or is no longer the one that was labelled."""
    try:
        if source.fingerprint and fingerprint(source.path) != source.fingerprint:
            raise UnreadableImageError(f"{source.path}: {CHANGED}")
    except FileNotFoundError as error:
        raise UnreadableImageError(f"{source.path}: {MISSING}") from error
    except OSError as error:
        raise UnreadableImageError(explain(error)) from error
