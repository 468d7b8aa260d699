"""How far each photo has come, kept up to date in the background."""

from collections.abc import Iterable

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from skysift.core.arrays import Ints, Mask
from skysift.store.history import Change
from skysift.store.overview import SUMMARY, Summaries, summarise
from skysift_app.shell.session import Session

BATCH, PAUSE_MS = 2000, 150
UNREAD = np.zeros((), SUMMARY)
UNREAD["name"] = UNREAD["notes"] = ""


class PhotoIndex(QObject):
    """The photos are listed first and their figures follow in batches, so that a project of any size opens at once."""

    updated = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self.rows: Summaries = np.zeros(0, SUMMARY)
        self._stale: Mask = np.zeros(0, bool)
        self._urgent, self._busy, self._unlisted = set[int](), False, True
        # Reading at once after an edit would compete with drawing it, and photos are added many times a second.
        self._pause = QTimer(self, singleShot=True, interval=PAUSE_MS)
        self._pause.timeout.connect(self._work)
        session.changed.connect(self._hear)
        session.threshold_changed.connect(self._recount)
        self._work()

    @property
    def complete(self) -> bool:
        return not (self._busy or self._pause.isActive())

    def places(self, ids: Iterable[int]) -> Ints:
        """The rows of those of these photos that are listed."""
        return np.flatnonzero(np.isin(self.rows["id"], np.fromiter(ids, int)))

    def hurry(self, place: int) -> None:
        """Bring a row up to date before the others, because it is on screen."""
        if self._stale[place]:
            self._urgent.add(int(self.rows["id"][place]))

    def _hear(self, change: Change) -> None:
        if "images" in change.tables:
            self._stale |= self.rows["problem"]  # a relinked file is readable again
            self._unlisted = True
        if change.tables & {"classes", "class_links"} or (change.tables == {"suggestions"} and not change.areas):
            self._stale[:] = True
        self._stale[self.places(change.areas)] = True
        if len(change.areas) == 1:
            self._urgent.update(change.areas)
        if self._unlisted or self._stale.any():
            self._work_soon()

    def _recount(self) -> None:
        self._stale[:] = True
        self._work_soon()

    def _work_soon(self) -> None:
        if not self._pause.isActive():
            self._pause.start(PAUSE_MS if len(self.rows) else 0)

    def _work(self) -> None:
        if self._busy or self._pause.isActive() or not (self._unlisted or self._stale.any()):
            return
        session, relist = self._session, self._unlisted
        places = np.union1d(self.places(self._urgent), np.flatnonzero(self._stale)[:BATCH])
        ids, model_id, min_score = self.rows["id"][places], session.model.card.id, session.min_score
        self._stale[places], self._urgent, self._busy, self._unlisted = False, set(), True, False

        def read(_: object) -> tuple[Summaries, Ints | None]:
            listed = np.array(session.project.images.ids(), int) if relist else None
            return summarise(session.project.database, model_id, min_score, ids), listed

        session.run("", read).finished.connect(self._take)

    def _take(self, result: tuple[Summaries, Ints | None]) -> None:
        fresh, listed = result
        self.rows[np.searchsorted(self.rows["id"], fresh["id"])] = fresh
        if listed is not None:
            kept, known = np.isin(self.rows["id"], listed), np.isin(listed, self.rows["id"])
            rows, stale = np.full(len(listed), UNREAD), ~known
            rows[known], stale[known] = self.rows[kept], self._stale[kept]
            rows["id"] = listed
            self.rows, self._stale = rows, stale
        self._busy = False
        self._work()
        self.updated.emit()
