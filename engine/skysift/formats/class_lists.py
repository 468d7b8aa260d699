"""Files that list class names."""

from pathlib import Path

from skysift.core.errors import InputError
from skysift.formats.naming import tidy_name
from skysift.formats.text import MAX_YAML_BYTES, read_text, read_yaml

YAML_SUFFIXES = (".yaml", ".yml")


def read_class_list(path: Path) -> list[str]:
    """Names in order, from a file with one a line or from the `names` of an Ultralytics YAML file."""
    if path.suffix.lower() not in YAML_SUFFIXES:
        return [name for line in read_text(path, MAX_YAML_BYTES).splitlines() if (name := tidy_name(line))]
    settings = read_yaml(path)
    names = settings.get("names") if isinstance(settings, dict) else None
    if isinstance(names, dict):
        names = [names.get(str(index)) for index in range(len(names))]
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise InputError(f"{path}: `names` must list the classes, or number them from 0 with no gaps.")
    return [tidy_name(name) for name in names]
