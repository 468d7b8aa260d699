"""Files that list class names."""

import re
from pathlib import Path

from skysift.core.errors import InputError
from skysift.formats.naming import tidy_name, words
from skysift.formats.text import MAX_YAML_BYTES, read_lines, read_yaml

YAML_SUFFIXES = (".yaml", ".yml")
HEADER_WORDS = {"id", "index", "number", "no", "class", "classes", "name", "names", "label", "category", "species"}
NUMBERED = re.compile(r'"?(\d+)"?[\s:,;]+"?(.+?)"?')


def read_class_list(path: Path) -> list[str]:
    """Names in order, from a file with one a line or from the `names` of an Ultralytics YAML file."""
    if path.suffix.lower() not in YAML_SUFFIXES:
        return _listed(path)
    settings = read_yaml(path)
    names = settings.get("names") if isinstance(settings, dict) else None
    if isinstance(names, dict):
        names = [names.get(str(index)) for index in range(len(names))]
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise InputError(f"{path}: `names` must list the classes, or number them from 0 with no gaps.")
    return [tidy_name(name) for name in names]


def _listed(path: Path) -> list[str]:
    """A header that was taken for a class would shift every name onto the next class's number."""
    lines = [name for _, line in read_lines(path, MAX_YAML_BYTES) if (name := tidy_name(line))]
    rest = lines[1:] if lines and set() < {*words(lines[0])} <= HEADER_WORDS else lines
    for candidate in (lines, rest):
        rows = [row for place, row in enumerate(map(NUMBERED.fullmatch, candidate)) if row and row[1] == str(place)]
        if len({row[2] for row in rows}) == len(candidate) > 0:
            return [row[2] for row in rows]
    return rest if path.suffix.lower() in (".csv", ".tsv") else lines
