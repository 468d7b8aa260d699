"""Flying over the rendered landscape, and keeping the truth."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import lru_cache, partial
from pathlib import Path

import cv2
import numpy as np

from skysift.core.arrays import Floats, Pixels
from skysift.core.boxes import Boxes, areas
from skysift.core.files import replacing
from skysift.core.progress import Progress
from skysift.core.window import Window
from skysift.demo.landscape import BLOCK_M, Block, draw_block, parked_cars
from skysift.demo.paint import PX_PER_M
from skysift.geo.frame import Frame
from skysift.geo.lens import outline_px
from skysift.geo.views import PhotoView
from skysift.imagery.attitude import rotation
from skysift.imagery.camera import Camera
from skysift.imagery.tagging import save_jpeg

FRAME = Frame(longitude=5.25, latitude=52.75)
"""The village is invented, so it lies in open water."""
FIRST_TAKE_OFF = datetime(2025, 6, 14, 10, 0)
FIRST_PHOTO_M = np.array([30.0, 22.0])
FOCAL_BY_WIDTH = 0.72
MIN_VISIBLE = 0.25
SOUTHWARD = np.array([1, -1])
"""Between the frame's east and north, and the landscape's east and south."""


@dataclass(frozen=True, slots=True)
class SurveyPlan:
    strips: int = 3
    photos_a_strip: int = 4
    width_px: int = 1280
    height_px: int = 960
    ground_m_per_px: float = 0.05
    forward_overlap: float = 0.7
    side_overlap: float = 0.6
    seed: int = 0
    gps_noise_m: float = 1.0
    heading_noise_deg: float = 2.0
    """Both are standard deviations, of the error in each photo's tags."""
    pitch_deg: float = -90.0
    flights: int = 1
    """A repeat flight comes three hours later, when some cars have left and others come."""


@dataclass(frozen=True, slots=True, eq=False)
class RenderedPhoto:
    path: Path
    flight: int
    view: PhotoView
    """The true pose, in FRAME."""
    boxes: Boxes
    """Every car of which a quarter shows. `ids` are keys of the survey's `cars_m`."""


@dataclass(frozen=True, slots=True, eq=False)
class RenderedSurvey:
    folder: Path
    photos: list[RenderedPhoto]
    cars_m: dict[int, Floats]
    """Where each car stands, in FRAME."""

    def car_ids(self, flight: int = 0) -> set[int]:
        return {id_ for photo in self.photos if photo.flight == flight for id_ in photo.boxes.ids.tolist()}


def _fly(plan: SurveyPlan, flight: int) -> Iterator[tuple[PhotoView, Camera]]:
    """The true view and the recorded tags of each photo, up one strip and down the next."""
    rng, bounds = np.random.default_rng([plan.seed, flight]), Window(0, 0, plan.width_px, plan.height_px)
    focal_px = plan.width_px * FOCAL_BY_WIDTH
    steps_px = plan.width_px * (1 - plan.side_overlap), plan.height_px * (1 - plan.forward_overlap)
    for number in range(plan.strips * plan.photos_a_strip):
        strip, along = divmod(number, plan.photos_a_strip)
        place = (strip, plan.photos_a_strip - 1 - along if strip % 2 else along)
        position_m = FIRST_PHOTO_M + np.multiply(place, steps_px) * plan.ground_m_per_px + rng.normal(0, 0.4, 2)
        yaw, pitch, height_m = rng.normal(
            (180 * (strip % 2), plan.pitch_deg, focal_px * plan.ground_m_per_px), (1.5, 0.4, 0.2)
        )
        longitude, latitude = FRAME.to_lonlat(position_m + rng.normal(0, plan.gps_noise_m, 2)).tolist()
        tags = Camera(
            name="Skysift demo",
            captured_at=(FIRST_TAKE_OFF + timedelta(hours=3 * flight, seconds=3 * number)).isoformat(),
            latitude=latitude,
            longitude=longitude,
            height_m=round(height_m + rng.normal(0, 0.2), 1),
            yaw_deg=(yaw + rng.normal(0, plan.heading_noise_deg) + 180) % 360 - 180,
            pitch_deg=plan.pitch_deg,
            roll_deg=0.0,
            focal_px=focal_px,
        )
        yield PhotoView(tags, bounds, focal_px, position_m, height_m, rotation(yaw, pitch, 0)), tags


def _blocks_under(view: PhotoView) -> tuple[range, range]:
    corners = view.outline_m() * SOUTHWARD // BLOCK_M
    (x1, y1), (x2, y2) = corners.min(0).astype(int), corners.max(0).astype(int) + 1
    return range(x1, x2), range(y1, y2)


def _photograph(view: PhotoView, block_pixels: Callable[[Block], Pixels]) -> Pixels:
    columns, rows = _blocks_under(view)
    ground = cv2.vconcat([cv2.hconcat([block_pixels((x, y)) for x in columns]) for y in rows])
    corners_px = outline_px(view.bounds)
    ground_px = (view.to_ground(corners_px) * SOUTHWARD - np.array([columns[0], rows[0]]) * BLOCK_M) * PX_PER_M
    matrix = cv2.getPerspectiveTransform((ground_px - 0.5).astype(np.float32), (corners_px - 0.5).astype(np.float32))
    return np.asarray(cv2.warpPerspective(ground, matrix, view.bounds.size_at(1)), np.uint8)


def render_survey(folder: Path, plan: SurveyPlan | None = None, *, progress: Progress | None = None) -> RenderedSurvey:
    """Write the photos into a folder. The same plan always gives the same photos."""
    plan, progress = plan or SurveyPlan(), progress or Progress()
    survey, ids = RenderedSurvey(folder, [], {}), dict[object, int]()
    for flight in range(plan.flights):
        block_pixels = lru_cache(maxsize=48)(partial(draw_block, plan.seed, visit=flight))
        block_cars = lru_cache(maxsize=None)(partial(parked_cars, plan.seed, visit=flight))
        for view, tags in progress.track("Rendering the survey", list(_fly(plan, flight))):
            path = folder / f"DEMO_{len(survey.photos) + 1:04}.jpg"
            with replacing(path) as draft:
                save_jpeg(draft, _photograph(view, block_pixels), tags)
            seen = []
            for block in itertools.product(*_blocks_under(view)):
                for local in block_cars(block):
                    car = replace(local, x_m=local.x_m + block[0] * BLOCK_M, y_m=local.y_m + block[1] * BLOCK_M)
                    outline = view.to_pixels(car.outline_m * SOUTHWARD)
                    whole = np.concatenate([outline.min(0), outline.max(0)])
                    if areas(view.bounds.clip(whole)) >= MIN_VISIBLE * areas(whole):
                        id_ = ids.setdefault(car, len(ids) + 1)
                        survey.cars_m[id_] = np.array([car.x_m, car.y_m]) * SOUTHWARD
                        seen.append(Boxes.of(view.bounds.clip(whole), ids=id_))
            survey.photos.append(RenderedPhoto(path, flight, view, Boxes.join(seen)))
    return survey
