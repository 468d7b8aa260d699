"""What names say: of splits, of ignore regions, of occlusion. And names that do not collide."""

import functools
import itertools
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from skysift.core.boxes import Occlusion
from skysift.store.ground import Split

IGNORE_NAME = "__ignore__"
"""LabelMe's name for an ignore region, used in every format whose labels are free text."""
UNFINISHED, UNSPLIT = "unfinished", "unsplit"
CLASS_LIST = "classes.txt"
CLASS_FIELDS = (
    "label",
    "class",
    "class_name",
    "label_name",
    "category",
    "category_name",
    "species",
    "classes",
    "labels",
    "type",
    "object",
    "name",
    "class_id",
    "category_id",
)
"""What the column or field of the class is called, likeliest first."""
UNNAMED_CLASS = "object"
# A test set must never be trained on, so it joins the validation set.
_SPLITS = dict.fromkeys(("train", "training"), Split.TRAIN) | dict.fromkeys(
    ("val", "valid", "validation", "test", "testing"), Split.VALIDATION
)
_OCCLUSIONS = {level.name.lower(): level for level in Occlusion} | {
    **dict.fromkeys(("0", "false", "no"), Occlusion.NONE),
    **dict.fromkeys(("1", "true", "yes"), Occlusion.PARTIAL),
    "2": Occlusion.HEAVY,
}


def words(text: str) -> list[str]:
    return re.findall("[a-z]+", text.lower())


@functools.lru_cache(4096)
def tidy_name(name: str) -> str:
    """A class's name on one line, with its accents stored one way, so that every format can hold it."""
    return re.sub(r"[\x00-\x1f\x7f-\xa0\u2028\u2029]+", " ", unicodedata.normalize("NFC", name)).strip()


def split_named(text: str) -> Split | None:
    """The split that a name such as `valid`, `obj_train_data` or `instances_val2017` stands for."""
    return next((_SPLITS[word] for word in reversed(words(text)) if word in _SPLITS), None)


def part_name(split: Split | None, *, done: bool) -> str:
    """The folder that an export keeps such photos in. Importing it again gives back both facts."""
    name = {Split.TRAIN: "train", Split.VALIDATION: "val", None: ""}[split]
    return (name or UNSPLIT) if done else f"{UNFINISHED}-{name}".rstrip("-")


def occlusion_named(value: object) -> Occlusion:
    return _OCCLUSIONS.get("" if value is None else str(value).strip().lower().removesuffix(".0"), Occlusion.UNKNOWN)


def occlusion_name(level: int) -> str:
    return Occlusion(level).name.lower()


def common_folder(paths: Sequence[Path]) -> Path:
    """The deepest folder that holds them all, which is empty if they are on different drives."""
    levels = zip(*(path.parent.parts for path in paths), strict=False)
    return Path(*(names[0] for names in itertools.takewhile(lambda names: len(set(names)) == 1, levels)))


def relative_names(paths: Sequence[Path]) -> list[str]:
    """Each path from the folder that holds them all, so that photos of one name stay apart."""
    shared = len(common_folder(paths).parts)
    return [Path(*path.parts[shared:]).as_posix() for path in paths]


def distinct(names: Iterable[str], taken: Iterable[str] = (), key: Callable[[str], str] = str.casefold) -> list[str]:
    """The names, with a number before any that Windows would take for an earlier one."""
    used, result = set(map(key, taken)), []
    for name in names:
        numbered = (f"{count}_{name}" for count in itertools.count(2))
        result.append(next(option for option in itertools.chain([name], numbered) if key(option) not in used))
        used.add(key(result[-1]))
    return result
