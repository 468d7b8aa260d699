"""A project: a folder with a database, models, runs and a cache."""

import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout
from sqlalchemy import select
from sqlalchemy.dialects.sqlite import insert

from skysift.core.errors import DamagedProjectError, InputError, ProjectError
from skysift.models.card import Model
from skysift.models.catalogue import DEFAULT_MODEL, Catalogue
from skysift.store import backups
from skysift.store.classes import Classes
from skysift.store.connection import READ_ONLY, create_database, revision_of
from skysift.store.database import Database
from skysift.store.ground import Ground
from skysift.store.images import Images
from skysift.store.labels import Labels
from skysift.store.schema import REVISION
from skysift.store.schema.imagery import settings
from skysift.store.suggestions import Suggestions

SUFFIX, DATABASE_FILE = ".skysift", "project.sqlite"


def project_folder(path: Path) -> Path:
    """`NAME`, `NAME.skysift` and the database inside it all mean the same project."""
    if path.name == DATABASE_FILE:
        return path.parent
    return path if path.suffix == SUFFIX or (path / DATABASE_FILE).exists() else path.parent / f"{path.name}{SUFFIX}"


def project_name(folder: Path) -> str:
    """Without the code that tells apart projects kept for folders of one name."""
    return re.sub(r"~[0-9a-f]{6}$", "", folder.name.removesuffix(SUFFIX))


def is_project(path: Path) -> bool:
    database = project_folder(path) / DATABASE_FILE
    return database.is_file() or bool(backups.backups_of(database))


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    if not all(os.access(path, os.W_OK) for path in (folder, folder / DATABASE_FILE) if path.exists()):
        raise ProjectError(f"{folder}: {READ_ONLY}.")
    lock = FileLock(folder / "project.lock", timeout=0, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise ProjectError(
            f"{project_name(folder)} is open in another Skysift window or command. Close that first."
        ) from None
    try:
        yield
    finally:
        lock.release()


def restore_backup(path: Path) -> datetime:
    """Put a closed project back to its last backup, and return when that was made."""
    if not is_project(path):
        raise InputError(f"{path} is not a Skysift project.")
    folder = project_folder(path).resolve()
    with _locked(folder):
        return backups.restore(folder / DATABASE_FILE)


def _make_current(database: Path, *, locked: bool) -> None:
    if not database.exists():
        if is_project(database):
            raise DamagedProjectError(database.parent)
        create_database(database)
    if (revision := revision_of(database)) != REVISION:
        from skysift.store import upgrade  # Alembic is slow to import

        upgrade.check_known(database, revision)
        with nullcontext() if locked else _locked(database.parent):
            upgrade.upgrade(database)


class Project:
    """One process at a time may open a project for writing; any number may open it with `read_only`."""

    def __init__(self, path: Path | str, *, create: bool = False, read_only: bool = False) -> None:
        self.folder, self._read_only = project_folder(Path(path)).resolve(), read_only
        if create:
            self.folder.mkdir(parents=True, exist_ok=True)
        elif not is_project(self.folder):
            raise InputError(f"{path} is not a Skysift project.")
        with ExitStack() as stack:
            if not read_only:
                stack.enter_context(_locked(self.folder))
            _make_current(self.folder / DATABASE_FILE, locked=not read_only)
            self.database = Database(self.folder / DATABASE_FILE, read_only=read_only)
            stack.callback(self.database.close)
            self._open = stack.pop_all()
        self.images, self.classes, self.labels = Images(self.database), Classes(self.database), Labels(self.database)
        self.suggestions, self.ground = Suggestions(self.database), Ground(self.database)
        self.models = Catalogue(self.folder / "models")
        self.runs_folder, self.cache_folder = self.folder / "runs", self.folder / "cache"
        self.imagery_folder = self.folder / "imagery"

    @property
    def name(self) -> str:
        return project_name(self.folder)

    def edit(self, description: str) -> AbstractContextManager[object]:
        """Make everything inside one transaction and one undo step."""
        return self.database.editing(description)

    def setting(self, key: str, default: Any = None) -> Any:
        with self.database.reading() as connection:
            value = connection.scalar(select(settings.c.value).where(settings.c.key == key))
        return default if value is None else value

    def set_setting(self, key: str, value: object) -> None:
        statement = insert(settings).values(key=key, value=value)
        with self.database.writing("settings") as connection:
            connection.execute(statement.on_conflict_do_update(index_elements=["key"], set_={"value": value}))

    @property
    def default_model(self) -> Model:
        models = {model.card.id: model for model in self.models.all()}
        return models.get(self.setting("model"), models[DEFAULT_MODEL])

    def model(self, reference: str | None) -> Model:
        """By id, name or path; the default one for None."""
        return self.models.find(reference) if reference else self.default_model

    def set_default_model(self, model: Model) -> None:
        self.set_setting("model", model.card.id)

    def threshold(self, model: Model) -> float:
        """The working score for a model: the operator's choice, else the card's."""
        return float(self.setting(f"threshold/{model.card.id}", model.card.threshold))

    def set_threshold(self, model: Model, threshold: float) -> None:
        self.set_setting(f"threshold/{model.card.id}", threshold)

    def carry_choices(self, original: Model, copy: Model) -> None:
        """Give a copy of a model the class map and threshold that the operator chose for the original."""
        self.classes.link_like(copy.card, original.card)
        self.set_threshold(copy, self.threshold(original))

    def close(self) -> None:
        self._open.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        with self._open:
            if not (error or self._read_only) and backups.is_due(self.database.path):
                backups.back_up(self.database.path)
