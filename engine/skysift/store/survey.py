"""What the operator has said of flights, of which boxes are one object, and of the area to count in."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np
from sqlalchemy import func, select

from skysift.core.arrays import Floats, Ints
from skysift.core.boxes import Boxes
from skysift.store.database import Database
from skysift.store.labels import by_image
from skysift.store.remarks import Remark, Remarks
from skysift.store.schema.remarks import remarks
from skysift.store.schema.survey import count_areas, flight_photos, flights, identities
from skysift.store.sql import among, corner_columns, insert_columns, xyxy_of


@dataclass(frozen=True, slots=True)
class FlightSettings:
    name: str
    height_m: float | None = None
    heading_deg: float | None = None
    """Both stand in for the tags of every photo."""
    terrain: str | None = None
    """The path of a raster of ground elevations in metres."""
    take_off_m: float | None = None
    """The terrain's elevation at take-off. None takes that under the first photo."""
    mend_tags: bool = True


class SurveyEdits:
    def __init__(self, database: Database) -> None:
        self._database = database

    def flights(self) -> tuple[dict[int, FlightSettings], dict[int, int]]:
        """The edited flights by id, and the flight of each of their images."""
        names = tuple(field.name for field in fields(FlightSettings))
        with self._database.reading() as connection:
            rows = connection.execute(select(flights.c.id, *flights.c[names]))
            settings = {row[0]: FlightSettings(*row[1:]) for row in rows}
            return settings, {row.image_id: row.flight_id for row in connection.execute(select(flight_photos))}

    def save_flight(self, settings: FlightSettings, image_ids: Sequence[int]) -> None:
        """Make these images a flight, taking them out of any other."""
        with self._database.editing("Edit flight") as connection:
            connection.execute(flight_photos.delete().where(among(flight_photos.c.image_id, image_ids)))
            connection.execute(flights.delete().where(flights.c.id.not_in(select(flight_photos.c.flight_id))))
            flight_id = connection.execute(flights.insert(), asdict(settings)).lastrowid
            insert_columns(connection, flight_photos, image_id=list(image_ids), flight_id=flight_id)

    def forget_flights(self) -> None:
        with self._database.editing("Find flights again") as connection:
            connection.execute(flights.delete())

    def identities(self) -> dict[int, Boxes]:
        """By image id. `class_ids` holds each box's number."""
        query = select(*xyxy_of(identities), *identities.c["number", "id", "image_id"])
        rows = self._database.fetch(query)
        return by_image(rows[:, 6].astype(int), Boxes.of(rows[:, :4], rows[:, 4], ids=rows[:, 5]))

    def identify(self, image_ids: Ints, xyxy: Floats, replaced_ids: Ints, absorbed_numbers: Ints) -> None:
        """Say that these boxes, and any that carry one of `absorbed_numbers`, are one object and no other."""
        with self._database.editing("Join sightings") as connection:
            number = connection.scalar(select(func.coalesce(func.max(identities.c.number), 0) + 1))
            connection.execute(identities.delete().where(among(identities.c.id, replaced_ids)))
            absorbed = among(identities.c.number, absorbed_numbers)
            connection.execute(identities.update().where(absorbed).values(number=number))
            insert_columns(
                connection, identities, image_id=np.asarray(image_ids), **corner_columns(xyxy), number=number
            )

    def area(self) -> dict[str, Any] | None:
        with self._database.reading() as connection:
            return connection.scalar(select(count_areas.c.geometry))

    def set_area(self, geometry: dict[str, Any] | None) -> None:
        with self._database.editing("Set the area" if geometry else "Clear the area") as connection:
            connection.execute(count_areas.delete())
            if geometry:
                connection.execute(count_areas.insert().values(geometry=geometry))

    def notes(self) -> list[Remark]:
        """Every note on a box."""
        with self._database.reading() as connection:
            ids = connection.scalars(select(remarks.c.image_id).where(remarks.c.note != "").distinct()).all()
        return [remark for id_ in ids for remark in Remarks(self._database).on(id_) if remark.note and remark.place]
