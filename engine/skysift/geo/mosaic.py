"""A flight's photos, laid on the ground."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np
import shapely

from skysift.core.arrays import Floats, Pixels
from skysift.core.cache import recall, remember
from skysift.core.errors import UnreadableImageError
from skysift.core.progress import Progress
from skysift.core.window import Window
from skysift.geo.coverage import Shape, footprint
from skysift.geo.placement import Placement
from skysift.geo.registration import Registration
from skysift.geo.views import View
from skysift.imagery.reader import open_image
from skysift.store.project import Project

OVERVIEW_SIDE_PX, MESH_PX, CHOICE_CELLS = 2400, 16, 96
SHARPNESS = 60
"""How quickly a photo gives way to one that saw the spot nearer its middle."""


@dataclass(frozen=True, slots=True, eq=False)
class Mosaic:
    """North is up."""

    bounds_m: Floats
    """West, south, east, north."""
    rgba: Pixels


def footprints_of(registration: Registration) -> dict[int, Shape]:
    """By place in the flight."""
    return {place: footprint(photo, photo.view) for place, photo in enumerate(registration.photos) if photo.view}


def _off_centre(view: View, points_px: Floats) -> Floats:
    """0 in the middle of an image and 1 in its corners."""
    half = np.array(view.bounds.size_at(1)) / 2
    return np.nan_to_num(np.linalg.norm(points_px - half, axis=-1) / np.linalg.norm(half), nan=9)


def _needed(registration: Registration, shapes: dict[int, Shape], bounds_m: Floats) -> list[int]:
    """The photos that have the best view of some part. In a close-up that is a few of the many that show it."""
    grid_m = np.stack(np.meshgrid(*np.linspace(bounds_m[:2], bounds_m[2:], CHOICE_CELLS).T), -1).reshape(-1, 2)
    least, best, window = np.full(len(grid_m), np.inf), np.full(len(grid_m), -1), shapely.box(*bounds_m)
    for place, shape in shapes.items():
        if (
            place not in registration.unreadable
            and (view := registration.photos[place].view)
            and shape.intersects(window)
        ):
            cells = np.flatnonzero(shapely.intersects_xy(shape, *grid_m.T))
            off = _off_centre(view, view.to_pixels(grid_m[cells]))
            better = cells[off < least[cells]]
            least[better], best[better] = off[off < least[cells]], place
    return np.unique(best[best >= 0]).tolist()


def _laid(
    photo: Placement, view: View, mesh_m: Floats, size: tuple[int, int], progress: Progress
) -> tuple[Pixels, Floats]:
    """A photo's pixels on a piece of the mosaic, and their weights."""
    mesh_px = view.to_pixels(mesh_m)
    shown = view.bounds.contains(mesh_px)
    steps_px = np.linalg.norm(np.diff(mesh_px, axis=1), axis=-1)
    step_px = float(np.median(steps_px[shown[:, 1:]]) if shown[:, 1:].any() else np.nanmedian(steps_px))
    mesh_px = np.nan_to_num(mesh_px, nan=-1e6).clip(-1e6, 1e6)
    window = Window.around(view.bounds.clip(np.tile(mesh_px.reshape(-1, 2), 2))).grown(1) & view.bounds
    scale = min(1, MESH_PX / step_px, 2 * OVERVIEW_SIDE_PX / max(window.size_at(1)))
    with open_image(photo.image.source) as reader:
        if not reader.is_quick(window, scale):
            reader.build_overviews(progress)
        pixels = reader.read(window, scale)
    mesh = (mesh_px - window.xyxy[:2]) * pixels.shape[1::-1] / window.size_at(1) - 0.5
    weights = np.exp(-SHARPNESS * np.minimum(_off_centre(view, mesh_px), 1.2))

    def spread(values: Floats) -> Floats:
        # The mesh has a spare point on every side, since resizing does not extrapolate.
        full = cv2.resize(values.astype(np.float32), None, fx=MESH_PX, fy=MESH_PX)
        return np.ascontiguousarray(full[MESH_PX : MESH_PX + size[1], MESH_PX : MESH_PX + size[0]], np.float32)

    colours = cv2.remap(
        pixels, spread(mesh[..., 0]), spread(mesh[..., 1]), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    return np.asarray(colours, np.uint8), spread(weights)


def lay_photos(
    registration: Registration, shapes: dict[int, Shape], bounds_m: Floats, side_px: int, progress: Progress
) -> Mosaic:
    """Each spot comes from the photo that saw it nearest its middle. `shapes` is what `footprints_of` gives."""
    cell_m = float((bounds_m[2:] - bounds_m[:2]).max() / side_px)
    whole = Window(0, 0, *np.maximum(np.round((bounds_m[2:] - bounds_m[:2]) / cell_m), 1).astype(int).tolist())
    corner_m, step_m = bounds_m[[0, 3]], np.array([cell_m, -cell_m])
    colour, total = np.zeros((whole.y2, whole.x2, 3), np.float32), np.zeros((whole.y2, whole.x2), np.float32)
    for place in progress.track("Laying photos on the map", _needed(registration, shapes, bounds_m)):
        photo, outline = registration.photos[place], shapely.transform(shapes[place], lambda m: (m - corner_m) / step_m)
        outline &= shapely.box(*whole.grown(2).xyxy)
        if not photo.view or not outline.area or not (part := Window.around(np.array(outline.bounds)) & whole).area:
            continue
        steps = (
            np.arange(low - MESH_PX / 2, high + 2 * MESH_PX, MESH_PX) for low, high in np.reshape(part.xyxy, (2, 2)).T
        )
        mesh_m = corner_m + np.stack(np.meshgrid(*steps), -1) * step_m
        inside = np.zeros((part.height, part.width), np.uint8)
        rings = [shapely.get_coordinates(ring) for ring in shapely.get_rings(shapely.get_parts(outline))]
        cv2.fillPoly(inside, [np.round(ring - part.xyxy[:2] - 0.5).astype(np.int32) for ring in rings], 1)
        with suppress(UnreadableImageError):
            pixels, weights = _laid(photo, photo.view, mesh_m, part.size_at(1), progress)
            weights *= inside
            colour[part.slices] += pixels * weights[..., None]
            total[part.slices] += weights
    colour /= np.where(total > 0, total, 1)[..., None]
    return Mosaic(bounds_m, np.dstack([(colour + 0.5).astype(np.uint8), (total > 0).astype(np.uint8) * np.uint8(255)]))


def overview(project: Project, registration: Registration, progress: Progress) -> Mosaic | None:
    """The whole flight, kept in the project's cache. None if no photo has a place on the ground."""
    shapes = {place: shape for place, shape in footprints_of(registration).items() if shape.area}
    if not shapes:
        return None
    sources = [image.source for image in registration.flight.images], sorted(registration.unreadable)
    digest = hashlib.blake2b(
        repr(sources).encode() + shapely.get_coordinates(list(shapes.values())).tobytes()
    ).hexdigest()
    path = project.cache_folder / "flights" / f"{registration.flight.images[0].id}-mosaic.npz"
    if (kept := recall(path)) and kept["digest"] == digest:
        return Mosaic(kept["bounds_m"], kept["rgba"])
    made = lay_photos(registration, shapes, shapely.total_bounds(list(shapes.values())), OVERVIEW_SIDE_PX, progress)
    if made.rgba[..., 3].any():  # otherwise the photos' drive is away
        remember(path, digest=digest, bounds_m=made.bounds_m, rgba=made.rgba)
    return made
