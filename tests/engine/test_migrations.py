import shutil

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from skysift.core.boxes import Boxes
from skysift.store import backups, upgrade
from skysift.store.connection import connect, open_engine, revision_of
from skysift.store.schema import REVISION, metadata
from support import add_noise_photos

LATER = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "later", "{head}"

def upgrade():
    with op.batch_alter_table("images", recreate="always") as table:
        table.add_column(sa.Column("extra", sa.Text))
    {ending}
"""


def test_migrations_lead_to_the_tables_that_a_new_project_has(tmp_path):
    upgrade.upgrade(tmp_path / "project.sqlite")
    with open_engine(tmp_path / "project.sqlite").connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
    assert ScriptDirectory(upgrade.SCRIPTS).get_current_head() == REVISION


@pytest.fixture
def migrate(project, tmp_path):
    project.labels.add(add_noise_photos(project)[0], Boxes.of((1, 2, 3, 4), project.classes.add("car")))
    project.close()

    def run(ending):
        scripts = shutil.copytree(upgrade.SCRIPTS, tmp_path / "scripts")
        (scripts / "versions/later.py").write_text(LATER.format(head=REVISION, ending=ending))
        upgrade.upgrade(project.database.path, scripts)

    return run


def test_upgrade_backs_up_first_and_keeps_rows_that_refer_to_a_rebuilt_table(project, migrate):
    migrate("pass")
    [backup] = backups.backups_of(project.database.path, "before-upgrade")
    assert (revision_of(backup), revision_of(project.database.path)) == (REVISION, "later")
    assert connect(project.database.path).execute("SELECT x1, y2 FROM labels").fetchall() == [(1, 4)]


def test_upgrade_that_fails_changes_nothing(project, migrate):
    before = list(connect(project.database.path).iterdump())
    with pytest.raises(ZeroDivisionError):
        migrate("1 / 0")
    assert list(connect(project.database.path).iterdump()) == before
