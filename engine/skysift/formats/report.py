"""The survey report: one HTML file that holds its pictures, and prints."""

import base64
import itertools
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import shapely

from skysift.core.arrays import Floats, Pixels
from skysift.core.errors import UnreadableImageError
from skysift.core.progress import Progress
from skysift.core.window import Window
from skysift.core.wording import some
from skysift.formats.pages import write_page
from skysift.formats.points import object_columns
from skysift.geo import wording
from skysift.geo.counting import Count, FlightCount
from skysift.geo.coverage import Shape
from skysift.geo.mosaic import overview
from skysift.geo.statement import COLUMNS, SIDE_BY_SIDE, state
from skysift.imagery.reader import open_image
from skysift.store.project import Project

MAP_UNITS, MAP_MARGIN = 1000, 0.06
CROP_PX, MOST_CROPS, MOST_NUMBERED = 176, 300, 150


def _data_url(pixels: Pixels) -> str:
    encoded = cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 82])[1]
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.tobytes()).decode()}"


def _map(project: Project, count: Count, counted: FlightCount, progress: Progress) -> dict[str, Any] | None:
    objects, coverage = counted.objects, counted.coverage
    path_m = np.array([photo.camera_m for photo in counted.registration.photos])
    path_m = path_m[np.isfinite(path_m[:, 0])]
    if not len(path_m):
        return None
    ground = shapely.get_coordinates([coverage.reviewed, coverage.detected, coverage.not_examined])
    everything_m = np.vstack([ground if len(ground) else path_m, objects.ground_m])
    low, high = np.nanmin(everything_m, 0), np.nanmax(everything_m, 0)
    middle_m, span_m = (low + high) / 2, np.maximum(high - low, 10) * (1 + 2 * MAP_MARGIN)
    units_a_metre = min(MAP_UNITS / span_m[0], 0.72 * MAP_UNITS / span_m[1])
    height = max(round(span_m[1] * units_a_metre), 300)

    def placed(points_m: Floats) -> Floats:
        return ((points_m - middle_m) * (units_a_metre, -units_a_metre) + (MAP_UNITS / 2, height / 2)).round(1)

    def line(points_m: Floats) -> str:
        return "M" + " ".join(f"{x},{y}" for x, y in placed(points_m).tolist())

    def outline(shape: Shape | None) -> str:
        rings = shapely.get_rings(shapely.get_parts(shape))
        return "".join(line(shapely.get_coordinates(ring)) + "Z" for ring in rings)

    picture = None
    if mosaic := overview(project, counted.registration, progress):
        corner, far = placed(mosaic.bounds_m[[[0, 3], [2, 1]]])
        on_white = np.where(mosaic.rgba[..., 3:] > 0, mosaic.rgba[..., :3], np.uint8(255))
        picture = {"url": _data_url(on_white), "box": [*corner.tolist(), *(far - corner).round(1).tolist()]}
    bar_m, bar_label = wording.scale_bar(200 / units_a_metre)
    known = np.flatnonzero(np.isfinite(objects.ground_m[:, 0]))
    return {
        "height": height,
        "picture": picture,
        "path": line(path_m),
        "reviewed": outline(coverage.reviewed),
        "not_examined": outline(coverage.not_examined),
        "area": outline(counted.area),
        "bar": (round(bar_m * units_a_metre, 1), bar_label),
        "numbered": len(known) <= MOST_NUMBERED,
        "markers": [
            (
                index + 1,
                x,
                y,
                count.classes[objects.class_ids[index]].colour,
                objects.reviewed[index],
                objects.may_have_moved[index],
            )
            for index, (x, y) in zip(known.tolist(), placed(objects.ground_m[known]).tolist(), strict=True)
        ],
    }


def _crops(count: Count, counted: FlightCount, progress: Progress) -> list[dict[str, Any]]:
    """A card for each object. Of very many, those with a note, then the labelled, then the surest."""
    objects, sightings, columns = counted.objects, counted.sightings, object_columns(count, counted)
    chosen = np.lexsort((-sightings.weights[objects.best], columns["note"] == ""))[:MOST_CROPS].tolist()
    cards = {index: {name: values[index] for name, values in columns.items()} | {"url": None} for index in chosen}
    places = sightings.places[objects.best]
    by_photo = [
        (place, list(run))
        for place, run in itertools.groupby(sorted(chosen, key=places.__getitem__), places.__getitem__)
    ]
    for place, indices in progress.track("Cutting out objects", by_photo):
        with suppress(UnreadableImageError), open_image(counted.flight.images[place].source) as reader:
            for index in indices:
                xyxy = sightings.boxes.xyxy[objects.best[index]]
                half = max(0.75 * (xyxy[2:] - xyxy[:2]).max(), 24)
                middle = np.clip(
                    (xyxy[:2] + xyxy[2:]) / 2, half, np.maximum(np.subtract(reader.bounds.xyxy[2:], half), half)
                )
                window = Window.around(np.concatenate([middle - half, middle + half])) & reader.bounds
                scale = CROP_PX / max(window.width, window.height)
                pixels = reader.read(window, scale).copy()
                x1, y1, x2, y2 = ((xyxy - window.xyxy[:2] * 2) * scale).astype(int).tolist()
                colour = bytes.fromhex(count.classes[objects.class_ids[index]].colour[1:7])
                cv2.rectangle(pixels, (x1 - 2, y1 - 2), (x2 + 1, y2 + 1), tuple(colour), 2)
                cards[index]["url"] = _data_url(pixels)
    return [cards[index] for index in sorted(chosen)]


def write_report(project: Project, count: Count, path: Path, progress: Progress) -> None:
    flights = [
        {
            "name": counted.flight.name,
            "images": len(counted.flight.images),
            "objects": len(counted.objects),
            "said": state(count, counted, in_full=True),
            "map": _map(project, count, counted, progress),
            "crops": _crops(count, counted, progress),
        }
        for counted in count.flights
    ]
    words = {"columns": COLUMNS, "side_by_side": SIDE_BY_SIDE, "wording": wording, "today": date.today().isoformat()}
    write_page(path, "report.html", some=some, count=count, card=count.model.card, flights=flights, **words)
