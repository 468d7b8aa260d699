"""CSV that a spreadsheet opens as written, and never runs."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from skysift.core.files import replacing

_FORMULA = re.compile(r"'*\s*[=+\-@\t\r]")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Pass numbers as numbers: text that a spreadsheet would take for a formula gets an apostrophe before it."""
    # Without the byte-order mark, Excel reads UTF-8 as the local code page.
    with replacing(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_guarded, header))
        writer.writerows(map(_guarded, row) for row in rows)


def _guarded(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unguarded(cell: str) -> str:
    """The text that `write_csv` was given for this cell."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
