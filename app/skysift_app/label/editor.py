"""The boxes of the photo on screen, the selection, and the edits that act on it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QObject, Signal

from skysift.core.arrays import Floats, Ints
from skysift.core.boxes import IGNORE, Boxes, Occlusion
from skysift.core.errors import InputError
from skysift.core.window import Window
from skysift.imagery.limits import MAX_RASTER_SIDE_PX
from skysift.store.history import Change
from skysift.store.overview import has_more_boxes
from skysift.store.remarks import Remarks
from skysift_app.shell.session import Session
from skysift_app.shell.tasks import Latest

OCCLUSION_CYCLE = (Occlusion.UNKNOWN, Occlusion.PARTIAL, Occlusion.HEAVY, Occlusion.NONE)
READING_BAND_PX, SMALL_CHANGE_PX = 200, 1500**2
BOX_TABLES = frozenset({"labels", "rejections", "suggestions", "class_links"})
LOADED_AT_ONCE, EDITED_AT_ONCE = 12_000, 2000
"""More boxes than these are handled in the background."""


def _reading_order(boxes: Boxes) -> Floats:
    """A number that grows along bands of the image, left to right and then back."""
    x1, y1, x2, y2 = boxes.xyxy.T
    band, x = ((y1 + y2) / 2 / READING_BAND_PX).astype(int), (x1 + x2) / 2
    return band * 4 * MAX_RASTER_SIDE_PX + np.where(band % 2, -x, x)


def neighbour(among: Boxes, of: Boxes, step: int = 1) -> Boxes:
    """The box after or before `of` in reading order, going round; with nothing given, the first."""
    order, ids = step * _reading_order(among), step * among.ids
    rows = np.arange(len(among))
    if len(of):
        here = step * _reading_order(of[:1])
        later = (order > here) | ((order == here) & (ids > step * of.ids[0]))
        rows = rows[later] if later.any() else rows
    rows = rows[order[rows] == order[rows].min(initial=np.inf)]
    return among[rows[np.argsort(ids[rows])[:1]]]


class Editor(QObject):
    """Labels and shown suggestions are one set of boxes here, in which a suggestion has its id negated."""

    boxes_changed = Signal()
    selection_changed = Signal()
    class_chosen = Signal()
    _committed = Signal(object)

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session, self._project = session, session.project
        self._all = self.boxes = self.labels = self.pending = self.selected = Boxes.of()
        self._class_id: int | None = None
        self.searched = False
        self._loading = Latest()
        self._missed: list[Window | None] = []
        session.image_changed.connect(self._load_image)
        session.model_changed.connect(self._load_image)
        session.threshold_changed.connect(self._filter)
        # The session's own word of a change comes a turn of the event loop later, and the next key may not wait.
        self._committed.connect(self._hear)
        self._project.database.listeners.append(self._committed.emit)
        self._load_image()

    @property
    def loading(self) -> bool:
        return self._loading.task is not None

    @property
    def class_id(self) -> int | None:
        """The class that the next drawn box gets."""
        known = [known.id for known in self._session.classes]
        return self._class_id if self._class_id in known else next(iter(known), None)

    @class_id.setter
    def class_id(self, class_id: int) -> None:
        self._class_id = class_id
        self.class_chosen.emit()

    def _load_image(self) -> None:
        self._all = self.selected = Boxes.of()
        self._loading.drop()
        self._missed = []
        self._load(None)

    def _hear(self, change: Change) -> None:
        image = self._session.image
        if self._session.closed or not image or change.tables.isdisjoint(BOX_TABLES):
            return
        if "class_links" in change.tables or (change.tables == {"suggestions"} and not change.areas):
            self._load(None)
        elif image.id in change.areas:
            self._load(change.areas[image.id])

    def _read(self, image_id: int, model_id: str, area: Window | None) -> Boxes:
        found = self._project.suggestions.on(image_id, model_id, area)
        return Boxes.join((self._project.labels.on(image_id, area), replace(found, ids=-found.ids)))

    def _load(self, area: Window | None) -> None:
        image, model_id = self._session.image, self._session.model.card.id
        if self.loading:
            self._missed.append(area)
        # A small change cannot bring many boxes, and is not worth counting for.
        small = area is not None and area.area < SMALL_CHANGE_PX
        if image and (small or not has_more_boxes(self._project.database, image.id, model_id, LOADED_AT_ONCE)):
            kept = self._all[np.flatnonzero(~area.touches(self._all.xyxy))] if area else Boxes.of()
            self._all = Boxes.join((kept, self._read(image.id, model_id, area)))
        elif image and not self.loading:
            reading = self._session.run("", lambda _: self._read(image.id, model_id, None))
            self._loading.take(reading).finished.connect(self._take)
        if image and not area:
            self.searched = bool(self._project.suggestions.searches(model_id, [image.id]))
        self._filter()

    def _take(self, boxes: Boxes) -> None:
        self._loading.drop()
        self._all, missed, self._missed = boxes, self._missed, []
        for area in dict.fromkeys(missed):
            self._load(area)
        self._filter()

    def _filter(self) -> None:
        labelled = np.flatnonzero(self._all.ids > 0)
        shown = np.flatnonzero((self._all.ids < 0) & (self._all.scores >= self._session.min_score))
        self.boxes = self._all[np.concatenate((labelled, shown))]
        self.labels, self.pending = self.boxes[: len(labelled)], self.boxes[len(labelled) :]
        self.boxes_changed.emit()
        self.select(self.selected.ids)

    def select(self, ids: ArrayLike) -> None:
        self.selected = self.boxes[np.flatnonzero(np.isin(self.boxes.ids, ids))]
        self.selection_changed.emit()

    def select_all(self) -> None:
        self.select(self.boxes.ids)

    def _commit(self, job: Callable[[], Ints]) -> None:
        """Make an edit of the selection, and select the labels that it returns."""
        if len(self.selected) <= EDITED_AT_ONCE:
            self.select(job())
        else:
            self.select(())
            self._session.edit("Saving", job)

    def _edit(self, description: str, change: Callable[[Ints], object] = len) -> None:
        """Change the selection, given as label ids in its own order. Editing a suggestion accepts it."""
        if len(self.selected) and (image := self._session.image):
            self._commit(partial(self._change, image.id, self.selected, description, change))

    def _change(self, image_id: int, boxes: Boxes, description: str, change: Callable[[Ints], object]) -> Ints:
        ids, suggested = boxes.ids.copy(), np.flatnonzero(boxes.ids < 0)
        with self._project.edit(description):
            if len(suggested):
                suggested = suggested[np.argsort(-ids[suggested])]
                if len(accepted := self._project.suggestions.accept(-ids[suggested])) != len(suggested):
                    raise InputError("These suggestions have just changed. Select them again.")
                ids[suggested] = accepted
                Remarks(self._project.database).attach(image_id, replace(boxes, ids=ids))
            change(ids)
        return ids

    def add(self, xyxy: Floats, *, ignore: bool = False, class_id: int | None = None) -> None:
        class_id = IGNORE if ignore else class_id or self.class_id
        if class_id is None:
            raise InputError("Add a class first, with the + button beside Classes.")
        if image := self._session.image:
            self.select(self._project.labels.add(image.id, Boxes.of(xyxy, class_id)))

    def accept(self) -> None:
        self._edit("Accept")

    def delete(self) -> None:
        self._commit(partial(self._delete, self.selected.ids))

    def _delete(self, ids: Ints) -> Ints:
        with self._project.edit("Reject or delete"):
            self._project.suggestions.reject(-ids[ids < 0])
            self._project.labels.delete(ids[ids > 0])
        return ids[:0]

    def reshape(self, xyxy: Floats) -> None:
        self._edit("Move or resize", lambda ids: self._project.labels.reshape(ids, xyxy))

    def moved(self, shift_px: ArrayLike) -> Floats:
        """The selection's corners after a shift that stops at the image's edge."""
        xyxy, size = self.selected.xyxy, self._session.image.bounds.xyxy[2:] if self._session.image else 0
        return xyxy + np.tile(np.clip(shift_px, -xyxy[:, :2].min(0), size - xyxy[:, 2:].max(0)), 2)

    def stretch(self, dx: int, dy: int) -> None:
        """Move the selection's right and bottom edges."""
        if image := self._session.image:
            xyxy = image.bounds.clip(self.selected.xyxy + np.array((0, 0, dx, dy)))
            if (xyxy[:, 2:] - xyxy[:, :2] >= 1).all():
                self.reshape(xyxy)

    def choose_class_at(self, position: int) -> None:
        if position < len(self._session.classes):
            self.choose_class(self._session.classes[position].id)

    def choose_class(self, class_id: int) -> None:
        """Give the selection this class, and draw with it from now on."""
        self.class_id = class_id
        self.select(self.selected.objects.ids)
        self._edit("Change class", lambda ids: self._project.labels.reclass(ids, class_id))

    def set_occlusion(self, occlusion: Occlusion) -> None:
        self.select(self.selected.objects.ids)
        self._edit("Mark occlusion", lambda ids: self._project.labels.set_occlusion(ids, occlusion))

    def cycle_occlusion(self) -> None:
        if len(self.selected):
            place = OCCLUSION_CYCLE.index(Occlusion(self.selected.occlusion[0]))
            self.set_occlusion(OCCLUSION_CYCLE[(place + 1) % len(OCCLUSION_CYCLE)])
