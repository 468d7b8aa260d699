"""What the Label and Review pages ask of each other, through Session.page_wanted."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class CheckForMisses:
    image_ids: list[int]


@dataclass(frozen=True, slots=True)
class FindSimilar:
    class_id: int
    label_ids: list[int] | None = None
    """The examples; by default the class's newest labels."""
