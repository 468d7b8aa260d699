"""The boxes of the photo on screen, the selection, and the edits that act on it."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QObject, Signal

from skysift.core.arrays import Floats, Ints
from skysift.core.boxes import IGNORE, Boxes, Occlusion
from skysift.core.errors import InputError
from skysift.core.window import Window
from skysift.store.history import Change
from skysift_app.shell.session import Session

OCCLUSION_CYCLE = (Occlusion.UNKNOWN, Occlusion.PARTIAL, Occlusion.HEAVY, Occlusion.NONE)
READING_BAND_PX = 200


class Editor(QObject):
    """Labels and shown suggestions are one set of boxes here, in which a suggestion has its id negated."""

    boxes_changed = Signal()
    selection_changed = Signal()
    class_chosen = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._project = session, session.project
        self._all = self.boxes = self.selected = Boxes.of()
        self._class_id: int | None = None
        session.image_changed.connect(self._load_image)
        session.model_changed.connect(self._load_image)
        session.threshold_changed.connect(self._filter)
        session.changed.connect(self._hear)
        self._load_image()

    @property
    def pending(self) -> Boxes:
        return self.boxes[self.boxes.ids < 0]

    @property
    def class_id(self) -> int | None:
        """The class that the next drawn box gets."""
        known = [known.id for known in self._session.classes]
        return self._class_id if self._class_id in known else next(iter(known), None)

    def _load_image(self) -> None:
        self._all = self.selected = Boxes.of()
        self._load(None)

    def _hear(self, change: Change) -> None:
        if change.tables & {"classes", "class_links"} or (change.tables == {"suggestions"} and not change.areas):
            self._load(None)
        elif self._session.image and self._session.image.id in change.areas:
            self._load(change.areas[self._session.image.id])

    def _load(self, area: Window | None) -> None:
        if image := self._session.image:
            found = self._project.suggestions.on(image.id, self._session.model.card.id, area)
            kept = self._all[~area.touches(self._all.xyxy)] if area else Boxes.of()
            self._all = Boxes.join((kept, self._project.labels.on(image.id, area), replace(found, ids=-found.ids)))
        self._filter()

    def _filter(self) -> None:
        self.boxes = self._all[self._all.scores >= self._session.min_score]
        self.boxes_changed.emit()
        self.select(self.selected.ids)

    def select(self, ids: ArrayLike) -> None:
        self.selected = self.boxes[np.isin(self.boxes.ids, ids)]
        self.selection_changed.emit()

    def select_all(self) -> None:
        self.select(self.boxes.ids)

    def neighbour(self, among: Boxes, of: Boxes, step: int = 1) -> Boxes:
        """The box after or before `of` in reading order; with nothing given, the first."""
        every = Boxes.join((among[~np.isin(among.ids, of.ids[:1])], of[:1]))
        band, x = every.centres_px[:, 1] // READING_BAND_PX, every.centres_px[:, 0]
        order = np.lexsort((every.ids, np.where(band % 2, -x, x), band))[::step]
        start = int(np.flatnonzero(order == len(every) - 1)[0]) + 1 if len(of) else 0
        following = every[np.roll(order, -start)]
        return following[np.isin(following.ids, among.ids)][:1]

    def _as_labels(self) -> Ints:
        """The selection's label ids, in its own order. Editing a suggestion accepts it."""
        ids = self.selected.ids.copy()
        suggested = np.flatnonzero(ids < 0)
        if len(suggested):
            suggested = suggested[np.argsort(-ids[suggested])]
            ids[suggested] = self._project.suggestions.accept(-ids[suggested])
        return ids

    def _reselect(self, ids: Ints, *touched: Floats) -> None:
        # The project's own word of the change comes a turn of the event loop later, and keys may not wait for it.
        corners = np.concatenate((self.selected.xyxy, *touched))
        if len(corners):
            self._load(Window.around(corners))
        self.select(ids)

    def add(self, xyxy: Floats, *, ignore: bool = False) -> None:
        class_id = IGNORE if ignore else self.class_id
        if class_id is None:
            raise InputError("Add a class first, with the + button beside Classes.")
        if image := self._session.image:
            self._reselect(self._project.labels.add(image.id, Boxes.of(xyxy, class_id)), xyxy.reshape(1, 4))

    def accept(self) -> None:
        self._reselect(self._as_labels())

    def accept_all(self) -> None:
        self.select(self.pending.ids)
        self.accept()
        self.select(())

    def delete(self) -> None:
        ids = self.selected.ids
        with self._project.edit("Reject or delete"):
            self._project.suggestions.reject(-ids[ids < 0])
            self._project.labels.delete(ids[ids > 0])
        self._reselect(ids[:0])

    def reshape(self, xyxy: Floats) -> None:
        with self._project.edit("Move or resize"):
            self._project.labels.reshape(ids := self._as_labels(), xyxy)
        self._reselect(ids, xyxy)

    def moved(self, shift_px: ArrayLike) -> Floats:
        """The selection's corners after a shift that stops at the image's edge."""
        xyxy, size = self.selected.xyxy, self._session.image.bounds.xyxy[2:] if self._session.image else 0
        return xyxy + np.tile(np.clip(shift_px, -xyxy[:, :2].min(0), size - xyxy[:, 2:].max(0)), 2)

    def nudge(self, dx: int, dy: int) -> None:
        if len(self.selected):
            self.reshape(self.moved((dx, dy)))

    def choose_class_at(self, position: int) -> None:
        if position < len(self._session.classes):
            self.choose_class(self._session.classes[position].id)

    def choose_class(self, class_id: int) -> None:
        """Give the selection this class, and draw with it from now on."""
        self._class_id = class_id
        self.class_chosen.emit()
        self.select(self.selected.objects.ids)
        with self._project.edit("Change class"):
            self._project.labels.reclass(ids := self._as_labels(), class_id)
        self._reselect(ids)

    def set_occlusion(self, occlusion: Occlusion) -> None:
        with self._project.edit("Mark occlusion"):
            self._project.labels.set_occlusion(ids := self._as_labels(), occlusion)
        self._reselect(ids)

    def cycle_occlusion(self) -> None:
        if len(self.selected):
            place = OCCLUSION_CYCLE.index(Occlusion(self.selected.occlusion[0]))
            self.set_occlusion(OCCLUSION_CYCLE[(place + 1) % len(OCCLUSION_CYCLE)])

    def reopen(self) -> None:
        if self._session.image:
            self._project.ground.reopen([self._session.image.id])
