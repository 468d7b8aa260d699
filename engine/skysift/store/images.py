"""The project's images."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from numpy.typing import ArrayLike
from sqlalchemy import ColumnElement, Connection, func, select

from skysift.core.window import Window
from skysift.imagery.camera import Camera
from skysift.imagery.discovery import ImageFacts
from skysift.imagery.source import Source
from skysift.store import history
from skysift.store.database import Database
from skysift.store.schema.imagery import images, removed_images, roots
from skysift.store.sql import among, insert_columns

PAGE = 200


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
    file_bytes: int = 0

    @property
    def path(self) -> Path:
        return self.source.path


def _removal_key(image: ImageRecord | ImageFacts) -> str:
    return image.fingerprint or str(image.path)


class Images:
    def __init__(self, database: Database) -> None:
        self._database, self._folder = database, database.path.parent
        self._cache = self._folder / "cache" / "images"

    def add(self, root: Path, facts: Sequence[ImageFacts]) -> list[int]:
        """The id of each image, which is added unless the project has it. Inside an edit, this can be undone."""
        with self._database.writing() as connection:
            known = self._roots(connection)
            ids = self._ids_at(connection, known, [image.path for image in facts])
            if new := {image.path: image for image in facts if image.path not in ids}:
                rows = [asdict(image) | self._place(connection, known, root, path) for path, image in new.items()]
                with self._database.writing("images"):
                    history.forget_redo(connection)  # a redone import could add the same files again
                    connection.execute(images.insert(), rows)
                ids |= self._ids_at(connection, known, new)
            return [ids[image.path] for image in facts]

    def relocate(self, root: Path, paths: Mapping[int, Path]) -> set[int]:
        """Point images, by id, at their files' new places. Returns those moved: a file serves one image only."""
        with self._database.writing("images") as connection:
            known, moved = self._roots(connection), set()
            owners = self._ids_at(connection, known, paths.values())
            for image_id, path in paths.items():
                if path not in owners:
                    row = self._place(connection, known, root, path) | {"problem": None}
                    connection.execute(images.update().where(images.c.id == image_id), row)
                    owners[path] = image_id
                    moved.add(image_id)
            return moved

    def refresh(self, image_id: int, facts: ImageFacts) -> None:
        """Take the file as it is now."""
        row = {name: value for name, value in asdict(facts).items() if name != "path"}
        with self._database.writing("images", areas={image_id: None}) as connection:
            connection.execute(images.update().where(images.c.id == image_id), row)

    def _roots(self, connection: Connection, *conditions: ColumnElement[bool]) -> dict[int, Path]:
        return {row.id: self._root_folder(row) for row in connection.execute(select(roots).where(*conditions))}

    def _root_folder(self, row: Any) -> Path:
        if row.from_project:
            beside = Path(os.path.normpath(self._folder / row.from_project))
            if beside.is_relative_to(self._folder) or (not os.access(row.path, os.F_OK) and os.access(beside, os.F_OK)):
                return beside
        return Path(row.path)

    def _ids_at(self, connection: Connection, known: dict[int, Path], paths: Collection[Path]) -> dict[Path, int]:
        ids = dict[Path, int]()
        for root_id, folder in known.items():
            if names := {path.relative_to(folder).as_posix(): path for path in paths if path.is_relative_to(folder)}:
                there = (images.c.root_id == root_id, among(images.c.path, list(names)))
                ids |= {
                    names[row.path]: row.id for row in connection.execute(select(*images.c["path", "id"]).where(*there))
                }
        return ids

    def _place(self, connection: Connection, known: dict[int, Path], root: Path, path: Path) -> dict[str, object]:
        root_id = next((id_ for id_, folder in known.items() if path.is_relative_to(folder)), None)
        if root_id is None:
            root = root.resolve() if path.is_relative_to(root.resolve()) else path.parent
            beside = Path(os.path.relpath(root, self._folder)).as_posix() if root.drive == self._folder.drive else None
            root_id = connection.execute(roots.insert().values(path=str(root), from_project=beside)).lastrowid
            known[root_id] = root
        return {"root_id": root_id, "path": path.relative_to(known[root_id]).as_posix()}

    def with_fingerprints(self, fingerprints: Sequence[str]) -> list[ImageRecord]:
        return self._records(among(images.c.fingerprint, list(filter(None, fingerprints))))

    def first(self) -> ImageRecord | None:
        return next(
            iter(self._records(images.c.id == select(func.min(images.c.id)).correlate(None).scalar_subquery())), None
        )

    def get(self, image_id: int) -> ImageRecord | None:
        return next(iter(self._records(images.c.id == image_id)), None)

    def all(self, ids: ArrayLike | None = None) -> list[ImageRecord]:
        return self._records() if ids is None else self._records(among(images.c.id, ids))

    def each(self, ids: Sequence[int] | None = None) -> Iterator[ImageRecord]:
        """As `all`, a page at a time: collecting garbage among 50,000 records stops every thread for 0.1 s."""
        ids = self.ids() if ids is None else ids
        for start in range(0, len(ids), PAGE):
            yield from self.all(ids[start : start + PAGE])

    def ids(self) -> list[int]:
        return self._database.fetch(select(images.c.id).order_by(images.c.id)).ravel().astype(int).tolist()

    def set_problem(self, image_id: int, problem: str | None) -> None:
        with self._database.writing("images", areas={image_id: None}) as connection:
            connection.execute(images.update().where(images.c.id == image_id).values(problem=problem))

    def set_bands(self, image_id: int, bands: Sequence[int] | None) -> None:
        with self._database.editing("Choose bands") as connection:
            connection.execute(images.update().where(images.c.id == image_id).values(bands=bands))

    def remove(self, ids: ArrayLike) -> None:
        """Take images and their labels out of the project. The files stay."""
        with self._database.editing("Remove photos") as connection:
            insert_columns(connection, removed_images, key=[_removal_key(image) for image in self.all(ids)])
            connection.execute(images.delete().where(among(images.c.id, ids)))

    def removed_among(self, facts: Sequence[ImageFacts]) -> set[Path]:
        query = select(removed_images.c.key).where(among(removed_images.c.key, list(map(_removal_key, facts))))
        with self._database.reading() as connection:
            keys = set(connection.scalars(query))
        return {image.path for image in facts if _removal_key(image) in keys}

    def _records(self, *conditions: ColumnElement[bool]) -> list[ImageRecord]:
        with self._database.reading() as connection:
            rows = connection.execute(select(images).where(*conditions).order_by(images.c.id)).all()
            folders = self._roots(connection, among(roots.c.id, list({row.root_id for row in rows}))) if rows else {}
        return [self._record(row, folders[row.root_id]) for row in rows]

    def _record(self, row: Any, root: Path) -> ImageRecord:
        # The fingerprint names a folder, and a project from elsewhere may hold anything.
        cache = self._cache / quote(row.fingerprint, safe="").replace(".", "")
        source = Source(root / row.path, tuple(row.bands) if row.bands else None, cache, row.fingerprint)
        bounds = Window(0, 0, row.width, row.height)
        return ImageRecord(
            row.id, row.path, source, bounds, row.fingerprint, Camera(**row.camera), row.problem, row.file_bytes
        )
