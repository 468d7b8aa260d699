"""The Map page: every object of a flight, counted once.

The geometry libraries are slow to import, so engine modules are imported where they are used: in a background job, or
once there is a count and they are loaded.
"""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QHideEvent, QShowEvent
from PySide6.QtWidgets import QApplication, QCheckBox, QSplitter, QStackedLayout, QWidget

from skysift.core.arrays import Floats
from skysift.core.errors import InputError
from skysift.core.overlap import iou
from skysift.geo import wording
from skysift_app.map.area import Area
from skysift_app.map.counter import Counter
from skysift_app.map.exports import Exports
from skysift_app.map.inspector import Inspector
from skysift_app.map.layers import PX_PER_M
from skysift_app.map.panel import CountPanel
from skysift_app.map.view import MapView
from skysift_app.shell.page import Page
from skysift_app.shell.pauses import in_turns
from skysift_app.shell.session import Session
from skysift_app.shell.widgets import STRETCH, EmptyState, button, column, frame, row, text

if TYPE_CHECKING:
    from skysift_app.map.scene import Scene

LAYERS = {"Photos": True, "Path": True, "Footprints": False, "Coverage": True}
OBJECT_TOOLS = "accept", "reject", "open", "split", "join", "copy"
CLOSE_UP_PX = 120
WAITING = "Overlapping photos are being matched, so that each object counts once. That is slow only the first time."
NO_GPS = "They have no GPS, so there is no map. Objects are still counted: press Tab to go through them."


class MapPage(Page):
    def __init__(self, session: Session, commands: Mapping[str, QAction]) -> None:
        super().__init__(session, commands)
        self.scenes: list[Scene] = []
        self.counter, self.view = Counter(session, self), MapView(session)
        self.area, self.exports = Area(self), Exports(session, self.counter, self)
        self.panel = CountPanel(self.tool_button("map.flight"))
        tools = (self.tool_button(f"map.{name}", with_text=name != "copy") for name in OBJECT_TOOLS)
        self.inspector = Inspector(session, *tools)
        self._wanted: object = None
        self.layers = {name: QCheckBox(name) for name in LAYERS}
        for name, box in self.layers.items():
            box.setChecked(LAYERS[name])
            box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            box.toggled.connect(partial(self.view.show_layer, name))
        self.note, self.again = text("", "warning"), button("Count again", self.counter.restart, "refresh")
        self.empty = EmptyState("map-outline", "", "", self.again)
        self.unplaced = EmptyState("map-marker-off-outline", "These photos have no position", NO_GPS)
        self.view.setLayout(row(self.unplaced))
        self.unplaced.hide()
        named = (self.tool_button(action_id, with_text=True) for action_id in ("map.draw", "map.import"))
        areas = row(self.tool_button("map.fit"), *named, self.tool_button("map.clear"), spacing=2)
        bar = frame(row(areas, *self.layers.values(), STRETCH, self.note, margin=5, spacing=12), "panel")
        exports = (
            button("Export…", self.exports.choose_objects),
            button("Report…", self.exports.choose_report, primary=True),
        )
        self._body = QSplitter(handleWidth=1, childrenCollapsible=False)
        self._body.addWidget(frame(column(bar, self.view, self.inspector, spacing=0, grow=self.view)))
        self._body.addWidget(frame(column(self.panel, row(*exports, margin=12), spacing=0), "panel"))
        self._body.setStretchFactor(0, 1)
        self._body.setSizes([900, 370])
        self._stack = QStackedLayout(self)
        self._stack.addWidget(self.empty)
        self._stack.addWidget(self._body)
        self.panel.suggestions.setChecked(self.counter.with_suggestions)
        self.panel.suggestions.toggled.connect(self.counter.include_suggestions)
        self.panel.flight_chosen.connect(lambda place: self._show_scene(self.scenes[place], []))
        self.panel.class_toggled.connect(self._toggle_class)
        self.counter.counted.connect(lambda scenes: in_turns(self, self._show_count(scenes)))
        self.counter.state_changed.connect(self._show_state)
        self.view.picked.connect(self._pick)
        self.view.hovered.connect(self._show_pointer)
        self.inspector.grid.selection_changed.connect(self._offer)
        self._show_state()
        self._offer()

    @property
    def scene(self) -> Scene | None:
        return self.view.content.scene

    @property
    def selected(self) -> list[int]:
        return self.view.content.selected

    def main_view(self) -> QWidget:
        return self.view

    def showEvent(self, event: QShowEvent) -> None:
        self.counter.watch(True)

    def hideEvent(self, event: QHideEvent) -> None:
        self._wanted = None
        self.counter.watch(False)

    def receive(self, request: object) -> None:
        """Ask where to write the "report" or the "objects", as soon as there is a count."""
        self._wanted = None if self.scene else request
        if self.scene and request:
            self.exports.choose_report() if request == "report" else self.exports.choose_objects()

    def _show_state(self) -> None:
        counter = self.counter
        self.note.setText("" if counter.is_current else "Out of date: press F5" if counter.stopped else "Counting…")
        title, advice = "Counting…", WAITING
        if counter.stopped:
            title, advice = "Counting has stopped", "It will go on from where it was."
        elif counter.is_current:
            title, advice = "There is nothing to map yet", "Add photos or an orthomosaic from the File menu."
        self.empty.title.setText(title)
        self.empty.advice.setText(advice)
        self.again.setVisible(counter.stopped)

    def _show_count(self, scenes: list[Scene]) -> Iterator[None]:
        if self._stack.currentWidget() is not (wanted := self._body if scenes else self.empty):
            self._stack.setCurrentWidget(wanted)
            yield  # for it to be laid out and painted
        before, self.scenes = self.scene, scenes
        if not scenes:
            self.view.show_scene(None)
            self._select([])
            return
        image = before.counted.flight.images[0] if before else self.session.image
        place = next(
            (place for place, scene in enumerate(scenes) if image and image.id in scene.counted.flight.image_ids), 0
        )
        self.panel.show_flights(scenes, place)
        self._show_scene(scenes[place], _same_objects(before, self.selected, scenes[place]) if before else [])
        if not before:
            self.view.setFocus()
            yield  # for the map to be painted before its photos are laid
            self.receive(self._wanted)

    def _show_scene(self, scene: Scene, selected: list[int]) -> None:
        self.view.show_scene(scene)
        self.unplaced.setVisible(not scene.bounds)
        self.panel.show_scene(scene, self.view.content.hidden_classes)
        self._select(selected)

    def _toggle_class(self, class_id: int, shown: bool) -> None:
        hidden = self.view.content.hidden_classes
        (hidden.discard if shown else hidden.add)(class_id)
        self.view.update()

    def _select(self, indices: list[int]) -> None:
        self.view.content.selected = indices
        self.inspector.show_objects(self.scene, indices)
        self.view.update()
        self._offer()

    def _offer(self) -> None:
        scene, picked = self.scene, len(self.inspector.picked)
        for name, possible in {
            **dict.fromkeys(("copy", "accept", "reject"), self.selected),
            "join": len(self.selected) > 1,
            "split": len(self.selected) == 1 and 0 < picked < len(self.inspector.rows),
            "clear": scene and (scene.counted.area or scene.counted.left_out),
            **dict.fromkeys(("draw", "import"), scene and scene.bounds),
            "flight": scene,
        }.items():
            self.commands[f"map.{name}"].setEnabled(bool(possible))

    def _pick(self, index: int | None, adding: bool) -> None:
        if not adding:
            self._select([] if index is None else [index])
        elif index is not None:
            self._select([other for other in self.selected if other != index] + [index] * (index not in self.selected))

    def _show_pointer(self, point_px: Floats) -> None:
        if self.scene and (place := self.scene.counted.registration.frame) and not self.view.tool:
            self.status_changed.emit(wording.coordinates(place.to_lonlat(point_px / PX_PER_M).tolist()))

    def step_object(self, step: int) -> None:
        if self.scene and len(shown := np.flatnonzero(self.view.content.visible)):
            place = np.searchsorted(shown, self.selected[-1]) + step if self.selected else min(step, 0)
            self._select([int(shown[place % len(shown)])])
            if np.isfinite(point_px := self.scene.objects_px[self.selected[0]]).all():
                self.view.zoom_to(np.concatenate([point_px - CLOSE_UP_PX / 2, point_px + CLOSE_UP_PX / 2]))

    def select_nearest(self) -> None:
        if self.scene and self.selected:
            distances_px = self.view.distances_px(self.scene.objects_px[self.selected[0]])
            distances_px[self.selected] = np.inf
            self._pick(int(distances_px.argmin()) if np.isfinite(distances_px).any() else None, adding=True)

    def confirm(self) -> None:
        """Close the area that is being drawn, or else open the selected object."""
        if self.view.tool:
            self.area.close()
        else:
            self.inspector.open_in_editor()

    def escape(self) -> None:
        self.view.use_tool(None)
        self.status_changed.emit("")
        self._select([])

    def copy(self) -> None:
        if self.scene:
            objects = self.scene.counted.objects[np.array(self.selected, int)]
            placed = objects[np.isfinite(objects.error_m)]
            if words := "\n".join(map(wording.coordinates, placed.lonlat.tolist())):
                QApplication.clipboard().setText(words)
            said = words and f"Copied {words.replace('\n', '; ')} ({wording.radius(float(placed.error_m.max()))})"
            self.status_changed.emit(said or "Nothing was copied: this object has no position")

    def decide(self, accept: bool) -> None:
        """Accept or reject every sighting of the selected objects, and go on to the next."""
        from skysift.geo.corrections import accept_objects, reject_objects

        if self.scene:
            (accept_objects if accept else reject_objects)(self.session.project, self.scene.counted, self.selected)
            self.step_object(1)

    def join(self) -> None:
        from skysift.geo.corrections import join_objects

        if self.scene:
            try:
                join_objects(self.session.project, self.scene.counted, self.selected)
            except InputError as error:
                self.session.tell(str(error))

    def split(self) -> None:
        from skysift.geo.corrections import split_object

        if self.scene:
            split_object(self.session.project, self.scene.counted, self.selected[0], self.inspector.picked)

    def edit_flight(self) -> None:
        from skysift_app.map.flight_dialog import FlightDialog

        if self.scene:
            others = [scene.counted.flight for scene in self.scenes if scene is not self.scene]
            dialog = FlightDialog(self.session, self.scene.counted.flight, others, self)
            dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            dialog.open()


def _same_objects(before: Scene, indices: list[int], after: Scene) -> list[int]:
    """Where the selected objects are in a new count, found by their clearest sightings."""
    old, new, found = before.counted.sightings, after.counted.sightings, dict[int, None]()
    for best in before.counted.objects.best[indices].tolist():
        same = (new.image_ids == old.image_ids[best]) & (iou(new.boxes.xyxy, old.boxes.xyxy[best]) > 0.7)
        found |= dict.fromkeys(
            np.flatnonzero(np.isin(after.counted.objects.numbers, after.counted.numbers[same]))[:1].tolist()
        )
    return list(found)
