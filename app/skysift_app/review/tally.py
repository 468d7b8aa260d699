"""What has become of each crop of a deck."""

from collections.abc import Iterable
from enum import IntEnum
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, Signal

from skysift.assist.decks import SETTLED, Deck, LabelDeck
from skysift.core.arrays import Ints, Mask
from skysift_app.shell.session import Session


class Verdict(IntEnum):
    NONE = 0
    ACCEPTED = 1
    REJECTED = 2


class Tally(QObject):
    """A decision shows at once and is written on a thread. The project then has the last word, so undo shows too."""

    changed = Signal()
    reopened = Signal(object)
    """Rows that are undecided again."""

    def __init__(self, session: Session, deck: Deck) -> None:
        super().__init__()
        self._session, self.deck = session, deck
        self.class_ids = deck.boxes.class_ids.copy()
        self.verdicts = np.zeros(len(deck.boxes), np.int8)
        self.open: Mask = np.ones(len(deck.boxes), bool)
        self.writing, self._reading, self._overtaken = 0, False, False
        self._unsure: Mask = np.zeros(len(deck.boxes), bool)

    @property
    def busy(self) -> bool:
        return bool(self.writing or self._reading)

    def mark(self, rows: Ints, *, accept: bool, class_id: int | None) -> None:
        self.open[rows], self._unsure[rows], self._overtaken = False, True, True
        self.verdicts[rows] = Verdict.ACCEPTED if accept else Verdict.REJECTED
        if class_id:
            self.class_ids[rows] = class_id

    def write(self, rows: Ints, *, accept: bool, class_id: int | None) -> None:
        self.writing += 1
        write = partial(self.deck.accept, rows, class_id) if accept else partial(self.deck.reject, rows)
        self._session.edit("", write).ended.connect(self._written)
        self.changed.emit()

    def _written(self) -> None:
        self.writing = max(self.writing - 1, 0)  # a failed write ends once more if it is retried
        self._read()

    def recheck(self, image_ids: Iterable[int]) -> None:
        """Ask the project again about the crops of some images."""
        self._unsure |= np.isin(self.deck.image_ids, list(image_ids))
        self._read()

    def _read(self) -> None:
        if self.busy:
            return
        if len(rows := np.flatnonzero(self._unsure)):
            self._unsure[:], self._reading, self._overtaken = False, True, False
            task = self._session.run("", lambda _: (rows, self.deck.classes_now(rows)))
            task.finished.connect(self._apply)
            task.ended.connect(self._read_again)
        else:
            self.changed.emit()

    def _read_again(self) -> None:
        self._reading = False
        self._read()

    def _apply(self, answer: tuple[Ints, Ints]) -> None:
        rows, class_ids = answer
        if self._overtaken:
            self._unsure[rows] = True
            return
        standing = class_ids != SETTLED
        if isinstance(self.deck, LabelDeck):
            # A label that was kept leaves no trace in the project, so it stays decided for as long as it is unchanged.
            kept = (self.verdicts[rows] == Verdict.ACCEPTED) & (class_ids == self.class_ids[rows])
            rows, class_ids, standing = rows[~kept], class_ids[~kept], standing[~kept]
        reopened = rows[standing & ~self.open[rows]]
        self.open[rows], self.class_ids[rows[standing]] = standing, class_ids[standing]
        self.verdicts[reopened] = Verdict.NONE
        if len(reopened):
            self.reopened.emit(reopened)
