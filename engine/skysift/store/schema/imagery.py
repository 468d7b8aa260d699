"""Tables for image files and the project's settings."""

from sqlalchemy import JSON, Column, ForeignKey, Integer, Text, UniqueConstraint

from skysift.store.schema.base import table

settings = table("settings", Column("key", Text, nullable=False, unique=True), Column("value", JSON))

roots = table(
    "roots",
    Column("path", Text, nullable=False),
    # The same folder as seen from the project's, for when the two are moved together.
    Column("from_project", Text),
)

images = table(
    "images",
    Column("root_id", ForeignKey("roots.id"), nullable=False),
    Column("path", Text, nullable=False),
    Column("width", Integer, nullable=False),
    Column("height", Integer, nullable=False),
    Column("fingerprint", Text, nullable=False, index=True),
    Column("file_bytes", Integer, nullable=False),
    Column("camera", JSON, nullable=False),
    Column("bands", JSON),
    Column("problem", Text),
    UniqueConstraint("root_id", "path"),
    undoable=True,
)

# So that opening their folder again does not bring them back. The key is the fingerprint, or failing that the path.
removed_images = table("removed_images", Column("key", Text, nullable=False, index=True), undoable=True)
