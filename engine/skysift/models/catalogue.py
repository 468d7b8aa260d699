"""The models at hand: the bundled ones and a project's own."""

import itertools
import shutil
import uuid
from datetime import UTC, datetime
from pathlib import Path

from skysift.core.errors import InputError
from skysift.core.files import replacing
from skysift.models.card import ARCHITECTURE_FILE, CARD_FILE, MODEL_FILES, WEIGHTS_FILE, Model
from skysift_resources import MODELS

DEFAULT_MODEL = "yolo11n-saa-p2"


class Catalogue:
    def __init__(self, folder: Path | str | None = None) -> None:
        self.folder = Path(folder) if folder else None

    def all(self) -> list[Model]:
        """Bundled models first, then the project's from oldest to newest."""
        bundled = sorted(_models_in(MODELS), key=lambda model: model.card.id != DEFAULT_MODEL)
        own = _models_in(self.folder) if self.folder else []
        return bundled + sorted(own, key=lambda model: model.card.created_at or "")

    def find(self, reference: str | Path) -> Model:
        """A model by id, name or path. Reading a file for the first time runs its network: see `read_model`."""
        models = self.all()
        for model in models:
            if str(reference).casefold() in (model.card.id.casefold(), model.card.name.casefold()):
                return model
        if Path(reference, CARD_FILE).is_file():
            return Model.load(Path(reference))
        if Path(reference).is_file():
            from skysift.models.intake import read_model

            return read_model(Path(reference))
        raise InputError(f"There is no model '{reference}'. There are: {', '.join(m.card.name for m in models)}")

    def owns(self, model: Model) -> bool:
        return model.folder.parent == self.folder

    def lineage(self, model: Model) -> list[Model]:
        """Its parent, that one's parent, and so on, as far as they are here."""
        others = {other.card.id: other for other in self.all() if other.card.id != model.card.id}
        line = [model]
        while parent := others.pop(line[-1].card.parent or "", None):
            line.append(parent)
        return line[1:]

    def origin(self, model: Model) -> str:
        if not self.owns(model):
            return "comes with Skysift"
        line = self.lineage(model)
        names = [parent.card.name for parent in line]
        names += ["a model that is not here"] * bool([model, *line][-1].card.parent)
        return f"from {', from '.join(names)}" if names else "trained afresh" if model.card.trained_on else "added"

    def unique_name(self, wanted: str) -> str:
        taken = {word.casefold() for model in self.all() for word in (model.card.id, model.card.name)}
        names = itertools.chain([wanted], (f"{wanted}-{number}" for number in itertools.count(2)))
        return next(name for name in names if name.casefold() not in taken)

    def add(self, model: Model, name: str | None = None) -> Model:
        """Copy a model into the project. One that is here already is returned, with any weights that it lacked."""
        assert self.folder
        if known := next((other for other in self.all() if other.card.id == model.card.id), None):
            # The weights go last, since they are what says that a model can be trained.
            for file in map(model.folder.joinpath, (ARCHITECTURE_FILE, WEIGHTS_FILE)):
                if file.is_file() and not known.trainable:
                    with replacing(known.folder / file.name) as draft:
                        shutil.copyfile(file, draft)
            return known
        name = self._checked(name) if name else self.unique_name(model.card.name)
        created_at = model.card.created_at or datetime.now(UTC).isoformat(timespec="seconds")
        card = model.card.model_copy(update={"name": name, "created_at": created_at})
        with replacing(self.folder / card.id) as draft:
            draft.mkdir()
            for file in filter(Path.is_file, map(model.folder.joinpath, MODEL_FILES)):
                shutil.copyfile(file, draft / file.name)
            Model(draft, card).save_card()
        return Model(self.folder / card.id, card)

    def rename(self, model: Model, name: str) -> Model:
        self._must_own(model, "renamed")
        renamed = Model(model.folder, model.card.model_copy(update={"name": self._checked(name, model.card.id)}))
        renamed.save_card()
        return renamed

    def delete(self, model: Model) -> None:
        """Delete a model's files. Labels that it proposed stay."""
        self._must_own(model, "deleted")
        # Hidden first, so that half a model is never listed.
        shutil.rmtree(model.folder.rename(model.folder.with_name(f".{uuid.uuid4().hex}")), ignore_errors=True)

    def _must_own(self, model: Model, verb: str) -> None:
        if not self.owns(model):
            raise InputError(f"{model.card.name} comes with Skysift and cannot be {verb}.")

    def _checked(self, name: str, model_id: str | None = None) -> str:
        name = name.strip()
        if not name:
            raise InputError("A model needs a name.")
        for card in (model.card for model in self.all() if model.card.id != model_id):
            if name.casefold() in (card.id.casefold(), card.name.casefold()):
                raise InputError(f"There is already a model called '{card.name}'. Choose another name.")
        return name


def _models_in(folder: Path) -> list[Model]:
    # A hidden folder is a model that is still being written.
    return [Model.load(card.parent) for card in sorted(folder.glob(f"[!.]*/{CARD_FILE}"))]
