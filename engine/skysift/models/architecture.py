"""An architecture: a YAML file that names a network's blocks, head, losses and suppression."""

from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from skysift.core.errors import InputError
from skysift_resources import ARCHITECTURES


class Choice(BaseModel):
    """A name from one of the engine's tables; the other keys are its options."""

    model_config = ConfigDict(frozen=True, extra="allow")
    name: str

    @property
    def options(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class Architecture(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    purpose: str = ""
    depth: float = 1.0
    width: float = 1.0
    backbone_layers: int
    layers: list[tuple[int | list[int], int, str, list[Any]]]
    """Rows of inputs, repeats, block and arguments, as Ultralytics writes them. The last row is the head."""
    criterion: Choice = Choice(name="task-aligned")
    suppression: Choice = Choice(name="nms")

    def save(self, path: Path) -> None:
        path.write_text(yaml.safe_dump(self.model_dump(mode="json"), sort_keys=False, default_flow_style=None), "utf-8")


def bundled_architectures() -> list[str]:
    return sorted(path.stem for path in ARCHITECTURES.glob("*.yaml"))


def load_architecture(name_or_path: str | Path) -> Architecture:
    path = ARCHITECTURES / f"{name_or_path}.yaml" if name_or_path in bundled_architectures() else Path(name_or_path)
    if not path.is_file():
        raise InputError(f"{name_or_path} is neither a YAML file nor one of {', '.join(bundled_architectures())}")
    try:
        return Architecture.model_validate(yaml.safe_load(path.read_bytes()))
    except (yaml.YAMLError, ValidationError) as error:
        raise InputError(f"{path} does not describe an architecture: {error}") from error
