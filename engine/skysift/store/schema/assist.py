"""The table of doubts that the operator has looked at and dismissed."""

from sqlalchemy import Column, ForeignKey, Text

from skysift.store.schema.base import table

cleared_doubts = table(
    "cleared_doubts",
    Column("label_id", ForeignKey("labels.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("kind", Text, nullable=False),
    undoable=True,
)
