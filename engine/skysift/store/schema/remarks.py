"""The table of flags and notes."""

from sqlalchemy import JSON, Boolean, Column, ForeignKey, Text

from skysift.store.schema.base import image_id, table

remarks = table(
    "remarks",
    image_id(index=True),
    # A remark on a label has its id, one on a suggestion has its corners, and one on the photo has neither.
    Column("label_id", ForeignKey("labels.id", ondelete="CASCADE"), index=True),
    Column("place", JSON),
    Column("flagged", Boolean, nullable=False),
    Column("note", Text, nullable=False),
    undoable=True,
)
