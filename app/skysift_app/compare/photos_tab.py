"""Two models on the same photo, locked together."""

from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtWidgets import QCheckBox

from skysift.evaluation.findings import patches_by_interest
from skysift.evaluation.heat import HeatMap, Overlay
from skysift.evaluation.predictions import requests_for
from skysift_app.compare.side import KINDS, Side
from skysift_app.compare.tab import Tab
from skysift_app.shell.tasks import Latest
from skysift_app.shell.theme import swatch
from skysift_app.shell.widgets import STRETCH, Choices, column, frame, row

if TYPE_CHECKING:
    from skysift_app.compare.page import ComparePage

OVERLAYS = {None: "No heat map", Overlay.RESPONSE: "Response heat map", Overlay.GATE: "SAA spatial gate"}


class PhotosTab(Tab):
    def __init__(self, page: ComparePage) -> None:
        super().__init__(page)
        self.sides = [Side(self.session, place) for place in range(2)]
        self.sides[0].view.viewport_changed.connect(self.sides[1].view.set_viewport)
        self.sides[1].view.viewport_changed.connect(self.sides[0].view.set_viewport)
        self.photos = Choices("Photo", narrow=True)
        self.photos.currentIndexChanged.connect(self._show)
        self.photos.setMinimumContentsLength(36)
        self.photos.setToolTip("The photos on which the models differ most come first")
        self.overlays = Choices("Heat map", OVERLAYS)
        self.overlays.currentIndexChanged.connect(self._show_heat)
        self.toggles = {kind: self._toggle(kind) for kind in KINDS}
        self._heating = Latest()
        self._heat_of: object = None
        previous, next_, fit = (page.tool_button(f"compare.{name}") for name in ("previous", "next", "fit"))
        tools = row(previous, self.photos, next_, fit, STRETCH, *self.toggles.values(), self.overlays, margin=6)
        halves = row(spacing=4)
        for side in self.sides:
            halves.addWidget(side, 1)
        views = frame(halves)
        self.setLayout(column(tools, views, spacing=0, grow=views))

    def _toggle(self, kind: str) -> QCheckBox:
        def show(visible: bool) -> None:
            for side in self.sides:
                side.layers[kind].visible = visible
                side.view.update()

        toggle = QCheckBox(kind)
        toggle.setIcon(swatch(KINDS[kind]))
        toggle.setChecked(True)
        toggle.toggled.connect(show)
        return toggle

    def present(self) -> None:
        patches, names = self.comparison.truth.patches, {}
        for place in patches_by_interest(self.comparison.evaluations[:2]).tolist():
            image, window = patches[place].image, patches[place].window
            names[patches[place].id] = image.name + f" at {window.x1}, {window.y1}" * (window != image.bounds)
        self.photos.offer(names)
        self.sides[1].setVisible(len(self.comparison.evaluations) > 1)
        self._show()

    @property
    def _place(self) -> int:
        return [patch.id for patch in self.comparison.truth.patches].index(self.photos.value)

    def step(self, step: int) -> None:
        self.photos.setCurrentIndex(int(np.clip(self.photos.currentIndex() + step, 0, self.photos.count() - 1)))

    def fit(self) -> None:
        self.sides[0].view.fit()

    def _show(self) -> None:
        for side, evaluation in zip(self.sides, self.comparison.evaluations, strict=False):
            side.show_patch(evaluation, self._place)
        self._show_heat()

    def _show_heat(self) -> None:
        def arrived(maps: list[HeatMap | None]) -> None:
            for side, heat in zip(self.sides, maps, strict=False):
                side.show_heat(heat, heat.legend if heat else "This model has no SAA block.")

        overlay, patch = self.overlays.value, self.comparison.truth.patches[self._place]
        models = [each.model for each in self.comparison.evaluations[:2]]
        wanted = (overlay, patch.id, models)
        if wanted == self._heat_of:
            return
        self._heat_of = wanted
        self._heating.drop()
        for side in self.sides:
            side.show_heat(None, "Working out the heat map…" if overlay else "Click a box to edit it.")
        if overlay:
            requests = [requests_for(self.session.project, model, [patch])[0] for model in models]
            centre_px = self.sides[0].view.viewport.centre_px
            function = "skysift.evaluation.heat:heat_maps"
            task = self.session.spawn("Heat map", function, overlay, requests, centre_px)
            self._heating.take(task).finished.connect(arrived)
