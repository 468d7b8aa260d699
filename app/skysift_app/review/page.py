"""The Review page: crops from across the project, decided a screenful at a time."""

from collections.abc import Mapping

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAction, QShowEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from skysift.assist.similar import find_similar, similar_id
from skysift.core.boxes import Boxes
from skysift.core.errors import InputError
from skysift.core.progress import Progress
from skysift.core.wording import some
from skysift.store.review import unfinished_photos
from skysift_app.review.controls import DecisionBar, TopBar
from skysift_app.review.dealer import Dealer
from skysift_app.review.sheet import Sheet
from skysift_app.review.side import Side
from skysift_app.review.sources import LABELS, LOOK_ALIKES, SOURCES, SUGGESTIONS
from skysift_app.shell.assist_requests import CheckForMisses, FindSimilar
from skysift_app.shell.page import Page
from skysift_app.shell.session import Session
from skysift_app.shell.tasks import Latest
from skysift_app.shell.widgets import EmptyState, button, column, row

CATCH_UP_MS = 700
SEARCHING = "Looking for look-alikes", "Cancel in the status bar at any time to see what has been found so far."
GROUPING = "Grouping by likeness", "The first time, this takes about as long as detecting did."
ALL_DECIDED = (
    "Every suggestion is decided",
    "Now look over each photo for anything that the model missed. That marks it done, and only photos that are done "
    "can be trained on.",
)


class ReviewPage(Page):
    """Undecided crops on screen are never replaced unasked: a key would then decide what the operator has not seen."""

    def __init__(self, session: Session, commands: Mapping[str, QAction]) -> None:
        super().__init__(session, commands)
        self.dealer, self.sheet = Dealer(session), Sheet(session)
        self._searching = Latest()
        self._ready_photos, self._resume_at, self._quietly = 0, 0, False
        self.fresh = button("Show new", self.load, "refresh", primary=True)
        self.check = button("Check for misses", self.check_for_misses, "image-check-outline")
        self.lead = button("Check for misses", self.check_for_misses, "image-check-outline", primary=True)
        self.top = TopBar(session, self.fresh, *map(self.tool_button, ("review.smaller", "review.larger")))
        self.side = Side(session, button("Find similar", self.find_like_picked, "image-multiple-outline"), self.check)
        self.empty, self.bottom = EmptyState("view-grid-outline", "", "", self.lead), DecisionBar(commands)
        self.empty.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._stack = QStackedWidget()
        for widget in (self.empty, self.sheet.grid):
            self._stack.addWidget(widget)
        self.setLayout(row(self.side, column(self.top, self._stack, self.bottom, spacing=0), spacing=1))
        self._soon = QTimer(self, singleShot=True, interval=CATCH_UP_MS)
        self._connect()
        self._show_state()

    def _connect(self) -> None:
        session, top = self.session, self.top
        for signal in (top.tabs.currentChanged, top.by_object.toggled, session.threshold_changed):
            signal.connect(self._start_over)
        session.model_changed.connect(self._start_over)
        session.classes_changed.connect(self._start_over)
        top.order.currentTextChanged.connect(self.dealer.set_order)
        top.score.editingFinished.connect(self._stack.setFocus)
        self.side.class_changed.connect(self._arrange)
        self.dealer.dealt.connect(self._arrange)
        self.dealer.changed.connect(self._move_on)
        self.dealer.outdated.connect(self._catch_up_soon)
        self._soon.timeout.connect(self._catch_up)
        self.sheet.said.connect(self.status_changed)
        self.sheet.grid.selection_changed.connect(self._show_picked)
        self.sheet.grid.current_changed.connect(self._show_current)

    def main_view(self) -> QWidget:
        return self._stack

    @property
    def busy(self) -> bool:
        return self.dealer.busy or self._searching.running

    def showEvent(self, event: QShowEvent) -> None:
        if self.dealer.stale and not event.spontaneous():
            self.load()

    def load(self, *, quietly: bool = False) -> None:
        self._quietly = quietly
        self._resume_at = int(np.searchsorted(self.sheet.undecided, self.sheet.grid.screenful.start))
        self.dealer.load(self.top.source, by_object=self.top.by_object.isChecked())
        self._count_ready_photos()

    def _start_over(self) -> None:
        self.dealer.clear()
        if self.isVisible():
            self.load()

    def _catch_up_soon(self) -> None:
        if self.isVisible() and not self._soon.isActive():
            self._soon.start()

    def _catch_up(self) -> None:
        if self.busy:
            self._catch_up_soon()
        elif self.dealer.stale and not len(self.sheet.undecided):
            self.load(quietly=True)
        else:
            self._count_ready_photos()

    def _arrange(self) -> None:
        self.sheet.show(self.dealer.tally, self.dealer.rows(self.side.class_id), self._resume_at)
        if self.dealer.tally:
            self._resume_at = 0
        self._show_state()
        self._show_current()

    def _move_on(self) -> None:
        """When the last crop of a class is decided, go on to the next class that has any."""
        tally = self.dealer.tally
        if tally and len(self.sheet.rows) and not len(self.sheet.undecided) and tally.open.any():
            left = np.unique(tally.class_ids[tally.open])
            if self.side.class_id:
                self.side.choose(next((known.id for known in self.session.classes if known.id in left), None))
            self._arrange()
        self._show_state()

    def _photos_to_check(self, _: Progress) -> list[int]:
        session = self.session
        return unfinished_photos(session.project.database, decided_for=(session.model.card.id, session.min_score))

    def _count_ready_photos(self) -> None:
        self.session.run("", self._photos_to_check).finished.connect(self._show_ready_photos)

    def _show_ready_photos(self, image_ids: list[int]) -> None:
        self._ready_photos = count = len(image_ids)
        for made in (self.check, self.lead):
            made.setText(f"Check {some(count, 'photo')} for misses" if count else "Check for misses")
        self._show_state()

    def check_for_misses(self) -> None:
        self.session.run("", self._photos_to_check).finished.connect(self._lead_through)

    def _lead_through(self, image_ids: list[int]) -> None:
        if image_ids:
            self.session.page_wanted.emit("label", CheckForMisses(image_ids))
        else:
            self.session.tell("No photo is waiting for a check. A photo is ready once all its suggestions are decided.")

    def find_like_picked(self) -> None:
        """Picked labels are the examples. Otherwise they are the newest labels of the class in view."""
        tally, rows, label_ids = self.dealer.tally, self.sheet.rows[self.sheet.picked], None
        class_id = self.side.class_id or (int(tally.class_ids[rows[0]]) if tally and len(rows) else None)
        if class_id is None:
            raise InputError("Choose the class to look for in the list on the left.")
        if tally and self.top.source is LABELS and len(self.sheet.grid.selected):
            label_ids = tally.deck.boxes.ids[rows].tolist()
        self.receive(FindSimilar(class_id, label_ids))

    def receive(self, request: object) -> None:
        if not isinstance(request, FindSimilar):
            return
        if self._searching.running:
            raise InputError("Find similar is still searching. Wait for it, or cancel it in the status bar.")
        project, model = self.session.project, self.session.model
        task = self.session.run(
            "Finding similar",
            lambda progress: find_similar(project, request.class_id, request.label_ids, model, progress=progress),
        )
        self._searching.take(task).ended.connect(self._look_alikes_changed)
        self.top.tabs.setCurrentIndex(SOURCES.index(LOOK_ALIKES))
        self.side.choose(request.class_id)
        self._show_state()

    def discard_look_alikes(self) -> None:
        """Forget those of the class in view without rejecting them."""
        class_ids = [self.side.class_id] if self.side.class_id else [known.id for known in self.session.classes]
        forget = self.session.project.suggestions.forget
        # In turn, or a look-alike whose acceptance is still being written would be lost.
        self.session.edit("", lambda: [forget(model_id=similar_id(class_id)) for class_id in class_ids])
        self._look_alikes_changed()

    def _look_alikes_changed(self) -> None:
        if self.top.source is LOOK_ALIKES:
            self._start_over()

    def _in_place_of_crops(self) -> tuple[str, str] | None:
        source, tally = self.top.source, self.dealer.tally
        left = bool(tally and tally.open.any())
        states = (
            (source is LOOK_ALIKES and self._searching.running, SEARCHING),
            (self.dealer.grouping.running, GROUPING),
            (self.dealer.loading.running, ("Gathering crops", "")),
            (len(self.sheet.undecided), None),
            (not tally, ("The crops were not gathered", "Press R to try again.")),
            (left, ("Nothing of this class is waiting", "Choose another class on the left.")),
            (source is SUGGESTIONS and self._ready_photos, ALL_DECIDED),
            (source is LABELS and len(self.sheet.rows), ("That was the last label", "Press R to see them again.")),
        )
        return next((words for holds, words in states if holds), (source.empty_title, source.empty_advice))

    def _show_state(self) -> None:
        if self._quietly and self.dealer.loading.running:
            return  # an empty page would flicker for as long as detection runs
        tally, words = self.dealer.tally, self._in_place_of_crops()
        self.side.show_counts(dict(enumerate(np.bincount(tally.class_ids[tally.open]).tolist())) if tally else {})
        if words:
            self.empty.title.setText(words[0])
            self.empty.advice.setText(words[1])
            self.side.show_crop(None, Boxes.of())
        self.lead.setVisible(words is ALL_DECIDED)
        self.fresh.setVisible(self.dealer.more_arrived and not words and self.top.source is not LABELS)
        self.bottom.setVisible(not words)
        self._stack.setCurrentWidget(shown := self.empty if words else self.sheet.grid)
        self._stack.setFocusProxy(shown)
        self.status_changed.emit("" if words else f"{some(len(self.sheet.undecided), 'crop')} to go")
        self._show_picked()

    def _show_picked(self) -> None:
        self.bottom.show_for(self.top.source, len(self.sheet.grid.selected))

    def _show_current(self) -> None:
        if (tally := self.dealer.tally) and len(self.sheet.rows):
            place = self.sheet.grid.current
            own = self.sheet.rows[place]
            box = Boxes.of(tally.deck.boxes.xyxy[own], tally.class_ids[own])
            self.side.show_crop(int(tally.deck.image_ids[own]), box, self.sheet.look(place).tip)
