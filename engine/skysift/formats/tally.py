"""Counting what an import or an export converted, clipped or left out."""

from collections import Counter

EXAMPLES = 3


class Tally(Counter[str]):
    """Counts by a phrase written for the operator, with the first few files that each concerns."""

    def __init__(self) -> None:
        super().__init__()
        self._examples: dict[str, list[str]] = {}

    def add(self, phrase: str, count: int = 1, example: str | None = None) -> None:
        if count:
            self[phrase] += count
            examples = self._examples.setdefault(phrase, [])
            if example and len(examples) <= EXAMPLES and example not in examples:
                examples.append(example)

    def lines(self) -> list[str]:
        return [f"{phrase}: {count:,}{self._such_as(phrase)}" for phrase, count in self.items()]

    def _such_as(self, phrase: str) -> str:
        examples = self._examples[phrase]
        return f" ({', '.join(examples[:EXAMPLES])}{', ...' * (len(examples) > EXAMPLES)})" if examples else ""
