"""What a training run reports, and what it can be told."""

from dataclasses import dataclass
from enum import Enum, auto

from pydantic import BaseModel

from skysift.core.arrays import Pixels
from skysift.core.boxes import Boxes

Figures = dict[str, float | None]
SAME_WITHIN = 0.05


class Command(Enum):
    """For the run's `progress.inbox`."""

    PAUSE = auto()
    CONTINUE = auto()
    STOP_AND_KEEP = auto()


class Point(BaseModel):
    """A moment of a run, with the values of whichever curves were measured then."""

    step: int
    seconds: float
    values: dict[str, float]
    """Each of the criterion's losses by name, "rate" and "chips_per_s"; or "mAP50" and "AP_small"."""


@dataclass(frozen=True, slots=True)
class Chip:
    pixels: Pixels
    labels: Boxes


@dataclass(frozen=True, slots=True)
class Sampled:
    """Some chips as the network saw them, with the project's class ids."""

    chips: list[Chip]


class Result(BaseModel):
    model_id: str
    steps: int = 0
    threshold: float
    validated_share: float | None
    """Of the validation set, which is sampled where time is short. None if there is no such set."""
    figures: Figures
    parent_figures: Figures

    @property
    def gain(self) -> float | None:
        """Points of mAP50 over the parent."""
        new, old = self.figures.get("mAP50"), self.parent_figures.get("mAP50")
        return None if new is None or old is None else new - old

    @property
    def worse(self) -> bool:
        return (self.gain or 0) <= -SAME_WITHIN

    @property
    def verdict(self) -> str:
        score = self.figures.get("mAP50")
        if score is None:
            if self.validated_share is None:
                return "Nothing was validated, because all finished ground is in training."
            return "Nothing was validated: the validation ground that was searched holds no labelled object."
        share = self.validated_share or 0
        ground = f"on {f'{max(share, 0.01):.0%} of ' * (share < 1)}the validation set"
        if self.gain is None:
            return f"It scores {score:.1f} mAP50 {ground}."
        side = "below" if self.worse else "above" if self.gain >= SAME_WITHIN else "level with"
        return f"It scores {score:.1f} mAP50 {ground}, {side} the {score - self.gain:.1f} of the model it started from."
