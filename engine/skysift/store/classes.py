"""The project's classes, and how each model's classes map to them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import func, select
from sqlalchemy.dialects.sqlite import insert

from skysift.core.arrays import Ints
from skysift.core.errors import InputError
from skysift.models.card import Card
from skysift.models.class_map import match_classes
from skysift.store import history
from skysift.store.database import Database
from skysift.store.schema.labelling import class_links, classes, finished, labels, rejections
from skysift.store.settling import settle_model

# Okabe and Ito's colour-blind-safe set, colours from Paul Tol's light and vibrant sets, and cyan. Dark blue comes
# last, since it hardly shows on vegetation and shadow.
PALETTE = (
    "#F0E442", "#E69F00", "#CC79A7", "#56B4E9", "#009E73", "#D55E00",
    "#FFAABB", "#99DDFF", "#EE3377", "#BBCC33", "#00FFFF", "#0072B2",
)  # fmt: skip
UNMAPPED = -1


@dataclass(frozen=True, slots=True)
class ObjectClass:
    id: int
    name: str
    colour: str
    generation: int


class Classes:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[ObjectClass]:
        query = select(*classes.c["id", "name", "colour", "generation"]).order_by(classes.c.position)
        with self._database.reading() as connection:
            return [ObjectClass(*row) for row in connection.execute(query)]

    def named(self, name: str) -> ObjectClass | None:
        return next((known for known in self.all() if known.name.casefold() == name.strip().casefold()), None)

    def add(self, name: str) -> int:
        with self._database.editing(f"Add class {name}"):
            return self._insert(name)

    def _insert(self, name: str) -> int:
        with self._database.writing("classes") as connection:
            used = [known.colour for known in self.all()]
            row = {
                "name": self._checked(name),
                "colour": min(PALETTE, key=used.count),
                "position": connection.scalar(select(func.coalesce(func.max(classes.c.position), -1) + 1)),
                "generation": connection.scalar(select(func.coalesce(func.max(finished.c.generation), -1) + 1)),
            }
            return connection.execute(classes.insert(), row).lastrowid

    def _checked(self, name: str, class_id: int | None = None) -> str:
        if not name.strip():
            raise InputError("A class needs a name.")
        if (same := self.named(name)) and same.id != class_id:
            raise InputError(f"There is already a class called '{same.name}'. To join two classes, merge them.")
        return name.strip()

    def rename(self, class_id: int, name: str) -> None:
        self._update("Rename class", class_id, name=self._checked(name, class_id))

    def recolour(self, class_id: int, colour: str) -> None:
        self._update("Recolour class", class_id, colour=colour)

    def declare_absent(self, class_id: int) -> None:
        """The operator's word that ground finished before this class was added holds none of it."""
        self._update("Declare class absent", class_id, generation=0)

    def reorder(self, class_ids: Sequence[int]) -> None:
        with self._database.editing("Reorder classes"):
            for position, class_id in enumerate(class_ids):
                self._update("", class_id, position=position)

    def _update(self, description: str, class_id: int, **values: object) -> None:
        with self._database.editing(description) as connection:
            connection.execute(classes.update().where(classes.c.id == class_id).values(**values))

    def merge(self, class_id: int, into_id: int) -> None:
        if class_id == into_id:
            raise InputError("A class cannot be merged into itself.")
        with self._database.editing("Merge classes") as connection:
            for table in (labels, rejections, class_links):
                connection.execute(table.update().where(table.c.class_id == class_id).values(class_id=into_id))
            # Ground is finished for the whole only where it was for both parts.
            self._update("", into_id, generation=max(c.generation for c in self.all() if c.id in (class_id, into_id)))
            self.delete(class_id)

    def delete(self, class_id: int) -> None:
        """Delete a class with its labels."""
        with self._database.editing("Delete class") as connection:
            connection.execute(classes.delete().where(classes.c.id == class_id))

    def map_for(self, card: Card) -> Ints:
        """The project's class id for each of the model's classes, or UNMAPPED."""
        known = self.all()
        names, ids = [c.name for c in known], {place: c.id for place, c in enumerate(known)} | {None: UNMAPPED}
        mapped = [ids[place] for place in match_classes(card, names)]
        by_name = match_classes(card, names, aliases=False)
        with self._database.reading() as connection:
            for link in connection.execute(select(class_links).where(class_links.c.model_id == card.id)):
                # A deleted class comes back only under its own name: deleting "van" must not turn vans into cars.
                revived = UNMAPPED if link.manual else ids[by_name[link.model_class]]
                mapped[link.model_class] = link.class_id or revived
        return np.array(mapped)

    def link(self, card: Card, *, adopt: bool = False) -> None:
        """Store the model's map, so that its suggestions show and survive renaming.

        With `adopt`, a project that has no classes takes the model's, unless the operator has just deleted them.
        """
        with self._database.writing() as connection:
            query = select(*class_links.c["model_class", "class_id"]).where(class_links.c.model_id == card.id)
            stored = {row.model_class: row.class_id for row in connection.execute(query)}
            if adopt and not self.all() and not (stored and history.can_bring_back(connection, classes)):
                history.forget_redo(connection)  # a redone import could add the same names again
                for name in card.classes:
                    self._insert(name)
            mapped = enumerate(self.map_for(card).tolist())
            new = {place: class_id for place, class_id in mapped if class_id not in (UNMAPPED, stored.get(place))}
            for model_class, class_id in new.items():
                self._store_link(card, model_class, class_id, manual=False)
            if new:
                settle_model(connection, card.id)

    def set_link(self, card: Card, model_class: int, class_id: int | None) -> None:
        """The operator's own choice for one of a model's classes. None stops it being suggested."""
        with self._database.editing("Change class map"):
            self._store_link(card, model_class, class_id, manual=True)

    def link_like(self, card: Card, original: Card) -> None:
        """Give a copy of a model the original's map, with whatever was renamed, merged or chosen since it was made."""
        with self._database.writing() as connection:
            for link in connection.execute(select(class_links).where(class_links.c.model_id == original.id)).all():
                self._store_link(card, link.model_class, link.class_id, manual=link.manual)

    def _store_link(self, card: Card, model_class: int, class_id: int | None, *, manual: bool) -> None:
        values = {"class_id": class_id, "manual": manual}
        statement = insert(class_links).values(model_id=card.id, model_class=model_class, **values)
        with self._database.writing("class_links") as connection:
            connection.execute(statement.on_conflict_do_update(index_elements=["model_id", "model_class"], set_=values))
