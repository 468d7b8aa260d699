"""What the dialogs for files share."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFileDialog, QWidget

from skysift_app.shell.session import Session


def file_filter(title: str, suffixes: Iterable[str]) -> str:
    """With capitals too, since cameras write those and some systems' dialogs tell them apart."""
    patterns = " ".join(f"*{suffix} *{suffix.upper()}" for suffix in sorted(suffixes))
    return f"{title} ({patterns});;All files (*)"


def ask_where(
    parent: QWidget, title: str, suggested: Path, kinds: Mapping[str, str], then: Callable[[Path], object]
) -> None:
    """`kinds` names each suffix. The dialog adds the suffix itself, so that it asks before it replaces that file."""
    suffixes = {f"{words} (*{suffix})": suffix for suffix, words in kinds.items()}
    dialog, first = QFileDialog(parent, title, str(suggested.parent), ";;".join(suffixes)), next(iter(kinds))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setDefaultSuffix(first)
    dialog.selectFile(suggested.name + first * ("." in suggested.name))  # or its ending would pass for a suffix
    dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(suffixes[chosen]))
    dialog.fileSelected.connect(lambda path: then(Path(path)))
    dialog.open()


def offer_to_open(words: str, path: Path) -> tuple[str, Callable[[], object]]:
    return words, partial(QDesktopServices.openUrl, QUrl.fromLocalFile(path))


def tell_written(session: Session, path: Path) -> None:
    session.tell(f"Wrote {path}", "good", offer_to_open("Open", path))
