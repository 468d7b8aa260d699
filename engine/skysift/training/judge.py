"""Scoring a run against its parent, and making its model, within a small share of its time."""

import math
import time

import numpy as np

from skysift.core.progress import Progress
from skysift.models.catalogue import Catalogue
from skysift.networks.builder import Network
from skysift.networks.weights import load_network, save_model
from skysift.store.ground import Split
from skysift.training.events import Figures, Result
from skysift.training.hardware import Hardware
from skysift.training.launch import Job
from skysift.training.sizing import Sizing
from skysift.training.validation import Sample

SCORING_SHARE, UNSCORED_S, MOST_SCORING_S = 0.04, 15, 120
EXPORT_S, SPARE_SHARE, MOST_SPARE_S = 2.5, 0.02, 15
CURVES = ("mAP50", "AP_small")


class Judge:
    """The parent is scored first. How far it gets in its share of the time fixes the ground for the new model too."""

    def __init__(self, job: Job, network: Network, sizing: Sizing, hardware: Hardware, progress: Progress) -> None:
        self._job, self._network, record = job, network, job.run.record
        budget_s = math.inf if record.settings.steps else record.settings.minutes * 60
        self._allowed_s = min(SCORING_SHARE * (budget_s - UNSCORED_S), MOST_SCORING_S)
        self._card = record.card.model_copy(
            update={"pixel_scale": sizing.scale, "ground_m_per_px": sizing.ground_m_per_px}
        )
        self._validation = Sample(job.ground(Split.VALIDATION), sizing.scale, hardware, progress)
        self._training = Sample(job.ground(Split.TRAIN), sizing.scale, hardware, progress)

        began_s = time.monotonic()
        first = (job.parent.card, load_network(job.parent)) if job.parent else (self._card, network)
        wanted = np.array(record.parent_class_ids) >= 0 if job.parent else None
        self._parent_found = self._validation.search(*first, self._allowed_s, wanted=wanted)
        took_s = time.monotonic() - began_s
        self._live_count = math.ceil(len(self._parent_found) / 3)
        self.live_cost_s = took_s / 3
        self.reserve_s = (
            1.2 * took_s + max(self._allowed_s, 0) / 2 + EXPORT_S + min(SPARE_SHARE * budget_s, MOST_SPARE_S)
        )
        """What `conclude` will take."""

    def parent_values(self) -> dict[str, float]:
        found = self._parent_found[: self._live_count] if self._job.parent else []
        return _curve_values(self._validation.figures(found, self._job.run.record.parent_class_ids))

    def live_values(self) -> dict[str, float]:
        """For the curves alone: no checkpoint is chosen by them."""
        began_s = time.monotonic()
        found = self._validation.search(self._card, self._network, math.inf, self._live_count)
        values = _curve_values(self._validation.figures(found, self._job.run.record.class_ids))
        self.live_cost_s = time.monotonic() - began_s
        return values

    def conclude(self) -> tuple[Result, dict[str, float]]:
        """The result, with its steps left to fill in, and the curves' last values."""
        record, validation = self._job.run.record, self._validation
        found = validation.search(self._card, self._network, 2 * self._allowed_s, len(self._parent_found))
        # On training ground, so that the validation set judges a threshold that it did not choose.
        trial = self._training.search(self._card, self._network, self._allowed_s / 2)
        parent_found = self._parent_found[: len(found)] if self._job.parent else []
        result = Result(
            model_id=record.card.id,
            threshold=self._training.threshold(trial, record.class_ids) or record.card.threshold,
            validated_share=validation.share(len(found)),
            figures=validation.figures(found, record.class_ids),
            parent_figures=validation.figures(parent_found, record.parent_class_ids),
        )
        return result, _curve_values(validation.figures(found[: self._live_count], record.class_ids))

    def publish(self, threshold: float) -> None:
        folder = self._job.run.model_folder
        name = Catalogue(folder.parent).unique_name(self._card.name)
        save_model(self._network, self._card.model_copy(update={"name": name, "threshold": threshold}), folder)


def _curve_values(figures: Figures) -> dict[str, float]:
    return {name: value for name in CURVES if (value := figures.get(name)) is not None}
