"""Undo and redo for every undoable table.

While a step is open, triggers copy each row that it touches, as it was, into that table's twin `undo_<name>`.
Undoing puts those rows back inside a new step, which is then the redo. The history is disposable: it is no part of
the schema, and a migration drops it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection, Table

from skysift.core.window import Window
from skysift.store.schema import metadata

STEPS_KEPT = 500
TABLES = [table for table in metadata.sorted_tables if table.info["undoable"]]


@dataclass(frozen=True, slots=True)
class Step:
    id: int
    description: str


@dataclass(frozen=True, slots=True)
class Change:
    """What a committed transaction touched."""

    tables: frozenset[str]
    areas: dict[int, Window | None]
    """By image id, the window that holds every changed box, or None for anything in the image."""


def _names(table: Table, prefix: str = "") -> str:
    return ", ".join(f'{prefix}"{column.name}"' for column in table.columns)


def install(connection: Connection) -> None:
    run = connection.exec_driver_sql
    run("CREATE TABLE IF NOT EXISTS undo_steps (id INTEGER PRIMARY KEY AUTOINCREMENT, description, undone)")
    run("CREATE TEMP TABLE recording (step)")
    run("PRAGMA recursive_triggers = ON")  # or a row that `restore` displaces would go unrecorded
    for table in TABLES:
        twin = f"undo_{table.name}"
        columns = ", ".join(f'"{column.name}" {column.type}' for column in table.columns)
        run(
            f"CREATE TABLE IF NOT EXISTS {twin} (step INTEGER REFERENCES undo_steps ON DELETE CASCADE, existed, "
            f"{columns}, PRIMARY KEY (step, id)) WITHOUT ROWID"
        )
        for event, row in (("INSERT", "NEW"), ("UPDATE", "OLD"), ("DELETE", "OLD")):
            names, values = ("id", "NEW.id") if event == "INSERT" else (_names(table), _names(table, "OLD."))
            run(
                f"CREATE TEMP TRIGGER {twin}_{event} AFTER {event} ON main.{table.name} BEGIN "
                f"INSERT INTO {twin} (step, existed, {names}) SELECT r.step, {row == 'OLD'}, {values} FROM recording r "
                f"WHERE NOT EXISTS (SELECT 1 FROM {twin} t WHERE t.step = r.step AND t.id = {row}.id); END"
            )


def drop(connection: Connection) -> None:
    for name in connection.exec_driver_sql("SELECT name FROM sqlite_master WHERE name GLOB 'undo_*'").scalars().all():
        connection.exec_driver_sql(f"DROP TABLE IF EXISTS {connection.dialect.identifier_preparer.quote(name)}")


@contextmanager
def recording(connection: Connection, description: str, *, undone: bool = False) -> Iterator[int]:
    step = connection.exec_driver_sql("INSERT INTO undo_steps VALUES (NULL, ?, ?)", (description, undone)).lastrowid
    connection.exec_driver_sql("INSERT INTO recording VALUES (?)", (step,))
    yield step
    connection.exec_driver_sql("DELETE FROM recording")


def latest(connection: Connection, *, undone: bool) -> Step | None:
    query = "SELECT id, description FROM undo_steps WHERE undone = ? ORDER BY id DESC LIMIT 1"
    row = connection.exec_driver_sql(query, (undone,)).first()
    return Step(*row) if row else None


def size_of(connection: Connection, step: int, at_most: int) -> int:
    """How many rows the step touched, counting no further in each table."""
    count = "SELECT count(*) FROM (SELECT 1 FROM undo_{} WHERE step = ? LIMIT ?)"
    return sum(connection.exec_driver_sql(count.format(t.name), (step, at_most)).scalar_one() for t in TABLES)


def can_bring_back(connection: Connection, table: Table) -> bool:
    """Whether undoing would restore some row of the table."""
    query = f"SELECT 1 FROM undo_{table.name} t JOIN undo_steps s ON s.id = t.step WHERE t.existed AND NOT s.undone"
    return connection.exec_driver_sql(query).first() is not None


def forget(connection: Connection, step: int) -> None:
    connection.exec_driver_sql("DELETE FROM undo_steps WHERE id = ?", (step,))


def forget_redo(connection: Connection) -> None:
    kept = f"SELECT id FROM undo_steps WHERE NOT undone ORDER BY id DESC LIMIT {STEPS_KEPT}"
    connection.exec_driver_sql(f"DELETE FROM undo_steps WHERE id NOT IN ({kept})")


def restore(connection: Connection, step: int) -> None:
    """Put back every row as it was before the step. One that was written in its place outside any step gives way."""
    run = connection.exec_driver_sql
    run("PRAGMA defer_foreign_keys = ON")
    # Rows that the step added go first if they could clash with a restored row, and last if one may refer to them.
    parents = {key.column.table for table in TABLES for key in table.foreign_keys}
    added = "DELETE FROM {0} WHERE id IN (SELECT id FROM undo_{0} WHERE step = ? AND NOT existed)"
    for table in set(TABLES) - parents:
        run(added.format(table.name), (step,))
    for table in TABLES:
        names = _names(table)
        run(
            f"INSERT OR REPLACE INTO {table.name} ({names}) "
            f"SELECT {names} FROM undo_{table.name} WHERE step = ? AND existed "
            f"ON CONFLICT (id) DO UPDATE SET ({names}) = ({_names(table, 'excluded.')})",
            (step,),
        )
    for table in reversed(TABLES):
        if table in parents:
            run(added.format(table.name), (step,))


def change_of(connection: Connection, step: int) -> Change:
    tables, areas = set(), dict[int, Window | None]()
    for table in TABLES:
        twin = f"undo_{table.name}"
        if not connection.exec_driver_sql(f"SELECT 1 FROM {twin} WHERE step = ? LIMIT 1", (step,)).first():
            continue
        tables.add(table.name)
        if "image_id" not in table.c:
            continue
        extent = "min(x1), min(y1), max(x2), max(y2)" if "x1" in table.c else "NULL"
        rows = connection.exec_driver_sql(
            f"SELECT image_id, {extent} FROM ("
            f"SELECT {_names(table)} FROM {twin} WHERE step = :step AND existed UNION ALL "
            f"SELECT {_names(table, 't.')} FROM {twin} u JOIN {table.name} t ON t.id = u.id WHERE u.step = :step) "
            "GROUP BY image_id",
            {"step": step},
        )
        for image_id, *xyxy in rows:
            area = None if xyxy == [None] else Window.around(np.array(xyxy))
            known = areas.get(image_id, area)
            areas[image_id] = known | area if known and area else None
    return Change(frozenset(tables), areas)
