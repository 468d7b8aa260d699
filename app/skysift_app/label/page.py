"""The Label page: the filmstrip, the photo and the side panel."""

from collections.abc import Iterator, Mapping

import numpy as np
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QShowEvent
from PySide6.QtWidgets import QSplitter, QToolButton, QWidget

from skysift.core.arrays import Floats
from skysift.core.overlap import iou
from skysift.store.overview import finished_rectangles
from skysift_app.canvas.box_layer import BoxLayer
from skysift_app.canvas.image_view import ImageView
from skysift_app.canvas.inset import Inset
from skysift_app.label.assist import Assist
from skysift_app.label.deciding import Deciding
from skysift_app.label.display import Display
from skysift_app.label.edit_tool import EditTool, Mode
from skysift_app.label.editor import Editor
from skysift_app.label.filmstrip import Filmstrip
from skysift_app.label.ground_layer import GroundLayer
from skysift_app.label.hint_line import HintLine
from skysift_app.label.position import Position
from skysift_app.label.preparation import Preparation
from skysift_app.label.side_panel import SidePanel
from skysift_app.label.sweep import Sweep
from skysift_app.shell.page import Page
from skysift_app.shell.session import Session
from skysift_app.shell.widgets import STRETCH, EmptyState, button, column, frame, row

TOOLS = (
    ("photo.previous", "photo.next"),
    ("box.draw", "assist.click", "box.ignore"),
    ("box.accept", "box.accept_all", "box.delete"),
    ("edit.undo", "edit.redo"),
    ("sweep.toggle", "assist.similar", "assist.next"),
    ("view.fit", "view.hide", "view.display"),
)
PAN_STEP = 80
HOW_TO_ADD = "Add a folder of drone photos or an orthomosaic, or drop one on this window."


class LabelPage(Page):
    def __init__(self, session: Session, commands: Mapping[str, QAction]) -> None:
        super().__init__(session, commands)
        self.editor, self.view, self.filmstrip = Editor(session), ImageView(session.tiles), Filmstrip(session)
        self.view.tool = self.tool = EditTool(self.view, self.editor, self._take_rectangle, self._show_state)
        self.side, self.display, self.hints = SidePanel(session, self.editor), Display(session), HintLine()
        self.sweep, self.inset, self._preparation = (
            Sweep(session, self.view),
            Inset(self.view),
            Preparation(session, self.view),
        )
        self._labels, self._suggestions = BoxLayer(), BoxLayer(dashed=True)
        self.ground, self._inset_ground = GroundLayer(0.16), GroundLayer(0.55)
        self.view.layers += [self.ground, self.sweep, self._suggestions, self._labels, self.side.remarks]
        self.inset.layers.insert(1, self._inset_ground)
        self.deciding, self.assist, self.position = Deciding(self), Assist(self), Position(self)
        self._prefetched: list[int] = []

    def lay_out(self) -> Iterator[None]:
        yield
        self._arrange()
        yield
        self._connect()
        self._show_image()
        self._show_boxes()
        yield

    def _arrange(self) -> None:
        self.done = button("Done and next", self.deciding.finish, "check-circle-outline", primary=True)
        groups = (row(*map(self.tool_button, group), spacing=0) for group in TOOLS)
        bar = frame(row(*groups, STRETCH, self.done, margin=5, spacing=12), "panel")
        for tool in bar.findChildren(QToolButton):
            tool.setIconSize(QSize(20, 20))
        self._add = button("Add photos…", self.commands["file.add"].trigger, "folder-plus-outline", primary=True)
        self.empty = EmptyState("image-multiple-outline", "", "", self._add)
        self.view.setLayout(column(self.empty))
        self.view.setAccessibleName("Photo")
        middle = column(bar, self.display, self.assist.strip, self.view, self.hints, spacing=0, grow=self.view)
        splitter = QSplitter(handleWidth=1, childrenCollapsible=False)
        for part in (self.filmstrip, frame(middle), self.side):
            splitter.addWidget(part)
        splitter.setStretchFactor(1, 1)
        splitter.setSizes([240, 800, 240])
        self.setLayout(row(splitter))
        self.filmstrip.list.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.filmstrip.list.addActions([self.commands[id_] for id_ in ("photo.detect", "photo.remove")])

    def _connect(self) -> None:
        session = self.session
        session.image_changed.connect(self._show_image)
        session.classes_changed.connect(self._show_boxes)
        session.changed.connect(lambda change: self.show_ground() if "finished" in change.tables else None)
        session.tasks_changed.connect(self._show_emptiness)
        self.position.changed.connect(self._show_status)
        self.editor.boxes_changed.connect(self._show_boxes)
        self.editor.class_chosen.connect(self._show_state)
        self.editor.selection_changed.connect(self.view.update)
        self.side.remarks.changed.connect(self.view.update)
        self.filmstrip.index.updated.connect(self._show_status)
        self.filmstrip.index.updated.connect(self._prefetch)
        self.sweep.changed.connect(self._show_state)
        self.assist.changed.connect(self._show_state)
        self.display.tone_changed.connect(self.view.set_tone)
        self.display.tone_changed.connect(self.inset.set_tone)
        self.view.viewport_changed.connect(self.hints.show_zoom)

    def main_view(self) -> QWidget:
        return self.view

    def showEvent(self, event: QShowEvent) -> None:
        self._show_status()

    def receive(self, request: object) -> None:
        if isinstance(request, np.ndarray):
            overlap = iou(self.editor.boxes.xyxy, request)
            self.editor.select(self.editor.boxes.ids[overlap >= overlap.max(initial=0.3)][:1])
            self.view.zoom_to(request)
        else:
            self.assist.receive(request)

    def hint(self, words: str) -> None:
        self.hints.say(words)

    def _show_image(self) -> None:
        self.sweep.stop()
        self.tool.escape()
        self.view.show_image(self.session.image)
        self.inset.follow()
        self._prefetch()
        self.show_ground()
        self._show_emptiness()
        self._show_status()

    def _prefetch(self) -> None:
        ids = [id_ for step in (1, -1) if (id_ := self.filmstrip.neighbour(step))]
        if ids != self._prefetched:
            self._prefetched = ids
            self.view.prefetch(sorted(self.session.project.images.all(ids), key=lambda image: ids.index(image.id)))

    def _show_emptiness(self) -> None:
        adding = any(task.title and task is not self.session.detection for task in self.session.tasks)
        self.empty.setVisible(not self.session.image)
        self.empty.title.setText("Getting the photos ready…" if adding else "No photos yet")
        self.empty.advice.setText("Detection will start by itself." if adding else HOW_TO_ADD)
        self._add.setVisible(not adding)
        self.done.setEnabled(bool(self.session.image))
        self.hints.setVisible(bool(self.session.image))

    def show_ground(self) -> None:
        rectangles = finished_rectangles(
            self.session.project.database, self.session.image.id if self.session.image else 0
        )
        whole = rectangles[(rectangles == self.view.bounds.xyxy).all(1)]
        for layer in (self.ground, self._inset_ground):
            layer.rectangles, layer.whole = (whole, True) if len(whole) else (rectangles, False)
        self.inset.update()
        self._show_state()

    def _show_boxes(self) -> None:
        self._labels.boxes, self._suggestions.boxes = self.editor.labels, self.editor.pending
        self._labels.colours = self._suggestions.colours = {known.id: known.colour for known in self.session.classes}
        self._show_state()

    def _show_state(self) -> None:
        toggles = {
            "box.draw": self.tool.mode is Mode.DRAW,
            "box.ignore": self.tool.mode is Mode.IGNORE,
            "sweep.toggle": bool(self.sweep.cells),
            "view.hide": not self._labels.visible,
            "view.display": not self.display.isHidden(),
        }
        for action_id, on in toggles.items():
            self.commands[action_id].setCheckable(True)
            self.commands[action_id].setChecked(on)
        # In a sweep, the inset would hide ground that is about to be marked as seen.
        self.side.dock.setVisible(bool(self.sweep.cells))
        self.inset.move_into(self.side.dock if self.sweep.cells else self.view)
        self.hints.set_state(*self._state())
        self.view.update()

    def _state(self) -> tuple[str, str, str]:
        """Words, an icon and its colour, for the first thing that the operator needs to know."""

        def key(action_id: str) -> str:
            return self.commands[action_id].shortcut().toString().replace("Return", "Enter")

        mode, left, image = self.tool.mode, len(self.deciding.undecided), self.session.image
        name = next((known.name for known in self.session.classes if known.id == self.editor.class_id), "a box")
        drag = f"Drag, or click two corners. {key('box.accept')} draws in the middle, {key('box.escape')} stops."
        keys = f"{key('box.next')} steps, {key('box.accept')} accepts, {key('box.delete')} rejects."
        todo = (
            f"{left:,} to check: {keys}" if left else f"{key('box.draw')} draws a box, {key('photo.done')} marks done."
        )
        todo = todo if left or self.editor.searched else f"No suggestions yet. {todo}"
        todo = f"{self.assist.advice} {key('box.escape')} stops." if self.assist.clicking else todo
        states = (
            (not image or image.problem, f"{key('help.keys')} lists the keys.", "keyboard-outline", "muted"),
            (mode is Mode.DRAW, f"Drawing: {name}. {drag}", "vector-square-plus", "accent"),
            (mode is Mode.IGNORE, f"Drawing a region to ignore. {drag}", "texture-box", "accent"),
            (mode is Mode.DONE, f"Marking ground done. {drag}", "check-circle-outline", "accent"),
            (not self._labels.visible, f"Boxes are hidden. {key('view.hide')} shows them.", "eye-off", "warning"),
            (self.sweep.cells, f"Sweep, {self.sweep.words}. {todo}", "view-grid-plus-outline", "accent"),
            (self.assist.clicking, todo, "cursor-default-click", "accent"),
            (self.ground.whole, f"Done. {key('photo.reopen')} marks it not done.", "check-circle", "good"),
        )
        return next((state[1:] for state in states if state[0]), (todo, "keyboard-outline", "muted"))

    def _show_status(self) -> None:
        photos, image = self.filmstrip.index.rows, self.session.image
        done = f"{np.count_nonzero(photos['done']):,} of {len(photos):,} done"
        self.status_changed.emit(f"{done}     {image.name}     {self.position.words}" if image else "")

    def _take_rectangle(self, mode: Mode, xyxy: Floats) -> None:
        if mode is Mode.DONE:
            self.deciding.finish_rectangle(xyxy)
        else:
            self.editor.add(xyxy, ignore=mode is Mode.IGNORE)

    def nudge(self, dx: int, dy: int) -> None:
        """Move the selection, or with none the view."""
        if len(self.editor.selected):
            self.editor.reshape(self.editor.moved((dx, dy)))
        else:
            self.view.set_viewport(self.view.viewport.panned(-PAN_STEP * np.sign((dx, dy))))

    def detect(self) -> None:
        if self.session.image:
            self.session.detection.queue.show(self.session.image.id, again=True)

    def remove_photo(self) -> None:
        if image := self.session.image:
            if not self.filmstrip.step(1):
                self.filmstrip.step(-1)
            self.session.project.images.remove([image.id])
            self.session.tell(
                f"{image.name} is out of the project; its file is untouched. Undo brings it back.", "good"
            )

    def toggle_boxes(self) -> None:
        self._labels.visible = self._suggestions.visible = not self._labels.visible
        self._show_state()

    def toggle_display(self) -> None:
        self.display.toggle()
        self._show_state()
