"""The Label page: the filmstrip, the photo and the side panel."""

from collections.abc import Callable, Mapping

import numpy as np
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QSplitter, QWidget

from skysift.core.boxes import Boxes
from skysift.core.overlap import iou
from skysift_app.canvas.box_layer import BoxLayer
from skysift_app.canvas.image_view import ImageView
from skysift_app.label.assist import Assist
from skysift_app.label.edit_tool import EditTool
from skysift_app.label.editor import Editor
from skysift_app.label.filmstrip import Filmstrip
from skysift_app.label.position import Position
from skysift_app.label.side_panel import SidePanel
from skysift_app.shell.page import Page
from skysift_app.shell.session import Session
from skysift_app.shell.widgets import STRETCH, button, column, frame, row

TOOLS = (
    "photo.previous", "photo.next", "box.draw", "box.ignore", "box.accept", "box.accept_all", "box.delete",
    "edit.undo", "edit.redo", "view.fit", "view.hide",
)  # fmt: skip


class LabelPage(Page):
    def __init__(self, session: Session, commands: Mapping[str, QAction]) -> None:
        super().__init__(session, commands)
        self.editor, self.view, self.filmstrip = Editor(session), ImageView(session.tiles), Filmstrip(session)
        self.view.tool = self.tool = EditTool(self.view, self.editor)
        self._labels, self._suggestions = BoxLayer(), BoxLayer(dashed=True)
        self.view.layers += [self._suggestions, self._labels]
        self.side = SidePanel(session, self.editor)
        done = button("Done and next", self.finish_photo, "check-circle-outline", primary=True)
        bar = frame(row(*map(self.tool_button, TOOLS), STRETCH, done, margin=5, spacing=2), "panel")
        splitter = QSplitter(handleWidth=1, childrenCollapsible=False)
        for part in (self.filmstrip, frame(column(bar, self.view, spacing=0, grow=self.view)), self.side):
            splitter.addWidget(part)
        splitter.setStretchFactor(1, 1)
        splitter.setSizes([230, 800, 240])
        self.setLayout(row(splitter))
        self.assist, self.position = Assist(self), Position(self)
        self.position.changed.connect(self._show_status)
        session.image_changed.connect(self._show_image)
        session.classes_changed.connect(self._show_boxes)
        self.editor.boxes_changed.connect(self._show_boxes)
        self.editor.selection_changed.connect(self.view.update)
        self.filmstrip.refreshed.connect(self._show_status)
        self._show_image()
        self._show_boxes()

    def main_view(self) -> QWidget:
        return self.view

    def receive(self, request: object) -> None:
        if isinstance(request, np.ndarray):
            overlap = iou(self.editor.boxes.xyxy, request)
            self.editor.select(self.editor.boxes.ids[(overlap > 0.3) & (overlap == overlap.max(initial=0))][:1])
            self.view.zoom_to(request)

    def _show_image(self) -> None:
        self.tool.escape()
        self.view.show_image(self.session.image)
        self.view.prefetch(
            self.session.project.images.all([id_ for step in (1, -1) if (id_ := self.filmstrip.neighbour(step))])
        )
        self._show_status()

    def _show_boxes(self) -> None:
        boxes = self.editor.boxes
        self._labels.boxes, self._suggestions.boxes = boxes[boxes.ids > 0], self.editor.pending
        self._labels.colours = self._suggestions.colours = {known.id: known.colour for known in self.session.classes}
        self.view.update()

    def _show_status(self) -> None:
        images, image = self.filmstrip.summaries.values(), self.session.image
        self.status_changed.emit(
            f"{sum(s.done for s in images):,} of {len(images):,} done     {image.name if image else ''}     {self.position.words}"
        )

    def _go_to(self, box: Boxes) -> None:
        self.editor.select(box.ids)
        if len(box):
            self.view.zoom_to(box.xyxy[0])

    def step_box(self, step: int) -> None:
        self._go_to(self.editor.neighbour(self.editor.boxes, self.editor.selected, step))

    def _decide(self, decision: Callable[[], None]) -> None:
        """Deciding one suggestion leads on to the next."""
        before = self.editor.selected
        decision()
        if len(before) == 1 and before.ids[0] < 0:
            self._go_to(self.editor.neighbour(self.editor.pending, before))
            if not len(self.editor.pending):
                self.view.fit()

    def accept(self) -> None:
        self._decide(self.editor.accept)

    def delete(self) -> None:
        self._decide(self.editor.delete)

    def finish_photo(self) -> None:
        if len(self.editor.pending):
            self._go_to(self.editor.neighbour(self.editor.pending, Boxes.of()))
            self.status_changed.emit(
                f"{len(self.editor.pending):,} suggestions are undecided. Enter accepts, Del rejects."
            )
        elif image := self.session.image:
            if not image.problem:
                self.session.project.ground.mark_done([image.id])
            self.filmstrip.step(1)

    def detect(self) -> None:
        if self.session.image:
            self.session.detection.queue.show(self.session.image.id, again=True)

    def toggle_boxes(self) -> None:
        self._labels.visible = self._suggestions.visible = not self._labels.visible
        self.view.update()
