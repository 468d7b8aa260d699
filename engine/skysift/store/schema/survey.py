"""Tables for the operator's changes to flights and counts."""

from sqlalchemy import JSON, Boolean, Column, Double, ForeignKey, Integer, Text

from skysift.store.schema.base import corners, image_id, table

# Flights are found from the photos each time. Only those that the operator has edited are stored.
flights = table(
    "flights",
    Column("name", Text, nullable=False),
    Column("height_m", Double),
    Column("heading_deg", Double),
    Column("terrain", Text),
    Column("take_off_m", Double),
    Column("mend_tags", Boolean, nullable=False),
    undoable=True,
)

flight_photos = table(
    "flight_photos",
    image_id(unique=True),
    Column("flight_id", ForeignKey("flights.id", ondelete="CASCADE"), nullable=False, index=True),
    undoable=True,
)

# Boxes with one number are one object; boxes with different numbers never are.
identities = table("identities", image_id(index=True), *corners(), Column("number", Integer), undoable=True)

# GeoJSON, in longitude and latitude. There is at most one.
count_areas = table("count_areas", Column("geometry", JSON, nullable=False), undoable=True)
