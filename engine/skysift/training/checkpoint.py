"""The last good state of a run: in memory for rolling back, and on disk for resuming."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor

from skysift.core.errors import InputError
from skysift.core.files import replacing


@dataclass(frozen=True, slots=True)
class Checkpoint:
    tensors: dict[str, Tensor]
    step: int
    seconds: float
    """Of the run's time that have been spent."""
    position: float

    @classmethod
    def of(cls, state: Mapping[str, Tensor], step: int, seconds: float, position: float) -> Checkpoint:
        copies = {name: torch.empty(value.shape, dtype=value.dtype).copy_(value) for name, value in state.items()}
        return cls(copies, step, seconds, position)

    @classmethod
    def load(cls, path: Path) -> Checkpoint:
        try:
            with safe_open(path, "pt") as file:
                notes = file.metadata()
            return cls.of(load_file(path), int(notes["step"]), float(notes["seconds"]), float(notes["position"]))
        except SafetensorError as error:
            raise InputError(f"{path} is damaged. Delete it to train afresh.") from error

    @property
    def finite(self) -> bool:
        return all(value.sum().isfinite() for value in self.tensors.values())

    def save(self, path: Path) -> None:
        """Does no arithmetic: on another thread that would start a second OpenMP team, which halves a step's speed."""
        notes = {"step": str(self.step), "seconds": str(self.seconds), "position": str(self.position)}
        with replacing(path) as draft:
            # Written by Python, so that a full disk is reported as one.
            draft.write_bytes(save(self.tensors, notes))
