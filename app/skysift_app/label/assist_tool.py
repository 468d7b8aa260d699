"""The left button while Click to box is on."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from skysift.assist.click import Click
from skysift.core.arrays import Floats
from skysift.core.boxes import Boxes
from skysift.core.overlap import iou
from skysift.store import review
from skysift_app.canvas.box_layer import grown
from skysift_app.canvas.view import Tool, rectangle
from skysift_app.canvas.viewport import Viewport
from skysift_app.label.assist_clicks import ClickClient
from skysift_app.label.edit_tool import REACH

if TYPE_CHECKING:
    from skysift_app.label.page import LabelPage

NEAREST_LABELS, NEWEST_LABELS, REPEATED_IOU = 300, 200, 0.85
HELD_WITHIN = 40
"""A new box stays selected, so that a key can change or delete it, until the pointer is this far from it on screen."""


class ClickTool(Tool):
    """Shows the box that a click would give. A drag draws one by hand instead.

    With Ctrl held, the button selects, moves and resizes as usual.
    """

    def __init__(self, page: LabelPage, client: ClickClient) -> None:
        self._page, self._session, self._client = page, page.session, client
        self.guessing = True
        """The model chooses the class until the operator does."""
        self.preview = Boxes.of()
        self._previewed_px: Floats = np.full(2, np.inf)
        self._pointer_px: Floats | None = None
        self._start_px: Floats | None = None
        self._base: Click | None = None
        self._dragging, self._editing, self._edition = False, False, 0

    def refresh(self) -> None:
        """Something that the answer depends on has changed."""
        self._base, self.preview, self._edition = None, Boxes.of(), self._edition + 1
        if self._page.view.tool is self:
            self._hover()

    def leave_photo(self) -> None:
        self._pointer_px = self._start_px = None
        self.refresh()

    def _click_at(self, point_px: Floats) -> Click | None:
        session, editor, image = self._session, self._page.editor, self._session.image
        if not image or image.problem or not image.bounds.contains(point_px):
            return None
        if self._base is None:
            database, card = session.project.database, session.model.card
            class_map = session.project.classes.map_for(card)
            guess = self.guessing and editor.class_id in class_map and not isinstance(self._client.network, Path)
            scale = review.search_scale(database, image.id, card.id) or card.pixel_scale
            newest = review.labels_of(database, newest=NEWEST_LABELS)[1]
            class_id = None if guess else editor.class_id
            self._base = Click(image.source, image.bounds, point_px, class_map, class_id, editor.labels, newest, scale)
        labels = self._base.labels
        nearest = labels[np.argsort(np.abs(labels.centres_px - point_px).max(1))[:NEAREST_LABELS]]
        return replace(self._base, point_px=point_px, labels=nearest, zoom=self._page.view.viewport.zoom)

    def _hover(self) -> None:
        if self._pointer_px is not None and (click := self._click_at(self._pointer_px)):
            self._client.ask(click, partial(self._show, self._edition, click.point_px), hover=True)
        else:
            self._show(self._edition, self._previewed_px, Boxes.of())

    def _show(self, edition: int, point_px: Floats, box: Boxes) -> None:
        if edition == self._edition:
            self.preview, self._previewed_px = box, point_px
            self._page.view.update()

    def _on_screen(self, a_px: Floats, b_px: Floats) -> float:
        return float(np.abs(a_px - b_px).max()) * self._page.view.viewport.zoom

    def press(self, point_px: Floats, modifiers: Qt.KeyboardModifier) -> None:
        self._editing = bool(modifiers & Qt.KeyboardModifier.ControlModifier)
        if self._editing:
            return self._page.tool.press(point_px, Qt.KeyboardModifier.NoModifier)
        self._start_px, self._pointer_px, self._dragging = point_px, point_px, False
        self._page.editor.select(())

    def move(self, point_px: Floats) -> None:
        if self._editing:
            return self._page.tool.move(point_px)
        view, editor, self._pointer_px = self._page.view, self._page.editor, point_px
        view.setCursor(Qt.CursorShape.CrossCursor)
        if self._start_px is not None:
            self._dragging |= self._on_screen(point_px, self._start_px) >= REACH
            view.update()
            return
        if len(editor.selected) == 1 and editor.selected.ids[0] > 0:
            corners = editor.selected.xyxy[0]
            if self._on_screen(point_px, np.clip(point_px, corners[:2], corners[2:])) > HELD_WITHIN:
                editor.select(())
        self._hover()

    def _draft(self) -> Floats | None:
        if self._start_px is None or self._pointer_px is None or not self._dragging:
            return None
        return self._page.view.bounds.clip(np.sort((self._start_px, self._pointer_px), axis=0).ravel())

    def release(self, point_px: Floats) -> None:
        if self._editing:
            self._editing = False
            return self._page.tool.release(point_px)
        if (start_px := self._start_px) is None or not (image := self._session.image):
            return
        self.move(point_px)
        draft, self._start_px = self._draft(), None
        if draft is not None:
            if (draft[2:] - draft[:2] >= 1).all():
                self._page.editor.add(draft)
        elif len(self.preview) and self._on_screen(start_px, self._previewed_px) < 2:
            self._add(image.id, self.preview)
        elif click := self._click_at(start_px):
            self._client.ask(click, partial(self._add, image.id), hover=False)

    def _add(self, image_id: int, box: Boxes) -> None:
        editor, image = self._page.editor, self._session.image
        if not len(box):
            self._page.hint("No object was found there. Drag to draw its box.")
        elif not image or image.id != image_id:
            self._session.project.labels.add(image_id, box)
        elif iou(editor.labels.xyxy, box.xyxy[0]).max(initial=0) < REPEATED_IOU:  # a double click is one click
            editor.add(box.xyxy[0], class_id=int(box.class_ids[0]))

    def paint(self, painter: QPainter, viewport: Viewport) -> None:
        self._page.tool.paint(painter, viewport)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        draft, classes = self._draft(), {known.id: known for known in self._session.classes}
        if draft is None and (not len(self.preview) or len(self._page.editor.selected)):
            return
        xyxy = self.preview.xyxy[0] if draft is None else draft
        known = classes.get(int(self.preview.class_ids[0]) if draft is None else self._page.editor.class_id or 0)
        corners = viewport.to_screen(xyxy).round()
        for colour, margin in ((QColor(0, 0, 0, 160), 1), (QColor("white"), 0)):
            painter.setPen(QPen(colour, 1))
            painter.drawRect(rectangle(grown(corners, margin)))
        if known:
            size = painter.fontMetrics().size(0, known.name).toSizeF()
            tag = QRectF(QPointF(corners[2] + 10, corners[1] - size.height() - 6), size).adjusted(-4, 0, 4, 0)
            painter.fillRect(tag, QColor(0, 0, 0, 190))
            painter.setPen(QColor(known.colour))
            painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, known.name)
