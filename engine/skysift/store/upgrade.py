"""Bringing an older project up to today's tables."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory

from skysift.core.errors import ProjectError
from skysift.store import history
from skysift.store.backups import back_up
from skysift.store.connection import open_engine

SCRIPTS = Path(__file__).parent / "migrations"


def check_known(path: Path, revision: str, scripts: Path = SCRIPTS) -> None:
    if revision not in {script.revision for script in ScriptDirectory(scripts).walk_revisions()}:
        raise ProjectError(f"{path.parent} was made by a newer Skysift. Update Skysift to open it.")


def upgrade(path: Path, scripts: Path = SCRIPTS) -> None:
    """Back up, then migrate in one transaction."""
    back_up(path, "before-upgrade")
    config, engine = Config(), open_engine(path)
    config.set_main_option("script_location", str(scripts).replace("%", "%%"))
    try:
        with engine.connect() as connection:
            # SQLite alters a table by copying and dropping it, and the drop must not cascade.
            connection.connection.execute("PRAGMA foreign_keys = OFF")
            with connection.begin():
                history.drop(connection)
                config.attributes["connection"] = connection
                command.upgrade(config, "head")
    finally:
        engine.dispose()
