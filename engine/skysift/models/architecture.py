"""An architecture: a YAML file that names a network's blocks, head, losses and suppression."""

from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from skysift.core.errors import InputError
from skysift_resources import ARCHITECTURES

Layer = tuple[int | list[int], Annotated[int, Field(ge=1, le=64)], str, list[Any]]
"""Inputs, repeats, block and arguments, as Ultralytics writes them."""
Addition = tuple[str, list[Any]]
"""A block and its arguments."""

BOX_LOSSES = {"ciou": "CIoU", "focal-eiou": "Focal-EIoU"}
SUPPRESSIONS = {"nms": "NMS", "soft-nms": "Soft-NMS"}
"""What can be chosen for any architecture, with the titles to show."""


class Choice(BaseModel):
    """A name from one of the engine's tables; the other keys are its options."""

    model_config = ConfigDict(frozen=True, extra="allow")
    name: str

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: object) -> object:
        return {"name": value} if isinstance(value, str) else value

    @property
    def options(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class Architecture(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    purpose: str = ""
    cost: str = ""
    parameters_m: float | None = None
    gflops: float | None = None
    """At 640 x 640 px. Both figures are for ten classes, and only for showing."""
    expert: bool = False
    starts_from: str | None = None
    """The bundled model whose weights fit it. With none, it trains from scratch."""
    depth: float = Field(default=1.0, gt=0, le=4)
    width: float = Field(default=1.0, gt=0, le=4)
    backbone_layers: int = Field(ge=0)
    layers: list[Layer] = Field(min_length=2)
    """The last is the head."""
    after: dict[int, list[Addition]] = {}
    """Blocks that follow a layer. They take no number, so the layers keep the names that a parent's weights have."""
    before_head: list[Addition] = []
    """Blocks that work on all of the head's levels together."""
    criterion: Choice = Choice(name="task-aligned")
    box_loss: Choice = Choice(name="ciou")
    suppression: Choice = Choice(name="nms")

    def choosing(self, box_loss: str | None = None, suppression: str | None = None) -> Architecture:
        """The same network with another box loss or suppression. None keeps its own."""
        chosen = {}
        for field, name, names in (("box_loss", box_loss, BOX_LOSSES), ("suppression", suppression, SUPPRESSIONS)):
            if name is not None and name != getattr(self, field).name:
                if name not in names:
                    raise InputError(f"There is no {field.replace('_', ' ')} '{name}'. There are: {', '.join(names)}")
                chosen[field] = Choice(name=name)
        return self.model_copy(update=chosen)

    def save(self, path: Path) -> None:
        path.write_text(yaml.safe_dump(self.model_dump(mode="json"), sort_keys=False, default_flow_style=None), "utf-8")


class _File(BaseModel):
    """An architecture as it is written, which may be a bundled one and how it differs from that."""

    model_config = ConfigDict(extra="allow")
    base: str | None = None
    replace: dict[int, Layer] = {}


def bundled_architectures() -> list[str]:
    return sorted(path.stem for path in ARCHITECTURES.glob("*.yaml"))


def load_architecture(name_or_path: str | Path) -> Architecture:
    path = ARCHITECTURES / f"{name_or_path}.yaml" if name_or_path in bundled_architectures() else Path(name_or_path)
    if not path.is_file():
        raise InputError(f"{name_or_path} is neither a YAML file nor one of {', '.join(bundled_architectures())}")
    try:
        written = _File.model_validate(yaml.safe_load(path.read_bytes()))
        own = written.model_extra or {}
        architecture = Architecture.model_validate(_inherited(path, written.base, own) | {"name": path.stem} | own)
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not plain YAML: {error}") from error
    except ValidationError as error:
        raise InputError(f"{path} does not describe an architecture ({faults_in(error)})") from error
    count = len(architecture.layers)
    if strays := (written.replace.keys() - range(count)) | (architecture.after.keys() - range(count - 1)):
        raise InputError(f"{path} changes layer {min(strays)}, but its layers run from 0 to the head at {count - 1}")
    layers = [written.replace.get(index, layer) for index, layer in enumerate(architecture.layers)]
    return architecture.model_copy(update={"layers": layers})


def faults_in(error: ValidationError) -> str:
    return "; ".join(
        f"{'.'.join(map(str, fault['loc'])) or 'the file'}: {fault['msg']}" for fault in error.errors()[:3]
    )


def _inherited(path: Path, base: str | None, own: dict[str, Any]) -> dict[str, Any]:
    if base is None:
        return {}
    if base not in bundled_architectures():
        raise InputError(f"{path}: the base '{base}' is not one of {', '.join(bundled_architectures())}")
    fields = load_architecture(base).model_dump(exclude={"purpose", "cost", "parameters_m", "gflops"})
    if own.get("width", fields["width"]) != fields["width"]:
        fields["starts_from"] = None  # its weights would fit no layer
    return fields
