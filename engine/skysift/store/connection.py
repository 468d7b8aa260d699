"""Opening project.sqlite, and putting SQLite's failures into the operator's words."""

import sqlite3
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event
from sqlalchemy.engine import ExceptionContext

from skysift.core.errors import ProjectError
from skysift.store.schema import REVISION, metadata

CAUSES = {
    sqlite3.SQLITE_FULL: "the disk is full. Free some space and try again; earlier work is safe",
    sqlite3.SQLITE_READONLY: "the project is read-only",
    sqlite3.SQLITE_IOERR: "the disk could not be read or written",
    sqlite3.SQLITE_CANTOPEN: "the file cannot be opened",
    sqlite3.SQLITE_CORRUPT: "the database is damaged",
    sqlite3.SQLITE_NOTADB: "the database is damaged",
}


def open_engine(path: Path, *, read_only: bool) -> Engine:
    engine = create_engine(URL.create("sqlite", database=str(path)), max_overflow=-1)

    @event.listens_for(engine, "connect")
    def configure(driver: sqlite3.Connection, _: Any) -> None:
        driver.isolation_level = None
        driver.execute("PRAGMA foreign_keys = ON")
        driver.execute("PRAGMA synchronous = FULL")
        driver.execute("PRAGMA query_only = ON" if read_only else "PRAGMA journal_mode = WAL")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # The driver would begin only at the first write, leaving reads and table changes outside the transaction.
        connection.exec_driver_sql("BEGIN")

    @event.listens_for(engine, "handle_error")
    def explain(context: ExceptionContext) -> ProjectError | None:
        cause = CAUSES.get(getattr(context.original_exception, "sqlite_errorcode", 0) & 0xFF)
        return ProjectError(f"{path}: {cause}.") if cause else None

    _prepare(engine, path)
    return engine


def _prepare(engine: Engine, path: Path) -> None:
    with engine.begin() as connection:
        if not connection.exec_driver_sql("SELECT 1 FROM sqlite_master").first():
            metadata.create_all(connection)
            connection.exec_driver_sql("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)")
            connection.exec_driver_sql("INSERT INTO alembic_version VALUES (?)", (REVISION,))
        if connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar() != REVISION:
            raise ProjectError(f"{path} was made by a newer Skysift. Update Skysift to open it.")
