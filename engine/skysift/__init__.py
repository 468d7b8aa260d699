"""Skysift's engine. The Python API is `skysift.api`."""

from skysift.core.environment import keep_libraries_offline

keep_libraries_offline()
