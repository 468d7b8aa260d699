"""Queries across the whole project, for reviewing it."""

import numpy as np
from numpy.typing import ArrayLike
from sqlalchemy import func, select

from skysift.core.arrays import Floats, Ints
from skysift.core.boxes import Boxes
from skysift.store.database import Database
from skysift.store.ground import GENERATION, IS_WHOLE_IMAGE
from skysift.store.schema.assist import cleared_doubts
from skysift.store.schema.imagery import images
from skysift.store.schema.labelling import finished, labels, rejections, searches, suggestions
from skysift.store.sql import among, insert_columns, xyxy_of
from skysift.store.suggestions import select_pending


def _placed(rows: Floats) -> tuple[Ints, Boxes]:
    """From rows of corners, class, id and image."""
    return rows[:, 6].astype(int), Boxes.of(rows[:, :4], rows[:, 4], ids=rows[:, 5])


def labels_of(
    database: Database,
    *,
    class_id: int | None = None,
    ids: ArrayLike | None = None,
    image_ids: ArrayLike | None = None,
    newest: int | None = None,
) -> tuple[Ints, Boxes]:
    """Labelled objects and their images' ids, newest first."""
    query = select(*xyxy_of(labels), *labels.c["class_id", "id", "image_id"])
    query = query.where(labels.c.class_id.is_not(None) if class_id is None else labels.c.class_id == class_id)
    query = query if ids is None else query.where(among(labels.c.id, ids))
    query = query if image_ids is None else query.where(among(labels.c.image_id, image_ids))
    return _placed(database.fetch(query.order_by(labels.c.id.desc()).limit(newest)))


def newest_rejections(database: Database, class_id: int, count: int) -> tuple[Ints, Boxes]:
    query = select(*xyxy_of(rejections), *rejections.c["class_id", "id", "image_id"])
    query = query.where(rejections.c.class_id == class_id).order_by(rejections.c.id.desc())
    return _placed(database.fetch(query.limit(count)))


def still_pending(database: Database, ids: ArrayLike) -> Ints:
    return database.fetch(select_pending(suggestions.c.id).where(among(suggestions.c.id, ids))).ravel().astype(int)


def search_scale(database: Database, image_id: int, model_id: str) -> float | None:
    query = select(searches.c.scale).where(searches.c.image_id == image_id, searches.c.model_id == model_id)
    with database.reading() as connection:
        return connection.scalar(query)


def unfinished_photos(database: Database, *, decided_for: tuple[str, float] | None = None) -> list[int]:
    """Readable images that are not done for every class.

    With `decided_for`, a model's id and a score, only those that it has searched and that have nothing left to decide.
    """
    done = select(finished.c.id).where(IS_WHOLE_IMAGE, finished.c.generation >= GENERATION.scalar_subquery()).exists()
    query = select(images.c.id).where(images.c.problem.is_(None), ~done).order_by(images.c.id)
    if decided_for:
        model_id, min_score = decided_for
        searched = select(searches.c.id).where(searches.c.image_id == images.c.id, searches.c.model_id == model_id)
        undecided = select_pending(suggestions.c.image_id).where(
            suggestions.c.model_id == model_id, suggestions.c.score >= min_score
        )
        query = query.where(searched.exists(), images.c.id.not_in(undecided))
    return database.fetch(query).ravel().astype(int).tolist()


def contents(database: Database, model_id: str) -> Floats:
    """A row for each image and class of the model: the two ids, the summed score, the summed score times size, and
    the summed doubt of what is undecided, in which a score of a half counts as one."""
    score, width, height = suggestions.c.score, suggestions.c.x2 - suggestions.c.x1, suggestions.c.y2 - suggestions.c.y1
    doubt = func.total(4 * score * (1 - score)).filter(~suggestions.c.decided)
    keys = suggestions.c["image_id", "model_class"]
    query = select(*keys, func.total(score), func.total(score * (width + height)), doubt)
    return database.fetch(query.where(suggestions.c.model_id == model_id).group_by(*keys))


def dismissed_doubts(database: Database) -> set[tuple[int, str]]:
    with database.reading() as connection:
        return {(row.label_id, row.kind) for row in connection.execute(select(cleared_doubts))}


def dismiss_doubts(database: Database, label_ids: Ints, kinds: list[str]) -> None:
    alive = np.isin(label_ids, labels_of(database, ids=label_ids)[1].ids)
    with database.editing("Keep labels as they are") as connection:
        insert_columns(connection, cleared_doubts, label_id=label_ids[alive], kind=np.array(kinds)[alive])


def finished_ground(database: Database, image_ids: ArrayLike | None) -> dict[int, Floats]:
    """By image id, rows of the corners and the generation of its finished rectangles."""
    query = select(*xyxy_of(finished), *finished.c["generation", "image_id"]).order_by(finished.c.image_id)
    rows = database.fetch(query if image_ids is None else query.where(among(finished.c.image_id, image_ids)))
    ids, starts = np.unique(rows[:, 5].astype(int), return_index=True)
    return dict(zip(ids.tolist(), np.split(rows[:, :5], starts)[1:], strict=True))
