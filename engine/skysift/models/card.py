"""A model as data: a folder with a card, weights and the graph derived from them."""

import uuid
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from skysift.core.errors import InputError
from skysift.core.files import save_text
from skysift.models.architecture import Architecture, Choice, load_architecture

CARD_FILE, WEIGHTS_FILE, ARCHITECTURE_FILE = "card.json", "weights.safetensors", "architecture.yaml"
GRAPH_VERSION = 1
GRAPH_FILE = f"graph-{GRAPH_VERSION}.onnx"
MODEL_FILES = (CARD_FILE, GRAPH_FILE, WEIGHTS_FILE, ARCHITECTURE_FILE)


class Card(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: int = Field(default=1, le=1)
    id: str = Field(default_factory=lambda: uuid.uuid4().hex, pattern=r"^[\w-]+$")
    """Never changes; labels, suggestions and other cards refer to it."""
    name: str
    architecture: str
    classes: list[str] = Field(min_length=1)
    aliases: dict[str, list[str]] = {}
    """Other names that a project may use, each with the model's classes that it covers."""
    pixel_scale: float = Field(default=1.0, gt=0)
    """The factor by which images were resized for training."""
    ground_m_per_px: float | None = None
    """The ground resolution that the network saw, after resizing."""
    coarsest_m_per_px: dict[str, float] = {}
    """By class, a ground resolution down to which it is still found."""
    max_tile_px: int | None = Field(default=None, ge=32)
    """For a graph that was exported at one size: larger tiles would be shrunk to fit it."""
    threshold: float = Field(default=0.25, ge=0, le=1)
    parameters: int = 0
    gflops: float | None = None
    """At 640 x 640 px."""
    parent: str | None = None
    created_at: str | None = None
    trained_on: str = ""
    training_fingerprints: list[str] = []
    """Of every image that this model or its ancestors were trained on, where known."""
    terms: str = ""


@dataclass(frozen=True, slots=True)
class Model:
    folder: Path
    card: Card

    @classmethod
    def load(cls, folder: Path) -> Model:
        try:
            return cls(folder, Card.model_validate_json((folder / CARD_FILE).read_bytes()))
        except ValidationError as error:
            raise InputError(f"{folder / CARD_FILE} is damaged, or from a newer Skysift: {error}") from error

    @property
    def weights_path(self) -> Path:
        return self.folder / WEIGHTS_FILE

    @property
    def graph_path(self) -> Path:
        return self.folder / GRAPH_FILE

    @property
    def trainable(self) -> bool:
        """False for a model that came as a graph alone. It has no weights file and no architecture."""
        return self.weights_path.is_file()

    @property
    def suppression(self) -> Choice:
        return self.architecture.suppression if self.trainable else Choice(name="nms")

    @property
    def architecture(self) -> Architecture:
        if not self.trainable:
            way_out = "Train its parent." if self.card.parent else "Of Ultralytics' files, only a YOLO11 .pt can be."
            raise InputError(f"{self.card.name} can detect but cannot be trained further. {way_out}")
        own = self.folder / ARCHITECTURE_FILE
        return load_architecture(own if own.exists() else self.card.architecture)

    def save_card(self) -> None:
        save_text(self.folder / CARD_FILE, self.card.model_dump_json(indent=2) + "\n")
