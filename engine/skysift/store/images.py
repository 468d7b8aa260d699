"""The project's images."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike
from sqlalchemy import ColumnElement, Connection, select

from skysift.core.window import Window
from skysift.imagery.camera import Camera
from skysift.imagery.discovery import ImageFacts
from skysift.imagery.source import Source
from skysift.store import history
from skysift.store.database import Database
from skysift.store.schema.imagery import images, roots
from skysift.store.sql import among


@dataclass(frozen=True, slots=True)
class ImageRecord:
    id: int
    name: str
    """The path under its root, with forward slashes."""
    source: Source
    bounds: Window
    fingerprint: str
    camera: Camera
    problem: str | None

    @property
    def path(self) -> Path:
        return self.source.path


class Images:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, root: Path, facts: Sequence[ImageFacts]) -> list[int]:
        """The id of each image, which is added unless the project has it. Inside an edit, this can be undone."""
        with self._database.writing("images") as connection:
            known = {Path(path): id_ for id_, path in connection.execute(select(roots.c.id, roots.c.path))}
            return [self._add(connection, known, root.resolve(), image) for image in facts]

    def _add(self, connection: Connection, known: dict[Path, int], root: Path, facts: ImageFacts) -> int:
        holders = [folder for folder in facts.path.parents if folder in known]
        for folder in holders:
            same = (images.c.root_id == known[folder], images.c.path == facts.path.relative_to(folder).as_posix())
            if found := connection.scalar(select(images.c.id).where(*same)):
                return int(found)
        root = holders[-1] if holders else root if facts.path.is_relative_to(root) else facts.path.parent
        if root not in known:
            known[root] = connection.execute(roots.insert().values(path=str(root))).lastrowid
        history.forget_redo(connection)  # a redone import could add the same file again
        row = {"root_id": known[root], "path": facts.path.relative_to(root).as_posix()}
        return connection.execute(images.insert(), asdict(facts) | row).lastrowid

    def get(self, image_id: int) -> ImageRecord | None:
        return next(iter(self._records(images.c.id == image_id)), None)

    def all(self, ids: ArrayLike | None = None) -> list[ImageRecord]:
        return self._records() if ids is None else self._records(among(images.c.id, ids))

    def ids(self) -> list[int]:
        with self._database.reading() as connection:
            return list(connection.scalars(select(images.c.id).order_by(images.c.id)))

    def set_problem(self, image_id: int, problem: str | None) -> None:
        with self._database.writing("images", areas={image_id: None}) as connection:
            connection.execute(images.update().where(images.c.id == image_id).values(problem=problem))

    def set_bands(self, image_id: int, bands: Sequence[int] | None) -> None:
        with self._database.editing("Choose bands") as connection:
            connection.execute(images.update().where(images.c.id == image_id).values(bands=bands))

    def remove(self, ids: ArrayLike) -> None:
        """Take images and their labels out of the project. The files stay."""
        with self._database.editing("Remove photos") as connection:
            connection.execute(images.delete().where(among(images.c.id, ids)))

    def _records(self, *conditions: ColumnElement[bool]) -> list[ImageRecord]:
        query = select(images, roots.c.path.label("root")).join(roots).where(*conditions).order_by(images.c.id)
        with self._database.reading() as connection:
            return [self._record(row) for row in connection.execute(query)]

    def _record(self, row: Any) -> ImageRecord:
        cache = self._database.path.parent / "cache" / "images" / row.fingerprint
        source = Source(Path(row.root, row.path), tuple(row.bands) if row.bands else None, cache)
        bounds = Window(0, 0, row.width, row.height)
        return ImageRecord(row.id, row.path, source, bounds, row.fingerprint, Camera(**row.camera), row.problem)
