"""The left button on the Label page: select, move, resize and draw."""

from enum import Enum, auto

import numpy as np
from PySide6.QtCore import QLineF, QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from skysift.core.arrays import Floats, Mask
from skysift.core.window import Window
from skysift_app.canvas.box_layer import draw_rectangles
from skysift_app.canvas.view import Tool, View
from skysift_app.canvas.viewport import Viewport
from skysift_app.label.editor import Editor

REACH = 5
"""How near, on screen, the pointer must be to an edge; and how far it must travel to be a drag."""
Cursor = Qt.CursorShape
EDGE_CURSORS = {
    (0,): Cursor.SizeHorCursor, (2,): Cursor.SizeHorCursor, (1,): Cursor.SizeVerCursor, (3,): Cursor.SizeVerCursor,
    (0, 1): Cursor.SizeFDiagCursor, (2, 3): Cursor.SizeFDiagCursor,
    (0, 3): Cursor.SizeBDiagCursor, (1, 2): Cursor.SizeBDiagCursor,
}  # fmt: skip


class Mode(Enum):
    SELECT = auto()
    DRAW = auto()
    IGNORE = auto()


def _ordered(xyxy: Floats) -> Floats:
    return np.sort(xyxy.reshape(-1, 2, 2), axis=1).reshape(-1, 4)


class EditTool(Tool):
    def __init__(self, view: View, editor: Editor) -> None:
        self._view, self._editor, self.mode = view, editor, Mode.SELECT
        self._start_px: Floats | None = None
        self._pointer_px: Floats = np.zeros(2)
        self._edges: Mask = np.zeros(4, bool)
        self._dragging = self._adding = False

    def _set_mode(self, mode: Mode) -> None:
        self.mode, self._start_px = mode, None
        self._view.setCursor(Cursor.ArrowCursor if mode is Mode.SELECT else Cursor.CrossCursor)
        self._view.setFocus()
        self._view.update()

    def start_drawing(self) -> None:
        self._editor.select(())
        self._set_mode(Mode.DRAW)

    def start_ignoring(self) -> None:
        self._editor.select(())
        self._set_mode(Mode.IGNORE)

    def escape(self) -> None:
        self._editor.select(())
        self._set_mode(Mode.SELECT)

    def _edges_at(self, point_px: Floats) -> Mask:
        """The edges of the one selected box that the pointer is on."""
        reach_px, xyxy = REACH / self._view.viewport.zoom, self._editor.selected.xyxy
        if len(xyxy) != 1:
            return np.zeros(4, bool)
        inward_px = (np.tile(point_px, 2) - xyxy[0]) * (1, 1, -1, -1)
        # The middle of even a tiny box is left for moving it.
        near: Mask = inward_px <= np.minimum(reach_px, np.tile(xyxy[0, 2:] - xyxy[0, :2], 2) / 4)
        return near & (inward_px >= -reach_px).all()

    def press(self, point_px: Floats, modifiers: Qt.KeyboardModifier) -> None:
        if self.mode is not Mode.SELECT and self._start_px is not None:
            return  # the second click of a box drawn with two
        self._start_px, self._pointer_px, self._dragging = point_px, point_px, False
        self._adding = bool(modifiers & (Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.ControlModifier))
        self._edges = self._edges_at(point_px) & (not self._adding)
        if self.mode is not Mode.SELECT or self._edges.any():
            return
        boxes, selected = self._editor.boxes, self._editor.selected.ids
        reach_px = 2 / self._view.viewport.zoom
        under = boxes[np.all(np.abs(boxes.centres_px - point_px) <= boxes.sizes_px / 2 + reach_px, axis=1)]
        hit = under.ids[np.argsort(under.areas_px)[:1]]
        if self._adding:
            self._editor.select(np.setxor1d(selected, hit))
        elif not np.isin(hit, selected).any():
            self._editor.select(hit)
        self._edges[:] = len(hit) and not self._adding

    def move(self, point_px: Floats) -> None:
        self._pointer_px = point_px
        if self._start_px is not None:
            self._dragging |= bool(np.abs(point_px - self._start_px).max() * self._view.viewport.zoom >= REACH)
        elif self.mode is Mode.SELECT:
            edges = tuple(np.flatnonzero(self._edges_at(point_px)).tolist())
            self._view.setCursor(EDGE_CURSORS.get(edges, Cursor.ArrowCursor))
            return
        self._view.update()

    def _draft(self) -> Floats | None:
        """The corners that the drag has reached."""
        if self._start_px is None or not self._dragging:
            return None
        shift_px = self._pointer_px - self._start_px
        if self._edges.all() and len(self._editor.selected):
            return self._editor.moved(shift_px)
        if self._edges.any():
            return self._view.bounds.clip(_ordered(self._editor.selected.xyxy + np.tile(shift_px, 2) * self._edges))
        return self._view.bounds.clip(_ordered(np.concatenate((self._start_px, self._pointer_px))))

    def release(self, point_px: Floats) -> None:
        self.move(point_px)
        draft, mode = self._draft(), self.mode
        if draft is None and mode is not Mode.SELECT:
            return  # the first click of a box drawn with two
        self._set_mode(Mode.SELECT)
        if draft is None or not len(draft) or (draft[:, 2:] - draft[:, :2] < 1).any():
            return
        if mode is not Mode.SELECT:
            self._editor.add(draft[0], ignore=mode is Mode.IGNORE)
        elif self._edges.any():
            self._editor.reshape(draft)
        else:
            boxes = self._editor.boxes
            self._editor.select(
                np.union1d(self._editor.selected.ids, boxes.ids[Window.around(draft).contains(boxes.centres_px)])
            )

    def paint(self, painter: QPainter, viewport: Viewport) -> None:
        draft, selected = self._draft(), self._editor.selected.xyxy
        if draft is not None:
            selected = draft if self._edges.any() else np.concatenate((selected, draft))
        corners = viewport.to_screen(selected[viewport.visible.touches(selected)]).round()
        for colour, width in ((QColor(0, 0, 0, 160), 3), (QColor("white"), 1)):
            painter.setPen(QPen(colour, width))
            draw_rectangles(painter, corners + np.array((-3, -3, 2, 2)) * (draft is None))
        if len(selected) == 1 and draft is None:
            painter.setPen(QColor("black"))
            painter.setBrush(QColor("white"))
            points = (corners + np.array((-3, -3, 2, 2)))[:, [[0, 1], [2, 1], [0, 3], [2, 3]]].reshape(-1, 2)
            draw_rectangles(painter, np.hstack((points - 3, points + 3)))
        if self.mode is not Mode.SELECT:
            (x, y), (width, height) = viewport.to_screen(self._pointer_px), viewport.size
            painter.setPen(QPen(QColor(255, 255, 255, 150), 1))
            painter.drawLines([QLineF(QPointF(x, 0), QPointF(x, height)), QLineF(QPointF(0, y), QPointF(width, y))])
