import os
import tempfile

# Before anything imports skysift: tests, and the processes they start, never touch the user's own folders.
HOME = tempfile.TemporaryDirectory(prefix="skysift-tests-", ignore_cleanup_errors=True)
os.environ["SKYSIFT_HOME"] = HOME.name
os.environ.setdefault("QT_QPA_PLATFORM", "xcb" if os.environ.get("DISPLAY") else "offscreen")

import pytest  # noqa: E402
from hypothesis import settings  # noqa: E402

from skysift.models.catalogue import DEFAULT_MODEL, Catalogue  # noqa: E402
from skysift.store.project import Project  # noqa: E402

settings.register_profile("seeded", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def project(tmp_path):
    with Project(tmp_path / "test.skysift", create=True) as opened:
        yield opened


@pytest.fixture(scope="session")
def model():
    return Catalogue().find(DEFAULT_MODEL)


@pytest.fixture(scope="session")
def qapp():
    from skysift_app.shell.actions import PAGES
    from skysift_app.shell.application import create_application
    from skysift_app.shell.loading import load

    for page in PAGES:  # as the window does soon after a project opens
        load(page.factory)
    return create_application()


@pytest.fixture
def window(qtbot):
    """The real main window, shown and active, with no project open."""
    from skysift_app.shell.main_window import MainWindow

    made = MainWindow()
    made.resize(1366, 740)
    with qtbot.waitActive(made):
        made.show()
        made.activateWindow()
    yield made
    if made.workspace:
        made.workspace.pages.clear()  # so that no page can ask whether to close
    made.close()
    made.deleteLater()
