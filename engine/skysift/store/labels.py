"""Labels, ignore regions and rejections: what the operator decided."""

import numpy as np
from numpy.typing import ArrayLike
from sqlalchemy import func, select

from skysift.core.arrays import Floats, Ints
from skysift.core.boxes import IGNORE, Boxes, Occlusion
from skysift.core.errors import InputError
from skysift.core.window import Window
from skysift.store.database import Database
from skysift.store.schema.labelling import labels, rejections
from skysift.store.settling import covered_in, decided
from skysift.store.sql import among, corner_columns, insert_columns, touching, xyxy_of

_CLASS_ID = func.coalesce(labels.c.class_id, IGNORE)
_LABELS = select(*xyxy_of(labels), _CLASS_ID, labels.c.occlusion, labels.c.id, labels.c.image_id)


def _boxes(rows: Floats) -> Boxes:
    return Boxes.of(rows[:, :4], rows[:, 4], occlusion=rows[:, 5], ids=rows[:, 6])


def by_image(image_ids: Ints, boxes: Boxes) -> dict[int, Boxes]:
    order = np.argsort(image_ids, kind="stable")
    ids, starts = np.unique(image_ids[order], return_index=True)
    return {id_: boxes[rows] for id_, rows in zip(ids.tolist(), np.split(order, starts)[1:], strict=True)}


def _checked(xyxy: ArrayLike) -> Floats:
    corners = np.reshape(xyxy, (-1, 4)).astype(float)
    if not (np.isfinite(corners).all() and (corners[:, 2:] > corners[:, :2]).all()):
        raise InputError("A box must have a width and a height.")
    return corners


class Labels:
    def __init__(self, database: Database) -> None:
        self._database = database

    def on(self, image_id: int, window: Window | None = None) -> Boxes:
        """An image's labels and ignore regions, or those that touch a window."""
        return _boxes(self._database.fetch(_LABELS.where(labels.c.image_id == image_id, touching(labels, window))))

    def by_image(self, image_ids: ArrayLike | None = None) -> dict[int, Boxes]:
        """Images with no labels are left out."""
        rows = self._database.fetch(
            _LABELS if image_ids is None else _LABELS.where(among(labels.c.image_id, image_ids))
        )
        return by_image(rows[:, 7].astype(int), _boxes(rows))

    def rejections_by_image(self, image_ids: ArrayLike) -> dict[int, Boxes]:
        query = select(*xyxy_of(rejections), rejections.c.class_id, rejections.c.image_id)
        rows = self._database.fetch(query.where(among(rejections.c.image_id, image_ids)))
        return by_image(rows[:, 5].astype(int), Boxes.of(rows[:, :4], rows[:, 4]))

    def count_by_class(self) -> dict[int, int]:
        query = select(labels.c.class_id, func.count()).where(labels.c.class_id.is_not(None))
        return dict(self._database.fetch(query.group_by(labels.c.class_id)).astype(int).tolist())

    def count_by_proposer(self, label_ids: ArrayLike) -> dict[str | None, int]:
        """How many of these labels began as each model's suggestions; None counts those drawn or imported."""
        query = select(labels.c.proposed_by, func.count()).where(among(labels.c.id, label_ids))
        with self._database.reading() as connection:
            return {row[0]: row[1] for row in connection.execute(query.group_by(labels.c.proposed_by))}

    def add(self, image_id: int | Ints, boxes: Boxes, proposed_by: str | None = None) -> Ints:
        """Add boxes to one image, or each to its own. Returns their ids."""
        with self._database.editing("Add boxes") as connection:
            return insert_columns(
                connection,
                labels,
                **corner_columns(_checked(boxes.xyxy)),
                image_id=image_id,
                class_id=[None if class_id == IGNORE else class_id for class_id in boxes.class_ids.tolist()],
                occlusion=boxes.occlusion,
                proposed_by=proposed_by,
            )

    def reshape(self, ids: ArrayLike, xyxy: ArrayLike) -> None:
        wanted = dict(zip(np.ravel(ids).tolist(), _checked(xyxy), strict=True))
        with self._database.editing("Move or resize") as connection:
            old = self._database.fetch(_LABELS.where(among(labels.c.id, ids), labels.c.proposed_by.is_not(None)))
            moved = by_image(old[:, 7].astype(int), _boxes(old)).items()
            behind = {id_: covered_in(connection, id_, Window.around(boxes.xyxy)) for id_, boxes in moved}
            rows = [(*corners.tolist(), id_) for id_, corners in wanted.items()]
            if rows:
                connection.exec_driver_sql("UPDATE labels SET x1 = ?, y1 = ?, x2 = ?, y2 = ? WHERE id = ?", rows)
            # The suggestion behind a label must not show again, whether the label leaves it in one step or many.
            for image_id, found in behind.items():
                left = found[~decided(connection, image_id, found)]
                insert_columns(
                    connection, rejections, **corner_columns(left.xyxy), image_id=image_id, class_id=left.class_ids
                )

    def reclass(self, ids: ArrayLike, class_id: int) -> None:
        self._update("Change class", ids, class_id=None if class_id == IGNORE else class_id)

    def set_occlusion(self, ids: ArrayLike, occlusion: Occlusion) -> None:
        self._update("Mark occlusion", ids, occlusion=int(occlusion))

    def _update(self, description: str, ids: ArrayLike, **values: object) -> None:
        with self._database.editing(description) as connection:
            connection.execute(labels.update().where(among(labels.c.id, ids)).values(**values))

    def delete(self, ids: ArrayLike) -> None:
        names, chosen = ("image_id", "x1", "y1", "x2", "y2", "class_id"), among(labels.c.id, ids)
        # Otherwise the suggestion behind a label would show again as soon as the label was gone.
        proposed = select(*labels.c[names]).where(
            chosen, labels.c.proposed_by.is_not(None), labels.c.class_id.is_not(None)
        )
        with self._database.editing("Delete boxes") as connection:
            connection.execute(rejections.insert().from_select(names, proposed))
            connection.execute(labels.delete().where(chosen))
