"""A count, made ready to draw. Slow to import and to run, so it is used only off the main thread."""

from dataclasses import dataclass, replace

import numpy as np
import shapely
from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainterPath, QPolygonF

from skysift.core.arrays import Floats
from skysift.core.progress import Progress
from skysift.core.window import Window
from skysift.geo.counting import Count, FlightCount, count_objects
from skysift.geo.coverage import Shape
from skysift.geo.mosaic import footprints_of
from skysift.geo.statement import Statement, state
from skysift.models.card import Model
from skysift.store.project import Project
from skysift_app.map.layers import PX_PER_M

ELSEWHERE = "No photo of this flight lies in the chosen area. Edit > Clear area counts everywhere again."


@dataclass(frozen=True, slots=True, eq=False)
class Scene:
    """One flight. Points and paths are in the map's pixels."""

    count: Count
    counted: FlightCount
    said: Statement
    bounds: Window | None
    """None where nothing has a position."""
    objects_px: Floats
    cameras_px: Floats
    footprints_m: dict[int, Shape]
    paths: dict[str, list[QPainterPath]]


def _path(shape: Shape | None) -> QPainterPath:
    path = QPainterPath()
    for ring in shapely.get_rings(shapely.get_parts(shape)):
        path.addPolygon(QPolygonF([QPointF(*point) for point in (shapely.get_coordinates(ring) * PX_PER_M).tolist()]))
    return path


def _scene(count: Count, counted: FlightCount) -> Scene:
    footprints_m, coverage = footprints_of(counted.registration), counted.coverage
    cameras_m = np.array([photo.camera_m for photo in counted.registration.photos])
    cameras_m = cameras_m[np.isfinite(cameras_m[:, 0])]
    everything_px = np.vstack([cameras_m, shapely.get_coordinates(list(footprints_m.values()))]) * PX_PER_M
    bounds = Window.around(np.tile(everything_px, 2)) if len(everything_px) else None
    shapes = {
        "footprints": list(footprints_m.values()),
        "reviewed": [coverage.reviewed],
        "not_examined": [coverage.not_examined],
        "area": [counted.area] if counted.area else [],
    }
    said = state(count, counted)
    if counted.area and not shapely.intersects(shapes["footprints"], counted.area).any():
        said = replace(said, cautions=[ELSEWHERE, *said.cautions])
    return Scene(
        count,
        counted,
        said,
        bounds and bounds.grown(max(bounds.width // 30, bounds.height // 30, 30)),
        counted.objects.ground_m * PX_PER_M,
        cameras_m[: 0 if counted.flight.images[0].camera.transform else None] * PX_PER_M,
        footprints_m,
        {name: [_path(shape) for shape in parts] for name, parts in shapes.items()},
    )


def scenes_of(project: Project, model: Model, min_score: float | None, progress: Progress) -> list[Scene]:
    count = count_objects(project, min_score, model=model, progress=progress)
    return [_scene(count, counted) for counted in count.flights]
