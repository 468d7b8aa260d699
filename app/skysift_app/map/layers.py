"""What is drawn on the map."""

from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QPainter, QPainterPath, QPen, QPixmap, QPolygonF
from shiboken6 import Shiboken

from skysift.core.arrays import Floats, Mask
from skysift.geo import wording
from skysift_app.canvas.viewport import Viewport
from skysift_app.shell import theme

if TYPE_CHECKING:
    from skysift_app.map.scene import Scene

PX_PER_M = np.array([10, -10])
"""The map's pixels are tenths of a metre, and run east and south."""
MARKER, MOST_MARKERS = 18, 4000
FINE_BELOW_PHOTOS = 300
"""A larger flight is drawn with plain, thin lines, which are several times quicker."""
REVIEWED, NOT_EXAMINED, AREA = "#19d3a2", "#f07820", "#6db3ff"
INK = QColor(10, 14, 20, 215)


def polygon(points: Floats) -> QPolygonF:
    return QPolygonF([QPointF(x, y) for x, y in points.tolist()])


def hairline(colour: QColor | str, width: float = 1, style: Qt.PenStyle = Qt.PenStyle.SolidLine) -> QPen:
    pen = QPen(QColor(colour), width, style)
    pen.setCosmetic(True)
    return pen


@cache
def marker(colour: str, reviewed: bool, moved: bool, ratio: float = 2.0) -> QPixmap:
    """Filled for a label and hollow for a suggestion; a diamond if it may have moved."""
    picture, shape = QPixmap(round(MARKER * ratio), round(MARKER * ratio)), QPainterPath()
    picture.setDevicePixelRatio(ratio)
    picture.fill(Qt.GlobalColor.transparent)
    if moved:
        shape.addPolygon(polygon(np.array([[0, -6], [6, 0], [0, 6], [-6, 0]])))
        shape.closeSubpath()
    else:
        shape.addEllipse(QPointF(), 5, 5)
    with QPainter(picture) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.translate(MARKER / 2, MARKER / 2)
        painter.strokePath(shape, QPen(INK, 3.6))
        if reviewed:
            painter.fillPath(shape, QColor(colour))
        painter.strokePath(shape, QPen(QColor(colour), 2))
    return picture


@cache
def camera_dot(ratio: float) -> QPixmap:
    picture = QPixmap(round(8 * ratio), round(8 * ratio))
    picture.setDevicePixelRatio(ratio)
    picture.fill(Qt.GlobalColor.transparent)
    with QPainter(picture) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QColor(0, 0, 0, 110))
        painter.setBrush(QColor("white"))
        painter.drawEllipse(QPointF(4, 4), 2.75, 2.75)
    return picture


def stamp(painter: QPainter, picture: QPixmap, centres: Floats) -> None:
    """Draw a picture at every centre in one call, since each call hands the GIL to any busy thread."""
    if len(centres):
        # Qt reads the rows in place as PixmapFragments: centre, source rectangle, scales, rotation and opacity.
        scale, fragments = 1 / picture.devicePixelRatio(), np.empty((len(centres), 10))
        fragments[:, :2] = np.rint(centres / scale) * scale
        fragments[:, 2:] = 0, 0, picture.width(), picture.height(), scale, scale, 0, 1
        first = Shiboken.wrapInstance(fragments.ctypes.data, QPainter.PixmapFragment)
        painter.drawPixmapFragments(first, len(centres), picture)  # type: ignore[arg-type]


class SceneLayer:
    """The ground that was covered, the flight path and the objects."""

    def __init__(self) -> None:
        self.scene: Scene | None = None
        self.shown = {"Footprints": False, "Path": True, "Coverage": True}
        self.hidden_classes: set[int] = set()
        self.selected: list[int] = []

    @property
    def visible(self) -> Mask:
        """Which objects are of a class that is shown."""
        class_ids = self.scene.counted.objects.class_ids if self.scene else np.empty(0)
        return ~np.isin(class_ids, list(self.hidden_classes))

    def paint(self, painter: QPainter, viewport: Viewport) -> None:
        if scene := self.scene:
            painter.save()
            painter.translate(*viewport.to_screen((0, 0)))
            painter.scale(viewport.zoom, viewport.zoom)
            self._paint_ground(painter, scene, viewport)
            painter.restore()
            if self.shown["Path"]:
                stamp(painter, camera_dot(painter.device().devicePixelRatioF()), viewport.to_screen(scene.cameras_px))
            self._paint_objects(painter, scene, viewport)

    def _paint_ground(self, painter: QPainter, scene: Scene, viewport: Viewport) -> None:
        def draw(name: str, pen: QPen, brush: QBrush | None = None) -> None:
            painter.setPen(pen)
            painter.setBrush(brush or QBrush())
            for path in scene.paths[name]:
                painter.drawPath(path)

        fine = len(scene.cameras_px) < FINE_BELOW_PHOTOS
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, fine)
        if self.shown["Coverage"]:
            draw("not_examined", hairline(NOT_EXAMINED), QBrush(QColor(f"#60{NOT_EXAMINED[1:]}")))
            draw("reviewed", hairline(REVIEWED, 2 if fine else 1), QBrush(QColor(f"#1c{REVIEWED[1:]}")))
        if self.shown["Footprints"]:
            draw("footprints", hairline(QColor(theme.current().text)))
        for area in scene.paths["area"]:
            outside = QPainterPath(area)
            x1, y1, x2, y2 = viewport.visible.xyxy
            outside.addRect(QRectF(x1, y1, x2 - x1, y2 - y1))
            painter.fillPath(outside, QColor(f"#a0{theme.current().canvas[1:]}"))
            draw("area", hairline(AREA, 2))
        if self.shown["Path"]:
            track = polygon(scene.cameras_px)
            for colour, width in ((QColor(0, 0, 0, 110), 3), (QColor("white"), 1))[not fine :]:
                painter.setPen(hairline(colour, width))
                painter.drawPolyline(track)

    def _paint_objects(self, painter: QPainter, scene: Scene, viewport: Viewport) -> None:
        objects, points = scene.counted.objects, viewport.to_screen(scene.objects_px)
        rows, cell = np.flatnonzero(self.visible & viewport.visible.contains(scene.objects_px)), 8
        while len(rows) > MOST_MARKERS:  # in a crowd, most would be hidden under others anyway
            grid = np.full(tuple(int(side) // cell + 1 for side in viewport.size), -1)
            grid[tuple((points[rows].clip(0, viewport.size) / cell).astype(int).T)] = rows
            rows, cell = grid[grid >= 0], cell + 4
        ratio = painter.device().devicePixelRatioF()
        looks = np.column_stack((objects.class_ids[rows], objects.reviewed[rows], objects.may_have_moved[rows]))
        for class_id, reviewed, moved in np.unique(looks, axis=0).tolist():
            picture = marker(scene.count.classes[class_id].colour, reviewed, moved, ratio)
            stamp(painter, picture, points[rows[(looks == (class_id, reviewed, moved)).all(1)]])
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for index in self.selected:
            if np.isfinite(points[index, 0]):
                middle, radius = QPointF(*points[index]), objects.error_m[index] * PX_PER_M[0] * viewport.zoom
                for pen in (hairline(INK, 4), hairline("white", 2)):
                    painter.setPen(pen)
                    painter.drawEllipse(middle, 11, 11)
                painter.setPen(hairline("white", 1, Qt.PenStyle.DashLine))
                painter.drawEllipse(middle, radius, radius)


class Furniture:
    """The scale bar, the north arrow, and the word "Partial"."""

    def __init__(self) -> None:
        self.scene: Scene | None = None

    def paint(self, painter: QPainter, viewport: Viewport) -> None:
        if not (self.scene and self.scene.bounds):
            return
        partial = self.scene.said.partial
        (width, height), px_a_metre = viewport.size, float(PX_PER_M[0] * viewport.zoom)
        length_m, label = wording.scale_bar(140 / px_a_metre)
        length, centred = length_m * px_a_metre, Qt.AlignmentFlag.AlignCenter
        bar, arrow = QRectF(12, height - 46, max(length, 40) + 20, 34), QRectF(width - 46, 12, 34, 50)
        warning = QRectF(12, 12, painter.fontMetrics().horizontalAdvance("Partial search") + 20, 26)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(INK)
        for plate in (bar, arrow, *[warning] * partial):
            painter.drawRoundedRect(plate, 6, 6)
        painter.setBrush(QColor("white"))
        painter.drawPolygon(
            polygon(np.array([[0, 0], [7, 20], [0, 15], [-7, 20]]) + np.array([arrow.center().x(), 35]))
        )
        painter.setPen(QPen(QColor("white"), 1.5))
        ends = np.array([[-length / 2, -5], [-length / 2, 0], [length / 2, 0], [length / 2, -5]])
        painter.drawPolyline(polygon(ends + np.array([bar.center().x(), bar.bottom() - 7])))
        painter.drawText(bar.adjusted(0, 0, 0, -10), centred, label)
        painter.drawText(arrow.adjusted(0, 2, 0, -28), centred, "N")
        if partial:
            painter.setPen(QColor(theme.THEMES["dark"].warning))
            painter.drawText(warning, centred, "Partial search")
