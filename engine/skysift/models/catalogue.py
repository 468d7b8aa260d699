"""The models at hand: the bundled ones and a project's own."""

from pathlib import Path

from skysift.core.errors import InputError
from skysift.models.card import CARD_FILE, Model
from skysift_resources import MODELS

DEFAULT_MODEL = "yolo11n-saa-p2"


class Catalogue:
    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder

    def all(self) -> list[Model]:
        """Bundled models first, then the project's from oldest to newest."""
        bundled = sorted(_models_in(MODELS), key=lambda model: model.card.id != DEFAULT_MODEL)
        own = _models_in(self.folder) if self.folder else []
        return bundled + sorted(own, key=lambda model: model.card.created_at or "")

    def find(self, reference: str | Path) -> Model:
        """A model by id, name or path."""
        models = self.all()
        for model in models:
            if str(reference).casefold() in (model.card.id.casefold(), model.card.name.casefold()):
                return model
        if Path(reference, CARD_FILE).is_file():
            return Model.load(Path(reference))
        raise InputError(f"There is no model '{reference}'. There are: {', '.join(m.card.name for m in models)}")


def _models_in(folder: Path) -> list[Model]:
    # A hidden folder is a model that is still being written.
    return [Model.load(card.parent) for card in sorted(folder.glob(f"[!.]*/{CARD_FILE}"))]
