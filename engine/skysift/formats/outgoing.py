"""What a format's writer is given."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from skysift.core.boxes import IGNORE, Boxes
from skysift.core.window import Window
from skysift.formats.incoming import Corners
from skysift.formats.naming import CLASS_LIST, IGNORE_NAME
from skysift.formats.tally import Tally
from skysift.formats.text import write_text
from skysift.imagery.camera import Camera


@dataclass(frozen=True, slots=True)
class Picture:
    """An image as a label file describes it. Class ids are places in the list of classes, or IGNORE."""

    name: str
    bounds: Window
    boxes: Boxes
    camera: Camera = field(default_factory=Camera)

    @property
    def stem(self) -> str:
        return Path(self.name).stem


@dataclass(frozen=True, slots=True)
class Writing:
    folder: Path
    classes: list[str]
    parts: dict[str, list[Picture]]
    """By the name of the part: `train`, `val`, `unsplit`, `unfinished` and so on."""
    notes: Tally

    def each_picture(self) -> Iterator[tuple[str, Picture]]:
        return ((part, picture) for part, pictures in self.parts.items() for picture in pictures)

    def rows(self, boxes: Boxes) -> Iterator[tuple[str, Corners, int, float | None]]:
        """Each box's class name, corners and occlusion, and its score if it is a suggestion."""
        columns = boxes.class_ids.tolist(), boxes.xyxy.tolist(), boxes.occlusion.tolist(), boxes.scores.tolist()
        for place, corners, occlusion, score in zip(*columns, strict=True):
            name = IGNORE_NAME if place == IGNORE else self.classes[place]
            yield name, corners, occlusion, round(score, 5) if score < 1 else None

    def write_class_list(self, name: str = CLASS_LIST) -> None:
        write_text(self.folder / name, "".join(f"{known}\n" for known in self.classes))
