"""Skysift's engine and Python API."""

from skysift.core.environment import keep_libraries_offline

keep_libraries_offline()
