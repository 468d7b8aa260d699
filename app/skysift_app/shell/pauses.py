"""Keeping Python's own pauses shorter than an operator notices."""

import gc
import sys


def shorten_pauses() -> None:
    # A frame lets go of the GIL hundreds of times, and each time waits this long for a busy thread to hand it back.
    sys.setswitchinterval(0.0001)
    modules = 0

    def set_libraries_aside(phase: str, info: dict[str, int]) -> None:
        # A full collection spends up to 0.1 s walking the libraries' objects, which never die. What is frozen with
        # them is given back when a project closes.
        nonlocal modules
        if phase == "stop" and info["generation"] == 2 and (len(sys.modules) != modules or not gc.get_freeze_count()):
            modules = len(sys.modules)
            gc.freeze()

    gc.callbacks.append(set_libraries_aside)
