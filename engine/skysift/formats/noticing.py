"""Noticing label files that came with some imagery, so that the window can offer to import them."""

import itertools
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from skysift.core.progress import Progress
from skysift.formats.label_format import LabelFormat
from skysift.formats.locating import walk
from skysift.formats.registry import SUFFIXES, recognise
from skysift.formats.text import head
from skysift.imagery.discovery import is_image

GLANCE_FILES = 200


def labels_with(path: Path, *, progress: Progress | None = None) -> tuple[LabelFormat, Path] | None:
    """The format of the labels in a file or folder, or beside an image, and the path to import them from."""
    progress, alone = progress or Progress(), path.is_file() and is_image(path)
    files: Iterable[Path]
    if alone:
        files = sorted(walk(path.parent, progress, max_depth=0), key=lambda file: file.stem != path.stem)
    else:
        files = walk(path, progress) if path.is_dir() else [path]
    glanced = itertools.islice((file for file in files if file.suffix.lower() in SUFFIXES), GLANCE_FILES)
    kinds = {file: kind for file, kind in recognise(list(glanced), progress).items() if kind}
    if alone:
        return next(((kind, file) for file, kind in kinds.items() if _is_about(file, kind, path)), None)
    return (Counter(kinds.values()).most_common(1)[0][0], path) if kinds else None


def _is_about(file: Path, kind: LabelFormat, image: Path) -> bool:
    if file.stem == image.stem:
        return True
    if kind.on_map:
        from skysift.formats.map_labels import lies_on

        return lies_on(file, image)
    return image.name in head(file)
