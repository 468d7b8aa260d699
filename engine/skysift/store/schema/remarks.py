"""The table of flags and notes."""

from sqlalchemy import Boolean, Column, ForeignKey, Text

from skysift.store.schema.base import image_id, table

remarks = table(
    "remarks",
    image_id(index=True),
    # NULL for a remark on the photo itself.
    Column("label_id", ForeignKey("labels.id", ondelete="CASCADE"), index=True),
    Column("flagged", Boolean, nullable=False),
    Column("note", Text, nullable=False),
    undoable=True,
)
