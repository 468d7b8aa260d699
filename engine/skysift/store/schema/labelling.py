"""Tables for classes, the operator's decisions and the models' suggestions."""

from sqlalchemy import Boolean, Column, Double, ForeignKey, Index, Integer, LargeBinary, Text, UniqueConstraint, false

from skysift.store.schema.base import corners, image_id, table

classes = table(
    "classes",
    Column("name", Text, nullable=False),
    Column("colour", Text, nullable=False),
    Column("position", Integer, nullable=False),
    # Finished ground holds for a class when the ground's generation is at least the class's.
    Column("generation", Integer, nullable=False),
    undoable=True,
)

class_links = table(
    "class_links",
    Column("model_id", Text, nullable=False),
    Column("model_class", Integer, nullable=False),
    Column("class_id", ForeignKey("classes.id", ondelete="SET NULL")),
    Column("manual", Boolean, nullable=False, server_default=false()),
    UniqueConstraint("model_id", "model_class"),
    undoable=True,
)

labels = table(
    "labels",
    image_id(),
    *corners(),
    # NULL marks an ignore region.
    Column("class_id", ForeignKey("classes.id", ondelete="CASCADE"), index=True),
    Column("occlusion", Integer, nullable=False),
    Column("proposed_by", Text),
    Index(None, "image_id", "x1", "y1", "x2", "y2"),
    undoable=True,
)

rejections = table(
    "rejections",
    image_id(index=True),
    *corners(),
    Column("class_id", ForeignKey("classes.id", ondelete="CASCADE"), nullable=False),
    undoable=True,
)

finished = table(
    "finished",
    image_id(index=True),
    *corners(),
    Column("generation", Integer, nullable=False),
    # Set for a rectangle of an orthomosaic; otherwise the image's row in `splits` holds.
    Column("split", Text),
    undoable=True,
)

splits = table("splits", image_id(unique=True), Column("split", Text, nullable=False), undoable=True)

# Rectangles that have had a split. A model may have learnt them, so they keep it when reopened or undone.
reopened = table("reopened", image_id(index=True), *corners(), Column("split", Text, nullable=False), undoable=True)

searches = table(
    "searches",
    image_id(),
    Column("model_id", Text, nullable=False),
    Column("min_score", Double, nullable=False),
    Column("scale", Double, nullable=False),
    UniqueConstraint("image_id", "model_id"),
)

suggestions = table(
    "suggestions",
    image_id(),
    Column("model_id", Text, nullable=False),
    *corners(),
    Column("model_class", Integer, nullable=False),
    Column("score", Double, nullable=False),
    # Little-endian float16, one for each of the model's classes.
    Column("class_scores", LargeBinary, nullable=False),
    # Derived: a label or a rejection covers it.
    Column("decided", Boolean, nullable=False),
    Index(None, "image_id", "model_id", "x1", "y1", "x2", "y2"),
    Index(None, "model_id", "decided", "model_class", "score", "image_id"),
)
