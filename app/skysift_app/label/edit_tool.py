"""The left button on the Label page: select, move, resize and draw."""

from collections.abc import Callable
from enum import Enum, auto

import numpy as np
from PySide6.QtCore import QLineF, QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from skysift.core.arrays import Floats, Ints, Mask
from skysift.core.window import Window
from skysift_app.canvas.box_layer import draw_rectangles, grown
from skysift_app.canvas.view import Tool, View
from skysift_app.canvas.viewport import Viewport
from skysift_app.label.editor import Editor

REACH = 5
"""How near, on screen, the pointer must be to an edge; and how far it must travel to be a drag."""
KEYED_SIDE, RINGED_UP_TO = 40, 600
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
    DONE = auto()


def _ordered(xyxy: Floats) -> Floats:
    return np.sort(xyxy.reshape(-1, 2, 2), axis=1).reshape(-1, 4)


class EditTool(Tool):
    """`drawn` is given each rectangle made in a mode other than SELECT."""

    def __init__(
        self, view: View, editor: Editor, drawn: Callable[[Mode, Floats], None], mode_changed: Callable[[], None]
    ) -> None:
        self._view, self._editor, self.mode = view, editor, Mode.SELECT
        self._drawn, self._mode_changed = drawn, mode_changed
        self._start_px: Floats | None = None
        self._pointer_px: Floats = np.zeros(2)
        self._clicked_px: Floats = np.full(2, np.inf)
        self._edges: Mask = np.zeros(4, bool)
        self._dragging = self._adding = self._on_selection = False

    def _set_mode(self, mode: Mode) -> None:
        self.mode, self._start_px = mode, None
        self._view.setCursor(Cursor.ArrowCursor if mode is Mode.SELECT else Cursor.CrossCursor)
        self._view.update()
        self._mode_changed()

    def start(self, mode_name: str) -> None:
        self._editor.select(())
        self._set_mode(Mode[mode_name])
        self._view.setFocus()

    def escape(self) -> None:
        self._editor.select(())
        self._set_mode(Mode.SELECT)

    def draw_in_middle(self) -> None:
        """Draw without the mouse. The arrow keys then move and size the box."""
        viewport, mode = self._view.viewport, self.mode
        self._set_mode(Mode.SELECT)
        xyxy = grown(np.tile(viewport.centre_px, 2), KEYED_SIDE / 2 / viewport.zoom)
        self._drawn(mode, self._view.bounds.clip(xyxy.round()))

    def _under(self, point_px: Floats) -> Ints:
        """The ids of the boxes at a point, smallest first."""
        boxes, near = self._editor.boxes, Window.around(grown(np.tile(point_px, 2), 2 / self._view.viewport.zoom))
        under = boxes[np.flatnonzero(near.touches(boxes.xyxy))]
        return under.ids[np.lexsort((under.ids, under.areas_px))]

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
        # Pressing again where a box was picked keeps it, to be dragged or, after a click, passed over for the next.
        again = bool(np.abs(point_px - self._clicked_px).max() * self._view.viewport.zoom < REACH)
        self._on_selection = again and bool(self._edges.any())
        if self.mode is not Mode.SELECT or self._edges.any() or self._adding:
            return
        under, selected = self._under(point_px), self._editor.selected.ids
        self._on_selection = bool(np.isin(under if again else under[:1], selected).any())
        if not self._on_selection:
            self._editor.select(under[:1])
        self._edges[:] = len(under) > 0

    def _click(self, point_px: Floats) -> None:
        under, selected, self._clicked_px = self._under(point_px), self._editor.selected.ids, point_px
        if self._adding:
            self._editor.select(np.setxor1d(selected, under[:1]))
        elif self._on_selection:
            passed = np.flatnonzero(under == selected[0]) + 1 if len(selected) == 1 else 0
            self._editor.select(np.roll(under, -np.sum(passed))[:1])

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
        if self._start_px is None:
            return  # Esc was pressed during the drag
        self.move(point_px)
        draft, mode = self._draft(), self.mode
        if draft is None and mode is not Mode.SELECT:
            return  # the first click of a box drawn with two
        self._set_mode(Mode.SELECT)
        if draft is None:
            self._click(point_px)
        elif not len(draft) or (draft[:, 2:] - draft[:, :2] < 1).any():
            return
        elif mode is not Mode.SELECT:
            self._drawn(mode, draft[0])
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
        corners = grown(corners, 3 if draft is None else 0) - (1, 1, 0, 0)
        if len(corners) <= RINGED_UP_TO:
            painter.setPen(QPen(QColor(0, 0, 0, 180), 1))
            draw_rectangles(painter, grown(corners, 1))
        painter.setPen(QPen(QColor("white"), 1 if len(corners) <= RINGED_UP_TO else 0))
        draw_rectangles(painter, corners)
        if len(selected) == 1 and draft is None:
            painter.setPen(QColor("black"))
            painter.setBrush(QColor("white"))
            points = grown(corners, 1)[:, [[0, 1], [2, 1], [0, 3], [2, 3]]].reshape(-1, 2)
            draw_rectangles(painter, np.hstack((points - 3, points + 3)))
        if self.mode is not Mode.SELECT:
            (x, y), (width, height) = viewport.to_screen(self._pointer_px), viewport.size
            painter.setPen(QPen(QColor(255, 255, 255, 150), 1))
            painter.drawLines([QLineF(QPointF(x, 0), QPointF(x, height)), QLineF(QPointF(0, y), QPointF(width, y))])
