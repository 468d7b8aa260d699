"""What each label format's module provides."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from skysift.formats.incoming import Reading
from skysift.formats.outgoing import Writing


@dataclass(frozen=True, slots=True)
class LabelFormat:
    name: str
    title: str
    suffixes: tuple[str, ...]
    signature: re.Pattern[str]
    """Found near the start of this format's files."""
    read: Callable[[Reading], None]
    write: Callable[[Writing], None]
    images_folder: str = "{part}"
    file_per_image: bool = False
    markers: tuple[str, ...] = ()
    """Patterns for the names of files that describe a data set of this format and hold no labels."""
    holds_occlusion: bool = True
    holds_ignore_regions: bool = True
    plain_pixels: bool = False
    """Whether its readers need three 8-bit bands."""
    on_map: bool = False
