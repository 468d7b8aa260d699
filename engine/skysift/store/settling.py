"""Keeping `suggestions.decided` true to the labels and rejections."""

import numpy as np
from sqlalchemy import ColumnElement, Connection, Table, and_, func, select, union

from skysift.core.arrays import Mask
from skysift.core.boxes import IGNORE, Boxes, areas
from skysift.core.overlap import intersection, overlapping_pairs
from skysift.core.window import Window
from skysift.store.history import Change
from skysift.store.schema.labelling import class_links, labels, rejections, suggestions
from skysift.store.sql import among, fetch_array, touching, xyxy_of

SAME_CLASS_IOU = 0.5
# Higher, so that accepting a motorbike does not hide its rider.
OTHER_CLASS_IOU = 0.7
LINKED = and_(class_links.c.model_id == suggestions.c.model_id, class_links.c.model_class == suggestions.c.model_class)
_LINKED_MODELS = select(class_links.alias().c.model_id)
_JUDGED = union(select(labels.c.image_id), select(rejections.c.image_id))


def decided(connection: Connection, image_id: int, found: Boxes) -> Mask:
    """Which of these suggestions a label, an ignore region or a rejection covers."""
    covered = np.zeros(len(found), bool)
    for table in (labels, rejections) if len(found) else ():
        area = Window.around(found.xyxy)
        query = select(*xyxy_of(table), func.coalesce(table.c.class_id, IGNORE)).where(table.c.image_id == image_id)
        rows = fetch_array(connection, query.where(touching(table, area)))
        if len(rows):
            mine, theirs, overlap = overlapping_pairs(found.xyxy, rows[:, :4])
            hit = (overlap >= SAME_CLASS_IOU) & (found.class_ids[mine] == rows[theirs, 4])
            if table is labels:
                mostly_inside = intersection(found.xyxy[mine], rows[theirs, :4]) > areas(found.xyxy[mine]) / 2
                hit |= np.where(rows[theirs, 4] == IGNORE, mostly_inside, overlap >= OTHER_CLASS_IOU)
            covered[mine[hit]] = True
    return covered


def _concerned(connection: Connection, image_id: int, area: Window | None) -> tuple[Boxes, Mask]:
    """The suggestions that a box inside the area could cover, and whether each is stored as decided."""
    query = select(
        *xyxy_of(suggestions), func.coalesce(class_links.c.class_id, 0), suggestions.c.id, suggestions.c.decided
    )
    query = query.outerjoin_from(suggestions, class_links, LINKED).where(suggestions.c.image_id == image_id)
    if area:
        # Both make it a short run of the index. A model with no links is settled when it gets them.
        query = query.where(suggestions.c.model_id.in_(_LINKED_MODELS), _within_reach(suggestions, area))
    rows = fetch_array(connection, query)
    return Boxes.of(rows[:, :4], rows[:, 4], ids=rows[:, 5]), rows[:, 6] > 0


def _within_reach(table: Table, area: Window) -> ColumnElement[bool]:
    """True of every box that lies at least half in the area."""
    return and_(touching(table, area), table.c.x1 >= area.x1 - area.width)


def covered_in(connection: Connection, image_id: int, area: Window) -> Boxes:
    """The suggestions that are covered there now. Within an edit, the stored flags lag behind."""
    found, _ = _concerned(connection, image_id, area)
    return found[(found.class_ids > 0) & decided(connection, image_id, found)]


def settle(connection: Connection, image_id: int, area: Window | None) -> None:
    found, was_decided = _concerned(connection, image_id, area)
    flipped = found.ids[decided(connection, image_id, found) != was_decided]
    if len(flipped):
        connection.execute(
            suggestions.update().where(among(suggestions.c.id, flipped)).values(decided=~suggestions.c.decided)
        )


def settle_model(connection: Connection, model_id: str) -> None:
    """After a change to the model's class map that is no undo step."""
    searched = select(suggestions.c.image_id).where(suggestions.c.model_id == model_id)
    for image_id in connection.scalars(searched.where(suggestions.c.image_id.in_(_JUDGED)).distinct()).all():
        settle(connection, image_id, None)


def settle_change(connection: Connection, change: Change) -> None:
    changed = change.areas if change.tables & {"labels", "rejections"} else {}
    if "class_links" in change.tables:
        changed = changed | dict.fromkeys(connection.scalars(_JUDGED))
    if len(changed) > 1:
        searched = select(suggestions.c.image_id).where(among(suggestions.c.image_id, list(changed))).distinct()
        changed = {image_id: changed[image_id] for image_id in connection.scalars(searched)}
    for image_id, area in changed.items():
        settle(connection, image_id, area)
