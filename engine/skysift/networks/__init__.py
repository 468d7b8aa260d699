"""Torch networks: blocks, building from YAML, export."""

import os

from skysift.core.environment import config_folder, usable_cores

# Ultralytics, on import, limits OpenMP to one thread unless a number is set, and shuns a missing settings folder.
os.environ.setdefault("OMP_NUM_THREADS", str(usable_cores()))
config_folder().mkdir(parents=True, exist_ok=True)
