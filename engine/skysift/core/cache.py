"""Arrays kept in a disposable cache."""

import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from skysift.core.files import replacing


def recall(path: Path | None) -> dict[str, Any] | None:
    """None where the file is missing or damaged."""
    with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile):
        if path:
            with path.open("rb") as file, np.load(file) as arrays:
                return dict(arrays)
    return None


def remember(path: Path | None, **arrays: Any) -> None:
    # A full or read-only disk costs only time.
    with suppress(OSError):
        if path:
            with replacing(path) as draft:
                np.savez(draft, **arrays)
