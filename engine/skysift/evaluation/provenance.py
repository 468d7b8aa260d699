"""What may tilt the validation set in a model's favour."""

from dataclasses import dataclass

from skysift.evaluation.scoring import percent
from skysift.evaluation.truth import Truth
from skysift.models.card import Model
from skysift.store.project import Project


@dataclass(frozen=True, slots=True)
class Provenance:
    trained_on_photos: int | None
    """How many of the validation photos it was trained on, or None where its card does not say."""
    trained_on_mosaics: int
    """How many of the orthomosaics that hold validation ground it was trained on some part of."""
    proposed_percent: float | None
    """The share of the labels that began as its suggestions."""
    threshold_chosen_here: bool


def provenance_of(project: Project, model: Model, truth: Truth) -> Provenance:
    known = set(model.card.training_fingerprints)
    seen = [patch for patch in truth.patches if patch.image.fingerprint in known]
    photos = {patch.image.id for patch in seen if patch.is_whole}
    proposed = project.labels.count_by_proposer(truth.objects.ids).get(model.card.id, 0)
    return Provenance(
        len(photos) if known else None,
        len({patch.image.id for patch in seen} - photos),
        percent(proposed, len(truth.objects)),
        project.setting(_key(model)) == project.threshold(model),
    )


def keep_threshold(project: Project, model: Model, threshold: float) -> None:
    """Save a threshold that was read off the validation curve, and remember that it was."""
    project.set_threshold(model, threshold)
    project.set_setting(_key(model), threshold)
    if project.models.owns(model):
        Model(model.folder, Model.load(model.folder).card.model_copy(update={"threshold": threshold})).save_card()


def _key(model: Model) -> str:
    return f"threshold from validation/{model.card.id}"
