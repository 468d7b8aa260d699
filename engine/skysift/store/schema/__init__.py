"""The tables of project.sqlite."""

from skysift.store.schema import assist, imagery, labelling, remarks, survey
from skysift.store.schema.base import metadata

REVISION = "0001"
"""The Alembic revision that these tables stand at."""

__all__ = ["REVISION", "assist", "imagery", "labelling", "metadata", "remarks", "survey"]
