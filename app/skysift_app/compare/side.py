"""One model's half of the side-by-side view."""

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QImage, QPainter, QRegion
from PySide6.QtWidgets import QWidget

from skysift.core.arrays import Floats
from skysift.core.boxes import Boxes
from skysift.evaluation.evaluation import Evaluation
from skysift.evaluation.heat import HeatMap
from skysift_app.canvas.box_layer import BoxLayer
from skysift_app.canvas.image_view import ImageView
from skysift_app.canvas.view import rectangle
from skysift_app.canvas.viewport import Viewport
from skysift_app.compare.chooser import COLOURS, LETTERS
from skysift_app.shell.session import Session
from skysift_app.shell.widgets import STRETCH, column, row, text

KINDS = {"Hits": "#56B4E9", "False alarms": "#FF4F9A", "Misses": "#F0E442"}
CLICK_REACH = 4


class HeatLayer:
    def __init__(self) -> None:
        self.heat: HeatMap | None = None

    def paint(self, painter: QPainter, viewport: Viewport) -> None:
        if self.heat:
            rows, columns, _ = self.heat.rgba.shape
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            picture = QImage(self.heat.rgba.data, columns, rows, QImage.Format.Format_RGBA8888)
            painter.drawImage(rectangle(viewport.to_screen(self.heat.window.xyxy)), picture)


class Side(QWidget):
    def __init__(self, session: Session, place: int) -> None:
        super().__init__()
        self._session, self._letter = session, LETTERS[place]
        self.view, self.heat, self._ignored = ImageView(session.tiles), HeatLayer(), BoxLayer()
        self.layers = {kind: BoxLayer(dashed=kind == "False alarms") for kind in KINDS}
        self.view.layers += [self.heat, self._ignored, *self.layers.values(), self]
        self._name, self.counts, self.caption = text(role="heading"), text(role="muted"), text(role="muted", wrap=True)
        self._name.setStyleSheet(f"color: {COLOURS[place]}")
        head, foot = row(self._name, STRETCH, self.counts, margin=6), row(self.caption, margin=6)
        self.setLayout(column(head, self.view, foot, spacing=0, grow=self.view))
        self.view.clicked.connect(self._open)

    def show_patch(self, evaluation: Evaluation, place: int) -> None:
        shown, truth = evaluation.shown, evaluation.shown.truth
        patch, here = truth.patches[place], shown.patch_of == place
        kinds = (
            shown.found[here & shown.hits[0, 0] & (shown.found.scores >= evaluation.threshold)],
            shown.found[here & evaluation.false_alarms],
            truth.objects[(truth.patch_of == place) & ~evaluation.found & truth.of_classes(evaluation.class_ids)],
        )
        for (kind, layer), boxes in zip(self.layers.items(), kinds, strict=True):
            layer.boxes, layer.colours = Boxes.of(boxes.xyxy), {0: KINDS[kind]}
        self._ignored.boxes = patch.labels.ignore_regions
        self._name.setText(f"{self._letter}  {evaluation.model.card.name}")
        self.counts.setText("   ".join(f"{kind} {len(layer.boxes)}" for kind, layer in self.layers.items()))
        if (self.view.image, self.view.bounds) != (patch.image, patch.window):
            self.view.show_image(patch.image)
            self.view.bounds = patch.window
            self.view.fit()
        self.view.update()

    def paint(self, painter: QPainter, viewport: Viewport) -> None:
        """Dim the ground round a rectangle, which is not judged."""
        if self.view.image and self.view.bounds != self.view.image.bounds:
            judged = rectangle(viewport.to_screen(self.view.bounds.xyxy)) & QRectF(self.view.rect())
            painter.setClipRegion(QRegion(self.view.rect()) - QRegion(judged.toRect()))
            painter.fillRect(self.view.rect(), QColor(0, 0, 0, 150))

    def show_heat(self, heat: HeatMap | None, caption: str) -> None:
        self.heat.heat = heat
        self.caption.setText(caption)
        self.view.update()

    def _open(self, point_px: Floats) -> None:
        boxes = Boxes.join(layer.boxes for layer in self.layers.values() if layer.visible)
        reach_px = boxes.sizes_px / 2 + CLICK_REACH / self.view.viewport.zoom
        under = boxes[np.flatnonzero((np.abs(boxes.centres_px - point_px) <= reach_px).all(1))]
        if len(under) and self.view.image:
            self._session.edit_at(self.view.image.id, under.xyxy[under.areas_px.argmin()])
