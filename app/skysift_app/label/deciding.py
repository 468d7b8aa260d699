"""Working through a photo: from one suggestion to the next, and on to done."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from skysift.assist.sweep import is_covered
from skysift.core.arrays import Floats
from skysift.core.boxes import Boxes
from skysift.core.window import Window
from skysift.store.images import ImageRecord
from skysift.store.overview import finished_rectangles
from skysift_app.label.edit_tool import Mode
from skysift_app.label.editor import neighbour

if TYPE_CHECKING:
    from skysift_app.label.page import LabelPage

SWEPT_FROM_PX = 150_000_000
"""Nobody has looked over more than this at a glance, so Space starts a sweep instead of calling it all done."""


class Deciding:
    """During a sweep, everything here keeps to the cell on screen."""

    def __init__(self, page: LabelPage) -> None:
        self._page, self._editor, self._sweep, self._session = page, page.editor, page.sweep, page.session
        page.sweep.completed.connect(self._finish_image)

    def _within(self, boxes: Boxes, window: Window | None = None) -> Boxes:
        window = window or self._sweep.cell
        return boxes[np.flatnonzero(window.contains(boxes.centres_px))] if window else boxes

    @property
    def undecided(self) -> Boxes:
        return self._within(self._editor.pending)

    def go_to(self, box: Boxes) -> None:
        self._editor.select(box.ids)
        if len(box):
            self._page.view.zoom_to(box.xyxy[0])

    def step_box(self, step: int) -> None:
        self.go_to(neighbour(self._within(self._editor.boxes), self._editor.selected, step))

    def zoom_out(self) -> None:
        if self._sweep.cell:
            self._sweep.show_cell()
        else:
            self._page.view.fit()

    def _decide(self, decision: Callable[[], None], *, from_label: bool) -> None:
        """Deciding one suggestion leads on to the next."""
        before = self._editor.selected
        decision()
        suggested = len(before) == 1 and before.ids[0] < 0
        if suggested or (from_label and len(before) <= 1 and len(self.undecided)):
            self.go_to(neighbour(self.undecided, before))
            if not len(self.undecided):
                self.zoom_out()

    def accept(self) -> None:
        if self._page.tool.mode is Mode.SELECT:
            self._decide(self._editor.accept, from_label=True)
        else:
            self._page.tool.draw_in_middle()

    def delete(self) -> None:
        self._decide(self._editor.delete, from_label=False)

    def accept_all(self) -> None:
        if not self._sweep.seeking:
            self._editor.select(self.undecided.ids)
            self._editor.accept()
            self._editor.select(())

    def _is_decided(self, window: Window | None) -> bool:
        """If not, lead to the first suggestion that is left."""
        if len(left := self._within(self._editor.pending, window)):
            self.go_to(neighbour(left, Boxes.of()))
            self._page.hint(f"Not done yet: {len(left):,} undecided here. Accept or reject each.")
        elif self._editor.loading:
            self._page.hint("The boxes are still loading.")
        return not (len(left) or self._editor.loading)

    def _done(self, image: ImageRecord) -> Floats:
        return finished_rectangles(self._session.project.database, image.id, for_every_class=True)

    def finish(self) -> None:
        if not (image := self._session.image) or self._sweep.seeking:
            return
        if self._sweep.cell:
            if self.finish_rectangle(np.array(self._sweep.cell.xyxy)):
                self._sweep.step(1)
        elif image.bounds.area > SWEPT_FROM_PX and not (
            image.problem or (self._done(image) == image.bounds.xyxy).all(1).any()
        ):
            self._sweep.start()
        else:
            self._finish_image()

    def finish_rectangle(self, xyxy: Floats) -> bool:
        if not (image := self._session.image) or not self._is_decided(window := Window.around(xyxy)):
            return False
        if not is_covered(window, self._done(image)):
            self._session.project.ground.mark_rectangle(image.id, window)
        self._editor.select(())
        return True

    def _finish_image(self) -> None:
        if (image := self._session.image) and (image.problem or self._is_decided(None)):
            if not image.problem:
                self._session.project.ground.mark_done([image.id])
            self._page.show_ground()
            if not (self._page.assist.lead_on() or self._page.filmstrip.step(1)):
                self._page.view.fit()
                self._page.hint("That was the last photo in the list. The count and the report are on the Map page.")

    def reopen(self) -> None:
        if self._session.image:
            self._session.project.ground.reopen([self._session.image.id])

    def next_remark(self) -> None:
        """Go to the next flag or note, in this photo and then in the others, going round."""
        bar, photos = self._page.side.remarks, self._page.filmstrip.index.rows
        later = [remark for remark in bar.all if (remark.id or 0) > ((bar.shown and bar.shown.id) or 0)]
        if not later and self._session.image:
            ids = photos["id"][photos["flagged"] | photos["notes"].astype(bool)]
            for image_id in np.roll(ids, -np.searchsorted(ids, self._session.image.id, "right"))[:1].tolist():
                self._session.show_image(image_id)
            later = bar.all
        if not later:
            return self._page.hint("Nothing is flagged or has a note.")
        self._editor.select(later[0].find_in(self._editor.boxes).ids)
        bar.display(later[0])  # its suggestion may be hidden or rejected
        if later[0].place:
            self._page.view.zoom_to(np.array(later[0].place))
        else:
            self._page.view.fit()
