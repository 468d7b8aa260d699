"""Reading a set of label files and finding their images. Nothing is changed here."""

import functools
import os
from collections import Counter, defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from skysift.core.boxes import Boxes
from skysift.core.errors import InputError
from skysift.core.progress import Progress
from skysift.formats.class_lists import read_class_list
from skysift.formats.fitting import fitted_boxes
from skysift.formats.incoming import Reading, Sheet
from skysift.formats.label_format import LabelFormat
from skysift.formats.locating import ImageFinder, Rank
from skysift.formats.naming import CLASS_LIST, UNFINISHED, split_named, words
from skysift.formats.registry import FORMATS, SUFFIXES, format_named, marked_by, recognise
from skysift.formats.tally import Tally
from skysift.imagery.discovery import ImageFacts, is_image, probe
from skysift.store.ground import Split

ARCHIVE_SUFFIXES = (".zip", ".7z", ".rar", ".tar", ".gz")
TABLE_SUFFIXES = (".xlsx", ".xls", ".ods", ".txt")
UNREADABLE = "Photos that cannot be read, left out with their labels"
NOT_FOUND = "Photos that were not found, left out with their labels"


@dataclass(frozen=True, slots=True)
class LabelledImage:
    facts: ImageFacts
    boxes: Boxes
    """Class ids are places in the set's classes, or IGNORE."""
    split: Split | None
    done: bool
    only_around_labels: bool = False


@dataclass(frozen=True, slots=True)
class LabelSet:
    """What was found, ready to be shown and then imported."""

    format: LabelFormat
    classes: list[str]
    wanted_classes: list[str] | None
    """The user's own list, if they gave one."""
    images: list[LabelledImage]
    notes: Tally
    scratch: TemporaryDirectory[str] | None
    """Where the photos are that were inside label files."""

    def count_by_class(self) -> Counter[int]:
        return Counter(Boxes.join(image.boxes for image in self.images).class_ids.tolist())


def read_labels(
    path: Path,
    format_name: str | None = None,
    classes_file: Path | None = None,
    *,
    only: Sequence[Path] = (),
    project_images: Sequence[Path] = (),
    progress: Progress | None = None,
) -> LabelSet:
    """Read the label file at `path`, or those of one format under it: all of them, or `only` some."""
    progress, path = progress or Progress(), Path(os.path.abspath(path))  # noqa: PTH100 - links must stay as they are
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder")
    if path.suffix.lower() in ARCHIVE_SUFFIXES and path.is_file():
        raise InputError(f"{path} is an archive. Unpack it, and import the folder.")
    root = path if path.is_dir() else path.parent
    whole_folder = path.is_dir() or bool(marked_by(path)) or path.name == CLASS_LIST
    finder = ImageFinder(root, project_images, progress)
    files = (
        [file for file in finder.files if not only or any(map(file.is_relative_to, only))] if whole_folder else [path]
    )
    kinds = recognise(files, progress)
    present = [kind for kind, _ in Counter(filter(None, kinds.values())).most_common()]
    chosen = format_named(format_name) if format_name else _likeliest(path, present, files)
    wanted = read_class_list(classes_file) if classes_file else None
    if wanted == []:
        raise InputError(f"{classes_file} lists no classes. Write one name a line.")
    reading = Reading(root, _files_of(chosen, kinds, finder) if whole_folder else [path], finder, progress, wanted)
    chosen.read(reading)
    if not reading.sheets:
        raise InputError(f"{path} holds no {chosen.title} labels.")
    others = [kind for kind in present if kind is not chosen and whole_folder]
    for kind in others:
        reading.notes.add(f"{kind.title} files that are also there and were not read", [*kinds.values()].count(kind))
    if not chosen.file_per_image:
        for file in (file for file, kind in kinds.items() if not kind and file not in reading.files):
            reading.notes.add(
                f"Files that are not {chosen.title}, passed over", file.suffix in chosen.suffixes, file.name
            )
    claims = _claims(reading, chosen)
    images = _labelled_images(reading, chosen, claims)
    if not images:
        causes = (line for line in reading.notes.lines() if line.startswith("Photos"))
        raise InputError(
            f"{path}: none of its photos can be used. {'. '.join(causes)}. "
            "Put the photos beside the labels, or add them to the project first."
        )
    if wanted and reading.classes and {*map(str.casefold, wanted)}.isdisjoint(map(str.casefold, reading.classes)):
        raise InputError(f"{classes_file} lists none of the labels' classes, such as {', '.join(reading.classes[:5])}.")
    if whole_folder and chosen.file_per_image and not only:
        images += _unlabelled_images(reading, images, claims)
    return LabelSet(chosen, reading.classes, wanted, images, reading.notes, reading.scratch)


def _likeliest(path: Path, present: Sequence[LabelFormat], files: Sequence[Path]) -> LabelFormat:
    if marked := marked_by(path) or next(iter(present), None) or next(filter(None, map(marked_by, files)), None):
        return marked
    fitting = [known for known in FORMATS.values() if path.suffix.lower() in known.suffixes]
    if len(fitting) == 1:
        return fitting[0]
    tried = [file for file in files if file.suffix.lower() in SUFFIXES and file.is_file() and file.name != CLASS_LIST]
    if empty := next((file for file in tried if not file.stat().st_size), None):
        raise InputError(f"{empty} is empty, and there are no other labels. Export them again.")
    titles = ", ".join(known.title for known in fitting or FORMATS.values())
    among = f" {tried[0].name}, for one, does not begin as those do." if tried else ""
    if path.suffix.lower() in TABLE_SUFFIXES:
        among = ' If it is a table of boxes, save it as a .csv file ("CSV UTF-8" in Excel).'
    raise InputError(f"{path} holds no labels that Skysift recognises. It looked for {titles}.{among}")


def _files_of(chosen: LabelFormat, kinds: dict[Path, LabelFormat | None], finder: ImageFinder) -> list[Path]:
    """Those that look like the format, and the empty or damaged ones among them, which must not pass unnoticed."""
    folders = {path.parent for path, kind in kinds.items() if kind is chosen}

    def belongs(path: Path, kind: LabelFormat | None) -> bool:
        if path.suffix.lower() not in chosen.suffixes or path.name == CLASS_LIST:
            return False
        if not chosen.file_per_image:
            return kind is None and not folders
        return (kind is None or path.parent in folders) and finder.has_image_for(
            path, next_door=not folders or path.parent in folders
        )

    return [path for path, kind in kinds.items() if kind is chosen or belongs(path, kind)]


def _claims(reading: Reading, chosen: LabelFormat) -> dict[Path, list[Sheet]]:
    """The sheets of each image. When a photo is missing, its labels must not land on another of the same name."""
    matches, distances = [], defaultdict[Path, Counter[tuple[int, int]]](Counter)
    for sheet in reading.progress.track("Finding photos", reading.sheets):
        if sheet.image:
            matches.append((sheet, Rank(), sheet.image))
        elif found := reading.finder.find(sheet.file, sheet.image_name, or_like_file=chosen.file_per_image):
            matches.append((sheet, *found))
            distances[sheet.file.parent][found[0].tier, found[0].shared_folders] += 1
        else:
            reading.notes.add(NOT_FOUND, example=sheet.image_name or sheet.file.stem)
    usual = {folder: max(counts, key=lambda near: (counts[near], near)) for folder, counts in distances.items()}
    best, claims = dict[Path, Rank](), defaultdict[Path, list[Sheet]](list)
    for _, rank, path in matches:
        best[path] = max(rank, best.get(path, rank))
    for sheet, rank, path in matches:
        tier, shared_folders = usual.get(sheet.file.parent, (0, 0))
        stray = not sheet.image and tier == 0 and (rank.tier, rank.shared_folders) < (tier, shared_folders)
        if stray or rank != best[path]:
            reading.notes.add(NOT_FOUND, example=sheet.image_name or sheet.file.stem)
        else:
            claims[path].append(sheet)
    return claims


def _labelled_images(
    reading: Reading, chosen: LabelFormat, claims: Mapping[Path, Sequence[Sheet]]
) -> list[LabelledImage]:
    reading.declare(dict.fromkeys(name for sheet in reading.sheets for name in sheet.names))
    places = {name: place for place, name in enumerate(reading.classes)}
    alike = len(reading.classes) - len({name.casefold() for name in reading.classes})
    reading.notes.add("Classes joined to one whose name differs only in capitals", alike)
    images = []
    for path, sheets in reading.progress.track("Checking photos", claims.items()):
        if (facts := probe(path)).problem:
            reading.notes.add(UNREADABLE, example=facts.problem)
        elif (boxes := fitted_boxes(sheets, facts, places, reading.notes)) is not None:
            first, names = sheets[0], _telling_names(reading.root, sheets[0].file, path, chosen)
            split = first.split or next(filter(None, map(split_named, names)), None)
            done = first.done and not any(UNFINISHED in words(name) for name in names)
            images.append(LabelledImage(facts, boxes, split, done, first.only_around_labels))
    return images


def _telling_names(root: Path, file: Path, image: Path, chosen: LabelFormat) -> list[str]:
    """The names that may give a split, nearest the labels first. That of the chosen folder is not among them."""
    folders = [path.parent.parts[len(root.parts) :] for path in (file, image) if path.is_relative_to(root)]
    return [file.stem] * (not chosen.file_per_image) + [name for parts in folders for name in reversed(parts)]


def _unlabelled_images(
    reading: Reading, labelled: Sequence[LabelledImage], claimed: Container[Path]
) -> list[LabelledImage]:
    """Photos that lie among the labelled ones with no label file. Each takes the split of its folder, if it has one."""
    splits = defaultdict[Path, set[Split | None]](set)
    for image in labelled:
        splits[image.facts.path.parent].add(image.split)
    resolved, done, images = functools.cache(Path.resolve), reading.no_file_means_empty, []
    for file in filter(is_image, reading.finder.files):
        reading.progress.check()
        path = resolved(file.parent) / file.name
        if path.parent in splits and file not in claimed:
            if (facts := probe(path)).problem:
                reading.notes.add(UNREADABLE, example=facts.problem)
                continue
            split, *others = splits[path.parent]
            images.append(LabelledImage(facts, Boxes.of(), None if others else split, done))
            reading.notes.add(f"Photos with no label file, taken as {'empty' if done else 'not done'}")
    return images
