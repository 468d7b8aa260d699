"""Flags and notes on objects and photos."""

from dataclasses import asdict, dataclass, replace

import numpy as np
from sqlalchemy import select

from skysift.core.boxes import Boxes
from skysift.core.overlap import iou
from skysift.store.database import Database
from skysift.store.schema.labelling import labels
from skysift.store.schema.remarks import remarks
from skysift.store.sql import xyxy_of

SAME_OBJECT_IOU = 0.7


@dataclass(frozen=True, slots=True)
class Remark:
    """One on a suggestion is kept by place, so that it neither decides it nor is lost when detection runs again."""

    image_id: int
    label_id: int | None = None
    place: list[float] | None = None
    """The object's corners; None for the photo itself."""
    flagged: bool = False
    note: str = ""
    id: int | None = None

    def find_in(self, boxes: Boxes) -> Boxes:
        """The box that this is about, if it is among these."""
        if self.label_id or not self.place:
            return boxes[boxes.ids == self.label_id]
        overlap = iou(boxes.xyxy, np.array(self.place))
        return boxes[overlap >= overlap.max(initial=SAME_OBJECT_IOU)][:1]


class Remarks:
    def __init__(self, database: Database) -> None:
        self._database = database

    def on(self, image_id: int) -> list[Remark]:
        query = select(remarks, *xyxy_of(labels)).outerjoin(labels, labels.c.id == remarks.c.label_id)
        with self._database.reading() as connection:
            rows = connection.execute(query.where(remarks.c.image_id == image_id).order_by(remarks.c.id)).all()
        return [
            Remark(image_id, row.label_id, list(row[-4:]) if row.label_id else row.place, row.flagged, row.note, row.id)
            for row in rows
        ]

    def save(self, remark: Remark) -> None:
        """Store a remark. One with neither flag nor note is removed."""
        with self._database.editing("Flag or note") as connection:
            connection.execute(remarks.delete().where(remarks.c.id == remark.id))
            if remark.flagged or remark.note:
                connection.execute(remarks.insert(), asdict(remark))

    def attach(self, image_id: int, accepted: Boxes) -> None:
        """Hand the remarks on suggestions to the labels that they have become, to move and go with those."""
        for remark in self.on(image_id):
            if not remark.label_id and len(label := remark.find_in(accepted)):
                self.save(replace(remark, label_id=int(label.ids[0])))
