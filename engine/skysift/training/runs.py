"""A run's folder: its settings, the exact labels that it uses, its curves, its checkpoint and its result."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel, TypeAdapter, ValidationError

from skysift.core.boxes import Boxes
from skysift.core.errors import InputError
from skysift.core.files import replacing
from skysift.core.window import Window
from skysift.models.architecture import Architecture
from skysift.models.card import Card, Model
from skysift.store.ground import Patch, Split
from skysift.store.images import ImageRecord
from skysift.store.project import Project
from skysift.training.events import Point, Result
from skysift.training.recipe import Settings

RECORD_FILE, GROUND_FILE, CURVES_FILE, RESULT_FILE = "run.json", "ground.json", "curves.json", "result.json"


class Record(BaseModel):
    settings: Settings
    architecture: Architecture
    card: Card
    """Of the model to come, as far as it is known before training."""
    class_ids: list[int]
    """The project's id for each of the card's classes."""
    parent_class_ids: list[int]
    """The same for the parent's classes, negative where there is none."""


class StoredBoxes(BaseModel):
    xyxy: list[list[float]]
    class_ids: list[int]
    occlusion: list[int]

    @classmethod
    def of(cls, boxes: Boxes) -> StoredBoxes:
        return cls(xyxy=boxes.xyxy.tolist(), class_ids=boxes.class_ids.tolist(), occlusion=boxes.occlusion.tolist())

    @property
    def boxes(self) -> Boxes:
        return Boxes.of(self.xyxy, self.class_ids, occlusion=self.occlusion)


class StoredPatch(BaseModel):
    id: int
    image: str
    fingerprint: str
    window: tuple[int, int, int, int]
    split: Split | None
    class_ids: list[int]
    labels: StoredBoxes
    rejections: StoredBoxes

    @classmethod
    def of(cls, patch: Patch) -> StoredPatch:
        return cls(
            id=patch.id,
            image=patch.image.name,
            fingerprint=patch.image.fingerprint,
            window=patch.window.xyxy,
            split=patch.split,
            class_ids=sorted(patch.class_ids),
            labels=StoredBoxes.of(patch.labels),
            rejections=StoredBoxes.of(patch.rejections),
        )

    def on(self, image: ImageRecord) -> Patch:
        window, known = Window(*self.window), frozenset(self.class_ids)
        return Patch(self.id, image, window, self.split, known, self.labels.boxes, self.rejections.boxes)


GROUND, CURVES = TypeAdapter(list[StoredPatch]), TypeAdapter(list[Point])


def ground_as_json(patches: Sequence[Patch]) -> bytes:
    return GROUND.dump_json([StoredPatch.of(patch) for patch in patches])


@dataclass(frozen=True, slots=True)
class Run:
    folder: Path
    record: Record

    def create(self, ground: bytes) -> None:
        with replacing(self.folder) as draft:
            draft.mkdir()
            (draft / RECORD_FILE).write_text(self.record.model_dump_json(indent=2), "utf-8")
            (draft / GROUND_FILE).write_bytes(ground)

    @property
    def name(self) -> str:
        return self.record.card.name

    @property
    def checkpoint_path(self) -> Path:
        return self.folder / "checkpoint.safetensors"

    @property
    def model_folder(self) -> Path:
        return self.folder.parents[1] / "models" / self.record.card.id

    def lock(self) -> FileLock:
        """Held by the process that trains."""
        return FileLock(self.folder / "run.lock", timeout=0)

    @property
    def interrupted(self) -> bool:
        try:
            with self.lock():
                return self.checkpoint_path.exists() and not self.model_folder.exists()
        except Timeout:
            return False

    def ground(self) -> bytes:
        return (self.folder / GROUND_FILE).read_bytes()

    def patches(self, project: Project) -> list[Patch]:
        """The ground as it was when the run began, on the images wherever they are now."""
        images = {image.fingerprint: image for image in project.images.all()}
        stored = GROUND.validate_json(self.ground())
        if lost := [patch.image for patch in stored if patch.fingerprint not in images]:
            raise InputError(f"{self.name} cannot go on, because {lost[0]} has left the project. Train afresh.")
        return [patch.on(images[patch.fingerprint]) for patch in stored]

    def curves(self) -> list[Point]:
        path = self.folder / CURVES_FILE
        return CURVES.validate_json(path.read_bytes()) if path.exists() else []

    def save_curves(self, points: list[Point]) -> None:
        with replacing(self.folder / CURVES_FILE) as draft:
            draft.write_bytes(CURVES.dump_json(points))

    def result(self) -> Result | None:
        path = self.folder / RESULT_FILE
        return Result.model_validate_json(path.read_bytes()) if path.exists() else None

    def save_result(self, result: Result) -> None:
        with replacing(self.folder / RESULT_FILE) as draft:
            draft.write_text(result.model_dump_json(indent=2), "utf-8")

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


def usual_start(project: Project) -> Model:
    """The default model or, where that is a graph alone, its nearest ancestor that can be trained."""
    line = [project.default_model, *project.models.lineage(project.default_model), *project.models.all()]
    return next(model for model in line if model.trainable)


def list_runs(project: Project) -> list[Run]:
    """From oldest to newest."""
    runs = []
    for path in project.runs_folder.glob(f"[!.]*/{RECORD_FILE}"):
        try:
            runs.append(Run(path.parent, Record.model_validate_json(path.read_bytes())))
        except ValidationError:
            continue  # from another version of Skysift; its model, if it made one, is listed all the same
    return sorted(runs, key=lambda run: run.record.card.created_at or "")
