"""Tables for flights and counts."""

from sqlalchemy import Column, Text

from skysift.store.schema.base import table

flights = table("flights", Column("name", Text, nullable=False), undoable=True)
