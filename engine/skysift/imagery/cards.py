"""Telling a memory card from a disk."""

import os
from pathlib import Path

import psutil


def card_roots() -> list[Path]:
    """Volumes that the system calls removable, or that a camera has laid out with a DCIM folder."""
    volumes = {Path(volume.mountpoint): volume.opts for volume in psutil.disk_partitions(all=True)}
    return [root for root, options in volumes.items() if "removable" in options or os.path.isdir(root / "DCIM")]  # noqa: PTH112 - Path.is_dir raises on a forbidden volume


def is_on_card(path: Path) -> bool:
    return any(path.is_relative_to(root) for root in card_roots())
