"""Skysift's engine. The Python API is `skysift.api`."""

import logging

from skysift.core.environment import keep_libraries_offline

keep_libraries_offline()
# A CUDA build of torch warns on import if Triton is missing, though no network here uses it.
logging.getLogger("torch.utils.flop_counter").setLevel(logging.ERROR)
