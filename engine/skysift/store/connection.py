"""Opening project.sqlite, and putting SQLite's failures into the operator's words."""

import os
import sqlite3
from pathlib import Path

from sqlalchemy import Connection, Engine, QueuePool, create_engine, event
from sqlalchemy.engine import ExceptionContext

from skysift.core.errors import DamagedProjectError, ProjectError
from skysift.core.files import replacing
from skysift.store.schema import REVISION, metadata

READ_ONLY = "the project is read-only. To work on it, copy it to a folder that you may change"
CAUSES = {
    sqlite3.SQLITE_FULL: "the disk is full. Free some space and try again; earlier work is safe",
    sqlite3.SQLITE_READONLY: READ_ONLY,
    sqlite3.SQLITE_IOERR: "the disk could not be read or written. It may be full or unplugged; earlier work is safe",
    sqlite3.SQLITE_CANTOPEN: "the file cannot be opened",
}
# Left to guess, SQLite finds one image's suggestions by reading those of the whole project through the second index.
INDEX_STATISTICS = [
    ("ix_suggestions_image_id_model_id_x1_y1_x2_y2", "1000000 100 50 1 1 1 1"),
    ("ix_suggestions_model_id_decided_model_class_score_image_id", "1000000 500000 250000 50000 10 1"),
]


def explained(path: Path, error: BaseException) -> ProjectError | None:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return DamagedProjectError(path.parent)
    return ProjectError(f"{path.parent}: {CAUSES[code]}.") if code in CAUSES else None


def connect(path: Path, *, read_only: bool = False) -> sqlite3.Connection:
    # SQLite cannot read through a write-ahead log without making a file beside it.
    frozen = not os.access(path.parent, os.W_OK) and not path.with_name(f"{path.name}-wal").exists()
    uri = path.as_uri() + ("?immutable=1" if frozen else "")
    driver = sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)
    driver.executescript(f"PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; PRAGMA query_only = {read_only}")
    return driver


def open_engine(path: Path, *, read_only: bool = False) -> Engine:
    engine = create_engine(
        "sqlite://", creator=lambda: connect(path, read_only=read_only), poolclass=QueuePool, max_overflow=-1
    )

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # The driver would begin only at the first write, leaving reads and table changes outside the transaction.
        connection.exec_driver_sql("BEGIN")

    @event.listens_for(engine, "handle_error")
    def explain(context: ExceptionContext) -> ProjectError | None:
        return explained(path, context.original_exception)

    return engine


def create_database(path: Path) -> None:
    """The file appears whole or not at all, so an empty one always means damage."""
    with replacing(path) as draft:
        engine = open_engine(draft)
        with engine.begin() as connection:
            metadata.create_all(connection)
            connection.exec_driver_sql("ANALYZE sqlite_master")
            connection.exec_driver_sql("INSERT INTO sqlite_stat1 VALUES ('suggestions', ?, ?)", INDEX_STATISTICS)
            connection.exec_driver_sql("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)")
            connection.exec_driver_sql("INSERT INTO alembic_version VALUES (?)", (REVISION,))
        engine.raw_connection().execute("PRAGMA journal_mode = WAL").connection.close()


def revision_of(path: Path) -> str:
    engine = open_engine(path, read_only=True)
    try:
        with engine.connect() as connection:
            if not connection.exec_driver_sql("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'").first():
                raise DamagedProjectError(path.parent)
            return str(connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar())
    finally:
        engine.dispose()
