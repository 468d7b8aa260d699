"""What each model suggests, and accepting or rejecting it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sqlalchemy import ColumnElement, Select, select

from skysift.core.arrays import Ints
from skysift.core.boxes import Boxes, Detections
from skysift.core.window import Window
from skysift.models.card import Card
from skysift.store.classes import Classes
from skysift.store.database import Database
from skysift.store.labels import Labels, by_image
from skysift.store.schema.imagery import images
from skysift.store.schema.labelling import class_links, rejections, searches, suggestions
from skysift.store.settling import LINKED, decided
from skysift.store.sql import among, corner_columns, insert_columns, touching, xyxy_of

STORED_MIN_SCORE = 0.05
"""Suggestions are kept from this score up, so that the slider never needs to detect again."""


@dataclass(frozen=True, slots=True)
class Search:
    """How a model was run on an image."""

    min_score: float
    scale: float


def select_pending(*columns: ColumnElement[Any]) -> Select[*tuple[Any, ...]]:
    """A query over undecided suggestions whose class is mapped, joined to `class_links`."""
    query = select(*columns).join_from(suggestions, class_links, LINKED)
    return query.where(~suggestions.c.decided, class_links.c.class_id.is_not(None))


class Suggestions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def store(self, image_id: int, card: Card, found: Detections, search: Search | Window) -> None:
        """Replace one model's suggestions for an image. Labels and rejections are untouched.

        Given a window in place of a search, it replaces those centred there, and the image still counts as unsearched.
        """
        part = search if isinstance(search, Window) else None
        with self._database.writing("suggestions", areas={image_id: part}) as connection:
            if not connection.scalar(select(images.c.id).where(images.c.id == image_id)):
                return  # it was removed while the model ran
            keys = {"image_id": image_id, "model_id": card.id}
            old = suggestions.delete().filter_by(**keys)
            if isinstance(search, Window):
                x1, y1, x2, y2 = xyxy_of(suggestions)
                old = old.where((x1 + x2).between(2 * search.x1, 2 * search.x2))
                old = old.where((y1 + y2).between(2 * search.y1, 2 * search.y2))
            else:
                connection.execute(searches.delete().filter_by(**keys))
                connection.execute(searches.insert().values(**keys, min_score=search.min_score, scale=search.scale))
            connection.execute(old)
            model_class = found.class_scores.argmax(1)
            class_ids = Classes(self._database).map_for(card)[model_class]
            insert_columns(
                connection,
                suggestions,
                **corner_columns(found.xyxy),
                **keys,
                model_class=model_class,
                score=found.scores,
                class_scores=[row.tobytes() for row in found.class_scores.astype("<f2")],
                decided=decided(connection, image_id, Boxes.of(found.xyxy, class_ids)),
            )

    def searches(self, model_id: str, image_ids: ArrayLike | None = None) -> dict[int, Search]:
        """The images that the model has been run on."""
        query = select(*searches.c["image_id", "min_score", "scale"]).where(searches.c.model_id == model_id)
        query = query if image_ids is None else query.where(among(searches.c.image_id, image_ids))
        with self._database.reading() as connection:
            return {image_id: Search(min_score, scale) for image_id, min_score, scale in connection.execute(query)}

    def forget(self, *, model_id: str | None = None, image_ids: ArrayLike | None = None) -> None:
        """Drop the suggestions of a model, of some images, or both, so that they are searched again."""
        with self._database.writing("suggestions") as connection:
            for table in (suggestions, searches):
                statement = table.delete() if model_id is None else table.delete().where(table.c.model_id == model_id)
                connection.execute(
                    statement if image_ids is None else statement.where(among(table.c.image_id, image_ids))
                )

    def detections(self, image_id: int, card: Card) -> Detections:
        """All that the model saw in an image, decided or not, with every class's score."""
        query = select(*xyxy_of(suggestions), suggestions.c.class_scores)
        with self._database.reading() as connection:
            rows = connection.execute(
                query.where(suggestions.c.image_id == image_id, suggestions.c.model_id == card.id)
            ).all()
        scores = np.frombuffer(b"".join(row[4] for row in rows), "<f2").reshape(-1, len(card.classes))
        return Detections(np.reshape([row[:4] for row in rows], (-1, 4)), scores.astype(np.float32))

    def class_scores(self, suggestion_id: int) -> list[float]:
        with self._database.reading() as connection:
            scores = connection.scalar(select(suggestions.c.class_scores).where(suggestions.c.id == suggestion_id))
        return [float(score) for score in np.frombuffer(scores or b"", "<f2")]

    def _pending(self, *conditions: ColumnElement[bool]) -> tuple[Ints, Boxes]:
        query = select_pending(*xyxy_of(suggestions), class_links.c.class_id, *suggestions.c["score", "id", "image_id"])
        rows = self._database.fetch(query.where(*conditions))
        return rows[:, 7].astype(int), Boxes.of(rows[:, :4], rows[:, 4], rows[:, 5], ids=rows[:, 6])

    def on(self, image_id: int, model_id: str, window: Window | None = None) -> Boxes:
        """An image's undecided suggestions, in the project's classes."""
        mine = (suggestions.c.image_id == image_id, suggestions.c.model_id == model_id)
        return self._pending(*mine, touching(suggestions, window))[1]

    def everywhere(self, model_ids: Sequence[str], min_score: float) -> tuple[Ints, Boxes]:
        """Undecided suggestions across the project, and their images' ids."""
        return self._pending(among(suggestions.c.model_id, model_ids), suggestions.c.score >= min_score)

    def by_image(self, model_id: str, min_score: float) -> dict[int, Boxes]:
        """Images with none are left out."""
        return by_image(*self.everywhere([model_id], min_score))

    def accept(self, ids: ArrayLike, class_id: int | None = None) -> Ints:
        """Turn one model's suggestions into labels, of their own class unless one is given.

        Returns the labels' ids, in the order of the suggestions' ids. Those already decided are passed over.
        """
        with self._database.editing("Accept suggestions") as connection:
            image_ids, boxes = self._pending(among(suggestions.c.id, ids))
            order = np.argsort(boxes.ids)
            model_id = connection.scalar(select(suggestions.c.model_id).where(among(suggestions.c.id, boxes.ids[:1])))
            accepted = Boxes.of(boxes.xyxy[order], boxes.class_ids[order] if class_id is None else class_id)
            return Labels(self._database).add(image_ids[order], accepted, model_id)

    def reject(self, ids: ArrayLike) -> None:
        names = ("image_id", "x1", "y1", "x2", "y2")
        rejected = select_pending(*suggestions.c[names], class_links.c.class_id).where(among(suggestions.c.id, ids))
        with self._database.editing("Reject suggestions") as connection:
            connection.execute(rejections.insert().from_select((*names, "class_id"), rejected))
