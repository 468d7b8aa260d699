"""Moving arrays in and out of tables."""

import itertools
import json
import sqlite3
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike
from sqlalchemy import ColumnElement, Connection, Executable, Table, and_, func, select, true

from skysift.core.arrays import Floats, Ints
from skysift.core.window import Window


def among(column: ColumnElement[Any], ids: ArrayLike) -> ColumnElement[bool]:
    """`column IN ids`, as one parameter: SQLite limits their number."""
    return column.in_(select(func.json_each(json.dumps(np.ravel(ids).tolist())).table_valued("value").c.value))


def xyxy_of(table: Table) -> tuple[ColumnElement[Any], ...]:
    return table.c.x1, table.c.y1, table.c.x2, table.c.y2


def corner_columns(xyxy: ArrayLike) -> dict[str, Floats]:
    return dict(zip(("x1", "y1", "x2", "y2"), np.reshape(xyxy, (-1, 4)).astype(float).T, strict=True))


def touching(table: Table, window: Window | None) -> ColumnElement[bool]:
    """The same test as Window.touches."""
    if window is None:
        return true()
    return and_(table.c.x2 >= window.x1, table.c.x1 <= window.x2, table.c.y2 >= window.y1, table.c.y1 <= window.y2)


def fetch_array(connection: Connection, query: Executable) -> Floats:
    """The rows of a query of numbers."""
    with connection.execute(query) as result:
        # The driver's own tuples convert many times faster than SQLAlchemy's rows, and one at a time they leave
        # other threads room to run.
        values = itertools.chain.from_iterable(cast(sqlite3.Cursor, result.cursor))
        return np.fromiter(values, np.float64).reshape(-1, len(result.keys()))


def insert_columns(connection: Connection, table: Table, **columns: Any) -> Ints:
    """Insert parallel arrays, lists and single values, and return the new ids."""
    lists = {name: v.tolist() if isinstance(v, np.ndarray | np.generic) else v for name, v in columns.items()}
    count = next(len(values) for values in lists.values() if isinstance(values, list))
    if not count:
        return np.empty(0, np.int64)
    rows = zip(*(values if isinstance(values, list) else [values] * count for values in lists.values()), strict=True)
    marks = ", ".join("?" * len(columns))
    connection.exec_driver_sql(f"INSERT INTO {table.name} ({', '.join(columns)}) VALUES ({marks})", list(rows))
    return np.arange(1 - count, 1) + int(connection.execute(select(func.max(table.c.id))).scalar_one())
