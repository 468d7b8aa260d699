"""Leading the operator through photos in an order of the program's choosing."""

from PySide6.QtCore import QObject, Signal

from skysift.core.progress import Progress
from skysift_app.shell.session import Session
from skysift_app.shell.tasks import Latest

USEFUL_AT_A_TIME = 10
VALIDATION_WORDS = "Drawn at random to judge models. Label it with care; it is never trained on."
USEFUL_WORDS = "The model is unsure here, and it differs from the photos that are done."


class Tour(QObject):
    """Either a check for misses, which ends, or the most useful photos, which are chosen again every few."""

    changed = Signal()
    arrived = Signal()
    checked = Signal()
    """The check for misses has reached its end."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self.checking = self.active = False
        self._stops: list[tuple[int, str]] = []
        self._seen: dict[int, str] = {}
        self._choosing = Latest()
        session.model_changed.connect(self.stop)

    @property
    def words(self) -> str:
        image = self._session.image
        if self._choosing.running:
            return "Choosing the most useful photo…"
        return self._seen.get(image.id, "") if image and self.active else ""

    def stop(self) -> None:
        self.active, self.checking, self._stops, self._seen = False, False, [], {}
        self._choosing.drop()
        self.changed.emit()

    def check(self, image_ids: list[int]) -> None:
        self.stop()
        self.active = self.checking = True
        self._stops = [
            (id_, f"Checking for misses: {n:,} of {len(image_ids):,}.") for n, id_ in enumerate(image_ids, 1)
        ]
        self.lead_on()

    def next_useful(self) -> None:
        if self.checking:
            self.stop()
        self.active = True
        self.lead_on()

    def lead_on(self) -> bool:
        """Go to the next stop, if a tour is under way."""
        if not self.active:
            return False
        if self._stops:
            image_id, self._seen[image_id] = self._stops.pop(0)
            self._session.show_image(image_id)
            self.arrived.emit()
        elif self.checking:
            self.stop()
            self.checked.emit()
            offer = "Train", lambda: self._session.page_wanted.emit("train", None)
            self._session.tell("The check is over. The photos that you marked done can be trained on.", "good", offer)
        elif not self._choosing.running:
            task = self._choosing.take(self._session.run("", self._choose))
            task.finished.connect(self._take)
            task.ended.connect(self.changed)
        self.changed.emit()
        return True

    def _choose(self, _: Progress) -> list[tuple[int, bool]]:
        from skysift.assist.usefulness import most_useful  # slow to import

        return most_useful(self._session.project, self._session.model, USEFUL_AT_A_TIME, passed_over=list(self._seen))

    def _take(self, queue: list[tuple[int, bool]]) -> None:
        self._stops = [(id_, VALIDATION_WORDS if judging else USEFUL_WORDS) for id_, judging in queue]
        if queue:
            self.lead_on()
        else:
            self.stop()
            self._session.tell("Every photo is done, or has been passed over.", "good")
