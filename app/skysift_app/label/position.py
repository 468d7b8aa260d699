"""The photo's ground resolution and place in the status bar, and where the selected box is on the ground."""

from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QApplication

from skysift.core.progress import Progress
from skysift.geo import wording
from skysift.geo.lens import ground_m_per_px
from skysift.store.history import Change
from skysift_app.shell.tasks import Latest

if TYPE_CHECKING:
    from skysift.geo.placement import Placement
    from skysift_app.label.page import LabelPage


class Position(QObject):
    """A box is located only once its photo is registered to its neighbours, since the heading tag may be wrong."""

    changed = Signal()

    def __init__(self, page: LabelPage) -> None:
        super().__init__(page)
        self._page, self._session, self.words = page, page.session, ""
        self._placement: Placement | None = None
        self._placing = Latest()
        self._m_per_px: float | None = None
        self._copy_when_placed = False
        page.session.image_changed.connect(self._forget)
        page.session.changed.connect(self._hear)
        page.editor.selection_changed.connect(self._show)
        page.editor.boxes_changed.connect(self._show)
        self._forget()

    def copy(self) -> None:
        if not len(self._page.editor.selected):
            self._page.hint("Select a box to copy its coordinates.")
        elif self._placing.running:
            self._copy_when_placed = True
            self._page.hint("Finding its position…")
        else:
            coordinates, remark = self._locate()
            if coordinates:
                QApplication.clipboard().setText(coordinates)
            self._page.hint(
                f"Copied {coordinates} {remark}" if coordinates else f"Nothing was copied, as there is {remark}"
            )

    def _hear(self, change: Change) -> None:
        if change.tables & {"flights", "flight_photos"}:
            self._forget()

    def _forget(self) -> None:
        self._placing.drop()
        self._placement = self._m_per_px = None
        self._copy_when_placed = False
        if (image := self._session.image) and not image.camera.transform:
            self._m_per_px = ground_m_per_px(image.camera, image.bounds)
        self._show()

    def _show(self) -> None:
        words, image, selected = [], self._session.image, len(self._page.editor.selected) == 1
        worth_placing = image and (image.camera.transform or (selected and image.camera.latitude is not None))
        if image and worth_placing and not self._placing.task:
            self._place(image.id)
        if self._m_per_px:
            words.append(f"{self._m_per_px * 100:.1f} cm/px")
        if selected and self._placement:
            words.append(" ".join(filter(None, self._locate())))
        elif image and image.camera.latitude is not None and image.camera.longitude is not None:
            words.append(f"Taken at {wording.coordinates((image.camera.longitude, image.camera.latitude))}")
        if self.words != (joined := "     ".join(words)):
            self.words = joined
            self.changed.emit()

    def _place(self, image_id: int) -> None:
        project = self._session.project

        def job(progress: Progress) -> tuple[Placement | None, float | None]:
            from skysift.geo.registration import place_image

            placement = place_image(project, image_id, progress=progress)
            return placement, placement.m_per_px if placement else None

        def placed(result: tuple[Placement | None, float | None]) -> None:
            self._placement, self._m_per_px = result
            self._show()
            if self._copy_when_placed:
                self.copy()

        self._placing.take(self._session.run("", job)).finished.connect(placed)

    def _locate(self) -> tuple[str, str]:
        """The first selected box's coordinates, and how sure they are or why there are none."""
        if not (placement := self._placement):
            return "", "no position: the photo has no GPS"
        located = placement.locate(self._page.editor.selected.xyxy[:1])
        if not placement.frame or np.isnan(located.error_m[0]):
            return "", located.basis[0].value
        size = "{:.1f} by {:.1f} m".format(*located.size_m[0]) if placement.view else located.basis[0].value
        coordinates = wording.coordinates(placement.frame.to_lonlat(located.ground_m[0]).tolist())
        return coordinates, f"{wording.radius(located.error_m[0])}, {size}"
