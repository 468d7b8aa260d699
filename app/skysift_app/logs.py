"""The rotating log."""

import logging
from logging.handlers import RotatingFileHandler
from pathlib import Path

from skysift.core.environment import log_folder

LOG = logging.getLogger("skysift")


def log_path() -> Path:
    return log_folder() / "skysift.log"


def start_logging() -> None:
    log_folder().mkdir(parents=True, exist_ok=True)
    handler = RotatingFileHandler(log_path(), maxBytes=1_000_000, backupCount=3, encoding="utf-8", delay=True)
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    LOG.addHandler(handler)
    LOG.setLevel(logging.INFO)
    LOG.propagate = False
