"""Rotating copies of project.sqlite, and going back to the last."""

import shutil
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from skysift.core.errors import DamagedProjectError, ProjectError
from skysift.core.files import replacing
from skysift.core.progress import Progress
from skysift.store.connection import connect, explained

KEPT, INTERVAL_S = 5, 600


def _stamp() -> str:
    return datetime.now(UTC).strftime("%Y%m%d-%H%M%S-%f")


def backups_of(path: Path, kind: str = "*") -> list[Path]:
    """Oldest first."""
    return sorted((path.parent / "backups").glob(f"[0-9]*.{kind}.sqlite"))


def back_up(path: Path, kind: str = "routine", *, progress: Progress | None = None) -> None:
    """Copy the database while it is in use. A damaged one raises, so it never pushes out a sound backup."""
    cancelled = (progress or Progress()).cancelled
    with replacing(path.parent / "backups" / f"{_stamp()}.{kind}.sqlite") as draft:
        try:
            with closing(connect(path)) as source:
                source.set_progress_handler(cancelled.is_set, 100_000)
                if source.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                    raise DamagedProjectError(path.parent)
                source.execute("VACUUM INTO ?", (str(draft),))
        except sqlite3.Error as error:
            if progress:
                progress.check()
            raise explained(path, error) or error from error
    for old in backups_of(path, kind)[:-KEPT]:
        old.unlink()


def is_due(path: Path) -> bool:
    return time.time() - max((backup.stat().st_mtime for backup in backups_of(path)), default=0) > INTERVAL_S


def restore(path: Path) -> datetime:
    """Put the last backup in the database's place, keeping the old files beside it. Returns when it was made."""
    if not (backups := backups_of(path)):
        raise ProjectError(f"{path.parent} has no backup.")
    with replacing(path) as draft:
        shutil.copyfile(backups[-1], draft)
        with closing(connect(draft)) as copy:
            copy.execute("PRAGMA journal_mode = WAL")
        stamp = _stamp()
        for file in list(path.parent.glob(f"{path.name}*")):
            file.rename(file.with_name(f"replaced-{stamp}-{file.name}"))
    return datetime.fromtimestamp(backups[-1].stat().st_mtime)
