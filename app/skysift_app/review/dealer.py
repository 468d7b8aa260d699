"""Loading a deck, putting it in order, and knowing when it is out of date."""

import numpy as np
from PySide6.QtCore import QObject, Signal

from skysift.assist.decks import Deck
from skysift.core.arrays import Ints
from skysift.core.progress import Progress
from skysift.store.history import Change
from skysift_app.review.sources import BY_LIKENESS, ORDERS, Query, Source
from skysift_app.review.tally import Tally
from skysift_app.shell.session import Session
from skysift_app.shell.tasks import Latest

BOX_TABLES = frozenset({"labels", "rejections", "suggestions", "finished", "cleared_doubts", "class_links"})


class Dealer(QObject):
    dealt = Signal()
    """There is a new tally, or none, or a new order."""
    changed = Signal()
    """A job has begun or ended, or a crop has been decided."""
    outdated = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session, self._order = session, next(iter(ORDERS))
        self.tally: Tally | None = None
        self.loading, self.grouping = Latest(), Latest()
        self._sections: Ints = np.empty(0, int)
        self._likeness: Ints | None = None
        self.stale, self.more_arrived = True, False
        session.changed.connect(self._hear)

    @property
    def busy(self) -> bool:
        return self.loading.running or self.grouping.running or bool(self.tally and self.tally.busy)

    def clear(self) -> None:
        self._drop()
        self.dealt.emit()

    def _drop(self) -> None:
        self.loading.drop()
        self.grouping.drop()
        self.tally, self.stale, self.more_arrived = None, True, False

    def load(self, source: Source, *, by_object: bool) -> None:
        session = self._session
        query, editing = Query(session.project, session.model, session.min_score, by_object), session.editing

        def job(progress: Progress) -> tuple[Deck, Ints]:
            if editing:
                editing.wait()
            deck = source.load(query, progress)
            return deck, deck.sections

        self._drop()
        self.stale, task = False, self.loading.take(session.run("Gathering crops", job))
        task.finished.connect(self._take_deck)
        task.ended.connect(self.changed)
        self.dealt.emit()

    def _take_deck(self, loaded: tuple[Deck, Ints]) -> None:
        self.tally, self._sections, self._likeness = Tally(self._session, loaded[0]), loaded[1], None
        self.tally.changed.connect(self.changed)
        self.set_order(self._order)

    def set_order(self, order: str) -> None:
        self.grouping.drop()
        self._order = order
        if order == BY_LIKENESS and self._likeness is None and self.tally and len(self.tally.open):
            session, deck, function = self._session, self.tally.deck, "skysift.assist.likeness:rank_by_likeness"
            arguments = session.project.folder, session.model, deck.image_ids, deck.boxes
            task = self.grouping.take(session.spawn("Grouping by likeness", function, *arguments))
            task.finished.connect(self._take_likeness)
            task.ended.connect(self.changed)
        self.dealt.emit()

    def _take_likeness(self, ranks: Ints) -> None:
        self._likeness = ranks
        self.dealt.emit()

    def rows(self, class_id: int | None) -> Ints:
        """The undecided rows of one class, or of all, in order."""
        if not (tally := self.tally):
            return np.empty(0, int)
        rows = np.flatnonzero(tally.open & (tally.class_ids == class_id) if class_id else tally.open)
        key = self._likeness if self._order == BY_LIKENESS else None
        return rows[np.lexsort(((ORDERS[self._order](tally.deck) if key is None else key)[rows], self._sections[rows]))]

    def _hear(self, change: Change) -> None:
        if change.tables & BOX_TABLES:
            arrived = bool(change.tables & {"suggestions", "class_links"})
            self.more_arrived |= arrived
            self.stale |= arrived or not (self.tally and self.tally.writing)
            if self.tally:
                self.tally.recheck(change.areas or self.tally.deck.image_ids)
            self.outdated.emit()
