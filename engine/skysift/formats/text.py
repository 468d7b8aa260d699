"""Reading label files within limits, with errors that name the place."""

import io
import json
import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import yaml
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse
from pydantic import ConfigDict, TypeAdapter, ValidationError

from skysift.core.errors import InputError

MEGABYTE = 2**20
MAX_FILE_BYTES = 512 * MEGABYTE
MAX_LINES_BYTES = 64 * MEGABYTE
MAX_YAML_BYTES = MEGABYTE
MAX_DEPTH = 200
"""The depth at which pydantic's JSON parser stops, which XML and YAML are held to as well."""
HEAD_BYTES = 65_536
GROUPED = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
"""A number such as 1.024, which is a fraction in some countries and over a thousand in others."""
LENIENT = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)
"""Tools disagree on whether ids and names are numbers or text."""


def check_size(path: Path, limit_bytes: int = MAX_FILE_BYTES) -> None:
    if path.stat().st_size > limit_bytes:
        raise InputError(f"{path} is larger than {limit_bytes // MEGABYTE} MB, the limit for such a file. Split it up.")


def _opened(path: Path, errors: str) -> io.TextIOWrapper:
    """As UTF-8, or as the UTF-16 that PowerShell and Excel's "Unicode Text" write."""
    file = path.open("rb")
    return io.TextIOWrapper(file, json.detect_encoding(file.peek()), errors)


def head(path: Path) -> str:
    """Enough of a file to tell its format by."""
    with _opened(path, "replace") as file:
        return file.read(HEAD_BYTES)


def read_text(path: Path, limit_bytes: int = MAX_FILE_BYTES) -> str:
    check_size(path, limit_bytes)
    try:
        with _opened(path, "strict") as file:
            return file.read()
    except UnicodeDecodeError as error:
        # Code pages cannot be told apart, and a wrong guess would rename classes and lose photos.
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f'{path}, line {line}: the text is not UTF-8. Save the file again as UTF-8 ("CSV UTF-8" in Excel).'
        ) from None


def read_lines(path: Path, limit_bytes: int = MAX_LINES_BYTES) -> Iterator[tuple[str, str]]:
    """The place, for messages, and the text of each line that is neither blank nor a comment."""
    for number_, line in enumerate(read_text(path, limit_bytes).splitlines(), 1):
        if (text := line.strip()) and not text.startswith("# "):
            yield f"{path}, line {number_}", text


def read_json[T](path: Path, shape: TypeAdapter[T], title: str) -> T:
    try:
        return shape.validate_json(read_text(path))
    except ValidationError as error:
        if "recursion limit" in error.errors(include_input=False)[0]["msg"]:
            raise _too_deep(path) from None
        raise InputError(f"{_first_fault(error, path)} Mend the file, or export it as {title} again.") from None


def checked[T](value: object, shape: TypeAdapter[T], place: str) -> T:
    try:
        return shape.validate_python(value)
    except ValidationError as error:
        raise InputError(_first_fault(error, place)) from None


def _first_fault(error: ValidationError, place: object) -> str:
    first = error.errors(include_input=False)[0]
    inner = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"]).lstrip(".")
    return f"{place}{inner and ', at '}{inner}: {first['msg']}."


def read_xml(path: Path, root_tag: str) -> Element:
    check_size(path)
    depth = 0
    try:
        events = iterparse(io.BytesIO(path.read_bytes().lstrip(b" \t\r\n")), ("start", "end"))
        for event, _ in events:
            depth += 1 if event == "start" else -1
            if depth > MAX_DEPTH:
                raise _too_deep(path)
    except DefusedXmlException:
        raise InputError(f"{path} declares XML entities, which Skysift does not expand. Take them out.") from None
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path}: the XML is damaged ({error}). Mend it, or export it again as UTF-8.") from None
    if events.root.tag != root_tag:
        raise InputError(f"{path} begins with <{events.root.tag}>, where this format has <{root_tag}>.")
    return events.root


def read_yaml(path: Path) -> Any:
    """Every value comes back as text, so that classes called `no` or `007` keep their names."""
    text, depth = read_text(path, MAX_YAML_BYTES), 0
    try:
        for event in yaml.parse(text, yaml.BaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise _too_deep(path)
        return yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        cause = " ".join(str(error).replace('in "<unicode string>",', "at").split())
        raise InputError(f"{path}: the YAML is damaged ({cause}). Mend it.") from None


def _too_deep(path: Path) -> InputError:
    return InputError(f"{path} is nested more than {MAX_DEPTH} levels deep, which no label file is.")


def number(text: str | None, place: object) -> float:
    """A finite number. Its decimal mark may be a comma, as programs write it in many countries."""
    try:
        value = float((text or "").replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{place}: expected a number, but found {text[:40]!r}." if text else f"{place}: no number.")
    return value


def figure(value: float) -> str:
    """A pixel position to a thousandth, with no point if it is whole."""
    return f"{value:.3f}".rstrip("0").rstrip(".")


def json_list(rows: Iterable[object]) -> str:
    """A row at a time, since one call on them all would hold up every other thread."""
    return f"[{', '.join(map(json.dumps, rows))}]"


def write_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8", newline="\n")


def write_xml(path: Path, root: Element) -> None:
    ElementTree.indent(root)
    write_text(path, f"{ElementTree.tostring(root, 'unicode')}\n")


def add_children(parent: Element, **texts: object) -> Element:
    for tag, text in texts.items():
        ElementTree.SubElement(parent, tag).text = str(text)
    return parent
