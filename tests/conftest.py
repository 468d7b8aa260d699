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
