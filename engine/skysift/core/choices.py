"""Options that a script may give as plain words."""

from enum import StrEnum
from typing import TypeVar

from skysift.core.errors import InputError

E = TypeVar("E", bound=StrEnum)


def one_of(kind: type[E], word: str) -> E:
    try:
        return kind(word)
    except ValueError:
        raise InputError(f"{kind.__name__.lower()} cannot be '{word}'. Choose from {', '.join(kind)}.") from None
