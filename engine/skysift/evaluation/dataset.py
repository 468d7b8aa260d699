"""What the project's labels are like, and what that means for the choice of network."""

from dataclasses import dataclass

import numpy as np

from skysift.core.arrays import Floats
from skysift.core.boxes import Boxes, Occlusion
from skysift.evaluation.truth import Truth
from skysift.store.ground import Split
from skysift.store.project import Project

P2_ADVICE = (
    (10, "Objects this small need the fine P2 level: use yolo11n-saa-p2."),
    (20, "The fine P2 level is likely to pay at this size: use yolo11n-saa-p2."),
    (30, "At this size SAA alone may do, without the cost of the fine P2 level: try yolo11n-c2psa-saa."),
    (50, "The fine P2 level adds little at this size: try yolo11n-c2psa-saa or yolo11n."),
    (np.inf, "Objects this large gain nothing from the fine P2 level: yolo11n is faster."),
)
"""By the median side in pixels that each applies under."""


@dataclass(frozen=True, slots=True, eq=False)
class DatasetFacts:
    objects: Boxes
    """Every label in the project, finished ground or not."""
    by_class: dict[str, tuple[int, int]]
    """All labels, and those in the validation set."""

    @property
    def sides_px(self) -> Floats:
        return np.sqrt(self.objects.areas_px)

    @property
    def occlusion(self) -> dict[Occlusion, int]:
        return {level: int((self.objects.occlusion == level).sum()) for level in Occlusion}

    @property
    def advice(self) -> str:
        median_px, tiny = float(np.median(self.sides_px)), float((self.sides_px < P2_ADVICE[0][0]).mean())
        advice = next(words for under_px, words in P2_ADVICE if median_px < under_px)
        return f"A typical object is {median_px:.0f} px across, and {tiny:.0%} are under 10 px. {advice}"


def describe_dataset(project: Project) -> DatasetFacts:
    objects = Boxes.join(project.labels.by_image().values()).objects
    validation = Truth(project.ground.patches(Split.VALIDATION)).objects
    by_class = {
        known.name: (int((objects.class_ids == known.id).sum()), int((validation.class_ids == known.id).sum()))
        for known in project.classes.all()
    }
    return DatasetFacts(objects, by_class)
