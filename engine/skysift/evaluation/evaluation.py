"""One model, judged on some finished ground."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from skysift.core.arrays import Floats, Ints, Mask
from skysift.evaluation import scoring
from skysift.evaluation.matching import MIN_SCORE, Matches, match_ranked, match_shown
from skysift.evaluation.predictions import Prediction
from skysift.evaluation.scoring import Figures
from skysift.evaluation.truth import Truth
from skysift.models.card import Model

AT_THRESHOLD = "_at_threshold"


@dataclass(frozen=True, slots=True, eq=False)
class Evaluation:
    model: Model
    threshold: float
    class_ids: frozenset[int]
    """The project's classes that the model knows."""
    ranked: Matches
    """With runner-up classes: for the figures that need no threshold."""
    shown: Matches
    """One box an object, as the operator sees them: for the figures at the threshold."""
    seconds_per_megapixel: float
    tables: dict[int, Floats] = field(repr=False)

    @classmethod
    def of(
        cls, model: Model, threshold: float, class_map: Ints, truth: Truth, predictions: Sequence[Prediction]
    ) -> Evaluation:
        found = [prediction.found for prediction in predictions]
        ranked = match_ranked(truth, [each.boxes(MIN_SCORE, runners_up=True, class_map=class_map) for each in found])
        shown = match_shown(truth, [each.boxes(MIN_SCORE, class_map=class_map) for each in found])
        class_ids = truth.class_ids.intersection(class_map.tolist())
        speed = float(np.median([prediction.seconds_per_megapixel for prediction in predictions]))
        tables = {class_id: scoring.class_table(ranked, class_id) for class_id in class_ids}
        return cls(model, threshold, class_ids, ranked, shown, speed, tables)

    @property
    def found(self) -> Mask:
        """The objects that it finds at its threshold."""
        return self.shown.found_at >= self.threshold

    @property
    def false_alarms(self) -> Mask:
        """Among `shown.found`, at its threshold."""
        return self.shown.false_alarms[0, 0] & (self.shown.found.scores >= self.threshold)

    def figures(self, class_ids: Collection[int] | None = None) -> Figures:
        """Over the classes that the model knows, or some of them."""
        class_ids = self.class_ids if class_ids is None else class_ids
        truth = self.ranked.truth
        at_threshold = scoring.recalls(self.found, truth.hard_objects, truth.of_classes(class_ids))
        return (
            scoring.averages([self.tables[class_id] for class_id in class_ids])
            | scoring.occlusion_recalls(self.ranked, class_ids)
            | scoring.working_point(self.shown, class_ids, self.threshold)
            | {name + AT_THRESHOLD: value for name, value in at_threshold.items()}
        )

    def class_figures(self, class_id: int) -> Figures:
        return scoring.averages([self.tables[class_id]]) | scoring.working_point(self.shown, [class_id], self.threshold)
