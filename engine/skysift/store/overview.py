"""A line of figures for each image, for lists of the whole project."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sqlalchemy import func, select

from skysift.core.arrays import Floats
from skysift.store.database import Database
from skysift.store.ground import GENERATION, IS_WHOLE_IMAGE
from skysift.store.schema.imagery import images
from skysift.store.schema.labelling import finished, labels, searches, suggestions
from skysift.store.schema.remarks import remarks
from skysift.store.sql import among, xyxy_of
from skysift.store.suggestions import select_pending

SUMMARY = np.dtype(
    [
        ("id", int), ("name", object), ("problem", bool), ("done", bool), ("partly_done", bool),
        ("labels", int), ("pending", int), ("flagged", bool), ("notes", object), ("searched", bool),
    ]
)  # fmt: skip
Summaries = NDArray[np.void]
"""Rows of SUMMARY, in order of id."""


def summarise(database: Database, model_id: str, min_score: float, ids: ArrayLike) -> Summaries:
    labelled = select(func.count()).where(labels.c.image_id == images.c.id, labels.c.class_id.is_not(None))
    pending = select_pending(func.count()).where(
        suggestions.c.image_id == images.c.id, suggestions.c.model_id == model_id, suggestions.c.score >= min_score
    )
    remarked = remarks.c.image_id == images.c.id
    query = select(
        images.c.id,
        images.c.path,
        images.c.problem.is_not(None),
        select(finished.c.id).where(IS_WHOLE_IMAGE).exists(),
        select(finished.c.id).where(finished.c.image_id == images.c.id).exists(),
        labelled.scalar_subquery(),
        pending.scalar_subquery(),
        select(remarks.c.id).where(remarked, remarks.c.flagged).exists(),
        select(func.coalesce(func.group_concat(remarks.c.note, "\n"), ""))
        .where(remarked, remarks.c.note != "")
        .scalar_subquery(),
        select(searches.c.id).where(searches.c.image_id == images.c.id, searches.c.model_id == model_id).exists(),
    )
    with database.reading() as connection:
        rows = connection.execute(query.where(among(images.c.id, ids)).order_by(images.c.id))
        return np.array(list(map(tuple, rows)), SUMMARY)


def finished_rectangles(database: Database, image_id: int, *, for_every_class: bool = False) -> Floats:
    """As an array, since a swept orthomosaic has thousands."""
    query = select(*xyxy_of(finished)).where(finished.c.image_id == image_id)
    if for_every_class:
        query = query.where(finished.c.generation >= GENERATION.scalar_subquery())
    return database.fetch(query)


def has_more_boxes(database: Database, image_id: int, model_id: str, than: int) -> bool:
    """Whether an image has that many labels or suggestions, at the cost of counting no further."""
    queries = (
        select(labels.c.id).where(labels.c.image_id == image_id),
        select(suggestions.c.id).where(suggestions.c.image_id == image_id, suggestions.c.model_id == model_id),
    )
    with database.reading() as connection:
        return any(connection.scalar(query.offset(than).limit(1)) for query in queries)
