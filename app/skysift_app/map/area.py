"""Drawing, importing and clearing the area to count in."""

from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QFileDialog

from skysift.core.arrays import Floats
from skysift_app.canvas.view import Tool, View
from skysift_app.canvas.viewport import Viewport
from skysift_app.map.layers import AREA, PX_PER_M, hairline, polygon
from skysift_app.map.view import REACH
from skysift_app.shell.files import file_filter
from skysift_app.shell.loading import load, when_loaded

if TYPE_CHECKING:
    from skysift_app.map.page import MapPage

AREAS = "skysift.geo.areas"
"""It brings GDAL, which is slow to import."""


class AreaTool(Tool):
    """A click adds a corner. A click on the first or the last corner closes the area."""

    def __init__(self, view: View, close: Callable[[], None]) -> None:
        self._view, self._close, self._pointer_px = view, close, list[Floats]()
        self.corners_px = list[Floats]()

    def press(self, point_px: Floats, modifiers: Qt.KeyboardModifier) -> None:
        ends = (*self.corners_px[:1], *self.corners_px[-1:])
        if not any(np.linalg.norm(end - point_px) * self._view.viewport.zoom < REACH for end in ends):
            self.corners_px.append(point_px)
        elif len(self.corners_px) > 2:
            self._close()

    def move(self, point_px: Floats) -> None:
        self._pointer_px = [point_px]
        self._view.update()

    def paint(self, painter: QPainter, viewport: Viewport) -> None:
        if self.corners_px:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(hairline(AREA, 2))
            painter.setBrush(QColor(f"#30{AREA[1:]}"))
            painter.drawPolygon(polygon(viewport.to_screen(self.corners_px + self._pointer_px)))
            painter.setPen(hairline("white", 7))
            painter.drawPoints(polygon(viewport.to_screen(self.corners_px)))


class Area:
    def __init__(self, page: MapPage) -> None:
        self._page, self._session = page, page.session

    def draw(self) -> None:
        page = self._page
        page.escape()
        page.view.use_tool(AreaTool(page.view, self.close))
        page.view.setFocus()
        page.status_changed.emit("Click each corner of the area, then press Enter. Esc cancels.")

    def close(self) -> None:
        tool, place = self._page.view.tool, self._page.scene and self._page.scene.counted.registration.frame
        if isinstance(tool, AreaTool) and len(tool.corners_px) > 2 and place:
            self._page.escape()
            corners = place.to_lonlat(np.array(tool.corners_px) / PX_PER_M)
            self._session.run("", lambda _: load(AREAS).set_drawn_area(self._session.project, corners))

    def choose_file(self) -> None:
        def choose(areas: ModuleType) -> None:
            kinds = file_filter("Map files", areas.AREA_SUFFIXES)
            if path := QFileDialog.getOpenFileName(self._page, "Count inside an area", "", kinds)[0]:
                self._session.run("", lambda _: areas.set_area(self._session.project, areas.read_area(Path(path))))

        when_loaded(self._session, AREAS, choose)

    def clear(self) -> None:
        self._session.run("", lambda _: load(AREAS).set_area(self._session.project, None))
