"""Finished ground: the only pixels that teach or judge a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
from numpy.typing import ArrayLike
from sqlalchemy import ColumnElement, Insert, and_, func, literal, select
from sqlalchemy.dialects.sqlite import insert

from skysift.core.boxes import Boxes
from skysift.core.choices import one_of
from skysift.core.window import Window
from skysift.store.classes import Classes
from skysift.store.database import Database
from skysift.store.images import ImageRecord, Images
from skysift.store.labels import Labels
from skysift.store.schema.imagery import images
from skysift.store.schema.labelling import classes, finished, reopened, splits
from skysift.store.sql import among, corner_columns, insert_columns, xyxy_of

IS_WHOLE_IMAGE = and_(
    finished.c.image_id == images.c.id,
    finished.c.x2 - finished.c.x1 == images.c.width,
    finished.c.y2 - finished.c.y1 == images.c.height,
)
GENERATION = select(func.coalesce(func.max(classes.c.generation), 0))
"""Ground of this generation is finished for every class."""
PLACED_SPLIT = "image_id", "x1", "y1", "x2", "y2", "split"


def _remembering_splits(chosen: ColumnElement[bool]) -> Insert:
    divided = select(*finished.c[PLACED_SPLIT]).where(chosen, finished.c.split.is_not(None))
    return reopened.insert().from_select(PLACED_SPLIT, divided)


class Split(StrEnum):
    TRAIN = "train"
    VALIDATION = "validation"


@dataclass(frozen=True, slots=True)
class Patch:
    """A finished photo, or a finished rectangle of an orthomosaic. Boxes are in the image's pixels."""

    id: int
    image: ImageRecord
    window: Window
    split: Split | None
    class_ids: frozenset[int]
    """The classes that are completely labelled here. Others are neither taught nor scored."""
    labels: Boxes
    """Labels and ignore regions that touch the window; some may reach outside it."""
    rejections: Boxes

    @property
    def is_whole(self) -> bool:
        return self.window == self.image.bounds

    def part(self, window: Window) -> Patch:
        labels, rejections = (boxes[window.touches(boxes.xyxy)] for boxes in (self.labels, self.rejections))
        return replace(self, window=window, labels=labels, rejections=rejections)


class Ground:
    def __init__(self, database: Database) -> None:
        self._database = database

    def mark_done(self, image_ids: ArrayLike) -> None:
        """Mark whole images as finished, for the classes that exist now."""
        whole = select(
            images.c.id, literal(0), literal(0), images.c.width, images.c.height, GENERATION.scalar_subquery()
        )
        whole = whole.where(among(images.c.id, image_ids), images.c.width > 0)
        with self._database.editing("Mark done") as connection:
            generation = connection.scalar(GENERATION)
            # Their rectangles too: on an orthomosaic it is those that are trained on.
            older = (among(finished.c.image_id, image_ids), finished.c.generation < generation)
            connection.execute(finished.update().where(*older).values(generation=generation))
            new = whole.where(~select(finished.c.id).where(IS_WHOLE_IMAGE).exists())
            connection.execute(finished.insert().from_select(("image_id", "x1", "y1", "x2", "y2", "generation"), new))

    def mark_rectangle(self, image_id: int, window: Window, split: Split | None = None) -> None:
        """Mark part of an image as finished. Rectangles may overlap."""
        with self._database.editing("Mark ground done") as connection:
            row = {"image_id": image_id, "generation": connection.scalar(GENERATION), "split": split}
            insert_columns(connection, finished, **corner_columns(window.xyxy), **row)

    def cut(self, patch_id: int, windows: Sequence[Window]) -> None:
        """Put rectangles in the place of a larger one. An image that is done as a whole stays so."""
        # An undo step, or undoing the larger one would leave these finished.
        with self._database.editing("Divide ground for validation") as connection:
            this = finished.c.id == patch_id
            row = connection.execute(select(*finished.c["image_id", "generation"]).where(this)).one()
            insert_columns(connection, finished, **corner_columns([window.xyxy for window in windows]), **row._asdict())
            connection.execute(finished.delete().where(this, ~select(images.c.id).where(IS_WHOLE_IMAGE).exists()))

    def reopen(self, image_ids: ArrayLike) -> None:
        chosen = among(finished.c.image_id, image_ids)
        with self._database.editing("Mark not done") as connection:
            connection.execute(_remembering_splits(chosen))
            connection.execute(finished.delete().where(chosen))

    def reopened_rectangles(self) -> list[tuple[int, Window, Split]]:
        """The image id, place and split of each rectangle that had a split, and was marked not done or undone."""
        with self._database.reading() as connection:
            rows = connection.execute(
                select(*reopened.c[PLACED_SPLIT]).except_(select(*finished.c[PLACED_SPLIT]))
            ).all()
        return [(r.image_id, Window.around(np.array((r.x1, r.y1, r.x2, r.y2))), Split(r.split)) for r in rows]

    def done_ids(self) -> set[int]:
        with self._database.reading() as connection:
            return set(connection.scalars(select(images.c.id).join(finished, IS_WHOLE_IMAGE)))

    def rectangles(self, image_id: int) -> list[Window]:
        rows = self._database.fetch(select(*xyxy_of(finished)).where(finished.c.image_id == image_id))
        return [Window.around(row) for row in rows]

    def splits(self) -> dict[int, Split]:
        """By image id. An image keeps its split when it is reopened."""
        with self._database.reading() as connection:
            return {row.image_id: Split(row.split) for row in connection.execute(select(splits))}

    def set_splits(self, images: Mapping[int, Split], patches: Mapping[int, Split] | None = None) -> None:
        """Set the split of images and of single patches, by id. Inside an edit, this can be undone."""
        statement = insert(splits)
        statement = statement.on_conflict_do_update(
            index_elements=["image_id"], set_={"split": statement.excluded.split}
        )
        with self._database.writing("splits") as connection:
            if images:
                connection.execute(
                    statement, [{"image_id": id_, "split": one_of(Split, split)} for id_, split in images.items()]
                )
            for id_, split in (patches or {}).items():
                connection.execute(finished.update().where(finished.c.id == id_).values(split=one_of(Split, split)))
            # Undo can take a rectangle away, but not what a model has learnt from it.
            connection.execute(_remembering_splits(among(finished.c.id, list(patches or ()))))

    def patches(self, split: Split | None = None) -> list[Patch]:
        """All finished ground, or that of one split."""
        own_split = func.coalesce(finished.c.split, splits.c.split)
        query = select(finished, own_split.label("own_split")).outerjoin(
            splits, splits.c.image_id == finished.c.image_id
        )
        with self._database.reading() as connection:
            rows = connection.execute(
                (query.where(own_split == split) if split else query).order_by(finished.c.id)
            ).all()
            ids = [row.image_id for row in rows]
            records = {image.id: image for image in Images(self._database).all(ids)}
            store, known, nothing = Labels(self._database), Classes(self._database).all(), Boxes.of()
            labels, rejections = store.by_image(ids), store.rejections_by_image(ids)
        patches = []
        for row in rows:
            image, split = records[row.image_id], Split(row.own_split) if row.own_split else None
            class_ids = frozenset(c.id for c in known if c.generation <= row.generation)
            drawn, rejected = (boxes.get(row.image_id, nothing) for boxes in (labels, rejections))
            whole = Patch(row.id, image, image.bounds, split, class_ids, drawn, rejected)
            patches.append(whole.part(Window.around(np.array((row.x1, row.y1, row.x2, row.y2)))))
        return patches
