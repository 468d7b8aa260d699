"""The sweep: stepping through an image at working zoom, and marking its ground done."""

from functools import partial

import numpy as np
from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QPainter

from skysift.assist.sweep import first_to_see, plan_cells
from skysift.core.window import Window
from skysift.store.overview import finished_rectangles
from skysift_app.canvas.box_layer import draw_rectangles
from skysift_app.canvas.image_view import ImageView
from skysift_app.canvas.viewport import Viewport
from skysift_app.shell.session import Session
from skysift_app.shell.tasks import Latest

CELL_SHARE = 0.9
"""The rest of the view shows the ground round the cell, so that an object on its edge is seen whole."""
SHADE = QColor(0, 0, 0, 90)


class Sweep(QObject):
    """Holds no progress of its own: it goes on from the finished rectangles, whenever and at whatever zoom."""

    changed = Signal()
    completed = Signal()
    """All of the image's ground is done."""

    def __init__(self, session: Session, view: ImageView) -> None:
        super().__init__(session)
        self._session, self._view = session, view
        self.cells: list[Window] = []
        self.cell: Window | None = None
        self._empty = set[Window]()
        self._seeking = Latest()
        view.resized.connect(self.show_cell)

    @property
    def seeking(self) -> bool:
        return self._seeking.running

    @property
    def words(self) -> str:
        return f"screen {self.cells.index(self.cell) + 1:,} of {len(self.cells):,}" if self.cell else "finding ground"

    def toggle(self) -> None:
        if self.cells:
            self.stop()
            self._view.fit()  # Space now marks all of it done
        else:
            self.start()

    def start(self, zoom: float | None = None) -> None:
        """By default at the present zoom if the operator has zoomed in, else at full size or twice the fitted size."""
        if not (image := self._session.image) or image.problem:
            return self.changed.emit()
        viewport = self._view.viewport
        fitted = viewport.fitted(image.bounds.xyxy).zoom
        zoom = zoom or (viewport.zoom if viewport.zoom > max(1.1 * fitted, 0.2) else max(1, min(2 * fitted, 2)))
        self.cells, self.cell = plan_cells(image.bounds, CELL_SHARE * np.divide(viewport.size, zoom)), None
        self._empty = set()
        self.step(1)

    def stop(self) -> None:
        self._seeking.drop()
        self.cells, self.cell = [], None
        self.changed.emit()

    def step(self, step: int) -> None:
        """Go on to the next cell that is not done, round to those that were skipped; or back to any."""
        if not (image := self._session.image) or not self.cells or self.seeking:
            return
        place = self.cells.index(self.cell) if self.cell else -1
        ahead = self.cells[place + 1 :] + self.cells[: place + 1] if step > 0 else self.cells[: max(place, 0)][::-1]
        cells = [cell for cell in ahead if cell not in self._empty]
        done = finished_rectangles(self._session.project.database, image.id, for_every_class=True)
        done = done[(done != image.bounds.xyxy).any(1) & (step > 0)]  # a finished image can be swept again
        task = self._seeking.take(self._session.run("", partial(first_to_see, image.source, cells, done)))
        task.finished.connect(partial(self._arrive, step))
        task.failed.connect(self.stop)
        self.changed.emit()

    def _arrive(self, step: int, found: tuple[Window | None, set[Window]]) -> None:
        self.cell = found[0] or self.cell
        self._empty |= found[1]
        if not found[0] and step > 0:
            self.stop()
            self.completed.emit()
            return
        self.show_cell()
        self.changed.emit()

    def show_cell(self) -> None:
        if self.cell:
            self._view.set_viewport(self._view.viewport.fitted(self.cell.xyxy, CELL_SHARE))
            for following in self.cells[self.cells.index(self.cell) + 1 :][:1]:
                self._view.prefetch_view(self._view.viewport.fitted(following.xyxy, CELL_SHARE))

    def paint(self, painter: QPainter, viewport: Viewport) -> None:
        if self.cell:
            x1, y1, x2, y2 = viewport.to_screen(self.cell.xyxy).round().clip(0, np.tile(viewport.size, 2))
            right, bottom = viewport.size
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(SHADE)
            around = (0, 0, right, y1), (0, y2, right, bottom), (0, y1, x1, y2), (x2, y1, right, y2)
            draw_rectangles(painter, np.array(around))
