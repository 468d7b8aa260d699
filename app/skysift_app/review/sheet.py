"""The crops on screen, and deciding them a screenful at a time."""

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QObject, Signal

from skysift.assist.decks import DoubtDeck, LabelDeck, SuggestionDeck
from skysift.assist.doubts import Kind
from skysift.core.arrays import Ints
from skysift_app.canvas.crop_cell import CropLook
from skysift_app.canvas.crop_grid import CropGrid
from skysift_app.review.tally import Tally, Verdict
from skysift_app.shell.session import Session
from skysift_app.shell.settings import settings

SIDE, SMALLEST_SIDE, LARGEST_SIDE = 96, 56, 260
STAMPS = {
    Verdict.ACCEPTED: ("check-circle", "good"),
    Verdict.REJECTED: ("close-circle", "bad"),
    Verdict.NONE: ("minus-circle", "muted"),
}
DOUBT_WORDS = {
    Kind.MISS: ("Missed {own}?", "The model is sure of this {own}, which has no label. Mending adds it."),
    Kind.WRONG_CLASS: ("Is it {other}?", "Mending changes this label from {own} to {other}."),
    Kind.DUPLICATE: ("Duplicate {own}?", "Two labels cover this object. Mending deletes the newer, a {own}."),
    Kind.LOOSE: ("Loose {own}?", "Mending moves this label to the model's box, which is dashed."),
}
SECOND_BOX = (
    "The white box is probably on the same object, so this one is left out of accepting the rest. "
    "Reject it, or accept it by itself."
)


class Sheet(QObject):
    """Decided crops keep their places, dimmed, so nothing slides under a key that was meant for another crop."""

    said = Signal(str)

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self.grid = CropGrid(session, int(str(settings().value("review/side", SIDE))), picking=True)
        self.tally: Tally | None = None
        self.rows: Ints = np.empty(0, int)
        """The deck's row in each of the grid's."""
        self.grid.activated.connect(self.open_current)

    def show(self, tally: Tally | None, rows: Ints, top: int = 0) -> None:
        if tally and tally is not self.tally:
            tally.changed.connect(self.grid.refresh)
            tally.reopened.connect(self._return_to)
        self.tally, self.rows = tally, rows
        image_ids, xyxy = (tally.deck.image_ids[rows], tally.deck.boxes.xyxy[rows]) if tally else ((), ())
        self.grid.show_crops(image_ids, xyxy, self.look, top)

    @property
    def undecided(self) -> Ints:
        """Places in the grid."""
        return np.flatnonzero(self.tally.open[self.rows]) if self.tally else self.rows

    def _undecided_of(self, places: ArrayLike) -> Ints:
        among = np.asarray(places, int)
        return among[self.tally.open[self.rows[among]]] if self.tally else among

    @property
    def picked(self) -> Ints:
        """The picked places, or else the current one if it can be seen."""
        places = self.grid.selected if len(self.grid.selected) else np.intersect1d(self.grid.current, self.grid.ready)
        return places.astype(int)

    def look(self, place: int) -> CropLook:
        if not (tally := self.tally):
            return CropLook()
        row, deck, classes = self.rows[place], tally.deck, {known.id: known for known in self._session.classes}
        known = classes.get(tally.class_ids[row])
        name, colour = (known.name, known.colour) if known else ("", "#ffffff")
        stamp = None if tally.open[row] else STAMPS[Verdict(tally.verdicts[row])]
        if isinstance(deck, DoubtDeck):
            doubt = deck.doubts[row]
            other = classes.get(doubt.other_class_id or 0)
            caption, tip = (words.format(own=name, other=other and other.name) for words in DOUBT_WORDS[doubt.kind])
            return CropLook(caption, colour, doubt.kind is Kind.MISS, tip=tip, other=doubt.other_xyxy, stamp=stamp)
        if isinstance(deck, SuggestionDeck):
            count, score = deck.sightings[row], f"{deck.boxes.scores[row]:.2f}".lstrip("0")
            badge = f"\N{MULTIPLICATION SIGN}{count}" if count > 1 else ""
            tip = f"Seen in {count} photos. One decision settles them all." if count > 1 else ""
            if (first := deck.first_boxes.get(row)) is not None:
                badge, tip = "Second box?", SECOND_BOX
            return CropLook(name, colour, bool(tally.open[row]), score, badge, tip, first, stamp)
        return CropLook(name, colour, stamp=stamp)

    def decide_picked(self, accept: bool, class_id: int | None = None) -> None:
        alone = not len(self.grid.selected)
        self._decide(self.picked, accept, class_id)
        if alone and len(later := self._undecided_of(range(self.grid.current, self.grid.screenful.stop))):
            self.grid.go_to(int(later[0]))

    def reclass_at(self, position: int) -> None:
        if position < len(self._session.classes):
            self.decide_picked(True, self._session.classes[position].id)

    def decide_rest(self, accept: bool) -> None:
        """Decide the undecided crops on screen. Picked ones are the exceptions: they stay picked and undecided."""
        if self.grid.loading:
            return self.said.emit("Some crops on this screen are still loading.")
        rest = np.setdiff1d(self._undecided_of(self.grid.ready), self.grid.selected).astype(int)
        # Accepted, each would be counted as one more object.
        held = np.isin(self.rows[rest], list(self.tally.deck.first_boxes) if accept and self.tally else [])
        self._decide(rest[~held], accept)
        if held.any():
            self.grid.go_to(int(rest[held][0]))  # so that its tip says why it is left

    def _decide(self, places: Ints, accept: bool, class_id: int | None = None) -> None:
        if not (tally := self.tally) or not self.grid.isVisible():
            return
        self.grid.select(np.setdiff1d(self.grid.selected, places))
        rows = self.rows[places.astype(int)]
        kept = isinstance(tally.deck, LabelDeck) & (tally.verdicts[rows] == Verdict.ACCEPTED)
        if len(changeable := rows[tally.open[rows] | kept]):
            tally.mark(changeable, accept=accept, class_id=class_id)
            self._move_on()
            tally.write(changeable, accept=accept, class_id=class_id)
            return
        if len(rows):
            self.said.emit("That is decided already. Ctrl+Z takes a decision back.")
        self._move_on()

    def _move_on(self) -> None:
        undecided, screenful = self.undecided, self.grid.screenful
        shown = screenful if self.grid.loading else self.grid.ready  # crops of an unreadable photo are passed over
        if len(undecided) and not len(self._undecided_of(shown)):
            later = undecided[undecided >= screenful.stop]
            self.grid.scroll_to(int((later if len(later) else undecided)[0]))

    def _return_to(self, rows: Ints) -> None:
        places = np.flatnonzero(np.isin(self.rows, rows))
        if len(places) and not np.isin(places, self.grid.screenful).any():
            self.grid.scroll_to(int(places[0]))

    def turn(self, step: int) -> None:
        screenful = self.grid.screenful
        self.grid.scroll_to(screenful.start + step * len(screenful))

    def zoom(self, factor: float) -> None:
        self.grid.set_side(min(max(round(self.grid.side * factor), SMALLEST_SIDE), LARGEST_SIDE))
        settings().setValue("review/side", self.grid.side)

    def open_current(self) -> None:
        if self.tally and len(self.rows):
            deck, row = self.tally.deck, self.rows[self.grid.current]
            self._session.edit_at(int(deck.image_ids[row]), deck.boxes.xyxy[row])
