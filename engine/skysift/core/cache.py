"""Arrays kept in a disposable cache."""

import threading
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from skysift.core.files import replacing

# NumPy parses a header with `ast`, which in Python 3.11 raises SystemError when two threads are inside it at once.
_PARSING = threading.Lock()


def recall(path: Path | None) -> dict[str, Any] | None:
    """None where the file is missing or damaged."""
    with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile):
        if path:
            with _PARSING, path.open("rb") as file, np.load(file) as arrays:
                return dict(arrays)
    return None


def remember(path: Path | None, **arrays: Any) -> None:
    # A full or read-only disk costs only time.
    with suppress(OSError):
        if path:
            with replacing(path) as draft:
                np.savez(draft, **arrays)
