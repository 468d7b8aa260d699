"""A line of figures for each image, for lists of the whole project."""

import itertools
from dataclasses import dataclass

from numpy.typing import ArrayLike
from sqlalchemy import func, select

from skysift.store.database import Database
from skysift.store.ground import IS_WHOLE_IMAGE
from skysift.store.schema.imagery import images
from skysift.store.schema.labelling import finished, labels, suggestions
from skysift.store.sql import among
from skysift.store.suggestions import select_pending


@dataclass(frozen=True, slots=True)
class ImageSummary:
    id: int
    name: str
    problem: str | None
    done: bool
    labels: int
    pending: int


def summarise(database: Database, model_id: str, min_score: float, ids: ArrayLike | None = None) -> list[ImageSummary]:
    labelled = select(func.count()).where(labels.c.image_id == images.c.id, labels.c.class_id.is_not(None))
    pending = select_pending(func.count()).where(
        suggestions.c.image_id == images.c.id, suggestions.c.model_id == model_id, suggestions.c.score >= min_score
    )
    done = select(finished.c.id).where(IS_WHOLE_IMAGE).exists()
    query = select(*images.c["id", "path", "problem"], done, labelled.scalar_subquery(), pending.scalar_subquery())
    with database.reading() as connection:
        rows = connection.execute(
            (query if ids is None else query.where(among(images.c.id, ids))).order_by(images.c.id)
        )
        return list(itertools.starmap(ImageSummary, rows))
