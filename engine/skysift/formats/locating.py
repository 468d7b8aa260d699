"""Finding the image that a label file means."""

import itertools
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from skysift.core.errors import InputError
from skysift.core.progress import Progress
from skysift.formats.naming import split_named
from skysift.imagery.discovery import PASSED_OVER_FOLDERS, is_image
from skysift.imagery.fingerprint import fingerprint
from skysift.imagery.reader import RASTER_SUFFIXES

LABEL_FOLDERS = frozenset({"labels", "annotations", "labeltxt"})
IMAGE_FOLDERS = frozenset({"images", "jpegimages"})
PART_FOLDER = re.compile(r"(obj_)?(train|val|valid|test|unsplit|unfinished.*)\d*(_data)?", re.IGNORECASE)
SIBLING_DEPTH = 3
MAX_SIBLING_FILES = 500_000
Index = dict[str, list[Path]]


class Rank(NamedTuple):
    """How well an image fits a label file. Earlier fields count first."""

    tier: int = 0
    """0 in the data set, -1 in the project, -2 next door."""
    twin: bool = False
    named_folders: int = 0
    shared_folders: int = 0
    alike_words: int = 0
    same_suffix: bool = False
    usual_folder: bool = False
    shallowness: int = 0


def walk(folder: Path, progress: Progress, max_depth: int | None = None) -> Iterator[Path]:
    """Files under a folder, by name. Links are followed once; hidden things and projects are passed over."""
    seen = set[str]()
    for place, folders, names in os.walk(folder, followlinks=True):
        progress.check()
        here, real = Path(place), os.path.realpath(place)
        if real in seen:
            folders.clear()
            continue
        seen.add(real)
        deep = len(here.parts) - len(folder.parts) == max_depth
        folders[:] = sorted(n for n in folders if not (deep or PASSED_OVER_FOLDERS.fullmatch(n)))
        yield from (here / name for name in sorted(names) if not name.startswith((".", "~$")))


def data_set_folder(folder: Path) -> Path:
    """The top of the data set that a folder such as `labels/train` or `valid/labels` is part of."""
    while (
        folder.name.lower() in LABEL_FOLDERS | IMAGE_FOLDERS
        or folder.parent.name.lower() in LABEL_FOLDERS
        or PART_FOLDER.fullmatch(folder.name)
    ):
        folder = folder.parent
    return folder


def _key(name: str) -> str:
    # macOS stores accents as separate characters, Windows ignores case, and pasted names have no-break spaces.
    return unicodedata.normalize("NFKC", name).casefold()


def _index(paths: Iterable[Path]) -> Index:
    index: Index = {}
    for path in filter(is_image, paths):
        index.setdefault(_key(path.stem), []).append(path)
    return index


def _shared(a: Iterable[str], b: Iterable[str]) -> int:
    return sum(1 for _ in itertools.takewhile(lambda pair: _key(pair[0]) == _key(pair[1]), zip(a, b, strict=False)))


def _tokens(parts: Iterable[str]) -> set[str]:
    """Words and numbers, so that `instances_val` is like `valid` and `val2017`."""
    return {split_named(word) or word for word in re.findall(r"[^\W\d_]+|\d+", _key(" ".join(parts)))}


class ImageFinder:
    """Looks in the data set's own folders, then among the project's images, then in the folders next door.

    A name from a label file is only ever compared with the files found there. It is never opened as a path.
    """

    def __init__(self, root: Path, project_images: Sequence[Path], progress: Progress) -> None:
        self._root, self._project_images, self._progress = root, project_images, progress

    @cached_property
    def files(self) -> list[Path]:
        return list(walk(self._root, self._progress))

    @cached_property
    def _own(self) -> Index:
        holders = [f.parent for f in (self._root, self._root.parent) if f.name.lower() in LABEL_FOLDERS]
        twins = [f for holder in holders for f in holder.iterdir() if f.name.lower() in IMAGE_FOLDERS]
        return _index(itertools.chain(self.files, *(walk(twin, self._progress) for twin in twins)))

    @cached_property
    def _known(self) -> Index:
        return _index(self._project_images)

    @cached_property
    def _next_door(self) -> Index:
        return _index(itertools.islice(walk(self._root.parent, self._progress, SIBLING_DEPTH), MAX_SIBLING_FILES))

    def _tiers(self) -> Iterator[Index]:
        yield self._own
        yield self._known
        yield self._next_door

    def rasters(self) -> Iterator[list[Path]]:
        """Those that a map layer may lie on, in order of likelihood: it says where it is, but not on which."""

        def among(index: Index) -> list[Path]:
            return [path for paths in index.values() for path in paths if path.suffix.lower() in RASTER_SUFFIXES]

        yield among(self._known)
        yield among(self._own)
        yield among(self._next_door)

    def has_image_for(self, file: Path, *, next_door: bool) -> bool:
        return any(_key(file.stem) in index for index in itertools.islice(self._tiers(), 3 if next_door else 2))

    def find(self, file: Path, image_name: str | None, *, or_like_file: bool = False) -> tuple[Rank, Path] | None:
        """The image, with a rank that is higher the better it fits."""
        given = PureWindowsPath(image_name or file.name)
        # Files are often renamed in pairs, which leaves an old name inside the label file.
        stems = [file.stem] * (or_like_file or not image_name) + [given.stem, given.name]
        for tier, index in enumerate(self._tiers()):
            if candidates := next((index[key] for key in map(_key, stems) if key in index), None):
                ranked = sorted(((self._rank(file, given, path), path) for path in candidates), reverse=True)
                rank, best = ranked[0]
                for other in (path for same, path in ranked[1:] if same == rank):
                    if fingerprint(other) != fingerprint(best):
                        raise InputError(
                            f"{file}: '{image_name or file.stem}' could be {other} or {best}. "
                            "Put the labels in the folder of their own photos."
                        )
                return rank._replace(tier=-tier), best
        return None

    def _rank(self, file: Path, given: PureWindowsPath, path: Path) -> Rank:
        folders, own_folders = path.parent.parts, file.parent.parts
        near = _shared(own_folders, folders)
        alike = _tokens(folders[near:]) & _tokens((*own_folders[near:], file.stem))
        return Rank(
            twin=_key(path.stem) == _key(file.stem) and folders == own_folders,
            named_folders=_shared(reversed(given.parent.parts), reversed(folders)),
            shared_folders=near,
            alike_words=len(alike),
            same_suffix=_key(given.suffix) == _key(path.suffix),
            usual_folder=folders == own_folders or not IMAGE_FOLDERS.isdisjoint(map(_key, folders[near:])),
            shallowness=-len(folders),
        )
