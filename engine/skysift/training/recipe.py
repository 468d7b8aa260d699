"""How a run trains, and what the operator asks of it."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt

Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
FROM_NOTHING = "none"
"""In place of a model to start from."""
HASTY_AND_KNOWN = {"favour_rare": 0.43, "on_objects": 0.88, "class_rate_gain": 0.5, "vector_rate_gain": 0.73}
"""Factors that help a short run on classes that the parent knows, and harm one on new classes."""


class Recipe(BaseModel):
    """Most phases are shares of the schedule, so that one recipe fits any length of run."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    scale: Positive | None = None
    chip_px: int | None = Field(default=None, ge=64, le=2048, multiple_of=32)
    batch: PositiveInt | None = None
    """These three are chosen from the objects' sizes, the device and the time, unless given."""
    batch_share: Positive = 1.0
    """Of the batch that suits the device, where none is given."""
    accumulate: PositiveInt = 1
    epochs: PositiveInt | None = None
    """Ends the run after this many passes over the ground's area, if the time has not."""
    compiled: bool | None = None
    """On a GPU. Unless given, only where the run is long enough to repay it."""

    optimiser: Literal["muon", "adamw", "sgd"] = "muon"
    rate: Positive = 7e-4
    vector_rate_gain: Positive = 1.5
    """For biases, norms and the other small tensors that Muon leaves to AdamW."""
    class_rate_gain: Positive = 5.0
    momentum: float = Field(default=0.9, gt=0, lt=1)
    weight_decay: Share = 0.0
    decay: Literal["linear", "cosine"] = "linear"
    warm_up: Share = 0.03
    averaging: Share = 0.08
    """The weights kept are an average over about this share of the steps so far. 0 keeps the last."""
    frozen_share: Share = 0.0
    frozen_steps: NonNegativeInt = 80
    """An inherited backbone stays frozen until both have passed."""
    fixed_statistics_from_step: NonNegativeInt | None = 40
    """Inherited BatchNorms adapt to the imagery until then, and are folded away after."""
    class_weighting: Share = 0.0
    """A class's loss is weighted by its rarity to this power."""
    gate_penalty: float = Field(default=0.0, ge=0)
    """The gain on the variance of SAA's spatial gates."""
    boldness: Share = 1.0
    """How far classes that the parent lacks, and too little time, may change the recipe. See `adapted`."""

    on_objects: Share = 0.85
    on_rejections: Share = 0.07
    favour_rare: Share = 0.35
    """An object is picked, for a chip or to be pasted, in proportion to its class's rarity to this power."""
    favour_sparse: Share = 0.7
    """And to this power of one over the objects in its image, since a chip cut in a crowd shows many at once."""
    mosaic: Share = 0.8
    closing: Share = 0.1
    """The end of the schedule, which has no mosaic, MixUp or pasting."""
    mixup: Share = 0.0
    pastes: float = Field(default=0.5, ge=0, le=8)
    """Objects pasted over others, for each chip."""
    zoom: float = Field(default=1.35, ge=1, le=4)
    rotation_deg: float = Field(default=0.0, ge=0, le=45)
    turn_unknown_views: Share = 0.25
    """Views from straight above are always turned and flipped; those whose angle is not recorded, this often."""
    hue: Share = 0.015
    saturation: Share = 0.4
    brightness: Share = 0.25

    def adapted(self, new_share: float, haste: float) -> Recipe:
        """The defaults guard what a parent knows, and count on some hundreds of steps at least.

        The more boxes are of new classes, the less there is to guard. In haste, the steps are smaller and bolder.
        """
        new, haste = self.boldness * new_share, self.boldness * haste
        faster, fixed_from = 1 + new + haste, self.fixed_statistics_from_step
        changes = {
            "rate": self.rate * faster,
            # With statistics fixed, nothing evens out what a higher rate would do to the norms' own gains.
            "vector_rate_gain": self.vector_rate_gain / faster,
            "frozen_steps": round(self.frozen_steps * (1 - new)),
            "frozen_share": max(self.frozen_share, haste * (1 - new)),
            "fixed_statistics_from_step": fixed_from and round(fixed_from / (1 + 3 * haste)),
            "batch_share": self.batch_share / (1 + haste),
            "turn_unknown_views": min(self.turn_unknown_views * (1 + 2 * new), 1),
        }
        for key, factor in HASTY_AND_KNOWN.items():
            changes[key] = (changes.get(key) or getattr(self, key)) * factor ** (haste * (1 - new))
        return self.model_copy(update=changes)


PRESETS = {
    "standard": Recipe(),
    "article": Recipe(
        chip_px=640,
        epochs=300,
        optimiser="sgd",
        rate=0.01,
        vector_rate_gain=1,
        class_rate_gain=1,
        momentum=0.937,
        weight_decay=0.001,
        decay="cosine",
        warm_up=3 / 300,
        frozen_share=10 / 300,
        frozen_steps=0,
        boldness=0,
        fixed_statistics_from_step=None,
        mosaic=1,
        closing=10 / 300,
        pastes=2,
        zoom=1.5,
        rotation_deg=10,
        hue=0.02,
        saturation=0.8,
        brightness=0.4,
    ),
}


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    minutes: Positive = 10
    """For everything: starting, training, validation and export."""
    steps: PositiveInt | None = None
    """In place of the time. With the same seed, a run on the CPU then repeats exactly."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    name: str | None = None
    architecture: str | None = None
    """A bundled name or a YAML file; else that of the model started from."""
    start: str | None = None
    """A model's id, name or path, or FROM_NOTHING; else the architecture's own, or the project's default."""
    box_loss: str | None = None
    suppression: str | None = None
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    processes: PositiveInt | None = None
    """One for each GPU, unless given."""
    recipe: Recipe = Recipe()
