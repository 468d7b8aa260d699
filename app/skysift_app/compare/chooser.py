"""Choosing the models to compare."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from skysift.models.card import Model
from skysift_app.shell.session import Session
from skysift_app.shell.widgets import Choices, button, row, text

LETTERS = "ABCD"
COLOURS = ("#3D9BE0", "#E69F00", "#1FB389", "#CC79A7")
"""Each model's, wherever it is shown. They suit both themes, and colour-blind eyes."""


class ModelChooser(QWidget):
    """A is the baseline. The others may be left empty."""

    chosen = Signal(object)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._models: dict[str, Model] = {}
        self.boxes = [Choices(f"Model {letter}", narrow=True) for letter in LETTERS]
        self._letters = [text(letter, "heading") for letter in LETTERS]
        self.more = button("", self._add_one, "plus")
        self.more.setToolTip("Compare one more model")
        self.more.setAccessibleName(self.more.toolTip())
        for letter, box, colour in zip(self._letters, self.boxes, COLOURS, strict=True):
            letter.setStyleSheet(f"color: {colour}")
            box.setMinimumContentsLength(16)
            box.setMinimumWidth(90)
            box.activated.connect(self.reload)
        self.setLayout(row(*(item for pair in zip(self._letters, self.boxes, strict=True) for item in pair), self.more))
        session.models_changed.connect(self.reload)

    @property
    def ids(self) -> list[str]:
        return [box.value for box in self.boxes if box.value]

    def reload(self) -> None:
        self.choose(self.ids)

    def choose(self, ids: Sequence[str]) -> None:
        """Without any that exist: the newest model against its parent, or the two bundled ones."""
        self._models = {model.card.id: model for model in self._session.project.models.all()}
        ids = [id_ for id_ in ids if id_ in self._models][: len(LETTERS)] or self._usual()
        names = {id_: model.card.name for id_, model in self._models.items()}
        for place, (letter, box) in enumerate(zip(self._letters, self.boxes, strict=True)):
            box.offer({**names, None: "None"} if place else names, ids[place] if place < len(ids) else None)
            for widget in (letter, box):
                widget.setVisible(place < max(len(ids), 2))
        self.more.setVisible(1 < len(ids) < min(len(LETTERS), len(self._models)))
        self.chosen.emit([self._models[id_] for id_ in ids])

    def _usual(self) -> list[str]:
        first, *_, newest = self._models.values()
        if not self._session.project.models.owns(newest):
            return [newest.card.id, first.card.id]
        return [self._models.get(newest.card.parent or "", first).card.id, newest.card.id]

    def _add_one(self) -> None:
        self.choose([*self.ids, next(id_ for id_ in reversed(self._models) if id_ not in self.ids)])
