"""What all tables share."""

from typing import Any

from sqlalchemy import Column, Double, ForeignKey, Integer, MetaData, Table
from sqlalchemy.schema import SchemaItem

metadata = MetaData(naming_convention={"ix": "ix_%(table_name)s_%(column_0_N_name)s"})


def table(name: str, *items: SchemaItem, undoable: bool = False) -> Table:
    """A table whose `id` is never reused. Changes that an edit makes to an `undoable` table can be undone."""
    key = Column("id", Integer, primary_key=True)
    return Table(name, metadata, key, *items, sqlite_autoincrement=True, info={"undoable": undoable})


def image_id(*, index: bool = False, unique: bool = False) -> Column[int]:
    return Column("image_id", ForeignKey("images.id", ondelete="CASCADE"), nullable=False, index=index, unique=unique)


def corners() -> list[Column[Any]]:
    return [Column(name, Double, nullable=False) for name in ("x1", "y1", "x2", "y2")]
