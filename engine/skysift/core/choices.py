"""Options that a script may give as plain words."""

from enum import StrEnum

from skysift.core.errors import InputError


def one_of[E: StrEnum](kind: type[E], word: str) -> E:
    try:
        return kind(word)
    except ValueError:
        raise InputError(f"{kind.__name__.lower()} cannot be '{word}'. Choose from {', '.join(kind)}.") from None
