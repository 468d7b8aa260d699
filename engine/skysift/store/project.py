"""A project: a folder with a database, models, runs and a cache."""

from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout
from sqlalchemy import select
from sqlalchemy.dialects.sqlite import insert

from skysift.core.errors import InputError, ProjectError
from skysift.models.card import Model
from skysift.models.catalogue import DEFAULT_MODEL, Catalogue
from skysift.store.classes import Classes
from skysift.store.database import Database
from skysift.store.ground import Ground
from skysift.store.images import Images
from skysift.store.labels import Labels
from skysift.store.schema.imagery import settings
from skysift.store.suggestions import Suggestions

SUFFIX, DATABASE_FILE = ".skysift", "project.sqlite"


def project_folder(path: Path) -> Path:
    """`NAME`, `NAME.skysift` and the database inside it all mean the same project."""
    if path.name == DATABASE_FILE:
        return path.parent
    return path if path.suffix == SUFFIX or (path / DATABASE_FILE).exists() else path.parent / f"{path.name}{SUFFIX}"


def is_project(path: Path) -> bool:
    return (project_folder(path) / DATABASE_FILE).is_file()


class Project:
    """One process at a time may open a project for writing; any number may open it with `read_only`."""

    def __init__(self, path: Path | str, *, create: bool = False, read_only: bool = False) -> None:
        self.folder = project_folder(Path(path)).resolve()
        if create:
            self.folder.mkdir(parents=True, exist_ok=True)
        elif not is_project(self.folder):
            raise InputError(f"{path} is not a Skysift project.")
        with ExitStack() as stack:
            if not read_only:
                try:
                    stack.enter_context(FileLock(self.folder / "project.lock", timeout=0, thread_local=False))
                except Timeout:
                    raise ProjectError(
                        f"{self.name} is open in another Skysift window or command. Close that first."
                    ) from None
            self.database = Database(self.folder / DATABASE_FILE, read_only=read_only)
            stack.callback(self.database.close)
            self._open = stack.pop_all()
        self.images, self.classes, self.labels = Images(self.database), Classes(self.database), Labels(self.database)
        self.suggestions, self.ground = Suggestions(self.database), Ground(self.database)
        self.models = Catalogue(self.folder / "models")
        self.runs_folder, self.cache_folder = self.folder / "runs", self.folder / "cache"

    @property
    def name(self) -> str:
        return self.folder.name.removesuffix(SUFFIX)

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

    def set_default_model(self, model: Model) -> None:
        self.set_setting("model", model.card.id)

    def threshold(self, model: Model) -> float:
        """The working score for a model: the operator's choice, else the card's."""
        return float(self.setting(f"threshold/{model.card.id}", model.card.threshold))

    def set_threshold(self, model: Model, threshold: float) -> None:
        self.set_setting(f"threshold/{model.card.id}", threshold)

    def close(self) -> None:
        self._open.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
