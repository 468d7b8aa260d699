"""Matching a model's classes to other class names."""

from collections.abc import Sequence

from skysift.models.card import Card


def match_classes(card: Card, names: Sequence[str], *, aliases: bool = True) -> list[int | None]:
    """For each of the model's classes, its place in `names`: by name ignoring case, else by the first alias."""
    places = {name.casefold(): place for place, name in enumerate(names)}

    def match(own: str) -> int | None:
        others = [alias for alias, covered in card.aliases.items() if aliases and own in covered]
        return next((places[name.casefold()] for name in (own, *others) if name.casefold() in places), None)

    return [match(own) for own in card.classes]
